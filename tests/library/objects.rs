//! Machine code and object files, as far as no linker is needed to judge them.

use std::fs;
use std::path::Path;

use dagmir::core::{Address, Global, GlobalKind, Globals, Label, Linkage, Piece};
use dagmir::mc::{Assembler, Code, Elf};
use dagmir::mir::machine::Subtarget;
use dagmir::mir::{Function, Instr, Operand, Properties};
use dagmir::prelude::*;
use dagmir::{Target, riscv64, x86_64};

use crate::command::{failure, run, run_in};

const DAGMIR: &str = env!("CARGO_BIN_EXE_dagmir");

/// A MIR file of one function that has its frame.
fn framed(target: &str, name: &str, body: &str) -> String {
    let body = body.replace('\n', "\n    ");
    format!(
        "# target: {target}\n---\nname: {name}\nframeInfo:\n  isCalleeSavedInfoValid: true\n\
         body: |\n  bb.0:\n    {body}\n...\n"
    )
}

#[test]
fn instructions_are_listed_with_their_bytes() {
    insta::glob!("../encode", "*.mir", |path| {
        let arguments = ["compile", "-", "--stop-after", "encode"];
        let (status, text) = run(&arguments, &fs::read_to_string(path).unwrap());
        assert_eq!(status, Some(0), "{text}");
        insta::assert_snapshot!(text);
    });
}

#[test]
fn what_cannot_be_encoded_is_refused_by_name() {
    let cases = [
        ("x86_64", "$eax = ADD32ri8 $eax, 128, implicit-def $eflags"),
        ("x86_64", "$rax = MOV64rm $rax, 1, $noreg, 2147483648, $noreg"),
        ("x86_64", "$sil = MOV8rr $ah"),
        ("x86_64", "$eax = POP32r implicit-def $esp, implicit $esp"),
        ("x86_64", "$rax = MOV64ri target-flags(x86-gotoff) &far"),
        ("x86_64", "INLINEASM &nop, 1"),
        ("x86_64", "CFI_INSTRUCTION escape 0x0f"),
        ("x86_64", "CFI_INSTRUCTION restore_state"),
        ("aarch64", "$x0 = ANDXri $x0, 255"),
        ("aarch64", "$x0 = EXTRXrri $x0, $x0, 70"),
        ("aarch64", "$d0 = SSHRd $d0, 0"),
        ("aarch64", "$x0 = MOVZXi target-flags(aarch64-g3) &far, 48"),
        ("riscv64", "$x10 = CSRRS 4096, $x0"),
        ("riscv64", "$x10 = ADDI $x10, target-flags(riscv-pcrel-lo) <mcsymbol .Lnowhere>"),
    ];
    let message = |(target, instr)| {
        let said = failure(&["compile", "-", "-o", "out.o"], &framed(target, "f", instr));
        format!("{instr}\n    {}\n", said.lines().next().unwrap())
    };
    insta::assert_snapshot!(cases.map(message).concat());
}

#[test]
fn a_refusal_leaves_the_old_output_whole() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("out.o"), "old").unwrap();
    let input = framed("x86_64", "good", "RET64") + &framed("x86_64", "bad", "INLINEASM &nop, 1");
    let done = run_in(folder.path(), Path::new(DAGMIR), &["compile", "-", "-o", "out.o"], &input);
    assert_eq!(done.status.code(), Some(1));
    assert_eq!(fs::read(folder.path().join("out.o")).unwrap(), b"old");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let mut module = Module::portable();
    for number in 0..40 {
        let signature = || Signature::new([Double], Double);
        let callee = format!("outside{}", number % 7);
        module.declare(&callee, signature()).unwrap();
        let body = |f: &Body<'_, '_>| {
            let constant = f.fconstant(f64::from(number % 5) + 0.123);
            let sum = f.op(Opcode::G_FADD, F64, (f.argument_list()[0], constant));
            f.ret(f.call(&callee, &[sum]));
        };
        module.define(&format!("f{number}"), signature(), body).unwrap();
    }
    let (folder, text) = (tempfile::tempdir().unwrap(), module.to_string());
    for target in ["x86_64", "aarch64", "riscv64"] {
        let [one, many] = ["1", "5"].map(|jobs| {
            let arguments = ["compile", "-", "--target", target, "--jobs", jobs];
            run_in(folder.path(), Path::new(DAGMIR), &arguments, &text).stdout
        });
        assert!(one.starts_with(b"\x7fELF") && one == many, "{target}");
    }
}

#[test]
fn debug_information_needs_no_llc() {
    let mut module = Module::new(x86_64::target());
    module.set_source_file("a.toy");
    module.define("f", Signature::new([], None), |f| f.ret(None)).unwrap();
    assert_eq!(
        run(&["compile", "-", "-o", "out.o"], &module.to_string()),
        (Some(0), String::new())
    );
}

#[test]
fn another_system_is_left_to_llc() {
    let ir = "--- |\n  target triple = \"x86_64-apple-macosx\"\n  define void @f() { unreachable }\n...\n";
    let input = ir.to_owned() + &framed("x86_64", "f", "RET64");
    assert!(failure(&["compile", "-", "-o", "out.o"], &input).contains("apt install llvm-22"));
}

/// For each block, the one that it jumps to, and the number of no-ops before that jump.
fn jumps(target: Target, blocks: &[(usize, usize)]) -> Result<Code, dagmir::mc::Error> {
    let (jump, no_op) = match target.machine.name() {
        "x86_64" => (x86_64::JMP_1, x86_64::NOOP),
        _ => (riscv64::PseudoBR, riscv64::EBREAK),
    };
    let mut function = Function::new("f", &Subtarget::new(target.machine, "", "").unwrap());
    function.properties = Properties::CALLEE_SAVED_CHOSEN;
    let ids: Vec<_> = blocks.iter().map(|_| function.add_block()).collect();
    for (&id, &(to, no_ops)) in ids.iter().zip(blocks) {
        (0..no_ops).for_each(|_| _ = function.append(id, Instr::new(no_op), &[]));
        function.append(id, Instr::new(jump), &[Operand::Block(ids[to], Default::default())]);
    }
    Assembler::new(target.encoder.unwrap()).assemble(&function)
}

#[test]
fn a_branch_is_short_as_long_as_it_reaches() {
    let bytes = |blocks: &[_]| jumps(x86_64::target(), blocks).unwrap().bytes;
    assert_eq!(bytes(&[(0, 126)])[126..], [0xeb, 0x80]);
    assert_eq!(bytes(&[(0, 127)])[127..], [0xe9, 0x7c, 0xff, 0xff, 0xff]);
    assert_eq!(bytes(&[(2, 0), (2, 125), (2, 0)])[..2], [0xeb, 127]);
    assert_eq!(bytes(&[(2, 0), (2, 126), (2, 0)])[..5], [0xe9, 128, 0, 0, 0]);
}

#[test]
fn branches_that_push_each_other_out_of_reach_all_grow() {
    const COUNT: usize = 3000;
    // Each just reaches over the next, until that one grows. The last ones are long from the start.
    let blocks: Vec<_> =
        (0..COUNT).map(|at| (if at + 2 < COUNT { at + 2 } else { 0 }, 125)).collect();
    let code = jumps(x86_64::target(), &blocks).unwrap();
    assert_eq!(code.bytes.len(), COUNT * 130);
    assert!(code.bytes.chunks(130).take(COUNT - 2).all(|it| it[125..] == [0xe9, 130, 0, 0, 0]));
}

#[test]
fn a_risc_v_jump_of_over_1_mib_is_refused() {
    assert!(jumps(riscv64::target(), &[(0, 1 << 18)]).is_ok());
    let error = jumps(riscv64::target(), &[(0, (1 << 18) + 1)]).unwrap_err().to_string();
    assert!(error.starts_with("in @f: `PseudoBR` cannot reach its destination"), "{error}");
}

#[test]
fn data_that_no_file_can_hold_is_refused() {
    let at = |name: &str| Address { label: Label::Global(name.into()), offset: 0 };
    let data = |data| Global::defined(GlobalKind::Data(Some(data)), Linkage::External);
    let distance = |of, from: &str, bytes| {
        data(Data::new().piece(Piece::Difference { of: at(of), from: at(from).label, bytes }))
    };
    let mut in_bss = data(Data::new().bytes([1]));
    in_bss.section = Some(".bss.mine".into());
    let block = Address { label: Label::block("f", "gone"), offset: 0 };
    let cases = [
        in_bss,
        data(Data::new().bytes([1]).aligned(3)),
        data(Data::new().bytes([1]).zeros(1 << 40)),
        data(Data::new().piece(Piece::Address(block))),
        distance("wide", "outside", 4),
        distance("it", "wide", 1),
        distance("outside", "it", 8),
        Global::defined(GlobalKind::Alias(Some(at("it"))), Linkage::External),
        Global::defined(GlobalKind::IndirectFunction, Linkage::External),
        Global::defined(GlobalKind::Function(Default::default()), Linkage::External),
    ];
    let message = |global| {
        let mut globals = Globals::new();
        globals.insert("wide", data(Data::new().bytes([1; 256])));
        globals.insert("it", global);
        format!(
            "{}\n",
            Elf::new(riscv64::target().encoder.unwrap(), &globals).write(&[]).unwrap_err()
        )
    };
    insta::assert_snapshot!(cases.map(message).concat());
}

#[test]
fn the_rarer_branches_reach_their_blocks() {
    let cases = [
        ("x86_64", "JRCXZ %bb.2, implicit $rcx", "NOOP", "e3 01"),
        ("x86_64", "JECXZ %bb.2, implicit $ecx", "NOOP", "67 e3 01"),
        ("x86_64", "LOOPNE %bb.2", "NOOP", "e0 01"),
        ("aarch64", "BCcc 1, %bb.2, implicit $nzcv", "HINT 0", "51 00 00 54"),
        ("aarch64", "CBGTWri $w0, 3, %bb.2", "HINT 0", "40 80 01 75"),
        ("riscv64", "C_BNEZ $x10, %bb.2", "FENCE 3, 3", "19 e1"),
        ("riscv64", "NDS_BBC $x10, 1, %bb.2", "FENCE 3, 3", "5b 74 15 00"),
    ];
    for (target, branch, filler, bytes) in cases {
        let input = framed(target, "f", &format!("successors: %bb.1, %bb.2\n{branch}"));
        let rest =
            format!("  bb.1:\n    successors: %bb.2\n    {filler}\n  bb.2:\n    {filler}\n...\n");
        let arguments = ["compile", "-", "--stop-after", "encode"];
        let (_, text) = run(&arguments, &input.replace("...\n", &rest));
        assert!(text.contains(&format!(" 0  {bytes}  ")), "{text}");
    }
}
