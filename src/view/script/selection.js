
// Lights up what belongs to the chosen element, tells its story, and brings it into view.

const LINES = "li, g";
const MOST_TOLD = 2;

/** @type {HTMLElement | undefined} */
let chosen;
/** The keys that it is related to. */
let family = { heirs: /** @type {Set<string>} */ (new Set()), everyone: /** @type {Set<string>} */ (new Set()) };
/** @type {HTMLElement[]} */
let lit = [];

/**
 * @param {string} tag
 * @param {string} textContent
 */
const made = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/**
 * @param {Node} one
 * @param {Node} other
 */
const isBefore = (one, other) => Boolean(one.compareDocumentPosition(other) & one.DOCUMENT_POSITION_FOLLOWING);

/** Of what the chosen value has come from, such as a folded constant, the other uses stay dark. */
function light() {
  lit = elementsOf(family.everyone).filter((it) => !it.matches("a") || family.heirs.has(it.dataset.key ?? ""));
  for (const relative of lit) relative.classList.add("lit");
}

/** @param {HTMLElement | undefined} element */
function select(element) {
  for (const old of lit) old.classList.remove("lit");
  [chosen, lit, family] = [element, [], { heirs: new Set(), everyone: new Set() }];
  byId("actions").hidden = !element;
  byId("notes").replaceChildren();
  byId("trail").replaceChildren();
  if (!element || !openFunction) return tell(HINT);

  const [lineage, key] = [lineageOf(openFunction), element.dataset.key ?? ""];
  family = relatives(lineage, key);
  unpackMentions("li", family.everyone);
  light();

  const own = element.dataset.note ?? elementsOf([key]).find((it) => it.matches(".schedule li"))?.dataset.note;
  const notes = new Set([...family.everyone].flatMap((key) => lineage.notes.get(key) ?? []).concat(own ?? []));
  byId("notes").append(...[...notes].map((note) => made("p", note)));
  tellTrail(element);
  tell(`${element.textContent}`);
}

/**
 * Lists the lit lines of each stage, hidden or not. A click goes to one.
 * @param {HTMLElement} element
 */
function tellTrail(element) {
  const block = blockOf(element);
  for (const column of all(block, ".columns > :has(> ol):not(.timing)")) {
    const lines = lit.filter((it) => it.matches("li") && columnOf(it)?.className === column.className);
    lines.sort((one, other) => Number(blockOf(other) === block) - Number(blockOf(one) === block) || (isBefore(one, other) ? -1 : 1));
    const list = made("span", lines.length > 0 ? "" : "nothing");
    /** @param {HTMLElement} line */
    const buttonFor = (line) => {
      const place = blockOf(line) === block ? "" : `bb.${blockOf(line)?.dataset.block}: `;
      return Object.assign(made("button", place + line.textContent), { onclick: () => visit(line, "step") });
    };
    list.append(...lines.slice(0, MOST_TOLD).map(buttonFor));
    if (lines.length > MOST_TOLD) {
      const more = list.appendChild(made("button", `and ${lines.length - MOST_TOLD} more`));
      more.className = "more";
      more.onclick = () => more.replaceWith(...lines.slice(MOST_TOLD).map(buttonFor));
    }
    byId("trail").append(made("b", column.querySelector("h4")?.textContent ?? ""), list);
  }
}

/**
 * Selects for the user, who can then go back.
 * @param {HTMLElement | undefined} element
 */
function choose(element) {
  select(element);
  const place = element ? { block: blockOf(element)?.dataset.block } : {};
  remember({ ...place, select: element?.dataset.key, in: columnOf(element)?.className }, "step");
  if (element) reveal(element);
}

/**
 * Goes to an element, and leaves the selection as it is.
 * @param {HTMLElement} element
 * @param {"step" | "in place"} how
 */
function visit(element, how) {
  remember({ block: blockOf(element)?.dataset.block }, how);
  showColumn(columnOf(element)?.className);
  reveal(element);
}

/**
 * Focuses an element, and scrolls each column of its block to what is lit there.
 * @param {HTMLElement} element
 */
function reveal(element) {
  const [block, home] = [blockOf(element), columnOf(element)];
  // A block that is far away has no layout until it has been scrolled to.
  home?.scrollIntoView({ block: "nearest" });
  const near = lit.filter((it) => blockOf(it) === block && !it.matches("path"));
  for (const column of all(block, ".columns > div")) {
    const own = near.filter((it) => column.contains(it));
    const lines = own.filter((it) => it.matches(LINES));
    const same = own.filter((it) => it.dataset.key === chosen?.dataset.key && it.matches(LINES));
    // Of what a rule has folded together, the last is its root.
    const partner = column === home ? element : (same[0] ?? lines.sort((a, b) => (isBefore(a, b) ? -1 : 1)).at(-1) ?? own[0]);
    if (partner) scrollWithin(column, partner);
  }
  focusOn(element);
}

/**
 * @param {HTMLElement} column
 * @param {Element} element
 */
function scrollWithin(column, element) {
  const [outer, inner] = [column.getBoundingClientRect(), element.getBoundingClientRect()];
  const height = Math.min(inner.height, outer.height / 2);
  if (inner.top < outer.top + 24 || inner.top + height > outer.top + column.clientHeight) {
    column.scrollTop += inner.top - outer.top - (outer.height - height) / 2;
  }
  if (inner.left < outer.left || inner.right > outer.left + column.clientWidth) {
    column.scrollLeft += inner.left - outer.left - (outer.width - inner.width) / 2;
  }
}

/**
 * Goes to the next or the previous use of the chosen value, round and round.
 * @param {1 | -1} direction
 */
function goToUse(direction) {
  if (!chosen) return;
  unpackMentions("a", family.heirs);
  light();
  /** @param {string | undefined} name */
  const usesIn = (name) => lit.filter((use) => use.matches("a") && columnOf(use)?.className === name);
  // The drawing and the code have no operands to go to.
  const names = [columnOf(chosen)?.className, "mir", "schedule", "input"];
  const own = names.map(usesIn).find((list) => list.length > 0);
  if (!own) return tell("Nothing uses this value.");
  own.sort((one, other) => (isBefore(one, other) ? -direction : direction));
  const from = cursor && openFunction?.contains(cursor) ? cursor : chosen;
  const use = own.find((use) => (direction > 0 ? isBefore(from, use) : isBefore(use, from))) ?? own[0];
  visit(use, "in place");
  const number = direction > 0 ? own.indexOf(use) + 1 : own.length - own.indexOf(use);
  tell(`Use ${number} of ${own.length} of ${use.textContent}, in bb.${blockOf(use)?.dataset.block}.`);
}
