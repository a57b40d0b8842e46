"use strict";

const HINT = "Click a node, an instruction or a value to see it everywhere, and why it is as it is.";
const functions = [...document.querySelectorAll("details")];
const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));
const notes = /** @type {HTMLElement} */ (document.getElementById("notes"));

/**
 * Turns a function's text into elements, the first time that it is opened.
 * @param {HTMLDetailsElement} details
 */
function unpack(details) {
  const packed = details.querySelector("script");
  if (packed) packed.outerHTML = packed.text;
}

/** Opens the function that is shown, if it is the only one. */
function applyFilter() {
  const wanted = filter.value.trim().toLowerCase();
  /** @param {HTMLDetailsElement} details */
  const nameOf = (details) => details.querySelector("b")?.textContent?.toLowerCase() ?? "";
  for (const details of functions) details.hidden = !nameOf(details).includes(wanted);
  const shown = functions.filter((details) => !details.hidden);
  if (shown.length === 1) {
    unpack(shown[0]);
    shown[0].open = true;
  }
  showNotes([shown.length > 0 ? HINT : "No function has such a name."]);
}

/** @param {string[]} lines */
function showNotes(lines) {
  const paragraphs = lines.map((textContent) => Object.assign(document.createElement("p"), { textContent }));
  notes.replaceChildren(...paragraphs);
}

/**
 * Lights up everything in its function that shares a key with the element, and shows their notes.
 * @param {Element | null} chosen
 */
function select(chosen) {
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
  const keys = chosen?.getAttribute("data-keys")?.split(" ").filter(Boolean) ?? [];
  const selector = keys.map((key) => `[data-keys~="${key}"]`).join();
  const related = selector ? (chosen?.closest("details")?.querySelectorAll(selector) ?? []) : [];
  const all = chosen ? [chosen, ...related] : [];
  for (const element of all) element.classList.add("lit");
  const lines = new Set(all.flatMap((element) => element.getAttribute("data-note") ?? []));
  showNotes(lines.size > 0 ? [...lines] : [HINT]);
}

document.querySelector("main")?.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const [details, destination] = [target.closest("details"), target.getAttribute("data-go")];
  if (details) unpack(details);
  if (destination) details?.querySelector(`[data-block="${destination}"]`)?.scrollIntoView();
  else select(target.closest("[data-keys]"));
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") select(null);
});
filter.addEventListener("input", applyFilter);
applyFilter();
