//! Tar archives whose bytes depend only on the files' names and contents.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use aws_lc_rs::digest::{SHA256, digest};
use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};

/// 2000-01-01. GNU tar warns of a time of 0.
const MODIFIED: u64 = 946_684_800;

pub enum Entry<'a> {
    File(&'a [u8]),
    Program(&'a [u8]),
    Link(&'a str),
}

/// Everything belongs to root, and anyone may read it. The entries' folders are added.
pub fn tar(entries: &[(impl AsRef<Path>, Entry)]) -> Result<Vec<u8>> {
    let mut archive = Builder::new(Vec::new());
    let mut folders = BTreeSet::new();
    for (path, _) in entries {
        folders.extend(path.as_ref().ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()));
    }
    for folder in folders {
        archive.append_data(&mut header(EntryType::Directory, 0o755, &[]), folder, &[][..])?;
    }
    for (path, entry) in entries {
        match *entry {
            Entry::File(bytes) => archive.append_data(&mut header(EntryType::Regular, 0o644, bytes), path, bytes),
            Entry::Program(bytes) => archive.append_data(&mut header(EntryType::Regular, 0o755, bytes), path, bytes),
            Entry::Link(target) => archive.append_link(&mut header(EntryType::Symlink, 0o777, &[]), path, target),
        }?;
    }
    Ok(archive.into_inner()?)
}

fn header(kind: EntryType, mode: u32, content: &[u8]) -> Header {
    let mut header = Header::new_ustar();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(content.len() as u64);
    header.set_mtime(MODIFIED);
    header.set_uid(0);
    header.set_gid(0);
    header
}

pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}
