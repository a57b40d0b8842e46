//! Mistakes that emission would turn into wrong code without a word.
//!
//! LLVM's own DAGs do some of these things on purpose, so only the builder refuses them.

use dagmir_mir::Operand::Stack;
use dagmir_mir::Type;
use dagmir_mir::machine::{Divergence, Opcode, OpcodeFlags, PhysReg, Slot, SlotKind};

use super::State;
use crate::{Op, Operand, ValueId};

impl State<'_> {
    /// A value or a result whose type belongs in other registers than its slot takes.
    pub(super) fn misplaced_type(
        &self,
        opcode: Opcode,
        operands: &[Operand],
        results: &[Type],
    ) -> Option<String> {
        let (machine, subtarget) = (self.graph.shell().machine(), self.graph.shell().subtarget());
        let descriptor = machine.descriptor(opcode);
        let misfit = |ty: Type, slot: Slot| {
            let wanted = subtarget
                .slot_class(slot)
                .filter(|_| ty != Type::Untyped && subtarget.is_legal(ty))?;
            let mut homes = [Divergence::Uniform, Divergence::Divergent]
                .into_iter()
                .filter_map(|kind| subtarget.type_class(ty, kind));
            homes
                .all(|home| machine.meet(home, wanted).is_none())
                .then(|| machine.class_name(wanted))
        };
        let name = machine.opcode_name(opcode);
        let mut defs = results.iter().zip(descriptor.operands()).take(descriptor.def_count());
        let result = defs.find_map(|(&ty, &slot)| {
            Some(format!(
                "`{name}` gives a register of `{}`, which is no place for `{ty}`",
                misfit(ty, slot)?
            ))
        });
        let slots = descriptor.operands().iter().skip(results.len().min(descriptor.def_count()));
        result.or_else(|| {
            operands.iter().zip(slots).enumerate().find_map(|(position, (operand, &slot))| {
                let ty = self.graph.store[operand.as_value()?].ty;
                let class = misfit(ty, slot)?;
                Some(format!("operand {position} of `{name}` is a register of `{class}`, which is no place for `{ty}`: convert the value"))
            })
        })
    }

    /// A stack object or a constant that stands for a register other than the base of an address.
    pub(super) fn misplaced_object(&self, opcode: Opcode, operands: &[Operand]) -> Option<String> {
        let machine = self.graph.shell().machine();
        let descriptor = machine.descriptor(opcode);
        let slots = &descriptor.operands()[descriptor.def_count()..];
        let is_register = |slot: &Slot| slot.kind() == SlotKind::Register;
        // The object's place goes into an offset, which follows the base closely.
        let is_misplaced = |&position: &usize| {
            let is_object =
                matches!(operands[position], Operand::Constant { .. } | Operand::Leaf(Stack(_)));
            is_object && slots[position..].iter().take(3).all(is_register)
        };
        let position = (0..operands.len().min(slots.len())).find(is_misplaced)?;
        let name = machine.opcode_name(opcode);
        let why = format!(
            "operand {position} of `{name}` is no base of an address: put the address in a value first"
        );
        (!descriptor.flags().contains(OpcodeFlags::PSEUDO)).then_some(why)
    }

    /// A register that the instruction reads, and in which nothing was put for it.
    pub(super) fn unfilled_register(
        &self,
        opcode: Opcode,
        filled: &[(PhysReg, Operand)],
    ) -> Option<String> {
        let (machine, subtarget) = (self.graph.shell().machine(), self.graph.shell().subtarget());
        let is_unfilled = |&&reg: &&PhysReg| {
            let mut given =
                filled.iter().map(|(reg, _)| *reg).chain(subtarget.reserved_registers());
            !machine.is_constant(reg) && !given.any(|given| machine.overlaps(given, reg))
        };
        let descriptor = machine.descriptor(opcode);
        // A call reads the stack pointer, which a description need not reserve.
        let uses = descriptor
            .implicit_uses()
            .iter()
            .filter(|_| !descriptor.flags().contains(OpcodeFlags::CALL));
        let reg = machine.register_name(*uses.into_iter().find(is_unfilled)?);
        Some(format!(
            "`{}` reads `${reg}`: say which value is there, with `reads`",
            machine.opcode_name(opcode)
        ))
    }

    /// Flags that are really an instruction's ordinary result.
    pub(super) fn false_flags(&self, reg: PhysReg, value: ValueId) -> Option<String> {
        let machine = self.graph.shell().machine();
        let producer = &self.graph.store[self.graph.store[value].node];
        let Op::Instr(opcode) = producer.op else { return None };
        let descriptor = machine.descriptor(opcode);
        let is_explicit = value.index() - producer.results.range().start < descriptor.def_count();
        let are_flags = machine.is_uncopyable_register(reg);
        let position = descriptor.def_count()
            + descriptor.implicit_defs().iter().position(|&def| def == reg)?;
        (is_explicit && are_flags).then(|| {
            let (name, reg) = (machine.opcode_name(opcode), machine.register_name(reg));
            format!("this is the value that `{name}` computes: `${reg}` is its result {position}")
        })
    }

    /// Why an instruction cannot stand where the current block has got to.
    pub(super) fn too_late(
        &self,
        op: Op,
        has_effect: bool,
        fills_registers: bool,
    ) -> Option<&'static str> {
        // What replaces a node stands where that could.
        let block = self
            .blocks
            .get(self.current.index())
            .filter(|_| has_effect && self.cursor.is_none())?;
        let is_terminator = op.flags(self.graph.store.machine()).contains(OpcodeFlags::TERMINATOR);
        if block.is_closed {
            Some("this block has ended: switch to another")
        } else if block.has_terminator && (!is_terminator || fills_registers) {
            Some(
                "only another branch can follow a branch: switch to the block that it falls through to",
            )
        } else {
            None
        }
    }
}
