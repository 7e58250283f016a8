//! `--label KEY=VALUE` and `--label KEY-`, with the syntax of `kubectl label`.

use std::str::FromStr;

use anyhow::{Context, ensure};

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
        let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
        let is_domain = |prefix: &str| prefix.len() <= 253 && prefix.split('.').all(names::is_dns_label);
        ensure!(prefix.is_none_or(is_domain) && is_label_name(name), "{key:?} is not a valid label key");
        ensure!(!key.starts_with(names::KEY_PREFIX), "labels under {} are kubefan's own", names::KEY_PREFIX);
        ensure!(
            value.is_none_or(|value| value.is_empty() || is_label_name(value)),
            "a label's value has at most 63 letters, digits, hyphens, underscores and dots, with a letter or digit at \
             each end"
        );
        Ok(Self { key: key.to_owned(), value: value.map(str::to_owned) })
    }
}

fn is_label_name(name: &str) -> bool {
    let plain = |character: char| character.is_ascii_alphanumeric();
    name.len() <= 63
        && name.starts_with(plain)
        && name.ends_with(plain)
        && name.chars().all(|character| plain(character) || "-_.".contains(character))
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
