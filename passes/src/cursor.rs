//! Puts instructions in the place of a pseudo.

use dagmir_mir::machine::{Opcode, RegClass};
use dagmir_mir::{Function, Instr, InstrId, Metadata, Operand, Position, RegFlags, VReg};

/// Adds instructions in order, each with the implicit operands of its descriptor.
#[derive(Debug)]
pub struct Cursor<'f> {
    function: &'f mut Function,
    position: Position,
    location: Option<Metadata>,
}

impl<'f> Cursor<'f> {
    /// Adds before `id`, at its source location.
    pub fn before(function: &'f mut Function, id: InstrId) -> Cursor<'f> {
        Cursor { location: function[id].debug_location, position: Position::Before(id), function }
    }

    /// Adds an instruction with these explicit operands. Its implicit defs count as read later.
    pub fn add(&mut self, opcode: Opcode, explicit: &[Operand]) -> InstrId {
        self.insert(opcode, explicit, RegFlags::IMPLICIT_DEF)
    }

    /// Adds an instruction whose one explicit def is a new register, and whose implicit defs nothing
    /// reads.
    pub fn compute(&mut self, opcode: Opcode, class: RegClass, inputs: &[Operand]) -> VReg {
        let result = self.function.vregs.create(class);
        let explicit = [&[Operand::def(result)], inputs].concat();
        self.insert(opcode, &explicit, RegFlags::IMPLICIT_DEF | RegFlags::DEAD);
        result
    }

    fn insert(&mut self, opcode: Opcode, explicit: &[Operand], defs: RegFlags) -> InstrId {
        let descriptor = self.function.machine().descriptor(opcode);
        let mut operands = explicit.to_vec();
        for (operand, slot) in operands.iter_mut().zip(descriptor.operands()) {
            if let Some(operand) = operand.as_reg_mut() {
                operand.set_tied_def(slot.tied_to());
                // One operand of a pseudo may become several.
                operand.flags -= RegFlags::KILL;
            }
        }
        operands.extend(descriptor.implicit_defs().iter().map(|&reg| Operand::reg(reg, defs)));
        let uses = descriptor.implicit_uses().iter();
        operands.extend(uses.map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT)));
        self.function.insert(self.position, Instr::at(opcode, self.location), &operands)
    }
}
