// One type's rows, kept current: list, then watch from the list's version.

/** @import { Column, Omissions, Outcome, Metadata, Status, Table } from "./types.js" */
/** @import { Cell } from "./cells.js" */
import { ApiError, lines, request, warningsOf } from "./api.js";
import { readCell } from "./cells.js";
import { honourRetryAfter, pause } from "./tasks.js";

const AS_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io";
const PAGE_SIZE = "5000";

/** A list that no watch can keep current is read again after this long: a partial one, a sorted one or a count. */
const RELIST_SECONDS = 15;

/**
 * `metadata` is absent from the rows of a count.
 * @typedef {{ key: string, metadata?: Metadata, cells: Map<string, Cell>, text: string }} Row
 * @typedef {{ labelSelector: string, fieldSelector: string }} Selectors
 */

export class LiveTable {
  /** In the server's order. @type {Map<string, Row>} */
  rows = new Map();
  /** By id, with the length of the longest cell. @type {Map<string, Column & { id: string, characters: number }>} */
  columns = new Map();
  /** @type {Omissions} */
  omissions = { missing: {}, warnings: [] };
  /** The server refused to watch this query. */
  isPolled = false;
  /** Only the first Table of a watch names its columns. @type {Column[]} */
  #layout = [];

  /**
   * Calls `changed` once the list is complete, and after each change. Returns when the list must be read again.
   * @param {string} path @param {Selectors} selectors @param {AbortSignal} signal @param {() => void} changed
   */
  async follow(path, selectors, signal, changed) {
    const resourceVersion = await this.#list(path, selectors, signal);
    changed();
    const timeoutSeconds = Object.keys(this.omissions.missing).length > 0 ? String(RELIST_SECONDS) : "";
    const query = { ...selectors, resourceVersion, timeoutSeconds, outcome: "true", watch: "true", allowWatchBookmarks: "true" };
    try {
      for await (const { complete } of lines(await request(path, query, signal, AS_TABLE))) {
        if (!complete.filter(Boolean).every((line) => this.#apply(JSON.parse(line)))) return;
        changed();
      }
    } catch (error) {
      // Some types, such as metrics, cannot be watched, and a busy server may refuse a watch and still answer a list.
      // Any other failure is reported by the next list.
      if (!(error instanceof ApiError && [400, 403, 429].includes(error.code))) return;
      this.isPolled = error.code === 400;
      if (!this.isPolled) this.omissions.warnings.push(`The table is not live, and is read again every few seconds: ${error.message}`);
      changed();
      await (this.isPolled ? pause(1000 * RELIST_SECONDS, signal) : honourRetryAfter(error, signal));
    }
  }

  /** @param {string} path @param {Selectors} selectors @param {AbortSignal} signal */
  async #list(path, selectors, signal) {
    let [version, next] = ["", ""];
    do {
      const response = await request(path, { ...selectors, limit: PAGE_SIZE, continue: next, outcome: "true" }, signal, AS_TABLE);
      /** @type {Table} */
      const page = await response.json();
      if (!next) {
        this.omissions = { ...lackedBy(page.outcome), warnings: warningsOf(response) };
        version = page.metadata.resourceVersion ?? "";
      }
      for (const row of this.#read(page)) this.rows.set(row.key, row);
      next = page.metadata.continue ?? "";
    } while (next);
    return version;
  }

  /**
   * Returns false if the event names a missing cluster that the list had.
   * @param {{ type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK", object: Table } | { type: "ERROR", object: Status }} event
   */
  #apply({ type, object }) {
    if (type === "ERROR") throw new ApiError(object.code, object.message);
    const rows = this.#read(object);
    if (type === "BOOKMARK") {
      const { missing } = lackedBy(JSON.parse(object.metadata.annotations?.["kubefan.io/outcome"] ?? "null"));
      return Object.keys(missing).every((name) => Object.hasOwn(this.omissions.missing, name));
    }
    for (const row of rows) {
      if (type === "DELETED") this.rows.delete(row.key);
      else this.rows.set(row.key, row);
    }
    return true;
  }

  /** @param {Table} table @returns {Row[]} */
  #read(table) {
    if (table.columnDefinitions?.length) this.#layout = table.columnDefinitions;
    const columns = this.#layout.map((definition, index) => {
      // A CRD may name a column as one of ours is named.
      const namesakes = this.#layout.slice(0, index).filter(({ name }) => name === definition.name).length;
      const id = namesakes ? `${definition.name}#${namesakes + 1}` : definition.name;
      const column = this.columns.get(id) ?? { ...definition, id, characters: 0 };
      this.columns.set(id, column);
      return column;
    });
    return (table.rows ?? []).map((row) => {
      const metadata = row.object?.metadata?.name ? row.object.metadata : undefined;
      const texts = columns.map((_, index) => row.cells?.[index] ?? "").map((it) => (typeof it === "string" ? it : JSON.stringify(it)));
      const object = { created: Date.parse(metadata?.creationTimestamp ?? ""), isRunning: texts.includes("Running") };
      const cells = new Map();
      for (const [index, column] of columns.entries()) {
        const text = texts[index] ?? "";
        column.characters = Math.max(column.characters, text.length);
        cells.set(column.id, readCell(text, column, object));
      }
      const key = metadata ? `${metadata.namespace ?? ""} ${metadata.name}` : JSON.stringify(texts);
      return { key, metadata, cells, text: [metadata?.namespace, ...texts].join(" ").toLowerCase() };
    });
  }
}

/** A member's own API gives no outcome. @param {Outcome | null | undefined} outcome @returns {Omit<Omissions, "warnings">} */
function lackedBy(outcome) {
  if (!outcome) return { missing: {} };
  const silent = outcome.clusters.filter(({ reason }) => reason !== "Answered" && reason !== "NotServed");
  const old = silent.filter(({ reason }) => reason === "LastKnown");
  const causes = silent.map((it) => [it.name, old.includes(it) ? `${it.message} (its last known state is shown)` : it.message]);
  return {
    selected: outcome.clusters.map(({ name }) => name),
    missing: Object.fromEntries(causes),
    lastKnown: Object.fromEntries(old.map(({ name, lastSeen = "" }) => [name, lastSeen])),
  };
}
