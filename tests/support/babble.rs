//! Arbitrary calls to the builder, as some bytes choose them.

use dagmir::dag::{Builder, Function, Input, NodeRef};
use dagmir::mir::Metadata;
use dagmir::mir::machine::{Machine, Subtarget, TargetFlag};
use dagmir::prelude::*;
use dagmir::{Target, riscv64, x86_64};

use crate::stages;

/// Bytes to choose by. After them come zeros.
pub(crate) struct Tape<'a>(pub(crate) &'a [u8]);

impl Tape<'_> {
    fn take(&mut self, count: usize) -> u64 {
        let taken;
        (taken, self.0) = self.0.split_at(count.min(self.0.len()));
        taken.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn next(&mut self) -> u64 {
        self.take(8)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.take(if bound > 256 { 3 } else { 1 }) as usize % bound
    }

    pub(crate) fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())]
    }
}

/// Builds two functions, and takes them through every stage. Says how many were emitted.
pub(crate) fn functions(target: Target, tape: &mut Tape) -> usize {
    let (subtarget, mut strangers) = (Subtarget::new(target.machine, "", "").unwrap(), Vec::new());
    let rules = target.rules.map(|rules| rules.rules().unwrap());
    let is_emitted = |_: &u32| {
        let mut used_stranger = false;
        let built =
            Function::build("f", &subtarget, |f| used_stranger = babble(f, tape, &mut strangers));
        assert!(built.is_err() || !used_stranger, "an id from elsewhere was accepted");
        built
            .map_err(|error| error.to_string())
            .is_ok_and(|function| stages::dag_function(&function, rules))
    };
    (0..2).filter(is_emitted).count()
}

/// The same for a module's function, with calls, returns and generic nodes. Says whether it was emitted.
pub(crate) fn module(target: Target, tape: &mut Tape) -> bool {
    const TYPES: [CType; 5] = [Int, Long, Pointer, Double, Float];
    let mut signature = || {
        let parameters: Vec<CType> = (0..tape.below(12)).map(|_| tape.pick(&TYPES)).collect();
        let signature = Signature::new(parameters, TYPES.get(tape.below(6)).copied());
        if tape.below(4) == 0 { signature.variadic() } else { signature }
    };
    let (mut module, own, callee) = (Module::new(target), signature(), signature());
    module.set_source_file("source");
    module.declare("callee", callee.clone()).unwrap();
    let defined = module.define("f", own, |f| {
        let (mut values, mut blocks) = (f.argument_list().to_vec(), vec![f.current_block()]);
        values.push(f.address("callee"));
        for _ in 0..1 << tape.below(6) {
            let [a, b, c] = [(); 3].map(|()| tape.pick(&values));
            let (block, ty) =
                (tape.pick(&blocks), tape.pick(&[I1, I8, I16, I32, I64, I64, F32, F64]));
            let arguments = |tape: &mut Tape| {
                (0..tape.below(12)).map(|_| tape.pick(&values)).collect::<Vec<_>>()
            };
            let generic =
                target.machine.opcode_at(Opcode::G_ADD.index() + tape.below(200)).unwrap();
            match tape.below(20) {
                0 => blocks.push(f.block()),
                1 => f.switch_to(block),
                2 => f.jump(block),
                3 => f.branch(a, block, tape.pick(&blocks)),
                4 => f.jump_through(a, &blocks),
                5 => values.push(f.call("callee", &arguments(tape))),
                6 => values.push(f.call_indirect(a, &callee, &arguments(tape))),
                7 => f.tail_call("callee", &arguments(tape)),
                8 => f.ret(Some(a).filter(|_| tape.below(4) > 0)),
                9 => values.push(f.phi(block, ty)),
                10 => f.feed(a, b),
                11 => {
                    values.push(f.op(Opcode::G_CONSTANT, ty, tape.next() as i64 >> tape.below(64)))
                }
                12 => values.extend([f.double(f64::from_bits(tape.next())), f.fconstant(1.5f32)]),
                13 => values.push(f.icmp(IntPredicate::Slt, a, b)),
                14 => values.push(f.slot_address(f.stack_slot(tape.next() >> tape.below(64), 8))),
                15 => {
                    f.at(tape.next() as u32, 1);
                    f.variable("x", tape.pick(&TYPES), a);
                }
                16 => _ = f.node(Opcode::G_STORE, (a, b)).add(),
                _ => values.push(f.op(generic, ty, [a, b, c][..1 + tape.below(3)].to_vec())),
            }
        }
        f.node(Opcode::FAKE_USE, values.split_off(values.len() - 1)).add();
        f.unreachable();
    });
    let is_emitted = defined
        .map_err(|error| error.to_string())
        .is_ok_and(|function| stages::dag_function(function, None));
    is_emitted & (stages::dag_file(&module.to_string()) > 0)
}

/// Makes calls that have the right types and little else. `strangers` gains some of the function's
/// handles, and holds those of earlier ones. Says whether it has used anything from elsewhere.
fn babble(f: &Builder, tape: &mut Tape, strangers: &mut Vec<Input>) -> bool {
    let machine = f.subtarget().machine();
    let (mut values, mut blocks) = (Vec::new(), vec![f.current_block()]);
    let mut nodes: Vec<NodeRef> = Vec::new();
    let (known, mut used_stranger) = (strangers.len(), false);
    for _ in 0..1 << tape.below(6) {
        let ty = tape.pick(&[I32, I32, I64, I64, F64, I8, Type::Untyped, Type::V4I32]);
        let reg =
            machine.register_at(1 + tape.below(machine.register_count())).unwrap_or(x86_64::EAX);
        let block = tape.pick(&blocks);
        let undefined = f.op(Opcode::IMPLICIT_DEF, ty, ());
        let value = if values.is_empty() { undefined } else { tape.pick(&values) };
        let limit = tape.pick(&[machine.opcode_count(), machine.opcode_count(), 60, 300]);
        let opcode = machine.opcode_at(tape.below(limit)).unwrap();
        let descriptor = machine.descriptor(opcode);
        let slots = &descriptor.operands()[descriptor.def_count()..];
        let mut operands: Vec<Input> = Vec::new();
        for position in 0..slots.len() + tape.below(8).saturating_sub(5) {
            let class = slots.get(position).and_then(|&slot| f.subtarget().slot_class(slot));
            let own_type = class.and_then(|class| machine.class_types(class).next());
            operands.push(match (tape.below(30), own_type) {
                (0, _) => reg.into(),
                (1, _) => block.into(),
                (2, _) => machine
                    .class_at(tape.below(machine.class_count() + 1))
                    .map_or(0.into(), Input::from),
                (3, _) => machine
                    .sub_reg_index_at(tape.below(machine.sub_reg_index_count()))
                    .map_or(0.into(), Input::from),
                (4, _) => {
                    f.global("g").plus(i32::MAX).flags(TargetFlag::from_bits(tape.next() as u32))
                }
                (5, _) => f.constant(1.0, 1 << tape.below(34)),
                (6..10, _) => value.into(),
                (_, Some(ty)) => f.op(Opcode::IMPLICIT_DEF, ty, ()).into(),
                (_, None) => (tape.next() as i64 >> tape.below(64)).into(),
            });
        }
        let node = f.node(opcode, operands);
        match tape.below(24) {
            0 => blocks.push(f.block()),
            1 => f.switch_to(block),
            2 => values.push(f.phi(block, ty)),
            3 => f.feed(value, undefined),
            4 => values.push(f.name("x", f.live_in(reg, ty))),
            5 => _ = f.jump_table(dagmir::mir::JumpTableKind::BlockAddress, &blocks),
            6 if !nodes.is_empty() => values.push(f.read_after(tape.pick(&nodes), reg, ty)),
            7 if !nodes.is_empty() => nodes.push(node.glued_to(tape.pick(&nodes)).add()),
            8 => nodes.push(node.reads(reg, value).add()),
            9 => {
                f.set_debug_location(Some(Metadata::numbered(1)));
                f.debug_value(Metadata::numbered(0), value);
            }
            10 => values.extend(node.divergent().results([ty, I32])),
            11 => f.successor(block, None),
            12 => values.push(f.op(
                Opcode::G_FRAME_INDEX,
                ty,
                f.stack_slot(tape.next() >> tape.below(64), 8),
            )),
            13 => nodes
                .push(node.memory(tape.pick(&[MemOperand::load(32), MemOperand::store(8)])).add()),
            14 => strangers.extend([
                value.into(),
                block.into(),
                f.global("g"),
                f.stack_slot(4, 4).into(),
            ]),
            15 if known > 0 => {
                f.node(opcode, tape.pick(&strangers[..known])).add();
                used_stranger = true;
            }
            18 if tape.below(8) == 0 => used_stranger |= use_other_target(f, tape, opcode),
            16 => f.strict_fp(),
            17 => values.push(f.op(opcode, ty, f.external("x"))),
            _ if descriptor.def_count() == 0 => nodes.push(node.add()),
            _ => values.push(node.result(ty)),
        }
    }
    f.node(Opcode::FAKE_USE, values).add();
    f.unreachable();
    used_stranger
}

/// Uses one of another target's ids, mostly with a number that is in range here too.
fn use_other_target(f: &Builder, tape: &mut Tape, opcode: Opcode) -> bool {
    let other: &Machine = tape.pick(&[x86_64::machine(), riscv64::machine()]);
    // A description that is made up can have the stamp of a built-in one by chance.
    let own = f.subtarget().machine();
    if std::ptr::eq(other, own)
        || !Target::named(own.name()).is_ok_and(|it| std::ptr::eq(it.machine, own))
    {
        return false;
    }
    let (number, reg) = (1 + tape.below(8), other.register_at(1 + tape.below(200)).unwrap());
    match tape.below(7) {
        0 => _ = f.node(other.opcode_at(400 + tape.below(2000)).unwrap(), ()).add(),
        1 => _ = f.node(opcode, reg).add(),
        2 => _ = f.live_in(reg, I32),
        3 => _ = f.node(opcode, other.class_at(number).unwrap()).add(),
        4 => _ = f.node(opcode, other.sub_reg_index_at(number).unwrap()).add(),
        5 => _ = f.node(opcode, other.reg_mask_at(number).unwrap()).add(),
        _ => _ = f.node(opcode, ()).reads(reg, f.op(Opcode::IMPLICIT_DEF, I32, ())).add(),
    }
    true
}
