//! A program on a real terminal.

use std::path::PathBuf;

use anyhow::anyhow;

use crate::programs::Tool;
use crate::{Command, Process, scratch_folder, wait_for};

/// A tmux server of our own, kept in the foreground so that it ends with the lab.
pub struct Terminal {
    socket: PathBuf,
    _server: Process,
}

impl Terminal {
    /// Runs a program with these variables; `words` are split as by [`Command::words`].
    pub fn running(words: &str, variables: &[(&str, PathBuf)]) -> Terminal {
        let socket = scratch_folder("tmux").join("socket");
        let server = variables.iter().fold(tmux(), |server, (name, value)| server.env(name, value));
        let server = server.words("-u -D -f /dev/null -S").arg(&socket).spawn();
        server.wait_until("listen", || socket.exists());
        let terminal = Terminal { socket, _server: server };
        terminal.control(&format!("set -g remain-on-exit on ; new-session -d -x 200 -y 100 env {words}"));
        terminal
    }

    /// Keys by tmux's names, such as `Enter` and `C-c`.
    pub fn press(&self, keys: &str) {
        self.control(&format!("send-keys {keys}"));
    }

    /// Waits until all of these are on the screen or have scrolled off it, and returns that text.
    #[track_caller]
    pub fn shows(&self, wanted: &[&str]) -> String {
        wait_for(&format!("{wanted:?} on the screen"), || {
            let screen = self.control("capture-pane -p -J -S -");
            if wanted.iter().all(|text| screen.contains(text)) { Ok(screen) } else { Err(anyhow!("\n{screen}")) }
        })
    }

    /// The screen with its escape sequences for colour and style.
    pub fn with_styles(&self) -> String {
        self.control("capture-pane -p -e -S -")
    }

    fn control(&self, words: &str) -> String {
        tmux().arg("-S").arg(&self.socket).words(words).run().ok()
    }
}

fn tmux() -> Command {
    Command::new(Tool::Tmux.path().unwrap_or_else(|error| panic!("{error:#}")))
}
