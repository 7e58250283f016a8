use super::magnitude::Magnitude;
use super::*;
use crate::api::path::ResourcePath;

fn of(resource: &str) -> ResourcePath {
    ResourcePath { version: "v1".into(), resource: resource.into(), ..Default::default() }
}

fn refusal(text: &str, resource: &str, is_watch: bool) -> String {
    parse(text, &of(resource), is_watch).unwrap_err().to_string()
}

#[test]
fn members_get_whatever_they_might_apply() {
    let text = "spec.nodeName=a@west, status.phase != Running,name=web,metadata.labels['a.example/b']!=c,CLUSTER=east,\
                CLUSTER=~^e,spec.nodeName=~a,metadata.labels.d=,name=web@west,metadata.name!=~x";
    let parsed = parse(text, &of("pods"), false).unwrap();
    assert_eq!(parsed.fields.to_string(), "spec.nodeName=a@west,status.phase!=Running,metadata.name!=~x");
    assert_eq!(
        crate::api::label_selector::LabelSelector(parsed.labels).to_string(),
        "a.example/b!=c,kubefan.io/cluster=east"
    );
    assert_eq!(parsed.query.member_fields[0].value, "web");
    let texts = |terms: &[Term]| terms.iter().map(|term| term.text.clone()).collect::<Vec<_>>();
    assert_eq!(texts(&parsed.query.filter), ["spec.nodeName=~a", "metadata.labels.d=", "name=web@west"]);
    assert_eq!(texts(&parsed.query.cluster_terms), ["CLUSTER=~^e"]);
}

#[test]
fn a_comma_or_an_operator_within_brackets_belongs_to_the_key() {
    let text = r#"a[?(@.b=="c,metadata.name=d]")].e>=1,image=~x{1\,2}\\,sortBy=-a['b,c','d'],top=3"#;
    let parsed = parse(text, &of("pods"), false).unwrap();
    assert!(parsed.fields.0.is_empty());
    let keys: Vec<_> = parsed.query.keys().map(|(key, _)| key.text.as_str()).collect();
    assert_eq!(keys, [r#"a[?(@.b=="c,metadata.name=d]")].e"#, "image", "a['b,c','d']"]);
    assert!(parsed.query.filter[1].accepts("xx\\", "") && !parsed.query.filter[1].accepts("xx", ""));
}

#[test]
fn a_refusal_points_at_its_term_and_says_why() {
    for (text, term, problem) in [
        ("a=b,STATUS", "STATUS", "it needs one of ="),
        ("image=~a{1,2}", "2}", r"write a comma as `\,`"),
        ("image=~web(", "image=~web(", "bad regular expression at `(`: unclosed group"),
        ("name=~a.{30}b", "name=~a.{30}b", "too complex"),
        ("a[0=b", "a[0=b", "is not closed"),
        ("=a", "=a", "expected the name of a field"),
        ("RESTARTS=>3", "RESTARTS=>3", "the operator is written >="),
        ("image!=~a", "image!=~a", "the operator is written !~"),
        ("restarts>many", "restarts>many", "`many` is not a number"),
        ("restarts>2d", "restarts>2d", "it takes a number"),
        ("AGE>5", "AGE>5", "it takes a duration"),
        ("age=2d", "age=2d", "compared with < or >"),
        ("health=degraded", "health=degraded", "Did you mean `Degraded`?"),
        ("host=a", "host=a", "pods have no `host`: Ingresses"),
        ("sum=name", "sum=name", "`name` is no number"),
        ("sum=restarts|AGE", "sum=restarts|AGE", "`AGE` is no number"),
        ("sum=requests.cpus", "sum=requests.cpus", "Did you mean `requests.cpu`?"),
        ("limits.memory=lots", "limits.memory=lots", "it takes a quantity"),
        ("sum=restarts,select=name", "select=name", "a count has no objects"),
        ("uses=db", "uses=db", "it takes TYPE/NAME"),
        ("uses=secret//db", "uses=secret//db", "it takes TYPE/NAME"),
        ("cluster.-=a", "cluster.-=a", "cannot be the key of a label"),
        ("top=5001", "top=5001", "from 1 to 5000"),
        ("top=1,top=2", "top=2", "twice"),
        ("top>1", "top>1", "top takes ="),
        ("countBy=name,sortBy=name,top=1", "sortBy=name", "no sortBy"),
    ] {
        let message = refusal(text, "pods", false);
        assert!(message.starts_with(&format!("invalid field selector term `{term}`: ")), "{message}");
        assert!(message.contains(problem), "{message}");
    }
}

#[test]
fn the_limits_hold_exactly() {
    for (term, limit, problem) in [("restarts>1,", 32, "32 terms"), ("name=~a,", 8, "8 regular expressions")] {
        parse(&term.repeat(limit), &of("pods"), false).unwrap();
        assert!(refusal(&term.repeat(limit + 1), "pods", false).contains(problem));
    }
    parse(&format!("name=~{}", "a".repeat(200)), &of("pods"), false).unwrap();
    assert!(refusal(&format!("name=~{}", "a".repeat(1025)), "pods", false).contains("1024 bytes"));
    assert!(refusal(&format!("{}>1", "a".repeat(513)), "pods", false).contains("512 bytes"));
}

#[test]
fn a_watch_refuses_what_time_alone_changes() {
    for text in [
        "age>2d",
        "AGE<5m",
        "name|LAST_SEEN=~s",
        "RESTARTS=~ago",
        "top=1",
        "countBy=STATUS",
        "sum=restarts",
        "sortBy=name",
    ] {
        assert!(refusal(text, "pods", true).contains("cannot be watched"), "{text}");
    }
    parse("RESTARTS>3,RESTARTS!=5,status.startTime>2026-01-01", &of("pods"), true).unwrap();
}

#[test]
fn values_compare_in_a_way_in_which_both_can_be_read() {
    use std::cmp::Ordering::{Equal, Greater, Less};
    for (value, bound, order) in [
        ("10", "9", Some(Greater)),
        ("-1.5", "0", Some(Less)),
        ("700m", "0.7", Some(Equal)),
        ("2", "500m", Some(Greater)),
        ("1Gi", "1000M", Some(Greater)),
        ("1e3", "1k", Some(Equal)),
        ("90s", "1m", Some(Greater)),
        ("10m", "2h", Some(Less)),
        ("1y2d", "367d", Some(Equal)),
        ("1h30m0s", "1.5h", Some(Equal)),
        ("2026-03-01T01:00:00+01:00", "2026-03-01", Some(Equal)),
        ("2026-03-01T00:00:00.5Z", "2026-03-01T00:00:00Z", Some(Greater)),
        ("<none>", "0", None),
        ("NaN", "0", None),
        ("1Gi", "2h", None),
    ] {
        assert_eq!(Magnitude::parse(bound).unwrap().order_of(value), order, "{value} against {bound}");
    }
}
