//! A target of one's own: `tiny.target` describes it, and `build.rs` compiles that.
//!
//! `cargo run -p dagmir-example-tiny` prints the MIR of a function that is selected by hand, before
//! and after register allocation. It then compiles generic nodes to bytes, and interprets those.

mod allocation;
mod interpreter;
mod program;
mod target;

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
    println!("mix(12) = {}", run(&program::program()?, "mix", &[12])?);
    Ok(())
}

fn run(program: &Module, function: &str, arguments: &[i32]) -> Result<i32, dagmir::Error> {
    let binary = program.for_target_processor(target::target(), "t2", "")?.flat_binary(0)?;
    Ok(interpreter::call(&binary.bytes, binary.symbols[function], arguments))
}

#[test]
fn generic_nodes_become_bytes_that_run() {
    let numbers = std::iter::successors(Some((0, 1)), |&(a, b)| Some((b, a + b))).map(|it| it.0);
    for count in [0, 1, 5, 20] {
        let terms = numbers.clone().zip([3, -1, 4, 100].into_iter().cycle()).take(count);
        let expected: i32 = terms.map(|(number, weight)| number * weight).sum();
        assert_eq!(run(&program::program().unwrap(), "mix", &[count as i32]).unwrap(), expected);
    }
}

#[test]
fn spills_and_a_frame_beyond_the_reach_of_offsets_run() {
    let mut module = Module::portable();
    let body = |f: &Body| {
        let ([x], far) = (f.arguments(), f.slot_address(f.stack_slot(200_000, 4)));
        let (last, near) = (f.add(far, 199_996), f.slot_address(f.stack_slot(100_000, 4)));
        f.store(x, last);
        f.store(f.add(x, 1), near);
        let values = Vec::from_iter((0..30).map(|k| f.mul(f.add(x, k), f.load(I32, last))));
        let sum =
            values.iter().rev().fold(f.load(I32, near), |sum, &value| f.xor(f.shl(sum, 1), value));
        f.ret(f.select(f.icmp(IntPredicate::Sgt, x, 0), sum, 0));
    };
    module.define("f", Signature::values([I32], [I32]), body).unwrap();
    let expected = (0..30).rev().fold(8, |sum: i32, k| (sum << 1) ^ ((7 + k) * 7));
    assert_eq!([7, -7].map(|x| run(&module, "f", &[x]).unwrap()), [expected, 0]);
}

#[test]
fn what_receives_a_narrow_value_extends_it() {
    for (ty, argument, expected) in
        [(SChar, 127, -128), (UChar, 255, 0), (Short, 32767, -32768), (UShort, 32767, 32768)]
    {
        let mut module = Module::portable();
        let next = |f: &Body| f.ret(f.add(f.argument_list()[0], 1));
        module.define("next", Signature::new([ty], ty), next).unwrap();
        let widened = |f: &Body| {
            let result = f.call("next", f.argument_list());
            f.ret(if ty.is_signed() { f.sext(I32, result) } else { f.zext(I32, result) });
        };
        module.define("f", Signature::new([ty], Int), widened).unwrap();
        assert_eq!(run(&module, "f", &[argument]).unwrap(), expected, "{ty:?}");
    }
}

#[test]
fn an_i64_travels_as_two_words_in_registers_or_on_the_stack() {
    let mut module = Module::portable();
    let sum = |f: &Body| {
        let [_, _, _, a, b] = f.arguments();
        f.ret(f.add(a, b));
    };
    module.define("sum", Signature::values([I32, I32, I32, I64, I64], [I64]), sum).unwrap();
    let high_of_double = |f: &Body| {
        let ([x], zero) = (f.arguments(), f.number(I32, 0));
        f.ret(f.trunc(I32, f.lshr(f.call("sum", &[zero, zero, zero, x, x]), 32)));
    };
    module.define("f", Signature::values([I64], [I32]), high_of_double).unwrap();
    assert_eq!(run(&module, "f", &[-1, 5]).unwrap(), 11);
}

#[test]
fn a_dense_switch_goes_through_a_table() {
    let mut module = Module::portable();
    let body = |f: &Body| {
        let ([x], default) = (f.arguments(), f.block());
        let cases = Vec::from_iter((0..9).map(|number| (number, f.block())));
        f.switch(x, &cases, default);
        for (number, block) in cases {
            f.switch_to(block);
            f.ret(f.number(I32, 100 + number));
        }
        f.switch_to(default);
        f.ret(x);
    };
    module.define("f", Signature::values([I32], [I32]), body).unwrap();
    assert_eq!([-1, 0, 8, 9].map(|x| run(&module, "f", &[x]).unwrap()), [-1, 100, 108, 9]);
}

#[test]
fn an_address_that_no_instruction_can_hold_is_refused() {
    let module = program::program().unwrap().for_target_processor(target::target(), "t2", "");
    assert_eq!(
        module.unwrap().flat_binary(1 << 32).unwrap_err().to_string(),
        "`@weights` lies at an address that an instruction or a pointer to it cannot hold"
    );
}

#[test]
fn what_the_target_leaves_out_is_refused() {
    let mut module = Module::portable();
    let body = |f: &Body| f.store(f.number(I32, 1), f.slot_address(f.stack_slot(4, 64)));
    module
        .define("f", Signature::values([], []), |f| {
            body(f);
            f.ret(None)
        })
        .unwrap();
    let error = run(&module, "f", &[]).unwrap_err().to_string();
    assert_eq!(error, "in @f: the target cannot align an object to more than its stack");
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
