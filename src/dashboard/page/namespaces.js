// Where a user begins whom her grants limit to some namespaces. A view of all namespaces would be refused.

import { changed, go, parameter } from "./address.js";

/** The one that she last looked at. */
let current = "";

/** Adds one of her namespaces to an address that has none. @param {string[]} own */
export function enterOwnNamespace(own) {
  const given = parameter("namespace");
  if (own.includes(given)) current = given;
  const namespace = current || own[0];
  if (!given && namespace) go(changed({ namespace }), { replace: true });
}
