//! The page's static files, embedded in the binary with no build step.

use axum::response::{IntoResponse, Response};
use http::Uri;
use http::header::CONTENT_TYPE;

use super::error::WebError;

macro_rules! embed {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!("page/", $path)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "address.js",
    "ansi.js",
    "ask/answer.js",
    "ask/ask.js",
    "ask/connection.js",
    "ask/worker.js",
    "cells.js",
    "draw/frame.js",
    "draw/icons.js",
    "draw/nodes.js",
    "draw/scroll.js",
    "drawers/changes.js",
    "drawers/cluster.js",
    "drawers/copies.js",
    "drawers/dialog.js",
    "drawers/log-lines.js",
    "drawers/log.js",
    "drawers/object.js",
    "drawers/opened.js",
    "drawers/overview.js",
    "drawers/yaml.js",
    "fleet.js",
    "format.js",
    "groups.js",
    "index.html",
    "logo.svg",
    "main.js",
    "matrix.js",
    "namespaces.js",
    "parts/capacity.js",
    "parts/changes.js",
    "parts/controls.js",
    "parts/facts.js",
    "parts/found.js",
    "parts/frame.js",
    "parts/freshness.js",
    "parts/grid.js",
    "parts/matrix-cells.js",
    "parts/matrix-table.js",
    "parts/namespace-check.js",
    "parts/omissions.js",
    "parts/sidebar.js",
    "parts/states.js",
    "parts/time.js",
    "parts/timeline.js",
    "styles/drawer.css",
    "styles/history.css",
    "styles/matrix.css",
    "styles/parts.css",
    "styles/shell.css",
    "styles/theme.css",
    "styles/views.css",
    "versions.js",
    "views/applications.js",
    "views/changes.js",
    "views/clusters.js",
    "views/problems.js",
    "views/resources.js",
    "views/search.js",
];

const VIEWS: [&str; 7] = ["", "applications", "changes", "clusters", "problems", "resources", "search"];

pub async fn serve(uri: Uri) -> Result<Response, WebError> {
    let requested = uri.path().strip_prefix('/').unwrap_or_default();
    let wanted = if VIEWS.contains(&requested) { "index.html" } else { requested };
    let file = FILES.iter().find(|(path, _)| *path == wanted);
    let (path, text) = file.ok_or(WebError::NoSuchPage)?;
    let format = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    Ok(([(CONTENT_TYPE, format)], *text).into_response())
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    fn files_under(path: PathBuf) -> Vec<PathBuf> {
        match path.read_dir() {
            Ok(entries) => entries.flat_map(|entry| files_under(entry.unwrap().path())).collect(),
            Err(_) => vec![path],
        }
    }

    #[test]
    fn every_file_of_the_page_is_embedded() {
        let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/dashboard/page");
        let mut left_out = files_under(page.clone());
        left_out.retain(|file| !super::FILES.iter().any(|(path, _)| page.join(path) == *file));
        assert_eq!(left_out, [page.join("types.d.ts")]);
    }
}
