use dagmir::select::{Item, Kind, Native, Rules, Selector, Table, TableErrorKind};
use dagmir::x86_64;

use crate::random::Random;
use crate::{rules, select_dags, select_mir};

const OWN: &str = include_str!("own.rules");
const INPUT: &str = include_str!("own.mir");

const NATIVES: &[Native] = &[
    Native::predicate("is_odd", &[Kind::Int], |a| a.int(0) % 2 != 0),
    Native::renderer("twice", &[Kind::Int], |a| 2 * a.int(0)),
    Native::complex("sum", &[Kind::Value], &[Kind::Value, Kind::Value], |a, out| {
        let (opcode, operands): (_, &[Item]) = a.definition(a.item(0))?;
        (opcode == dagmir::prelude::Opcode::G_ADD).then(|| out.copy_from_slice(operands))
    }),
];

fn compile(text: &str) -> Result<Rules, dagmir::select::RuleErrors> {
    Rules::compile(x86_64::machine(), "own.rules", text, NATIVES)
}

#[test]
fn every_check_and_action_works() {
    let rules = compile(OWN).unwrap();
    insta::assert_snapshot!("table", rules.table().to_string());
    let mut selector = Selector::new(&rules);
    selector.start_trace();
    insta::assert_snapshot!("selected", select_mir(&mut selector, x86_64::target(), INPUT));
    insta::assert_snapshot!("trace", selector.take_trace());
    let unused: Vec<&str> = selector.unused_rules().map(|rule| &*rule.text).collect();
    assert_eq!(unused, ["G_FREEZE:i64(x) if has(avx) => x"]);
}

#[test]
fn a_file_as_people_save_it_gives_the_same_table() {
    let clean = compile(OWN).unwrap();
    for variant in [
        OWN.replace('\n', "\r\n"),
        format!("\u{feff}{OWN}"),
        OWN.replace(' ', "\t"),
        OWN.replace('\n', " # a comment\n\n"),
        OWN.trim_end().into(),
    ] {
        assert_eq!(compile(&variant).unwrap().table().bytes(), clean.table().bytes());
    }
}

#[test]
fn faults_are_shown_with_their_lines() {
    let all = [
        "G_ADD:i32(a, b) => ADD64rr(a, b)\nG_SUB(a, b) => SUB32rr(a, b)",
        "G_ADD:i32(a, b) => ADD32ri(a, b)\nG_SUB:i32(a, b) => SUB32rr(a, 1)",
        "G_ADD:i32(a, b) => ADD32r(a, b)\nG_SUB:i32(a) => NEG32r(a)\nG_OR:i32(a, b) => OR32rr(a)",
        "G_ADD:i32(left, b) => ADD32rr(lefy, b)\nG_OR:i33(a, b) => a\nG_AND(a, b) if one_us(a) => a",
        "G_ZEXT:i64(x:i32) => x\nG_ADD:i32(a, b) if signed(b, 8) => a\nG_BR(to) => MOV32r0().sub_8bit",
        "G_ADD:i32(a, b:i64) => a\nG_AND:i8(a, 255) => a\nG_OR(a, b) if one_use(a), !one_use(a) => a",
        "G_ADD:i32(a, b) => ADD32rr(a, b)\nG_ADD:i32(a, 1) => INC32r(a)",
        "G_FREEZE:i32(x) => x\nG_FREEZE:i64(x) => x\nG_FREEZE:i32|i64(y) if one_use(y) => y",
        "G_ICMP:i8(eq|ne, a:i8, _) => a\nG_ICMP:i8(ne, a:i8, a) => a",
        "helper idle(value) {\nx => x\n}",
        "helper pair(value) {\nx:i8 => x, 1\nx => x\n}\nG_FREEZE(x) => pair(x, x)",
        "helper again(value) {\nx => again(x)\n}",
        "for N in 8, 16 {\nG_ADD:i{M}(a, b) => a\n}",
        "G_ADD:i32(a, b) ADD32rr(a, b)",
        &format!("G_FREEZE({}", "G_FREEZE(".repeat(10_000)),
        &format!("{}{}", "for A in 1, 2, 3, 4, 5, 6, 7, 8 {\n".repeat(20), "}\n".repeat(20)),
    ];
    insta::assert_snapshot!(all.map(|text| rules(text).unwrap_err().to_string()).join("\n\n"));
}

#[test]
fn a_node_that_cannot_be_selected_shows_the_nearest_rules() {
    let source = "dagmir 1\ntarget x86_64\nfunction @f {\nbb.0:
        x: i32 = MOV32r0\nk: i32 = G_CONSTANT 300\nsum: i32 = G_ADD x, k
        t0: ch, glue = CopyToReg $eax, sum\nt1: ch = RET 0, $eax, t0, t0:1\n}";
    let all = [
        "G_ADD:i64(a, b) => ADD64rr(a, b)\nG_ADD:i32(a, G_MUL(b, c)) => a
         G_ADD:i32(a, G_CONSTANT(k)) if signed(k, 8) => ADD32ri(a, k)\nG_ADD:i32(a, a) => a",
        "G_SUB:i32(a, b) => SUB32rr(a, b)",
        "helper small(value) {\n1 => 1\n}\nG_ADD:i32(a, b) => ADD32ri(a, small(b))",
        "G_ADD:i32(a, b) as own => ADD32rr(own, b)",
        "G_ADD:i32(a, b) => let f = CMP32rr(a, b).$eflags; ADC32rr(NEG32r(a), b, $eflags = f)",
        "extends built-in\nG_ADD:i32(a, 300) => SUB32ri(a, -300)",
    ];
    let select = |text| select_dags(&mut Selector::new(&rules(text).unwrap()), source);
    insta::assert_snapshot!(all.map(select).join("\n"));
}

#[test]
fn a_damaged_table_is_refused_or_runs_without_a_panic() {
    let (rules, random) = (compile(OWN).unwrap(), &mut Random(1));
    let load = |bytes: &[u8]| Table::load(x86_64::machine(), bytes, NATIVES);
    let bytes = rules.table().bytes();
    assert_eq!(load(bytes).unwrap().to_string(), rules.table().to_string());
    assert_eq!(load(&bytes[1..]).unwrap_err().kind, TableErrorKind::BadMagic);
    let unlinked = Table::load(x86_64::machine(), bytes, &[]).unwrap_err();
    assert!(matches!(unlinked.kind, TableErrorKind::UnknownNative(_)));
    assert!((0..bytes.len()).all(|end| load(&bytes[..end]).is_err()));
    let file = dagmir::mir::MirFile::split(INPUT).unwrap();
    let function = file.function(0, x86_64::machine()).unwrap();
    let mut loaded = 0;
    for _ in 0..5000 {
        let mut bytes = bytes.to_vec();
        let at = random.below(bytes.len());
        bytes[at] ^= 1 << random.below(8);
        let Ok(table) = load(&bytes) else { continue };
        loaded += usize::from(!table.to_string().is_empty());
        let symbols = dagmir::core::Globals::new();
        let _ = Selector::new(&table.into()).select_mir(&mut function.clone(), &symbols);
    }
    assert!((100..4000).contains(&loaded), "{loaded}");
}

#[test]
fn arithmetic_that_has_no_value_is_an_error() {
    let source = include_str!("../../examples/generic.dag");
    let outcomes = [
        "=> ADD32ri(a, div(k, sub(k, k)))",
        "=> ADD32ri(a, shl(1, add(k, 64)))",
        "=> ADD32ri(a, shr(1, neg(k)))",
        "=> ADD32ri(a, low_bits(1, neg(k)))",
        "=> ADD32ri(a, sign_extend(k, sub(k, k)))",
        "if !signed(div(1, sub(k, k)), 8) => a",
    ]
    .map(|rest| {
        let rules =
            rules(&format!("extends built-in\nG_ADD:i32(a, G_CONSTANT(k)) {rest}")).unwrap();
        let outcome = select_dags(&mut Selector::new(&rules), source);
        outcome.lines().find(|line| line.contains("cannot select")).unwrap().to_owned()
    });
    insta::assert_snapshot!(outcomes.join("\n"), @r"
    in @element, bb.1: cannot select `G_ADD`: the rule at my.rules:4 divides by zero
    in @element, bb.1: cannot select `G_ADD`: the rule at my.rules:4 shifts by less than 0 or more than 63 bits
    in @element, bb.1: cannot select `G_ADD`: the rule at my.rules:4 shifts by less than 0 or more than 63 bits
    in @element, bb.1: cannot select `G_ADD`: the rule at my.rules:4 takes fewer than 0 low bits
    in @element, bb.1: cannot select `G_ADD`: the rule at my.rules:4 extends the sign of fewer than 1 bit
    in @element, bb.1: cannot select `G_ADD`: the rule at my.rules:4 divides by zero
    ");
}
