use serde_json::json;

use super::{Browser, viewing_crc32, viewing_text};

const ADDRESS: &str = "location.hash";
const FOCUS: &str = "document.activeElement.textContent";

fn is_block_seen(browser: &mut Browser, number: u32) -> bool {
    browser.value(&format!("isSeen($$('[data-block=\"{number}\"] h3')[0])")) == true
}

#[test]
fn the_address_keeps_the_place_and_back_undoes_each_step() {
    let other = "function @other {\nbb.0:\n  t0: ch = RET64\n}";
    let mut browser =
        viewing_text(&[include_str!("../../../examples/sum.dag"), other].concat(), &[]);
    browser.resize(1400, 500);
    assert_eq!(browser.texts(".block"), [""; 0]);
    browser.click("summary", "sum");
    browser.click("h3 .to button", "bb.1");
    browser.click(".schedule li", "DEC64r");
    browser.click("#columns label", "Allocated");
    let selected = browser.value(ADDRESS);
    assert!(
        selected
            .as_str()
            .unwrap()
            .starts_with("#function=sum&block=1&select=n8&in=schedule&columns=")
    );
    let lit = browser.texts(".lit");

    browser.click(".mir a", "%bb.2");
    assert!(is_block_seen(&mut browser, 2) && !is_block_seen(&mut browser, 1));
    browser.reload();
    assert!(is_block_seen(&mut browser, 2));
    assert_eq!(browser.texts(".lit"), lit);
    assert_eq!(browser.value("$$('.regalloc')[0].checkVisibility()"), true);
    browser.click("[data-block='2'] .from button", "bb.1");
    assert!(is_block_seen(&mut browser, 1));

    browser.back();
    assert!(is_block_seen(&mut browser, 2));
    browser.back();
    assert_eq!(browser.value(ADDRESS), selected);
    assert!(is_block_seen(&mut browser, 1));
    browser.back();
    assert_eq!(browser.texts(".lit"), [""; 0]);
    browser.back();
    assert!(is_block_seen(&mut browser, 0));
    browser.back();
    assert_eq!(
        browser.value("[location.pathname.split('/').pop(), $$('[open]').length]"),
        json!(["page.html", 0])
    );

    browser.enter("/", "zebra");
    assert_eq!(browser.texts("#status"), ["No function has such a name."]);
}

#[test]
fn crc32_z_is_found_and_its_partners_come_into_view() {
    let mut browser = viewing_crc32();
    let listed = "details:not([hidden]) > summary b";
    browser.enter("/", "crc32");
    assert_eq!(browser.texts(listed), ["crc32"]);
    browser.enter("/", "CRC32*z");
    assert_eq!(browser.texts(listed), ["crc32_z"]);
    assert_eq!(browser.texts("[open] > summary b"), ["crc32_z"]);

    browser.value("blocksOf(openFunction).forEach(unpackBlock)");
    let unlinked = "$$('.block :is(li, text)', '%bb.').filter((it) => \
                    it.textContent.split('%bb.').length !== it.querySelectorAll('[data-go]').length + 1)";
    assert_eq!(browser.value(&format!("{unlinked}.length")), 0);
    let longest =
        "$$('[open] .block').sort((a, b) => b.textContent.length - a.textContent.length)[0]";
    let number = browser.value(&format!("{longest}.dataset.block")).as_str().unwrap().to_owned();
    browser.enter("g", &format!("bb.{number}"));
    assert!(is_block_seen(&mut browser, number.parse().unwrap()));

    let block = format!("[open] [data-block='{number}']");
    let shifts = browser.texts(&format!("{block} .input li"));
    let shifts = Vec::from_iter(shifts.iter().filter(|line| line.contains("G_LSHR")));
    assert!(shifts.len() >= 20);
    for line in shifts.iter().rev().step_by(5) {
        browser.click(&format!("{block} .input li"), line);
        for partner in [".input li", ".dag g", ".mir li", ".encode li"] {
            let is_seen = browser.value(&format!("$$(\"{block} {partner}.lit\").some(isSeen)"));
            assert_eq!(is_seen, true, "{partner} of {line}");
        }
    }
    browser.enter("g", "9999");
    assert_eq!(browser.texts("#status"), ["This function has no bb.9999."]);
}

#[test]
fn a_large_function_is_unpacked_as_far_as_it_is_needed() {
    let blocks = String::from_iter(
        (1..6000)
            .map(|n| format!("  bb.{n}:\n    %{n}:gr64 = MOV64ri {n}\n    $rcx = COPY %{n}\n")),
    );
    let source = format!(
        "name: f\nbody: |\n  bb.0:\n    %0:gr64 = MOV64ri 7\n{blocks}  bb.6000:\n    $rax = COPY %0\n    RET 0, $rax\n"
    );
    let other = |n| format!("---\nname: g{n}\nbody: |\n  bb.0:\n    RET 0\n...\n");
    let [before, after] = [0..50, 50..100].map(|numbers| String::from_iter(numbers.map(other)));
    let mut browser =
        viewing_text(&format!("{before}---\n{source}...\n{after}"), &["--target=x86_64"]);
    browser.click("summary", "6001 blocks");
    assert!(is_block_seen(&mut browser, 0));
    browser.click(".mir dfn", "%0");
    browser.click("#next", "");
    assert_eq!(browser.texts("#status"), ["Use 1 of 1 of %0, in bb.6000."]);
    assert_eq!(browser.value("isSeen(document.activeElement)"), true);
    browser.enter("g", "1500");
    assert!(is_block_seen(&mut browser, 1500));
    assert_eq!(browser.texts("[data-block='1501'] .lit"), ["%0"]);
    assert!(browser.texts(".mir").len() < 100);

    // Its page is compressed too.
    assert!(browser.source().contains("<script type=application/zlib>"));
    browser.reload();
    assert!(is_block_seen(&mut browser, 1500));
    assert_eq!(browser.texts("[data-block='1501'] .lit"), ["%0"]);
}

#[test]
fn the_keyboard_selects_and_goes_to_uses_and_blocks() {
    let mut browser = Browser::viewing(&["examples/sum.dag"]);
    // Past the function's name and a successor, to the drawing.
    browser.press("Tab Tab Tab ArrowDown Enter");
    assert_eq!(browser.texts(".dag g.lit text"), ["MOV32r0", "clear"]);

    // The sixth line of the MIR is in the next block.
    browser.press("Tab Tab ArrowDown ArrowDown ArrowDown ArrowDown ArrowDown ArrowDown");
    assert!(browser.value(FOCUS).as_str().unwrap().starts_with("%total:gr64 = PHI"));
    browser.press("ArrowDown ArrowRight Enter");
    assert_eq!(browser.texts(".encode .lit b"), ["480344f7f8"]);
    let mut next = |key| {
        browser.press(key);
        assert_eq!(browser.value("isSeen(document.activeElement)"), true);
        browser.texts("#status").remove(0)
    };
    assert_eq!(next("n"), "Use 2 of 2 of %next_total, in bb.2.");
    assert_eq!(next("n"), "Use 1 of 2 of %next_total, in bb.1.");
    assert_eq!(next("p"), "Use 2 of 2 of %next_total, in bb.2.");

    browser.press("ArrowUp ArrowUp ArrowRight");
    assert_eq!(browser.value(FOCUS), "%bb.1");
    browser.press("Enter Escape");
    assert_eq!(browser.value(ADDRESS), "#function=sum&block=1");
    assert_eq!(browser.texts(".lit"), [""; 0]);
}
