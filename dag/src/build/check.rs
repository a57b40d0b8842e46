//! Mistakes that emission would turn into wrong code without a word.
//!
//! LLVM's own DAGs do some of these things on purpose, so only the builder refuses them.

use dagmir_mir::Operand::Stack;
use dagmir_mir::machine::{Divergence, Opcode, OpcodeFlags, PhysReg, Slot, SlotKind};
use dagmir_mir::{StackKind, Type};

use super::State;
use crate::{Effect, ErrorKind, Op, Operand, ValueId};

impl State {
    /// What is wrong with an instruction that has these operands and results, and reads these
    /// registers.
    pub(super) fn complaint(
        &mut self,
        opcode: Opcode,
        effect: Effect,
        (operands, results): (&[Operand], &[Type]),
        reads: &[(PhysReg, ValueId)],
        is_glued: bool,
    ) -> Option<String> {
        // After a mistake, the handles here need not exist.
        if self.error.is_some() {
            return None;
        }
        // What replaces a node does as that did, which may never be reached.
        let (machine, is_written) = (self.graph.store.machine(), self.cursor.is_none());
        if is_written {
            let fills_registers = reads.iter().any(|read| !machine.is_uncopyable_register(read.0));
            let late = self.too_late(machine.descriptor(opcode).flags(), effect, fills_registers);
            if let Some(why) = late.map(String::from).or_else(|| self.missing_feature(opcode)) {
                return Some(why);
            }
        }
        (self.misplaced_type(opcode, operands, results))
            .or_else(|| self.misplaced_object(opcode, operands))
            .or_else(|| is_written.then(|| self.overrun(opcode, operands))?)
            // What it is glued to may have filled its registers.
            .or_else(|| (!is_glued).then(|| self.unfilled_register(opcode, reads))?)
            .or_else(|| reads.iter().find_map(|&(reg, value)| self.false_flags(reg, value)))
    }

    /// A value or a result whose type belongs in other registers than its slot takes.
    fn misplaced_type(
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
        let name = || machine.opcode_name(opcode);
        let mut defs = results.iter().zip(descriptor.operands()).take(descriptor.def_count());
        let result = defs.find_map(|(&ty, &slot)| {
            let (class, name) = (misfit(ty, slot)?, name());
            Some(format!("`{name}` gives a register of `{class}`, which is no place for `{ty}`"))
        });
        let slots = descriptor.operands().iter().skip(results.len().min(descriptor.def_count()));
        result.or_else(|| {
            operands.iter().zip(slots).enumerate().find_map(|(position, (operand, &slot))| {
                let ty = self.graph.store[operand.as_value()?].ty;
                let (class, name) = (misfit(ty, slot)?, name());
                Some(format!("operand {position} of `{name}` is a register of `{class}`, which is no place for `{ty}`: convert the value"))
            })
        })
    }

    /// A stack object or a constant that stands for a register other than the base of an address.
    fn misplaced_object(&self, opcode: Opcode, operands: &[Operand]) -> Option<String> {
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

    /// An instruction that the function's processor does not have.
    fn missing_feature(&self, opcode: Opcode) -> Option<String> {
        let subtarget = self.graph.shell().subtarget();
        if subtarget.is_available(opcode) {
            return None;
        }
        let (name, cpu) = (subtarget.machine().opcode_name(opcode), subtarget.cpu());
        if !subtarget.is_in_mode(opcode) {
            return Some(ErrorKind::WrongMode(name.into()).to_string());
        }
        let changes = subtarget.changes_for(opcode).join("` or `");
        Some(format!("this function's processor, `{cpu}`, has no `{name}`: that needs `{changes}`"))
    }

    /// A constant offset that leads out of the stack object to which it is added.
    fn overrun(&self, opcode: Opcode, operands: &[Operand]) -> Option<String> {
        let shell = self.graph.shell();
        let form = shell.machine().base_offset(opcode)?;
        let (base, object) = operands.iter().enumerate().find_map(|(at, it)| match *it {
            Operand::Leaf(Stack(slot)) => Some((at, &shell[slot])),
            _ => None,
        })?;
        let (offset, between) =
            operands.get(base + 1..=base + usize::from(form.after))?.split_last()?;
        let is_index =
            |it: &Operand| it.as_value().is_some() || it.as_reg().is_some_and(|it| !it.is_none());
        // The caller's arguments lie side by side, and are reached from the first.
        let is_open = object.fixed || object.kind == StackKind::VariableSized;
        if is_open || object.stack.is_scalable() || between.iter().any(is_index) {
            return None;
        }
        let start = i128::from(offset.as_integer()?) * i128::from(form.unit);
        let stores = shell.machine().descriptor(opcode).flags().contains(OpcodeFlags::MAY_STORE);
        // A wide load may take in the padding after the object, as of three lanes in four.
        let size = i128::from(object.size);
        let padded =
            object.size.checked_next_multiple_of(object.alignment).map_or(size, i128::from);
        let (end, limit) =
            (start + i128::from(form.bytes), if stores || start >= size { size } else { padded });
        let name = shell.machine().opcode_name(opcode);
        (start < 0 || end > limit).then(|| match form.bytes {
            0 | 1 => {
                format!("`{name}` has the offset {start}, outside its stack slot of {size} bytes")
            }
            _ => format!(
                "`{name}` accesses bytes {start} to {}, but its stack slot has {size}",
                end - 1
            ),
        })
    }

    /// A register that the instruction reads, and in which nothing was put for it.
    fn unfilled_register(
        &mut self,
        opcode: Opcode,
        filled: &[(PhysReg, ValueId)],
    ) -> Option<String> {
        let (machine, subtarget) = (self.graph.shell().machine(), self.graph.shell().subtarget());
        let is_unfilled = |&&reg: &&PhysReg| {
            if self.reserved.contains(&reg) || filled.iter().any(|it| machine.overlaps(it.0, reg)) {
                return false;
            }
            let is_reserved = machine.is_constant(reg)
                || subtarget.reserved_registers().any(|it| machine.overlaps(it, reg));
            self.reserved.extend(is_reserved.then_some(reg));
            !is_reserved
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
    fn false_flags(&self, reg: PhysReg, value: ValueId) -> Option<String> {
        let machine = self.graph.shell().machine();
        let producer = &self.graph.store[self.graph.store[value].node];
        let Op::Instr(opcode) = producer.op else { return None };
        let descriptor = machine.descriptor(opcode);
        let is_explicit = value.index() - producer.results.range().start < descriptor.def_count();
        let position = descriptor.def_count()
            + descriptor.implicit_defs().iter().position(|&def| def == reg)?;
        (is_explicit && machine.is_uncopyable_register(reg)).then(|| {
            let (name, reg) = (machine.opcode_name(opcode), machine.register_name(reg));
            format!("this is the value that `{name}` computes: `${reg}` is its result {position}")
        })
    }

    /// Why an instruction cannot stand where the current block has got to.
    #[inline]
    pub(super) fn too_late(
        &self,
        flags: OpcodeFlags,
        effect: Effect,
        fills_registers: bool,
    ) -> Option<&'static str> {
        // What replaces a node stands where that could.
        if effect == Effect::None || self.cursor.is_some() {
            return None;
        }
        let (block, is_terminator) =
            (self.blocks.get(self.current.index())?, flags.contains(OpcodeFlags::TERMINATOR));
        if block.is_closed {
            Some("this block has ended: switch to another")
        } else if block.first_terminator.is_some() && (!is_terminator || fills_registers) {
            Some(
                "only another branch can follow a branch: switch to the block that it falls through to",
            )
        } else {
            None
        }
    }
}
