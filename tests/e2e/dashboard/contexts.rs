//! A context of a named fleet, or of one member, confines `where`, `capacity` and `ui` to it.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;
use xtask::{Client, Command, Record, Scripted, Server, eventually_eq, kubefan, kubefan_binary, scratch_file};

use super::{Page, copies, counted, deploy_web, incomplete, kubeconfig};
use crate::shared::{fleet, hub};

const WEB: &str = "where deploy/web -n scoped -o json";
const NAMESPACE: &str = "where ns/scoped -o json";

/// east and west have `web` and are in the fleet `prod`, with `idle`, which has nothing. north is in the strict fleet
/// `audited`, with `stopped`. Each real member has a node.
pub(super) fn server() -> &'static Server {
    static SERVER: LazyLock<(Server, Scripted)> = LazyLock::new(|| {
        let server = hub().sandbox("");
        let idle = Scripted::start();
        let stopped = Scripted::start();
        for (member, environment) in fleet().members().into_iter().zip(["prod", "dev", "prod"]) {
            deploy_web(member, "scoped", "web:1", 3);
            member.create("/api/v1/nodes", &json!({"metadata": {"name": "scoped"}}));
            server.write(&Record::new(member.name(), member).label("env", environment));
        }
        server.write(&Record::new("idle", &idle).label("env", "prod"));
        server.write(&Record::new("stopped", &stopped).label("env", "dev"));
        let fleets = json!({"prod": "selector: env=prod", "audited": "{selector: env=dev, strict: true}"});
        let path = format!("/api/v1/namespaces/{}/configmaps", server.namespace());
        hub().create(&path, &json!({"metadata": {"name": "kubefan-fleets"}, "data": fleets}));
        ["east", "idle", "north", "stopped", "west"].iter().for_each(|name| _ = server.wait_until_ready(name));
        drop(stopped);
        server.wait_until_down("stopped");
        eventually_eq(|| server.named_fleet("prod").get("/api").status, 200);
        (server, idle)
    });
    &SERVER.0
}

/// Runs kubefan with the contexts that `kubefan kubeconfig` writes.
fn with_contexts(words: &str) -> Command {
    static FILE: LazyLock<PathBuf> = LazyLock::new(|| scratch_file("fleet", server().kubefan("kubeconfig").clean()));
    kubefan(words).env("KUBECONFIG", &*FILE)
}

/// A user who may read everything on these members and fleets, and no `Cluster` or `Fleet`.
pub(super) fn confined_user(name: &str, fleets: &[&str], members: &[&str]) -> Client {
    let rule = |resource, names| json!({"apiGroups": ["proxy.kubefan.io"], "resources": [resource], "resourceNames": names, "verbs": ["get"]});
    let mut rules =
        vec![json!({"apiGroups": ["", "apps", "batch"], "resources": ["*"], "verbs": ["get", "list", "watch"]})];
    rules.push(rule("clusters/proxy", members));
    rules.extend((!fleets.is_empty()).then(|| rule("fleets/proxy", fleets)));
    hub().create(
        "/apis/rbac.authorization.k8s.io/v1/clusterroles",
        &json!({"metadata": {"name": name}, "rules": rules}),
    );
    hub().kubectl(&format!("create clusterrolebinding {name} --clusterrole {name} --user {name}")).ok();
    eventually_eq(|| hub().user(name).get("/api/v1/nodes").status, 200);
    server().with_user_of(&hub().user(name))
}

#[test]
fn a_fleets_context_gives_its_members_only() {
    let run = |words: &str| with_contexts(&format!("{words} --context fleet/prod")).run();
    for words in [WEB, NAMESPACE] {
        assert_eq!(copies(&run(&format!("{words} --check")).json()), ["east Healthy", "idle Absent", "west Healthy"]);
    }
    let capacity = run("capacity -o json").json();
    assert_eq!(counted(&capacity), ["east", "idle", "west"]);
    assert_eq!(capacity["missing"], json!({}));
    for words in ["where deploy -n scoped@north", "where ns -l kubefan.io/cluster=north"] {
        assert!(run(words).failed().contains(r#"no cluster "north""#), "{words}");
    }
    let gone = server().named_fleet("gone").kubefan(WEB).failed();
    assert!(gone.contains(r#""gone" not found"#), "{gone}");
}

#[test]
fn a_members_context_gives_that_member_only() {
    let run = |words: &str| with_contexts(&format!("{words} --context fleet@west")).run();
    let qualified =
        "where deploy/web@west -n scoped@west -l cluster.kubefan.io/env=prod,kubefan.io/cluster=west -o json";
    for words in [WEB, NAMESPACE, qualified] {
        assert_eq!(copies(&run(words).json()), ["west Healthy"], "{words}");
    }
    assert_eq!(counted(&run("capacity -o json").json()), ["west"]);
    assert!(run("where deploy/web -n scoped -l cluster.kubefan.io/env=dev").failed().contains("found no"));
    assert!(run("where deploy -n scoped@east").failed().contains(r#"no cluster "east""#));
    let down = with_contexts("capacity --context fleet@stopped").run();
    assert!(incomplete(&down).is_empty() && down.stderr.contains("cluster stopped"), "{down:?}");
}

#[test]
fn the_current_context_counts_whatever_it_is_called() {
    let file = scratch_file("fleet", server().kubefan("kubeconfig").clean());
    for words in ["config rename-context fleet@north mine", "config use-context mine"] {
        server().kubectl_command(words).env("KUBECONFIG", &file).run().ok();
    }
    assert_eq!(copies(&kubefan(WEB).env("KUBECONFIG", &file).run().json()), ["north Healthy"]);
}

#[test]
fn a_members_context_counts_inside_kubefan_local() {
    server();
    let file = scratch_file("config", kubeconfig(&[("east", &fleet().east), ("west", &fleet().west)]).to_string());
    let inside = kubefan("local --").arg(kubefan_binary()).words(WEB).words("--context fleet@west");
    assert_eq!(copies(&inside.env("KUBECONFIG", file).run().json()), ["west Healthy"]);
}

#[test]
fn a_strict_fleet_stays_strict() {
    for words in [WEB, NAMESPACE, "capacity"] {
        let output = with_contexts(&format!("{words} --context fleet/audited")).run();
        assert!(
            output.failed().contains("a strict request needs every cluster") && incomplete(&output).is_empty(),
            "{output:?}"
        );
    }
}

#[test]
fn the_right_to_one_fleet_or_one_member_is_enough() {
    let of_fleet = confined_user("prod-only", &["prod"], &["east", "north", "west"]).named_fleet("prod");
    let of_member = confined_user("west-only", &[], &["west"]).member("west");
    for (user, wanted) in [(of_fleet, &["east", "west"][..]), (of_member, &["west"])] {
        let healthy: Vec<_> = wanted.iter().map(|name| format!("{name} Healthy")).collect();
        for words in [WEB, NAMESPACE] {
            assert_eq!(copies(&user.kubefan(words).json()), healthy, "{words}");
        }
        assert_eq!(counted(&user.kubefan("capacity -o json").json()), wanted);
        assert_eq!(Page::through(&user).matrix_clusters("scoped"), json!(wanted));
    }
}

#[test]
fn the_page_reads_nothing_outside_its_context() {
    let web = |name: &str| json!({"type": "deploy", "namespace": "scoped", "name": name});
    for (context, clusters, objects) in [
        ("fleet/prod", &["east", "idle", "west"][..], &["scoped web@east", "scoped web@west"][..]),
        ("fleet@west", &["west"], &["scoped web@west"]),
    ] {
        let page = Page::from(with_contexts(&format!("ui --no-open --context {context}")));
        assert_eq!(page.ask("Clusters", json!(null)).keys(), clusters);
        assert_eq!(page.ask("Capacity", json!(null)).summary["selected"], json!(clusters));
        assert_eq!(page.matrix_clusters("scoped"), json!(clusters));
        assert_eq!(page.ask("Application", web("web")).keys(), clusters);
        assert_eq!(page.table("deploy", "scoped", ""), objects);
        assert_eq!(page.table("deploy", "scoped", "kubefan.io/cluster=west"), ["scoped web@west"]);
        let code = |name| page.follow("Manifest", web(name), |_| true).problem["code"].as_u64();
        assert_eq!([code("web@west"), code("web@north")], [None, Some(404)], "{context}");
    }
}
