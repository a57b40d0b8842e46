const used = ["addEventListener", "atob", "Blob", "DecompressionStream", "document", "history"]
  .concat(["IntersectionObserver", "location", "Response", "URLSearchParams"]);

module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "script", globals: Object.fromEntries(used.map((name) => [name, "readonly"])) } },
];
