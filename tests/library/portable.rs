//! Programs that belong to no target until they are lowered.

use dagmir::dag::{DagFile, Graph, Order, Scheduler};
use dagmir::pipeline::{Pass, Pipeline};
use dagmir::prelude::*;
use dagmir::{Target, aarch64, riscv64, x86_64};

fn targets() -> [Target; 3] {
    [x86_64::target(), aarch64::target(), riscv64::target()]
}

/// Sums what `weigh` says of each number below a count, and prints that.
pub(crate) fn program() -> Module {
    let mut module = Module::portable();
    module.declare("printf", Signature::new([Pointer], Int).variadic()).unwrap();
    module.declare("weigh", Signature::new([UChar], Int)).unwrap();
    module.define_data("format", Data::c_string("%d %f\n")).unwrap();
    let body = |f: &Body| {
        let ([count], [again, done]) = (f.arguments(), [f.block(), f.block()]);
        let (index, sum) = (f.name("index", f.phi(again, I8)), f.name("sum", f.phi(again, I32)));
        f.feed(index, f.op(Opcode::G_CONSTANT, I8, 0));
        f.feed(sum, f.op(Opcode::G_CONSTANT, I32, 0));
        f.jump(again);
        f.switch_to(again);
        let total = f.op(Opcode::G_ADD, I32, (sum, f.call("weigh", &[index])));
        let next = f.op(Opcode::G_ADD, I8, (index, f.op(Opcode::G_CONSTANT, I8, 1)));
        f.feed(index, next);
        f.feed(sum, total);
        f.branch(f.icmp(IntPredicate::Ult, next, count), again, done);
        f.switch_to(done);
        f.ret(f.call("printf", &[f.address("format"), total, f.double(0.5)]));
    };
    module.define("tally", Signature::new([UChar], Int), body).unwrap();
    module
}

fn split(text: &str) -> DagFile<'_> {
    DagFile::split(text, |name| Ok(Target::named(name)?.machine)).unwrap()
}

#[test]
fn one_function_is_printed_read_back_and_compiled_for_three_targets() {
    let (module, mut bodies) = (program(), String::new());
    let text = module.to_string();
    insta::assert_snapshot!("portable_text", text);
    let file = split(&text);
    let (function, globals) = (file.function(0).unwrap(), file.globals());
    assert!(text.ends_with(&function.to_string()));
    for target in targets() {
        let mut pipeline = Pipeline::new(target);
        pipeline.options.verify_each = true;
        let emitted = pipeline.run(&function, Pass::Lower..=Pass::Emit, globals).unwrap();
        let emitted = emitted.into_mir().unwrap();
        let direct = module.for_target(target).unwrap().emit().unwrap();
        assert_eq!(emitted.canonical_text(), direct.functions[0].canonical_text());
        bodies += &emitted.canonical_text();
        pipeline.run(emitted, Pass::Regalloc..=Pass::Regalloc, globals).unwrap();
    }
    insta::assert_snapshot!("portable_on_three_targets", bodies);
}

#[test]
fn stopping_after_any_pass_and_going_on_from_its_text_changes_nothing() {
    let function = program().functions()[0].clone();
    for target in targets() {
        let mut pipeline = Pipeline::new(target);
        let mut finish = |function: &dagmir::dag::Function, last| {
            let done = pipeline.run(function, Pass::Lower..=last, &()).unwrap();
            match last {
                Pass::Emit => done.into_mir().unwrap().canonical_text(),
                _ => format!(
                    "dagmir 1\ntarget {}\n{}",
                    target.machine.name(),
                    done.into_dags().unwrap()
                ),
            }
        };
        let straight = finish(&function, Pass::Emit);
        for stop in [Pass::Lower, Pass::Select, Pass::Schedule] {
            let text = finish(&function, stop);
            assert_eq!(finish(&split(&text).function(0).unwrap(), Pass::Emit), straight, "{text}");
        }
    }
}

#[test]
fn a_module_that_has_a_target_or_lacks_one_says_so() {
    let errors = [
        program().emit().unwrap_err(),
        program().for_target(dagmir::arm::target()).unwrap_err(),
        program().for_target_processor(riscv64::target(), "", "-d").unwrap_err(),
        Module::new(x86_64::target()).for_target(aarch64::target()).unwrap_err(),
        Module::portable()
            .define("f", Signature::new([], Int), |f| f.ret(f.op(x86_64::MOV32ri, I32, 1)))
            .unwrap_err(),
    ];
    insta::assert_snapshot!(errors.map(crate::message).join("\n"));
}

#[test]
fn malformed_nodes_are_refused() {
    let bodies = [
        "t0: i32 = Argument 1\nt1 = Return t0",
        "t0: i32 = Argument -1\nt1 = Return t0",
        "t0: i32 = Argument 0\nt1: i32 = Argument 0\nt2 = Return t1",
        "t0: f32 = Argument 0\nt1 = Return t0",
        "t0: i32, i32 = Argument 0\nt1 = Return t0",
        "t0 = Return 1",
        "t0 = Return",
        "t0: i32 = Call void() @g\nt1 = Return t0",
        "t0: i32 = Call int() 5\nt1 = Return t0",
        "t0: i32 = Call int(int) @g\nt1 = Return t0",
        "t0: i32 = Address @g\nt1 = Return t0",
        "t0: i32 = LoadConstant 1\nt1 = Return t0",
        "t0 = Jump 1",
        "t0: i32 = Argument 0\nt1 = Return t0\nt2 = Call void() @g",
        "t0: i32 = Argument 0\nt1: glue = CopyToReg %0, t0\nt2 = Return t0, t1",
    ];
    let refusal = |body: String| {
        let function = crate::parse("portable", &body);
        let outcome = Pipeline::new(aarch64::target()).run(function, Pass::Lower..=Pass::Emit, &());
        outcome.unwrap_err().to_string()
    };
    let signed = bodies.map(|body| format!("signature int(int)\nregisters %0:_\nbb.0:\n{body}"));
    let all = signed.into_iter().chain(["bb.0:\nt0 = Return".into()]).map(refusal);
    insta::assert_snapshot!(all.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_graph_can_be_edited() {
    let mut graph = Graph::thaw(program().functions()[0].clone()).unwrap();
    let has = |graph: &Graph, opcode| {
        let is_it =
            |&id: &dagmir::dag::NodeId| graph.store()[id].op == dagmir::dag::Op::Instr(opcode);
        graph.all_nodes().find(is_it).unwrap()
    };
    // The sum no longer counts what went before, and the loop's test gets a block of its own.
    let add = has(&graph, Opcode::G_ADD);
    let weight = graph.operands(add).nth(1).unwrap().as_value().unwrap();
    graph.replace_uses(graph.store()[add].result(0).unwrap(), weight);
    graph.remove(add);
    graph.split_block(has(&graph, Opcode::G_ICMP));
    graph.verify().unwrap();
    let mut function = graph.freeze().unwrap();
    Scheduler::new(Order::Source).schedule(&mut function).unwrap();
    insta::assert_snapshot!(function);
    let mut pipeline = Pipeline::new(x86_64::target());
    pipeline.options.verify_each = true;
    pipeline.run(function, Pass::Lower..=Pass::Regalloc, &()).unwrap();
}

fn on_x86_64(body: &str) -> String {
    let mut pipeline = Pipeline::new(x86_64::target());
    let emitted = pipeline.run(crate::parse("portable", body), Pass::Lower..=Pass::Emit, &());
    emitted.unwrap().into_mir().unwrap().to_string()
}

#[test]
fn effects_keep_the_order_of_the_file_whatever_their_ranks() {
    let text = on_x86_64(
        "signature void()\nbb.0:\nt0 = Call void() &first {order 2}\nt1 = Call void() &second\n\
         t2 = Call void() &third {order 1}\nt3 = Return",
    );
    assert!(
        ["&first", "&second", "&third"].map(|name| text.find(name).unwrap()).is_sorted(),
        "{text}"
    );
}

#[test]
fn a_phi_that_only_a_debug_value_reads_is_dropped() {
    let text = on_x86_64(
        "signature void(double)\nregisters %v:_, %w:_\nbb.0:\nsuccessors: %bb.1\nx: f64 = Argument 0\n\
         t0 = CopyToReg %v, x\nbb.1:\n%w = PHI %v, %bb.0\nt1 = Return\n\
         debug-value !7, !DIExpression(), %w {order 4, debug-location !12}",
    );
    assert!(text.contains("DBG_VALUE $noreg") && !text.contains("PHI"), "{text}");
}

#[test]
fn a_call_behind_a_constant_condition_needs_no_callee() {
    let mut module = Module::portable();
    module.declare("nowhere", Signature::new([], Long)).unwrap();
    for (name, holds) in [("never", 0), ("always", 1)] {
        let body = |f: &Body| {
            let ([x], [dead, end]) = (f.arguments(), [f.block(), f.block()]);
            let (result, unused) = (f.phi(end, I64), f.phi(dead, I64));
            [result, unused].into_iter().for_each(|phi| f.feed(phi, x));
            let (then, otherwise) = if holds == 0 { (dead, end) } else { (end, dead) };
            f.branch(f.op(Opcode::G_CONSTANT, I1, holds), then, otherwise);
            f.switch_to(dead);
            f.feed(result, f.add(unused, f.call("nowhere", &[])));
            f.jump(end);
            f.switch_to(end);
            f.ret(result);
        };
        module.define(name, Signature::new([Long], Long), body).unwrap();
    }
    for target in targets() {
        let object = module.for_target(target).unwrap().object().unwrap();
        let names = |name: &[u8]| object.windows(name.len()).any(|bytes| bytes == name);
        assert!(names(b"always") && !names(b"nowhere"), "{target:?}");
    }
}

#[test]
fn the_default_convention_passes_an_int_in_a_word() {
    use dagmir::convention::{Call, Convention, Sequences};
    use dagmir::dag::{Builder, Draft};
    use dagmir::mir::machine::PhysReg;
    use dagmir::x86_64::{RAX, RET64, RSP};

    struct Least;
    impl Convention for Least {
        fn registers(&self, _: Type) -> &'static [PhysReg] {
            &[RAX]
        }
        fn stack_pointer(&self) -> PhysReg {
            RSP
        }
        fn sequences(&self) -> &dyn Sequences {
            self
        }
    }
    impl Sequences for Least {
        fn call<'b, 'a>(&self, _: &'b Builder<'a>, _: Call) -> Draft<'b, 'a> {
            unreachable!("the function calls nothing")
        }
        fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a> {
            f.node(RET64, ())
        }
    }
    let (mut target, mut module) = (dagmir::x86_64::target(), Module::portable());
    target.convention = Some(&Least);
    let body = |f: &Body| f.ret(f.not(f.argument_list()[0]));
    module.define("f", Signature::new([Int], Int), body).unwrap();
    // `not eax`.
    let binary = module.for_target(target).unwrap().flat_binary(0).unwrap();
    assert_eq!(binary.bytes[..2], [0xf7, 0xd0]);
}
