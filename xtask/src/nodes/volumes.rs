//! The files that a kubelet adds to a container. They are written once, before it starts.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{elements, text};
use crate::{Client, wait_for};

type Files = Vec<(String, Vec<u8>)>;

/// Returns where the volume claim is to be mounted, if the pod has one.
pub fn write<'a>(cluster: &Client, pod: &'a Value, root: &Path) -> Option<&'a str> {
    let mut claim_path = None;
    let api = cluster.at(&format!("/api/v1/namespaces/{}", text(&pod["metadata"]["namespace"])));
    let mut files: Files = vec![("/etc/hosts".to_owned(), b"127.0.0.1 localhost\n".to_vec())];
    for mount in elements(&pod["spec"]["containers"][0]["volumeMounts"]) {
        let volume = elements(&pod["spec"]["volumes"]).find(|it| it["name"] == mount["name"]).expect("the volume");
        let content: Files = match (volume.get("secret"), volume.get("projected")) {
            (Some(secret), _) => of_secret(&api, text(&secret["secretName"])),
            (_, Some(projected)) => elements(&projected["sources"]).flat_map(|it| projection(&api, pod, it)).collect(),
            _ if volume["persistentVolumeClaim"].is_object() => {
                claim_path = Some(text(&mount["mountPath"]));
                continue;
            }
            _ => panic!("the lab cannot mount {volume}"),
        };
        files.extend(content.into_iter().map(|(name, bytes)| (format!("{}/{name}", text(&mount["mountPath"])), bytes)));
    }
    for (path, bytes) in files {
        let path = root.join(path.trim_start_matches('/'));
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, bytes)).expect("a volume's file");
    }
    claim_path
}

fn of_secret(api: &Client, name: &str) -> Files {
    let secret = existing(api, &format!("/secrets/{name}"));
    let data = secret["data"].as_object().into_iter().flatten();
    data.map(|(key, value)| (key.clone(), STANDARD.decode(text(value)).expect("base64"))).collect()
}

fn projection(api: &Client, pod: &Value, source: &Value) -> Files {
    let file = |item: &Value, content: &str| (text(&item["path"]).to_owned(), content.as_bytes().to_vec());
    if let Some(token) = source.get("serviceAccountToken") {
        let owner =
            json!({"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]});
        let request = json!({"spec": {"expirationSeconds": token["expirationSeconds"], "boundObjectRef": owner}});
        let granted =
            api.create(&format!("/serviceaccounts/{}/token", text(&pod["spec"]["serviceAccountName"])), &request);
        vec![file(token, text(&granted["status"]["token"]))]
    } else if let Some(map) = source.get("configMap") {
        let stored = existing(api, &format!("/configmaps/{}", text(&map["name"])));
        elements(&map["items"]).map(|item| file(item, text(&stored["data"][text(&item["key"])]))).collect()
    } else {
        let items = source["downwardAPI"]["items"].as_array().expect("a token, a ConfigMap or the downward API");
        items.iter().map(|item| file(item, field(pod, &item["fieldRef"]))).collect()
    }
}

/// A controller may not have made it yet.
fn existing(api: &Client, path: &str) -> Value {
    wait_for(path, || Some(api.get(path)).filter(|reply| reply.status == 200).ok_or("absent")).json()
}

pub fn field<'a>(pod: &'a Value, field_ref: &Value) -> &'a str {
    text(text(&field_ref["fieldPath"]).split('.').fold(pod, |object, key| &object[key]))
}
