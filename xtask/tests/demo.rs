//! The quick start, followed to the letter.

use std::net::TcpStream;
use std::path::Path;

use xtask::programs::{self, Version};
use xtask::{Command, Terminal, eventually, kubefan_binary};

#[test]
fn every_command_that_the_demo_prints_works_and_ctrl_c_leaves_nothing_behind() {
    let assets = programs::kubernetes(Version::Current).unwrap().apiserver.with_file_name("");
    let variables = [("KUBEBUILDER_ASSETS", assets), ("KUBEFAN_BINARY", kubefan_binary())];
    let terminal = Terminal::running(&format!("'{}' demo", env!("CARGO_BIN_EXE_xtask")), &variables);
    terminal.shows(&["joining the members"]);
    let screen = terminal.shows(&["Ctrl-C"]);

    let pods = screen.lines().skip_while(|line| !line.contains("get pods.fleet")).skip(1);
    let mut clusters: Vec<_> = pods.map_while(|line| line.split_whitespace().last()).collect();
    clusters.dedup();
    assert_eq!(clusters, ["CLUSTER", "east", "north", "west"], "{screen}");
    assert!(screen.contains("1.3.9") && screen.contains("ImagePullBackOff"), "{screen}");
    assert!(screen.contains("alice") && screen.contains("+  checkout: one-click"), "{screen}");

    let advice = screen.split_once("In another terminal").unwrap().1;
    let script = advice.lines().filter(|line| line.starts_with("  ")).collect::<Vec<_>>().join("\n");
    let shell = |more: &str| Command::new("sh").arg("-ec").arg(format!("{script}\n{more}")).run().ok();
    let printed = shell(
        r#"echo "file $KUBECONFIG"
        kubectl config view --minify -o jsonpath='address {.clusters[0].cluster.server}{"\n"}'
        kubectl get clusters -o jsonpath='{range .items[*]}address {.spec.server}{"\n"}{end}'"#,
    );
    assert!(printed.contains("west says hello from web-"), "{printed}");
    assert!(printed.contains("classic") && !printed.contains("one-click"), "{printed}");
    let page = screen.split_once("Dashboard: http://").unwrap().1.split('/').next().unwrap();
    let servers = printed.lines().filter_map(|line| line.strip_prefix("address https://"));
    let addresses: Vec<_> = servers.chain([page]).map(|address| address.trim_end_matches('/')).collect();
    let listening = || addresses.iter().filter(|address| TcpStream::connect(address).is_ok()).count();
    assert_eq!(listening(), 5, "{addresses:?}");

    terminal.press("C-c");
    let kubeconfig = Path::new(printed.lines().find_map(|line| line.strip_prefix("file ")).unwrap());
    eventually("the demo's servers and files to go", || listening() == 0 && !kubeconfig.exists());
}
