//! A running program, with its output in files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::cleanup;
use crate::command::Output;
use crate::wait::wait_up_to;

const TIMEOUT: Duration = Duration::from_secs(180);

/// Killed when dropped.
pub struct Process {
    child: Mutex<Child>,
    title: String,
    folder: PathBuf,
}

impl Process {
    #[track_caller]
    pub(crate) fn spawn(command: &mut std::process::Command) -> Process {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let folder = cleanup::scratch_folder(&name);
        let title = command.get_args().fold(name, |title, argument| format!("{title} {}", argument.display()));
        let file = |name| File::create(folder.join(name)).expect("a file for the output");
        cleanup::join_process_group(command);
        match command.stdout(file("stdout")).stderr(file("stderr")).spawn() {
            Ok(child) => Process { child: Mutex::new(child), title, folder },
            Err(error) => panic!("cannot run {}: {error}", command.get_program().display()),
        }
    }

    pub fn id(&self) -> u32 {
        self.child().id()
    }

    /// Does nothing once the process has ended, when its id may be another's.
    pub fn signal(&self, signal: Signal) {
        let mut child = self.child();
        if matches!(child.try_wait(), Ok(None)) {
            kill_process(Pid::from_child(&child), signal).expect("a signal to our own child");
        }
    }

    pub fn kill(&self) {
        self.signal(Signal::KILL);
        _ = self.child().wait();
    }

    pub fn is_running(&self) -> bool {
        self.status().is_none()
    }

    /// What it has written so far.
    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    /// Waits until its standard output or error holds `text`, and the rest of that line: kubectl writes a row in pieces.
    #[track_caller]
    pub fn wait_for_output(&self, text: &str) {
        let holds = |output: String| output.rfind('\n').is_some_and(|end| output[..=end].contains(text));
        self.wait_until(&format!("print {text:?}"), || holds(self.stdout()) || holds(self.stderr()));
    }

    /// Waits for a condition, but fails at once if the process ends without meeting it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let met = wait_up_to(TIMEOUT, &format!("`{}` to {what}", self.title), || {
            let running = self.is_running();
            match holds() {
                false if running => Err(Tail(self)),
                met => Ok(met),
            }
        });
        assert!(met, "`{}` ended and did not {what}:{:?}", self.title, Tail(self));
    }

    /// Waits until it ends.
    #[track_caller]
    pub fn wait(&self) -> Output {
        let status = wait_up_to(TIMEOUT, &format!("`{}` to end", self.title), || self.status().ok_or(Tail(self)));
        Output { title: self.title.clone(), status, stdout: self.stdout(), stderr: self.stderr() }
    }

    /// The last lines of its output, for a failure's message.
    pub fn tail(&self) -> String {
        let output = self.stdout() + &self.stderr();
        let lines: Vec<_> = output.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    fn status(&self) -> Option<ExitStatus> {
        self.child().try_wait().expect("the state of our own child")
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.join(name)).unwrap_or_default()).into_owned()
    }

    fn child(&self) -> MutexGuard<'_, Child> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Reads the output only if a failure is printed.
struct Tail<'a>(&'a Process);

impl std::fmt::Debug for Tail<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "\n{}", self.0.tail())
    }
}
