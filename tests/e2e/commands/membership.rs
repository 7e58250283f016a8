//! The objects that `join` creates for one member, on the hub and on the member.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use xtask::{Client, Command, Output};

/// In the order in which `join` makes them.
pub const ACCOUNT_PARTS: [&str; 4] = [
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "/api/v1/serviceaccounts",
    "/api/v1/secrets",
];

/// The name is unique to a test. It also names the namespace of the record, which no server reads.
#[derive(Clone)]
pub struct Membership {
    pub hub: Client,
    pub member: Client,
    pub name: &'static str,
}

impl Membership {
    pub fn new(hub: &Client, member: &Client, name: &'static str) -> Membership {
        hub.create_namespace(name);
        Membership { hub: hub.clone(), member: member.clone(), name }
    }

    pub fn command(&self, verb: &str, flags: &str) -> Command {
        let words = format!("{verb} {0} -n {0} {flags} --member-kubeconfig", self.name);
        self.hub.kubefan_command(&words).arg(self.member.kubeconfig())
    }

    pub fn join(&self, flags: &str) -> Output {
        self.command("join", flags).run()
    }

    pub fn unjoin(&self) -> Output {
        self.command("unjoin", "").run()
    }

    pub fn record_path(&self) -> String {
        format!("/api/v1/namespaces/{0}/secrets/kubefan-member-{0}", self.name)
    }

    pub fn has_record(&self) -> bool {
        self.hub.get(&self.record_path()).status == 200
    }

    pub fn record(&self) -> Value {
        self.hub.get(&self.record_path()).ok()
    }

    pub fn token(&self) -> String {
        kubeconfig_of(&self.record())["users"][0]["user"]["token"].as_str().unwrap().to_owned()
    }

    /// The member, called with the token that is on record now.
    pub fn account(&self) -> Client {
        self.member.with_token(&self.token())
    }

    fn names(&self, part: &str) -> Vec<String> {
        let mut names = self.member.get(&format!("{part}?labelSelector=kubefan.io/account")).names();
        names.retain(|name| name.starts_with(&format!("kubefan-{}-", self.name)));
        names
    }

    /// Without a viewer's second binding.
    pub fn count(&self, part: &str) -> usize {
        self.names(part).iter().filter(|name| !name.ends_with("-view")).count()
    }

    pub fn is_bound_to_view(&self) -> bool {
        self.names(ACCOUNT_PARTS[1]).iter().any(|name| name.ends_with("-view"))
    }

    pub fn counts(&self) -> [usize; 4] {
        ACCOUNT_PARTS.map(|part| self.count(part))
    }
}

pub fn kubeconfig_of(record: &Value) -> Value {
    serde_json::from_slice(&STANDARD.decode(record["data"]["kubeconfig"].as_str().unwrap()).unwrap()).unwrap()
}

/// The arguments of each kubectl command that the warnings say to run on the member.
pub fn advised_commands(said: &Output) -> Vec<String> {
    let lines = said.stderr.lines().filter_map(|line| Some(line.split_once("run there: kubectl ")?.1));
    lines.flat_map(|line| line.split(" && kubectl ")).map(str::to_owned).collect()
}
