//! Nonsense, by file and by API, gets an error or MIR that verifies, and never a panic.
//!
//! This is a seeded sample of what `fuzz/` does at length. `DAGMIR_ROUNDS` sets its size.

use dagmir::Target;

use crate::babble::{self, Tape};
use crate::mutate::mutate;
use crate::random::Random;
use crate::stages;

pub(crate) fn rounds() -> u64 {
    std::env::var("DAGMIR_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap())
}

/// Each function of the emitter's tests, with the header of its file.
fn samples() -> Vec<(String, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emit")).unwrap();
    let mut texts: Vec<String> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    texts.sort();
    texts.iter().flat_map(|text| functions(text)).collect()
}

fn functions(text: &str) -> Vec<(String, String)> {
    let mut pieces = text.split("\nfunction");
    let header = pieces.next().unwrap().to_owned();
    pieces.map(|rest| (header.clone(), format!("\nfunction{rest}"))).collect()
}

#[test]
fn mutated_files() {
    mutate_all(&samples());
}

#[test]
fn mutated_generic_files() {
    let built = crate::portable::program().to_string();
    let texts = [
        include_str!("../../examples/portable.dag"),
        include_str!("../../examples/generic.dag"),
        &built,
    ];
    mutate_all(&texts.into_iter().flat_map(functions).collect::<Vec<_>>());
}

fn mutate_all(samples: &[(String, String)]) {
    let mut emitted = 0;
    for seed in 0..rounds() {
        let random = &mut Random(seed);
        let (header, function) = &samples[random.below(samples.len())];
        let change =
            |text: String, _| mutate(&text, &samples[random.below(samples.len())].1, random);
        let source = header.clone() + &(0..=seed % 3).fold(function.clone(), change);
        let outcome = std::panic::catch_unwind(|| stages::dag_file(&source));
        emitted += outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}"));
    }
    assert!(emitted as u64 > rounds() / 20, "only {emitted} got as far as MIR");
}

#[test]
fn mutated_mir() {
    let (mut read, target) = (0, dagmir::x86_64::target());
    let samples = [
        include_str!("../mir/faults.mir"),
        include_str!("../mir/stage-allocated.mir"),
        include_str!("../select/x86_64.mir"),
        include_str!("../late/x86_64.mir"),
    ];
    for seed in 0..rounds() / 10 {
        let random = &mut Random(seed);
        let source = mutate(random.pick(&samples), random.pick(&samples), random);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            stages::mir_file(&source, target)
        }));
        read += outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}"));
    }
    assert!(read as u64 > rounds() / 20, "only {read} functions were read");
}

#[test]
fn arbitrary_calls_to_the_builder() {
    let targets = ["x86_64", "aarch64", "riscv64", "arm", "amdgcn"];
    let mut emitted = [0, 0];
    for seed in 0..rounds() {
        let (mut random, name) = (Random(seed), targets[seed as usize % 5]);
        let bytes: Vec<u8> = (0..2000).map(|_| random.next() as u8).collect();
        let outcome = std::panic::catch_unwind(|| {
            let (target, tape) = (Target::named(name).unwrap(), &mut Tape(&bytes));
            [babble::functions(target, tape), babble::module(target, tape).into()]
        });
        let [functions, modules] = outcome.unwrap_or_else(|_| panic!("seed {seed}"));
        emitted = [emitted[0] + functions, emitted[1] + modules];
    }
    assert!(
        emitted.iter().all(|&count| count as u64 > rounds() / 20),
        "only {emitted:?} got as far as MIR"
    );
}
