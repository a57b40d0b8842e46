use std::fs;
use std::os::unix::fs::MetadataExt;

const OFFLINE: &str = "--disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync";

/// Uses the page as a person would, and puts what they would see in its title.
const VISIT: &str = r##"<script>
const seen = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const type = (text) => { filter.value = text; filter.dispatchEvent(new Event("input")); };
const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
seen.push(`closed ${all("svg").length}`);
type("SU");
seen.push(`shown ${all("details:not([hidden]) summary b").map((name) => name.textContent)}`);
seen.push(`drawn ${[".dag", ".intervals"].map((column) => all(`${column} svg`).length)}`);
const look = (kind) => { const { stroke, strokeDasharray } = getComputedStyle(all(`path.${kind}`)[0]); return stroke + strokeDasharray; };
seen.push(`looks ${new Set(["data", "chain", "glue"].map(look)).size}`);
click(all(".mir a").find((value) => value.textContent === "%next_total"));
seen.push(`lit ${[".dag", ".schedule", ".mir"].map((column) => all(`${column} .lit`).length)}`);
click(all(".mir li.forced")[0]);
seen.push(notes.textContent);
type("zebra");
seen.push(notes.textContent);
document.title = seen.join(" | ");
</script>"##;

#[test]
fn filters_draws_and_highlights() {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(
        "{}function @other {{\nbb.0:\n  t0: ch = RET64\n}}",
        include_str!("../../examples/sum.dag")
    );
    fs::write(folder.path().join("in.dag"), source).unwrap();
    let page = crate::output_of(env!("CARGO_BIN_EXE_dagmir"), &["view", "in.dag"], folder.path());
    fs::write(folder.path().join("page.html"), page + VISIT).unwrap();

    let mut flags = Vec::from_iter(OFFLINE.split(' '));
    flags.extend(["--headless", "--user-data-dir=profile", "--dump-dom", "page.html"]);
    // Chromium's sandbox does not start for root.
    flags.extend((folder.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let document = crate::output_of("chromium", &flags, folder.path());
    let title = document.split(['<', '>']).skip_while(|&piece| piece != "title").nth(1).unwrap();
    insta::assert_snapshot!(title.replace(" | ", "\n"));
}
