//! A member that does as a test says, for the faults that a real control plane cannot be made to show.

mod discovery;
mod reads;
mod store;

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use tokio::sync::watch;

pub use self::discovery::{Discovery, Type};
use self::store::Store;
use crate::{Answer, Authority, Client, HttpsServer, Protocol, ReceivedRequest};

type Fault = Arc<dyn Fn(&ReceivedRequest) -> Option<Answer> + Send + Sync>;

/// Serves discovery, health, get, list and watch from memory, over real TLS.
///
/// It starts with namespaces, pods and configmaps, and accepts any credential. It dereferences to a [`Client`] of
/// itself, which is what [`crate::Server::add`] and [`crate::Record::new`] take.
pub struct Scripted {
    server: HttpsServer,
    client: Client,
    store: watch::Sender<Store>,
    fault: Arc<Mutex<Fault>>,
}

impl Scripted {
    pub fn start() -> Scripted {
        Scripted::start_with(Protocol::Http2, Discovery::Aggregated)
    }

    pub fn start_with(protocol: Protocol, discovery: Discovery) -> Scripted {
        let authority = Authority::new("scripted-ca");
        let store = watch::Sender::new(Store::new());
        let fault: Arc<Mutex<Fault>> = Arc::new(Mutex::new(Arc::new(|_| None)));
        let server = HttpsServer::start(&authority.server(&[]), protocol, {
            let store = store.clone();
            let fault = fault.clone();
            move |call| {
                let fault = fault.lock().unwrap_or_else(PoisonError::into_inner).clone();
                fault(call).unwrap_or_else(|| answer_without_fault(&store, discovery, call))
            }
        });
        let client = Client::new(server.port(), &authority.pem()).with_token("scripted-token");
        Scripted { server, client, store, fault }
    }

    /// A member with pods of these names in the namespace `shop`.
    pub fn with_pods(names: &[&str]) -> Scripted {
        let member = Scripted::start();
        names.iter().for_each(|name| member.put_pod(name));
        member
    }

    /// From now on `fault` sees each request first. `None` leaves it to the usual behaviour.
    pub fn on(&self, fault: impl Fn(&ReceivedRequest) -> Option<Answer> + Send + Sync + 'static) {
        *self.fault.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(fault);
    }

    /// From now on `answer` takes every list and watch of pods.
    pub fn on_pods(&self, answer: impl Fn(&ReceivedRequest) -> Answer + Send + Sync + 'static) {
        self.on(move |call| call.path.ends_with("/pods").then(|| answer(call)));
    }

    pub fn clear_fault(&self) {
        self.on(|_| None);
    }

    /// The answer without a fault, for a fault that only delays or alters it.
    pub fn default_answer(&self) -> impl Fn(&ReceivedRequest) -> Answer + Send + Sync + 'static {
        let store = self.store.clone();
        move |call| reads::answer(&store, call)
    }

    pub fn offer(&self, served: Type) {
        self.store.send_modify(|store| store.types.push(served));
    }

    /// Creates or replaces an object, and gives it the next resourceVersion.
    pub fn put(&self, plural: &str, object: Value) {
        self.store.send_modify(|store| store.put(plural, object));
    }

    pub fn put_pod(&self, name: &str) {
        self.put("pods", json!({"metadata": {"namespace": "shop", "name": name}, "spec": {}}));
    }

    pub fn remove(&self, plural: &str, namespace: &str, name: &str) {
        self.store.send_modify(|store| store.remove(plural, namespace, name));
    }

    /// Writes continue tokens as kube-apiserver does, without which the cache takes no type of several objects.
    pub fn use_real_tokens(&self) {
        self.store.send_modify(|store| store.has_real_tokens = true);
    }

    /// Expires every resourceVersion and continue token that it has given out.
    pub fn compact(&self) {
        self.store.send_modify(Store::compact);
    }

    /// Every request so far whose path ends like this.
    pub fn calls(&self, path_end: &str) -> Vec<ReceivedRequest> {
        self.server.calls().into_iter().filter(|call| call.path.ends_with(path_end)).collect()
    }
}

impl Deref for Scripted {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

fn answer_without_fault(store: &watch::Sender<Store>, form: Discovery, call: &ReceivedRequest) -> Answer {
    let described = match call.path.as_str() {
        "/readyz" | "/livez" | "/healthz" => Some(Answer::bytes(200, "text/plain", "ok")),
        "/version" => Some(Answer::json(&json!({"major": "1", "minor": "34", "gitVersion": "v1.34.0-scripted"}))),
        _ => discovery::answer(&store.borrow().types, form, call),
    };
    described.unwrap_or_else(|| reads::answer(store, call))
}
