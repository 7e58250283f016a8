use super::{any_selected, cut, include_zero, parse};
use crate::query::Work;

const POD: &str = r#"{
    "metadata": {"annotations": {"a.example/b": "x\ny", "c": "z"}, "finalizers": ["f", "g"], "empty": null},
    "spec": {"containers": [
        {"name": "a", "image": "web:1", "ports": [{"containerPort": 80}, {"containerPort": 8080}]},
        {"name": "b", "image": "proxy:2", "tty": true},
        {"name": "c", "image": 7}
    ]}
}"#;

fn selected(path: &str) -> Vec<String> {
    let mut values = Vec::new();
    any_selected(&parse(path).unwrap(), POD.as_bytes(), &mut |value| {
        values.push(value.to_owned());
        false
    });
    values
}

#[test]
fn each_kind_of_step_selects_what_kubectl_selects() {
    for (path, values) in [
        ("spec.containers[*].image", &["web:1", "proxy:2", "7"][..]),
        ("{.spec.containers[-1].name}", &["c"]),
        ("$.spec.containers[0, 2].name", &["a", "c"]),
        ("spec.containers[1:].name", &["b", "c"]),
        ("spec.containers[::2].name", &["a", "c"]),
        ("spec.containers[-9:-1].name", &["a", "b"]),
        ("metadata.annotations['a.example/b']", &["x\ny"]),
        (r"metadata.annotations.a\.example/b", &["x\ny"]),
        ("metadata.annotations.*", &["x\ny", "z"]),
        ("metadata.finalizers", &["f", "g"]),
        ("spec.containers[0]['name',\"image\"]", &["a", "web:1"]),
        ("..containerPort", &["80", "8080"]),
        ("spec.containers[?(@.name==\"b\")].image", &["proxy:2"]),
        ("spec.containers[?( @.name != 'b' )].name", &["a", "c"]),
        ("spec.containers[?(@.tty)].name", &["b"]),
        ("spec.containers[?(@.tty==true)].name", &["b"]),
        ("spec.containers[*].ports[?(@.containerPort>100)].containerPort", &["8080"]),
        ("spec.containers[0].ports[0]", &[r#"{"containerPort": 80}"#]),
    ] {
        assert_eq!(selected(path), values, "{path}");
    }
}

#[test]
fn a_filter_combines_tests_and_takes_an_absent_field_as_unequal() {
    for (filter, names) in [
        ("!@.ports", &["b", "c"][..]),
        ("@.tty!=true", &["a", "c"]),
        ("@.tty==false", &["a", "c"]),
        ("@.runAsUser==0", &[]),
        ("@.runAsUser!=0", &["a", "b", "c"]),
        ("@.tty || @.ports && @.name=='c'", &["b"]),
        ("(@.tty || @.ports) && @.name!='b'", &["a"]),
        ("!(@.tty || @.ports)", &["c"]),
        (r"@.image=~':\d$'", &["a", "b"]),
        ("@.command!~'sh' && @.image!~'^web'", &["b", "c"]),
        ("@.ports[?(@.containerPort>8k)]", &["a"]),
    ] {
        assert_eq!(selected(&format!("spec.containers[?({filter})].name")), names, "{filter}");
    }
}

#[test]
fn a_value_of_another_shape_selects_nothing() {
    for path in ["metadata.empty", "spec.containers.image", "spec[0]", "spec.containers[3]", "metadata.annotations.c.d"]
    {
        assert_eq!(selected(path), [""; 0], "{path}");
    }
}

#[test]
fn an_error_points_at_the_place() {
    for (path, error) in [
        ("spec.containers[x]", "expected an index, `*`, a quoted name or `?(` at `x]`"),
        ("spec.", "expected the name of a field at the end of the path"),
        ("a[?(@.b=c)]", "expected `==`, `!=`, `<`, `>` or `)]` at `=c)]`"),
        ("a[?(@.b==Ready)]", "expected a number, true, false or a text in quotes at `Ready)]`"),
        ("a['b]", "expected `'` at the end of the path"),
        ("a~", "expected `.` or `[` at `~`"),
        ("..a..b", "a path may have one `..`"),
        ("a[?(@.b==1 & @.c)]", "expected `&&`, `||` or `)]` at `& @.c)]`"),
        ("a[?(!!!!!!!!@.b)]", "filters, parentheses and `!` may be nested 8 deep"),
        ("a[::0]", "a slice's step must be above 0"),
    ] {
        assert_eq!(parse(path).unwrap_err(), error);
    }
}

#[test]
fn a_cut_keeps_what_its_paths_select_what_its_filters_test_and_the_places_of_elements() {
    for (paths, wanted) in [
        ("spec.containers[*].tty", r#"{"spec":{"containers":[{"tty":true}]}}"#),
        ("spec.containers[-2].name", r#"{"spec":{"containers":[{},{"name":"b"},{}]}}"#),
        ("metadata.finalizers[1:]", r#"{"metadata":{"finalizers":[null,"g"]}}"#),
        ("spec.containers[?(@.name=='c')].image", r#"{"spec":{"containers":[{"name":"c","image":7}]}}"#),
        ("..containerPort", r#"{"spec":{"containers":[{"ports":[{"containerPort":80},{"containerPort":8080}]}]}}"#),
        (
            "metadata.annotations.c metadata.finalizers",
            r#"{"metadata":{"annotations":{"c":"z"},"finalizers":["f", "g"]}}"#,
        ),
        ("spec.absent metadata.annotations.c.d", ""),
    ] {
        let parsed: Vec<_> = paths.split(' ').map(|path| parse(path).unwrap()).collect();
        let mut out = Vec::new();
        let is_kept =
            cut(&Vec::from_iter(parsed.iter().map(Vec::as_slice)), POD.as_bytes(), &Work::unlimited(), &mut out);
        assert_eq!((is_kept, String::from_utf8(out).unwrap()), (Ok(!wanted.is_empty()), wanted.to_owned()), "{paths}");
    }
}

#[test]
fn a_label_that_is_named_like_an_omitted_field_has_no_zero() {
    for (text, has_zero) in [("spec.paused", true), ("metadata.labels.controller", false), ("data.optional", false)] {
        let mut path = parse(text).unwrap();
        include_zero(&mut path);
        assert_eq!(any_selected(&path, b"{}", &mut |_| true), has_zero, "{text}");
        assert_eq!(path != parse(text).unwrap(), has_zero, "{text}");
    }
}
