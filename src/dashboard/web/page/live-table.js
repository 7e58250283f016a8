// One type's rows, kept current: list, then watch from the list's version.

/** @import { Column, Omissions, Metadata, Status, Table } from "./types.js" */
import { ApiError, omissionsOf, lines, request } from "./api.js";
import { honourRetryAfter } from "./tasks.js";

const AS_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io";
const PAGE_SIZE = "5000";

/** No event says that a slow but ready member has recovered, so a partial list is read again after this long. */
const PARTIAL_SECONDS = "15";

/** @typedef {{ key: string, metadata: Metadata, cells: Map<string, string>, text: string }} Row */

export class LiveTable {
  /** @type {Map<string, Row>} */
  rows = new Map();
  /** By name, with the length of the longest cell. @type {Map<string, Column & { characters: number }>} */
  columns = new Map();
  /** @type {Omissions} */
  omissions = { missing: {}, warnings: [] };
  /** Only the first Table of a watch names its columns. @type {Column[]} */
  #layout = [];

  /**
   * Calls `changed` once the list is complete, and after each change. Returns when the list must be read again.
   * @param {string} path @param {string} labelSelector @param {AbortSignal} signal @param {() => void} changed
   */
  async follow(path, labelSelector, signal, changed) {
    const resourceVersion = await this.#list(path, labelSelector, signal);
    changed();
    const timeoutSeconds = Object.keys(this.omissions.missing).length > 0 ? PARTIAL_SECONDS : "";
    const query = { labelSelector, resourceVersion, timeoutSeconds, watch: "true" };
    try {
      for await (const batch of lines(await request(path, query, signal, AS_TABLE))) {
        for (const line of batch.filter(Boolean)) this.#apply(JSON.parse(line));
        changed();
      }
    } catch (error) {
      // Some types, such as metrics, cannot be watched, and a busy server may refuse a watch and still answer a list.
      // Any other failure is reported by the next list.
      if (!(error instanceof ApiError && [403, 429].includes(error.code))) return;
      this.omissions.warnings.push(`The table is not live, and is read again every few seconds: ${error.message}`);
      changed();
      await honourRetryAfter(error, signal);
    }
  }

  /** @param {string} path @param {string} labelSelector @param {AbortSignal} signal */
  async #list(path, labelSelector, signal) {
    let [version, next] = ["", ""];
    do {
      const response = await request(path, { labelSelector, limit: PAGE_SIZE, continue: next }, signal, AS_TABLE);
      /** @type {Table} */
      const page = await response.json();
      if (!next) [this.omissions, version] = [omissionsOf(response), page.metadata.resourceVersion ?? ""];
      for (const row of this.#read(page)) this.rows.set(row.key, row);
      next = page.metadata.continue ?? "";
    } while (next);
    return version;
  }

  /** @param {{ type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK", object: Table } | { type: "ERROR", object: Status }} event */
  #apply({ type, object }) {
    if (type === "ERROR") throw new ApiError(object.code, object.message);
    for (const row of this.#read(object)) {
      if (type === "DELETED") this.rows.delete(row.key);
      else if (type !== "BOOKMARK") this.rows.set(row.key, row);
    }
  }

  /** @param {Table} table @returns {Row[]} */
  #read(table) {
    if (table.columnDefinitions?.length) this.#layout = table.columnDefinitions;
    const columns = this.#layout.map((definition) => {
      const column = this.columns.get(definition.name) ?? { ...definition, characters: 0 };
      this.columns.set(column.name, column);
      return column;
    });
    return (table.rows ?? []).map((row) => {
      const metadata = row.object?.metadata ?? { name: String(row.cells?.[0]) };
      const cells = new Map();
      for (const [index, column] of columns.entries()) {
        const value = row.cells?.[index] ?? "";
        const text = typeof value === "string" ? value : JSON.stringify(value);
        column.characters = Math.max(column.characters, text.length);
        cells.set(column.name, text);
      }
      const key = `${metadata.namespace ?? ""} ${metadata.name}`;
      return { key, metadata, cells, text: [key, ...cells.values()].join(" ").toLowerCase() };
    });
  }
}
