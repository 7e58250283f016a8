//! One real control plane.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;

use crate::etcd::Etcd;
use crate::pki::new_key;
use crate::programs::{self, Version};
use crate::{Authority, Client, Command, Process, Signal, free_port, scratch_folder, wait_for};

const TOKENS: &str = "alice,alice,2,dev\nbob,bob,3,ops\n";

const FLAGS: &str = "
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
    --service-cluster-ip-range=127.77.0.0/16 --kubelet-preferred-address-types=InternalIP
    --tls-cert-file=serving.crt --tls-private-key-file=serving.key --client-ca-file=ca.crt
    --token-auth-file=tokens.csv --authorization-mode=RBAC --allow-privileged
    --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key
    --requestheader-client-ca-file=front-ca.crt --requestheader-allowed-names=front-proxy-client
    --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group
    --requestheader-extra-headers-prefix=X-Remote-Extra-
    --proxy-client-cert-file=front.crt --proxy-client-key-file=front.key
    --enable-priority-and-fairness=false --profiling=false";

/// Types that a tuned control plane reads straight from etcd. The old etcd that the lab gets must report its progress
/// to each watch cache every second, and with sixty caches that is three quarters of an idle control plane's CPU time.
/// The types that tests list and watch keep their caches, and so do custom resources.
const TYPES_WITHOUT_WATCH_CACHE: &str = "
    endpoints limitranges persistentvolumeclaims persistentvolumes podtemplates replicationcontrollers resourcequotas
    serviceaccounts services controllerrevisions.apps daemonsets.apps replicasets.apps statefulsets.apps
    horizontalpodautoscalers.autoscaling cronjobs.batch jobs.batch poddisruptionbudgets.policy
    apiservices.apiregistration.k8s.io certificatesigningrequests.certificates.k8s.io leases.coordination.k8s.io
    endpointslices.discovery.k8s.io runtimeclasses.node.k8s.io priorityclasses.scheduling.k8s.io
    flowschemas.flowcontrol.apiserver.k8s.io prioritylevelconfigurations.flowcontrol.apiserver.k8s.io
    mutatingwebhookconfigurations.admissionregistration.k8s.io validatingwebhookconfigurations.admissionregistration.k8s.io
    validatingadmissionpolicies.admissionregistration.k8s.io validatingadmissionpolicybindings.admissionregistration.k8s.io
    ingressclasses.networking.k8s.io ingresses.networking.k8s.io ipaddresses.networking.k8s.io
    networkpolicies.networking.k8s.io servicecidrs.networking.k8s.io
    clusterrolebindings.rbac.authorization.k8s.io clusterroles.rbac.authorization.k8s.io
    rolebindings.rbac.authorization.k8s.io roles.rbac.authorization.k8s.io
    deviceclasses.resource.k8s.io resourceclaims.resource.k8s.io resourceclaimtemplates.resource.k8s.io
    resourceslices.resource.k8s.io csidrivers.storage.k8s.io csinodes.storage.k8s.io csistoragecapacities.storage.k8s.io
    storageclasses.storage.k8s.io volumeattachments.storage.k8s.io volumeattributesclasses.storage.k8s.io";

/// How to start a [`Cluster`].
#[must_use]
pub struct ClusterConfig {
    name: String,
    version: Version,
    flags: String,
    controllers: Option<String>,
    is_tuned: bool,
    runs_pods: bool,
}

impl ClusterConfig {
    pub fn new(name: &str) -> ClusterConfig {
        ClusterConfig {
            name: name.to_owned(),
            version: Version::Current,
            flags: String::new(),
            controllers: None,
            is_tuned: true,
            runs_pods: false,
        }
    }

    pub fn version(self, version: Version) -> ClusterConfig {
        ClusterConfig { version, ..self }
    }

    /// More flags for kube-apiserver.
    pub fn flags(self, flags: &str) -> ClusterConfig {
        ClusterConfig { flags: format!("{} {flags}", self.flags), ..self }
    }

    /// Also runs kube-controller-manager, with these comma-separated controllers.
    pub fn controllers(self, controllers: &str) -> ClusterConfig {
        ClusterConfig { controllers: Some(controllers.to_owned()), ..self }
    }

    /// For [`crate::Nodes`]: Deployments get pods, pods get tokens, and aggregated servers are called at their endpoints.
    pub fn for_pods(self) -> ClusterConfig {
        let config = self.flags("--enable-aggregator-routing=true").controllers(
            "deployment,replicaset,endpoint,endpointslice,namespace,serviceaccount,serviceaccount-token,root-ca-cert-publisher",
        );
        ClusterConfig { runs_pods: true, ..config }
    }

    /// As in production: with every watch cache, and Go's own settings. It takes more CPU time, also when idle.
    pub fn untuned(self) -> ClusterConfig {
        ClusterConfig { is_tuned: false, ..self }
    }

    pub fn start(self) -> Cluster {
        let [cluster] = Cluster::start_all([self]);
        cluster
    }
}

/// kube-apiserver and etcd, with authorities of their own. Dereferences to its administrator's [`Client`].
///
/// It also knows the bearer tokens `alice` (group `dev`) and `bob` (group `ops`), who have no rights.
pub struct Cluster {
    plan: ClusterConfig,
    admin: Client,
    authority: Authority,
    front_proxy: Authority,
    folder: PathBuf,
    controller_manager: Option<Process>,
    apiserver: Mutex<Process>,
    etcd: Etcd,
}

impl Cluster {
    pub fn start(name: &str) -> Cluster {
        ClusterConfig::new(name).start()
    }

    /// Starts them side by side.
    pub fn start_all<const N: usize>(plans: [ClusterConfig; N]) -> [Cluster; N] {
        plans.map(Cluster::launch).map(|mut cluster| {
            cluster.wait_ready();
            cluster.controller_manager = cluster.plan.controllers.as_ref().map(|names| cluster.run_controllers(names));
            cluster
        })
    }

    fn launch(plan: ClusterConfig) -> Cluster {
        let folder = scratch_folder(&plan.name);
        let [authority, front_proxy] = ["ca", "front-ca"].map(|role| Authority::new(&format!("{}-{role}", plan.name)));
        write_credentials(&folder, &authority, &front_proxy);
        let admin = Client::new(free_port(), &authority.pem());
        let admin = admin.with_certificate(authority.client("admin", Some("system:masters")));
        let etcd = Etcd::start_with(&found(programs::kubernetes(plan.version)).etcd, plan.is_tuned);
        let apiserver = Mutex::new(run_apiserver(&plan, &folder, admin.port(), &etcd));
        Cluster { plan, admin, authority, front_proxy, folder, controller_manager: None, apiserver, etcd }
    }

    fn wait_ready(&self) {
        let answers = |path: &&str| self.try_get(path).is_ok_and(|reply| reply.status == 200);
        let paths = [
            "/readyz",
            "/api/v1/namespaces/default",
            "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication",
        ];
        self.apiserver().wait_until("become ready", || paths.iter().all(answers));
    }

    /// Runs kube-controller-manager with these comma-separated controllers, until the result is dropped.
    pub fn run_controllers(&self, names: &str) -> Process {
        Command::new(found(programs::controller_manager(self.plan.version)))
            .words(&format!("--controllers={names} --secure-port=0 --leader-elect=false --kube-api-qps=500"))
            .words("--kube-api-burst=500 --service-account-private-key-file=accounts.key --root-ca-file=ca.crt")
            .arg("--kubeconfig")
            .arg(self.kubeconfig())
            .folder(&self.folder)
            .tuned_for_go()
            .spawn()
    }

    pub fn name(&self) -> &str {
        &self.plan.name
    }

    /// Signs its serving certificate and its users' certificates.
    pub fn authority(&self) -> &Authority {
        &self.authority
    }

    /// Signs the certificate, for `front-proxy-client`, with which it calls aggregated servers.
    pub fn front_proxy_authority(&self) -> &Authority {
        &self.front_proxy
    }

    /// The files that kube-apiserver's flags name. It follows changes to `ca.crt` and `front-ca.crt`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A user with a client certificate and no rights.
    pub fn user(&self, name: &str) -> Client {
        self.with_certificate(self.authority.client(name, None))
    }

    /// A client with a new token of a ServiceAccount that exists.
    #[track_caller]
    pub fn service_account(&self, namespace: &str, name: &str) -> Client {
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let granted = self.create(&path, &json!({"spec": {"expirationSeconds": 30 * 24 * 3600}}));
        self.with_token(granted["status"]["token"].as_str().expect("a token"))
    }

    /// Waits until an APIService answers and is in discovery.
    #[track_caller]
    pub(crate) fn wait_until_routing(&self, group: &str, version: &str) {
        let aggregated =
            self.with_header("accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
        wait_for(&format!("{} to route {group}", self.name()), || {
            let answers = self.get(&format!("/apis/{group}/{version}")).status == 200;
            let discovery = aggregated.get("/apis").ok();
            let listed = discovery["items"].as_array().into_iter().flatten();
            let mut current = listed.filter(|item| item["versions"][0]["freshness"] == "Current");
            if answers && current.any(|item| item["metadata"]["name"] == group) {
                return Ok(());
            }
            // A change makes the aggregator look again at once, not after its back-off.
            let touch = json!({"metadata": {"annotations": {"lab/touched": jiff::Timestamp::now().to_string()}}});
            let path = format!("/apis/apiregistration.k8s.io/v1/apiservices/{version}.{group}");
            // The APIService may not have been registered yet.
            let patcher = self.with_header("content-type", "application/merge-patch+json");
            Err(patcher.send("PATCH", &path, touch.to_string()).json()["status"].to_string())
        });
    }

    /// Kills kube-apiserver, so that connections are refused. Its data stays.
    pub fn stop(&self) {
        self.apiserver().kill();
    }

    /// Starts kube-apiserver again on the same port and data, stopping it first if it runs.
    pub fn restart(&self) {
        self.stop();
        *self.apiserver() = run_apiserver(&self.plan, &self.folder, self.port(), &self.etcd);
        self.wait_ready();
    }

    /// Suspends kube-apiserver: connections are accepted and never answered.
    pub fn freeze(&self) {
        self.apiserver().signal(Signal::STOP);
    }

    pub fn thaw(&self) {
        self.apiserver().signal(Signal::CONT);
    }

    /// Compacts etcd's history. Old versions expire at once only with `--watch-cache=false`.
    pub fn compact(&self) {
        self.etcd.compact();
    }

    /// kube-apiserver's log since it last started.
    pub fn log(&self) -> String {
        self.apiserver().stderr()
    }

    pub fn apiserver(&self) -> MutexGuard<'_, Process> {
        self.apiserver.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Deref for Cluster {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}

fn found<T>(program: anyhow::Result<T>) -> T {
    program.unwrap_or_else(|error| panic!("{error:#}"))
}

fn write_credentials(folder: &Path, authority: &Authority, front_proxy: &Authority) {
    let serving = authority.server(&[]);
    let front = front_proxy.client("front-proxy-client", None);
    let accounts = new_key();
    let files = [
        ("ca.crt", authority.pem()),
        ("serving.crt", serving.certificate),
        ("serving.key", serving.key),
        ("front-ca.crt", front_proxy.pem()),
        ("front.crt", front.certificate),
        ("front.key", front.key),
        ("accounts.key", accounts.serialize_pem()),
        ("accounts.pub", accounts.public_key_pem()),
        ("tokens.csv", TOKENS.to_owned()),
    ];
    for (name, content) in files {
        fs::write(folder.join(name), content).expect("a file in the scratch folder");
    }
}

fn run_apiserver(plan: &ClusterConfig, folder: &Path, port: u16, etcd: &Etcd) -> Process {
    let command = Command::new(found(programs::kubernetes(plan.version)).apiserver)
        .words(FLAGS)
        .words(if plan.runs_pods { "" } else { "--disable-admission-plugins=ServiceAccount" })
        .words(&format!("--secure-port={port} --service-account-issuer=https://localhost:{port}"))
        .words(&format!("--etcd-servers={} {}", etcd.url(), plan.flags))
        .folder(folder);
    if !plan.is_tuned {
        return command.spawn();
    }

    let sizes: Vec<_> = TYPES_WITHOUT_WATCH_CACHE.split_whitespace().map(|name| format!("{name}#0")).collect();
    command.arg(format!("--watch-cache-sizes={}", sizes.join(","))).tuned_for_go().spawn()
}
