// Requests to the page's server, which proxies them to kubefan with the user's own credentials. It confines
// them to the fleet or member of the user's context, and repeats those that kubefan answers with Retry-After.

/** @import { ResourceType } from "./types.js" */
import { narrowing } from "./address.js";

export const KUBEFAN = "/apis/proxy.kubefan.io/v1alpha1";
const FLEET = `${KUBEFAN}/fleets/all/proxy`;

export class ApiError extends Error {
  /**
   * @param {number} code Zero when no answer came.
   * @param {string} message
   * @param {number} retryAfter The seconds that the server asked to be left alone.
   */
  constructor(code, message, retryAfter = 0) {
    super(message);
    this.code = code;
    this.retryAfter = retryAfter;
  }
}

/**
 * Moves the token from the address to local storage. A cookie would not do, since the browser would send it to every
 * other port of this machine.
 */
export async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [token, ticket] = [given.get("token"), given.get("ticket")];
  if (token || ticket) history.replaceState(null, "", location.pathname + location.search);
  if (token) localStorage.setItem("token", token);
  if (ticket) {
    const response = await fetch("/token", { headers: { Authorization: `Bearer ${ticket}` } });
    if (response.ok) localStorage.setItem("token", await response.text());
  }
}

/**
 * @param {string} path
 * @param {Record<string, string>} query Empty values are left out.
 * @param {AbortSignal} signal
 */
export async function request(path, query, signal, accept = "application/json") {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  const headers = {
    Accept: accept,
    Authorization: `Bearer ${localStorage.getItem("token")}`,
    "Page-Narrowing": String(new URLSearchParams(narrowing())),
  };
  const response = await fetch(`${path}?${search}`, { headers, signal }).catch(() => {
    throw new ApiError(0, "The page's server does not answer. Is kubefan ui still running?");
  });
  if (response.ok) return response;
  const status = await response.json().catch(() => null);
  throw new ApiError(response.status, status?.message ?? response.statusText, Number(response.headers.get("Retry-After")) || 0);
}

/**
 * @template T
 * @param {string} path @param {Record<string, string>} query @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(path, query, signal) {
  return (await request(path, query, signal)).json();
}

/**
 * Yields the whole lines of a stream, as many at a time as have arrived, and the start of the next one.
 * @param {Response} response
 */
export async function* lines(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const complete = chunk.value.split("\n");
    complete[0] = rest + complete[0];
    rest = complete.pop() ?? "";
    yield { complete, rest };
  }
}

/** @param {Pick<ResourceType, "group" | "version" | "plural" | "namespaced">} type @param {string} namespace */
export function collection({ group, version, plural, namespaced }, namespace) {
  const scope = namespaced && namespace ? ["namespaces", namespace] : [];
  const segments = [...(group ? ["apis", group] : ["api"]), version, ...scope, plural];
  return `${FLEET}/${segments.map(encodeURIComponent).join("/")}`;
}

/** The texts of its Warning header. @param {Response} response */
export function warningsOf({ headers }) {
  const quoted = (headers.get("Warning") ?? "").matchAll(/"((?:[^"\\]|\\.)*)"/g);
  return [...quoted].map(([, text = ""]) => text.replace(/\\(.)/g, "$1"));
}
