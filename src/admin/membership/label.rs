//! `--label KEY=VALUE` and `--label KEY-`, with the syntax of `kubectl label`.

use std::str::FromStr;

use anyhow::Context;

use crate::api::names;

#[derive(Clone)]
pub struct LabelEdit {
    pub key: String,
    /// `None` removes the label.
    pub value: Option<String>,
}

impl FromStr for LabelEdit {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (key, value) = match text.split_once('=') {
            Some((key, value)) => (key, Some(value)),
            None => (text.strip_suffix('-').context("write KEY=VALUE to set a label, or KEY- to remove one")?, None),
        };
        names::check_member_label(key, value.unwrap_or_default()).map_err(anyhow::Error::msg)?;
        Ok(Self { key: key.to_owned(), value: value.map(str::to_owned) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_follow_the_rules_of_kubernetes() {
        for good in ["env=prod", "env=", "env-", "topology.kubernetes.io/region=eu_west.1", "A=B"] {
            assert!(good.parse::<LabelEdit>().is_ok(), "{good}");
        }
        let long = format!("a={}", "b".repeat(64));
        for bad in ["", "-", "env", "=x", "a b=c", "a=b,c=d", "a=b-", "a/b/c=d", "/a=b", "kubefan.io/member=x", &long] {
            assert!(bad.parse::<LabelEdit>().is_err(), "{bad}");
        }
    }
}
