//! The lock under which one server's files are made or removed. Its own file exists only while it is held.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Blocks the thread.
    pub fn acquire(path: PathBuf) -> io::Result<Self> {
        loop {
            let file = File::create(&path)?;
            file.lock()?;
            if let Some(lock) = Self::unless_removed(path.clone(), file) {
                return Ok(lock);
            }
        }
    }

    pub fn try_acquire(path: PathBuf) -> Option<Self> {
        let file = File::create(&path).ok()?;
        file.try_lock().ok()?;
        Self::unless_removed(path, file)
    }

    /// The last holder has removed the file that was locked, if another process opened it before that.
    fn unless_removed(path: PathBuf, file: File) -> Option<Self> {
        let is_current = path.metadata().ok()?.ino() == file.metadata().ok()?.ino();
        is_current.then(|| Self { path, _file: file })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
