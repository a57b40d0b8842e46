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
