//! A member of the model, and the actual state of its ConfigMaps.

use serde_json::json;
use xtask::{Client, Cluster, Relay, Scripted};

use super::observer::{Revision, Revisions};

const CONFIG_MAPS: &str = "/api/v1/namespaces/model/configmaps";

pub enum Backend {
    Scripted(Scripted),
    Real(Box<Cluster>),
}

pub struct Member {
    pub name: &'static str,
    pub joined: bool,
    backend: Backend,
    /// kubefan connects through this relay. The model's own writes do not.
    relay: Relay,
    reachable: bool,
    objects: Revisions,
    births: u32,
}

impl Backend {
    fn client(&self) -> &Client {
        match self {
            Backend::Scripted(member) => member,
            Backend::Real(member) => member,
        }
    }
}

impl Member {
    pub fn new(name: &'static str, backend: Backend) -> Member {
        if let Backend::Real(cluster) = &backend {
            cluster.create_namespace("model");
        }
        let relay = Relay::to(backend.client().port());
        Member { name, joined: true, backend, relay, reachable: true, objects: Revisions::new(), births: 0 }
    }

    pub fn client(&self) -> &Client {
        self.backend.client()
    }

    pub fn address(&self) -> Client {
        self.backend.client().with_port(self.relay.port())
    }

    pub fn actual(&self) -> impl Iterator<Item = (String, Revision)> {
        self.objects.iter().map(|(name, revision)| (format!("{name}@{}", self.name), *revision))
    }

    pub fn create_or_update(&mut self, name: &str) {
        self.births += 1;
        let revision = self.objects.entry(name.to_owned()).or_insert(Revision { birth: self.births, writes: 0 });
        revision.writes += 1;
        let data = json!({"birth": revision.birth.to_string(), "writes": revision.writes.to_string()});
        let labels = json!({"odd": (revision.writes % 2 == 1).to_string()});
        let object = json!({"metadata": {"namespace": "model", "name": name, "labels": labels}, "data": data});
        match &self.backend {
            Backend::Scripted(member) => member.put("configmaps", object),
            Backend::Real(member) if revision.writes == 1 => _ = member.create(CONFIG_MAPS, &object),
            Backend::Real(member) => _ = member.patch(&format!("{CONFIG_MAPS}/{name}"), &object),
        }
    }

    pub fn delete(&mut self, name: &str) {
        match (self.objects.remove(name), &self.backend) {
            (None, _) => {}
            (Some(_), Backend::Scripted(member)) => member.remove("configmaps", "model", name),
            (Some(_), Backend::Real(member)) => member.delete(&format!("{CONFIG_MAPS}/{name}")),
        }
    }

    pub fn cut_off(&mut self) {
        self.relay.disconnect();
        self.reachable = false;
    }

    pub fn reconnect(&mut self) {
        if !std::mem::replace(&mut self.reachable, true) {
            self.relay.point_at(self.backend.client().port());
        }
    }

    pub fn restart(&mut self) {
        self.cut_off();
        if let Backend::Real(member) = &self.backend {
            member.restart();
        }
        self.reconnect();
    }

    /// Compaction affects only a watch that is behind, so this first puts kubefan's watch behind.
    pub fn compact(&mut self) {
        self.cut_off();
        self.create_or_update("c0");
        match &self.backend {
            Backend::Scripted(member) => member.compact(),
            Backend::Real(member) => member.compact(),
        }
        self.reconnect();
    }
}
