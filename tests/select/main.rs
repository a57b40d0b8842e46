//! Instruction selection as its users see it. Nothing here needs LLVM.

mod command;
mod dags;
#[path = "../support/generic/mod.rs"]
mod generic;
mod language;
mod mir;
#[path = "../support/operations/mod.rs"]
mod operations;
#[allow(dead_code, reason = "only its numbers are needed here")]
#[path = "../support/random.rs"]
mod random;

use dagmir::core::Globals;
use dagmir::dag::DagFile;
use dagmir::importer::IrFile;
use dagmir::mir::{Function, MirFile, verify};
use dagmir::pipeline::{Pass, Pipeline, processor};
use dagmir::select::{Rule, Rules, Selector};
use dagmir::{Target, aarch64, riscv64, x86_64};

fn built_in(target: Target) -> Selector {
    Selector::new(target.rules.unwrap().rules().unwrap())
}

/// Rules for x86-64, whose first line is line 3.
fn rules(text: &str) -> Result<Rules, dagmir::select::RuleErrors> {
    x86_64::target().compile_rules(
        "my.rules",
        &format!("dagmir-rules 1\ntarget x86_64\n{text}"),
        &[],
    )
}

/// The verified MIR of each function of a `.dag` file, or why it cannot be selected.
fn select_dags(selector: &mut Selector, source: &str) -> String {
    let file = DagFile::split(source, |name| Ok(Target::named(name)?.machine)).unwrap();
    let select = |index| {
        let mut function = file.function(index).unwrap();
        let before = function.to_string();
        if let Err(error) = selector.select_dag(&mut function, &Globals::new()) {
            assert_eq!(function.to_string(), before);
            assert_eq!(error.kind().to_string(), error.message());
            return format!("{error}\n");
        }
        dagmir::dag::Scheduler::new(Default::default()).schedule(&mut function).unwrap();
        verified(&dagmir::emit(&function).unwrap())
    };
    (0..file.len()).map(select).collect::<Vec<_>>().join("\n")
}

/// The same for a MIR file.
fn select_mir(selector: &mut Selector, target: Target, source: &str) -> String {
    let features = target.convention.unwrap().features();
    let file = MirFile::split(source).unwrap().with_processor("", features);
    let select = |index| {
        let mut function = file.function(index, target.machine).unwrap();
        let before = function.to_string();
        if let Err(error) = selector.select_mir(&mut function, &Globals::new()) {
            assert_eq!(function.to_string(), before);
            assert_eq!(error.kind().to_string(), error.message());
            return format!("{error}\n");
        }
        verified(&function)
    };
    (0..file.len()).map(select).collect::<Vec<_>>().join("\n")
}

fn verified(function: &Function) -> String {
    verify(function).unwrap();
    function.canonical_text()
}

/// The rules that no operation on the usual types needs, on an old or a new processor.
fn spared_by_operations(target: Target) -> Vec<Rule> {
    let types = operations::Types {
        widths: &[8, 16, 32, 64],
        floats: &[32, 64],
        vectors: operations::Vectors::Packed,
    };
    let trap = "define void @stop() { call void @llvm.debugtrap() unreachable }";
    let extended = "\ndefine i64 @widen(i32 signext %x) { %r = sext i32 %x to i64 ret i64 %r }";
    let source = operations::program(&types, 0).ir + trap + extended;
    let (file, mut pipeline) = (IrFile::split(&source).unwrap(), Pipeline::new(target));
    for (cpu, features) in operations::processors(target.machine.name()) {
        let subtarget = processor(target, cpu, features).unwrap();
        for index in 0..file.names().len() {
            let graph = file.function(index, &subtarget).unwrap();
            pipeline.run(graph, Pass::Lower..=Pass::Select, file.globals()).unwrap();
        }
    }
    pipeline.selector().unwrap().unused_rules().cloned().collect()
}

/// The generated cases, whose results `tests/live` checks, and a file for what they cannot run.
fn every_rule_fires(target: Target, rest: &str) {
    let (mut module, _) = generic::standard_program(target);
    module.emit().unwrap().functions.iter().for_each(|function| verify(function).unwrap());
    let selector = module.selector().unwrap();
    insta::assert_snapshot!(target.machine.name(), select_mir(selector, target, rest));
    let spared = spared_by_operations(target);
    let unused = selector.unused_rules().filter(|rule| spared.contains(rule));
    let unused: Vec<String> = unused.map(ToString::to_string).collect();
    assert!(unused.is_empty(), "{}", unused.join("\n"));
}

#[test]
fn every_x86_64_rule_fires() {
    every_rule_fires(x86_64::target(), include_str!("x86_64.mir"));
}

#[test]
fn every_aarch64_rule_fires() {
    every_rule_fires(aarch64::target(), include_str!("aarch64.mir"));
}

#[test]
fn every_riscv64_rule_fires() {
    every_rule_fires(riscv64::target(), include_str!("riscv64.mir"));
}
