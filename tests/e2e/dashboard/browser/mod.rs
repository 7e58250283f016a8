//! The page in headless Chromium, and the manual's programs.

mod causes;
mod changes;
mod example;
mod faults;
mod large;
mod load;
mod logs;
mod outage;
mod place;
mod resources;
mod scripted;
mod team;
mod unknown;
mod views;
mod websocket;
mod wide;

use std::ops::Deref;
use std::sync::LazyLock;

use serde_json::Value;
use xtask::{Browser, Client, Cluster, ClusterConfig, Kubelet, Sample, Server};

use super::Page;
use crate::shared::hub;

/// The demo's fleet. A test that changes it keeps to a namespace of its own, in a server of its own.
struct Shop {
    server: Server,
    east: Cluster,
    _others: ([Cluster; 2], Sample),
}

fn shop() -> &'static Shop {
    static SHOP: LazyLock<Shop> = LazyLock::new(|| {
        let [east, north, west] = Cluster::start_all(["east", "north", "west"].map(ClusterConfig::new));
        let sample = Sample::deploy([&east, &north, &west]);
        let server = hub().sandbox("");
        server.join(&east, "--label env=prod --label region=us-east");
        server.join(&north, "--label env=staging --label region=eu-north");
        server.join(&west, "--label env=prod --label region=us-west");
        Shop { server, east, _others: ([north, west], sample) }
    });
    &SHOP
}

/// In a new namespace, on a new node of the same name.
fn run_pod(cluster: &Cluster, namespace: &str, name: &str) -> Kubelet {
    let kubelet = Kubelet::start(cluster, namespace);
    cluster.create_namespace(namespace);
    cluster.kubectl(&format!("run {name} --image {name} -n {namespace}")).ok();
    kubelet.run_pods(namespace);
    kubelet
}

/// A browser that is signed in to a page of its own. The test fails if the page ever throws or breaks its policy.
struct Visit {
    browser: Browser,
    page: Page,
}

impl Visit {
    fn to(client: &Client, path: &str) -> Visit {
        let visit = Visit { browser: Browser::start(), page: Page::through(client) };
        visit.emulate(WIDE, "light");
        visit.go(&format!("{path}#token={}", visit.page.token));
        visit
    }

    fn go(&self, path: &str) {
        self.open(&format!("{}{path}", self.page.origin));
    }

    /// Goes to a view as a user does, without loading the page again.
    fn choose_view(&self, name: &str) {
        self.click(&format!("nav [data-key={name}]"));
    }

    fn scroll_top(&self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelector({selector:?})?.scrollTop"))
    }

    /// Returns once the page has been drawn at the new position.
    #[track_caller]
    fn scroll_to(&self, selector: &str, top: u32) {
        self.evaluate(&format!("document.querySelector({selector:?}).scrollTop = {top}, {DRAWN}"));
        assert_eq!(self.scroll_top(selector), top, "{selector} is too short");
    }

    /// Whether the middle of the first match can be seen without scrolling.
    fn is_in_sight(&self, selector: &str) -> bool {
        let is_on_top = "(it) => {
            const { x, y, width, height } = it.getBoundingClientRect();
            return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }";
        self.evaluate(&format!("[...document.querySelectorAll({selector:?})].slice(0, 1).some({is_on_top})")) == true
    }

    /// Checks that what is shown fits each screen, and keeps pictures of it.
    #[track_caller]
    fn review(&self, name: &str) {
        for (shape, screen) in [("narrow", NARROW), ("wide", WIDE)] {
            for scheme in ["dark", "light"] {
                self.emulate(screen, scheme);
                self.evaluate(DRAWN);
                self.screenshot(&format!("{name}-{shape}-{scheme}"));
                let frames = "[...document.querySelectorAll('html, main, .drawer-body')]";
                let too_wide = self.evaluate(&format!("{frames}.some((it) => it.scrollWidth > it.clientWidth)"));
                assert_eq!(too_wide, false, "{name} scrolls sideways on a {shape} screen");
            }
        }
    }
}

const WIDE: [u32; 2] = [1280, 760];
const NARROW: [u32; 2] = [390, 812];

/// Resolves once the page has drawn its next frame.
const DRAWN: &str = "new Promise((end) => requestAnimationFrame(() => requestAnimationFrame(end)))";

const ROWS: &str = ".grid-body [role=row]";

fn cell(name: &str, cluster: &str) -> String {
    format!(".cell[data-key$='/{name}@{cluster}']")
}

impl Deref for Visit {
    type Target = Browser;

    fn deref(&self) -> &Browser {
        &self.browser
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let faults = self.console_errors();
            assert!(faults.is_empty(), "{faults:#?}");
        }
    }
}
