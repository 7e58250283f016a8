// A namespace that does not exist lists as empty. So a view that has found nothing in one asks whether it exists.

import { link, parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { currentLackOf, isPartial } from "../fleet.js";
import { notice } from "./states.js";

/** Returns a notice only if it is known that no cluster that answers has the address's namespace. */
export function missingNamespace() {
  const [name = "", cluster] = parameter("namespace").split("@");
  if (!name) return null;
  const labels = [`kubernetes.io/metadata.name=${name}`, cluster && `kubefan.io/cluster=${cluster}`].filter(Boolean).join();
  const { summary, rows } = ask("Table", { type: "namespaces", namespace: "", labels, query: "" });
  if (!summary || rows.size > 0) return null;
  const clusters = isPartial(currentLackOf(summary.coverage)) ? "No cluster that answers" : "No cluster";
  return notice(`${clusters} has a namespace called “${name}”. `, link({ namespace: "" }, {}, "Show all namespaces"));
}
