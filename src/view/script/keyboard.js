
// Tab goes from column to column, and the arrows through a column's lines and their operands.

/**
 * What has last had the focus. It stays when a button takes that.
 * @type {HTMLElement | undefined}
 */
let cursor;

/** @param {HTMLElement | undefined} element */
function focusOn(element) {
  if (!element) return;
  cursor = element;
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  // A long bar is in view wherever it is grabbed.
  if (!element.matches(".intervals g")) element.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/**
 * The line after or before the focus, which may be in the same column of another block.
 * @param {HTMLElement} focus
 * @param {1 | -1} direction
 */
function nextLine(focus, direction) {
  const column = columnOf(focus);
  if (!column) return undefined;
  const [lines, line] = [all(column, LINES), /** @type {HTMLElement | null} */ (focus.closest(LINES))];
  let found = /** @type {HTMLElement | undefined} */ (lines[line ? lines.indexOf(line) + direction : 0]);
  /** @param {Element | null | undefined} block */
  const beside = (block) => (direction > 0 ? block?.nextElementSibling : block?.previousElementSibling);
  for (let block = beside(blockOf(column)); block && !found; block = beside(block)) {
    unpackBlock(block);
    found = all(block, `.columns > .${column.className} :is(${LINES})`).at(direction > 0 ? 0 : -1);
  }
  return found;
}

/**
 * The operand after or before the focus, or the line itself before the first.
 * @param {HTMLElement} focus
 * @param {1 | -1} direction
 */
function nextOperand(focus, direction) {
  const line = /** @type {HTMLElement | null} */ (focus.closest(`${LINES}, .columns > div`));
  const stops = line?.matches(LINES) ? [line, ...all(line, "a, dfn")] : all(line, "p dfn");
  return stops[stops.indexOf(focus) + direction];
}

/**
 * What a click or Enter does.
 * @param {Element} target
 */
function activate(target) {
  const element = /** @type {HTMLElement | null} */ (target.closest("[data-go], [data-key]"));
  if (element?.dataset.go) goToBlock(element.dataset.go, element);
  else if (element) choose(element);
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const focus = /** @type {HTMLElement} */ (event.target);
  // The browser only finds what is unpacked.
  if ((event.ctrlKey || event.metaKey) && event.key === "f") blocksOf(openFunction).forEach(unpackBlock);
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (focus === filter || focus === destination) {
    if (event.key === "Escape") main.focus();
    return;
  }
  /** @type {Record<string, () => void>} */
  const anywhere = {
    "/": () => filter.select(),
    g: () => destination.select(),
    n: () => goToUse(1),
    p: () => goToUse(-1),
    Escape: () => choose(undefined),
  };
  /** @type {Record<string, () => void>} */
  const inColumn = {
    ArrowDown: () => focusOn(nextLine(focus, 1)),
    ArrowUp: () => focusOn(nextLine(focus, -1)),
    ArrowRight: () => focusOn(nextOperand(focus, 1)),
    ArrowLeft: () => focusOn(nextOperand(focus, -1)),
    Enter: () => activate(focus),
    " ": () => activate(focus),
  };
  const action = anywhere[event.key] ?? (columnOf(focus) ? inColumn[event.key] : undefined);
  if (!action) return;
  event.preventDefault();
  action();
}
