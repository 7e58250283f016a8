//! Ends the lab's processes and removes its files, however this process ends.
//!
//! Destructors do not run for statics, on Ctrl-C or on SIGKILL, but the kernel always closes our pipes. A shell waits
//! for that, then kills the one process group that holds every child, stopped ones included.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs};

/// The second `rm` catches files that a dying child wrote during the first.
const CLEANUP_SCRIPT: &str = r#"read -r _; kill -s KILL -- "-$1"; shift; rm -rf "$@" || { sleep 1; rm -rf "$@"; }"#;

/// Each etcd reserves 128 MB for its log, and containers often have a far smaller /dev/shm.
const MEMORY_DISK_NEEDED: u64 = 4 << 30;

struct Cleanup {
    group_leader: Child,
    _script: Child,
    files: PathBuf,
    databases: PathBuf,
}

static CLEANUP: LazyLock<Cleanup> = LazyLock::new(|| {
    let files = private_folder(&env::temp_dir());
    let databases = private_folder(&memory_disk().unwrap_or_else(env::temp_dir));
    let group_leader = spawn_on_pipe(&mut Command::new("cat"));
    let mut script = Command::new("sh");
    script.args(["-c", CLEANUP_SCRIPT, "sweep", &group_leader.id().to_string()]).arg(&databases);
    match env::var_os("KUBEFAN_LAB_KEEP") {
        Some(_) => eprintln!("The lab's logs stay in {}", files.display()),
        None => _ = script.arg(&files),
    }
    Cleanup { group_leader, _script: spawn_on_pipe(&mut script), files, databases }
});

fn spawn_on_pipe(command: &mut Command) -> Child {
    // In its own process group, it does not get the terminal's Ctrl-C.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().expect("the lab needs `sh` and `cat`")
}

fn private_folder(parent: &Path) -> PathBuf {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::Builder::new()
        .prefix("kubefan-lab-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(parent);
    folder.unwrap_or_else(|error| panic!("cannot make a folder in {}: {error}", parent.display())).keep()
}

fn memory_disk() -> Option<PathBuf> {
    let disk = rustix::fs::statvfs("/dev/shm").ok()?;
    (disk.f_bavail.saturating_mul(disk.f_frsize) >= MEMORY_DISK_NEEDED).then(|| "/dev/shm".into())
}

pub(crate) fn join_process_group(command: &mut Command) {
    command.process_group(CLEANUP.group_leader.id().cast_signed());
}

fn numbered(parent: &Path, label: &str) -> PathBuf {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    let folder = parent.join(format!("{}-{label}", NEXT.fetch_add(1, Ordering::Relaxed)));
    fs::create_dir(&folder).unwrap_or_else(|error| panic!("cannot make {}: {error}", folder.display()));
    folder
}

/// A new empty folder that is removed when this process ends.
pub fn scratch_folder(label: &str) -> PathBuf {
    numbered(&CLEANUP.files, label)
}

/// A new file, alone in a scratch folder.
pub fn scratch_file(name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = scratch_folder("file").join(name);
    fs::write(&path, content).unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    path
}

/// Like [`scratch_folder`], but in memory where there is room.
pub(crate) fn database_folder(label: &str) -> PathBuf {
    numbered(&CLEANUP.databases, label)
}
