
// What has been made of what. `lineage.rs` writes the links and the notes.

/**
 * All that is known by key.
 * @typedef {object} Lineage
 * @property {Map<string, string[]>} parents
 * @property {Map<string, string[]>} children
 * @property {Map<string, string[]>} notes
 */

/** @type {Map<Element, Lineage>} */
const lineages = new Map();

/**
 * @template T
 * @param {Map<string, T[]>} lists
 * @param {string} key
 * @param {T} item
 */
function append(lists, key, item) {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** @param {HTMLDetailsElement} details */
function lineageOf(details) {
  const known = lineages.get(details);
  if (known) return known;
  /** @type {Lineage} */
  const lineage = { parents: new Map(), children: new Map(), notes: new Map() };
  const holder = Object.assign(document.createElement("div"), { innerHTML: packed.get(details) });
  const [store] = all(holder, "[data-links]");
  const links = store.dataset.links?.split(" ") ?? [];
  for (let at = 1; at < links.length; at += 2) {
    append(lineage.children, links[at - 1], links[at]);
    append(lineage.parents, links[at], links[at - 1]);
  }
  for (const note of all(store, "p")) {
    for (const key of note.dataset.about?.split(" ") ?? []) append(lineage.notes, key, note.textContent ?? "");
  }
  lineages.set(details, lineage);
  return lineage;
}

/**
 * The keys, and all that some links lead to from them.
 * @param {string[]} keys
 * @param {Map<string, string[]>} links
 */
function closure(keys, links) {
  const found = new Set(keys);
  for (const key of found) links.get(key)?.forEach((next) => found.add(next));
  return found;
}

/**
 * What a key has become, and with that what it has come from, the oldest first. A register stands for its defs.
 * @param {Lineage} lineage
 * @param {string} key
 */
function relatives({ parents, children }, key) {
  const start = key.startsWith("r") ? [key, ...(parents.get(key) ?? [])] : [key];
  const [ancestors, heirs] = [[...closure(start, parents)].reverse(), closure(start, children)];
  // An instruction that has been allocated still gives the value of its virtual register.
  for (const instr of ancestors.filter((it) => it.startsWith("m"))) {
    children.get(instr)?.filter((it) => it.startsWith("r")).forEach((register) => heirs.add(register));
  }
  return { heirs, everyone: new Set([...ancestors, ...heirs]) };
}
