//! The container images that an object runs.

use serde_json::Value;

use super::fields::Fields;

/// The distinct images of a pod or a pod template: those of containers first, then those of init containers and of
/// image volumes.
pub fn of(object: &Value) -> Vec<String> {
    let mut images = Vec::new();
    for pod in ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"] {
        for (list, field) in [("containers", "/image"), ("initContainers", "/image"), ("volumes", "/image/reference")] {
            for element in object.list(&format!("{pod}/{list}")).unwrap_or_default() {
                let image = element.text(field).to_owned();
                if !image.is_empty() && !images.contains(&image) {
                    images.push(image);
                }
            }
        }
    }
    images
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn images_are_listed_once_with_init_containers_last() {
        let pod = "{initContainers: [{image: setup}, {image: web}], containers: [{image: web}, {image: 7}]}";
        let cron_job = format!("spec: {{jobTemplate: {{spec: {{template: {{spec: {pod}}}}}}}}}");
        assert_eq!(of(&serde_saphyr::from_str(&cron_job).unwrap()), ["web", "setup"]);
    }
}
