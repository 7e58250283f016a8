//! Cells that tell elapsed time.

use serde_json::json;

use crate::api::path::Path;
use crate::api::table::Columns;
use crate::cache::cells::{self, CellRule};

/// Whether a row with this cell can be kept, or must be read live.
fn is_kept(resource: &str, column: &str, cell: &str) -> bool {
    let path = Path::parse(&format!("/apis/future.k8s.io/v1/{resource}")).unwrap().resource().unwrap();
    let columns: Columns = serde_json::from_value(json!([{"name": column, "type": "string"}])).unwrap();
    let rules = CellRule::of_built_in(&path, &columns, "v1.34.0").unwrap();
    cells::pack(json!([cell]).to_string().as_bytes(), &rules, b"{}", "a", &mut Vec::new())
}

#[test]
fn an_elapsed_cell_that_no_rule_covers_is_not_kept() {
    for cell in ["0s", "119s", "5m30s", "3d4h", "2y45d", "5m ago", "2 (5m ago)", "Failed 3h ago", "<invalid>"] {
        assert!(!is_kept("requests", "Completed", cell), "{cell}");
    }
}

#[test]
fn other_cells_are_kept() {
    for cell in ["", "5", "s", "1/1", "5Gi", "10.0.0.1", "<none>", "web-5d", "5d-web", "long ago", "é"] {
        assert!(is_kept("requests", "Completed", cell), "{cell}");
    }
    assert!(is_kept("requests", "Name", "5m"));
    assert!(is_kept("certificatesigningrequests", "RequestedDuration", "24h"));
}
