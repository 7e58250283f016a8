//! Finds the edits that an object needs, and writes it with them.

use super::copies::{CopyCount, merged_uid};
use super::rule::{Field, FieldSet, Replacement, Rule};
use crate::api::json::{self, JsonError, Scanner, Span};
use crate::api::names::CLUSTER_LABEL;
use crate::api::table::CellMapping;

/// What is known only when the object is written. `cluster` and `version` need no escaping.
pub struct WriteContext<'a> {
    pub cluster: &'a str,
    pub version: &'a str,
    pub mapping: &'a CellMapping,
}

/// An object that has been validated, and the edits that it needs.
pub struct ScannedObject<'a> {
    input: &'a [u8],
    whole: Span,
    edits: Vec<(Span, Edit<'a>)>,
    name: Option<Span>,
    version: Option<Span>,
    cells: Vec<Span>,
    count: Option<CopyCount>,
}

enum Edit<'a> {
    Suffix,
    ClusterTerm,
    Replace(&'a Rule),
    Insert { field: &'a Field, after_comma: bool },
    Cells { range: Span, qualify: bool },
}

impl Rule {
    /// Reads the object at the start of `input`.
    pub fn scan<'a>(&'a self, input: &'a [u8]) -> Result<ScannedObject<'a>, JsonError> {
        self.scan_with(Scanner::new(input), input)
    }

    /// The same for an object that has been validated, as those of the cache have.
    pub fn scan_validated<'a>(&'a self, input: &'a [u8]) -> Result<ScannedObject<'a>, JsonError> {
        self.scan_with(Scanner::of_validated(input), input)
    }

    fn scan_with<'a>(&'a self, mut scanner: Scanner<'a>, input: &'a [u8]) -> Result<ScannedObject<'a>, JsonError> {
        if scanner.peek()? != b'{' {
            return Err(JsonError::Invalid);
        }
        let whole = scanner.position()..0;
        let mut scanned = ScannedObject {
            input,
            whole,
            edits: Vec::with_capacity(16),
            name: None,
            version: None,
            cells: Vec::new(),
            count: None,
        };
        scanned.walk(&mut scanner, self, false)?;
        scanned.whole.end = scanner.position();
        Ok(scanned)
    }
}

impl<'a> ScannedObject<'a> {
    /// How much of the input the object took.
    pub fn consumed(&self) -> usize {
        self.whole.end
    }

    pub fn raw(&self) -> &'a [u8] {
        &self.input[self.whole.clone()]
    }

    /// For the one row of a Namespace or a CRD. In a Table, the last of the united columns must be the count's.
    pub fn with_count(self, count: Option<CopyCount>) -> Self {
        Self { count, ..self }
    }

    pub fn version(&self) -> String {
        self.text(self.version.as_ref())
    }

    pub fn write(&self, context: &WriteContext<'_>, out: &mut Vec<u8>) {
        let mut copied = self.whole.start;
        out.reserve(self.whole.len() + 256);
        for (span, edit) in &self.edits {
            out.extend_from_slice(&self.input[copied..span.start]);
            copied = span.end;
            match edit {
                Edit::Suffix => append(out, ["@", context.cluster]),
                Edit::ClusterTerm => append(out, [",", CLUSTER_LABEL, "=", context.cluster]),
                Edit::Replace(rule) => self.make(rule, context, out),
                Edit::Insert { field, after_comma } => self.make_field(field, *after_comma, context, out),
                Edit::Cells { range, qualify } => {
                    self.write_cells(&self.cells[range.clone()], *qualify, context, out);
                }
            }
        }
        out.extend_from_slice(&self.input[copied..self.whole.end]);
    }

    fn text(&self, span: Option<&Span>) -> String {
        span.map(|span| json::text(&self.input[span.clone()])).unwrap_or_default()
    }

    fn walk(&mut self, scanner: &mut Scanner<'a>, rule: &'a Rule, create: bool) -> Result<(), JsonError> {
        match (rule, scanner.peek()?) {
            (Rule::Object(fields), b'{') => self.walk_object(scanner, fields)?,
            (Rule::Object(_), b'n') if create => self.edits.push((scanner.value()?, Edit::Replace(rule))),
            (Rule::Each(inner), b'[') => scanner.entries(*b"[]", |scanner| self.walk(scanner, inner, false))?,
            (Rule::When(condition, inner), _) => {
                // The deciding field may come after those that are edited.
                let start = scanner.position();
                let earlier_edits = self.edits.len();
                self.walk(scanner, inner, false)?;
                if !condition.holds(scanner.bytes(start..scanner.position())) {
                    self.edits.truncate(earlier_edits);
                }
            }
            (Rule::Qualify, b'"') => self.extend_string(scanner.value()?, Edit::Suffix),
            (Rule::QualifyKeys, b'{') => scanner.entries(*b"{}", |scanner| self.qualify_key(scanner))?,
            (Rule::AddClusterTerm, b'"') => self.extend_string(scanner.value()?, Edit::ClusterTerm),
            (Rule::Name { qualify }, b'"') => {
                let span = scanner.value()?;
                self.name = Some(span.clone());
                if *qualify {
                    self.extend_string(span, Edit::Suffix);
                }
            }
            (Rule::Version, _) => {
                let span = scanner.value()?;
                self.version = Some(span.clone());
                self.edits.push((span, Edit::Replace(rule)));
            }
            (Rule::Set(_), _) => self.edits.push((scanner.value()?, Edit::Replace(rule))),
            (&Rule::Cells { qualify }, b'[') => {
                let start = scanner.position();
                let first = self.cells.len();
                scanner.entries(*b"[]", |scanner| scanner.value().map(|cell| self.cells.push(cell)))?;
                let edit = Edit::Cells { range: first..self.cells.len(), qualify };
                self.edits.push((start..scanner.position(), edit));
            }
            _ => _ = scanner.value()?,
        }
        Ok(())
    }

    fn walk_object(&mut self, scanner: &mut Scanner<'a>, fields: &'a [Field]) -> Result<(), JsonError> {
        let mut seen: FieldSet = 0;
        let mut has_entries = false;
        scanner.entries(*b"{}", |scanner| {
            has_entries = true;
            let key = scanner.key()?;
            let Some(index) = fields.iter().position(|field| field.key.as_bytes() == &*key) else {
                return scanner.value().map(drop);
            };
            seen |= 1 << index;
            self.walk(scanner, &fields[index].rule, fields[index].create)
        })?;
        let closer = scanner.position() - 1;
        for (_, field) in fields.iter().enumerate().filter(|(index, field)| field.create && seen & (1 << index) == 0) {
            self.edits.push((closer..closer, Edit::Insert { field, after_comma: has_entries }));
            has_entries = true;
        }
        Ok(())
    }

    fn qualify_key(&mut self, scanner: &mut Scanner<'a>) -> Result<(), JsonError> {
        if scanner.peek()? != b'"' {
            return Err(JsonError::Invalid);
        }
        self.extend_string(scanner.value()?, Edit::Suffix);
        scanner.expect(b':')?;
        scanner.value().map(drop)
    }

    /// An empty string means that there is no name or selector, and stays empty.
    fn extend_string(&mut self, string: Span, edit: Edit<'a>) {
        if string.len() > 2 {
            self.edits.push((string.end - 1..string.end - 1, edit));
        }
    }

    fn make(&self, rule: &Rule, context: &WriteContext<'_>, out: &mut Vec<u8>) {
        match rule {
            Rule::Object(fields) => {
                out.push(b'{');
                for (index, field) in fields.iter().filter(|field| field.create).enumerate() {
                    self.make_field(field, index > 0, context, out);
                }
                out.push(b'}');
            }
            Rule::Version => append(out, ["\"", context.version, "\""]),
            Rule::Set(Replacement::Cluster) => append(out, ["\"", context.cluster, "\""]),
            Rule::Set(Replacement::RealName) => {
                out.extend_from_slice(self.name.clone().map_or(b"\"\"", |name| &self.input[name]))
            }
            Rule::Set(Replacement::MergedUid) => append(out, ["\"", &merged_uid(&self.text(self.name.as_ref())), "\""]),
            Rule::Set(Replacement::ClusterCount) => {
                append(out, ["\"", &self.count.unwrap_or_default().clusters.to_string(), "\""])
            }
            Rule::Set(Replacement::TerminatingCount) => {
                append(out, ["\"", &self.count.unwrap_or_default().terminating.to_string(), "\""])
            }
            Rule::Set(Replacement::Json(json)) => append(out, [json.as_str()]),
            _ => append(out, ["null"]),
        }
    }

    fn make_field(&self, field: &Field, after_comma: bool, context: &WriteContext<'_>, out: &mut Vec<u8>) {
        append(out, [if after_comma { ",\"" } else { "\"" }, field.key, "\":"]);
        self.make(&field.rule, context, out);
    }

    fn write_cells(&self, cells: &[Span], qualify: bool, context: &WriteContext<'_>, out: &mut Vec<u8>) {
        out.push(b'[');
        for (index, source) in context.mapping.sources.iter().enumerate() {
            append(out, [if index > 0 { "," } else { "" }]);
            if let Some(count) = self.count.filter(|_| index + 1 == context.mapping.sources.len()) {
                append(out, ["\"", &count.cell(), "\""]);
                continue;
            }
            match source.and_then(|source| cells.get(source)).map(|cell| &self.input[cell.clone()]) {
                Some([name @ .., b'"']) if qualify && *source == context.mapping.name_cell => {
                    out.extend_from_slice(name);
                    append(out, ["@", context.cluster, "\""]);
                }
                cell => out.extend_from_slice(cell.unwrap_or(b"null")),
            }
        }
        append(out, [if context.mapping.sources.is_empty() { "\"" } else { ",\"" }, context.cluster]);
        append(out, [&context.mapping.cluster_remark, "\"]"]);
    }
}

pub fn append<const N: usize>(out: &mut Vec<u8>, parts: [&str; N]) {
    for part in parts {
        out.extend_from_slice(part.as_bytes());
    }
}
