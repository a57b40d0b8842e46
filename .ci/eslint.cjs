const used = ["addEventListener", "document", "history", "IntersectionObserver", "location", "URLSearchParams"];

module.exports = [
  require("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "script", globals: Object.fromEntries(used.map((name) => [name, "readonly"])) } },
];
