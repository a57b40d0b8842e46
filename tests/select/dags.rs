use dagmir::prelude::*;
use dagmir::{riscv64, x86_64};

use crate::{built_in, select_dags};

#[test]
fn a_load_is_folded_only_where_that_is_safe() {
    let select = |nodes: &str| {
        let source = format!(
            "dagmir 1\ntarget x86_64\nfunction @f {{\nregisters %0:gr64\nlive-in $rdi as %0\nbb.0:
             p: i64 = CopyFromReg %0
             {nodes}
             t8: ch, glue = CopyToReg last:1, $rax, sum
             t9: ch = RET 0, $rax, t8, t8:1\n}}"
        );
        let text = select_dags(&mut built_in(x86_64::target()), &source);
        let opcodes =
            text.split_whitespace().filter(|word| word.contains("64r") || word.contains("64m"));
        opcodes.collect::<Vec<_>>().join(" ")
    };
    let add = "sum: i64 = G_ADD p, last";
    assert_eq!(select(&format!("last: i64, ch = G_LOAD p\n{add}")), "ADD64rm");
    assert_eq!(select(&format!("{add}\nlast: i64, ch = G_LOAD p")), "ADD64rm");
    assert_eq!(
        select(&format!("last: i64, ch = G_LOAD p :: (volatile load (s64))\n{add}")),
        "MOV64rm ADD64rr"
    );
    assert_eq!(select("last: i64, ch = G_LOAD p\nsum: i64 = G_ADD last, last"), "MOV64rm ADD64rr");
    // The sum needs the second load, which comes after a store that comes after the first.
    let around = "first: i64, ch = G_LOAD p\nt1: ch = G_STORE first:1, p, p
                  last: i64, ch = G_LOAD t1, p\nsum: i64 = G_ADD last, first";
    assert_eq!(select(around), "MOV64rm MOV64mr ADD64rm");
}

#[test]
fn generic_and_hand_selected_nodes_mix() {
    use x86_64::*;
    let mut module = Module::new(target());
    module.set_source_file("a.c");
    module.declare("abs", Signature::new([Int], Int)).unwrap();
    let function = module.define("f", Signature::new([Int], Int), |f| {
        let ([x], seven) = (f.arguments(), f.op(Opcode::G_CONSTANT, I32, 7));
        f.at(1, 1);
        f.variable("folded", Int, seven);
        let sum = f.name("sum", f.op(Opcode::G_ADD, I32, (f.op(BSWAP32r, I32, x), seven)));
        f.variable("sum", Int, sum);
        f.ret(f.op(Opcode::G_UDIV, I32, (f.call("abs", &[sum]), f.op(NOT32r, I32, sum))));
    });
    assert_mir_snapshot!(function);
}

#[test]
fn a_value_with_no_class_of_its_own_crosses_blocks() {
    let mut module = Module::new(riscv64::target());
    let function = module.define("f", Signature::new([Long], Long), |f| {
        let ([x], again, done) = (f.arguments(), f.block(), f.block());
        let (first, second) = (f.phi(again, I1), f.phi(again, I1));
        let odd = f.op(Opcode::G_TRUNC, I1, x);
        [first, second].into_iter().for_each(|phi| f.feed(phi, odd));
        f.switch_to(again);
        f.feed(first, f.op(Opcode::G_CONSTANT, I1, 0));
        f.feed(second, first);
        f.branch(first, again, done);
        f.switch_to(done);
        f.ret(f.op(Opcode::G_ZEXT, I64, first));
    });
    assert_mir_snapshot!(function);
}

#[test]
fn a_failed_definition_shows_its_call_and_leaves_the_module_as_it_was() {
    let mut module = Module::new(x86_64::target());
    let signature = Signature::new([Double], Double);
    let body =
        |f: &Body| f.ret(f.op(Opcode::G_ADD, F64, (f.arguments::<1>()[0], f.fconstant(1.0))));
    let error = module.define("f", signature.clone(), body).unwrap_err().to_string();
    assert!(error.contains("dags.rs:") && error.contains("is f64, not i"), "{error}");
    module.define("f", signature, |f| f.ret(f.fconstant(1.0))).unwrap();
}

#[test]
fn a_long_chain_needs_no_stack() {
    let mut module = Module::new(riscv64::target());
    let function = module.define("f", Signature::new([Long], Long), |f| {
        let [x] = f.arguments();
        f.ret((0..100_000).fold(x, |value, _| f.op(Opcode::G_INTTOPTR, I64, value)));
    });
    assert!(function.unwrap().node_count() < 5);
}
