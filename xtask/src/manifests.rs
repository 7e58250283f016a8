//! The plain manifests, which are rendered from the chart.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::Command;
use crate::programs::Tool;

const NAMESPACE: &str = "kubefan-system";
const TEMPLATES: [&str; 5] = ["deployment.yaml", "rbac.yaml", "reader.yaml", "secret.yaml", "service.yaml"];

pub struct Manifest {
    pub path: PathBuf,
    pub content: String,
}

/// Each file as it should be in the repository.
pub fn render_manifests() -> Result<Vec<Manifest>> {
    let mut manifests = vec![render("cert-manager.yaml", "certs", "--set certManager=true")?];
    for template in TEMPLATES {
        manifests.push(render(template, "deploy", "")?);
    }
    Ok(manifests)
}

fn render(template: &str, folder: &str, values: &str) -> Result<Manifest> {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let helm = Command::new(Tool::Helm.path()?)
        .folder(&repository)
        .words(&format!("template kubefan deploy/chart -n {NAMESPACE} --set image=kubefan {values}"))
        .words(&format!("--show-only templates/{template}"));

    // Helm begins each object with a separator and a comment.
    let lines = helm.run().lines();
    let lines = lines.iter().skip(1).filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
    let objects: String = lines.map(|line| format!("{line}\n")).collect();

    // `kubefan install` puts its own namespace, in quotes, in place of this word.
    let objects = objects.replace(&format!("\"{NAMESPACE}\""), NAMESPACE);
    let content = format!("# Made by `cargo xtask generate` from deploy/chart/templates/{template}.\n{objects}");
    Ok(Manifest { path: repository.join(folder).join(template), content })
}
