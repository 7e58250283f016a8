//! The files of `cargo xtask image`, `dist` and `publish`, as their users meet them.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};
use xtask::programs::Tool;
use xtask::{Cluster, ClusterConfig, Command, scratch_file, scratch_folder};

use super::setup::{Registry, VERSION, tool, xtask};
use crate::configuration::setup::{kubeconfig, kubectl};
use crate::fleet_view::setup::create_pods;

const ARCH: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };

static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = scratch_folder("dist");
    xtask(&format!("dist --folder {}", folder.display())).unwrap();
    folder
});

fn krew_platform(folder: &Path) -> Value {
    let mut manifest: Value = serde_saphyr::from_str(&fs::read_to_string(folder.join("fan.yaml")).unwrap()).unwrap();
    assert_eq!([&manifest["metadata"]["name"], &manifest["spec"]["version"]], ["fan", &format!("v{VERSION}")]);
    assert_eq!(manifest["spec"]["platforms"][0]["selector"]["matchLabels"], json!({"os": "linux", "arch": ARCH}));
    manifest["spec"]["platforms"][0].take()
}

fn checked_files(folder: &Path) -> usize {
    Command::new("sha256sum").words("--check --strict SHA256SUMS").folder(folder).run().lines().len()
}

/// Returns the new folder, and each entry's line of `tar --verbose`.
fn unpack(archive: &Path) -> (PathBuf, Vec<Vec<String>>) {
    let folder = scratch_folder("unpacked");
    let entries = Command::new("tar").words("--numeric-owner -xvvf").arg(archive).folder(&folder).run().rows();
    (folder, entries)
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn from_the_archives_alone_kubefan_local_and_kubectl_fan_list_a_fleet() {
    assert_eq!(checked_files(&DIST), fs::read_dir(&*DIST).unwrap().count() - 1);
    let [east, west] = Cluster::start_all(["east", "west"].map(ClusterConfig::new));
    [&east, &west].iter().for_each(|member| create_pods(member, "shop", ["web"]));
    let config = scratch_file("config", kubeconfig(&[("east", &east), ("west", &west)]).to_string());
    let lists_the_fleet = |folder: &Path, command: &str| {
        let line = format!("{command} get pods -A -o name");
        let shell = Command::new("/bin/sh").arg("-c").arg(line).env("PATH", folder).env("KUBECONFIG", &config);
        assert_eq!(shell.folder(folder).run().clean(), "pod/web@east\npod/web@west\n");
    };

    let name = format!("kubefan-{VERSION}-linux-{ARCH}");
    let folder = unpack(&DIST.join(format!("{name}.tar.gz"))).0.join(name);
    symlink(kubectl(), folder.join("kubectl")).unwrap();
    lists_the_fleet(&folder, "kubefan local -- kubectl");
    lists_the_fleet(&folder, "kubectl fan");
    let completion = Command::new("bash").words("-c '. completions/kubefan.bash; complete -p kubefan'").folder(&folder);
    assert!(completion.run().ok().contains("_kubefan"));
    let licences = fs::read_to_string(folder.join("THIRD-PARTY-LICENSES")).unwrap();
    assert!(licences.contains("\nrustls v") && licences.contains("Permission is hereby granted"));
    assert!(!licences.contains("\nproptest v") && folder.join("LICENSE").is_file());

    // As krew installs: it checks the sum, refuses all but files and folders, and links to `bin`.
    let platform = krew_platform(&DIST);
    let bin = scratch_folder("krew");
    let archive = DIST.join(platform["uri"].as_str().unwrap());
    assert_eq!(Command::new("sha256sum").arg(&archive).run().rows()[0][0], platform["sha256"]);
    let (store, entries) = unpack(&archive);
    assert!(entries.iter().all(|entry| entry[0].starts_with(['-', 'd'])), "{entries:?}");
    symlink(store.join(platform["bin"].as_str().unwrap()), bin.join("kubectl-fan")).unwrap();
    symlink(kubectl(), bin.join("kubectl")).unwrap();
    lists_the_fleet(&bin, "kubectl fan");
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn the_image_has_one_digest_and_nothing_of_the_machine_that_built_it() {
    let registry = Registry::start();
    let folder = scratch_folder("image");
    let file = folder.join("image.tar");
    let name = format!("{}/kubefan:{VERSION}", registry.address);
    let digest = xtask(&format!("image --output {} --push {name}", file.display())).unwrap();
    let earlier = DIST.join(format!("kubefan-image-{VERSION}-linux-{ARCH}.tar"));
    assert!(fs::read(&file).unwrap() == fs::read(earlier).unwrap(), "two runs made different images");

    let skopeo = |words: &str| tool(Tool::Skopeo, &format!("--insecure-policy {words}")).folder(&folder).run();
    skopeo(&format!("copy --src-tls-verify=false docker://{name} dir:pulled")).ok();
    let [pulled, archived] = ["dir:pulled", "oci-archive:image.tar"].map(|it| skopeo(&format!("inspect {it}")).json());
    assert_eq!([&pulled["Digest"], &archived["Digest"]], [&digest; 2]);
    let config = skopeo("inspect --config docker-archive:image.tar").json()["config"].take();
    let dockerfile = include_str!("../../../deploy/Dockerfile");
    let user = config["User"].as_str().unwrap();
    for line in
        [format!("USER {user}"), format!("ENTRYPOINT {}", config["Entrypoint"]), format!("CMD {}", config["Cmd"])]
    {
        assert!(dockerfile.lines().any(|it| it == line), "{line}");
    }

    let layer = folder.join("pulled").join(pulled["Layers"][0].as_str().unwrap().trim_start_matches("sha256:"));
    let (root, entries) = unpack(&layer);
    assert!(
        entries
            .iter()
            .all(|entry| ["drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"].contains(&&*entry[0]) && entry[1] == "0/0")
    );
    let roots = fs::read_to_string(root.join("etc/ssl/certs/ca-certificates.crt")).unwrap();
    assert!(roots.matches("BEGIN CERTIFICATE").count() > 100);
    let binary = fs::read(root.join("usr/local/bin/kubefan")).unwrap();
    for path in [concat!(env!("CARGO_MANIFEST_DIR"), "/"), "/registry/src/"] {
        assert_eq!(memchr::memmem::find(&binary, path.as_bytes()), None, "the binary holds {path}");
    }
    assert!(xtask("image --push kubefan").unwrap_err().contains("name the registry"));
}

#[test]
#[ignore = "needs the release build: run by `cargo xtask test-release`"]
fn publish_pushes_the_image_and_the_chart_under_the_repository_that_it_is_given() {
    let registry = Registry::start();
    let folder = scratch_folder("publish");
    Command::new("cp").arg("-R").arg(DIST.join(".")).arg(&folder).run().ok();
    let publish = |tag: &str| {
        let target = format!("--repository {}/Some/Fork --download-url https://files.example/{tag}", registry.address);
        xtask(&format!("publish --folder {} --tag {tag} {target} --plain-http", folder.display()))
    };
    assert!(publish("v0.0.0").unwrap_err().contains(&format!("Cargo.toml has the version {VERSION}")));
    assert_eq!(tool(Tool::Crane, &format!("catalog {}", registry.address)).run().ok(), "");
    publish(&format!("v{VERSION}")).unwrap();

    let repository = format!("{}/some/fork", registry.address);
    let index = tool(Tool::Crane, &format!("manifest {repository}:{VERSION}")).run().json();
    assert_eq!(index["manifests"][0]["platform"], json!({"os": "linux", "architecture": ARCH}));
    let chart = format!("oci://{repository}/charts/kubefan --version {VERSION} --plain-http");
    let rendered =
        tool(Tool::Helm, &format!("template any {chart} --set image=kubefan,monitoring.enabled=true")).run().ok();
    assert!(rendered.contains("kind: Deployment") && rendered.contains("KubefanUnavailable"));
    let uri = format!("https://files.example/v{VERSION}/kubectl-fan-{VERSION}-linux-{ARCH}.tar.gz");
    assert_eq!((krew_platform(&folder)["uri"].take(), checked_files(&folder)), (uri.into(), 5));
}

#[test]
#[ignore = "needs actionlint: run by `cargo xtask test-release`"]
fn the_workflows_pass_actionlint_and_use_the_projects_rust() {
    for name in ["ci", "release"] {
        let path = format!("{}/.github/workflows/{name}.yaml", env!("CARGO_MANIFEST_DIR"));
        tool(Tool::Actionlint, "").arg(&path).run().ok();
        let workflow: Value = serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        assert_eq!(workflow["env"]["RUSTUP_TOOLCHAIN"], concat!(env!("CARGO_PKG_RUST_VERSION"), ".0"));
    }
}
