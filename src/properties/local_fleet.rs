//! A server in this process, whose members are `/0`, `/1` and so on of one router. The even ones have the label `env`.

use std::time::Duration;

use axum::body::Body;
use http::{Request, Uri};
use serde_json::{Value, json};

use crate::client::{Endpoint, RequestClass, Transport};
use crate::members::{Access, Record, Registry};
use crate::server::{LocalConfig, LocalServer};

pub async fn start(members: usize, router: axum::Router) -> Transport {
    let [only] = start_replicas(members, router).await;
    only
}

/// They share nothing but the members.
pub async fn start_replicas<const N: usize>(members: usize, router: axum::Router) -> [Transport; N] {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    let replicas = futures::future::join_all((0..N).map(|_| start_server(members, address))).await;
    replicas.try_into().ok().unwrap()
}

async fn start_server(members: usize, address: std::net::SocketAddr) -> Transport {
    let record = |index| Record {
        name: format!("m{index}"),
        source: "test",
        origin: String::new(),
        labels: (index % 2 == 0).then(|| ("env".to_owned(), format!("e{index}"))).into_iter().collect(),
        created: None,
        alias_of: None,
        access: Access::Owner,
        connection: Ok(Endpoint::new(format!("http://{address}/{index}").parse().unwrap()).into()),
    };
    let registry = Registry::new(None);
    registry.publish("test", (0..members).map(record).collect());
    registry.settled().await;
    let config = LocalConfig {
        history: None,
        ports: vec![0],
        member_timeout: Duration::from_secs(60),
        memory_budget: usize::MAX,
        allow_writes: false,
        health_rules: Default::default(),
        kubectl: String::new(),
    };
    Transport::new(&LocalServer::start(config, registry).unwrap().endpoint).unwrap()
}

/// Of a member that serves pods alone.
pub fn discovery(uri: &Uri) -> String {
    let pods = json!({"name": "pods", "kind": "Pod", "namespaced": true, "verbs": ["list"]});
    match uri.path().split('/').collect::<Vec<_>>()[..] {
        ["", _, "api"] => json!({"kind": "APIVersions", "versions": ["v1"]}),
        ["", _, "api", "v1"] => json!({"resources": [pods]}),
        _ => json!({"kind": "APIGroupList"}),
    }
    .to_string()
}

/// From the fleet view.
pub async fn get(kubefan: &Transport, path: &str, accept: &str) -> Value {
    let request =
        Request::get(format!("/apis/proxy.kubefan.io/v1alpha1/fleets/all/proxy{path}")).header("accept", accept);
    let response = kubefan.send(request.body(Body::empty()).unwrap(), RequestClass::Regular).await.unwrap();
    serde_json::from_slice(&axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap()).unwrap()
}
