//! Which contexts are members, and what each is called.

use std::collections::{BTreeMap, HashMap};

use anyhow::{bail, ensure};
use wildmatch::WildMatch;

use crate::sources::import::{derive_name, hashed_name};

#[derive(Clone)]
pub struct NamedContext<'a> {
    pub context: &'a str,
    pub name: String,
    /// The name that it has with no alias.
    pub default_name: String,
}

/// `aliases` are names by context.
pub fn name_contexts<'a>(contexts: &[&'a str], aliases: &BTreeMap<&str, &str>) -> Vec<NamedContext<'a>> {
    let mut uses = HashMap::<String, usize>::new();
    contexts.iter().for_each(|context| *uses.entry(derive_name(context)).or_default() += 1);
    let named = |&context: &&'a str| {
        let plain = derive_name(context);
        let default_name = if plain != context && uses[&plain] > 1 { hashed_name(context) } else { plain };
        let name = aliases.get(context).map_or_else(|| default_name.clone(), |alias| (*alias).to_owned());
        NamedContext { context, name, default_name }
    };
    contexts.iter().map(named).collect()
}

/// A context is selected if it matches some glob, or there is none, and matches no `!GLOB`.
pub fn select<'a>(
    all: &[NamedContext<'a>],
    globs: &[String],
    aliases: &BTreeMap<&str, &str>,
) -> anyhow::Result<Vec<NamedContext<'a>>> {
    let (excluding, including): (Vec<_>, Vec<_>) = globs.iter().partition(|glob| glob.starts_with('!'));
    let is_selected = |it: &&NamedContext<'_>| {
        (including.is_empty() || including.iter().any(|glob| it.matches(glob)))
            && !excluding.iter().any(|glob| it.matches(glob))
    };
    let before: Vec<_> = all.iter().filter(is_selected).collect();
    ensure!(!before.is_empty(), "no context matches {:?}", globs.join(","));

    // A name has a hash only if it clashes with that of another member, or if the user asked for it so.
    let mut selected = name_contexts(&before.iter().map(|it| it.context).collect::<Vec<_>>(), aliases);
    for (after, before) in selected.iter_mut().zip(before).filter(|(_, it)| globs.contains(&it.default_name)) {
        after.clone_from(before);
    }

    let mut owners = HashMap::new();
    for NamedContext { context, name, .. } in &selected {
        if let Some(other) = owners.insert(name, context) {
            bail!("the contexts {other:?} and {context:?} would both be called {name}: give one another alias");
        }
    }
    Ok(selected)
}

impl NamedContext<'_> {
    /// A leading `!` is ignored.
    pub fn matches(&self, glob: &str) -> bool {
        let glob = WildMatch::new(glob.strip_prefix('!').unwrap_or(glob));
        [self.context, &self.name, &self.default_name].iter().any(|text| glob.matches(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(globs: &str, aliases: &[(&str, &str)]) -> Result<String, String> {
        let contexts = ["Prod_EU", "Shop", "dev", "prod-us", "shop"];
        let aliases = aliases.iter().copied().collect();
        let globs: Vec<_> = globs.split_terminator(',').map(str::to_owned).collect();
        let selected = select(&name_contexts(&contexts, &aliases), &globs, &aliases).map_err(|it| it.to_string())?;
        Ok(selected.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn globs_take_contexts_and_members_names_and_exclude_in_any_order() {
        for (globs, wanted) in [
            ("", "prod-eu shop-d00aae6b dev prod-us shop"),
            ("prod-*", "prod-eu prod-us"),
            ("!prod-*,!shop*", "dev"),
            ("!*_EU,prod-*", "prod-us"),
            ("shop", "shop"),
            ("Shop", "shop"),
            ("shop-d00aae6b", "shop-d00aae6b"),
        ] {
            assert_eq!(selected(globs, &[]).as_deref(), Ok(wanted), "{globs}");
        }
        assert!(selected("!*", &[]).unwrap_err().contains("no context matches"));
    }

    #[test]
    fn an_alias_renames_its_context_alone_and_takes_no_other_members_name() {
        assert_eq!(selected("", &[("shop", "web")]).unwrap(), "prod-eu shop-d00aae6b dev prod-us web");
        assert_eq!(selected("eu", &[("Prod_EU", "eu")]).unwrap(), "eu");
        assert!(selected("", &[("Prod_EU", "dev")]).unwrap_err().contains("both be called dev"));
    }
}
