// The objects of the usual types whose name, image, address or host holds a text, as `kubefan find` finds them.

/** @import { View } from "../parts/frame.js" */
import { parameter } from "../address.js";
import { ask } from "../ask/ask.js";
import { currentLackOf, isPartial } from "../fleet.js";
import { plural } from "../format.js";
import { namespaceField, toolbar } from "../parts/controls.js";
import { quiet, section } from "../parts/facts.js";
import { foundTable } from "../parts/found.js";
import { missingNamespace } from "../parts/namespace-check.js";
import { empty, waiting } from "../parts/states.js";

/** @returns {View} */
export function searchView() {
  const text = parameter("find");
  const tools = toolbar(namespaceField());
  if (!text) return { answers: [], tools, body: empty("Search the fleet", "Type part of a name, an image, an address or a host, and press Enter.") };
  const answer = ask("Search", { text, namespace: parameter("namespace") });
  const found = answer.summary;
  if (!found) return { answers: [answer], tools, body: waiting(answer) };

  const lack = currentLackOf(found.coverage);
  const table = foundTable(found);
  const title = isPartial(lack) ? "Nothing found in what could be searched" : "Nothing found";
  const body = table
    ? section("Results", quiet(`${plural(found.total, "object")} with “${text}”`), table)
    : empty(title, missingNamespace(), quiet("The usual types were searched. Resources can query any type."));
  return { answers: [answer], lack, tools, body };
}
