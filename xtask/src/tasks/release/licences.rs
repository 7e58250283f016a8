//! The licences of all that a release holds besides kubefan's own code.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;

use anyhow::{Context, Result};

use super::archive;
use super::build::{Metadata, Package};
use crate::tasks::{cargo_command, output_of};

const PREFACE: &str = "\
kubefan is linked with the Rust standard library (MIT OR Apache-2.0) and the crates below. The image's CA certificates
come from webpki-root-certs. On Linux, kubefan is linked statically with the GNU C Library (LGPL-2.1-or-later), whose
source is at https://www.gnu.org/software/libc/. To link another version of it, build kubefan from its source.
";
const FILE_PREFIXES: [&str; 5] = ["COPYING", "COPYRIGHT", "LICEN", "NOTICE", "UNLICENSE"];

/// Lists each crate with its licence's name, and then each distinct text once.
pub fn collect(metadata: &Metadata) -> Result<String> {
    let words = "tree --locked --package kubefan --edges normal,no-proc-macro --prefix none --no-dedupe --color never";
    let tree = output_of(&mut cargo_command(words))?;
    let linked: BTreeSet<&str> = tree.lines().collect();
    let mut document = format!("{PREFACE}\n");
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for package in metadata.packages.iter().filter(|package| package.source.is_some()) {
        let title = format!("{} v{}", package.name, package.version);
        if linked.contains(title.as_str()) || package.name == "webpki-root-certs" {
            let licence = package.license.as_ref().with_context(|| format!("{title} names no licence"))?;
            writeln!(document, "{title}: {licence}")?;
            for text in licence_files(package)? {
                texts.entry(text).or_default().insert(title.clone());
            }
        }
    }
    for (text, titles) in texts {
        writeln!(document, "\n{}\n{}\n\n{text}", "=".repeat(80), Vec::from_iter(titles).join("\n"))?;
    }
    Ok(document)
}

fn licence_files(package: &Package) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(package.folder())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if entry.path().is_file() && FILE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            texts.push(String::from_utf8_lossy(&archive::read(&entry.path())?).trim().to_owned());
        }
    }
    Ok(texts)
}
