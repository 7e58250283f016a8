//! Builds a deep, wide object and a costly query from a few bytes. Random JSON is almost never either.

const MAX_OBJECT_BYTES: usize = 96 << 10;
const FIELDS: [&str; 6] = ["a", "b", "spec", "status", "containers", "image"];
const KEYS: [&str; 12] = [
    "..a",
    "..['a','b']",
    "..a[*]",
    "..a.*",
    "..b[-1]",
    "..a[?(@.a)].b",
    "spec.*.*.*",
    "spec.a[::2]",
    "spec[*]",
    "..a|..b|image",
    "spec..image",
    "health",
];

pub struct Nested {
    pub selector: String,
    pub object: String,
}

/// Each pair of bytes in `recipe` is a step and its size. A step adds terms to `selector`, or wraps `value` once more.
pub fn build(selector: &str, value: &str, recipe: &[u8]) -> Nested {
    let mut terms = vec![selector.to_owned()];
    let mut value = value.to_owned();
    for pair in recipe.chunks_exact(2) {
        let size = usize::from(pair[1]);
        let variant = usize::from(pair[0] / 10);
        let key = KEYS[variant % KEYS.len()];
        let field = FIELDS[variant % FIELDS.len()];
        let times = 1 + size % 8;

        match pair[0] % 10 {
            0 => terms.extend(vec![format!("{key}!~^Unknown{size}$|^Degraded$"); 1 + size % 2]),
            1 => terms.extend(vec![format!("{key}!=Unknown"); times]),
            2 => terms.extend(vec![format!("countBy={key}"); times]),
            3 => terms.extend(vec![format!("sortBy={}{key}", if size % 2 == 0 { "-" } else { "" }); times]),
            step => value = wrap(&value, step, field, size).unwrap_or(value),
        }
    }

    if terms[1..].iter().any(|term| term.starts_with("sortBy")) {
        terms.retain(|term| !term.starts_with("countBy"));
        terms.push("top=2".to_owned());
    }
    Nested { selector: terms.join(","), object: format!(r#"{{"metadata":{{"name":"deep"}},"spec":{value}}}"#) }
}

/// `None` if the result would be too large.
fn wrap(value: &str, step: u8, field: &str, size: usize) -> Option<String> {
    let copies = (1 + size).min(MAX_OBJECT_BYTES / (value.len() + 1));
    let wrapped = match step {
        4 => format!("{}{value}{}", format!(r#"{{"{field}":"#).repeat(size / 2), "}".repeat(size / 2)),
        5 => format!("{}{value}{}", format!(r#"{{"{field}":["#).repeat(size / 4), "]}".repeat(size / 4)),
        6 => format!("[{}]", vec![value; copies].join(",")),
        7 => format!(r#"{{"{field}":{value},"b":"{}"}}"#, "x".repeat(size * size)),
        8 => format!(r#"{{"{field}":{value},"b":"{}"}}"#, r"\n\u00e9".repeat(size * 8)),
        _ => format!(r#"{{"a":{:?},"{field}":{value}}}"#, Vec::from_iter(0..size * 4)),
    };
    Some(wrapped).filter(|wrapped| wrapped.len() <= MAX_OBJECT_BYTES)
}
