// The namespaces to which the user's grants limit her. A view of all namespaces would be refused, so each begins in one.

import { changed, go, parameter } from "./address.js";
import { get } from "./api.js";

/** Empty if no grant limits her. @type {string[]} */
export let ownNamespaces = [];

/** The one that she last looked at. */
let current = "";

export async function loadOwnNamespaces() {
  try {
    ownNamespaces = await get("/data/namespaces", {}, new AbortController().signal);
  } catch {
    // The view's own request fails in the same way, and shows the cause.
  }
}

/** Adds one of her namespaces to an address that has none. Returns whether it did. */
export function enterOwnNamespace() {
  const given = parameter("namespace");
  if (ownNamespaces.includes(given)) current = given;
  const namespace = current || ownNamespaces[0];
  if (given || !namespace) return false;
  go(changed({ namespace }), { replace: true });
  return true;
}
