//! Shapes that would take hours if a stage were quadratic, or overflow the stack if it recursed.

use dagmir::dag::{Builder, DagFile, Function, Order};
use dagmir::mir::machine::Subtarget;
use dagmir::mir::{self, Metadata, Properties};
use dagmir::prelude::*;
use dagmir::x86_64::*;

const SIZE: i32 = 100_000;

/// Takes the function through every stage, on the 2 MB stack of a test's thread.
fn survives(body: impl FnOnce(&Builder, Value) -> Value) {
    let function = Function::build("f", &Subtarget::new(machine(), "", "").unwrap(), |f| {
        f.node(RET, 0).reads(EAX, body(f, f.live_in(EDI, I32))).add();
    });
    let text = format!("dagmir 1\ntarget x86_64\n{}", function.unwrap());
    let mut function = DagFile::split(&text, |_| Ok(machine())).unwrap().function(0).unwrap();
    dagmir::dag::Scheduler::new(Order::Pressure).reschedule(&mut function).unwrap();
    let emitted = dagmir::emit(&function).unwrap();
    mir::verify(&emitted).unwrap();
    assert!(emitted.instr_count() >= SIZE as usize);
}

#[test]
fn a_value_with_many_uses_in_a_deep_expression() {
    survives(|f, x| (0..SIZE).fold(x, |sum, _| f.op(ADD32rr, I32, (sum, x))));
}

#[test]
fn a_long_chain() {
    survives(|f, x| {
        (0..SIZE).for_each(|offset| _ = f.node(MOV32mr, (at(RSP, offset), x)).add());
        x
    });
}

#[test]
fn a_long_glue_run() {
    survives(|f, x| {
        (0..SIZE)
            .fold(f.node(CMP32ri, (x, 0)).add(), |last, _| f.node(CMC, ()).glued_to(last).add());
        x
    });
}

#[test]
fn flags_with_many_readers_and_overwriters() {
    survives(|f, x| {
        let flags = f.op(CMP32ri, I32, (x, 0));
        (0..SIZE / 2).fold(x, |sum, step| {
            let other = f.op(ADD32ri, I32, (if step % 2 == 0 { sum } else { x }, step));
            f.node(CMOV32rr, (sum, other, 4)).reads(EFLAGS, flags).result(I32)
        })
    });
}

#[test]
fn many_blocks_that_meet_in_one() {
    survives(|f, x| {
        let join = f.block();
        let result = f.phi(join, I32);
        for case in 0..SIZE {
            f.feed(result, x);
            f.node(JCC_1, (join, 4)).reads(EFLAGS, f.op(CMP32ri, I32, (x, case))).add();
            f.switch_to(if case + 1 < SIZE { f.block() } else { join });
        }
        result
    });
}

#[test]
fn many_debug_values_of_a_long_run_of_copies() {
    survives(|f, x| {
        let node = Metadata::numbered(0);
        f.add_properties(Properties::DEBUG_INSTR_REF);
        f.set_debug_location(Some(node));
        (0..SIZE).fold(x, |value, _| {
            f.debug_value(node, value);
            f.op(Opcode::COPY_TO_REGCLASS, I32, (value, class::GR32))
        })
    });
}

#[test]
fn many_names_and_constants() {
    survives(|f, x| {
        (0..SIZE).fold(x, |sum, step| {
            let constant = f.constant(mir::Constant::ir(&format!("i32 {step}")), 4);
            f.name("sum", f.op(ADD32rm, I32, (sum, at(RIP, constant))))
        })
    });
}
