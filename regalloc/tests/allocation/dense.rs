//! Functions in which many values cross many blocks, so that searches take bypasses.

use std::fmt::Write;

use dagmir_mir::{Function, Instr, Operand, Position, VReg};
use dagmir_regalloc::{ErrorKind, Lanes, LiveIntervals, SlotIndex, SpillCounts, ValueDef, check};
use fastrand::Rng;

use crate::generator::{generate, graph};
use crate::toy::{Toy, allocate, parse};

/// The segments of a register, with what its values are in place of their numbers.
fn segments(function: &Function, number: u32) -> Vec<(SlotIndex, SlotIndex, ValueDef)> {
    let live = LiveIntervals::new(function, Lanes::Whole);
    let is_it = |&reg: &VReg| function.reg_text(reg) == format!("%{number}");
    let range = &live[function.vregs.iter().find(is_it).unwrap()].range;
    range
        .segments()
        .iter()
        .map(|it| (it.start, it.end, range.values()[it.value as usize]))
        .collect()
}

/// The same register is followed once by itself, and once after so many others that searches take
/// bypasses.
#[test]
fn bypasses_change_no_interval() {
    const BLOCKS: usize = 150;
    const OTHERS: usize = 100;
    for seed in 0..crate::seeds() / 2 {
        let mut rng = Rng::with_seed(seed);
        let mut body = String::new();
        for (block, edges) in graph(&mut rng, BLOCKS).iter().enumerate() {
            let edges: Vec<_> = edges.iter().map(|to| format!("%bb.{to}")).collect();
            writeln!(body, "bb.{block}:\n  successors: {}", edges.join(", ")).unwrap();
            if block == 0 {
                (0..OTHERS).for_each(|n| writeln!(body, "  %{n}:word = LI 0").unwrap());
            }
            match if block == BLOCKS - 1 { 1 } else { rng.u8(..40) } {
                0 => writeln!(body, "  %{OTHERS}:word = LI 1").unwrap(),
                1 => writeln!(body, "  FAKE_USE %{OTHERS}:word").unwrap(),
                _ => {}
            }
        }
        let others: Vec<_> = (0..OTHERS).map(|n| format!("implicit %{n}")).collect();
        let [alone, crowded] =
            [String::new(), others.join(", ")].map(|uses| parse(&format!("{body}  RET {uses}")));
        assert_eq!(
            segments(&crowded, OTHERS as u32),
            segments(&alone, OTHERS as u32),
            "seed {seed}"
        );
    }
}

#[test]
fn long_random_functions_keep_their_meaning() {
    (0..crate::seeds() / 40).for_each(|seed| drop(crate::checked(&generate(seed, 400))));
}

/// Each value is made in the first block, and read in a block of its own. Those are joined by the
/// edges that `branch` adds.
fn many_values(count: usize, branch: impl Fn(usize) -> String) -> String {
    let defs: String = (1..=count).map(|n| format!("%{n}:word = SUB $sp, $zero\n")).collect();
    let block = |n| format!("bb.{n}:\nFAKE_USE %{n}\n{}\n", branch(n));
    format!("bb.0:\n{defs}{}bb.{}:\nRET", (1..=count).map(block).collect::<String>(), count + 1)
}

/// Block by block, this would be beyond the limit.
#[test]
fn thousands_of_values_cross_thousands_of_blocks() {
    let counts = SpillCounts::of(&crate::checked(&many_values(8000, |_| String::new())));
    assert!(
        (7994..=8000).contains(&counts.spills) && counts.reloads == counts.spills,
        "{counts:?}"
    );
}

#[test]
fn they_cross_loops_too_whether_those_follow_or_hold_each_other() {
    const COUNT: usize = 6000;
    let in_a_row = |n| format!("BNE $sp, $zero, %bb.{}", if n % 2 == 0 { n - 1 } else { n + 2 });
    let in_a_nest =
        |n| format!("BNE $sp, $zero, %bb.{}", if 2 * n > COUNT { COUNT + 1 - n } else { n + 1 });
    for body in [many_values(COUNT, in_a_row), many_values(COUNT, in_a_nest)] {
        assert!(SpillCounts::of(&crate::checked(&body)).spills >= COUNT - 6);
    }
}

#[test]
fn the_checker_notices_a_stray_store_wherever_it_is() {
    let function = parse(&many_values(40, |_| String::new()));
    let allocated = allocate(&function, &Toy).unwrap();
    let has = |text| {
        let allocated = &allocated;
        allocated.all_instrs().filter(move |&id| allocated.instr_text(id).contains(text))
    };
    let (store, reload) = (has("STORE").next().unwrap(), has("= LOAD").last().unwrap());
    let read_in = allocated[reload].block().unwrap();
    for &block in &allocated.layout()[1..=40] {
        let (mut wrong, mut like) = (allocated.clone(), Instr::new(allocated[store].opcode));
        let access = wrong.memory(wrong[reload].memory)[0];
        let flags = wrong.memory(wrong[store].memory)[0].flags;
        like.memory = wrong.add_memory([dagmir_mir::MemOperand { flags, ..access }]);
        let sp = Operand::read(wrong.machine().register("sp").unwrap());
        wrong.insert(
            Position::End(block),
            like,
            &[sp, allocated.operands(reload)[1], Operand::Imm(0)],
        );
        let is_wrong =
            check(&function, &wrong, &Toy).map_err(|it| matches!(it.kind, ErrorKind::Wrong(_)));
        assert_eq!(is_wrong, if block < read_in { Err(true) } else { Ok(()) }, "{block:?}");
    }
}

#[test]
fn intervals_that_grow_with_the_square_are_refused() {
    let function = parse(&many_values(5200, |n| {
        format!("BNE $sp, $zero, %bb.{}", if n < 3 { 5200 } else { n - 1 })
    }));
    let error = LiveIntervals::try_new(&function, Lanes::Whole).unwrap_err();
    insta::assert_snapshot!(error, @"in @f: the function is too large: it needs more than the limit of 25000000 pairs of a block and a register that is live into it");
}
