//! `cargo xtask image`: an OCI image of one layer, with no base.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use oci_spec::image::{
    ConfigBuilder, Descriptor, Digest, ImageConfigurationBuilder, ImageIndexBuilder, ImageManifestBuilder, MediaType,
    RootFsBuilder, SCHEMA_VERSION,
};
use serde_json::json;
use xtask::programs::Tool;

use super::archive::{self, Entry};
use super::build::{Build, Metadata};
use crate::tasks::output_of;

/// A number, because the kubelet cannot check `runAsNonRoot` against a name.
const USER: &str = "65532:65532";
const MAX_COMPRESSED_BYTES: usize = 16_000_000;

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Args {
    /// Write an OCI archive
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Push it, as in registry.example/kubefan:0.1.0, with the login that Docker, Podman or crane has stored
    #[arg(long, value_name = "REF", value_parser = reference)]
    push: Option<String>,
}

fn reference(text: &str) -> Result<String> {
    let parsed: oci_spec::distribution::Reference = text.parse()?;
    // A name with no host would go to Docker Hub.
    ensure!(text.starts_with(parsed.registry()), "name the registry too, as in registry.example/kubefan:0.1.0");
    Ok(text.to_owned())
}

pub fn run(args: Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the image holds a Linux binary: build it on Linux, or use deploy/Dockerfile");
    if args.push.is_some() {
        Tool::Crane.path()?;
    }
    let image = Image::of(&Build::run(&Metadata::read()?)?)?;
    args.output.map(|file| archive::write(&file, &image.archive)).transpose()?;
    args.push.map(|reference| push(&image.archive, &reference)).transpose()?;
    println!("{}", image.digest);
    Ok(())
}

pub struct Image {
    /// An OCI image layout, in a tar file.
    pub archive: Vec<u8>,
    digest: Digest,
}

impl Image {
    pub fn of(build: &Build) -> Result<Image> {
        let files = root_file_system(build)?;
        let layer = Blob::new(MediaType::ImageLayerGzip, archive::gzip(&files)?)?;
        let size = layer.bytes.len();
        ensure!(size <= MAX_COMPRESSED_BYTES, "the image has {size} bytes, and may have {MAX_COMPRESSED_BYTES}");
        eprintln!("The image has {:.1} MB compressed", size as f64 / 1e6);

        let config = Blob::new(MediaType::ImageConfig, configuration(build, &files)?)?;
        let manifest = ImageManifestBuilder::default()
            .schema_version(SCHEMA_VERSION)
            .media_type(MediaType::ImageManifest)
            .config(config.descriptor.clone())
            .layers([layer.descriptor.clone()])
            .build()?;
        let manifest = Blob::new(MediaType::ImageManifest, serde_json::to_vec(&manifest)?)?;
        let index =
            ImageIndexBuilder::default().schema_version(SCHEMA_VERSION).manifests([manifest.descriptor.clone()]);
        let name = format!("kubefan:{}", build.version);
        // containerd, and so kind, takes the name from here only. The builder's map would put the two in a random order.
        let mut index = serde_json::to_value(index.build()?)?;
        index["manifests"][0]["annotations"] = json!({
            "io.containerd.image.name": format!("docker.io/library/{name}"),
            "org.opencontainers.image.ref.name": build.version,
        });
        let index = serde_json::to_vec(&index)?;
        // `docker load` finds the image and its name in this file.
        let for_docker = json!([{"Config": config.path(), "RepoTags": [name], "Layers": [layer.path()]}]).to_string();

        let mut entries = vec![
            ("oci-layout".to_owned(), Entry::File(br#"{"imageLayoutVersion":"1.0.0"}"#)),
            ("index.json".to_owned(), Entry::File(&index)),
            ("manifest.json".to_owned(), Entry::File(for_docker.as_bytes())),
        ];
        entries.extend([&manifest, &config, &layer].map(|blob| (blob.path(), Entry::File(&blob.bytes))));
        Ok(Image { archive: archive::tar(&entries)?, digest: manifest.descriptor.digest().clone() })
    }
}

fn root_file_system(build: &Build) -> Result<Vec<u8>> {
    let roots = webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().map(|root| pem::Pem::new("CERTIFICATE", root.to_vec()));
    let roots = pem::encode_many(&Vec::from_iter(roots));
    archive::tar(&[
        ("etc/ssl/certs/ca-certificates.crt", Entry::File(roots.as_bytes())),
        ("usr/local/bin/kubefan", Entry::Program(&build.binary)),
        ("usr/share/licenses/kubefan/LICENSE", Entry::File(&build.licence)),
        ("usr/share/licenses/kubefan/THIRD-PARTY-LICENSES", Entry::File(&build.third_party_licences)),
    ])
}

/// The same user, entry point and command as in `deploy/Dockerfile`.
fn configuration(build: &Build, files: &[u8]) -> Result<Vec<u8>> {
    let process = ConfigBuilder::default()
        .user(USER)
        .env(["PATH=/usr/local/bin".to_owned()])
        .entrypoint(["/usr/local/bin/kubefan".to_owned()])
        .cmd(["serve".to_owned()])
        .exposed_ports(["8443/tcp".to_owned()])
        // A second label would make the order, and so the digest, random.
        .labels(HashMap::from([("org.opencontainers.image.version".to_owned(), build.version.clone())]));
    let layers = RootFsBuilder::default().diff_ids([format!("sha256:{}", archive::sha256(files))]);
    let image = ImageConfigurationBuilder::default().os(build.os).architecture(build.arch);
    Ok(serde_json::to_vec(&image.config(process.build()?).rootfs(layers.build()?).build()?)?)
}

struct Blob {
    descriptor: Descriptor,
    bytes: Vec<u8>,
}

impl Blob {
    fn new(media_type: MediaType, bytes: Vec<u8>) -> Result<Blob> {
        let digest: Digest = format!("sha256:{}", archive::sha256(&bytes)).parse()?;
        Ok(Blob { descriptor: Descriptor::new(media_type, bytes.len() as u64, digest), bytes })
    }

    fn path(&self) -> String {
        format!("blobs/sha256/{}", self.descriptor.digest().digest())
    }
}

pub fn push(archive: &[u8], reference: &str) -> Result<()> {
    // From a folder crane pushes the manifest as it is. From a tar file it would write another, with another digest.
    let layout = tempfile::tempdir()?;
    tar::Archive::new(archive).unpack(&layout)?;
    output_of(Command::new(Tool::Crane.path()?).arg("push").arg(layout.path()).arg(reference))?;
    eprintln!("Pushed {reference}");
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_archive_names_the_image_where_containerd_looks() {
        let build = Build {
            version: "1.2.3".to_owned(),
            os: "linux",
            arch: "amd64",
            path: PathBuf::new(),
            binary: Vec::new(),
            licence: Vec::new(),
            third_party_licences: Vec::new(),
        };
        let folder = tempfile::tempdir().unwrap();
        let image = Image::of(&build).unwrap();
        tar::Archive::new(image.archive.as_slice()).unpack(&folder).unwrap();

        let index: Value = serde_json::from_slice(&std::fs::read(folder.path().join("index.json")).unwrap()).unwrap();
        let annotations = &index["manifests"][0]["annotations"];
        assert_eq!(annotations["io.containerd.image.name"], "docker.io/library/kubefan:1.2.3");
        assert_eq!(annotations["org.opencontainers.image.ref.name"], "1.2.3");
    }
}
