//! JSON as text, so that key order, spacing, escapes and the spelling of numbers all vary.

use proptest::prelude::*;
use proptest::sample::select;

/// An object with the fields that the splicer's rules name, where any part may be missing or of another type.
pub fn object() -> BoxedStrategy<String> {
    let account = part(vec![("name", odd(one_of(&["*", r"\u002a", "web"])))]);
    let backend = || part(vec![("service", named("name"))]);
    let rule = part(vec![
        ("http", part(vec![("paths", list(part(vec![("backend", backend())])))])),
        ("subjects", list(part(vec![("serviceAccount", account)]))),
    ]);
    let mut spec = pod_spec();
    spec.extend([
        ("selector", selector()),
        ("template", part(vec![("metadata", metadata()), ("spec", named("serviceAccountName"))])),
        ("defaultBackend", backend()),
        ("rules", list(rule)),
    ]);
    let disrupted = part(vec![("web", any_value()), ("", string())]);
    let status = part(vec![("selector", odd(string())), ("disruptedPods", disrupted), ("other", any_value())]);
    fields(vec![
        ("metadata", metadata()),
        ("spec", part(spec)),
        ("involvedObject", reference()),
        ("regarding", reference()),
        ("subjects", list(reference())),
        ("status", status),
    ])
}

fn metadata() -> BoxedStrategy<String> {
    let labels = || {
        part(vec![
            ("kubernetes.io/service-name", string()),
            ("kubefan.io/cluster", string()),
            ("kubefan.io/name", any_value()),
        ])
    };
    let owners = list(reference());
    part(vec![("name", odd(string())), ("labels", labels()), ("annotations", labels()), ("ownerReferences", owners)])
}

fn pod_spec() -> Vec<(&'static str, BoxedStrategy<String>)> {
    let source = part(vec![("name", string()), ("secretRef", named("name"))]);
    vec![
        ("nodeName", odd(string())),
        ("volumes", list(part(vec![("persistentVolumeClaim", named("claimName"))]))),
        ("containers", list(part(vec![("name", string()), ("envFrom", list(source))]))),
        ("topologySpreadConstraints", list(part(vec![("labelSelector", selector())]))),
    ]
}

fn reference() -> BoxedStrategy<String> {
    let kinds = &["Pod", "Namespace", r"N\u0061mespace", "CustomResourceDefinition", "ServiceAccount", "User"];
    part(vec![
        ("name", string()),
        ("namespace", string()),
        ("kind", odd(one_of(kinds))),
        ("apiVersion", odd(one_of(&["v1", "apiextensions.k8s.io/v1", "example.com/v1"]))),
    ])
}

/// Often empty, which has a meaning of its own.
fn selector() -> BoxedStrategy<String> {
    let or_empty = |usual| prop_oneof![2 => usual, 1 => fields(Vec::new())].boxed();
    let labels = or_empty(part(vec![("app", string()), ("kubefan.io/cluster", string())]));
    or_empty(part(vec![("matchLabels", labels), ("matchExpressions", list(named("key"))), ("app", string())]))
}

fn named(key: &'static str) -> BoxedStrategy<String> {
    part(vec![(key, odd(string()))])
}

fn one_of(texts: &'static [&'static str]) -> BoxedStrategy<String> {
    select(texts).prop_map(|text| format!("\"{text}\"")).boxed()
}

fn any_value() -> BoxedStrategy<String> {
    let words = select(&["null", "true", "false", "0", "-0", "1.0", "1e3", "-2.50E-2", "12345678901234567890123"][..]);
    let leaf = prop_oneof![words.prop_map(str::to_owned), string()];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            array(inner.clone()),
            fields(vec![("name", inner.clone()), ("metadata", inner.clone()), ("items", inner)])
        ]
    })
    .boxed()
}

fn string() -> BoxedStrategy<String> {
    let pieces = select(
        &[
            "web",
            "a-longer-run-of-text",
            "@",
            "é",
            "😀",
            r"\\",
            r#"\""#,
            r"\n",
            r"\u00e9",
            r"\ud83d\ude00",
            "}",
            "],",
            ":",
        ][..],
    );
    prop::collection::vec(pieces, 0..4).prop_map(|pieces| format!("\"{}\"", pieces.concat())).boxed()
}

fn odd(usual: BoxedStrategy<String>) -> BoxedStrategy<String> {
    prop_oneof![8 => usual, 1 => Just("null".to_owned()), 1 => any_value()].boxed()
}

fn part(known: Vec<(&'static str, BoxedStrategy<String>)>) -> BoxedStrategy<String> {
    odd(fields(known))
}

fn list(element: BoxedStrategy<String>) -> BoxedStrategy<String> {
    odd(array(element))
}

fn array(element: BoxedStrategy<String>) -> BoxedStrategy<String> {
    (prop::collection::vec(element, 0..3), space())
        .prop_map(|(elements, space)| format!("[{space}{}]", elements.join(&format!("{space},"))))
        .boxed()
}

fn fields(known: Vec<(&'static str, BoxedStrategy<String>)>) -> BoxedStrategy<String> {
    let field = |(key, value): (&'static str, BoxedStrategy<String>)| {
        let spell = move |(escapes, space, value): (bool, &str, String)| {
            let key = if escapes { key.replace('a', r"\u0061").replace('/', r"\/") } else { key.to_owned() };
            format!("{space}\"{key}\"{space}:{space}{value}{space}")
        };
        prop::option::weighted(0.8, (prop::bool::weighted(0.1), space(), value).prop_map(spell))
    };
    let shuffled = known.into_iter().map(field).collect::<Vec<_>>().prop_shuffle();
    (shuffled, space())
        .prop_map(|(fields, space)| {
            format!("{{{}{space}}}", fields.into_iter().flatten().collect::<Vec<_>>().join(","))
        })
        .boxed()
}

fn space() -> impl Strategy<Value = &'static str> {
    select(&["", "", "", " ", "\r\n\t"][..])
}
