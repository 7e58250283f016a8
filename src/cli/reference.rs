//! Generates the manual's reference of commands and flags from their definitions.

use clap::{Arg, Command, CommandFactory};
use expect_test::expect_file;
use indexmap::IndexMap;

use super::CommandLine;

const OPENING: &str = "\
<!-- Generated from the command line's definition by `cargo xtask generate`. Do not edit. -->

# Commands and flags

`kubefan COMMAND --help` prints the same, with examples. A flag that several commands share is described once, under the first.
";

/// A line of a table.
#[derive(PartialEq, Eq, Hash)]
struct Row {
    name: String,
    form: String,
    meaning: String,
}

impl Row {
    fn of(argument: &Arg) -> Self {
        let values = argument.get_possible_values();
        let values =
            Vec::from_iter(values.iter().filter(|it| !it.is_hide_set()).map(|it| format!("`{}`", it.get_name())));
        let defaults = Vec::from_iter(argument.get_default_values().iter().map(|it| it.to_string_lossy()));
        let has_value = argument.get_action().takes_values();

        let help = argument.get_help().unwrap_or_else(|| panic!("{argument} has no help"));
        let mut sentences = vec![as_markdown(&help.to_string())];
        if has_value && !values.is_empty() && !argument.is_hide_possible_values_set() {
            sentences.push(format!("One of {}", values.join(", ")));
        }
        if has_value && !defaults.concat().is_empty() && !argument.is_hide_default_value_set() {
            sentences.push(format!("Default: `{}`", defaults.join(",")));
        }
        sentences.extend(argument.get_env().map(|name| format!("Variable: `{}`", name.display())));

        let name = argument.get_long().map_or_else(|| argument.to_string(), |long| format!("--{long}"));
        let short = argument.get_short().filter(|_| argument.get_long().is_some()).map(|short| format!("-{short}, "));
        Self { name, form: format!("{}{argument}", short.unwrap_or_default()), meaning: sentences.join(". ") }
    }
}

/// Outside code spans, Markdown would take `<name>` for HTML and `*` for emphasis.
fn as_markdown(help: &str) -> String {
    let escaped = |(index, part): (usize, &str)| match index % 2 {
        0 => part.replace('<', "&lt;").replace('*', "\\*"),
        _ => part.to_owned(),
    };
    Vec::from_iter(help.replace('\n', " ").split('`').enumerate().map(escaped)).join("`")
}

/// `described` has the rows of the sections so far, each with the name of its command.
fn section(command: &Command, described: &mut IndexMap<Row, String>) -> String {
    let name = command.get_bin_name().unwrap_or(command.get_name());
    let mut table = String::new();
    let mut shared = IndexMap::<String, Vec<String>>::new();
    let is_own = |argument: &&Arg| !argument.is_global_set() || command.has_subcommands();
    for argument in command.get_arguments().filter(|it| !it.is_hide_set() && it.get_id() != "help").filter(is_own) {
        let row = Row::of(argument);
        if let Some(first) = described.get(&row) {
            shared.entry(first.clone()).or_default().push(format!("`{}`", row.name));
            continue;
        }
        table += &format!("| `{}` | {} |\n", row.form.replace('|', "\\|"), row.meaning.replace('|', "\\|"));
        described.insert(row, name.to_owned());
    }

    let about = command.get_about().map(|about| as_markdown(&about.to_string())).unwrap_or_default();
    let usage = command.clone().render_usage().to_string();
    let usage = Vec::from_iter(usage.trim_start_matches("Usage:").lines().map(str::trim)).join("\n    ");
    let mut text = format!("\n## {name}\n\n{about}.\n\n    {usage}\n");
    if !table.is_empty() {
        text += &format!("\n| Argument | Meaning |\n| --- | --- |\n{table}");
    }
    for (first, names) in shared {
        text += &format!("\nAs for [`{first}`](#{}): {}.\n", first.replace(' ', "-"), names.join(", "));
    }
    text
}

#[test]
fn the_reference_of_flags_is_as_generated() {
    let mut root = CommandLine::command();
    root.build();
    let commands = root.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help");
    let mut described = IndexMap::new();
    let sections: String =
        [&root].into_iter().chain(commands).map(|command| section(command, &mut described)).collect();
    expect_file!["../../docs/reference/flags.md"].assert_eq(&format!("{OPENING}{sections}"));
}
