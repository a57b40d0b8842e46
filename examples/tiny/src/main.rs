//! A target of one's own: `tiny.target` describes it, and `build.rs` compiles that.
//!
//! `cargo run -p dagmir-example-tiny` prints the MIR of a function for it, before and after
//! register allocation.

mod allocation;

#[allow(unreachable_pub)]
mod tiny {
    dagmir::mir::include_machine!("tiny");
}

use dagmir::dag::{Error, Function};
use dagmir::mir::machine::Subtarget;
use dagmir::prelude::*;
use dagmir::regalloc::{Allocator, Options};
use tiny::*;

/// The high word of `(*pointer << 4) * factor`.
fn scale() -> Result<Function, Error> {
    let subtarget = Subtarget::new(machine(), "t2", "").expect("the description has this CPU");
    Function::build("scale", &subtarget, |f| {
        let pointer = f.name("pointer", f.live_in(R0, I32));
        let factor = f.name("factor", f.live_in(R1, I32));
        let word =
            f.name("word", f.node(LDW, (pointer, 0)).memory(MemOperand::load(32)).result(I32));
        let shifted = f.name("shifted", f.op(SHLI, I32, (word, 4)));
        let product = f.name("product", f.op(MULW, I64, (shifted, factor)));
        let high = f.name("high", f.op(Opcode::EXTRACT_SUBREG, I32, (product, sub_reg::HI)));
        f.node(RET, ()).reads(R0, high).add();
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let emitted = dagmir::emit(&scale()?)?;
    let mut allocator = Allocator::new(machine(), &allocation::Allocation);
    print!("{emitted}{}", allocator.allocate(&emitted, Options::default())?);
    Ok(())
}

#[test]
fn classes_are_narrowed_to_what_the_description_demands() {
    assert_mir_snapshot!(scale());
}

#[test]
fn more_values_than_registers_are_spilled() {
    let subtarget = Subtarget::new(machine(), "t2", "").unwrap();
    let function = Function::build("crowded", &subtarget, |f| {
        let pointer = f.live_in(R0, I32);
        let words: Vec<_> = (0..20).map(|at| f.op(LDW, I32, (pointer, 4 * at))).collect();
        let sum = words.iter().fold(pointer, |sum, &word| f.op(ADD, I32, (sum, word)));
        let mixed = words.iter().fold(sum, |mixed, &word| f.op(SHL, I32, (mixed, word)));
        f.node(RET, ()).reads(R0, mixed).add();
    });
    let emitted = dagmir::emit(&function.unwrap()).unwrap();
    let mut allocator = Allocator::new(machine(), &allocation::Allocation);
    let allocated = allocator.allocate(&emitted, Options::default()).unwrap();
    dagmir::regalloc::check(&emitted, &allocated, &allocation::Allocation).unwrap();
    assert!(dagmir::regalloc::SpillCounts::of(&allocated).spills >= 8);
}
