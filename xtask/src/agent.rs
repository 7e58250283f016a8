//! An agent whose manifests are applied on its member. The lab has no kubelet, so it runs the pod's command itself.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::{Client, Cluster, Command, Process, kubefan};

pub struct Agent {
    /// As the member stores it.
    pub deployment: Value,
    /// The pod's kubeconfig for the hub.
    pub kubeconfig: Value,
    /// The hub, called with the agent's token.
    pub hub: Client,
    /// The member, called as the pod's ServiceAccount.
    pub member: Client,
}

impl Agent {
    /// Runs `kubefan join --agent --print` with these further words, which begin with the name, and applies what it prints.
    #[track_caller]
    pub fn join(hub: &Client, member: &Cluster, words: &str) -> Agent {
        Agent::apply(hub, member, &hub.kubefan(&format!("join {words} --agent --image kubefan --print")).ok())
    }

    #[track_caller]
    pub fn apply(hub: &Client, member: &Cluster, manifests: &str) -> Agent {
        // Two runs of kubectl would both try to create the namespace.
        static APPLYING: Mutex<()> = Mutex::new(());
        let _turn = APPLYING.lock().unwrap_or_else(PoisonError::into_inner);
        let applied = member.kubectl_command("apply --validate=false -o json -f -").stdin(manifests).run().json();
        let deployment = applied["items"].as_array().into_iter().flatten().find(|it| it["kind"] == "Deployment");
        Agent::of(hub, member, deployment.expect("a Deployment").clone())
    }

    #[track_caller]
    pub fn of(hub: &Client, member: &Cluster, deployment: Value) -> Agent {
        let text = |value: &Value| value.as_str().expect("a string").to_owned();
        let namespace = text(&deployment["metadata"]["namespace"]);
        let pod = &deployment["spec"]["template"]["spec"];
        let secret = text(&pod["volumes"][0]["secret"]["secretName"]);
        let secret = member.get(&format!("/api/v1/namespaces/{namespace}/secrets/{secret}")).ok();
        let kubeconfig = STANDARD.decode(text(&secret["data"]["kubeconfig"])).expect("base64");
        let kubeconfig: Value = serde_json::from_slice(&kubeconfig).expect("JSON");
        Agent {
            hub: hub.with_token(&text(&kubeconfig["users"][0]["user"]["token"])),
            member: member.service_account(&namespace, &text(&pod["serviceAccountName"])),
            kubeconfig,
            deployment,
        }
    }

    pub fn container(&self) -> &Value {
        &self.deployment["spec"]["template"]["spec"]["containers"][0]
    }

    /// The pod's command, with files in place of its volume and its token.
    pub fn command(&self, kubeconfig: PathBuf) -> Command {
        let arguments = self.container()["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let command = arguments.filter(|it| !it.starts_with("--kubeconfig=")).fold(kubefan(""), Command::arg);
        command.arg("--kubeconfig").arg(kubeconfig).arg("--member-kubeconfig").arg(self.member.kubeconfig())
    }

    pub fn spawn(&self) -> Process {
        self.spawn_dialing(&self.hub)
    }

    /// At another address of the hub, or at a replica's own.
    pub fn spawn_dialing(&self, address: &Client) -> Process {
        self.command(address.with_user_of(&self.hub).kubeconfig()).spawn()
    }
}
