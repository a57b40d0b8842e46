//! Instructions as an assembler would see them.

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Function, InstrId, Operand, Reg};
use smallvec::SmallVec;

use crate::Model;

/// An opcode with its explicit operands: all that an instruction's timing depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// What it does.
    pub opcode: Opcode,
    arguments: SmallVec<[Argument; 6]>,
}

/// An explicit operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A register, or none.
    Reg(Reg),
    /// An immediate.
    Imm(i64),
    /// A symbol, a block, a stack object or the like.
    Other,
}

impl Form {
    /// An opcode with these operands, defs first.
    pub fn new(opcode: Opcode, arguments: impl IntoIterator<Item = Argument>) -> Form {
        Form { opcode, arguments: arguments.into_iter().collect() }
    }

    /// Its operands, defs first.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    pub(crate) fn argument(&self, position: usize) -> Argument {
        self.arguments.get(position).copied().unwrap_or(Argument::Other)
    }

    pub(crate) fn register(&self, position: usize) -> Option<Reg> {
        match self.argument(position) {
            Argument::Reg(reg) if !reg.is_none() => Some(reg),
            _ => None,
        }
    }
}

/// Whether the instruction only gives values new names, which allocation mostly does for free.
pub(crate) fn is_renaming(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::PHI
            | Opcode::G_PHI
            | Opcode::COPY
            | Opcode::SUBREG_TO_REG
            | Opcode::INSERT_SUBREG
            | Opcode::EXTRACT_SUBREG
            | Opcode::REG_SEQUENCE
            | Opcode::COPY_TO_REGCLASS
    )
}

impl Model {
    /// What the processor runs for an instruction: mostly the instruction itself, nothing for one
    /// that makes no code, and its expansion for a pseudo-instruction.
    pub fn forms(&self, function: &Function, id: InstrId) -> impl Iterator<Item = Form> + use<> {
        let arguments = function.operands(id).iter().filter_map(|operand| match *operand {
            Operand::Reg(reg) => (!reg.is_implicit()).then_some(Argument::Reg(reg.reg)),
            Operand::Imm(value) | Operand::Int { value, .. } => Some(Argument::Imm(value)),
            _ => (!operand.is_reg_mask()).then_some(Argument::Other),
        });
        let form = Form::new(function[id].opcode, arguments);
        let makes_no_code = function.descriptor(id).flags().contains(OpcodeFlags::META)
            || matches!(form.opcode, Opcode::BUNDLE | Opcode::ANNOTATION_LABEL)
            || is_renaming(form.opcode);
        let mut forms = SmallVec::<[Form; 1]>::new();
        match self.lowering(&form) {
            Some(lowering) => forms.extend(lowering.apply(&form, self.machine)),
            None if makes_no_code => {}
            None => forms.push(form),
        }
        forms.into_iter()
    }
}
