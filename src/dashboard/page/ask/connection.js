// Signs in, and connects this window to the shared worker.

/** @import { Change } from "./answer.js" */
/** @import { WindowMessage } from "./worker.js" */

/** @param {(key: string, change: Change) => void} receive @returns {Promise<(message: WindowMessage) => void>} */
export async function connect(receive) {
  const token = await signIn();
  // Each run of `kubefan ui` has a worker of its own, since the code of an earlier one may still be running.
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(token));
  const { port } = new SharedWorker(workerUrl(), { type: "module", name: new Uint32Array(digest, 0, 2).join() });
  port.onmessage = ({ data }) => receive(data.key, data.change);

  const lock = crypto.randomUUID();
  await new Promise((held) => navigator.locks.request(lock, () => new Promise(() => held(undefined))));
  port.postMessage({ token, lock });
  return (message) => port.postMessage(message);
}

/** @returns {string} */
function workerUrl() {
  const url = "/ask/worker.js";
  return Reflect.get(window, "trustedTypes")?.createPolicy("worker", { createScriptURL: () => url }).createScriptURL(url) ?? url;
}

/**
 * Moves the token from the address to local storage. A cookie would not do, since the browser would send it to every
 * other port of this machine.
 */
async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  const token = given.get("token");
  const ticket = given.get("ticket");
  if (token || ticket) history.replaceState(null, "", location.pathname + location.search);
  if (token) localStorage.setItem("token", token);
  if (ticket) {
    const response = await fetch("/token", { headers: { Authorization: `Bearer ${ticket}` } });
    if (response.ok) localStorage.setItem("token", await response.text());
  }

  // Pasting the address of a new run into an open tab changes only the fragment, which loads nothing by itself.
  addEventListener("hashchange", () => location.reload());
  addEventListener("storage", ({ key }) => key === "token" && location.reload());
  return localStorage.getItem("token") ?? "";
}
