//! A pod's one container: its image's files and configuration, with the pod's own settings on top.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{elements, text, volumes};
use crate::programs::Tool;
use crate::{Client, Command, Process, scratch_folder, wait_for};

pub struct Container {
    /// bubblewrap, which ends as the container does.
    pub process: Process,
}

/// The lab has one volume, which every claim gets.
static CLAIM: LazyLock<PathBuf> = LazyLock::new(|| scratch_folder("volume"));

impl Container {
    pub fn start(cluster: &Client, pod: &Value) -> Container {
        let spec = &pod["spec"];
        let container = &spec["containers"][0];
        let has_more = !spec["initContainers"].is_null() || !spec["containers"][1].is_null();
        assert!(!has_more && container["command"].is_null(), "the lab runs one container, by its image's entry point");
        let (root, image) = pull(text(&container["image"]));
        let claim_path = volumes::write(cluster, pod, &root);
        let claim = claim_path.map(|path| format!("--bind '{}' '{path}'", CLAIM.display())).unwrap_or_default();

        let (user, group) = text(&image["User"]).split_once(':').expect("a user and a group in the image");
        let is_root = user.parse::<u32>().expect("a numeric user") == 0;
        assert!(!(is_root && spec["securityContext"]["runAsNonRoot"] == true), "the image runs as root");
        let mut sandbox = Command::new("bwrap")
            .words("--die-with-parent --unshare-user --unshare-pid --unshare-ipc --as-pid-1 --cap-drop ALL --clearenv")
            .words(&format!("--uid {user} --gid {group} --bind '{}' / --proc /proc --dev /dev", root.display()))
            .words(&claim)
            .words(if container["securityContext"]["readOnlyRootFilesystem"] == true { "--remount-ro /" } else { "" });
        let variables = environment(cluster, pod, &image);
        for (name, value) in &variables {
            sandbox = sandbox.arg("--setenv").arg(name).arg(value);
        }
        let arguments = elements(&container["args"]).map(|argument| expand(text(argument), &variables));
        let program = elements(&image["Entrypoint"]).map(text).fold(sandbox.arg("--"), Command::arg);
        Container { process: arguments.fold(program, Command::arg).spawn() }
    }

    /// bubblewrap passes on no signal, so this goes to its child.
    pub fn terminate(&self) {
        let children = format!("/proc/{0}/task/{0}/children", self.process.id());
        let child =
            wait_for("the container's process", || fs::read_to_string(&children).unwrap_or_default().trim().parse());
        kill_process(Pid::from_raw(child).expect("a process id"), Signal::TERM).expect("a signal to our own container");
    }
}

/// Returns a new folder with the image's files, and the image's `config`.
fn pull(reference: &str) -> (PathBuf, Value) {
    let folder = scratch_folder("container");
    let crane = Tool::Crane.path().expect("crane");
    let files = folder.join("files.tar");
    let root = folder.join("root");
    Command::new(&crane).arg("export").arg(reference).arg(&files).run().ok();
    unpack(&files, &root).expect("the image's files");
    (root, Command::new(crane).arg("config").arg(reference).run().json()["config"].take())
}

fn unpack(files: &Path, root: &Path) -> std::io::Result<()> {
    tar::Archive::new(File::open(files)?).unpack(root)?;
    fs::remove_file(files)
}

fn environment(cluster: &Client, pod: &Value, image: &Value) -> BTreeMap<String, String> {
    let port = cluster.port().to_string();
    let of_image = elements(&image["Env"]).filter_map(|pair| text(pair).split_once('='));
    let of_kubelet = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", port.as_str())];
    let of_pod = elements(&pod["spec"]["containers"][0]["env"]).map(|variable| {
        let value = variable["value"].as_str();
        (text(&variable["name"]), value.unwrap_or_else(|| volumes::field(pod, &variable["valueFrom"]["fieldRef"])))
    });
    of_image.chain(of_kubelet).chain(of_pod).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Replaces `$(NAME)`, and reads `$$` as `$`.
fn expand(argument: &str, variables: &BTreeMap<String, String>) -> String {
    let expanded = |part: &str| {
        variables.iter().fold(part.to_owned(), |part, (name, value)| part.replace(&format!("$({name})"), value))
    };
    argument.split("$$").map(expanded).collect::<Vec<_>>().join("$")
}
