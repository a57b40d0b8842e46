//! Reads, prints, verifies and compares the files in `tests/mir`.

use dagmir::Target;
use dagmir::mir::{Function, Instr, MirFile, Module, Operand, VReg, diff, verify};

fn parse(source: &str) -> Module {
    let target = Target::named(MirFile::split(source).unwrap().triple().unwrap()).unwrap();
    Module::parse(source, target.machine).unwrap_or_else(|error| panic!("{error}"))
}

fn function(tables: &str, body: &str) -> Function {
    let text =
        format!("name: f\n{tables}\nbody: |\n  bb.0:\n    {}\n", body.replace("; ", "\n    "));
    Module::parse(&text, dagmir::x86_64::machine()).unwrap().functions.remove(0)
}

#[test]
fn every_stage_is_printed_as_it_was_read() {
    insta::glob!("mir/stage-*.mir", |path| {
        let source = std::fs::read_to_string(path).unwrap();
        let module = parse(&source);
        assert_eq!(module.to_string(), source);
        module
            .functions
            .iter()
            .for_each(|function| verify(function).unwrap_or_else(|all| panic!("{all}")));
    });
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let clean = include_str!("mir/stage-allocated.mir");
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_owned(),
        clean.replace(", $", ",\t$"),
        clean.replace("\n    R", " ; a comment \n\n    R"),
    ];
    for variant in variants {
        assert_eq!(parse(&variant).to_string(), clean);
    }
}

/// `cargo xtask check round-trip` checks that `llc` reads the same from these as from what is printed.
#[test]
fn other_spellings_are_read_and_verify() {
    insta::glob!("mir/spellings/*.mir", |path| {
        let module = parse(&std::fs::read_to_string(path).unwrap());
        for function in &module.functions {
            verify(function).unwrap_or_else(|faults| panic!("{faults}"));
        }
        let printed = module.to_string();
        assert_eq!(parse(&printed).to_string(), printed);
        insta::assert_snapshot!(printed);
    });
}

#[test]
fn a_function_has_the_processor_that_its_ir_names() {
    let cpus = |source| {
        let functions = parse(source).functions.into_iter();
        functions.map(|function| function.subtarget().cpu().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(cpus(include_str!("mir/spellings/unreadable.mir")), ["generic", "skylake"]);
    assert_eq!(cpus(include_str!("mir/spellings/instructions.mir"))[0], "apple-m1");
}

#[test]
fn a_triple_may_be_only_an_architecture() {
    let name = |triple| Target::named(triple).ok().map(|target| target.machine.name());
    assert_eq!(["armv7", "thumbv8.1m.main", "thumb"].map(name), [Some("arm"); 3]);
    assert_eq!(["arm64", "arm64e"].map(name), [Some("aarch64"); 2]);
    assert_eq!(["x86_64x", "thumbs"].map(name), [None; 2]);
}

#[test]
fn mistakes_are_not_taken_for_other_spellings() {
    let texts = [
        "name: f\nstack: [{ id: 0\n  size: 4 }]",
        "name: f\nisSSA: maybe",
        "name: f\nliveins: none",
        "name: 'f\nbody: |",
        "name: f\nstack: [{ id: 09 }]",
        "name: f\nbody: \"bb.0:\\n  RET65\"",
        "name: f\nbody: |\n  bb.0.entry (landingpad):",
        "name: f\nbody: |\n  bb.0:\n    %0:gr33 = MOV32ri 1",
        "name: f\nbody: |\n  bb.0:\n    %0:gr32 = COPY %1:gr33\n    %1:gr32 = MOV32ri 1",
        "name: f\nbody: |\n  bb.0:\n    $eax = COPY $ecx,,",
        "name: f\nbody: |\n  bb.0:\n    $eax =\u{a0}COPY $ecx",
    ];
    let error = |text| Module::parse(text, dagmir::x86_64::machine()).unwrap_err().to_string();
    insta::assert_snapshot!(texts.map(error).join("\n"));
}

#[test]
fn functions_without_names_are_paired_in_order() {
    let functions = parse(include_str!("mir/spellings/unreadable.mir")).functions;
    assert_eq!(diff(&functions, &functions).identical, 2);
    let reversed: Vec<_> = functions.iter().rev().cloned().collect();
    assert_eq!(diff(&functions, &reversed).identical, 0);
}

#[test]
fn all_faults_are_reported() {
    let module = parse(include_str!("mir/faults.mir"));
    let reports = module.functions.iter().map(|function| verify(function).unwrap_err().to_string());
    insta::assert_snapshot!(reports.collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn a_foreign_handle_is_a_fault_and_no_panic() {
    let mut function = function("", "RET64");
    let operands = [Operand::def(VReg::from_index(7)), Operand::Imm(1)];
    function.append(function.layout()[0], Instr::new(dagmir::x86_64::MOV32ri), &operands);
    insta::assert_snapshot!(verify(&function).unwrap_err(), @r"
    1 fault in `f`
      bb.0: operand 0: a register that this function or its machine does not have
        MOV32ri ...
    ");
}

#[test]
fn numbering_is_no_difference() {
    let one = function("", "%0:gr32 = MOV32ri 1, debug-location !4; $eax = COPY %0");
    let other = function("", "%9:gr32 = MOV32ri 1, debug-location !7; $eax = COPY %9");
    assert_eq!(diff(&[one], &[other]).to_string(), "1 of 1 functions identical");
}

#[test]
fn the_first_difference_is_shown() {
    let two = "%0:gr32 = MOV32ri 1; %1:gr32 = MOV32ri 1";
    let class = |name| function(&format!("registers: [{{ id: 0, class: {name} }}]"), "KILL def %0");
    let stack = |size| function(&format!("stack: [{{ id: 0, size: {size} }}]"), "RET64");
    let pairs = [
        [0, 1].map(|reg| function("", &format!("{two}; $eax = COPY %{reg}"))),
        [function("", two), function("", "%0:gr32 = MOV32ri 1")],
        [0, 1].map(|reg| function("", &format!("INLINEASM &\"push %{reg}\", 1"))),
        [class("gr32"), class("gr64")],
        [stack(4), stack(8)],
    ];
    let mut reports = pairs.map(|[one, other]| diff(&[one], &[other]).to_string()).to_vec();
    reports.push(diff(&[stack(4)], &[]).to_string());
    reports.push(diff(&[], &[stack(4)]).to_string());
    insta::assert_snapshot!(reports.join("\n\n"));
}

#[test]
fn splitting_finds_the_module_and_the_line_of_each_function() {
    let clean = r#"--- |
  target triple = "aarch64-linux-gnu"
  target triple = "x86_64-linux-gnu"

  define void @f() { ret void }
  
# not of the module

...
---
name: f
...
# between
---

name: g
---
name: h"#;
    for source in [clean.to_owned(), clean.replace('\n', "\r\n")] {
        let file = MirFile::split(&source).unwrap();
        assert_eq!(file.triple(), Some("x86_64-linux-gnu"));
        assert!(file.ir().unwrap().ends_with("gnu\"\n\ndefine void @f() { ret void }\n"));
        let machine = Target::named("x86_64").unwrap().machine;
        let line =
            |index| file.function_with_lines(index, machine).unwrap().1.find(None, None).number;
        assert_eq!([2, 0, 1].map(line), [18, 11, 16]);
    }
}
