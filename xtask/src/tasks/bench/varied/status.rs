//! A pod's status in each of its states. Only its first container ever fails.

use super::spec::{Container, Spec};
use super::template::{array, object, only_if, quoted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Running,
    /// Running and ready again.
    Restarted,
    NotReady,
    Creating,
    CrashLoopBackOff,
    ImagePullBackOff,
}

impl State {
    pub const COUNT: usize = 6;

    pub fn is_healthy(self) -> bool {
        matches!(self, State::Running | State::Restarted)
    }

    pub fn is_degraded(self) -> bool {
        matches!(self, State::CrashLoopBackOff | State::ImagePullBackOff)
    }

    pub(super) fn has_restarted(self) -> bool {
        matches!(self, State::Restarted | State::CrashLoopBackOff)
    }

    /// As in the column STATUS.
    pub(super) fn reason(self, spec: &Spec) -> &'static str {
        match self {
            State::Running | State::Restarted | State::NotReady => "Running",
            State::Creating if spec.init_containers.is_empty() => "ContainerCreating",
            State::Creating => "PodInitializing",
            State::CrashLoopBackOff => "CrashLoopBackOff",
            State::ImagePullBackOff => "ImagePullBackOff",
        }
    }

    pub(super) fn ready_containers(self, spec: &Spec) -> usize {
        if self == State::Creating { 0 } else { spec.containers.len() - usize::from(!self.is_healthy()) }
    }

    /// Without the condition that the scheduler sets, it is what the kubelet wrote.
    pub(super) fn status(self, spec: &Spec, with_scheduling: bool) -> String {
        let condition = |kind: &str, holds: bool, since: &str| {
            let message = format!("containers with unready status: [{}]", spec.containers[0].name);
            object([
                ("type", quoted(kind)),
                ("status", quoted(if holds { "True" } else { "False" })),
                ("lastProbeTime", "null".to_owned()),
                ("lastTransitionTime", quoted(since)),
                ("reason", only_if(!holds, quoted("ContainersNotReady"))),
                ("message", only_if(!holds, quoted(message))),
            ])
        };
        let conditions = [
            condition("Initialized", true, "<Created>"),
            condition("Ready", self.is_healthy(), "<Updated>"),
            condition("ContainersReady", self.is_healthy(), "<Updated>"),
        ];
        let scheduled = with_scheduling.then(|| condition("PodScheduled", true, "<Created>"));
        let of_sidecars = if self == State::Creating { self } else { State::Running };
        let states = std::iter::once(self).chain(std::iter::repeat(of_sidecars));
        let is_pending = matches!(self, State::Creating | State::ImagePullBackOff);
        object([
            ("phase", quoted(if is_pending { "Pending" } else { "Running" })),
            ("conditions", array(conditions.into_iter().chain(scheduled))),
            ("hostIP", quoted("<HostIp>")),
            ("podIP", quoted("<PodIp>")),
            ("podIPs", r#"[{"ip":"<PodIp>"}]"#.to_owned()),
            ("startTime", quoted("<Created>")),
            ("initContainerStatuses", array(spec.init_containers.iter().map(completed))),
            ("containerStatuses", array(states.zip(&spec.containers).map(|(state, it)| state.of_container(spec, it)))),
            ("qosClass", quoted("Burstable")),
        ])
    }

    fn of_container(self, spec: &Spec, container: &Container) -> String {
        let Container { name, image, .. } = container;
        let reason = self.reason(spec);
        let waiting =
            |message: String| object([("waiting", object([("reason", quoted(reason)), ("message", message)]))]);
        let state = match self {
            State::Running | State::NotReady => r#"{"running":{"startedAt":"<Started>"}}"#.to_owned(),
            State::Restarted => r#"{"running":{"startedAt":"<Updated>"}}"#.to_owned(),
            State::Creating => waiting(String::new()),
            State::CrashLoopBackOff => {
                waiting(quoted(format!("back-off 5m0s restarting failed container={name} pod=(<Uid>)")))
            }
            State::ImagePullBackOff => waiting(quoted(format!(r#"Back-off pulling image \"{image}\""#))),
        };
        let (last_state, restarts) = match self.has_restarted() {
            true => (terminated(1, "Error", "<LastStarted>", "<LastFinished>"), "<Restarts>"),
            false => ("{}".to_owned(), "0"),
        };
        let was_created = !matches!(self, State::Creating | State::ImagePullBackOff);
        object([
            ("name", quoted(name)),
            ("state", state),
            ("lastState", last_state),
            ("ready", self.is_healthy().to_string()),
            ("restartCount", restarts.to_owned()),
            ("image", quoted(image)),
            ("imageID", quoted(only_if(was_created, image_id(image)))),
            ("containerID", only_if(was_created, quoted("containerd://<Digest>"))),
            ("started", (reason == "Running").to_string()),
        ])
    }
}

fn completed(container: &Container) -> String {
    object([
        ("name", quoted(&container.name)),
        ("state", terminated(0, "Completed", "<Created>", "<Started>")),
        ("lastState", "{}".to_owned()),
        ("ready", "true".to_owned()),
        ("restartCount", "0".to_owned()),
        ("image", quoted(&container.image)),
        ("imageID", quoted(image_id(&container.image))),
        ("containerID", quoted("containerd://<Digest>")),
        ("started", "false".to_owned()),
    ])
}

fn terminated(code: u8, reason: &str, started: &str, finished: &str) -> String {
    let details = object([
        ("exitCode", code.to_string()),
        ("reason", quoted(reason)),
        ("startedAt", quoted(started)),
        ("finishedAt", quoted(finished)),
        ("containerID", quoted("containerd://<Digest>")),
    ]);
    object([("terminated", details)])
}

fn image_id(image: &str) -> String {
    format!("{}@sha256:<Digest>", image.rsplit_once(':').map_or(image, |(repository, _)| repository))
}
