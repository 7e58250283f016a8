//! The manual's links.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Cargo runs this test in `xtask/`.
const FOLDERS: [&str; 5] = ["..", "../certs", "../docs", "../docs/guides", "../docs/reference"];

fn pages() -> Vec<PathBuf> {
    let files = FOLDERS.iter().flat_map(|folder| fs::read_dir(folder).unwrap()).map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "md")).collect()
}

/// As a forge makes them from the headings.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    headings.map(|it| it.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && c != '-', "")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let link = Regex::new(r"\]\(([^)#:]*)#?([^):]*)\)").unwrap();
    let mut count = 0;
    for page in pages() {
        for (_, [file, anchor]) in link.captures_iter(&fs::read_to_string(&page).unwrap()).map(|it| it.extract()) {
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let exists = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            assert!(exists, "{} links to {file}#{anchor}", page.display());
            count += 1;
        }
    }
    assert!(count > 100, "only {count} links were found");
}
