//! The values of `--output` and `--image`.

use anyhow::ensure;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Json,
}

pub fn image_reference(text: &str) -> anyhow::Result<String> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/:@[]".contains(&byte);
    ensure!(
        !text.is_empty() && text.bytes().all(allowed) && !text.contains("://"),
        "an image is named as in registry.example/kubefan:0.1.0"
    );
    Ok(text.to_owned())
}
