use serde_json::json;

use super::{Browser, viewing_crc32, viewing_text};

/// Walks along each wire in steps of two pixels. It gives the number of drawings and of wires, and
/// the boxes that a wire has entered or that overlap another.
const CROSSINGS: &str = r#"(() => {
  const crossed = new Set();
  for (const svg of $$(".dag svg")) {
    const boxes = [...svg.querySelectorAll("g")].map((g) => {
      const [{ e, f }, rect] = [g.transform.baseVal[0].matrix, g.querySelector("rect")];
      const [left, width, height] = ["x", "width", "height"].map((it) => +rect.getAttribute(it));
      return { name: g.textContent, left: e + left, right: e + left + width, top: f, bottom: f + height };
    });
    const enter = ({ x, y }, own) => boxes
      .filter((it) => it !== own && x > it.left - 1 && x < it.right + 1 && y > it.top + 1 && y < it.bottom - 1)
      .forEach((it) => crossed.add(it.name));
    boxes.forEach((it) => enter({ x: it.left, y: it.top + 5 }, it));
    for (const path of svg.querySelectorAll("path")) {
      // Each piece by itself, as a look-up walks the whole path.
      const piece = document.createElementNS(svg.namespaceURI, "path");
      let end = "";
      for (const step of path.getAttribute("d").split(/(?=[A-Z])/)) {
        piece.setAttribute("d", end + step);
        const length = piece.getTotalLength();
        for (let at = 0; at < length; at += 2) enter(piece.getPointAtLength(at));
        const last = step[0] === "M" ? undefined : piece.getPointAtLength(length);
        end = last ? `M${last.x} ${last.y}` : step;
      }
    }
  }
  return { drawings: $$(".dag svg").length, wires: $$(".dag path").length, crossed: [...crossed] };
})()"#;

#[test]
fn no_edge_crosses_a_box_in_the_examples() {
    let tiny = "examples/tiny/scale.dag --target-file examples/tiny/tiny.target";
    let portable =
        ["x86_64", "aarch64", "riscv64"].map(|it| format!("examples/portable.dag --target {it}"));
    let others =
        ["examples/generic.dag", tiny].into_iter().chain(portable.iter().map(String::as_str));
    for arguments in others {
        let found = Browser::viewing(&Vec::from_iter(arguments.split(' '))).value(CROSSINGS);
        assert!(
            found["wires"].as_u64() > Some(2) && found["crossed"] == json!([]),
            "{arguments}: {found}"
        );
    }

    let mut browser = Browser::viewing(&["examples/sum.dag"]);
    assert_eq!(browser.value(CROSSINGS), json!({"drawings": 3, "wires": 17, "crossed": []}));
    let look = "(it => it.stroke + it.strokeDasharray)(getComputedStyle(path))";
    assert_eq!(browser.value(&format!("new Set($$('path').map((path) => {look})).size")), 3);
    // The check sees a wire that goes straight down.
    browser.value("$$('[data-block=\"1\"] path')[0].setAttribute('d', 'M120 0V999')");
    assert_ne!(browser.value(CROSSINGS)["crossed"], json!([]));
}

#[test]
fn no_edge_crosses_a_box_in_crc32_z() {
    let mut browser = viewing_crc32();
    browser.enter("/", "crc32_z");
    browser.value("blocksOf(openFunction).forEach(unpackBlock)");
    let found = browser.value(CROSSINGS);
    assert!(found["wires"].as_u64() > Some(500) && found["crossed"] == json!([]), "{found}");
    assert_eq!(browser.texts(".dag p"), [""; 0]);
}

#[test]
fn every_interval_has_a_name_and_pressure_its_limit() {
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((0..60).map(line));
    let defs = lines(&|n| format!("    %v{n}:gr64 = MOV64ri {n}\n"));
    let uses = lines(&|n| format!("    $rax = COPY %v{n}\n"));
    let source =
        format!("name: f\nbody: |\n  bb.0:\n{defs}  bb.1:\n    NOOP\n  bb.2:\n{uses}    RET 0\n");
    let mut browser = viewing_text(&source, &["--target=x86_64"]);
    let names = Vec::from_iter((0..60).map(|n| format!("%v{n}")));
    assert_eq!(browser.texts("[data-block='0'] .intervals g text:first-of-type"), names);
    assert_eq!(browser.texts("[data-block='1'] .intervals p dfn"), names);
    // Of the 16, only `rsp` is reserved.
    let over = browser.texts("[data-block='0'] .intervals .over");
    assert_eq!(over, Vec::from_iter((16..=60).map(|count| format!("{count}/15"))));
    browser.click(".intervals g text", "%v3");
    assert_eq!(browser.texts(".mir li.lit"), ["%v3:gr64 = MOV64ri 3"]);
}

#[test]
fn timing_names_the_bottleneck() {
    let source = "name: f
body: |
  bb.0:
    $rax = IMUL64rr $rax, $rax, implicit-def $eflags
  bb.1:
    $rax = IMUL64rri32 $rdi, 3, implicit-def $eflags
    $rcx = IMUL64rri32 $rdi, 5, implicit-def $eflags
  bb.2:
    NOOP
    NOOP
    NOOP
  bb.3:
    CALL64r $rax
  bb.4:
    $rax = IMUL64rri32 $rdi, 3, implicit-def $eflags
    $xmm0 = PSHUFDri $xmm1, 0
";
    let mut browser = viewing_text(source, &["--target=x86_64", "--cpu=skylake"]);
    let expected = [
        "Bottleneck: the loop-carried chain (3.00 cycles)",
        "Bottleneck: the port SKLPort1 (2.00 cycles)",
        "Bottleneck: the dispatch width (3 micro-ops, 6 a cycle)",
        "Bottleneck: latency that no other work hides",
        "Bottleneck: the port SKLPort1 (1.00 cycles) and the port SKLPort5 (1.00 cycles)",
    ];
    assert_eq!(browser.texts(".bottleneck"), expected);
}

#[test]
fn a_narrowed_class_and_a_forced_copy_give_their_reasons() {
    let mut browser = Browser::viewing(&["examples/sum.dag"]);
    let reason = "%index was narrowed from `gr64` to `gr64_nosp` for t3 = ADD64rm: \
                  operand 3 must be in `gr64_nosp`.";
    for (selector, text) in [(".mir dfn", "gr64_nosp"), (".dag g", "ADD64rm")] {
        browser.press("Escape");
        assert_eq!(browser.texts("#notes p"), [""; 0]);
        browser.click(selector, text);
        assert_eq!(browser.texts("#notes p")[0], reason);
    }
    browser.click(".mir li.forced", "");
    let reason = "A copy, because `$rsi` holds a value when the function is entered.";
    assert_eq!(browser.texts("#notes p")[0], reason);
}

#[test]
fn a_phone_has_room_for_the_timeline() {
    let mut browser = Browser::viewing(&["examples/sum.dag", "--cpu=skylake"]);
    browser.resize(390, 844);
    browser.click("[data-block='1'] .timeline li", "ADD64rm");
    let widths = "$$('[data-block=\"1\"] .stages').map((it) => it.clientWidth)";
    assert!(browser.value(&format!("Math.min(...{widths})")).as_u64() > Some(150));
    assert_eq!(
        browser.value("$$('html, main').map((it) => it.scrollWidth <= 390)"),
        json!([true, true])
    );
    assert_eq!(browser.value("isSeen($$('.timeline .lit .runs')[0])"), true);
}
