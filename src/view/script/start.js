
// Listens to the user, and shows what the address asks for.

main.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const details = target.closest("summary")?.closest("details");
  if (details) {
    event.preventDefault();
    showFunction(details.open ? undefined : details);
    rememberFunction();
  } else if (document.getSelection()?.isCollapsed ?? true) {
    // A drag that has marked text to copy is no click.
    activate(target);
  }
});
main.addEventListener("scrollend", rememberPlace);
filter.addEventListener("input", () => {
  applyFilter();
  rememberFunction();
  remember({ filter: filter.value || undefined }, "in place");
});
filter.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  showFunction([...functions.values()].find((details) => !details.hidden));
  rememberFunction();
  openFunction?.querySelector("summary")?.focus();
});
destination.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  goToBlock(destination.value.trim().replace(/^%?bb\.?/, ""));
  destination.value = "";
});
byId("columns").addEventListener("change", () => {
  applyColumns();
  remember({ columns: `${checkBoxes.filter((box) => box.checked).map((box) => box.name)}` }, "in place");
  findBlock(address().get("block"))?.scrollIntoView({ block: "nearest" });
});
byId("next").addEventListener("click", () => goToUse(1));
byId("previous").addEventListener("click", () => goToUse(-1));
byId("clear").addEventListener("click", () => choose(undefined));
document.addEventListener("keydown", onKey);
addEventListener("popstate", followAddress);

history.scrollRestoration = "manual";
main.focus();
followAddress();
