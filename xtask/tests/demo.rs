//! The README's quick start and the tutorial, followed to the letter.

use std::net::TcpStream;
use std::path::Path;

use regex::Regex;
use xtask::programs::{self, Version};
use xtask::{Command, Terminal, eventually, eventually_eq, kubefan_binary};

const README: &str = include_str!("../../README.md");
const TUTORIAL: &str = include_str!("../../docs/tutorial.md");

/// Each line with single spaces, and without what differs from run to run: times, ages, ports, versions and causes.
fn comparable(output: &str) -> Vec<String> {
    let varying = r"\d{4}-\d\d-\d\dT[\d:.]+Z|\b(\d+[hms])+(\s|$|\))|127\.0\.0\.1:\d+|v1\.\d+\.\d+";
    let varying = Regex::new(varying).unwrap();
    output.lines().map(|line| Vec::from_iter(varying.replace_all(line, "_ ").split_whitespace()).join(" ")).collect()
}

/// Runs each command of the page's `console` blocks, and presses Enter in the demo's terminal where the page says so.
fn follow(page: &str, exports: &str, demo: &Terminal) -> usize {
    let mut commands = 0;
    let mut states = ["west is down.", "west is back."].into_iter();
    for (index, part) in page.split("```").enumerate() {
        if index % 2 == 0 && part.contains("press Enter") {
            demo.press("Enter");
            demo.shows(&[states.next().unwrap()]);
        }
        for step in part.strip_prefix("console").into_iter().flat_map(|block| block.split("\n$ ").skip(1)) {
            let (command, printed) = step.split_once('\n').unwrap_or((step, ""));
            let run = || Command::new("sh").arg("-c").arg(format!("{exports}\nexec 2>&1\n{command}")).run().stdout;
            eventually_eq(|| comparable(run().trim_end()), comparable(printed.trim_end()));
            commands += 1;
        }
    }
    commands
}

#[test]
fn the_tutorial_prints_what_it_shows_and_ctrl_c_leaves_nothing_behind() {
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
    assert_eq!(follow(README, &script, &terminal), 1);
    assert_eq!(follow(TUTORIAL, &script, &terminal), TUTORIAL.matches("\n$ ").count());

    let shell = |more: &str| Command::new("sh").arg("-ec").arg(format!("{script}\n{more}")).run().ok();
    let printed = shell(
        r#"echo "file $KUBECONFIG"
        kubectl config view --minify -o jsonpath='address {.clusters[0].cluster.server}{"\n"}'
        kubectl get clusters -o jsonpath='{range .items[*]}address {.spec.server}{"\n"}{end}'"#,
    );
    let page = screen.split_once("Dashboard: http://").unwrap().1.split('/').next().unwrap();
    let servers = printed.lines().filter_map(|line| line.strip_prefix("address https://"));
    let addresses: Vec<_> = servers.chain([page]).map(|address| address.trim_end_matches('/')).collect();
    let listening = || addresses.iter().filter(|address| TcpStream::connect(address).is_ok()).count();
    assert_eq!(listening(), 5, "{addresses:?}");

    terminal.press("C-c");
    let kubeconfig = Path::new(printed.lines().find_map(|line| line.strip_prefix("file ")).unwrap());
    eventually("the demo's servers and files to go", || listening() == 0 && !kubeconfig.exists());
}
