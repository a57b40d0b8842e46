//! A target of one's own: `tiny.target` describes it, and `build.rs` compiles that.
//!
//! `cargo run -p dagmir-example-tiny` prints the MIR of a function for it.

#[allow(unreachable_pub)]
mod tiny {
    dagmir::mir::include_machine!("tiny");
}

use dagmir::dag::{Error, Function};
use dagmir::mir::machine::Subtarget;
use dagmir::prelude::*;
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

fn main() -> Result<(), Error> {
    print!("{}", dagmir::emit(&scale()?)?);
    Ok(())
}

#[test]
fn classes_are_narrowed_to_what_the_description_demands() {
    assert_mir_snapshot!(scale());
}
