// The parts of the page, and which of its functions and columns are shown.

const HINT = "Click a line or a value to follow it through every stage. Keys: Tab, arrows, Enter.";

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {ParentNode | null | undefined} parent
 * @param {string} selector
 */
const all = (parent, selector) => /** @type {HTMLElement[]} */ ([...(parent?.querySelectorAll(selector) ?? [])]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const filter = /** @type {HTMLInputElement} */ (byId("filter"));
const destination = /** @type {HTMLInputElement} */ (byId("destination"));
const checkBoxes = [...byId("columns").querySelectorAll("input")];

/**
 * Each function by its name. One whose name is taken also gets its position.
 * @type {Map<string, HTMLDetailsElement>}
 */
const functions = new Map();
for (const details of main.querySelectorAll("details")) {
  const name = details.querySelector("b")?.textContent ?? "";
  details.dataset.name = functions.has(name) ? `${name} ${functions.size}` : name;
  functions.set(details.dataset.name, details);
}

/** @type {HTMLDetailsElement | undefined} */
let openFunction;

/** @param {Element | null | undefined} element */
const blockOf = (element) => /** @type {HTMLElement | null | undefined} */ (element?.closest(".block"));

/** @param {Element | null | undefined} element */
const columnOf = (element) => /** @type {HTMLElement | null | undefined} */ (element?.closest(".columns > div"));

/** @param {Element | undefined} details */
const blocksOf = (details) => /** @type {HTMLElement[]} */ ([...(details?.children ?? [])].filter((it) => it.matches(".block")));

/** @param {string | null | undefined} number */
function findBlock(number) {
  const block = blocksOf(openFunction).find((block) => block.dataset.block === number);
  unpackBlock(block);
  light();
  return block;
}

/**
 * Whether more than the end of a block can be seen.
 * @param {HTMLElement | undefined} block
 */
function isInView(block) {
  const [outer, inner] = [main.getBoundingClientRect(), block?.getBoundingClientRect()];
  return inner && inner.bottom > outer.top + 60 && inner.top < outer.bottom;
}

/** @param {string} text */
function tell(text) {
  byId("status").textContent = text;
}

/**
 * Opens one function, and closes the one before.
 * @param {HTMLDetailsElement | undefined} details
 */
function showFunction(details) {
  if (details === openFunction) return;
  select(undefined);
  if (openFunction) openFunction.open = false;
  openFunction = details;
  if (!details) return;
  unpackFunction(details);
  details.open = true;
  details.hidden = false;
  details.scrollIntoView();
}

/** A function's whole name picks it alone. Other text is looked for in names, with `*` for anything. */
function applyFilter() {
  const wanted = filter.value.trim();
  const pieces = wanted.split("*").map((piece) => piece.replace(/[^\w]/g, "\\$&"));
  const pattern = new RegExp(pieces.join(".*"), "i");
  const matches = [...functions].filter(([name]) => pattern.test(name)).map(([, details]) => details);
  const exact = wanted ? functions.get(wanted) : undefined;
  const shown = new Set(exact ? [exact] : matches);
  for (const details of functions.values()) details.hidden = !shown.has(details);
  if (shown.size === 1) showFunction([...shown][0]);
  else if (wanted) showFunction(undefined);
  if (shown.size === 0) tell("No function has such a name.");
  else if (matches.length > shown.size) tell(`Add * to list all ${matches.length} names that contain this.`);
  else if (!chosen) tell(HINT);
}

function applyColumns() {
  const hidden = checkBoxes.filter((box) => !box.checked).map((box) => `.${box.name}`);
  byId("hiding").textContent = `.columns > :is(${hidden.join()}) { display: none; }`;
}

/**
 * Ticks a column, if it is hidden.
 * @param {string | undefined} name
 */
function showColumn(name) {
  checkBoxes.find((box) => box.name === name && !box.checked)?.click();
}
