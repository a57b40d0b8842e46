//! A function with a loop and a call, and its snapshot test.
//!
//! `cargo test --example snapshot` runs the test. `cargo run --example snapshot` writes
//! `countdown.o`, which `cc countdown.o` links.

use dagmir::prelude::*;
use dagmir::x86_64::*;

fn countdown() -> Result<Module, dagmir::Error> {
    let mut module = Module::new(target());
    module.declare("printf", Signature::new([Pointer], Int).variadic())?;
    module.define_data("format", Data::c_string("%d\n"))?;
    module.define("main", Signature::new([], Int), |f| {
        let (again, done) = (f.block(), f.block());
        let n = f.phi(again, I32);
        f.feed(n, f.op(MOV32ri, I32, 3));

        f.switch_to(again);
        f.call("printf", &[f.address("format"), n]);
        let [next, flags] = f.node(DEC32r, n).results([I32, I32]);
        f.feed(n, next);
        f.node(JCC_1, (again, cond::NE)).reads(EFLAGS, flags).add();

        f.switch_to(done);
        f.ret(next);
    })?;
    Ok(module)
}

fn main() -> Result<(), dagmir::Error> {
    countdown()?.compile("countdown.o")
}

#[test]
fn counts_down() {
    assert_mir_snapshot!(countdown().stable());
}
