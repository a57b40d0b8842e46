//! Puts instructions in the place of a pseudo.

use dagmir_mir::machine::{Opcode, RegClass};
use dagmir_mir::{
    Function, Instr, InstrFlags, InstrId, Metadata, Operand, Position, RegFlags, VReg,
};
use smallvec::SmallVec;

pub(crate) type Operands = SmallVec<[Operand; 12]>;

/// Adds instructions in order, each with the implicit operands of its descriptor.
#[derive(Debug)]
pub struct Cursor<'f> {
    pub(crate) function: &'f mut Function,
    pub(crate) position: Position,
    pub(crate) location: Option<Metadata>,
    pub(crate) flags: InstrFlags,
    /// Why the code is not whole: a hook that it needs is missing.
    pub(crate) lacking: Option<&'static str>,
}

impl<'f> Cursor<'f> {
    /// Adds before `id`, at its source location.
    pub fn before(function: &'f mut Function, id: InstrId) -> Cursor<'f> {
        let (location, position) = (function[id].debug_location, Position::Before(id));
        Cursor { function, position, location, flags: InstrFlags::empty(), lacking: None }
    }

    /// The function that it adds to.
    #[inline]
    pub fn function(&mut self) -> &mut Function {
        self.function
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

    /// Makes `id` another instruction with these explicit operands. It keeps its flags, its memory
    /// accesses, and the operands that its descriptor does not list.
    pub fn replace(&mut self, id: InstrId, opcode: Opcode, explicit: &[Operand]) {
        let (function, instr) = (&*self.function, &self.function[id]);
        let listed = function.machine().descriptor(instr.opcode).operands().len();
        let mut operands = Operands::from_slice(explicit);
        self.tie(opcode, &mut operands);
        function.operands_of(instr).iter().skip(listed).for_each(|&it| operands.push(it));
        self.complete(opcode, &mut operands, RegFlags::IMPLICIT_DEF | RegFlags::DEAD);
        self.function[id].opcode = opcode;
        self.function.set_operands(id, &operands);
    }

    fn insert(&mut self, opcode: Opcode, explicit: &[Operand], defs: RegFlags) -> InstrId {
        let mut operands = Operands::from_slice(explicit);
        self.tie(opcode, &mut operands);
        // One operand of a pseudo may become several.
        let registers = operands.iter_mut().filter_map(Operand::as_reg_mut);
        registers.for_each(|operand| operand.flags -= RegFlags::KILL);
        self.complete(opcode, &mut operands, defs);
        let mut instr = Instr::at(opcode, self.location);
        instr.flags = self.flags;
        self.function.insert(self.position, instr, &operands)
    }

    /// Gives operands the constraints that the descriptor puts on them.
    #[inline]
    fn tie(&self, opcode: Opcode, operands: &mut [Operand]) {
        let slots = self.function.machine().descriptor(opcode).operands();
        for (operand, slot) in operands.iter_mut().zip(slots) {
            if let Some(operand) = operand.as_reg_mut() {
                operand.set_tied_def(slot.tied_to());
                operand.flags.set(RegFlags::EARLY_CLOBBER, slot.is_early_clobber());
            }
        }
    }

    /// Adds the descriptor's implicit operands, unless they are there.
    #[inline]
    fn complete(&self, opcode: Opcode, operands: &mut Operands, defs: RegFlags) {
        let descriptor = self.function.machine().descriptor(opcode);
        let uses = descriptor.implicit_uses().iter().map(|&reg| (reg, RegFlags::IMPLICIT));
        for (reg, flags) in descriptor.implicit_defs().iter().map(|&reg| (reg, defs)).chain(uses) {
            let role = flags & RegFlags::IMPLICIT_DEF;
            let mut present = operands.iter().filter_map(Operand::as_reg);
            if !present.any(|it| it.reg == reg.into() && it.flags & RegFlags::IMPLICIT_DEF == role)
            {
                operands.push(Operand::reg(reg, flags));
            }
        }
    }
}
