use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::member::Member;
use super::pod::{Form, IncludeObject, Pod, human_duration};
use super::template::Values;
use super::workload::WORKLOADS;

fn json(pod: &Pod, form: Form) -> String {
    let mut out = Vec::new();
    pod.write(form, &mut Values::default(), &mut out);
    String::from_utf8(out).unwrap()
}

#[test]
fn pods_vary_and_have_a_real_size() {
    let pods: Vec<Pod> = (0..5).flat_map(|number| Member::new(number, 600).into_pods(0)).collect();
    let texts: Vec<String> = pods.iter().map(|pod| json(pod, Form::Item)).collect();
    let average = texts.iter().map(String::len).sum::<usize>() / pods.len();
    assert!((4000..6144).contains(&average), "{average}");
    let parsed: Vec<Value> = texts.iter().map(|text| serde_json::from_str(text).unwrap()).collect();
    let distinct = |path| parsed.iter().map(|pod| pod.pointer(path).unwrap()).collect::<HashSet<_>>().len();
    assert_eq!(distinct("/metadata/uid"), pods.len());
    assert!(distinct("/spec/containers/0/image") >= 200);
    assert_eq!(WORKLOADS.iter().map(|workload| &workload.spec.json).collect::<HashSet<_>>().len(), 300);
    assert!((60..120).contains(&pods.iter().filter(|pod| !pod.state.is_healthy()).count()));
}

#[test]
fn a_row_agrees_with_its_object() {
    for pod in Member::new(1, 500).into_pods(0) {
        let row: Value = serde_json::from_str(&json(&pod, Form::Row(IncludeObject::Object))).unwrap();
        let cells = &row["cells"];
        let object = &row["object"];
        assert_eq!(*object, serde_json::from_str::<Value>(&json(&pod, Form::Object)).unwrap());
        assert_eq!([&cells[0], &cells[6]], [&object["metadata"]["name"], &object["spec"]["nodeName"]]);
        let first = &object["status"]["containerStatuses"][0];
        let restarts = cells[3].as_str().unwrap();
        assert_eq!(restarts.split(' ').next().unwrap(), first["restartCount"].to_string());
        assert_eq!(restarts.ends_with(" ago)"), first["lastState"]["terminated"]["finishedAt"].is_string());
        assert_eq!(cells[2], first["state"]["waiting"]["reason"].as_str().unwrap_or("Running"));
    }
}

#[test]
fn events_lead_from_each_list_to_the_next() {
    let member = Member::new(2, 12);
    let list = |changes| -> Vec<(String, String)> {
        Member::new(2, 12).into_pods(changes).map(|pod| (pod.key(), json(&pod, Form::Item))).collect()
    };
    let mut held = BTreeMap::from_iter(list(0));
    for change in 1..=110 {
        let (kind, pod) = member.event(change);
        assert_eq!(pod.version, member.first_version + change);
        let before = match kind {
            "DELETED" => held.remove(&pod.key()),
            _ => held.insert(pod.key(), json(&pod, Form::Item)),
        };
        assert_eq!(before.is_none(), kind == "ADDED");
        assert_eq!(member.vacant_index(change), (0..12).find(|index| member.pod(*index, change).is_none()));
        assert_eq!(Vec::from_iter(held.clone()), list(change));
    }
}

#[test]
fn a_list_continues_after_any_key() {
    let member = Member::new(3, 700);
    for (index, pod) in Member::new(3, 700).into_pods(0).enumerate() {
        assert_eq!(member.seek(&(pod.key() + "\0"), 0), index + 1);
    }
}

#[test]
fn durations_read_as_in_kubectl() {
    let printed = [119, 120, 599, 10_799, 10_860, 28_860, 176_400, 700_000].map(human_duration);
    assert_eq!(printed, ["119s", "2m", "9m59s", "179m", "3h1m", "8h", "2d1h", "8d"]);
}
