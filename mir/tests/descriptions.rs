//! Target descriptions as users write them: right, wrong and enormous.

use std::fmt::Write;

use dagmir_mir::Type;
use dagmir_mir::machine::{Divergence, Machine, RegClass, Subtarget};
use proptest::prelude::*;

const TINY: &str = include_str!("../../examples/tiny/tiny.target");

fn tiny() -> &'static Machine {
    Machine::parse(TINY).unwrap().leak()
}

fn members(machine: &Machine, class: Option<RegClass>) -> String {
    let registers = class.map_or(&[][..], |class| machine.class_members(class));
    registers.iter().map(|&register| machine.register_name(register)).collect::<Vec<_>>().join(" ")
}

fn error_of(statements: &str) -> String {
    let text = format!("dagmir-target 1\nmachine m\n{statements}");
    Machine::parse(&text).expect_err(statements).to_string()
}

#[test]
fn overlapping_classes_get_their_subclasses() {
    let machine = tiny();
    let line =
        |class| format!("{}: {}\n", machine.class_name(class), members(machine, Some(class)));
    insta::assert_snapshot!(machine.classes().map(line).collect::<String>());
}

#[test]
fn narrowing_keeps_exactly_the_registers_that_fit() {
    let machine = tiny();
    let class = |name| machine.class(name).unwrap();
    let index = |name| machine.sub_reg_index(name).unwrap();
    assert_eq!(members(machine, machine.meet(class("low"), class("addr"))), "r4 r5 r6 r7");
    assert_eq!(machine.meet(class("gpr"), class("pair")), None);
    assert_eq!(machine.with_sub_register(class("src"), index("half")), Some(class("gpr")));
    let pairs = machine.matching_super_class(class("pair"), class("addr"), index("hi"));
    assert_eq!(members(machine, pairs), "d2 d3 d4 d5");
    assert_eq!(machine.compose(index("hi"), index("half")), Some(index("hi_half")));
}

#[test]
fn rules_and_operands_follow_their_classes_when_these_are_sorted() {
    let machine = tiny();
    let subtarget = Subtarget::new(machine, "t2", "-multiply").unwrap();
    let name = |class: Option<RegClass>| machine.class_name(class.unwrap());
    assert!(!subtarget.has(machine.feature("divide").unwrap()));
    assert_eq!(name(subtarget.type_class(Type::I64, Divergence::Uniform)), "pair");
    assert_eq!(name(subtarget.cross_copy_class(machine.class("ccr").unwrap())), "gpr");
    let slots = machine.descriptor(machine.opcode("LDH").unwrap()).operands();
    assert_eq!([0, 1].map(|at| name(subtarget.slot_class(slots[at]))), ["gpr16", "addr"]);
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let saved = format!("\u{feff}{}", TINY.trim_end().replace('\n', " \r\n").replace(' ', "\t"));
    for text in [saved, TINY.replace('\n', "\r")] {
        assert!(Machine::parse(&text).unwrap().to_image() == tiny().to_image());
    }
}

#[test]
fn mistakes_name_their_line() {
    let registers = "registers a b c\nindex lo\nindex hi\nclass gpr bits(8): a b\n";
    let mut report = String::new();
    for mistake in [
        "regsters d",
        "registers a",
        "registers R0",
        "registers x{0..3}y{0..4}",
        "registers x{7..0}",
        "constant c..a",
        "constant a b a",
        "class wide: a",
        "class wide bits(8) types(i33): a",
        "class wide bits(8) spill(1, 3): a",
        "class wide bits(8) a b",
        "complete-classes\nclass all bits(8): a..c",
        "parts a: lo = a",
        "parts a: lo = b\nparts b: lo = c",
        "parts a: lo = b, lo = c",
        "parts a b: lo = c",
        "type i8 = grp",
        "type i8 = gpr if fast",
        "opcode ADD (gpr, def gpr)",
        "opcode ADD (def gpr, gpr tied(1))",
        "opcode ADD (def gpr, gpr early-clobber)",
        "opcode ADD (def gpr gpr)",
        "opcode ADD (def gpr, gpr",
        "opcode ADD () may_load",
        "opcode ADD () defs(d)",
        "opcode ADD ()\nopcode ADD ()",
        "opcode COPY (def gpr)",
        "opcode COPY (def any, imm) pseudo cheap-as-move",
        "opcode COPY (def gpr, gpr) pseudo cheap-as-move",
        "opcode COPY like COPY pseudo cheap-as-move terminator",
        "flag one = 1\nflag odd = 3 bitmask",
        "opcode ADD (def gpr,\u{a0}gpr)",
    ] {
        writeln!(report, "{mistake}\n    {}", error_of(&format!("{registers}{mistake}"))).unwrap();
    }
    for header in ["", "machine m", "dagmir-target 2", "dagmir-target 1\nregisters a"] {
        writeln!(report, "{header:?}\n    {}", Machine::parse(header).unwrap_err()).unwrap();
    }
    insta::assert_snapshot!(report);
}

#[test]
fn short_files_cannot_ask_for_endless_work() {
    let many = "registers r{0..59999}\n";
    let all_but = |n| (0..24).filter(move |&other| other != n).map(|other| format!(" r{other}"));
    let class = |n| format!("class c{n} bits(8):{}\n", all_but(n).collect::<String>());
    insta::assert_snapshot!(
        [
            error_of("registers r{0..65535}"),
            error_of(&format!("{many}{}", "scratch r0..r59999\n".repeat(1000))),
            error_of(&format!("{many}{}", "alias r0 r1\n".repeat(1000))),
            error_of(&format!("{many}{}", (0..24).map(class).collect::<String>())),
        ]
        .join("\n")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_description_is_refused_or_gives_a_sound_lattice(
        edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 1..3),
    ) {
        let code: String = TINY.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
        let mut words: Vec<&str> = code.split_inclusive([' ', '\n']).collect();
        for [to, from] in edits {
            let word = *from.get(&words);
            *to.get_mut(&mut words) = word;
        }
        let text = words.concat();
        match Machine::parse(&text) {
            Err(error) => prop_assert!(error.line() <= text.lines().count() + 1),
            Ok(machine) => {
                for (a, b) in machine.classes().flat_map(|a| machine.classes().map(move |b| (a, b))) {
                    for &member in machine.meet(a, b).map_or(&[][..], |c| machine.class_members(c)) {
                        prop_assert!(machine.class_contains(a, member) && machine.class_contains(b, member));
                    }
                }
            }
        }
    }
}
