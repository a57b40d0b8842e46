//! The builder as a frontend uses it: variables, plain numbers, and its own errors and threads.

use dagmir::dag::{Builder, Graph};
use dagmir::mir::AtomicOrdering;
use dagmir::mir::machine::Subtarget;
use dagmir::prelude::*;
use dagmir::x86_64::{ADD32rr, DEC32r, EFLAGS, JCC_1, MOV32ri, cond, machine, target};
use dagmir::{Access, Definition, Error, Record};

/// Checks the error for a body that takes an `i32` and an `f64`, and that it names this line.
macro_rules! refused {
    (|$f:ident, $n:tt, $x:tt| $body:expr, $why:literal) => {{
        let mut module = Module::new(target());
        let done = module.define("f", Signature::values([I32, F64], []), |$f| {
            let [$n, $x] = $f.arguments();
            let _ = $body;
            $f.ret(None);
        });
        let (message, place) = (done.unwrap_err().to_string(), format!("{}:{}:", file!(), line!()));
        assert!(message.contains($why) && message.contains(&place), "{message}");
    }};
}

#[test]
#[rustfmt::skip]
fn a_misuse_is_shown_at_its_line() {
    refused!(|f, n, x| f.add(n, x), "the other operand takes `i32`, not `f64`");
    refused!(|f, n, _| f.add(n, 1.5), "takes `i32`, not 1.5");
    refused!(|f, n, _| f.add(n, 1i64 << 32), "4294967296 does not fit `i32`");
    refused!(|f, _, _| f.add(1, 2), "two plain numbers have no type");
    refused!(|f, _, x| f.shl(x, 1), "`shl` takes integers, not `f64`");
    refused!(|f, n, _| f.zext(I8, n), "`zext` cannot make `i8` of `i32`");
    refused!(|f, n, _| f.bitcast(F64, n), "`bitcast` cannot make `f64` of `i32`");
    refused!(|f, n, x| f.select(n, x, 0), "a condition takes `i1`, not `i32`");
    refused!(|f, n, _| f.trap_if(n), "a condition takes `i1`, not `i32`");
    refused!(|f, _, x| f.set(f.var(I32), x), "this variable takes `i32`, not `f64`");
    refused!(|f, _, _| f.get(f.var(I32)), "nothing sets this variable before it is read");
    refused!(|f, n, _| (f.ret(None), f.set(f.var(I32), n)), "cannot be set after a branch");
    refused!(|f, n, _| f.load(I8, n), "an address takes `i64`, not `i32`");
    refused!(|f, n, _| f.store(n, (f.stack_slot(8, 8), 6)), "4 bytes at offset 6 are outside this slot of 8");
    refused!(|f, n, _| f.store(n, Access::at(f.stack_slot(8, 8)).atomic(AtomicOrdering::Acquire)), "a store cannot be `Acquire`");
    refused!(|f, _, _| f.alloca(8, 3), "an alignment is a power of two");
    refused!(|f, _, _| f.data(Data::new().address("nowhere")), "`nowhere`");
    refused!(|f, n, _| f.call_indirect(n, &Signature::values([], []).taking_record(&Record::union()), &[n]), "a record with no field");
}

#[test]
fn variables_mix_with_selected_nodes() {
    let mut module = Module::new(target());
    let body = |f: &Body| {
        let ([n, sum], again) = ([I32; 2].map(|ty| f.var(ty)), f.block());
        f.set(n, f.argument_list()[0]);
        f.set(sum, f.op(MOV32ri, I32, 0));
        f.switch_to(again);
        f.set(sum, f.op(ADD32rr, I32, (f.get(sum), f.mul(f.get(n), f.get(n)))));
        let [next, flags] = f.node(DEC32r, f.get(n)).results([I32, I32]);
        f.set(n, next);
        f.node(JCC_1, (again, cond::NE)).reads(EFLAGS, flags).add();
        f.switch_to(f.block());
        f.ret(f.get(sum));
    };
    module.define("squares", Signature::new([Int], Int), body).unwrap();
    assert_mir_snapshot!(module);
}

#[test]
fn a_failure_of_the_users_own_comes_back_and_leaves_nothing() {
    #[derive(Debug, PartialEq)]
    enum Fault {
        Own(usize),
        Dagmir,
    }
    impl From<Error> for Fault {
        fn from(_: Error) -> Fault {
            Fault::Dagmir
        }
    }
    let (mut module, signature) = (Module::new(target()), Signature::values([], [I64]));
    module.set_source_file("own.toy");
    module.declare("f1", signature.clone()).unwrap();
    let before = module.to_string();
    let own = module.try_define("f", signature.clone(), |f| {
        f.add(1, 2);
        Err(Fault::Own(0))
    });
    assert_eq!(own.unwrap_err(), Fault::Own(0));
    let definitions = [0, 1, 2, 3].map(|it| Definition::new(format!("f{it}"), signature.clone()));
    let done = module.define_all(&definitions, |position, f| {
        f.ret(f.string("text"));
        if position < 2 { Ok(()) } else { Err(Fault::Own(position)) }
    });
    assert_eq!((done, module.to_string()), (Err(Fault::Own(2)), before));
}

#[test]
fn threads_give_what_one_does() {
    let signature = Signature::values([I64], [I64]);
    let names = Vec::from_iter((0..120).map(|number| format!("f{number}")));
    // They fill several batches. One with data of its own waits for that to join the module.
    let body = |position: usize, f: &Body| {
        let start = if position.is_multiple_of(7) {
            f.string(&names[position])
        } else {
            f.number(I64, position)
        };
        let sum =
            (0..4 * position).fold(start, |sum, _| f.mul(f.add(sum, f.argument_list()[0]), sum));
        f.ret(f.call(&names[(position + 1) % names.len()], &[sum]));
        Ok::<_, Error>(())
    };
    let [mut serial, mut parallel] = [(); 2].map(|()| Module::new(target()));
    names.iter().for_each(|name| serial.declare(name, signature.clone()).unwrap());
    for (position, name) in names.iter().enumerate() {
        serial.try_define(name, signature.clone(), |f| body(position, f)).unwrap();
    }
    let definitions = Vec::from_iter(names.iter().map(|it| Definition::new(it, signature.clone())));
    parallel.define_all(&definitions, body).unwrap();
    assert!(parallel.object().unwrap() == serial.object().unwrap());

    let mut compiled = Module::new(target());
    compiled.compile_all(&definitions, body).unwrap();
    assert!(compiled.object().unwrap() == serial.object().unwrap());
    assert!(compiled.functions().is_empty());
    assert!(compiled.emit().unwrap_err().to_string().contains("is machine code already"));
    assert!(!compiled.to_string().contains("define "));
}

/// Each shape has this many variables and blocks, and would take hours if time went to each pair.
const SIZE: usize = 30_000;

fn count_phi_inputs(body: impl FnOnce(&Builder, Value)) -> usize {
    let graph = Graph::build("f", &Subtarget::new(machine(), "", "").unwrap(), |f| {
        body(f, f.op(Opcode::G_IMPLICIT_DEF, I1, ()));
        f.trap();
    });
    graph.unwrap().phi_inputs().count()
}

#[test]
fn variables_that_pass_through_many_joins_need_no_phi() {
    let count = count_phi_inputs(|f, condition| {
        let variables = Vec::from_iter((0..SIZE).map(|_| f.var(I1)));
        variables.iter().for_each(|&it| f.set(it, condition));
        for _ in 0..SIZE {
            let (arm, join) = (f.block(), f.block());
            f.branch(condition, arm, join);
            f.switch_to(arm);
            f.switch_to(join);
        }
        variables.iter().for_each(|&it| f.trap_if(f.get(it)));
    });
    assert_eq!(count, 0);
}

#[test]
fn a_ladder_of_exits_has_large_frontiers() {
    let count = count_phi_inputs(|f, condition| {
        let (shared, exits) = (f.var(I64), Vec::from_iter((0..SIZE).map(|_| f.block())));
        for (rung, &exit) in exits.iter().enumerate() {
            let (own, next) = (f.var(I1), f.block());
            f.set(shared, rung);
            f.set(own, condition);
            f.branch(condition, exit, next);
            f.switch_to(next);
            f.trap_if(f.get(own));
        }
        exits.iter().rev().for_each(|&exit| f.switch_to(exit));
        f.get(shared);
    });
    // Both ways to the last exit bring the same value.
    assert_eq!(count, 2 * (SIZE - 1));
}

#[test]
fn widened_conditions_and_summed_addresses_cost_nothing() {
    let mut module = Module::new(dagmir::x86_64::target());
    let signature = Signature::values([I64, I32, I32], [I32]);
    let defined = module.define("f", signature, |f| {
        let [base, a, b] = f.arguments();
        let is_less = f.zext(I32, f.icmp(IntPredicate::Slt, a, b));
        let is_not = f.zext(I32, f.icmp(IntPredicate::Eq, is_less, 0));
        let place = f.add(base, f.zext(I64, f.add(a, b)));
        let [low, high] = [f.zext_load(I32, I8, place), f.sext_load(I32, I16, (place, 2))];
        f.ret(f.select(f.icmp(IntPredicate::Ne, is_not, 0), low, high));
    });
    defined.unwrap();
    assert_mir_snapshot!(module);
}

#[test]
fn an_address_is_made_once_between_calls() {
    let mut module = Module::new(dagmir::aarch64::target());
    module.declare("other", Signature::values([], [])).unwrap();
    let defined = module.define("f", Signature::values([I64], [I64]), |f| {
        let ([x], [then, done]) = (f.arguments(), [f.block(), f.block()]);
        let address = || f.op(Opcode::G_GLOBAL_VALUE, I64, f.global("other"));
        f.store(x, address());
        f.branch(f.icmp(IntPredicate::Sgt, x, 0), then, done);
        f.switch_to(then);
        f.store(f.add(x, 1), address());
        f.call("other", &[]);
        f.switch_to(done);
        f.ret(address());
    });
    defined.unwrap();
    assert_eq!(module.emit().unwrap().to_string().matches("LOADgot").count(), 2);
}

#[test]
fn a_loop_gets_its_constants_once() {
    let mut module = Module::portable();
    let defined = module.define("f", Signature::values([F64, I32], [F64]), |f| {
        let ([start, count], [sum, left]) = (f.arguments(), [F64, I32].map(|ty| f.var(ty)));
        let [body, done] = [f.block(), f.block()];
        f.set(sum, start);
        f.set(left, f.and(count, 63));
        f.switch_to(body);
        f.set(sum, f.add(f.mul(f.get(sum), 1.1), 1.1));
        f.set(left, f.sub(f.get(left), 1));
        f.branch(f.icmp(IntPredicate::Sgt, f.get(left), 0), body, done);
        f.switch_to(done);
        f.ret(f.get(sum));
    });
    defined.unwrap();
    assert_mir_snapshot!(module.stable().on([dagmir::x86_64::target(), dagmir::riscv64::target()]));
}
