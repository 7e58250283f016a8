//! The audit recipes as the manual prints them, and `kubefan get`, on members that have nothing else.

use serde_json::json;
use xtask::{Client, Cluster, ClusterConfig, Scripted, kubefan_binary, programs};

use super::reports::populate;
use crate::fleet_view::setup::{assert_mentions, entries, text};
use crate::local::user::User;
use crate::shared::hub;

const RECIPES: &str = include_str!("../../../docs/guides/audits.md");

#[test]
fn each_recipe_prints_what_the_manual_shows_and_sums_agree_with_capacity() {
    let [east, west] = Cluster::start_all(["east", "west"].map(ClusterConfig::new));
    let server = hub().sandbox("");
    for (member, env) in [(&east, "prod"), (&west, "dev")] {
        populate(member, "shop", 0);
        let allocatable = json!({"cpu": "8", "memory": "16Gi", "pods": "110"});
        member
            .create("/api/v1/nodes", &json!({"metadata": {"name": "billing"}, "status": {"allocatable": allocatable}}));
        server.join(member, &format!("--label env={env} --with-secrets"));
    }
    let view = server.fleet();

    check_recipes(&view);
    check_capacity(&view);
    check_formats(&view);
    check_every_type(&view);
    east.kubectl("label namespace shop owner=checkout").ok();
    check_every_copy(&view);

    let user = User::with_contexts(&[("east", &east), ("west", &west)]);
    let summed = user.shell("kubefan get pods -A --local -o csv --field-selector sum=requests.cpu").run();
    assert_eq!(summed.clean(), "RESOURCE,COUNT,requests.cpu\npods,8,3.8\n");

    let down = Scripted::start();
    server.add("down", &down);
    drop(down);
    for format in ["table", "csv", "json"] {
        let partial = view.kubefan(&format!("get pods -A -o {format} --field-selector sum=requests.cpu"));
        assert_eq!(partial.status.code(), Some(3), "{partial:?}");
        assert_mentions(&partial.stderr, &["cluster down is left out"]);
    }
    let partial = view.kubefan("get namespaces");
    assert_eq!(partial.status.code(), Some(3), "{partial:?}");
    assert_mentions(&partial.stderr, &["cluster down is left out"]);
}

fn check_recipes(view: &Client) {
    let programs = [kubefan_binary(), programs::kubernetes(programs::Version::Current).unwrap().kubectl];
    let path = std::env::join_paths(programs.iter().map(|program| program.parent().unwrap())).unwrap();
    let recipes: Vec<_> =
        RECIPES.split("```console\n$ ").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    assert_eq!(recipes.len(), 7);
    for recipe in recipes {
        let (command, printed) = recipe.split_once('\n').unwrap();
        assert_eq!(
            view.command("/bin/sh").env("PATH", &path).arg("-c").arg(command).run().clean(),
            printed,
            "{command}"
        );
    }
}

fn check_capacity(view: &Client) {
    let capacity = view.kubefan("capacity -o json").json();
    let sums =
        "get pods -A -o json --field-selector spec.nodeName,countBy=CLUSTER,sum=requests.cpu,sum=requests.memory";
    let sums = view.kubefan(sums).json();
    assert_eq!(entries(&sums["rows"]).len(), 2);
    for row in entries(&sums["rows"]) {
        let cluster = &capacity["clusters"][text(&row["CLUSTER"])];
        assert_eq!((&cluster["cpuMillis"]["requested"], &row["requests.cpu"]), (&json!(1800), &json!(1.8)));
        // 512Mi, and 1.1Gi rounded up to a whole byte.
        assert_eq!([&cluster["memoryBytes"]["requested"], &row["requests.memory"]], [&json!(1_717_986_919); 2]);
    }
}

fn check_formats(view: &Client) {
    let get = |words: &str| view.kubefan(&format!("get pods -n shop -l kubefan.io/cluster=east {words}"));
    let note = "--field-selector name=debug,select=metadata.annotations.note,select=limits.memory";
    let csv = "RESOURCE,CLUSTER,NAMESPACE,NAME,metadata.annotations.note,limits.memory\npods,east,shop,debug,'=1+1,\n";
    assert_eq!(get(&format!("{note} -o csv")).clean(), csv);
    let row = json!({"RESOURCE": "pods", "CLUSTER": "east", "NAMESPACE": "shop", "NAME": "debug", "metadata.annotations.note": "=1+1", "limits.memory": null});
    let document = json!({"rows": [row], "types": ["pods"], "failed": {}, "missing": {}, "warnings": []});
    assert_eq!(get(&format!("{note} -o json")).json(), document);

    assert_eq!(get("").rows()[0], ["CLUSTER", "NAMESPACE", "NAME", "READY", "STATUS", "RESTARTS", "AGE"]);
    assert_eq!(get("-o json --field-selector select=restarts").json()["rows"][0]["restarts"], 0);
    assert_eq!(get("-o json").json()["rows"][0]["NODE"], "billing");
    assert_mentions(&get("--field-selector select=spec.nodName").failed(), &["Did you mean `spec.nodeName`?"]);
    assert_mentions(&view.kubefan("find --type pods --field-selector countBy=STATUS").failed(), &["`kubefan get`"]);
}

fn check_every_type(view: &Client) {
    let found = view.kubefan("find --type '*' -n shop -l kubefan.io/cluster=west -o name").lines();
    let mut kinds: Vec<_> = found.iter().map(|name| name.split('/').next().unwrap()).collect();
    kinds.dedup();
    kinds.sort_unstable();
    assert_eq!((kinds, found.len()), (vec!["cronjob.batch", "deployment.apps", "pod", "secret"], 8));

    let in_namespace = view.kubefan("find --uses cm/db -n shop -l kubefan.io/cluster=west -o name");
    assert_eq!(in_namespace.clean(), "deployment.apps/search@west\n");
    assert_eq!(view.kubefan("find --uses secret/other/db -o name").ok(), "");
}

fn check_every_copy(view: &Client) {
    let owners = view.kubefan("get namespaces -o csv --field-selector name=shop,select=metadata.labels.owner");
    let wanted = "RESOURCE,CLUSTER,NAME,metadata.labels.owner\nnamespaces,east,shop,checkout\nnamespaces,west,shop,\n";
    assert_eq!(owners.clean(), wanted);
}
