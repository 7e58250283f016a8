//! Running programs as a user would, isolated from the developer's own clusters and settings.

use std::env;
use std::ffi::OsStr;
use std::fs::File;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use serde_json::Value;

use crate::cleanup::{scratch_file, scratch_folder};
use crate::process::Process;

/// A program with an empty home folder, and no environment but `PATH`.
#[must_use]
pub struct Command(std::process::Command);

pub fn kubefan(words: &str) -> Command {
    Command::new(kubefan_binary()).words(words)
}

/// The binary of this build, or the one that `KUBEFAN_BINARY` names.
pub fn kubefan_binary() -> PathBuf {
    let named = ["KUBEFAN_BINARY", "CARGO_BIN_EXE_kubefan"].into_iter().find_map(env::var_os);
    named.map_or_else(built_beside_us, PathBuf::from)
}

fn built_beside_us() -> PathBuf {
    let this = env::current_exe().expect("the path of this program");
    let found = this.ancestors().skip(1).take(2).map(|folder| folder.join("kubefan")).find(|path| path.is_file());
    found.expect("kubefan is not built: run `cargo build`")
}

impl Command {
    pub fn new(program: impl AsRef<OsStr>) -> Command {
        let mut command = std::process::Command::new(program);
        command.env_clear().env("PATH", env::var_os("PATH").unwrap_or_default()).env("HOME", scratch_folder("home"));
        command.stdin(Stdio::null());
        Command(command)
    }

    /// Adds arguments, split at white space outside 'single quotes'.
    pub fn words(mut self, words: &str) -> Command {
        self.0.args(split(words));
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Command {
        self.0.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Command {
        self.0.env(name, value);
        self
    }

    /// Many Go programs share few cores here. Collecting garbage and waking a second thread would take a third of
    /// their CPU time.
    pub fn tuned_for_go(self) -> Command {
        self.env("GOGC", "400").env("GOMEMLIMIT", "700MiB").env("GOMAXPROCS", "1")
    }

    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Command {
        self.0.current_dir(folder.into());
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Command {
        self.0.stdin(File::open(scratch_file("stdin", input)).expect("the file just written"));
        self
    }

    /// Its input neither arrives nor ends.
    pub fn keep_stdin_open(mut self) -> Command {
        self.0.stdin(Stdio::piped());
        self
    }

    #[track_caller]
    pub fn spawn(mut self) -> Process {
        Process::spawn(&mut self.0)
    }

    #[track_caller]
    pub fn run(self) -> Output {
        self.spawn().wait()
    }
}

fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    for character in text.chars() {
        match character {
            '\'' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            space if space.is_whitespace() && !quoted => words.extend(word.take()),
            other => word.get_or_insert_default().push(other),
        }
    }
    words.extend(word);
    words
}

#[must_use = "check it with `ok` or `failed`"]
#[derive(Debug)]
pub struct Output {
    pub(crate) title: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The standard output of a program that must have succeeded.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert!(self.status.success(), "`{}` failed ({}):\n{}{}", self.title, self.status, self.stdout, self.stderr);
        self.stdout.clone()
    }

    /// As [`Output::ok`], and with no warning either.
    #[track_caller]
    pub fn clean(&self) -> String {
        assert!(self.stderr.is_empty(), "`{}` complained:\n{}", self.title, self.stderr);
        self.ok()
    }

    /// The standard error of a program that must have failed.
    #[track_caller]
    pub fn failed(&self) -> String {
        assert!(!self.status.success(), "`{}` succeeded:\n{}{}", self.title, self.stdout, self.stderr);
        self.stderr.clone()
    }

    #[track_caller]
    pub fn lines(&self) -> Vec<String> {
        self.ok().lines().map(String::from).collect()
    }

    /// Each line's words, for a printed table.
    #[track_caller]
    pub fn rows(&self) -> Vec<Vec<String>> {
        self.ok().lines().map(|line| line.split_whitespace().map(String::from).collect()).collect()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.ok()) {
            Ok(value) => value,
            Err(error) => panic!("`{}` printed no JSON ({error}):\n{}", self.title, self.stdout),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_keep_spaces_and_empty_words() {
        assert_eq!(super::split(" get  -l 'a in (b)' -o='x y' ''\n"), ["get", "-l", "a in (b)", "-o=x y", ""]);
    }
}
