use dagmir::dag::{Builder, Function};
use dagmir::mir::machine::{PhysReg, Subtarget};
use dagmir::mir::{MemFlags, Metadata, Operand, Pointer, Probability, StackObject};
use dagmir::prelude::*;
use dagmir::x86_64::*;

fn build(body: impl FnOnce(&Builder)) -> Result<Function, dagmir::dag::Error> {
    Function::build("f", &Subtarget::new(machine(), "", "").unwrap(), body)
}

#[test]
fn equal_pure_nodes_are_shared_and_unneeded_ones_dropped() {
    let function = build(|f| {
        let x = f.live_in(EDI, I32);
        let [a, b] = [(); 2].map(|()| f.op(NEG32r, I32, x));
        assert_eq!(a, b);
        f.op(NOT32r, I32, x);
        f.op(MOV32rm, I32, at(RSP, 0));
        f.node(RET, 0).reads(EAX, f.op(ADD32rr, I32, (a, b))).add();
    });
    insta::assert_snapshot!(function.unwrap());
}

#[test]
fn loads_are_chained_between_the_stores_around_them() {
    let function = build(|f| {
        let slot = f.stack_slot(8, 8);
        f.node(MOV32mi, (at(slot, 0), 1)).add();
        let [a, b] = [0, 4].map(|offset| f.op(MOV32rm, I32, at(slot, offset)));
        let volatile =
            MemOperand { flags: MemFlags::LOAD | MemFlags::VOLATILE, ..MemOperand::load(32) };
        f.node(MOV32rm, at(slot, 0)).memory(volatile).result(I32);
        f.node(RET, 0).reads(EAX, f.op(ADD32rr, I32, (a, b))).add();
    });
    insta::assert_snapshot!(function.unwrap());
}

#[test]
fn values_cross_blocks_and_successors_follow_from_branches() {
    assert_mir_snapshot!(build(|f| {
        let (done, again) = (f.block(), f.block());
        let step = f.name("step", f.op(INC32r, I32, f.name("x", f.live_in(EDI, I32))));
        let left = f.name("left", f.phi(again, I32));
        f.feed(left, step);
        f.switch_to(again);
        let [rest, flags] = f.node(SUB32rr, (left, step)).results([I32, I32]);
        f.feed(left, f.name("rest", rest));
        f.successor(again, Some(Probability::ratio(3, 4)));
        f.node(JCC_1, (again, 5)).reads(EFLAGS, flags).add();
        f.switch_to(done);
        f.node(RET, 0).reads(EAX, rest).add();
    }));
}

#[test]
fn awkward_names_survive_the_dag_format() {
    let function = build(|f| {
        let names = ["t0", "gr32", "schedule", "a b", "a_b", "9", "", "é", "bb.0"];
        let last = names
            .into_iter()
            .fold(f.live_in(EDI, I32), |x, name| f.name(name, f.op(INC32r, I32, x)));
        f.node(RET, 0).reads(EAX, last).add();
    });
    let text = function.unwrap().to_string();
    let (_, body) = text.trim_end().trim_end_matches('}').split_once("{\n").unwrap();
    assert_mir_snapshot!(crate::parse("x86_64", body));
}

#[test]
fn each_result_has_its_own_name() {
    let function = build(|f| {
        let x = f.live_in(EDI, I32);
        let [low, high] = f.node(MUL32r, x).reads(EAX, x).results([I32, I32]);
        f.node(RET, 0).reads(EAX, f.op(XOR32rr, I32, (low, f.name("high", high)))).add();
    });
    let text = function.unwrap().to_string();
    let (_, body) = text.trim_end().trim_end_matches('}').split_once("{\n").unwrap();
    assert_mir_snapshot!(crate::parse("x86_64", body));
}

#[test]
fn with_names_one_more_instruction_is_one_more_line() {
    let snapshot = |adds_store: bool| {
        let function = build(|f| {
            let x = f.name("x", f.live_in(RDI, I64));
            let y = f.name("y", f.op(IMUL64rr, I64, (x, x)));
            if adds_store {
                f.name("z", f.op(XCHG64rm, I64, (x, at(x, 0))));
            }
            f.node(RET, 0).reads(RAX, f.op(NEG64r, I64, y)).add();
        });
        dagmir::Snapshot::snapshot(&function).unwrap()
    };
    let (before, after) = (snapshot(false), snapshot(true));
    assert!(
        before.lines().eq(after.lines().filter(|line| !line.contains("%z"))),
        "{before}{after}"
    );
    assert_eq!(after.lines().count(), before.lines().count() + 1);
}

#[test]
fn a_snapshot_verifies_first() {
    let text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    %0:gr8 = SETCCr 4, implicit $eflags";
    let reads_nothing = dagmir::mir::Module::parse(text, machine());
    insta::assert_snapshot!(dagmir::Snapshot::snapshot(&reads_nothing).unwrap_err());
}

#[test]
fn mistakes() {
    let mut strangers = None;
    let _ = build(|f| strangers = Some((f.live_in(EDI, I32), f.block(), f.stack_slot(4, 4))));
    let (value, block, slot) = strangers.unwrap();
    let ret = |f: &Builder, value| _ = f.node(RET, 0).reads(EAX, value).add();
    type Mistake<'a> = (&'a str, &'a dyn Fn(&Builder));
    let mistakes: [Mistake; 24] = [
        ("foreign value", &|f| ret(f, value)),
        ("foreign block", &|f| f.switch_to(block)),
        ("foreign slot", &|f| ret(f, f.op(MOV32rm, I32, at(slot, 0)))),
        ("foreign opcode", &|f| _ = f.node(dagmir::riscv64::PseudoRET, ()).add()),
        ("no value", &|f| ret(f, f.no_value())),
        ("missing operand", &|f| ret(f, f.op(ADD32rr, I32, f.live_in(EDI, I32)))),
        ("live-in of another type", &|f| ret(f, f.live_in(RDI, I32))),
        ("odd alignment", &|f| _ = f.stack_slot(4, 3)),
        ("offset on a number", &|f| {
            ret(f, f.op(MOV32ri, I32, dagmir::dag::Input::from(1).plus(1)))
        }),
        ("no end", &|_| {}),
        ("block never filled", &|f| _ = f.node(JMP_1, f.block()).add()),
        ("effect after the end", &|f| {
            [RET64, NOOP].into_iter().for_each(|op| _ = f.node(op, ()).add())
        }),
        ("effect after unreachable", &|f| {
            f.unreachable();
            f.node(NOOP, ()).add();
        }),
        ("return after a branch", &|f| {
            let x = f.live_in(EDI, I32);
            f.node(JCC_1, (f.block(), cond::E)).reads(EFLAGS, f.op(TEST32rr, I32, (x, x))).add();
            ret(f, x);
        }),
        ("loop to the entry", &|f| _ = f.node(JMP_1, f.current_block()).add()),
        ("result of another type", &|f| _ = f.op(MOV32ri, I64, -1)),
        ("integer for a float", &|f| _ = f.op(SQRTSDr, F64, f.live_in(RDI, I64))),
        ("flags not given", &|f| _ = f.op(SETCCr, I8, cond::E)),
        ("value for flags", &|f| {
            let less = f.op(DEC32r, I32, f.live_in(EDI, I32));
            f.node(SETCCr, cond::E).reads(EFLAGS, less).result(I8);
        }),
        ("slot for a register", &|f| {
            ret(f, f.op(ADD32rr, I32, (f.live_in(EDI, I32), f.stack_slot(4, 4))))
        }),
        ("fed no phi", &|f| f.feed(f.live_in(EDI, I32), f.live_in(ESI, I32))),
        ("fed another type", &|f| f.feed(f.phi(f.block(), I64), f.live_in(ESI, I32))),
        ("never fed", &|f| {
            let next = f.block();
            f.switch_to(next);
            ret(f, f.phi(next, I32));
        }),
        ("not dominated", &|f| {
            let (maybe, join) = (f.block(), f.block());
            f.node(JCC_1, (join, 4))
                .reads(EFLAGS, f.op(CMP32ri, I32, (f.live_in(EDI, I32), 0)))
                .add();
            f.switch_to(maybe);
            let one = f.op(MOV32ri, I32, 1);
            f.switch_to(join);
            ret(f, one);
        }),
    ];
    let messages = mistakes.map(|(name, body)| {
        let error = build(body).and_then(|function| dagmir::emit(&function)).unwrap_err();
        format!("# {name}\n{}\n", crate::message(error))
    });
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn ids_of_another_target_are_errors_even_where_their_numbers_fit() {
    let other = dagmir::aarch64::machine();
    let twin = |own: PhysReg| other.register_at(own.index()).unwrap();
    let ret = |f: &Builder, value| _ = f.node(RET, 0).reads(EAX, value).add();
    let not = other.opcode_at(NOT32r.index()).unwrap_or(dagmir::aarch64::ABSWr);
    let class = other.class_at(class::GR32.index()).unwrap();
    let low_half = other.sub_reg_index_at(sub_reg::SUB_32BIT.index()).unwrap();
    let mask = other.reg_mask_at(mask::CSR_64.index()).unwrap();
    let page = dagmir::aarch64::flag::AARCH64_PAGE;
    let call = |f: &Builder, flag| _ = f.node(CALL64pcrel32, f.external("g").flags(flag)).add();
    type Mistake<'a> = (&'a str, &'a dyn Fn(&Builder));
    let mistakes: [Mistake; 11] = [
        ("opcode", &|f| ret(f, f.op(not, I32, f.live_in(EDI, I32)))),
        ("register", &|f| ret(f, f.live_in(twin(EDI), I32))),
        ("register", &|f| _ = f.node(RET, 0).reads(twin(EAX), f.live_in(EDI, I32)).add()),
        ("register", &|f| ret(f, f.read_after(f.node(RDTSC, ()).add(), twin(EAX), I32))),
        ("register", &|f| ret(f, f.op(MOV32rm, I32, at(twin(RSP), 0)))),
        ("register", &|f| {
            _ = f.stack_object(StackObject {
                saved_register: Some(twin(RBX)),
                ..StackObject::new(0, 8, 8)
            })
        }),
        ("register class", &|f| {
            ret(f, f.op(Opcode::COPY_TO_REGCLASS, I32, (f.live_in(EDI, I32), class)))
        }),
        ("sub-register index", &|f| {
            ret(f, f.op(Opcode::EXTRACT_SUBREG, I32, (f.live_in(RDI, I64), low_half)))
        }),
        ("register mask", &|f| _ = f.node(CALL64pcrel32, (f.external("g"), mask)).add()),
        ("flag", &|f| call(f, page)),
        ("flag", &|f| call(f, flag::X86_PLT | page)),
    ];
    for (what, body) in mistakes {
        let expected = format!("this {what} belongs to another target than x86_64");
        assert_eq!(build(body).unwrap_err().kind().to_string(), expected);
    }
}

#[test]
fn no_built_in_target_takes_an_id_of_another() {
    let machines = ["x86_64", "aarch64", "riscv64", "arm", "amdgcn"]
        .map(|name| dagmir::Target::named(name).unwrap().machine);
    for (own, other) in machines.iter().flat_map(|own| machines.map(|other| (own, other))) {
        let is_same = own.name() == other.name();
        assert_eq!(own.has_register(other.register_at(1).unwrap()), is_same);
        assert_eq!(own.has_opcode(other.opcode_at(1000).unwrap()), is_same);
        assert_eq!(own.has_feature(other.feature_at(0).unwrap()), is_same);
        assert!(own.has_opcode(other.opcode("COPY").unwrap()));
    }
}

#[test]
fn the_verifier_refuses_a_register_of_another_target() {
    let mut function =
        dagmir::emit(&build(|f| _ = f.node(RET, 0).reads(EDI, f.live_in(EDI, I32)).add()).unwrap())
            .unwrap();
    let twin = dagmir::aarch64::machine().register_at(EDI.index()).unwrap();
    let (first, mut other) = (function.all_instrs().next().unwrap(), function.clone());
    function.operands_mut(first)[1] = Operand::read(twin);
    other.live_ins[0].reg = twin;
    for function in [function, other] {
        let faults = dagmir::mir::verify(&function).unwrap_err().faults;
        assert_eq!(faults[0].kind, dagmir::mir::FaultKind::ForeignHandle("a register"));
    }
}

#[test]
fn text_of_another_function_is_an_error() {
    let mut strangers = None;
    let _ = build(|f| {
        let access =
            |[name]: [_; 1]| MemOperand { pointer: Pointer::Named(name), ..MemOperand::load(32) };
        let mut loose = None;
        let float = f.interned([".generic"], |[text]| *loose.insert(Operand::Verbatim(text)));
        let location = f.interned(["DILocation(line: 1)"], |[text]| Some(Metadata::verbatim(text)));
        strangers = Some((float, loose.unwrap(), f.interned(["got"], access), location));
    });
    let (float, loose, access, location) = strangers.unwrap();
    let mistakes: [&dyn Fn(&Builder); 4] = [
        &|f| _ = f.op(Opcode::G_FCONSTANT, F64, float),
        &|f| _ = f.op(Opcode::G_FCONSTANT, F64, loose),
        &|f| _ = f.node(MOV32rm, at(RSP, 0)).memory(access).result(I32),
        &|f| f.set_debug_location(location),
    ];
    let messages = mistakes.map(|mistake| {
        let built = build(|f| {
            // With as many symbols of its own, the others are in range.
            f.interned(["a", "b", "c"], drop);
            mistake(f);
            f.unreachable();
        });
        built.unwrap_err().kind().to_string()
    });
    assert_eq!(
        messages,
        [
            "this operand belongs to another function",
            "this operand belongs to another function",
            "an access is a load or a store, and names only what this builder has spelled",
            "this metadata belongs to another function",
        ]
    );
}

#[test]
fn an_emitter_refuses_a_function_of_another_target() {
    let function = build(|f| f.unreachable()).unwrap();
    let error = dagmir::aarch64::target().emitter().emit(&function).unwrap_err();
    assert_eq!(error.to_string(), "in @f: this function is for x86_64, not aarch64");
}
