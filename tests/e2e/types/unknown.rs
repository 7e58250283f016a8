//! What a member that does not answer might have is never reported as absent.

use xtask::programs::{self, Version};
use xtask::{Client, Cluster, Record, free_port};

use super::setup::*;
use crate::fleet_view::setup::*;

#[test]
fn an_object_that_only_a_stopped_member_has_is_a_503() {
    let west = Cluster::start("west");
    create_pods(&west, "lonely", ["only"]);
    let custom = install(&west, &crd("lonely.example.com", "Hermit", &["v1"]));
    let server = serving(&[("east", &members()[0]), ("west", &west)]);
    let view = server.fleet();
    view.get("/api/v1/namespaces/nowhere").refused(404);
    west.stop();
    server.wait_until_down("west");

    let definition = format!("{CRDS}/hermits.lonely.example.com");
    let pod = format!("{}/only", pods("lonely"));
    let mut paths =
        ["/api/v1/namespaces/lonely", &definition, &pod, &custom].map(|path| (&view, path.to_owned())).to_vec();
    paths.push((&*server, format!("{MIRROR}/namespaces/lonely")));
    for (endpoint, path) in paths {
        for client in in_every_form(endpoint) {
            for suffix in ["", "@west"] {
                assert_mentions(&client.get(&format!("{path}{suffix}")).refused(503), &["cluster west"]);
            }
            client.get(&format!("{path}@east")).refused(404);
        }
        let (list, name) = path.rsplit_once('/').unwrap();
        for client in [endpoint.clone(), endpoint.tables()] {
            for query in ["", "&watch=true"] {
                let by_name = client.stream(&format!("{list}?fieldSelector=metadata.name%3D{name}{query}"));
                assert_eq!(by_name.status, 503, "{path}{query}");
            }
        }
    }
    for words in ["get ns lonely", "get pod only -n lonely --ignore-not-found", "wait --for delete ns/lonely"] {
        assert_mentions(&view.kubectl(words).failed(), &["ServiceUnavailable", "cluster west"]);
    }
}

#[test]
fn a_type_that_only_a_member_that_never_answered_might_have_is_a_503() {
    let server = serve("--mirror riddles.example.com");
    let path = "/apis/example.com/v1/riddles";
    server.fleet().get(path).refused(404);
    server.write(&Record::new("silent", &members()[0].with_port(free_port())));
    server.wait_until_down("silent");
    let cause = ["cluster silent", "connection refused"];
    assert_mentions(&server.fleet().get(path).refused(503), &cause);
    assert_mentions(&server.get(&format!("{MIRROR}/riddles")).refused(503), &cause);
    server.fleet().get(&format!("{path}/one@east")).refused(404);
    assert_mentions(&server.fleet().kubectl("get riddles").failed(), &cause);
    assert_eq!(server.get(MIRROR).header("warning"), "");
}

#[test]
fn with_no_member_ready_in_local_mode_kubectls_error_names_the_causes() {
    let east = &members()[0];
    let mut config = Client::new(free_port(), east.authority_pem()).with_token("any").kubeconfig_json("closed");
    let revoked = east.with_token("wrong").kubeconfig_json("revoked");
    for list in ["clusters", "users", "contexts"] {
        config[list].as_array_mut().unwrap().push(revoked[list][0].clone());
    }
    let file = xtask::scratch_file("config", config.to_string());
    let kubectl = programs::kubernetes(Version::Current).unwrap().kubectl;
    for words in ["get ns", "get widgets.example.com -A", "api-resources", "explain pods", "get --raw /apis"] {
        let stderr = xtask::kubefan("local --").arg(&kubectl).words(words).env("KUBECONFIG", &file).run().failed();
        let causes = ["Error from server", "cluster closed: connection refused", "cluster revoked: unauthorized"];
        assert_mentions(stderr.lines().last().unwrap(), &causes);
    }
}
