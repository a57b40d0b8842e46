//! Reading LLVM IR. Nothing here needs LLVM.

#[path = "../support/import.rs"]
mod import;
#[path = "../support/mutate.rs"]
mod mutate;
#[allow(dead_code, reason = "only its numbers are needed here")]
#[path = "../support/random.rs"]
mod random;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use dagmir::core::GlobalKind;
use dagmir::importer::IrFile;
use dagmir::mir::machine::{Machine, Subtarget};
use dagmir::pipeline::Pipeline;
use dagmir::{Target, aarch64, riscv64, x86_64};

use random::Random;

const SAMPLES: [(&str, &str); 4] = [
    ("by_hand", include_str!("by-hand.ll")),
    ("control", include_str!("control.ll")),
    ("data", include_str!("data.ll")),
    ("values", include_str!("values.ll")),
];

fn pipelines() -> [(Target, Pipeline); 3] {
    [x86_64::target(), aarch64::target(), riscv64::target()].map(|it| (it, Pipeline::new(it)))
}

#[test]
fn functions_become_generic_nodes() {
    let portable = Subtarget::new(Machine::portable(), "", "").unwrap();
    for (name, source) in SAMPLES {
        let file = IrFile::split(source).unwrap();
        let text = |index| file.function(index, &portable).unwrap().freeze().unwrap().to_string();
        insta::assert_snapshot!(name, (0..file.names().len()).map(text).collect::<String>());
    }
}

#[test]
fn variables_get_their_bytes_and_attributes() {
    let file = IrFile::split(include_str!("data.ll")).unwrap();
    let variables =
        file.globals().iter().filter(|it| !matches!(it.1.kind, GlobalKind::Function(_)));
    let lines = variables.map(|(name, it)| {
        let attributes = (it.linkage, it.visibility, &it.section, it.is_thread_local);
        format!("{name}: {attributes:?}\n    {:?}\n", it.kind)
    });
    insta::assert_snapshot!(lines.collect::<String>());
}

/// The message for each module of a list, which must be about the line that ends in `; here`.
fn errors(modules: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let error = |source: &str| {
        std::fs::write(folder.path().join("in.ll"), source).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_dagmir"));
        command.args(["compile", "in.ll", "--target=x86_64", "-o", "out.o"]).env("NO_COLOR", "1");
        let done = command.current_dir(folder.path()).output().unwrap();
        let printed = String::from_utf8(done.stderr).unwrap();
        let (number, line) = (1..).zip(source.lines()).find(|it| it.1.ends_with("; here")).unwrap();
        let is_placed =
            done.status.code() == Some(1) && printed.contains(&format!("in.ll:{number}:"));
        assert!(is_placed, "{source}\n{printed}");
        let line = line.trim_end_matches("; here").trim();
        format!("{line}\n    {}\n", printed.lines().next().unwrap())
    };
    modules.split("\n\n").map(error).collect()
}

#[test]
fn invalid_ir_gets_its_line_and_its_cause() {
    insta::assert_snapshot!(errors(include_str!("invalid.txt")));
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    insta::assert_snapshot!(errors(include_str!("refused.txt")));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_object() {
    for (target, mut pipeline) in pipelines() {
        for (name, source) in SAMPLES {
            let mut object = |source: &str| {
                assert!(IrFile::is_ir(source));
                import::object(source, &mut pipeline, target).unwrap()
            };
            let variants = [
                source.replace('\n', "\r\n"),
                format!("\u{feff}{source}"),
                source.replace("  ", "\t").replace(", ", ",\t").replace(" = ", "\t=\t"),
                source.replace('\n', " \n\n  "),
                source.trim_end().into(),
            ];
            let plain = object(source);
            for (number, variant) in variants.iter().enumerate() {
                assert!(object(variant) == plain, "variant {number} of {name}, for {target:?}");
            }
        }
    }
}

/// A seeded sample of what `fuzz/` does at length. `DAGMIR_ROUNDS` sets its size.
#[test]
fn mutated_modules_get_an_error_or_an_object() {
    let rounds = std::env::var("DAGMIR_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    let (mut pipelines, mut compiled) = (pipelines(), 0);
    for seed in 0..rounds {
        let (random, (target, pipeline)) = (&mut Random(seed), &mut pipelines[seed as usize % 3]);
        let first = random.pick(&SAMPLES).1.to_owned();
        let change = |text: String, _| mutate::mutate(&text, random.pick(&SAMPLES).1, random);
        let source = (0..=seed % 2).fold(first, change);
        let object =
            || import::object(&source, pipeline, *target).map_err(|error| error.to_string());
        let outcome = catch_unwind(AssertUnwindSafe(object));
        compiled += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}")).is_ok());
    }
    assert!(compiled > rounds / 10, "only {compiled} got as far as an object");
}
