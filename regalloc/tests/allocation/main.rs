//! Allocates functions for a toy machine, and holds the results against the checker.

mod dense;
mod generator;
mod intervals;
mod returns;
mod toy;

use dagmir_mir::{Function, Operand};
use dagmir_regalloc::{ErrorKind, NoHooks, SpillCounts, Violation, check};
use generator::generate;
use toy::{Toy, allocate, allocate_greedily, parse};

fn checked(body: &str) -> Function {
    let function = parse(body);
    let allocated = allocate(&function, &Toy).unwrap_or_else(|error| panic!("{error}\n{body}"));
    check(&function, &allocated, &Toy)
        .unwrap_or_else(|error| panic!("{error}\n{body}\n{}", allocated.body_text()));
    allocated
}

/// `DAGMIR_SEEDS` asks for a longer run.
fn seeds() -> u64 {
    std::env::var("DAGMIR_SEEDS").map_or(400, |count| count.parse().unwrap())
}

#[test]
fn random_functions_keep_their_meaning() {
    let reloads = |seed| SpillCounts::of(&checked(&generate(seed, 1 + seed as usize % 16))).reloads;
    let count = 8 * seeds();
    assert!((0..count).map(reloads).sum::<usize>() > 10 * count as usize);
}

#[test]
fn the_greedy_allocator_takes_them_all_but_is_needed_for_few() {
    let is_scanned = |&seed: &u64| {
        let body = generate(seed, 1 + seed as usize % 16);
        let (function, greedy) = (parse(&body), allocate_greedily(&parse(&body)));
        check(&function, &greedy, &Toy).unwrap_or_else(|error| panic!("{error}\n{body}"));
        allocate(&function, &Toy).unwrap().body_text() != greedy.body_text()
    };
    assert!((0..seeds()).filter(is_scanned).count() as u64 > seeds() / 2);
}

#[test]
fn debug_values_change_nothing_else() {
    let without_debug = |text: &str| {
        text.lines().filter(|line| !line.contains("DBG_VALUE")).collect::<Vec<_>>().join("\n")
    };
    for seed in 0..50 {
        let body = generate(seed, 8);
        let [with, without] = [&body, &without_debug(&body)]
            .map(|body| allocate(&parse(body), &Toy).unwrap().body_text());
        assert_eq!(without_debug(&with), without_debug(&without), "seed {seed}");
    }
}

#[test]
fn the_checker_notices_a_lost_reload_or_a_wrong_slot() {
    let (mut noticed, mut tried) = (0, 0);
    for seed in 0..60 {
        let defined = |line: &str| match line.contains("SUBREG_TO_REG") {
            true => line.replace("SUBREG_TO_REG 0,", "WIDEN").replace(", %subreg.half", "\n"),
            false => line.replace("IMPLICIT_DEF", "LI 0") + "\n",
        };
        let function = parse(&generate(seed, 6).lines().map(defined).collect::<String>());
        let mut allocated = allocate(&function, &Toy).unwrap();
        let is_reload = |&id: &_| allocated.instr_text(id).contains("= LOAD");
        let Some(reload) = allocated.all_instrs().filter(is_reload).last() else { continue };
        if seed % 2 == 0 {
            // It now reads a slot that nothing has written.
            let slot = allocated.add_stack_object(dagmir_mir::StackObject {
                kind: dagmir_mir::StackKind::SpillSlot,
                ..dagmir_mir::StackObject::new(999, 8, 8)
            });
            let access = dagmir_mir::MemOperand {
                pointer: dagmir_mir::Pointer::Stack(slot),
                ..dagmir_mir::MemOperand::load(32)
            };
            allocated[reload].memory = allocated.add_memory([access]);
            allocated.operands_mut(reload)[1] = Operand::Stack(slot);
        } else {
            // The verifier still sees a def, so only the checker can object.
            let def = allocated.operands(reload)[0];
            (allocated[reload].opcode, allocated[reload].memory) =
                (dagmir_mir::machine::Opcode::IMPLICIT_DEF, Default::default());
            allocated.set_operands(reload, &[def]);
        }
        tried += 1;
        noticed += usize::from(
            check(&function, &allocated, &Toy)
                .is_err_and(|error| matches!(error.kind, ErrorKind::Wrong(_))),
        );
    }
    // The others only feed a copy or a PHI that nothing reads.
    assert!(tried > 40 && noticed > tried / 2, "{noticed} of {tried}");
}

#[test]
fn the_checker_notices_a_register_that_is_killed_but_read_in_a_later_block() {
    let function = parse("bb.0:\n%0:word = SUB $sp, $zero\nFAKE_USE %0\nbb.1:\nRET implicit %0");
    let mut allocated = allocate(&function, &Toy).unwrap();
    check(&function, &allocated, &Toy).unwrap();
    let early = allocated.all_instrs().nth(1).unwrap();
    allocated.operands_mut(early)[0].as_reg_mut().unwrap().flags |= dagmir_mir::RegFlags::KILL;
    let kind = check(&function, &allocated, &Toy).unwrap_err().kind;
    assert_eq!(kind, ErrorKind::Wrong(Violation::WrongInput("%0".into())));
}

#[test]
fn phis_swap_and_outlive_their_edge() {
    let allocated = checked(
        "bb.0:
           liveins: $r0, $r1
           %0:word = COPY $r0
           %1:word = COPY $r1
         bb.1:
           %2:word = PHI %0, %bb.0, %3, %bb.1
           %3:word = PHI %1, %bb.0, %2, %bb.1
           BNE %2, %3, %bb.1
         bb.2:
           $r0 = COPY %2
           RET implicit $r0",
    );
    insta::assert_snapshot!(allocated.body_text());
}

#[test]
fn a_constant_is_made_again_and_the_rest_goes_round_the_call() {
    let allocated = checked(
        "bb.0:
           liveins: $r0, $r1, $r2
           %0:word = COPY $r0
           %1:word = COPY $r1
           %2:word = COPY $r2
           %3:word = LI 7
           CALL kept
           DBG_VALUE %0, $noreg, !1, !DIExpression(), debug-location !2
           DBG_VALUE %1, $noreg, !1, !DIExpression(), debug-location !2
           DBG_VALUE %2, $noreg, !1, !DIExpression(), debug-location !2
           %4:word = SUB %0, %3
           %5:word = ADD %4, %1, implicit-def dead $flags
           %6:word = ADD %5, %2, implicit-def dead $flags
           $r0 = COPY %6
           RET implicit $r0",
    );
    assert_eq!(SpillCounts::of(&allocated), SpillCounts { spills: 1, reloads: 1 });
    insta::assert_snapshot!(allocated.body_text());
}

#[test]
fn what_cannot_be_met_is_an_error_with_its_instruction() {
    let three =
        "bb.0:\n  %0:low = SUB $zero, $sp\n  %1:low = SUB $sp, $zero\n  %2:low = SUB $sp, $sp";
    let errors = [
        allocate(&parse(&format!("{three}\n  RET implicit %0, implicit %1, implicit %2")), &Toy),
        allocate(&parse(&format!("{three}\n  CALL kept\n  RET implicit %2")), &NoHooks),
        allocate(&parse("bb.0:\n  %0:word = LI 1\n  %0:word = LI 2"), &Toy),
        allocate(&parse("bb.0:\n  %0:_(s32) = G_IMPLICIT_DEF"), &Toy),
        allocate(&parse("bb.0:\n  RET implicit %0:word"), &Toy),
    ];
    insta::assert_snapshot!(errors.map(|result| result.unwrap_err().to_string()).join("\n\n"));
}

#[test]
fn a_part_that_the_result_lacks_is_an_error() {
    let function =
        parse("bb.0:\n%0:word = LI 1\n%1:word = REG_SEQUENCE %0, %subreg.hi\nFAKE_USE %1\nRET");
    let error = allocate(&function, &Toy).unwrap_err().to_string();
    assert!(error.contains("does not have this sub-register"), "{error}");
}

#[test]
fn without_tracked_liveness_arguments_are_found_and_other_reads_need_a_def() {
    let allocated = |body: &str| {
        let mut function = parse(body);
        function.properties -= dagmir_mir::Properties::TRACKS_LIVENESS;
        allocate(&function, &Toy).inspect(|allocated| check(&function, allocated, &Toy).unwrap())
    };
    let copies = allocated("bb.0:\n%0:word = COPY $r3\n$r0 = COPY %0\nRET implicit $r0").unwrap();
    assert!(copies.body_text().contains("liveins: $r3"));
    let error = allocated("bb.0:\nCALL kept\nRET implicit $r0").unwrap_err().to_string();
    assert!(error.contains("$r0 holds no value here"), "{error}");
}

#[test]
fn only_the_first_of_two_last_reads_kills() {
    let text = checked("bb.0:\n%0:word = SUB $sp, $sp\n%1:word = SUB %0, %0\nFAKE_USE %1\nRET")
        .body_text();
    assert!(text.contains("SUB killed renamable $r0, renamable $r0"), "{text}");
}
