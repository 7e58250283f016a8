//! The arguments of the pods' `kubefan serve`. They stay as they were written, except for the flags that are changed.

use anyhow::{Context, anyhow};
use clap::ArgMatches;
use clap::error::ErrorKind;

/// A flag and its value, in one word or two. The words before the first flag have the empty name.
#[derive(Clone, PartialEq)]
struct Flag {
    name: String,
    words: Vec<String>,
}

impl Flag {
    /// Flags with one key replace each other. Each source of imports is a setting of its own.
    fn key(&self) -> String {
        if self.name != "import" {
            return self.name.clone();
        }
        let words = self.words.join("=");
        format!("import={}", words.split('=').nth(1).unwrap_or_default())
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct ServeFlags(Vec<Flag>);

impl ServeFlags {
    pub fn from_words(words: impl IntoIterator<Item = String>) -> Self {
        let mut flags: Vec<Flag> = Vec::new();
        for word in words {
            let name = match word.strip_prefix("--") {
                Some(rest) => rest.split('=').next(),
                None => word.starts_with("-n").then_some("namespace"),
            };
            match flags.last_mut().filter(|_| name.is_none()) {
                Some(flag) => flag.words.push(word),
                None => flags.push(Flag { name: name.unwrap_or_default().to_owned(), words: vec![word] }),
            }
        }
        Self(flags)
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|flag| &flag.words)
    }

    /// `name` is a flag's, or `import=SOURCE`.
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|flag| flag.name == name || flag.key() == name)
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|flag| flag.name != name && flag.key() != name);
    }

    pub fn only(&self, names: &[&str]) -> Self {
        Self(self.0.iter().filter(|flag| names.contains(&flag.name.as_str())).cloned().collect())
    }

    /// A flag keeps its place, so that naming it again with the same value does not replace the pods.
    pub fn set(&mut self, named: &Self) {
        let keys: indexmap::IndexSet<String> = named.0.iter().map(Flag::key).collect();
        for key in keys {
            let place = self.0.iter().position(|flag| flag.key() == key).unwrap_or(self.0.len());
            self.0.retain(|flag| flag.key() != key);
            self.0.splice(place..place, named.0.iter().filter(|flag| flag.key() == key).cloned());
        }
    }
}

/// Reports a wrong flag before anything is installed, rather than in the log of a crashing pod.
pub struct ServeParser(clap::Command);

impl ServeParser {
    pub fn new(mut command_line: clap::Command) -> Self {
        // This gives each command the global flags.
        command_line.build();
        Self(command_line)
    }

    pub fn knows(&self, name: &str) -> bool {
        let mut flags = self.0.find_subcommand("serve").into_iter().flat_map(clap::Command::get_arguments);
        flags.any(|flag| flag.get_long() == Some(name))
    }

    /// `arguments` begin with `serve`.
    pub fn parse(&self, arguments: impl Iterator<Item = String>) -> anyhow::Result<ArgMatches> {
        let parsed = self.matches(arguments).map_err(cause)?;
        parsed.subcommand_matches("serve").cloned().context("the command is not `serve`")
    }

    /// Lets a flag lack another that it requires, since the pods may have that one already.
    pub fn check_some(&self, flags: &[String]) -> anyhow::Result<()> {
        match self.matches(["serve".to_owned()].into_iter().chain(flags.iter().cloned())) {
            Err(usage) if usage.kind() != ErrorKind::MissingRequiredArgument => Err(cause(usage)),
            _ => Ok(()),
        }
    }

    fn matches(&self, arguments: impl Iterator<Item = String>) -> Result<ArgMatches, clap::Error> {
        self.0.clone().try_get_matches_from(["kubefan".to_owned()].into_iter().chain(arguments))
    }
}

/// The first paragraph of clap's message, on one line.
fn cause(usage: clap::Error) -> anyhow::Error {
    let usage = usage.to_string();
    let lines: Vec<&str> = usage.lines().map(str::trim).take_while(|line| !line.is_empty()).collect();
    anyhow!("{}", lines.join(" ").trim_start_matches("error: "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> ServeFlags {
        ServeFlags::from_words(line.split(' ').map(str::to_owned))
    }

    fn line(flags: &ServeFlags) -> String {
        flags.words().cloned().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_named_flag_replaces_every_one_of_its_name_in_place_however_they_are_written() {
        let mut all =
            flags("serve --mirror a.b --oidc-username-prefix - --mirror=c.d --import argocd --import=karmada=x");
        all.set(&flags("--allow-writes --mirror=e.f --mirror g.h --import=argocd=other"));
        assert_eq!(
            line(&all),
            "serve --mirror=e.f --mirror g.h --oidc-username-prefix - --import=argocd=other --import=karmada=x --allow-writes"
        );
    }

    #[test]
    fn removing_takes_the_value_too_and_no_flag_with_a_longer_name() {
        let mut all = flags("serve --cache pods --cache-memory=1Gi --import argocd --import=karmada=x");
        all.remove("cache");
        all.remove("import=argocd");
        assert_eq!(line(&all), "serve --cache-memory=1Gi --import=karmada=x");
    }
}
