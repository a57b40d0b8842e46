//! Functions in which a call may return twice.

use dagmir_mir::{Function, Properties};
use dagmir_regalloc::{ErrorKind, check};

use crate::generator::generate;
use crate::toy::{Toy, allocate, parse};

fn marked(body: &str) -> Function {
    let mut function = parse(body);
    function.properties |= Properties::RETURNS_TWICE;
    function
}

/// Whether the checker objects to the allocation that takes no notice of second returns.
fn needs_care(body: &str) -> bool {
    let function = marked(body);
    let careful = allocate(&function, &Toy).unwrap();
    check(&function, &careful, &Toy)
        .unwrap_or_else(|error| panic!("{error}\n{body}\n{}", careful.body_text()));
    let careless = allocate(&parse(body), &Toy).unwrap();
    let verdict = check(&function, &careless, &Toy);
    verdict
        .inspect_err(|error| assert!(error.to_string().contains("a second time"), "{error}"))
        .is_err()
}

const CALL: &str = "CALL CustomRegMask($sp)";

#[test]
fn a_value_does_not_share_its_slot_with_one_that_starts_as_its_copy() {
    assert!(needs_care(&format!(
        "bb.0:
           %0:word = SUB $sp, $zero
           {CALL}
           BNE $sp, $zero, %bb.2
         bb.1:
           successors: %bb.1
           %1:word = PHI %0, %bb.0, %2, %bb.1
           %2:word = ADD %1, $sp, implicit-def dead $flags
           {CALL}
           B %bb.1
         bb.2:
           RET implicit %0"
    )));
}

#[test]
fn a_slot_is_not_handed_on_after_its_last_read() {
    let part = |n| format!("%{n}:word = SUB $sp, $zero\n{CALL}\n%1{n}:word = SUB %{n}, $sp\n");
    assert!(needs_care(&format!("bb.0:\n{}{}RET", part(1), part(2))));
    assert!(!needs_care(&format!("bb.0:\n{}RET", part(1))));
}

#[test]
fn a_later_round_of_a_loop_does_not_overwrite_what_an_earlier_call_needs() {
    assert!(needs_care(&format!(
        "bb.0:
         bb.1:
           %0:word = SUB $sp, $zero
           {CALL}
           BNE %0, $zero, %bb.1
         bb.2:
           {CALL}
           BNE %0, $zero, %bb.1
         bb.3:
           RET"
    )));
}

#[test]
fn random_functions_survive_returns_twice() {
    let careless =
        (0..crate::seeds()).filter(|&seed| needs_care(&generate(seed, 1 + seed as usize % 24)));
    assert!(careless.count() as u64 > crate::seeds() / 2);
}

#[test]
fn too_many_copies_around_calls_are_refused() {
    let each = |line: fn(usize) -> String| (0..1010).map(line).collect::<String>();
    let defs = each(|n| format!("%{n}:word = SUB $sp, $zero\n"));
    let (calls, uses) = (each(|_| "CALL kept\n".into()), each(|n| format!("FAKE_USE %{n}\n")));
    let function = marked(&format!("bb.0:\nbb.1:\n{defs}{calls}{uses}B %bb.1"));
    let error = allocate(&function, &Toy).unwrap_err();
    assert!(matches!(error.kind, ErrorKind::TooLarge(_, 1_000_000)), "{error}");
}
