//! The layout of `src/`: its folders, the order of their imports, and no import cycle between files.

#[path = "layout/imports.rs"]
mod imports;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use self::imports::{Crate, Sources};

/// Each imports only from those before it.
const FOLDERS: [&str; 19] = [
    "api",
    "workloads",
    "query",
    "client",
    "memory",
    "members",
    "cache",
    "history",
    "sources",
    "fleet",
    "server",
    "agent",
    "terminal",
    "local",
    "inspect",
    "admin",
    "dashboard",
    "cli",
    "properties",
];

/// Cargo runs this test in `xtask/`.
const SRC: &str = "../src";

/// For each file, the files that it imports from, with one of the paths that does so.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, String>>;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("cannot read {}: {error}", folder.display()));
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn under_src(path: &Path) -> String {
    path.strip_prefix(SRC).unwrap().to_str().unwrap().to_owned()
}

fn kubefan() -> Crate {
    let mut sources = Sources::new();
    let mut pending = entries(SRC.as_ref());
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(entries(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(under_src(&path), fs::read_to_string(&path).unwrap());
        }
    }
    Crate::parse(&sources)
}

fn wrong_entries(found: &BTreeSet<String>) -> Vec<String> {
    let expected: BTreeSet<String> = FOLDERS.into_iter().chain(["lib.rs", "main.rs"]).map(str::to_owned).collect();
    let unexpected = found.difference(&expected).map(|name| format!("src/{name} is unexpected"));
    unexpected.chain(expected.difference(found).map(|name| format!("src/{name} is missing"))).collect()
}

fn imports_out_of_order(parsed: &Crate) -> Vec<String> {
    let mut found = BTreeSet::new();
    for reference in &parsed.references {
        let Some(own) = FOLDERS.iter().position(|folder| reference.file.split('/').next() == Some(folder)) else {
            continue;
        };
        // A path into another folder has to begin with `crate` or `super`, here or in a `use` that is checked too.
        if let Some(path) = reference.absolute()
            && !path.first().is_some_and(|folder| FOLDERS[..=own].contains(&folder.as_str()))
        {
            found.insert(format!("src/{}: {}", reference.file, reference.path.join("::")));
        }
    }
    Vec::from_iter(found)
}

fn clap_outside_cli(parsed: &Crate) -> Vec<String> {
    let is_clap = |name: &str| name == "clap" || name.starts_with("clap_");
    let found = parsed.references.iter().filter(|it| !it.file.starts_with("cli/") && is_clap(&it.path[0]));
    Vec::from_iter(found.map(|it| format!("src/{}: {}", it.file, it.path.join("::"))).collect::<BTreeSet<_>>())
}

/// The shortest cycle through each file that is in one.
fn cycles(parsed: &Crate) -> Vec<String> {
    let mut graph = Graph::new();
    for reference in parsed.references.iter().filter(|it| !it.is_reexport && !parsed.is_test(it)) {
        if let Some(file) = parsed.defining_file(reference).filter(|file| *file != reference.file) {
            graph.entry(&reference.file).or_default().entry(file).or_insert_with(|| reference.path.join("::"));
        }
    }
    let mut seen = BTreeSet::new();
    let describe = |cycle: Vec<&str>| {
        let steps = cycle.windows(2).map(|pair| format!(" -> {} ({})", pair[1], graph[pair[0]][pair[1]]));
        format!("{}{}", cycle[0], steps.collect::<String>())
    };
    let all = graph.keys().filter_map(|file| shortest_cycle(&graph, file));
    all.filter(|cycle| seen.insert(BTreeSet::from_iter(cycle.clone()))).map(describe).collect()
}

fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let mut pending = VecDeque::from([vec![start]]);
    let mut visited = BTreeSet::new();
    while let Some(files) = pending.pop_front() {
        for next in graph.get(files.last()?).into_iter().flat_map(BTreeMap::keys) {
            let longer = [&files[..], &[next]].concat();
            if *next == start {
                return Some(longer);
            }
            if visited.insert(next) {
                pending.push_back(longer);
            }
        }
    }
    None
}

#[track_caller]
fn assert_none(what: &str, found: &[String]) {
    assert!(found.is_empty(), "{what}:\n  {}", found.join("\n  "));
}

#[test]
fn src_has_its_folders_and_nothing_else() {
    let found = entries(SRC.as_ref()).iter().map(|path| under_src(path)).collect();
    assert_none("wrong entries", &wrong_entries(&found));
}

#[test]
fn each_folder_imports_only_from_those_before_it() {
    assert_none(&format!("imports against the order {FOLDERS:?}"), &imports_out_of_order(&kubefan()));
}

#[test]
fn only_cli_uses_clap() {
    assert_none("clap outside cli/", &clap_outside_cli(&kubefan()));
}

#[test]
fn no_files_import_each_other() {
    assert_none("import cycles", &cycles(&kubefan()));
}

/// Each check finds what it is for, in small crates held in memory.
mod checks {
    use super::*;

    fn parse(files: &[(&str, &str)]) -> Crate {
        Crate::parse(&files.iter().map(|(file, text)| (file.to_string(), text.to_string())).collect())
    }

    #[test]
    fn a_missing_or_extra_entry_is_found() {
        let found = FOLDERS[1..].iter().chain(&["lib.rs", "main.rs", "utils.rs"]).map(ToString::to_string).collect();
        assert_eq!(wrong_entries(&found), ["src/utils.rs is unexpected", "src/api is missing"]);
    }

    #[test]
    fn an_import_from_a_later_folder_is_found_however_it_is_written() {
        for (text, path) in [
            ("use crate::{api::A, cli::{B as C}};", "crate::cli::B"),
            ("pub use crate::server::*;", "crate::server"),
            ("use crate::run;", "crate::run"),
            ("fn f(_: Vec<super::super::cli::B>) {}", "super::super::cli::B"),
            ("fn f() { assert!(g(&[crate::cli::B])); }", "crate::cli::B"),
            ("#[cfg(test)] mod tests { use super::super::super::cli::B; }", "super::super::super::cli::B"),
        ] {
            assert_eq!(imports_out_of_order(&parse(&[("fleet/a.rs", text)])), [format!("src/fleet/a.rs: {path}")]);
        }
        let allowed = "use crate::api::A; use super::b::B; pub(crate) fn f() { g!(self.x, crate::fleet::C); }";
        assert_none("allowed", &imports_out_of_order(&parse(&[("fleet/a.rs", allowed)])));
    }

    #[test]
    fn clap_is_found_outside_cli() {
        let derive = "#[derive(Clone, clap::Args)] struct A;";
        let parsed = parse(&[("api/a.rs", "use clap::Parser;"), ("server/a.rs", derive), ("cli/a.rs", derive)]);
        assert_eq!(clap_outside_cli(&parsed), ["src/api/a.rs: clap::Parser", "src/server/a.rs: clap::Args"]);
    }

    #[test]
    fn a_cycle_is_found_through_reexports_and_imported_modules() {
        let parsed = parse(&[
            ("api/mod.rs", "mod a; mod b; mod c; pub use self::a::A; pub use c::*;"),
            ("api/a.rs", "use super::b; pub struct A(b::B);"),
            ("api/b.rs", "pub struct B; fn f() { g!(super::make()); }"),
            ("api/c.rs", "use super::A; pub fn make() {}"),
        ]);
        assert_eq!(cycles(&parsed), ["api/a.rs -> api/b.rs (b::B) -> api/c.rs (super::make) -> api/a.rs (super::A)"]);
    }

    #[test]
    fn a_parent_and_child_form_a_cycle_only_if_each_uses_the_other_outside_tests() {
        let with_parent = |text: &str| {
            let parent = format!("pub struct Parent; pub use self::a::Child; {text}");
            cycles(&parse(&[("api/mod.rs", &parent), ("api/a.rs", "use super::Parent; pub struct Child;")]))
        };
        assert_eq!(
            with_parent("mod a; fn f(_: Child) {}"),
            ["api/a.rs -> api/mod.rs (super::Parent) -> api/a.rs (Child)"]
        );
        for text in [
            "mod a;",
            "mod a; #[cfg(test)] fn f(_: Child) {}",
            "mod a; impl Parent { #[cfg(test)] fn f(_: Child) {} }",
            "mod a; #[cfg(test)] mod tests { use super::*; fn f(_: Child) {} }",
            "#[cfg(test)] mod a; fn f(_: Child) {}",
        ] {
            assert_none(text, &with_parent(text));
        }
    }
}
