//! `kubefan kubeconfig`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use xtask::{Command, Output, kubefan, scratch_file, scratch_folder};

use super::setup::{LIST, fleet, kubeconfig, kubectl, local_kubectl};

const EVERY_POD: [&str; 3] = ["pod/in-east@east", "pod/in-north@north", "pod/in-west@west"];

fn run_kubectl(file: &Path, words: &str) -> Output {
    Command::new(kubectl()).words(words).env("KUBECONFIG", file).run()
}

#[test]
fn the_printed_kubeconfig_stands_alone() {
    let file = scratch_file("fleet", fleet().hub.kubefan("kubeconfig").clean());
    assert_eq!(run_kubectl(&file, LIST).lines(), EVERY_POD);
    assert_eq!(run_kubectl(&file, &format!("--context fleet@north {LIST}")).lines(), ["pod/in-north"]);
    assert!(fleet().east.kubefan("kubeconfig").failed().contains("kubefan is not installed"));
}

#[test]
fn merged_contexts_work_and_survive_kubectls_own_edits() {
    let real = fleet().hub.kubeconfig();
    let link = scratch_folder("dotfiles").join("config");
    symlink(&real, &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    run_kubectl(&link, "config set-context no --cluster=012 --user=1e3 --namespace=1_000").ok();
    let view = || run_kubectl(&link, "config view --raw -o json").json();
    let before = view();
    let bytes = fs::read(&real).unwrap();
    let merge = || kubefan("kubeconfig --merge").env("KUBECONFIG", &link).run().clean();

    merge();
    assert_eq!(fs::read(real.with_added_extension("kubefan-backup")).unwrap(), bytes);
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o640);
    let mut after = view();
    for list in ["clusters", "contexts"] {
        after[list].as_array_mut().unwrap().retain(|entry| !entry["name"].as_str().unwrap().contains("fleet"));
    }
    assert_eq!(after, before);

    run_kubectl(&link, "config use-context fleet").ok();
    assert_eq!(run_kubectl(&link, LIST).lines(), EVERY_POD);
    assert!(merge().contains("has these contexts already"));
    let members = local_kubectl("", "config get-contexts -o name").env("KUBECONFIG", &link).run().lines();
    assert_eq!(members, ["fleet", "fleet@lab", "fleet@no"]);
}

#[test]
fn a_context_of_the_users_own_is_never_replaced_or_hidden() {
    let theirs = scratch_file("config", kubeconfig(&[("fleet@east", &fleet().west)]).to_string());
    let hub = fleet().hub.kubeconfig();
    let before = fs::read(&hub).unwrap();
    let list = std::env::join_paths([&hub, &theirs]).unwrap();
    let message = kubefan("kubeconfig --merge").env("KUBECONFIG", list).run().failed();
    assert!(message.contains("\"fleet@east\": the name is taken"), "{message}");
    assert_eq!(fs::read(&hub).unwrap(), before);
}
