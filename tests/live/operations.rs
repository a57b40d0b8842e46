//! Every generic operation, on every kind of type, computes what `llc`'s code for x86-64 does.

#[path = "../support/operations/mod.rs"]
mod generator;

use std::path::Path;

use dagmir::{Target, x86_64};

use crate::{output_of, targets};
use generator::{Types, processors, program};

/// What `llc` cannot compile, and what it is given in the place of that.
const STAND_INS: [(&str, &str); 10] = [
    ("@llvm.fshl(i200", "@fshl(i200"),
    ("@llvm.fshr(i200", "@fshr(i200"),
    ("@llvm.modf(half", "@modf.half(half"),
    ("@llvm.minimum(fp128", "@minimum.fp128(fp128"),
    ("@llvm.maximum(fp128", "@maximum.fp128(fp128"),
    ("@llvm.minimum(x86_fp80", "@minimum.x86_fp80(x86_fp80"),
    ("@llvm.maximum(x86_fp80", "@maximum.x86_fp80(x86_fp80"),
    ("@llvm.canonicalize(", "@llvm.arithmetic.fence("),
    ("fminimum ptr %p, fp128", "fmin ptr %p, fp128"),
    ("fmaximum ptr %p, fp128", "fmax ptr %p, fp128"),
];

/// Links an object with the driver, and gives the command that runs the program.
fn linked(object: &str, target: Target, folder: &Path) -> String {
    let (name, driver) = (target.machine.name(), include_str!("inputs/operations.c"));
    std::fs::write(folder.join("driver.c"), driver).unwrap();
    let link = format!(
        "clang-22 --target={name}-linux-gnu -O1 -fuse-ld=lld -static driver.c {object}.o \
         -lm -latomic -o {object}"
    );
    output_of("sh", &["-c", &link], folder);
    match name {
        native if native == std::env::consts::ARCH => format!("./{object}"),
        other => format!("qemu-{other} ./{object}"),
    }
}

/// `DAGMIR_SEED` changes the random values, the constants and the shapes of the vectors.
fn compare(types: &Types, targets: &[Target]) {
    let seed = std::env::var("DAGMIR_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (program, folder) = (program(types, seed), tempfile::tempdir().unwrap());
    let (folder, run) = (folder.path(), |line: &str| output_of("sh", &["-c", line], folder.path()));
    std::fs::write(folder.join("cases.ll"), &program.ir).unwrap();
    let reference =
        STAND_INS.iter().fold(program.ir.clone(), |ir, (old, new)| ir.replace(old, new));
    std::fs::write(folder.join("theirs.ll"), reference + include_str!("inputs/stand-ins.ll"))
        .unwrap();
    run("llc-22 -O0 -mtriple=x86_64-linux-gnu -filetype=obj theirs.ll -o theirs.o");
    let theirs = linked("theirs", x86_64::target(), folder);
    let (expected, mut faults) = (run(&theirs), Vec::new());
    assert_eq!(expected.lines().count(), program.titles.len());
    for (&target, (cpu, features)) in
        targets.iter().flat_map(|it| processors(it.machine.name()).map(|p| (it, p)))
    {
        let options =
            format!("--target={} --cpu={cpu} --features={features}", target.machine.name());
        let dagmir = env!("CARGO_BIN_EXE_dagmir");
        run(&format!("'{dagmir}' compile cases.ll {options} --verify-each -o ours.o"));
        let ours = linked("ours", target, folder);
        for (number, ..) in differences(&run(&ours), &expected) {
            let [got, wanted] = [&ours, &theirs].map(|it| run(&format!("{it} {number}")));
            let (_, got, wanted) = differences(&got, &wanted).next().unwrap();
            faults.push(format!("{options}: {}\n  {got}\n  {wanted}", program.titles[number]));
        }
    }
    assert!(faults.is_empty(), "ours and then llc's:\n{}", faults.join("\n"));
}

fn differences<'t>(
    ours: &'t str,
    theirs: &'t str,
) -> impl Iterator<Item = (usize, &'t str, &'t str)> {
    assert_eq!(ours.lines().count(), theirs.lines().count());
    let pairs = (0..).zip(ours.lines().zip(theirs.lines()));
    pairs.filter_map(|(number, (ours, theirs))| (ours != theirs).then_some((number, ours, theirs)))
}

#[test]
fn integers_and_floats() {
    let widths = &[1, 7, 8, 16, 24, 32, 33, 64, 65, 128, 200];
    compare(&Types { widths, floats: &[16, 32, 64, 128], vectors: 0 }, &targets());
}

#[test]
fn vectors() {
    compare(&Types { widths: &[], floats: &[], vectors: 5 }, &targets());
}

#[test]
fn the_floats_of_x87() {
    let types = Types { widths: &[1, 32, 64, 128], floats: &[16, 32, 64, 80, 128], vectors: 0 };
    compare(&types, &[x86_64::target()]);
}
