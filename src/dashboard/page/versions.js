// Names the versions of a workload's copies.

import { tag } from "./format.js";

/**
 * Returns a function that names one copy's version. The images that all copies share are left out, unless that leaves none.
 * @param {string[][]} all The images of each copy.
 * @param {(image: string) => string} [name]
 */
export function versionNamer(all, name = tag) {
  const lists = all.filter((images) => images.length > 0);
  const shared = new Set(lists[0]?.filter((image) => lists.every((images) => images.includes(image))));
  const differing = [...new Set(lists.flat())].filter((image) => !shared.has(image));
  // Two images may differ in their registry alone.
  const isAmbiguous = new Set(differing.map(name)).size < differing.length;
  return (/** @type {string[]} */ images) => {
    const own = images.filter((image) => !shared.has(image));
    return own.length > 0 ? own.map((image) => (isAmbiguous ? image : name(image))).join(", ") : images.map(name).join(", ");
  };
}

/** The items by a key, the largest group first. @template T, K @param {T[]} items @param {(item: T) => K} keyOf @returns {Map<K, T[]>} */
export function largestFirst(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return new Map([...groups].sort((left, right) => right[1].length - left[1].length));
}
