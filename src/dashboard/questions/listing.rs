//! Lists, read a page at a time, and the watches that follow them.

use futures::{Stream, StreamExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Client, Failure, Gaps};
use crate::api::accept::JSON;
use crate::workloads::fields::{Fields, UNREADABLE};

const PAGE_SIZE: &str = "1000";
const AS_TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

pub(super) struct Listing {
    path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
}

pub(super) struct Listed {
    pub gaps: Gaps,
    pub version: String,
}

pub(super) enum Change {
    Put(Value),
    Deleted(Value),
    /// The watch is over, and only a new list can say what holds now.
    Ended,
}

#[derive(Deserialize)]
struct Page {
    metadata: Value,
    items: Option<Vec<Box<RawValue>>>,
    rows: Option<Vec<Wrapped>>,
}

/// A Table's row, or a watch's event.
#[derive(Deserialize)]
struct Wrapped {
    #[serde(default, rename = "type")]
    event: String,
    object: Box<RawValue>,
}

impl Listing {
    pub fn new(path: String) -> Self {
        Self { path, query: Vec::new(), accept: JSON }
    }

    pub fn with(mut self, parameter: &'static str, value: &str) -> Self {
        self.query.push((parameter, value.to_owned()));
        self
    }

    /// Every copy of one name. While a member is down, kubefan answers this only as a Table.
    pub fn named(self, name: &str) -> Self {
        let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        let named = self.with("fieldSelector", &format!("metadata.name={escaped}")).with("includeObject", "Object");
        Self { accept: AS_TABLE, ..named }
    }

    pub async fn each(&self, client: &Client, mut take: impl FnMut(Value)) -> Result<Listed, Failure> {
        let (mut first, mut next) = (None, String::new());
        loop {
            let url = self.url(&[("limit", PAGE_SIZE), ("continue", &next)]);
            let (page, headers) = client.get::<Page>(&url, self.accept).await?;
            let rows = page.rows.into_iter().flatten().map(|row| row.object);
            page.items.into_iter().flatten().chain(rows).for_each(|item| take(parse(&item)));
            let version = page.metadata.text("/resourceVersion").to_owned();
            let listed = first.take().unwrap_or_else(|| Listed { gaps: Gaps::of(&headers), version });
            next = page.metadata.text("/continue").to_owned();
            if next.is_empty() {
                return Ok(listed);
            }
            first = Some(listed);
        }
    }

    pub async fn all(&self, client: &Client) -> Result<(Vec<Value>, Listed), Failure> {
        let mut objects = Vec::new();
        let listed = self.each(client, |object| objects.push(object)).await?;
        Ok((objects, listed))
    }

    pub async fn watch(&self, client: &Client, version: &str) -> Result<impl Stream<Item = Change> + use<>, Failure> {
        let lines = client.lines(&self.url(&[("watch", "true"), ("resourceVersion", version)])).await?;
        let changes = lines.map(|line| match serde_json::from_slice(&line) {
            Ok(Wrapped { event, object }) if event == "DELETED" => Change::Deleted(parse(&object)),
            Ok(Wrapped { event, object }) if event == "ADDED" || event == "MODIFIED" => Change::Put(parse(&object)),
            _ => Change::Ended,
        });
        Ok(changes.chain(futures::stream::iter([Change::Ended])))
    }

    fn url(&self, more: &[(&str, &str)]) -> String {
        let pairs = self.query.iter().map(|(name, value)| (*name, value.as_str())).chain(more.iter().copied());
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("{}?{}", self.path, query.extend_pairs(pairs.filter(|(_, value)| !value.is_empty())).finish())
    }
}

/// An object that is too deep or too odd to parse keeps its name, so that it costs only itself.
fn parse(object: &RawValue) -> Value {
    #[derive(Default, Deserialize)]
    struct Named {
        metadata: Metadata,
    }
    #[derive(Default, Deserialize, serde::Serialize)]
    #[serde(default)]
    struct Metadata {
        name: Value,
        namespace: Value,
        labels: Value,
        annotations: Value,
    }
    serde_json::from_str(object.get()).unwrap_or_else(|cause| {
        let named: Named = serde_json::from_str(object.get()).unwrap_or_default();
        json!({"metadata": named.metadata, UNREADABLE: cause.to_string()})
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workloads::Kind;
    use crate::workloads::health::{Health, judge};

    #[test]
    fn an_object_too_deep_to_parse_is_unknown_under_its_own_name() {
        let deep = format!(
            r#"{{"items":[{{"spec":{}{},"metadata":{{"name":"a"}}}}],"metadata":{{}}}}"#,
            "[".repeat(500),
            "]".repeat(500)
        );
        let object = parse(&serde_json::from_str::<Page>(&deep).unwrap().items.unwrap()[0]);
        let verdict = judge(Kind { group: "example.com", name: "Widget" }, &object);
        assert_eq!((object.real_name(), verdict.health), ("a", Health::Unknown));
    }
}
