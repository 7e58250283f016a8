//! An object that a reference names, and the one that a term asks for.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use crate::api::discovery::catalog::Catalog;
use crate::api::text::nearest;

pub struct Referent<'a> {
    /// `None` if the reference does not tell.
    pub group: Option<Cow<'a, str>>,
    /// A few references have the plural in its place.
    pub kind: Cow<'a, str>,
    /// `None` if it is that of the object that has the reference.
    pub namespace: Option<Cow<'a, str>>,
    /// `*` stands for all.
    pub name: Cow<'a, str>,
}

/// The value of `uses=`.
#[derive(Debug)]
pub struct UsedObject {
    /// `None` until the type has been resolved.
    group: Option<String>,
    /// Until then, the type as the caller wrote it.
    kind: String,
    plural: String,
    /// `None` stands for any.
    namespace: Option<String>,
    name: String,
}

/// As `uses=` takes it.
impl fmt::Display for Referent<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/", self.kind.to_lowercase())?;
        self.namespace.iter().try_for_each(|namespace| write!(out, "{namespace}/"))?;
        out.write_str(&self.name)
    }
}

impl UsedObject {
    /// `namespace` is the request's.
    pub fn parse(text: &str, namespace: Option<&str>) -> Result<Self, &'static str> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, namespace, name),
            [kind, namespace, name] => (kind, Some(namespace), name),
            _ => ("", None, ""),
        };
        if [kind, name].contains(&"") || namespace == Some("") {
            return Err("it takes TYPE/NAME or TYPE/NAMESPACE/NAME, as in secret/db");
        }
        let namespace = namespace.map(str::to_owned);
        Ok(Self { group: None, kind: kind.to_owned(), plural: String::new(), namespace, name: name.to_owned() })
    }

    pub fn type_name(&self) -> &str {
        &self.kind
    }

    /// Finds the type by any name that kubectl takes.
    pub fn resolve(&mut self, catalogs: &[Arc<Catalog>]) -> Result<(), String> {
        let Some(found) = catalogs.iter().find_map(|catalog| catalog.find(&self.kind, |_| true)) else {
            let versions = catalogs.iter().flat_map(|catalog| &catalog.groups).flat_map(|group| &group.versions);
            let kinds = versions.flat_map(|version| &version.resources).map(|it| it.response_kind.kind.as_str());
            let offer = nearest(&self.kind, kinds).map(|near| format!(". Did you mean `{}`?", near.to_lowercase()));
            return Err(format!("no cluster has the type `{}`{}", self.kind, offer.unwrap_or_default()));
        };

        self.group = Some(found.group.to_owned());
        self.kind.clone_from(&found.resource.response_kind.kind);
        self.plural.clone_from(&found.resource.resource);
        self.namespace.take_if(|_| !found.resource.is_namespaced());
        Ok(())
    }

    /// `own_namespace` and `cluster` are those of the object that has the reference.
    pub fn is(&self, referent: &Referent<'_>, own_namespace: &str, cluster: &str) -> bool {
        // The fleet view shows names with their cluster, so that is how people copy them.
        let is_shown_as = |real: &str, wanted: &str| {
            wanted.strip_prefix(real).is_some_and(|rest| rest.is_empty() || rest.strip_prefix('@') == Some(cluster))
        };
        let namespace = referent.namespace.as_deref().unwrap_or(own_namespace);
        let groups = self.group.as_deref().zip(referent.group.as_deref());

        (referent.kind.eq_ignore_ascii_case(&self.kind) || referent.kind == self.plural)
            && groups.is_none_or(|(wanted, group)| wanted == group)
            && self.namespace.as_deref().is_none_or(|wanted| namespace.is_empty() || is_shown_as(namespace, wanted))
            && (referent.name == "*" || is_shown_as(&referent.name, &self.name))
    }
}
