//! Generates the page's types from those that its questions and answers have here.

use std::collections::BTreeMap;

use expect_test::expect_file;
use ts_rs::{Config, TS, TypeVisitor};

use super::publisher::{Publisher, Update};
use super::question::{Inquiry, declare_answers};
use super::state::State;
use crate::inspect::client::Client;
use crate::inspect::error::ReadError;
use crate::workloads::capacity::Capacity;

const HEADING: &str =
    "// Generated from the Rust types of src/inspect/answers by `cargo xtask generate`. Do not edit.\n";

pub struct Declarations {
    config: Config,
    /// By name.
    types: BTreeMap<String, String>,
    answers: String,
}

impl Declarations {
    /// Takes the types from the signature of the function that answers.
    pub fn add_answer<Q, S: TS + 'static, R: TS + 'static>(
        &mut self,
        topic: &str,
        _: impl AsyncFn(&Client, &Q, &mut Publisher<S, R>) -> Result<(), ReadError>,
    ) {
        self.answers +=
            &format!("  {topic}: {{ summary: {}, row: {} }},\n", S::name(&self.config), R::name(&self.config));
        self.visit::<S>();
        self.visit::<R>();
    }
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        // Only a type that is derived has a path.
        if T::output_path().is_none() {
            return;
        }
        let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
        let name = T::ident(&self.config);
        match self.types.insert(name.clone(), declaration.clone()) {
            Some(known) => assert_eq!(known, declaration, "two types are called {name}"),
            None => T::visit_dependencies(self),
        }
    }
}

#[test]
fn the_pages_types_are_as_generated() {
    let config = Config::new().with_large_int("number");
    let mut declarations = Declarations { config, types: BTreeMap::new(), answers: String::new() };
    declarations.visit::<Inquiry>();
    declarations.visit::<Update>();
    // These are only ever flattened into others.
    declarations.visit::<Capacity>();
    declarations.visit::<State>();
    declare_answers(&mut declarations);

    let mut parts = vec![HEADING.to_owned(), format!("export type Answers = {{\n{}}};\n", declarations.answers)];
    parts.extend(declarations.types.into_values());
    let generated: String = parts.join("\n").lines().map(|line| format!("{}\n", line.trim_end())).collect();
    expect_file!["../../dashboard/page/types.d.ts"].assert_eq(&generated);
}
