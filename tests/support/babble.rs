//! Arbitrary calls to the builder, as some bytes choose them.

use dagmir::Target;
use dagmir::dag::{Builder, Function, Input, NodeRef};
use dagmir::mir::machine::{PhysReg, RegClass, SubRegIndex, Subtarget, TargetFlags};
use dagmir::mir::{Label, Metadata};
use dagmir::prelude::*;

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
        let built = Function::build("f", &subtarget, |f| babble(f, tape, &mut strangers));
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
            let generic = Opcode::from_index(Opcode::G_ADD.index() + tape.below(200));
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
/// handles, and holds those of earlier ones.
fn babble(f: &Builder, tape: &mut Tape, strangers: &mut Vec<(Value, Block)>) {
    let machine = f.subtarget().machine();
    let (mut values, mut blocks) = (Vec::new(), vec![f.current_block()]);
    let mut nodes: Vec<NodeRef> = Vec::new();
    let known = strangers.len();
    for _ in 0..1 << tape.below(6) {
        let ty = tape.pick(&[I32, I32, I64, I64, F64, I8, Type::Untyped, Type::V4I32]);
        let reg = PhysReg::from_index(1 + tape.below(machine.register_count()));
        let block = tape.pick(&blocks);
        let undefined = f.op(Opcode::IMPLICIT_DEF, ty, ());
        let value = if values.is_empty() { undefined } else { tape.pick(&values) };
        let limit = tape.pick(&[machine.opcode_count(), machine.opcode_count(), 60, 300]);
        let opcode = Opcode::from_index(tape.below(limit));
        let descriptor = machine.descriptor(opcode);
        let slots = &descriptor.operands()[descriptor.def_count()..];
        let mut operands: Vec<Input> = Vec::new();
        for position in 0..slots.len() + tape.below(8).saturating_sub(5) {
            let class = slots.get(position).and_then(|&slot| f.subtarget().slot_class(slot));
            let own_type = class.and_then(|class| machine.class_types(class).next());
            operands.push(match (tape.below(30), own_type) {
                (0, _) => reg.into(),
                (1, _) => block.into(),
                (2, _) => RegClass::from_index(tape.below(machine.class_count() + 1)).into(),
                (3, _) => {
                    SubRegIndex::from_index(1 + tape.below(machine.sub_reg_index_count())).into()
                }
                (4, _) => f.global("g").plus(i32::MAX).flags(TargetFlags(tape.next() as u16)),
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
            5 => _ = f.jump_table("block-address", &blocks),
            6 if !nodes.is_empty() => values.push(f.read_after(tape.pick(&nodes), reg, ty)),
            7 if !nodes.is_empty() => nodes.push(node.glued_to(tape.pick(&nodes)).add()),
            8 => nodes.push(node.reads(reg, value).add()),
            9 => {
                f.set_debug_location(Some(Metadata(Label::number(1))));
                f.debug_value(Metadata(Label::number(0)), value);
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
            14 => strangers.push((value, block)),
            15 if known > 0 => {
                let (value, block) = tape.pick(&strangers[..known]);
                f.node(opcode, if tape.below(2) == 0 { Input::from(value) } else { block.into() })
                    .add();
            }
            16 => f.strict_fp(),
            17 => values.push(f.op(opcode, ty, f.external("x"))),
            _ if descriptor.def_count() == 0 => nodes.push(node.add()),
            _ => values.push(node.result(ty)),
        }
    }
    f.node(Opcode::FAKE_USE, values).add();
    f.unreachable();
}
