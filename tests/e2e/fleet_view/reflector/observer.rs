//! kube's own watcher and store, with a check that no change is skipped or repeated between two lists.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::reflector::{self, Store};
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use tokio::task::JoinHandle;
use xtask::{Client, block_on};

/// Which of the objects that had this name it is, and how often it has been written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Revision {
    pub birth: u32,
    pub writes: u32,
}

pub type Revisions = BTreeMap<String, Revision>;

/// A field selector, and what it means.
pub type Filter = (&'static str, fn(&Revision) -> bool);

pub struct Observer {
    pub holds: fn(&Revision) -> bool,
    store: Store<ConfigMap>,
    faults: Arc<Mutex<Vec<String>>>,
    lists: Arc<AtomicUsize>,
    task: JoinHandle<()>,
}

impl Observer {
    pub fn start(view: &Client, streaming: bool, (selector, holds): Filter) -> Observer {
        let kubeconfig: Kubeconfig = serde_json::from_value(view.kubeconfig_json("fleet")).unwrap();
        let (store, mut writer) = reflector::store();
        let faults = Arc::new(Mutex::new(Vec::new()));
        let settings = watcher::Config::default().page_size(3).fields(selector);
        let settings = if streaming { settings.streaming_lists() } else { settings };
        let lists = Arc::new(AtomicUsize::new(0));
        let seen = store.clone();
        let found = faults.clone();
        let listed = lists.clone();
        let watch = async move {
            let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
            let api = Api::<ConfigMap>::namespaced(kube::Client::try_from(config).unwrap(), "model");
            let mut events = watcher::watcher(api, settings).boxed();
            while let Some(event) = events.next().await {
                let Ok(event) = event else {
                    // The watcher leaves backing off to its caller.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                found.lock().unwrap().extend(fault(&revisions(&seen), &event, holds));
                listed.fetch_add(usize::from(matches!(event, Event::InitDone)), Ordering::Relaxed);
                writer.apply_watcher_event(&event);
            }
        };
        Observer { holds, store, faults, lists, task: block_on(async { Some(tokio::spawn(watch)) }).unwrap() }
    }

    /// A list after the first may have skipped changes.
    pub fn lists(&self) -> usize {
        self.lists.load(Ordering::Relaxed)
    }

    pub fn state(&self) -> (Revisions, Vec<String>) {
        (revisions(&self.store), self.faults.lock().unwrap().clone())
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn fault(known: &Revisions, event: &Event<ConfigMap>, holds: fn(&Revision) -> bool) -> Option<String> {
    let (object, step) = match event {
        Event::Apply(object) | Event::InitApply(object) if !holds(&revision(object)) => {
            return Some(format!("{} does not match", object.name_any()));
        }
        Event::Apply(object) => (object, 1),
        // The write that ended its match.
        Event::Delete(object) if !holds(&revision(object)) => (object, 1),
        Event::Delete(object) => (object, 0),
        Event::Init | Event::InitApply(_) | Event::InitDone => return None,
    };
    let name = object.name_any();
    let now = revision(object);
    match known.get(&name) {
        Some(before) if now == (Revision { writes: before.writes + step, ..*before }) => None,
        // A member that joins or returns brings objects that are already old.
        None if matches!(event, Event::Apply(_)) => None,
        before => Some(format!("{name} went from {before:?} to {now:?} in a step of {step}")),
    }
}

fn revisions(store: &Store<ConfigMap>) -> Revisions {
    store.state().iter().map(|object| (object.name_any(), revision(object))).collect()
}

fn revision(object: &ConfigMap) -> Revision {
    let number = |key| object.data.as_ref().unwrap()[key].parse().unwrap();
    Revision { birth: number("birth"), writes: number("writes") }
}
