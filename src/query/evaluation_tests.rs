use std::cell::Cell;

use jiff::Timestamp;

use super::{Counts, FieldQuery, JsonItem, QueryContext, QueryLimit, Subject, Top, Work};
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
    let context = QueryContext { group_kind, health, cluster: "east", columns: &[], now: Timestamp::UNIX_EPOCH };
    read(&Subject { item: &JsonItem { json: json.as_bytes(), is_row: false }, context, work, charge })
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
    let mut counts = Counts::new(&query.count_by);
    let work = Work::unlimited();
    let added = with_subject(&deep(), &work, &room_for(0), |subject| counts.add(subject, &mut room_for(50_000)));

    assert_eq!(added, Err(QueryLimit::Memory(NO_ROOM)));
    assert!((40_000..=50_000).contains(&counts.bytes()) && work.spent() < 60_000);
}

#[test]
fn a_product_of_keys_is_refused_before_any_group_is_made() {
    let query = parse("countBy=a[*],countBy=a[*],countBy=a[*]");
    let mut counts = Counts::new(&query.count_by);
    let wide = format!(r#"{{"a":{:?}}}"#, Vec::from_iter(0..100));
    let added = with_subject(&wide, &Work::unlimited(), &room_for(0), |it| counts.add(it, &mut room_for(1 << 20)));

    assert_eq!((added, counts.into_sorted().len()), (Err(QueryLimit::Groups), 0));
}

#[test]
fn a_top_charges_its_sort_keys_and_its_items_before_it_copies_them() {
    let query = parse(&format!("{},top=5", ["sortBy=a"; 8].join(",")));
    let mut top = Top::<()>::new(&query.sort_by, 5);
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
