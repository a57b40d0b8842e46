//! Every generic operation, on every kind of type, computes what `llc`'s code for x86-64 does.

#[path = "../support/operations/mod.rs"]
mod generator;

use std::path::Path;

use dagmir::{Target, x86_64};

use crate::{execute, link_object, output_of, shell, targets};
use generator::{Types, Vectors, processors, program};

/// What `llc` cannot compile, and what it is given in the place of that.
const STAND_INS: [(&str, &str); 11] = [
    // At -O0 it shifts for an exact division by the least integer, which gives the wrong sign.
    ("sdiv exact", "sdiv"),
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
    compare(&Types { widths, floats: &[16, 32, 64, 128], vectors: Vectors::None }, &targets());
}

#[test]
fn vectors_of_odd_shapes() {
    compare(&Types { widths: &[], floats: &[], vectors: Vectors::Odd }, &targets());
}

#[test]
fn vectors_of_128_bits() {
    compare(&Types { widths: &[], floats: &[], vectors: Vectors::Packed }, &targets());
}

#[test]
fn vectors_that_do_not_fill_a_register() {
    compare(&Types { widths: &[], floats: &[], vectors: Vectors::Short }, &targets());
}

#[test]
fn the_floats_of_x87() {
    let types =
        Types { widths: &[1, 32, 64, 128], floats: &[16, 32, 64, 80, 128], vectors: Vectors::None };
    compare(&types, &[x86_64::target()]);
}

/// Each exact result lies just off the middle between two `bfloat`s, which `llc` has no runtime for.
#[test]
fn a_bfloat_is_rounded_once() {
    let cases = [
        ("fptrunc double 0x3FF0100000000001 to bfloat", "3f81"),
        ("fptrunc double 0x3FF02FFFFFFFFFFF to bfloat", "3f81"),
        ("fptrunc float 0x3FF0300000000000 to bfloat", "3f82"),
        ("fadd bfloat 0xR3F80, 0xR3B81", "3f81"),
        ("sitofp i32 1077936129 to bfloat", "4e81"),
        ("sitofp i64 4629700416936869889 to bfloat", "5e81"),
        ("sitofp i64 -4629700416936869889 to bfloat", "de81"),
        ("sitofp i64 4629700416936869888 to bfloat", "5e80"),
        ("sitofp i64 -9223372036854775808 to bfloat", "df00"),
        ("sitofp i64 0 to bfloat", "0"),
        ("uitofp i64 -1 to bfloat", "5f80"),
        ("uitofp i128 170805797458361689668139207246024278017 to bfloat", "7f01"),
        ("uitofp i200 170805797458361689668139207246024278017 to bfloat", "7f01"),
        ("uitofp i200 -1 to bfloat", "7f80"),
        ("sitofp i200 -1 to bfloat", "bf80"),
        // 1.0625 squared is 1.12890625, and 1.0625 times 1.1875 is 1.26171875.
        ("call bfloat @llvm.fma(bfloat 0xR3F88, bfloat 0xR3F88, bfloat 0xR0080)", "3f91"),
        ("call bfloat @llvm.fma(bfloat 0xR3F88, bfloat 0xR3F98, bfloat 0xR8080)", "3fa1"),
        ("call bfloat @llvm.fma(bfloat 0xR3F88, bfloat 0xR3F98, bfloat 0xR0000)", "3fa2"),
        ("call bfloat @llvm.fma(bfloat 0xR3F88, bfloat 0xR3F98, bfloat 0xRFF80)", "ff80"),
    ];
    let show = |(at, (operation, _)): (usize, &(&str, &str))| {
        format!(
            "%r{at} = {operation}\n%bits{at} = bitcast bfloat %r{at} to i16
             call void @show(i16 zeroext %bits{at})\n"
        )
    };
    let body: String = cases.iter().enumerate().map(show).collect();
    let ir =
        format!("declare void @show(i16 zeroext)\ndefine void @all() {{\n{body}ret void\n}}\n");
    let c = "#include <stdio.h>\nvoid show(unsigned short bits) { printf(\"%x \", bits); }
        void all(void); int main(void) { all(); }";
    for target in targets() {
        let name = target.machine.name();
        let (folder, _) =
            shell(&format!("dagmir compile - --target={name} -o module.o <<'END'\n{ir}END"));
        link_object(target, c, folder.path());
        assert_eq!(execute(target, folder.path()), cases.map(|it| format!("{} ", it.1)).concat());
    }
}

/// The x87 has no use for a number with an exponent and no leading one.
#[test]
fn an_unnormal_is_a_quiet_nan() {
    let ir = "define i1 @is_quiet(x86_fp80 %x) {
        %unordered = fcmp uno x86_fp80 %x, %x
        %quiet = call i1 @llvm.is.fpclass(x86_fp80 %x, i32 2)
        %both = and i1 %unordered, %quiet
        ret i1 %both
    }";
    let c = r#"#include <stdio.h>
        _Bool is_quiet(long double);
        union { unsigned long words[2]; long double number; } all[] =
            {{1, 0x7fff}, {1ul << 62, 0x3fff}, {1ul << 63, 0x3fff}, {1, 0}};
        int main(void) { for (int at = 0; at < 4; at++) printf("%d", is_quiet(all[at].number)); }"#;
    let (folder, _) =
        shell(&format!("dagmir compile - --target=x86_64 -o module.o <<'END'\n{ir}\nEND"));
    link_object(x86_64::target(), c, folder.path());
    assert_eq!(execute(x86_64::target(), folder.path()), "1100");
}
