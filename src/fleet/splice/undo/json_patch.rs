//! Undoes the fleet view's additions in a JSON patch, whose values are found by their pointers.
//!
//! Where the result depends on the stored object, a `test` operation goes with it. So the patch fails if the object has
//! changed in that place since it was read.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{ADDED_KEYS, ANNOTATIONS, Undo};
use crate::api::names::NAME_ANNOTATION;
use crate::fleet::splice::condition::Condition;
use crate::fleet::splice::rule::Rule;

/// The patch for the member, while it is made.
struct MemberPatch {
    operations: Vec<Value>,
    /// The values that the caller's patch gives to fields called `kind`, by pointer.
    new_kinds: HashMap<String, Value>,
}

impl Undo {
    pub fn json_patch(&self, body: &mut Value) -> Result<(), String> {
        let sent = std::mem::take(body.as_array_mut().ok_or("a JSON patch is an array of operations")?);
        let mut patch = MemberPatch { operations: Vec::new(), new_kinds: new_kinds(&sent) };
        for operation in sent {
            self.undo_operation(operation, &mut patch)?;
        }

        let mut absent_maps = Vec::new();
        find_absent_maps(&self.rule, &self.stored, "", &mut absent_maps);
        let addressed = addressed_pointers(&patch.operations, &absent_maps);
        let needed = absent_maps.iter().filter(|pointer| addressed.contains(pointer.as_str()));
        let make = |path| [test(path, &Value::Null), json!({"op": "add", "path": path, "value": {}})];
        let mut operations: Vec<Value> = needed.map(String::as_str).flat_map(make).collect();
        operations.append(&mut patch.operations);
        *body = operations.into();
        Ok(())
    }

    /// Adds nothing to `patch` if the operation is about an addition alone.
    fn undo_operation(&self, mut operation: Value, patch: &mut MemberPatch) -> Result<(), String> {
        let mut path = steps(text(&operation, "path"));
        let mut rule = &self.rule;
        for (index, step) in path.clone().iter().enumerate() {
            while let Rule::When(condition, inner) = rule {
                let applies = !matches!(condition, Condition::KindIsServiceAccount)
                    || self.may_name_account(&operation, &path[..index], patch)?;
                rule = if applies { inner } else { &Rule::Skip };
            }
            rule = match rule {
                Rule::Object(fields) => fields.iter().find(|it| it.key == step).map_or(&Rule::Skip, |it| &it.rule),
                Rule::Each(inner) => inner,
                Rule::QualifyKeys => {
                    path[index] = self.unqualified(step)?;
                    operation["path"] = pointer(&path).into();
                    &Rule::Skip
                }
                _ => &Rule::Skip,
            };
        }

        let moves = matches!(text(&operation, "op"), "move" | "copy");
        if let (Rule::Set(replacement), Some(key), false) = (rule, path.last(), moves) {
            return self.check_unchanged(key, replacement, &operation["value"]);
        }
        let from = steps(text(&operation, "from"));
        if let Some(key) = path.iter().chain(&from).find(|step| ADDED_KEYS.contains(&step.as_str())) {
            return Err(format!("it changes {key}, which only the fleet view has"));
        }

        let path = pointer(&path);
        self.check_text(&path, &Value::Null)?;
        if let Some(value) = operation.get_mut("value") {
            // `kubectl rollout undo` gives a Deployment all the annotations of a ReplicaSet.
            if let Some(annotations) = value.as_object_mut().filter(|_| path == ANNOTATIONS) {
                annotations.entry(NAME_ANNOTATION).and_modify(|name| *name = json!(self.name));
            }
            let stored = self.stored.pointer(&path).unwrap_or_default();
            self.undo(rule, value, stored)?;
            self.check_nothing_is_left(value, stored)?;
        }
        patch.operations.push(operation);
        Ok(())
    }

    /// For an operation on one field of an RBAC subject. A user's real name may look qualified, so the kind decides.
    fn may_name_account(&self, operation: &Value, subject: &[String], patch: &mut MemberPatch) -> Result<bool, String> {
        if !text(operation, "value").contains('@') {
            return Ok(true);
        }
        let path = format!("{}/kind", pointer(subject));
        if let Some(kind) = patch.new_kinds.get(&path) {
            return Ok(kind == "ServiceAccount");
        }
        let kind = self.stored.pointer(&path);
        let kind = kind.ok_or("it gives a subject a name with an @ and no kind: patch the whole subject")?;
        patch.operations.push(test(&path, kind));
        Ok(kind == "ServiceAccount")
    }
}

fn new_kinds(operations: &[Value]) -> HashMap<String, Value> {
    let sets_kind = |it: &&Value| matches!(text(it, "op"), "add" | "replace") && text(it, "path").ends_with("/kind");
    operations.iter().filter(sets_kind).map(|it| (text(it, "path").to_owned(), it["value"].clone())).collect()
}

/// Adds the pointers, parents first, of the maps that the fleet view makes for its label and its annotation.
fn find_absent_maps(rule: &Rule, stored: &Value, at: &str, found: &mut Vec<String>) {
    match (rule, stored) {
        (Rule::Object(fields), Value::Object(_)) => {
            for field in fields.iter() {
                let at = format!("{at}{}", escape(field.key));
                if stored[field.key].is_null() && field.create && matches!(field.rule, Rule::Object(_)) {
                    found.push(at.clone());
                    find_absent_maps(&field.rule, &json!({}), &at, found);
                } else {
                    find_absent_maps(&field.rule, &stored[field.key], &at, found);
                }
            }
        }
        (Rule::Each(inner), Value::Array(elements)) => {
            for (index, element) in elements.iter().enumerate() {
                find_absent_maps(inner, element, &format!("{at}/{index}"), found);
            }
        }
        (Rule::When(condition, inner), _) if condition.holds(stored.to_string().as_bytes()) => {
            find_absent_maps(inner, stored, at, found);
        }
        _ => {}
    }
}

/// The operations' pointers and their parents, as far as one of `maps` could be among them.
fn addressed_pointers<'a>(operations: &'a [Value], maps: &[String]) -> HashSet<&'a str> {
    let longest = maps.iter().map(String::len).max().unwrap_or_default();
    let with_parents = |pointer: &'a str| {
        let ends = pointer.match_indices('/').map(|(end, _)| end).chain([pointer.len()]);
        ends.take_while(move |end| *end <= longest).map(|end| &pointer[..end])
    };
    operations.iter().flat_map(|it| [text(it, "path"), text(it, "from")]).flat_map(with_parents).collect()
}

fn test(path: &str, value: &Value) -> Value {
    json!({"op": "test", "path": path, "value": value})
}

fn text<'a>(operation: &'a Value, key: &str) -> &'a str {
    operation[key].as_str().unwrap_or_default()
}

fn steps(pointer: &str) -> Vec<String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
}

fn pointer(steps: &[String]) -> String {
    steps.iter().map(|step| escape(step)).collect()
}

fn escape(step: &str) -> String {
    format!("/{}", step.replace('~', "~0").replace('/', "~1"))
}
