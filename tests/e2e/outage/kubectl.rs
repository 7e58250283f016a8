//! kubectl reads the rest of a fleet for a person, and fails where its exit status would speak for the whole.

use xtask::{Client, Relay, eventually};

use super::setup::west_is_down;
use crate::fleet_view::setup::{assert_mentions, assert_omits, create_pods};
use crate::local::user::User;
use crate::shared::fleet;

const ROLLOUT: &str = "rollout status deployment -n outage --timeout 20s -l app=checkout";
const WAIT: &str = "wait deployment -n outage --timeout 20s --for condition=Available -l app=checkout";

#[test]
fn commands_that_read_print_the_rest_and_a_warning() {
    let view = west_is_down().fleet();
    for command in ["get pods", "get pods -o yaml", "describe pods", "get deployment checkout"] {
        let output = view.kubectl(&format!("{command} -n outage"));
        assert_mentions(&output.ok(), &["east"]);
        assert_omits(&output.ok(), &["west"]);
        assert_mentions(&output.stderr, &["Warning: cluster west is left out"]);
    }
}

#[test]
fn commands_that_assert_or_act_fail_and_name_a_flag_that_they_have() {
    let server = west_is_down();
    for view in [server.fleet(), server.named_fleet("recent")] {
        assert_mentions(
            &view.kubectl(ROLLOUT).failed(),
            &["cluster west: ", "'kubefan.io/cluster notin (west)' to -l"],
        );
        assert_mentions(&view.kubectl(WAIT).failed(), &["cluster west: ", "add --field-selector strict=false"]);
        assert_mentions(&view.kubectl("delete pods -n outage -l app=none").failed(), &["cluster west: "]);
    }

    let advised = server.fleet().kubectl(&format!("{ROLLOUT},'kubefan.io/cluster notin (west)'"));
    assert_mentions(&advised.clean(), &["\"checkout@east\" successfully rolled out"]);
    let advised = server.fleet().kubectl(&format!("{WAIT} --field-selector strict=false"));
    assert_mentions(&advised.ok(), &["checkout@east condition met"]);
}

#[test]
fn last_known_state_never_goes_to_a_command_that_asserts() {
    let view = west_is_down().named_fleet("partial");
    assert_mentions(&view.kubectl("get deployments -n outage").ok(), &["checkout@west"]);

    for command in [ROLLOUT, WAIT] {
        let output = view.kubectl(command);
        assert_omits(&output.ok(), &["checkout@west"]);
        assert_mentions(&output.stderr, &["cluster west is left out"]);
    }
    assert_mentions(&view.kubectl("rollout status deployment/checkout@west -n outage").failed(), &["cluster west"]);
    let asking = view.kubectl(&format!("{WAIT} --field-selector lastKnown=true")).failed();
    assert_mentions(&asking, &["not for a command that asserts or acts"]);
}

/// A user whose context `west` leads nowhere.
fn user_with_west_down(east: &Client) -> (User, Relay) {
    let relay = Relay::to(east.port());
    relay.disconnect();
    (User::with_contexts(&[("east", east), ("west", &east.with_port(relay.port()))]), relay)
}

#[test]
fn local_mode_takes_strict_as_a_flag_and_as_a_key() {
    create_pods(&fleet().east, "local-strict", ["a"]);
    let (user, _relay) = user_with_west_down(&fleet().east);
    // Without its header, kubectl is a program like any other.
    let as_program = |flags: &str| {
        let line = format!("kubefan local {flags} -- kubectl get pods -n local-strict -o name");
        user.shell(&line).env("KUBECTL_COMMAND_HEADERS", "false").run()
    };
    assert_mentions(&as_program("").failed(), &["cluster west: ", "start kubefan with --strict=false"]);
    assert_eq!(as_program("--strict=false").lines(), ["pod/a@east"]);

    user.write_config("strict: false\n");
    assert_eq!(as_program("").lines(), ["pod/a@east"]);
    let with_flag = user.shell("kubefan local --strict -- kubectl get pods -n local-strict").run();
    assert_mentions(&with_flag.failed(), &["a strict request needs every cluster"]);
}

#[test]
fn a_fleet_that_selects_no_member_says_that_it_is_empty() {
    let emptiness = "is empty: no cluster matches its selector env=prd";
    let view = west_is_down().named_fleet("nobody");
    eventually("the hub's types", || view.get("/api/v1").status == 200);
    assert_mentions(&view.kubectl("get pods -A").stderr, &[emptiness]);
    assert_mentions(&view.kubectl("get widgets").failed(), &[emptiness]);

    let user = User::with_contexts(&[("east", &fleet().east)]);
    user.write_config("fleets:\n  nobody: {selector: env=prd}\n");
    let output = user.shell("kubefan local -- kubectl --context fleet/nobody get pods").run();
    assert_mentions(&output.failed(), &[emptiness]);
    assert_omits(&output.stderr, &["have a resource type"]);
}
