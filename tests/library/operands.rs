//! Operands and instructions that no processor, or not this one, could run.

use dagmir::dag::{Builder, Function};
use dagmir::mc::{Encoder, Encodings};
use dagmir::mir::machine::{Machine, Subtarget};
use dagmir::prelude::*;
use dagmir::{Target, aarch64, riscv64, x86_64};

use crate::{message, parse};

/// Emits a node, which can read `a`, after one of the same opcode that is right.
fn outcome(target: &str, right: &str, node: &str) -> String {
    let (class, reg, back) = match target.split(' ').next() {
        Some("x86_64") => ("gr64", "rdi", "RET 0"),
        Some("aarch64") => ("gpr64", "x0", "RET_ReallyLR"),
        _ => ("gpr", "x10", "PseudoRET"),
    };
    let body = format!(
        "registers %a:{class}\nlive-in ${reg} as %a\nbb.0:\na: i64 = CopyFromReg %a\n{}\n\
         c: ch = {back}\nschedule as-written",
        [("r", right), ("n", node)].map(|(name, text)| format!("{name}: {text}")).join("\n")
    );
    let function = parse(target, &format!("stack %stack.0 {{size 8, alignment 8}}\n{body}"));
    let mut emitter = Target::of(function.machine()).emitter();
    // The second time, the fast path has learnt all that it can.
    let [first, second] = [(); 2].map(|()| emitter.emit(&function).map(drop));
    assert_eq!(first, second);
    first.map_or_else(
        |error| format!("{}: {}", error.sites()[0].text, error.kind()),
        |()| "fine".into(),
    )
}

#[test]
fn what_does_not_fit_its_field_is_refused() {
    let vector = "riscv64 features \"+v\"";
    let cases: &[(&str, &str, &[&str])] = &[
        (
            "x86_64",
            "i64 = ADD64ri32 a, -2147483648",
            &["a, 2147483648", "a, %bb.0", "a, %stack.0", "$rip, 1", "$noreg, 1"],
        ),
        ("x86_64", "i64 = ADD64ri32_DB a, 1", &["a, 2147483648"]),
        ("x86_64", "i64 = SHL64ri a, 1", &["a, 256", "a, &far"]),
        ("x86_64", "i64 = ADD64rr a, a", &["a, %stack.0"]),
        (
            "x86_64",
            "i64 = LEA64r $rip, 1, $noreg, &far, $noreg",
            &[
                "$rip, 4, a, 0, $noreg",
                "a, 3, a, 0, $noreg",
                "a, a, a, 0, $noreg",
                "a, 1, $rsp, 0, $noreg",
                "8, 1, a, 0, $noreg",
                "a, 1, a, a, $noreg",
            ],
        ),
        ("aarch64", "i64 = ANDXri a, 4103", &["a, 255", "a, 8192", "a, a", "a, &far"]),
        ("aarch64", "i64 = EXTRXrri a, a, 63", &["a, a, 70", "a, $noreg, 1"]),
        ("aarch64", "i64 = ADDXri a, 4095, 12", &["a, 4096, 0", "a, 1, 1", "a, &far, 0"]),
        ("aarch64", "i64 = ADDXrs a, a, 191", &["a, a, 192"]),
        ("aarch64", "i64 = MOVZXi 65535, 48", &["1, 8"]),
        ("aarch64", "i64, i64, ch = LDRXpost a, -256", &["a, 300"]),
        (
            "aarch64",
            "i64, ch = LDRXui a, target-flags(aarch64-pageoff, aarch64-nc) &far",
            &["a, -1"],
        ),
        ("aarch64", "f64 = FMOVDi 112", &["double 1.0"]),
        ("aarch64", "i64 = MOVi64imm -1", &["&far"]),
        ("riscv64", "i64 = RORI a, 63", &["a, 70"]),
        (
            "riscv64",
            "i64 = ADDI a, target-flags(riscv-lo) &far",
            &["a, 2048", "a, &far", "a, %bb.0"],
        ),
        ("riscv64", "i64, ch = C_LD a, 248", &["a, 4"]),
        (
            vector,
            "nxv1i64 = PseudoVMV_V_I_M1 $noreg, -16, -1, 6, 3",
            &["$noreg, 16, -1, 6, 3", "$noreg, 0, 32, 6, 3", "$noreg, 0, a, 64, 3"],
        ),
    ];
    let mut text = String::new();
    for &(target, right, wrong) in cases {
        assert_eq!(outcome(target, right, right), "fine");
        let (types, rest) = right.split_once(" = ").unwrap();
        for operands in wrong {
            let node = format!("{types} = {} {operands}", rest.split(' ').next().unwrap());
            let said = outcome(target, right, &node);
            assert_ne!(said, "fine", "{node}");
            text += &(said + "\n");
        }
    }
    insta::assert_snapshot!(text);
}

#[test]
fn an_instruction_of_another_mode_is_refused() {
    for (target, right, wrong) in [
        ("x86_64", "ch = PUSH64r a", "ch = PUSH32i 1"),
        ("riscv64", "i64 = REV8_RV64 a", "i64 = REV8_RV32 a"),
    ] {
        let said = outcome(target, right, wrong);
        assert!(said.contains("is for another mode"), "{said}");
    }
}

fn build(machine: &'static Machine, features: &str, body: impl FnOnce(&Builder)) -> String {
    let built = Function::build("f", &Subtarget::new(machine, "", features).unwrap(), |f| {
        body(f);
        f.unreachable();
    });
    built.map_or_else(message, |_| "fine".into())
}

#[test]
fn the_builder_refuses_what_the_processor_lacks() {
    let cases = [
        (x86_64::machine(), x86_64::LZCNT64rr, x86_64::RDI, "+lzcnt"),
        (aarch64::machine(), aarch64::ABSXr, aarch64::X0, "+cssc"),
        (riscv64::machine(), riscv64::REV8_RV64, riscv64::X10, "+zbkb"),
    ];
    let said = cases.map(|(machine, opcode, reg, feature)| {
        let body = |f: &Builder| _ = f.op(opcode, I64, f.live_in(reg, I64));
        assert_eq!(build(machine, feature, body), "fine");
        build(machine, "", body)
    });
    insta::assert_snapshot!(said.join("\n"));
}

#[test]
fn the_builder_refuses_an_offset_outside_its_slot() {
    let x86 = |opcode, offset: i32| {
        build(x86_64::machine(), "", |f| {
            _ = f.op(opcode, I64, x86_64::at(f.stack_slot(16, 8), offset))
        })
    };
    let other = |machine, opcode, offset: i32| {
        build(machine, "", |f| _ = f.op(opcode, I64, (f.stack_slot(16, 8), offset)))
    };
    let arm = |offset| other(aarch64::machine(), aarch64::LDRXui, offset);
    let riscv = |offset| other(riscv64::machine(), riscv64::LD, offset);
    assert_eq!([x86(x86_64::MOV64rm, 8), x86(x86_64::LEA64r, 16), arm(1), riscv(8)], ["fine"; 4]);
    let wrong = [
        x86(x86_64::MOV64rm, 9),
        x86(x86_64::MOV64rm, -8),
        x86(x86_64::LEA64r, 17),
        arm(2),
        riscv(12),
    ];
    insta::assert_snapshot!(wrong.join("\n"));
}

struct Toy(Encodings);

impl Encoder for Toy {
    fn encodings(&self) -> &Encodings {
        &self.0
    }

    fn pad(&self, count: usize, out: &mut Vec<u8>) {
        out.resize(out.len() + count, 0);
    }
}

#[test]
fn a_target_of_ones_own_gets_the_checks_from_its_encodings() {
    let description = "dagmir-target 1\nmachine toy\nfeature output\nregisters r{0..3}\n\
        class gpr bits(16) types(i16): r0..r3\ntype i16 = gpr\n\
        opcode OUT (imm) side-effects\navailable OUT if output";
    let machine = Machine::parse(description).unwrap().leak();
    let text = "dagmir-encodings 1\nencode OUT (port: signed except(4..6 0 2..4)) = port[4:1] 0000";
    let mut target = Target::new(machine);
    target.encoder = Some(Box::leak(Box::new(Toy(Encodings::parse(machine, text).unwrap()))));
    let is_emitted = |features: &str, port: i32| {
        let function = Function::build("f", &Subtarget::new(machine, "", features).unwrap(), |f| {
            f.node(machine.opcode("OUT").unwrap(), port).add();
            f.unreachable();
        });
        function.and_then(|it| target.emitter().emit(&it)).is_ok()
    };
    let taken: Vec<_> = (-20..20).filter(|&port| is_emitted("+output", port)).collect();
    assert_eq!(taken, [-16, -14, -12, -10, -8, -6, -4, -2, 8, 10, 12, 14]);
    assert!(!is_emitted("", 8));
}
