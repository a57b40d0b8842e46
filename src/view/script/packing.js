
// A function is text until it is opened, and in a large one so is each block until it is needed.

/** The length of text up to which a function is unpacked at once. */
const SMALL = 2e6;

const approaching = new IntersectionObserver(
  (entries) => {
    // Blocks change their heights, and what is being read must stay where it is.
    const anchor = blocksOf(openFunction).find((block) => !packed.has(block) && isInView(block));
    const top = anchor?.getBoundingClientRect().top ?? 0;
    entries.filter((entry) => entry.isIntersecting).forEach((entry) => unpackBlock(entry.target));
    main.scrollTop += (anchor?.getBoundingClientRect().top ?? 0) - top;
    light();
  },
  { root: main, rootMargin: "100% 0%" },
);

/**
 * The text of each block's columns until they are unpacked, and that of each function's lineage.
 * @type {Map<Element | null | undefined, string>}
 */
const packed = new Map();

/** @param {HTMLDetailsElement} details */
function unpackFunction(details) {
  const script = details.querySelector("script");
  if (!script) return;
  if (script.type !== "text/html") return void inflate(details, script);
  const text = script.text;
  const pieces = text.split("<hr>");
  script.outerHTML = pieces.filter((_, position) => position % 2 === 0).join("");
  packed.set(details, pieces[pieces.length - 2]);
  for (const [position, block] of blocksOf(details).entries()) {
    packed.set(block, pieces[2 * position + 1]);
    if (text.length <= SMALL) unpackBlock(block);
    else approaching.observe(block);
  }
}

/**
 * Decompresses a function, and then shows what the address has come to say of it.
 * @param {HTMLDetailsElement} details
 * @param {HTMLScriptElement} script
 */
async function inflate(details, script) {
  script.remove();
  const letters = atob(script.text);
  const bytes = new Uint8Array(letters.length).map((_, at) => letters.charCodeAt(at));
  const text = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
  details.append(Object.assign(document.createElement("script"), { type: "text/html", text }));
  unpackFunction(details);
  if (details !== openFunction) return;
  details.scrollIntoView();
  followAddress();
}

/**
 * The elements that are unpacked, by function and by key.
 * @type {Map<Element | null | undefined, Map<string, HTMLElement[]>>}
 */
const keyed = new Map();

/** @param {Element | null | undefined} block */
function unpackBlock(block) {
  const text = packed.get(block);
  if (!block || !text) return;
  packed.delete(block);
  block.insertAdjacentHTML("beforeend", text);
  approaching.unobserve(block);
  const elements = keyed.get(block.parentElement) ?? new Map();
  keyed.set(block.parentElement, elements);
  for (const element of all(block, "[data-key]")) append(elements, element.getAttribute("data-key") ?? "", element);
}

/**
 * The packed blocks, by function and by the start of a line or an operand in them.
 * @type {Map<Element | undefined, Map<string, HTMLElement[]>>}
 */
const mentions = new Map();

/**
 * Unpacks the open function's blocks that have lines, or operands, with some keys.
 * @param {"li" | "a"} tag
 * @param {Iterable<string>} keys
 */
function unpackMentions(tag, keys) {
  if (!packed.has(openFunction)) return;
  const index = mentions.get(openFunction) ?? new Map();
  for (const block of mentions.has(openFunction) ? [] : blocksOf(openFunction)) {
    for (const start of packed.get(block)?.match(/<(?:li|a) data-key=\w+/g) ?? []) append(index, start, block);
  }
  mentions.set(openFunction, index);
  for (const key of keys) index.get(`<${tag} data-key=${key}`)?.forEach(unpackBlock);
}

/**
 * The open function's elements with some keys, as far as they are unpacked.
 * @param {Iterable<string>} keys
 */
const elementsOf = (keys) => [...keys].flatMap((key) => keyed.get(openFunction)?.get(key) ?? []);
