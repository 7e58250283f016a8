//! A PostgreSQL server, for the history.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cleanup::database_folder;
use crate::programs::Tool;
use crate::{Command, Process, Signal, free_port};

/// The user `guarded` needs [`Postgres::PASSWORD`], and any other none.
const ACCESS: &str = "host all guarded 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n";

pub struct Postgres {
    process: Mutex<Process>,
    programs: PathBuf,
    data: PathBuf,
    port: u16,
    databases: AtomicUsize,
}

impl Postgres {
    pub const PASSWORD: &str = "open-sesame-7";

    /// Its files are in memory where there is room.
    pub fn start() -> Postgres {
        Postgres::start_in(database_folder("postgres"))
    }

    pub fn start_in(data: PathBuf) -> Postgres {
        let programs =
            Tool::Postgres.path().and_then(|path| Ok(path.canonicalize()?)).expect("PostgreSQL").with_file_name("");
        unprivileged(programs.join("initdb"))
            .words("--no-sync --username kubefan --encoding UTF8")
            .arg(&data)
            .run()
            .ok();
        std::fs::write(data.join("pg_hba.conf"), ACCESS).expect("PostgreSQL's folder");
        let port = free_port();
        let process = Mutex::new(run(&programs, &data, port));
        let postgres = Postgres { process, programs, data, port, databases: AtomicUsize::new(0) };
        postgres.sql(
            &postgres.url("postgres"),
            &format!("CREATE ROLE guarded LOGIN SUPERUSER PASSWORD '{}'", Self::PASSWORD),
        );
        postgres
    }

    /// Returns the URL of a new, empty database.
    pub fn create_database(&self) -> String {
        let name = format!("history{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// Returns what the statement prints, with no headings.
    #[track_caller]
    pub fn sql(&self, url: &str, statement: &str) -> String {
        let psql = Command::new(self.programs.join("psql")).words("--no-align --tuples-only --command");
        psql.arg(statement).arg(url).run().ok().trim().to_owned()
    }

    /// As in a crash.
    pub fn stop(&self) {
        let process = self.process();
        process.signal(Signal::QUIT);
        let _ = process.wait();
    }

    pub fn restart(&self) {
        *self.process() = run(&self.programs, &self.data, self.port);
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://kubefan@127.0.0.1:{}/{database}", self.port)
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn run(programs: &Path, data: &Path, port: u16) -> Process {
    // With these kinds of shared memory, a server that is killed leaves nothing outside its folder.
    let settings = "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c dynamic_shared_memory_type=mmap";
    let process = unprivileged(programs.join("postgres")).words(&format!("-p {port} {settings} -D")).arg(data).spawn();
    process.wait_until("accept connections", || process.stderr().contains("ready to accept connections"));
    process
}

/// PostgreSQL refuses to run as root. In a user namespace it has another id, and can still read root's files.
fn unprivileged(program: impl AsRef<OsStr>) -> Command {
    match rustix::process::geteuid().is_root() {
        true => Command::new("unshare").words("--user --map-user=nobody --map-group=65534").arg(program),
        false => Command::new(program),
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.process().is_running() {
            self.stop();
        }
        _ = std::fs::remove_dir_all(&self.data);
    }
}
