use std::cell::Cell;

use jiff::Timestamp;

use super::{Counts, FieldQuery, JsonItem, QueryContext, QueryLimit, SortPosition, Subject, Sum, Top, Work};
use crate::api::error::OverBudget;
use crate::api::path::Path;
use crate::workloads::group_kind::GroupKind;

const NO_ROOM: OverBudget = OverBudget::NeverFits { share_mebibytes: 0 };

fn parse(selector: &str) -> FieldQuery {
    let path = Path::parse("/api/v1/pods").unwrap().resource().unwrap();
    super::parse(selector, &path, false).unwrap().query
}

/// The field `a` holds 10 KB, 100 levels down, so `..a` selects 1 MB.
fn deep() -> String {
    format!(r#"{}"{}"{}"#, r#"{"a":"#.repeat(100), "x".repeat(10_000), "}".repeat(100))
}

fn with_subject<T>(
    json: &str,
    work: &Work,
    charge: &dyn Fn(usize) -> Result<(), OverBudget>,
    read: impl FnOnce(&Subject<'_>) -> T,
) -> T {
    let group_kind = GroupKind { group: "", kind: "Pod" };
    let health = &Default::default();
    let context = QueryContext::new(group_kind, health, "east", Timestamp::UNIX_EPOCH);
    read(&Subject::new(&JsonItem { json: json.as_bytes(), is_row: false }, context, work, charge))
}

fn room_for(limit: usize) -> impl Fn(usize) -> Result<(), OverBudget> {
    move |bytes| if bytes > limit { Err(NO_ROOM) } else { Ok(()) }
}

#[test]
fn a_term_that_runs_out_of_work_is_neither_true_nor_false() {
    for selector in ["..a=y", "..a!=y", "..a=~y", "..a!~y", "..a>1", "..a.a.a=y", "..a.*=y", "..a[*]|..a=y"] {
        let work = Work::new(100_000);
        let found = with_subject(&deep(), &work, &room_for(0), |subject| subject.matches(&parse(selector).filter[0]));
        assert_eq!(found, Err(QueryLimit::Work), "{selector}");
        assert!(work.spent() < 120_000, "{selector}: {}", work.spent());
    }
}

#[test]
fn a_count_stops_collecting_at_the_first_value_that_has_no_room() {
    let query = parse(&["countBy=..a"; 16].join(","));
    let mut counts = Counts::new(&query);
    let work = Work::unlimited();
    let added = with_subject(&deep(), &work, &room_for(0), |subject| counts.add(subject, &mut room_for(50_000)));

    assert_eq!(added, Err(QueryLimit::Memory(NO_ROOM)));
    assert!((40_000..=50_000).contains(&counts.into_groups().bytes()) && work.spent() < 60_000);
}

#[test]
fn a_product_of_keys_is_refused_before_any_group_is_made() {
    let query = parse("countBy=a[*],countBy=a[*],countBy=a[*]");
    let mut counts = Counts::new(&query);
    let wide = format!(r#"{{"a":{:?}}}"#, Vec::from_iter(0..100));
    let added = with_subject(&wide, &Work::unlimited(), &room_for(0), |it| counts.add(it, &mut room_for(1 << 20)));

    assert_eq!((added, counts.into_sorted().len()), (Err(QueryLimit::Groups), 0));
}

#[test]
fn a_top_charges_its_sort_keys_and_its_items_before_it_copies_them() {
    let query = parse(&format!("{},top=5", ["sortBy=a"; 8].join(",")));
    let mut top = Top::<()>::new(&query.sort_by, 5, SortPosition::start(Timestamp::now()));
    with_subject(&deep(), &Work::unlimited(), &room_for(0), |subject| {
        assert_eq!(top.admits(subject, &mut room_for(80_000)), Err(QueryLimit::Memory(NO_ROOM)));
        assert_eq!(top.admits(subject, &mut room_for(90_000)), Ok(true));
    });
    assert_eq!(top.insert(10_000, &mut room_for(90_000), || unreachable!("it was copied")), Err(NO_ROOM));
}

#[test]
fn the_tree_from_which_health_is_judged_is_charged_first() {
    let many_maps = format!(r#"{{"status":{{"conditions":[{}]}}}}"#, [r#"{"a":0}"#; 5000].join(","));
    let charged = Cell::new(0);
    let refuse = |bytes| {
        charged.set(bytes);
        Err(NO_ROOM)
    };
    let query = parse("health=Healthy");
    let found = with_subject(&many_maps, &Work::unlimited(), &refuse, |subject| subject.matches(&query.filter[0]));

    assert_eq!(found, Err(QueryLimit::Memory(NO_ROOM)));
    assert!(charged.get() > 80 * many_maps.len());
}

#[test]
fn a_merged_page_ends_where_one_of_its_parts_has_dropped_an_item() {
    let query = parse("sortBy=a");
    let page = || Top::page(&query.sort_by, 10, 16 << 20, SortPosition::start(Timestamp::now()));
    let part = |numbers: &[u32], item_bytes| {
        let mut top = page();
        for number in numbers {
            let item = format!(r#"{{"a":{number}}}"#);
            let mut charge = room_for(32 << 20);
            if with_subject(&item, &Work::unlimited(), &room_for(0), |it| top.admits(it, &mut charge)).unwrap() {
                top.insert(item_bytes, &mut charge, || *number).unwrap();
            }
        }
        top.into_part()
    };

    let mut whole = page();
    whole.merge(part(&[5, 6, 7], 1));
    whole.merge(part(&[1, 2, 3], 6 << 20));
    assert_eq!(whole.seen(), 6);
    let (mut position, ranked) = whole.into_sorted();
    assert_eq!(Vec::from_iter(ranked.into_iter().map(|ranked| ranked.pass(&mut position))), [1, 2]);
}

#[test]
fn a_page_ends_early_when_its_items_are_large_and_the_next_goes_on_from_there() {
    let query = parse("sortBy=-a");
    let mut position = SortPosition::start(Timestamp::now());
    let mut pages = Vec::new();
    while pages.last() != Some(&Vec::new()) {
        let mut top = Top::page(&query.sort_by, 4, 16 << 20, position);
        for number in [2, 6, 0, 4, 1, 5, 3] {
            let item = format!(r#"{{"a":{number}}}"#);
            let mut charge = room_for(24 << 20);
            if with_subject(&item, &Work::unlimited(), &room_for(0), |it| top.admits(it, &mut charge)).unwrap() {
                top.insert(5 << 20, &mut charge, || number).unwrap();
            }
        }
        let ranked;
        (position, ranked) = top.into_sorted();
        pages.push(Vec::from_iter(ranked.into_iter().map(|ranked| ranked.pass(&mut position))));
    }
    assert_eq!(pages, [&[6, 5, 4][..], &[3, 2, 1], &[0], &[]]);
}

#[test]
fn minutes_are_not_summed_as_thousandths() {
    let object = r#"{"spec": {"interval": "5m", "maxAge": "5m", "usage": "5m"}}"#;
    for (key, total) in [("spec.interval", None), ("spec.maxAge", None), ("spec.usage", Some("5m"))] {
        let query = parse(&format!("sum={key}"));
        let sum = with_subject(object, &Work::unlimited(), &room_for(0), |it| Sum::of(&query.sums[0], it)).unwrap();
        assert_eq!(
            (sum.total.map(|it| it.to_string()).as_deref(), sum.not_summed),
            (total, total.is_none().into()),
            "{key}"
        );
    }
}

#[test]
fn an_image_with_no_host_is_from_docker_io() {
    for (image, registry) in [
        ("nginx:1.27", "docker.io"),
        ("bitnami/redis", "docker.io"),
        ("index.docker.io/library/nginx", "docker.io"),
        ("nginx@sha256:ab", "docker.io"),
        ("localhost/web", "localhost"),
        ("registry:5000/web", "registry:5000"),
        ("ghcr.io/acme/web:1", "ghcr.io"),
    ] {
        let pod = format!(r#"{{"spec": {{"containers": [{{"image": "{image}"}}]}}}}"#);
        let query = parse(&format!("registry={registry}"));
        assert_eq!(
            with_subject(&pod, &Work::unlimited(), &room_for(0), |it| it.matches(&query.filter[0])),
            Ok(true),
            "{image}"
        );
    }
}
