//! Headless Chromium, driven through chromedriver with real clicks and keys.

mod plain;

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Request;
use serde_json::{Value, json};

pub use self::plain::plain_request;
use crate::{Command, Process, free_port, scratch_folder, wait_for};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900";

/// WebDriver's codes for the keys that type nothing.
pub struct Key;

impl Key {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const END: &str = "\u{e010}";
    pub const RIGHT: &str = "\u{e014}";
    pub const DOWN: &str = "\u{e015}";
}

/// Elements are named by CSS selectors.
pub struct Browser {
    port: u16,
    session: String,
    _driver: Process,
}

impl Browser {
    #[track_caller]
    pub fn start() -> Browser {
        let port = free_port();
        let driver = Command::new("chromedriver").arg(format!("--port={port}")).spawn();
        driver.wait_for_output("started successfully");
        let profile = format!("--user-data-dir={}", scratch_folder("profile").display());
        // Chromium's sandbox refuses to start as root.
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let flags: Vec<_> = FLAGS.split_whitespace().chain([profile.as_str()]).chain(as_root).collect();
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = call(port, "POST", "/session", json!({"capabilities": {"alwaysMatch": wanted}}));
        let session = session.expect("Chromium to start")["sessionId"].as_str().expect("a session").to_owned();
        Browser { port, session, _driver: driver }
    }

    #[track_caller]
    pub fn open(&self, url: &str) {
        self.call_or_panic("url", json!({"url": url}));
    }

    #[track_caller]
    pub fn back(&self) {
        self.call_or_panic("back", json!({}));
    }

    /// The value of a JavaScript expression in the page.
    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call_or_panic("execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// The text of each visible match, with white space collapsed.
    #[track_caller]
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let visible =
            format!("[...document.querySelectorAll({})].filter((it) => it.checkVisibility())", json!(selector));
        let texts = self.evaluate(&format!("{visible}.map((it) => it.innerText)"));
        let words = |text: &Value| text.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
        texts.as_array().into_iter().flatten().map(words).collect()
    }

    /// Waits until a visible match holds `text`.
    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) {
        wait_for(&format!("{text:?} in {selector}"), || match self.texts(selector) {
            texts if texts.iter().any(|seen| seen.contains(text)) => Ok(()),
            texts => Err((texts, self.texts("body"), self.console_errors())),
        });
    }

    /// Waits until there is something to click.
    #[track_caller]
    pub fn click(&self, selector: &str) {
        wait_for(&format!("a click on {selector}"), || {
            let found = self.post("element", json!({"using": "css selector", "value": selector}))?;
            let element = found.as_object().and_then(|found| found.values().next()?.as_str()).context("no element")?;
            self.post(&format!("element/{element}/click"), json!({}))
        });
    }

    /// Presses the mouse's button on an element, runs `meanwhile`, and releases the button in the same place.
    #[track_caller]
    pub fn click_slowly(&self, selector: &str, meanwhile: impl FnOnce()) {
        let element = self.call_or_panic("element", json!({"using": "css selector", "value": selector}));
        let act = |steps: Value| {
            self.call_or_panic("actions", json!({"actions": [{"type": "pointer", "id": "mouse", "actions": steps}]}))
        };
        act(json!([{"type": "pointerMove", "origin": element, "x": 0, "y": 0}, {"type": "pointerDown", "button": 0}]));
        meanwhile();
        act(json!([{"type": "pointerUp", "button": 0}]));
    }

    /// The handle of the window that commands go to.
    #[track_caller]
    pub fn window(&self) -> Value {
        call(self.port, "GET", &format!("/session/{}/window", self.session), json!({})).expect("a window")
    }

    /// Opens an empty `window` or `tab`, to which commands then go. A tab hides the one before it.
    #[track_caller]
    pub fn open_new(&self, kind: &str) {
        self.switch_to(&self.call_or_panic("window/new", json!({"type": kind}))["handle"]);
    }

    #[track_caller]
    pub fn switch_to(&self, window: &Value) {
        self.call_or_panic("window", json!({"handle": window}));
    }

    /// Presses a key for each character, wherever the focus is.
    #[track_caller]
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|act| json!({"type": act, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.call_or_panic("actions", json!({"actions": [keyboard]}));
    }

    /// `scheme` is `light` or `dark`.
    #[track_caller]
    pub fn emulate(&self, [width, height]: [u32; 2], scheme: &str) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        let features = [("prefers-color-scheme", scheme), ("prefers-reduced-motion", "reduce")];
        let media = json!({"features": features.map(|(name, value)| json!({"name": name, "value": value}))});
        self.call_or_panic("goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": screen}));
        self.call_or_panic("goog/cdp/execute", json!({"cmd": "Emulation.setEmulatedMedia", "params": media}));
    }

    /// Saves a screenshot in the folder that `KUBEFAN_SCREENSHOTS` names, if it names one.
    #[track_caller]
    pub fn screenshot(&self, name: &str) {
        let Some(folder) = env::var_os("KUBEFAN_SCREENSHOTS") else { return };
        let shot = self.call_or_panic("goog/cdp/execute", json!({"cmd": "Page.captureScreenshot", "params": {}}));
        let picture = STANDARD.decode(shot["data"].as_str().unwrap_or_default()).expect("a picture");
        let file = Path::new(&folder).join(format!("{name}.png"));
        fs::create_dir_all(&folder).and_then(|()| fs::write(file, picture)).expect("a folder for screenshots");
    }

    /// The uncaught errors and breaches of the Content-Security-Policy since the last call.
    #[track_caller]
    pub fn console_errors(&self) -> Vec<Value> {
        let mut log = self.call_or_panic("se/log", json!({"type": "browser"})).as_array().cloned().unwrap_or_default();
        log.retain(|entry| entry["source"] != "network");
        log
    }

    fn post(&self, command: &str, body: Value) -> Result<Value> {
        call(self.port, "POST", &format!("/session/{}/{command}", self.session), body)
    }

    #[track_caller]
    fn call_or_panic(&self, command: &str, body: Value) -> Value {
        match self.post(command, body) {
            Ok(value) => value,
            Err(error) => panic!("the browser failed at {command}: {error:#}"),
        }
    }
}

fn call(port: u16, method: &str, path: &str, body: Value) -> Result<Value> {
    let response = plain_request(port, Request::builder().method(method).uri(path).body(body.to_string())?)?;
    let value = serde_json::from_str::<Value>(response.body())?["value"].take();
    ensure!(response.status().is_success(), "{}", value["message"]);
    Ok(value)
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = call(self.port, "DELETE", &format!("/session/{}", self.session), json!({}));
    }
}
