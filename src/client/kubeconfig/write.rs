//! Replaces a kubeconfig file safely.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

/// Writes atomically. The file gets the owner and mode of `original` if that is given, and else mode 0600.
pub fn replace_file(path: &Path, content: &[u8], original: Option<&fs::Metadata>) -> anyhow::Result<()> {
    let write = || {
        let absolute = std::path::absolute(path)?;
        let mut file = tempfile::NamedTempFile::new_in(absolute.parent().unwrap_or(&absolute))?;
        file.write_all(content)?;
        if let Some(original) = original {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Preserves the owner under sudo. Without privileges it may fail, but the caller is then the owner.
                let _ = fchown(&file, Some(original.uid()), Some(original.gid()));
            }
            file.as_file().set_permissions(original.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// The lock that kubectl takes before it writes.
pub(super) struct FileLock(PathBuf);

impl FileLock {
    pub fn acquire(file: &Path) -> anyhow::Result<Self> {
        let path = file.with_added_extension("lock");
        match File::create_new(&path) {
            Ok(_) => Ok(Self(path)),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("another program is writing {}; if none is, delete {}", file.display(), path.display())
            }
            Err(error) => Err(error).with_context(|| format!("cannot write beside {}", file.display())),
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
