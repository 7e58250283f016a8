// Lists, watches and informs on a namespace's ConfigMaps, and prints a line of JSON for each thing that it sees.
import { CoreV1Api, KubeConfig, Watch, makeInformer } from "@kubernetes/client-node";

const namespace = process.env.NAMESPACE;
const path = `/api/v1/namespaces/${namespace}/configmaps`;
const config = new KubeConfig();
config.loadFromDefault();
const list = () => config.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace });

function print(what, { metadata, data }) {
  console.log(JSON.stringify({ what, name: metadata.name, uid: metadata.uid, data }));
}

function fail(error) {
  console.error(error);
  process.exit(1);
}

const listed = await list();
listed.items.forEach((item) => print("list", item));
const { resourceVersion } = listed.metadata;
await new Watch(config).watch(path, { resourceVersion }, (type, object) => print(`watch ${type}`, object), fail);

const informer = makeInformer(config, path, list);
for (const verb of ["add", "update", "delete"]) informer.on(verb, (object) => print(`informer ${verb}`, object));
informer.on("error", fail);
await informer.start();
console.error("started");
