
// The address holds the function, the block, the selection, the filter and the columns.

const address = () => new URLSearchParams(location.hash.slice(1));

/**
 * @param {Record<string, string | undefined>} changes
 * @param {"step" | "in place"} how Back undoes a step.
 */
function remember(changes, how) {
  const fields = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) fields.delete(name);
    else fields.set(name, value);
  }
  if (`${fields}` === `${address()}`) return;
  const url = `#${fields}`.replaceAll("%2C", ",");
  if (how === "step") history.pushState(null, "", url);
  else history.replaceState(null, "", url);
}

/** Notes a change of function, if there has been one. */
function rememberFunction() {
  const name = openFunction?.dataset.name;
  if (name !== (address().get("function") ?? undefined)) {
    remember({ function: name, block: undefined, select: undefined, in: undefined }, "step");
  }
}

/** Notes the block at the top, once the one in the address has been scrolled away. */
function rememberPlace() {
  if (!packed.has(openFunction) || isInView(findBlock(address().get("block")))) return;
  remember({ block: blocksOf(openFunction).find(isInView)?.dataset.block }, "in place");
}

/**
 * @param {string | undefined} number
 * @param {Element} [link] What has led there, to which Back returns.
 */
function goToBlock(number, link) {
  const block = findBlock(number);
  if (!block) return tell(openFunction ? `This function has no bb.${number}.` : "Open a function first.");
  if (link) remember({ block: blockOf(link)?.dataset.block }, "in place");
  remember({ block: number }, "step");
  block.scrollIntoView();
  const columns = all(block, ".columns > div").filter((column) => column.checkVisibility());
  (columns.find((column) => column.className === columnOf(link)?.className) ?? columns[0])?.focus({ preventScroll: true });
}

/** Has the page show what the address says. */
function followAddress() {
  const fields = address();
  const columns = fields.get("columns")?.split(",");
  for (const box of checkBoxes) box.checked = columns?.includes(box.name) ?? box.defaultChecked;
  applyColumns();
  filter.value = fields.get("filter") ?? "";
  const name = fields.get("function");
  const named = name === null ? undefined : functions.get(name);
  if (!named) showFunction(undefined);
  applyFilter();
  if (named) showFunction(named);
  else if (name !== null) tell(`There is no function ${name}.`);
  else if (openFunction) remember({ function: openFunction.dataset.name }, "in place");

  const [block, key] = [findBlock(fields.get("block")), fields.get("select")];
  const keys = key ? [key] : [];
  if (key) unpackMentions("li", keys);
  if (key) unpackMentions("a", keys);
  const elements = elementsOf(keys);
  const inColumn = elements.filter((it) => columnOf(it)?.className === fields.get("in") && !it.matches("path"));
  const element = inColumn.find((it) => blockOf(it) === block) ?? inColumn[0] ?? elements[0];
  select(element);
  block?.scrollIntoView();
  if (element && (!block || blockOf(element) === block)) reveal(element);
}
