//! In local mode, two contexts with one server and one user are one cluster.

use serde_json::json;
use xtask::{kubefan, scratch_file};

use super::{Page, copies, counted, deploy_web, kubeconfig};
use crate::shared::fleet;

#[test]
fn a_second_context_is_neither_absent_nor_drift_nor_more_capacity() {
    let east = &fleet().east;
    let west = &fleet().west;
    [east, west].iter().for_each(|member| deploy_web(member, "twice", "web:1", 3));
    let file = scratch_file("config", kubeconfig(&[("east", east), ("other", east), ("west", west)]).to_string());
    let command = |words: &str| kubefan(&format!("{words} --local")).env("KUBECONFIG", &file);
    let located = |words: &str| command(&format!("where {words} --check -o json")).run().json();

    for words in ["deploy/web -n twice", "ns/twice", "deploy -n twice -l 'kubefan.io/cluster in (east,other,west)'"] {
        let located = located(words);
        assert_eq!(copies(&located), ["east Healthy", "west Healthy"], "{words}");
        assert_eq!(located["objects"][0]["differences"], json!([]));
    }
    for words in ["deploy/web@other -n twice", "deploy -n twice@other", "ns/twice -l kubefan.io/cluster=other"] {
        assert_eq!(copies(&located(words)), ["other Healthy"], "{words}");
    }
    assert_eq!(copies(&located("deploy -n twice -l kubefan.io/cluster!=east")), ["west Healthy"]);
    assert_eq!(counted(&command("capacity -o json").run().json()), ["east", "west"]);

    let page = Page::from(command("ui --no-open"));
    let clusters = page.ask("Clusters", json!(null));
    assert_eq!(clusters.keys(), ["east", "west"]);
    assert_eq!(clusters.rows["east"]["aliases"], json!(["other"]));
    assert_eq!(page.matrix_clusters("twice"), json!(["east", "west"]));
}
