//! A container's HTTP probes, at their own periods and timeouts.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::{elements, text};
use crate::Command;

/// Each is `None` if the container has no such probe. The first also becomes so once it has passed.
pub struct Probes {
    startup: Option<Probe>,
    liveness: Option<Probe>,
    readiness: Option<Probe>,
}

impl Probes {
    pub fn new(container: &Value, address: &str) -> Probes {
        let [startup, liveness, readiness] =
            ["startupProbe", "livenessProbe", "readinessProbe"].map(|name| Probe::new(container, name, address));
        Probes { startup, liveness, readiness }
    }

    pub fn has_started(&self) -> bool {
        self.startup.is_none()
    }

    /// Runs the probes that are due. Panics where a kubelet would restart the container.
    pub fn is_ready(&mut self, is_terminating: bool) -> bool {
        if self.startup.as_mut().is_some_and(|probe| !probe.run_or_panic()) {
            return false;
        }
        self.startup = None;
        if let Some(probe) = self.liveness.as_mut().filter(|_| !is_terminating) {
            probe.run_or_panic();
        }
        self.readiness.as_mut().is_none_or(Probe::run)
    }
}

struct Probe {
    url: String,
    period: Duration,
    timeout_seconds: u64,
    failure_threshold: u64,
    due: Instant,
    failures: u64,
    has_passed: bool,
}

impl Probe {
    fn new(container: &Value, name: &str, address: &str) -> Option<Probe> {
        let spec = container.get(name)?;
        let get = &spec["httpGet"];
        let number = |field: &str| spec[field].as_u64().expect("a default");
        let named = elements(&container["ports"]).find(|port| port["name"] == get["port"]);
        let port = named.map_or(&get["port"], |port| &port["containerPort"]);
        Some(Probe {
            url: format!("{}://{address}:{port}{}", text(&get["scheme"]), text(&get["path"])),
            period: Duration::from_secs(number("periodSeconds")),
            timeout_seconds: number("timeoutSeconds"),
            failure_threshold: number("failureThreshold"),
            due: Instant::now(),
            failures: 0,
            has_passed: false,
        })
    }

    /// Whether it has passed, and not failed too often since.
    fn run(&mut self) -> bool {
        if Instant::now() >= self.due {
            self.due = Instant::now() + self.period;
            // A kubelet verifies no certificate either.
            let curl = Command::new("curl").words(&format!("--fail --insecure --max-time {}", self.timeout_seconds));
            let passes = curl.arg(&self.url).run().status.success();
            self.failures = if passes { 0 } else { self.failures + 1 };
            self.has_passed |= passes;
        }
        self.has_passed && self.failures < self.failure_threshold
    }

    fn run_or_panic(&mut self) -> bool {
        let passes = self.run();
        assert!(self.failures < self.failure_threshold, "the probe of {} failed {} times", self.url, self.failures);
        passes
    }
}
