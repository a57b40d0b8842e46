use super::{Browser, viewing_text};

/// The notes on the selection, and its lines at each stage.
fn story(browser: &mut Browser) -> Vec<String> {
    browser.texts("#notes p, #trail b, #trail button, #trail span:not(:has(button))")
}

/// Checks that a note names the line on which its first rule stands, and gives that rule.
fn rule_in(note: &str) -> &str {
    let first = note.lines().next().unwrap().strip_prefix("Selected by ").unwrap();
    let [file, line, rule] = first.splitn(3, ':').collect::<Vec<_>>()[..] else { panic!("{note}") };
    let rules = std::fs::read_to_string(format!("targets/src/{file}")).unwrap();
    let line = rules.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap();
    // The words of a `for` are filled in.
    assert!(line.contains("=>") && line.contains(rule.trim().split(':').next().unwrap()), "{line}");
    rule.trim()
}

#[test]
fn a_click_follows_a_folded_node_to_its_bytes_and_back() {
    let mut browser = Browser::viewing(&["examples/generic.dag"]);
    let shown = "$$('[data-block=\"1\"] h4').filter(isSeen).map((it) => it.textContent).join()";
    browser.enter("g", "1");
    assert_eq!(browser.value(shown), "Input,DAG,MIR,Code,Intervals");
    browser.click("#columns label", "Selected");
    assert_eq!(browser.value(shown), "Input,Selected,DAG,MIR,Code,Intervals");

    browser.click(".input li", "G_SHL");
    let rule = browser.texts("#notes p").remove(0);
    assert!(rule_in(&rule).starts_with("G_LOAD:i32(p)") && rule.contains(": G_SHL:i64("), "{rule}");
    assert_eq!(browser.texts(".input li.lit b"), ["G_SHL"]);
    assert_eq!(browser.texts(".lower li.lit b"), ["G_SHL"]);
    for column in [".select li", ".dag g", ".schedule li", ".mir li", ".regalloc li"] {
        let lit = browser.texts(&format!("{column}.lit"));
        assert!(lit.len() == 1 && lit[0].contains("MOV32rm"), "{column}: {lit:?}");
    }
    // mov eax, [rdi + 4 * rsi]
    assert_eq!(browser.texts(".encode .lit b"), ["8b04b7"]);

    browser.click(".encode li", "8b04b7");
    assert_eq!(browser.texts(".input li.lit b"), ["G_CONSTANT", "G_SHL", "G_PTR_ADD", "G_LOAD"]);
    assert_eq!(browser.texts("#notes p")[0], rule);
    browser.press("n");
    assert_eq!(browser.texts("#status"), ["Use 1 of 1 of %2, in bb.1."]);
    assert_eq!(
        browser.texts("#trail b").join(" "),
        "Input Lowered Selected Schedule MIR Allocated Code"
    );
}

#[test]
fn a_phi_has_no_code_but_a_register() {
    let mut browser = Browser::viewing(&["examples/sum.dag"]);
    browser.click(".mir dfn", "%index");
    let story = story(&mut browser);
    assert!(story.ends_with(&["Code".into(), "nothing".into()]), "{story:?}");
    // It starts as the second argument.
    assert!(story.contains(&"After allocation, %index is in $rsi.".into()), "{story:?}");
}

#[test]
fn a_call_is_followed_through_its_lowering_and_every_pass() {
    let columns = "--columns=input,lower,mir,pseudos,regalloc,layout,frame,late-pseudos,encode";
    let mut browser = Browser::viewing(&["examples/portable.dag", "--target=aarch64", columns]);
    assert_eq!(browser.texts("[data-block='1'] h4").len(), 9);
    browser.click(".input li", "Call");
    let lowered = browser.texts(".lower li.lit b");
    assert!(
        ["ADJCALLSTACKDOWN", "CopyToReg", "BL"].iter().all(|op| lowered.contains(&op.to_string()))
    );
    assert_eq!(browser.value("$$('.encode .lit', 'BL @printf').length"), 1);
    browser.click("#trail .more", "");
    browser.click("#trail button", "BL @printf");
    assert_eq!(browser.value("isSeen(document.activeElement.closest('.lower li'))"), true);
    assert_eq!(browser.value("$$('.frame .lit', 'frame-').length"), 0);
    browser.click("#columns label", "Framed");
    browser.click(".frame li", "frame-setup");
    assert_eq!(browser.texts("#notes p"), ["Part of the prologue."]);
}

#[test]
fn generic_mir_names_its_rules_too() {
    let source = "name: f
legalized: true
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $edi
    %x:gpr(s32) = COPY $edi
    %k:gpr(s32) = G_CONSTANT i32 77
    %y:gpr(s32) = G_XOR %x, %k
    $eax = COPY %y(s32)
    RET 0, implicit $eax
";
    let mut browser = viewing_text(source, &["--target=x86_64"]);
    browser.click(".input li", "G_CONSTANT");
    let story = story(&mut browser);
    assert!(story[0].starts_with("Selected by x86_64/") && story[0].contains("G_XOR"), "{story:?}");
    // xor edi, 77
    assert_eq!(browser.texts(".encode .lit b").last().unwrap(), "83f74d");
}

#[test]
fn a_function_that_has_no_code_still_has_its_page() {
    let source = "name: f\nbody: |\n  bb.0:\n    INLINEASM &nop, 1\n    RET 0\n";
    let mut browser = viewing_text(source, &["--target=x86_64"]);
    let remark = browser.texts("pre").remove(0);
    assert!(remark.contains("assembly") && !remark.contains("debug-location"), "{remark}");
    assert_eq!(browser.texts("h4"), ["MIR", "Allocated"]);
}

#[test]
fn names_stay_text() {
    let name = "--></script><b>&";
    let sum = include_str!("../../../examples/sum.dag");
    let source =
        sum.replace("@sum", &format!("@\"{name}\"")).replace("-8,", &format!("&\"{name}\","));
    let mut browser = viewing_text(&source, &[]);
    browser.click(".mir li", "ADD64rm");
    browser.reload();
    assert_eq!(browser.texts("summary b"), [name]);
    assert!(browser.texts(".mir li.lit")[0].contains(name));
    assert!(story(&mut browser).iter().any(|line| line.contains(name)));
}
