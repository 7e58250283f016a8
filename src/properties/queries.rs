//! Filters, counts, sums, chosen fields and sorted pages equal a plain evaluation of the whole list, in every form, however
//! it is paged, and whichever replica answers.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::local_fleet::start_replicas;
use super::query_limits::{self, Answer};
use super::query_members::{FORMS, Form, MEMBERS, Pods, TABLE, member, pages, pages_with};
use super::query_model::{KEYS, Key, Pod, SUMS, Summed, TERMS, Term, compare, pod};
use super::seeded;
use crate::client::Transport;
use crate::query::QueryLimit;

const JSON: Form = FORMS[0];

#[derive(Debug)]
struct Case {
    terms: Vec<Term>,
    keys: Vec<(Key, bool)>,
    sum: Summed,
    form: Form,
    limit: usize,
    top: usize,
}

/// A pod that matches, with its item in the whole list.
type Match<'a> = (&'a Pod, Value);

fn items(matching: &[Match<'_>]) -> Vec<Value> {
    matching.iter().map(|(_, item)| item.clone()).collect()
}

impl Case {
    fn selector(&self, more: impl IntoIterator<Item = String>) -> Vec<String> {
        self.terms.iter().map(|term| term.0.to_owned()).chain(more).collect()
    }

    fn directives(&self, name: &str) -> impl Iterator<Item = String> {
        let sign = move |is_descending| if is_descending && name == "sortBy" { "-" } else { "" };
        self.keys.iter().map(move |((key, _), is_descending)| format!("{name}={}{key}", sign(*is_descending)))
    }

    fn order(&self, a: &Pod, b: &Pod) -> Ordering {
        self.keys.iter().fold(Ordering::Equal, |order, (key, down)| order.then(compare(a, b, key, *down)))
    }

    /// Returns how many pods matched.
    async fn check(&self, replicas: &[Transport], pods: &[Pod]) -> usize {
        let whole = pages(replicas, &[], self.form, 0).await.concat();
        assert_eq!(whole.len(), pods.len());
        let matching: Vec<_> =
            pods.iter().zip(whole).filter(|(pod, _)| self.terms.iter().all(|term| term.1(pod))).collect();

        let filtered = pages(replicas, &self.selector([]), self.form, self.limit).await;
        assert_eq!(filtered.concat(), items(&matching));
        // A page may be short if members apply all of its terms, as with a label selector.
        let is_applied_elsewhere =
            |term: &Term| ["CLUSTER", "cluster.", "status.phase"].iter().any(|key| term.0.contains(key));
        if !self.terms.iter().all(is_applied_elsewhere) {
            assert!(filtered[..filtered.len() - 1].iter().all(|page| page.len() == self.limit), "{filtered:?}");
        }

        self.check_counts(replicas, &matching).await;
        self.check_selection(replicas, &matching).await;
        self.check_sorts(replicas, matching.clone()).await;
        matching.len()
    }

    async fn check_counts(&self, replicas: &[Transport], matching: &[Match<'_>]) {
        let mut totals = BTreeMap::<Vec<String>, (Option<u64>, u64)>::new();
        for (pod, _) in matching {
            let mut groups = vec![Vec::new()];
            for ((_, values), _) in &self.keys {
                let mut values: BTreeSet<String> = values(pod).into_iter().map(|(text, _)| text).collect();
                values.extend(values.is_empty().then(|| "<none>".to_owned()));
                let extended = |group: &Vec<String>| {
                    Vec::from_iter(values.iter().map(|it| [&group[..], std::slice::from_ref(it)].concat()))
                };
                groups = groups.iter().flat_map(extended).collect();
            }
            for group in groups {
                let (sum, count) = totals.entry(group).or_default();
                *sum = sum.iter().copied().chain(self.sum.1(pod)).reduce(|sum, more| sum + more);
                *count += 1;
            }
        }
        let mut totals = Vec::from_iter(totals);

        let mut by_count = totals.clone();
        by_count.sort_by_key(|(_, (_, count))| Reverse(*count));
        let cells = |(group, (_, count)): (Vec<String>, (_, u64))| {
            group.into_iter().map(Value::from).chain([count.into()]).collect()
        };
        let rows = pages(replicas, &self.selector(self.directives("countBy")), (TABLE, ""), self.limit).await.concat();
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| row["cells"].clone())),
            Vec::<Value>::from_iter(by_count.into_iter().map(cells))
        );

        totals.sort_by_key(|(_, totals)| Reverse(*totals));
        let selector = self.selector(self.directives("countBy").chain([format!("sum={}", self.sum.0)]));
        let summed = pages(replicas, &selector, JSON, self.limit).await.concat();
        let read = |group: &Value| {
            let values =
                self.keys.iter().map(|((key, _), _)| group["values"][key].as_str().unwrap_or("<none>").to_owned());
            (Vec::from_iter(values), (group["sums"][self.sum.0].as_u64(), group["count"].as_u64().unwrap()))
        };
        assert_eq!(Vec::from_iter(summed.iter().map(read)), totals);
    }

    async fn check_selection(&self, replicas: &[Transport], matching: &[Match<'_>]) {
        let row = |(pod, _): &Match<'_>| {
            let cell = |(key, values): &Key| {
                let mut values: Vec<String> = values(pod).into_iter().map(|(text, _)| text).collect();
                let mut seen = BTreeSet::new();
                values.retain(|value| seen.insert(value.clone()) || *key != "image");
                if values.is_empty() { "<none>".to_owned() } else { values.join(",") }
            };
            let keys = self.keys.iter().map(|(key, _)| key).filter(|key| !["name", "CLUSTER"].contains(&key.0));
            Value::from_iter(
                [format!("{}@{}", pod.name, pod.cluster)]
                    .into_iter()
                    .chain(keys.map(cell))
                    .chain([pod.cluster.clone()]),
            )
        };
        let rows =
            pages(replicas, &self.selector(self.directives("select")), (TABLE, self.form.1), self.limit).await.concat();
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| row["cells"].clone())),
            Vec::from_iter(matching.iter().map(row))
        );

        let object = |(pod, _): &Match<'_>| {
            let whole = pod.to_json();
            let annotations = json!({"kubefan.io/name": pod.name, "kubefan.io/selected": "true"});
            let metadata = json!({"name": format!("{}@{}", pod.name, pod.cluster), "labels": {"kubefan.io/cluster": pod.cluster}, "annotations": annotations});
            let mut object =
                json!({"metadata": metadata, "status": {"phase": pod.phase()}, "selected": {"STATUS": [pod.phase()]}});
            if let Some(second) = whole["spec"]["containers"].get(1) {
                object["spec"] = json!({"containers": [{}, {"image": second["image"]}]});
            }
            object
        };
        let paths = ["status.phase", "spec.containers[1].image", "STATUS"].map(|key| format!("select={key}"));
        assert_eq!(
            pages(replicas, &self.selector(paths), JSON, self.limit).await.concat(),
            Vec::from_iter(matching.iter().map(object))
        );
    }

    async fn check_sorts(&self, replicas: &[Transport], mut matching: Vec<Match<'_>>) {
        matching.sort_by(|a, b| self.order(a.0, b.0));
        let top = self.selector(self.directives("sortBy").chain([format!("top={}", self.top)]));
        assert_eq!(
            pages(replicas, &top, self.form, self.limit).await,
            [items(&matching[..self.top.min(matching.len())])]
        );

        matching.sort_by(|(a, _), (b, _)| self.order(a, b).then((&a.cluster, &a.name).cmp(&(&b.cluster, &b.name))));
        let mut remaining = Vec::new();
        let note_remaining = |page: &Value| remaining.extend(page["metadata"]["remainingItemCount"].as_u64());
        let sorted =
            pages_with(replicas, &self.selector(self.directives("sortBy")), self.form, self.limit, note_remaining)
                .await;
        assert_eq!(sorted.concat(), items(&matching));
        let page_size = if self.limit == 0 { usize::MAX } else { self.limit };
        let sent = (0..matching.len()).step_by(page_size).skip(1);
        assert_eq!(remaining, Vec::from_iter(sent.map(|sent| (matching.len() - sent) as u64)));
    }

    /// After each page one pod is replaced by another, which has its name or a new one.
    async fn check_sort_amid_changes(&self, replicas: &[Transport], shared: &Pods, replacements: Vec<(usize, Pod)>) {
        let mut steady = shared.lock().unwrap().clone();
        let mut replacements = replacements.into_iter();
        let change = |_: &Value| {
            let mut pods = shared.lock().unwrap();
            let Some((index, mut new)) = replacements.next().filter(|_| !pods.is_empty()) else { return };
            let old = index % pods.len();
            steady.retain(|pod| (&pod.cluster, &pod.name) != (&pods[old].cluster, &pods[old].name));
            new.cluster = pods[old].cluster.clone();
            new.name = format!("{}{}", pods[old].name, if index % 2 == 0 { "" } else { "n" });
            pods[old] = new;
        };
        let selector: Vec<_> = self.directives("sortBy").collect();
        let listed = pages_with(replicas, &selector, JSON, self.limit + 3, change).await.concat();

        steady.sort_by(|a, b| self.order(a, b).then((&a.cluster, &a.name).cmp(&(&b.cluster, &b.name))));
        let steady: Vec<_> = steady.iter().map(|pod| json!(format!("{}@{}", pod.name, pod.cluster))).collect();
        let names = listed.iter().map(|pod| pod["metadata"]["name"].clone());
        assert_eq!(Vec::from_iter(names.filter(|name| steady.contains(name))), steady);
    }
}

#[test]
fn every_kind_of_query_equals_a_plain_evaluation_of_the_whole_list() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let shared = Pods::default();
    let router = axum::Router::new().fallback(member).with_state(shared.clone());
    let replicas: [Transport; 2] = runtime.block_on(start_replicas(MEMBERS, router));
    let case = (
        prop::collection::vec(select(TERMS), 0..3),
        prop::collection::vec((select(KEYS), any::<bool>()), 1..3),
        select(SUMS),
        select(FORMS),
        0..8_usize,
        1..12_usize,
    );
    let case = case.prop_map(|(terms, mut keys, sum, form, limit, top)| {
        keys.dedup_by_key(|((key, _), _)| *key);
        Case { terms, keys, sum, form, limit, top }
    });
    let members = prop::collection::vec(prop::collection::vec(pod(), 0..14), MEMBERS);
    let cases = (members, case, prop::collection::vec((0..100_usize, pod()), 6));
    let partly_matching = std::cell::Cell::new(0);
    let outcome = TestRunner::new(seeded(120)).run(&cases, |(mut members, case, replacements)| {
        for (index, pods) in members.iter_mut().enumerate() {
            for (number, pod) in pods.iter_mut().enumerate() {
                pod.cluster = format!("m{index}");
                pod.name = format!("p{number}");
            }
        }
        let pods = members.concat();
        shared.lock().unwrap().clone_from(&pods);
        let matched = runtime.block_on(case.check(&replicas, &pods));
        runtime.block_on(case.check_sort_amid_changes(&replicas, &shared, replacements));
        partly_matching.set(partly_matching.get() + usize::from(matched > 0 && matched < pods.len()));
        Ok(())
    });
    outcome.unwrap();
    assert!(partly_matching.get() > 48, "only {} filters were put to the test", partly_matching.get());
}

#[test]
fn a_query_on_a_nested_object_stops_at_its_limits_and_can_be_interrupted() {
    let outcomes = std::cell::RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(seeded(150)).run(&prop::collection::vec(any::<u8>(), 4..14), |recipe| {
        // Only the fuzz target has an allocator that measures.
        let run = |job: &mut dyn FnMut()| {
            job();
            0
        };
        outcomes.borrow_mut().insert(match query_limits::check(&[&[0xff], &recipe[..]].concat(), &run) {
            Some(Ok(Answer::Counts(_))) => "counts",
            Some(Ok(Answer::Top(_))) => "top",
            Some(Err(QueryLimit::Work)) => "work",
            Some(Err(QueryLimit::Groups)) => "groups",
            Some(Err(QueryLimit::Memory(_))) => "memory",
            Some(Ok(Answer::NoMatch)) | None => "other",
        });
        Ok(())
    });
    outcome.unwrap();
    assert_eq!(Vec::from_iter(outcomes.take()), ["counts", "groups", "memory", "other", "top", "work"]);
}
