//! Allocates each file in `tests/regalloc`, checks the result, and compares it with its snapshot.

use dagmir::Target;
use dagmir::mir::{MirFile, Module};
use dagmir::regalloc::{Allocator, Hooks, Options, Template, Transfer, check};

#[test]
fn files() {
    insta::glob!("regalloc/*.mir", |path| {
        let source = std::fs::read_to_string(path).unwrap();
        let target = Target::named(MirFile::split(&source).unwrap().triple().unwrap()).unwrap();
        let functions = Module::parse(&source, target.machine).unwrap().functions;
        let outcomes = |mut allocator: Allocator<'_>| {
            let outcome = |function| match allocator.allocate(function, Options::default()) {
                Ok(allocated) => {
                    check(function, &allocated, target.allocation).unwrap();
                    format!("@{}\n{}", function.name(), allocated.body_text())
                }
                Err(error) => format!("error: {error}\n"),
            };
            functions.iter().map(outcome).collect::<Vec<_>>().join("\n")
        };
        insta::assert_snapshot!("files", outcomes(target.allocator()));
        insta::assert_snapshot!("greedy", outcomes(target.allocator().greedy()));
    });
}

/// x86-64's way to spill, and no word of its stack of registers.
struct Unstacked;

impl Hooks for Unstacked {
    fn transfer(&self, request: &Transfer<'_>) -> Option<Template> {
        dagmir::x86_64::target().allocation.transfer(request)
    }
}

/// Sums that go round a loop, in which one path has a call.
fn long_double_sums(count: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let (address, status) =
        ("$rsp, 1, $noreg, 0, $noreg", "implicit-def dead $fpsw, implicit $fpcw");
    let loads = each(&|n| format!("%a{n}:rfp80 = LD_Fp80m {address}, {status}\n"));
    let phis = each(&|n| format!("%b{n}:rfp80 = PHI %a{n}, %bb.0, %c{n}, %bb.3\n"));
    let sums =
        each(&|n| format!("%c{n}:rfp80 = ADD_Fp80 %b{n}, %b{}, {status}\n", (n + 1) % count));
    let stores = each(&|n| format!("ST_FpP80m {address}, %c{n}, {status}\n"));
    let branch = |to| {
        format!("TEST64rr $rsp, $rsp, implicit-def $eflags\nJCC_1 %bb.{to}, 4, implicit $eflags")
    };
    let call = "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp";
    let body = format!(
        "bb.0:\n{loads}bb.1:\n{phis}{sums}{}\nbb.2:\n{call}\nbb.3:\n{}\nbb.4:\n{call}\n{stores}RET 0",
        branch(3),
        branch(1)
    );
    format!("name: f\ntracksRegLiveness: true\nbody: |\n  {}\n", body.replace('\n', "\n  "))
}

#[test]
fn a_dead_x87_register_is_not_live_in_and_the_checker_notices_one_that_is() {
    let (target, mut noticed) = (dagmir::x86_64::target(), 0);
    for count in 2..16 {
        let function =
            &Module::parse(&long_double_sums(count), target.machine).unwrap().functions[0];
        let verdict = |hooks: &dyn Hooks| {
            let allocated =
                Allocator::new(target.machine, hooks).allocate(function, Options::default());
            check(function, &allocated.unwrap(), target.allocation)
        };
        verdict(target.allocation).unwrap();
        if let Err(error) = verdict(&Unstacked) {
            assert!(error.to_string().contains("after its last read"), "{error}");
            noticed += 1;
        }
    }
    assert!(noticed > 0);
}

#[test]
fn registers_that_llc_reserves_for_a_module_are_left_alone() {
    let cases = [
        (
            "aarch64",
            "gpr64",
            "LDRXui $sp, 0",
            "attributes #0 = { speculative_load_hardening }",
            "$x16",
        ),
        ("aarch64", "gpr64", "LDRXui $sp, 0", "target triple = \"arm64-apple-macosx\"", "$x18"),
        (
            "x86_64",
            "gr64",
            "MOV64rm $rsp, 1, $noreg, 0, $noreg",
            "!0 = !{i32 1, !\"override-stack-alignment\", i32 8}",
            "$rbp",
        ),
        ("riscv64", "gpr", "LD $x2, 0", "attributes #0 = { alignstack=16 }", "$x8"),
    ];
    for (target, class, def, ir, reserved) in cases {
        let target = Target::named(target).unwrap();
        let defs = (0..32).map(|n| format!("    %{n}:{class} = {def}\n"));
        let body: String = defs.chain((0..32).map(|n| format!("    FAKE_USE %{n}\n"))).collect();
        let text = format!("name: f\nbody: |\n  bb.0:\n{body}");
        let function = &Module::parse(&text, target.machine).unwrap().functions[0];
        let uses_it = |ir| {
            let options = Options { keep_frame_pointer: false, ..Options::default() };
            let allocated = target
                .allocator()
                .sparing(target.llvm.unwrap().reserved_for(ir))
                .allocate(function, options);
            allocated.unwrap().body_text().contains(reserved)
        };
        assert_eq!([uses_it(""), uses_it(ir)], [true, false], "{ir}");
    }
}

#[test]
fn a_dead_copy_does_not_count_as_the_last_read_of_an_x87_register() {
    let target = dagmir::x86_64::target();
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    %0:rfp80 = LD_Fp80m $rsp, 1, $noreg, 0, $noreg, implicit-def dead $fpsw, implicit $fpcw
  bb.1:
    dead $fp3 = COPY %0
    dead $fp4 = COPY %0
    RET 0";
    let function = &Module::parse(text, target.machine).unwrap().functions[0];
    let verdict = |mut allocator: Allocator<'_>| {
        check(
            function,
            &allocator.allocate(function, Options::default()).unwrap(),
            target.allocation,
        )
    };
    verdict(target.allocator()).unwrap();
    let error = verdict(Allocator::new(target.machine, &Unstacked)).unwrap_err();
    assert!(error.to_string().contains("counts as live in bb.1"), "{error}");
}

#[test]
fn a_jump_table_that_two_blocks_use_is_not_redirected_for_one() {
    let target = dagmir::x86_64::target();
    let text = "name: f
tracksRegLiveness: true
jumpTable: { kind: block-address, entries: [{ id: 0, blocks: ['%bb.3', '%bb.4'] }] }
body: |
  bb.0:
    liveins: $rsi
    %0:gr64_nosp = COPY $rsi
    %1:gr64 = MOV64rm $noreg, 8, %0, %jump-table.0, $noreg
    TEST64rr %0, %0, implicit-def $eflags
    JCC_1 %bb.2, 5, implicit $eflags
  bb.1:
    successors: %bb.3, %bb.4
    %2:gr64 = MOV64ri32 11
    JMP64r %1
  bb.2:
    successors: %bb.3, %bb.4
    %3:gr64 = NOT64r %1
    %4:gr64 = NOT64r %3
    %5:gr64 = NOT64r %4
    %6:gr64 = NOT64r %5
    JMP64r %6
  bb.3:
    %7:gr64 = PHI %2, %bb.1, %0, %bb.2
    $rax = COPY %7
    RET 0, $rax
  bb.4:
    RET 0, $rsp";
    let function = &Module::parse(text, target.machine).unwrap().functions[0];
    let allocated = target.allocator().allocate(function, Options::default()).unwrap();
    check(function, &allocated, target.allocation).unwrap();
    assert_eq!(allocated.jump_tables.tables, function.jump_tables.tables);
}

fn checked_allocation(target: Target, text: &str) -> String {
    let function = &Module::parse(text, target.machine).unwrap().functions[0];
    let allocated = target.allocator().allocate(function, Options::default()).unwrap();
    check(function, &allocated, target.allocation).unwrap();
    allocated.to_string()
}

fn refusal(target: Target, text: &str) -> String {
    let function = &Module::parse(text, target.machine).unwrap().functions[0];
    let (mut allocator, options) = (target.allocator(), Options::default());
    let error = allocator.allocate(function, options).unwrap_err().to_string();
    assert_eq!(
        allocator.allocate_emitted(function.clone(), options).unwrap_err().to_string(),
        error
    );
    error
}

#[test]
fn the_checker_does_not_blame_allocation_for_a_register_that_the_input_loses_in_a_call() {
    let target = dagmir::x86_64::target();
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    successors: %bb.0
    liveins: $rdi
    TEST64rr $rdi, $rdi, implicit-def $eflags
    CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp
    JMP_1 %bb.0";
    checked_allocation(target, text);
}

#[test]
fn a_builtin_setjmp_after_another_terminator_is_refused() {
    let target = dagmir::x86_64::target();
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    successors: %bb.1, %bb.2, %bb.3
    liveins: $edi
    %0:gr32 = COPY $edi
    CALL64pcrel32 &g, csr_noregs, implicit $rsp, implicit $ssp
    EH_SjLj_Setup %bb.3, csr_noregs
    EH_SjLj_Setup %bb.2, csr_noregs
  bb.1:
    %1:gr32 = INC32r %0, implicit-def dead $eflags
    CALL64pcrel32 &g, csr_noregs, implicit $rsp, implicit $ssp
    $eax = COPY %1
    RET 0, $eax
  bb.2 (machine-block-address-taken):
    $eax = COPY %0
    RET 0, $eax
  bb.3 (machine-block-address-taken):
    RET 0";
    let error = refusal(target, text);
    assert!(error.contains("cannot follow another terminator"), "{error}");
}

#[test]
fn the_checker_lets_the_unwritten_part_of_a_register_be_anything() {
    let target = dagmir::aarch64::target();
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    liveins: $x0
    %0:gpr64sp = COPY $x0
    %1:gpr32 = LDARW %0
  bb.1:
    $w0 = COPY %1
    RET_ReallyLR implicit $x0";
    checked_allocation(target, text);
}

#[test]
fn a_copy_to_no_register_is_refused() {
    let target = dagmir::x86_64::target();
    let text =
        "name: f\nbody: |\n  bb.0:\n    %0:gr32 = MOV32ri 1\n    $noreg = COPY %0\n    RET 0";
    let error = refusal(target, text);
    assert!(error.contains("this copies to no register"), "{error}");
}

#[test]
fn a_mask_that_keeps_a_register_keeps_its_parts() {
    let target = dagmir::x86_64::target();
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    liveins: $rdi
    %0:gr64 = COPY $rdi
    CALL64pcrel32 &g, CustomRegMask($rbx), implicit $rsp, implicit $ssp
    $rax = COPY %0
    RET 0, $rax";
    let allocated = checked_allocation(target, text);
    assert!(allocated.contains("$rbx = COPY"), "{allocated}");
}

#[test]
fn a_builtin_setjmp_whose_block_is_not_marked_is_refused() {
    let target = dagmir::x86_64::target();
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    successors: %bb.1, %bb.2
    liveins: $edi
    %0:gr32 = COPY $edi
    EH_SjLj_Setup %bb.2, csr_noregs
  bb.1:
    RET 0
  bb.2:
    $eax = COPY %0
    RET 0, $eax";
    let error = refusal(target, text);
    assert!(error.contains("machine-block-address-taken"), "{error}");
}

#[test]
fn the_checker_knows_that_a_write_to_a_constant_register_changes_no_part_of_it() {
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    liveins: $d0, $x0
    %0:fpr64 = COPY $d0
    %1:gpr64common = COPY $x0
    %2:gpr64 = COPY $xzr
    $xzr = COPY %0
    STRXui %2, %1, 4
    RET_ReallyLR";
    let allocated = checked_allocation(dagmir::aarch64::target(), text);
    assert!(allocated.contains("STRXui $xzr"), "{allocated}");
}

#[test]
fn a_def_that_a_side_exit_skips_is_refused_if_it_is_needed_there() {
    let target = dagmir::x86_64::target();
    let exits = [
        ("INLINEASM_BR &\"\", 1, 13, %bb.2", "inlineasm-br-indirect-target"),
        ("CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp", "landing-pad"),
    ];
    for (exit, flag) in exits {
        let text = |read| {
            format!(
                "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    successors: %bb.1, %bb.2
    liveins: $edi
    %0:gr32 = COPY $edi
    {exit}
    %1:gr32 = NOT32r %0
  bb.1:
    $eax = COPY %1
    RET 0, $eax
  bb.2 ({flag}):
  bb.3:
    $eax = COPY {read}
    RET 0, $eax"
            )
        };
        checked_allocation(target, &text("%0"));
        let function = &Module::parse(&text("%1"), target.machine).unwrap().functions[0];
        let error = target.allocator().allocate(function, Options::default()).unwrap_err();
        assert!(error.to_string().contains("control can jump there before it"), "{error}");
    }
}

#[test]
fn an_x87_register_that_nothing_names_is_not_live_in() {
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $fp3\n    RET 0";
    let allocated = checked_allocation(dagmir::x86_64::target(), text);
    assert!(!allocated.contains("$fp3"), "{allocated}");
}

#[test]
fn a_base_pointer_that_is_read_as_if_it_were_reserved_is_left_alone() {
    let (read, call) =
        ("$rcx = COPY $rbx", "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp");
    for (early, late) in [(read, ""), ("", read)] {
        let text = format!(
            "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    liveins: $rdi
    {early}
    %0:gr64 = COPY $rdi
    {call}
    $rax = COPY %0
  bb.1:
    {late}
    RET 0"
        );
        let allocated = checked_allocation(dagmir::x86_64::target(), &text);
        assert!(!allocated.contains("$rbx ="), "{allocated}");
    }
}

#[test]
fn an_operand_that_reads_nothing_kills_no_other_value() {
    for flag in ["undef", "internal"] {
        let text = format!(
            "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    liveins: $edi
    %0:gr32 = MOV32rr $edi
    %1:gr32 = NOT32r %0
    $edx = MOV32rr {flag} killed $eax
    CMP32rr %0, %1, implicit-def $eflags
    RET 0"
        );
        let allocated = checked_allocation(dagmir::x86_64::target(), &text);
        assert!(allocated.contains(&format!("MOV32rr {flag} $eax")), "{allocated}");
    }
}
