//! Instructions that a target hands to a pass.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, Instr, InstrId, Operand, Position};
use smallvec::SmallVec;

/// An instruction that is not yet part of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    opcode: Opcode,
    operands: SmallVec<[Operand; 8]>,
}

impl Template {
    /// An instruction with these operands, implicit ones included.
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Template {
        Template { opcode, operands: operands.into_iter().collect() }
    }

    /// What it does.
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// Its operands.
    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// The same instruction with another def.
    #[must_use]
    pub fn defining(mut self, def: Operand) -> Template {
        self.operands[0] = def;
        self
    }

    /// The same instruction with further operands.
    #[must_use]
    pub fn with(mut self, extra: impl IntoIterator<Item = Operand>) -> Template {
        self.operands.extend(extra);
        self
    }

    /// Inserts it with the flags, location and memory operands of `like`.
    pub fn insert(&self, function: &mut Function, at: Position, like: Instr) -> InstrId {
        let mut instr = like;
        (instr.opcode, instr.number) = (self.opcode, None);
        function.insert(at, instr, &self.operands)
    }
}
