//! `--keep` and `--stop`.

use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use xtask::{Command, Terminal, eventually, eventually_eq, kubefan_binary};

use super::plugins::with_plugins;
use super::user::User;
use crate::configuration::setup::{LIST, fleet, kubeconfig, token};

const KEEP: &str = "--keep 5m";
const SERVER: &str = "kubectl config view --minify -o jsonpath={.clusters[0].cluster.server}";

/// East's plugin notes the id of the process that ran it.
fn user() -> User {
    let east = &fleet().east;
    let west = &fleet().west;
    let contexts = [("east", &**east, &*token(east), "echo $PPID >> runs"), ("west", west, &token(west), "")];
    User::with_kubeconfig(with_plugins(&contexts))
}

/// The ids of the servers that have logged in to east.
fn servers(user: &User) -> Vec<String> {
    fs::read_to_string(user.kubeconfig.with_file_name("runs")).unwrap().lines().map(String::from).collect()
}

fn address(user: &User, flags: &str) -> String {
    user.shell(&format!("kubefan local {flags} -- {SERVER}")).run().ok().split('/').nth(2).unwrap().to_owned()
}

fn signal_newest(user: &User, signal: &str) {
    Command::new("sh").arg("-c").arg(format!("kill -s {signal} {}", servers(user).pop().unwrap())).run().ok();
}

fn runtime_folder(user: &User) -> PathBuf {
    user.home.join(format!("kubefan-{}", user.shell("id -u").run().ok().trim()))
}

fn kept_files(user: &User) -> Vec<String> {
    let files = fs::read_dir(runtime_folder(user)).unwrap();
    files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn later_commands_share_one_server_run_no_plugin_and_leave_one_discovery_cache() {
    let user = user();
    let line = format!("for _ in 1 2 3; do kubefan local {KEEP} -- kubectl {LIST} & done; wait");
    assert_eq!(user.shell(&line).run().clean().matches("pod/in-east@east").count(), 3);
    user.shell(&format!("kubefan local {KEEP} -- kubectl config use-context fleet@west")).run().ok();
    assert_eq!(user.pods(KEEP, ""), ["in-east@east", "in-west@west"]);
    let found = user.shell(&format!("cd /; kubefan find --local {KEEP} in-east -n trust")).run().clean();
    assert!(found.contains("in-east"), "{found}");
    assert_eq!(servers(&user).len(), 1);

    user.pods("", "");
    assert_eq!(servers(&user).len(), 2);
    assert_eq!(fs::read_dir(user.home.join(".kube/cache/discovery")).unwrap().count(), 1);
    assert_eq!(runtime_folder(&user).metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn other_flags_and_another_environment_get_another_server() {
    let user = user();
    assert_eq!(user.pods(KEEP, "").len(), 2);
    assert_eq!(user.pods(&format!("{KEEP} --contexts west"), ""), ["in-west@west"]);
    assert_eq!(user.pods(&format!("{KEEP} --alias w=west"), ""), ["in-east@east", "in-west@w"]);
    let label = "-- kubectl label -n trust pod/in-east@east a=b --dry-run=server";
    user.shell(&format!("kubefan local {KEEP} --allow-writes {label}")).run().ok();
    assert!(user.shell(&format!("kubefan local {KEEP} {label}")).run().failed().contains("need --allow-writes"));

    let before = servers(&user).len();
    user.shell(&format!("TERM_SESSION_ID=2 kubefan local {KEEP} -- true")).run().ok();
    assert_eq!(servers(&user).len(), before);
    user.shell(&format!("AWS_PROFILE=admin kubefan local {KEEP} -- true")).run().ok();
    assert_eq!(servers(&user).len(), before + 1);

    let stop = |flags: &str| user.shell(&format!("kubefan local --stop {flags}")).run().clean();
    assert!(stop("--contexts west").starts_with("Stopped the kept server\n4 with other flags"));
    assert_eq!([stop(""), stop("")], ["Stopped 4 kept servers\n", "No kept server is running\n"]);
}

#[test]
fn the_next_command_sees_a_change_to_the_kubeconfig_or_its_error() {
    let user = User::with_contexts(&[("east", &fleet().east)]);
    let served = user.shell(&format!("kubefan local {KEEP}")).run().clean();
    let example = served.split_once("Try: ").unwrap().1.trim().to_owned();
    let first = address(&user, KEEP);
    fs::write(&user.kubeconfig, kubeconfig(&[("west", &fleet().west)]).to_string()).unwrap();
    assert_eq!(user.pods(KEEP, ""), ["in-west@west"]);
    eventually("the new context", || user.shell(&format!("{example} --context fleet@west")).run().status.success());

    fs::write(&user.kubeconfig, "clusters: [").unwrap();
    assert!(user.shell(&format!("kubefan local {KEEP} -- true")).run().failed().contains("invalid YAML"));
    fs::write(&user.kubeconfig, kubeconfig(&[("north", &fleet().north)]).to_string()).unwrap();
    assert_eq!((user.pods(KEEP, ""), address(&user, KEEP)), (vec!["in-north@north".to_owned()], first));
}

#[test]
fn a_stopped_killed_frozen_or_outdated_server_is_replaced_in_silence() {
    let user = user();
    let installed = user.home.join("bin/kubefan");
    let install = format!("cp '{}' new && mv new '{}'", kubefan_binary().display(), installed.display());
    user.shell(&install).run().ok();
    let first = address(&user, KEEP);
    let is_replaced = |count: usize| {
        let listed = user.shell(&format!("kubefan local {KEEP} -- kubectl {LIST}")).run().clean();
        assert_eq!((listed.lines().count(), servers(&user).len()), (2, count));
    };
    user.shell("kubefan local --stop").run().clean();
    assert!(TcpStream::connect(&first).is_err());
    is_replaced(2);
    signal_newest(&user, "KILL");
    eventually("its port to close", || TcpStream::connect(&first).is_err());
    // Copied beforehand, so that the new binary runs right after a command has left the old server.
    fs::copy(kubefan_binary(), user.home.join("new")).unwrap();
    is_replaced(3);
    fs::rename(user.home.join("new"), &installed).unwrap();
    is_replaced(4);
    assert_eq!(address(&user, KEEP), first);

    let watch = user.shell(&format!("exec kubefan local {KEEP} -- kubectl {LIST} --watch")).spawn();
    watch.wait_for_output("pod/in-west@west");
    user.shell(&install).run().ok();
    is_replaced(5);
    assert!(watch.is_running() && TcpStream::connect(&first).is_ok());
    watch.signal(xtask::Signal::TERM);
    eventually("the outdated server to end", || TcpStream::connect(&first).is_err());

    let frozen = servers(&user).pop().unwrap();
    let at = address(&user, KEEP);
    signal_newest(&user, "STOP");
    let outcome = std::panic::catch_unwind(|| is_replaced(6));
    user.shell(&format!("kill -s CONT {frozen}")).run().ok();
    outcome.unwrap();
    eventually("the thawed server to end", || TcpStream::connect(&at).is_err());
    is_replaced(6);
}

#[test]
fn a_server_ends_when_it_has_been_unused_for_its_time_and_not_under_a_command() {
    let user = user();
    let line = format!("kubefan local --keep 1ms -- sh -c 'sleep 2; kubectl {LIST} >&2; {SERVER}'");
    let at = user.shell(&line).run().ok().split('/').nth(2).unwrap().to_owned();
    eventually("the server to end", || TcpStream::connect(&at).is_err());
    eventually_eq(|| kept_files(&user), [""; 0]);
}

#[test]
fn a_shorter_time_does_not_cut_a_longer_one_short() {
    let user = user();
    let at = address(&user, KEEP);
    assert_eq!(address(&user, "--keep 1ms"), at);
    // This one starts later, so when it has ended the first would have too.
    let other = address(&user, "--keep 1s --contexts east");
    eventually("the other server to end", || TcpStream::connect(&other).is_err());
    assert!(TcpStream::connect(&at).is_ok());
    user.shell("kubefan local --stop").run().clean();
}

#[test]
fn eight_servers_are_kept_at_most_those_with_the_most_time_left_and_stop_leaves_no_file() {
    let user = user();
    let lasting = address(&user, "--keep 1h");
    user.shell(&format!("LANG=de_DE.UTF-8 kubefan local {KEEP} -- true")).run().clean();
    assert_eq!(servers(&user).len(), 1);

    let mut addresses = vec![lasting.clone()];
    for build in 1..=10 {
        let said = user.shell(&format!("BUILD_ID={build} kubefan local {KEEP} -- {SERVER}")).run();
        assert_eq!(said.stderr.contains("8 servers are kept already"), build >= 8, "{said:?}");
        addresses.push(said.ok().split('/').nth(2).unwrap().to_owned());
    }
    assert_eq!(servers(&user).len(), 11);
    addresses.sort();
    addresses.dedup();
    eventually_eq(|| addresses.iter().filter(|address| TcpStream::connect(address).is_ok()).count(), 8);
    assert_eq!((address(&user, KEEP), servers(&user).len()), (lasting, 11));

    let killed = user.shell(&format!("BUILD_ID=10 kubefan local {KEEP} -- {SERVER}")).run().ok();
    signal_newest(&user, "KILL");
    eventually("its port to close", || TcpStream::connect(killed.split('/').nth(2).unwrap()).is_err());
    fs::write(runtime_folder(&user).join("of-a-killed-command.lock"), "").unwrap();
    assert_eq!(user.shell("kubefan local --stop").run().clean(), "Stopped 7 kept servers\n");
    assert_eq!(kept_files(&user), [""; 0]);
}

#[test]
fn a_folder_that_others_can_enter_and_a_wrong_time_are_refused() {
    let user = user();
    fs::create_dir(runtime_folder(&user)).unwrap();
    fs::set_permissions(runtime_folder(&user), fs::Permissions::from_mode(0o755)).unwrap();
    for (keep, cause) in [("1m", "that only you can use"), ("10", "with its unit"), ("200h", "168h at most")] {
        let complaint = user.shell(&format!("kubefan local --keep {keep} -- true")).run().failed();
        assert!(complaint.contains(cause), "{complaint}");
    }
}

#[test]
fn the_first_command_may_prompt_and_its_server_outlives_the_terminal() {
    let east = &fleet().east;
    let prompt = "test -t 0; echo 'Code?' >&2; read code; echo $PPID >> runs";
    let user = User::with_kubeconfig(with_plugins(&[("east", east, &token(east), prompt)]));
    let variables =
        format!("HOME={0} XDG_RUNTIME_DIR={0} KUBECONFIG={1}", user.home.display(), user.kubeconfig.display());
    let kubefan = format!("env -i PATH=/usr/bin:/bin {variables} {} local {KEEP} --", kubefan_binary().display());
    let list = format!("{kubefan} {}/bin/kubectl {LIST}", user.home.display());
    let terminal = Terminal::running(&list, &[]);
    terminal.shows(&["Code?"]);
    terminal.press("1 Enter");
    terminal.shows(&["pod/in-east@east"]);
    drop(terminal);
    assert_eq!((user.shell(&list).run().clean().as_str(), servers(&user).len()), ("pod/in-east@east\n", 1));
}
