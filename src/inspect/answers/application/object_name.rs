//! The object that a question is about.

use serde::Deserialize;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ObjectName {
    #[serde(rename = "type")]
    pub resource: String,
    pub namespace: String,
    pub name: String,
}
