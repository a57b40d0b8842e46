//! Why a pseudo instruction cannot be expanded.

use dagmir_mir::diagnostic::{Diagnose, Diagnostic, in_mir};
use dagmir_mir::text::SourceLines;
use dagmir_mir::{FlagsMisuse, Function, InstrId};

/// An instruction that has to be replaced before allocation, and is not.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{opcode}` {kind}")]
pub struct Unexpanded {
    /// Why not.
    pub kind: UnexpandedKind,
    /// The name of its function.
    pub function: String,
    /// The instruction.
    pub instr: InstrId,
    /// The name of its opcode.
    pub opcode: &'static str,
    /// The instruction, as MIR writes it.
    pub text: String,
}

/// The kinds of [`Unexpanded`]. Each message goes on from the name of the opcode.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnexpandedKind {
    /// The target does not expand it.
    #[error(
        "is a pseudo instruction that has to be expanded before allocation, \
         and nothing here expands it"
    )]
    NoExpansion,
    /// Its function has left SSA form.
    #[error("had to be expanded before allocation, and cannot be now")]
    TooLate,
    /// The physical register of this name is live where a new block would start.
    #[error("needs a branch, which `${0}` cannot cross: copy it to a virtual register")]
    LiveAcrossBranch(&'static str),
    /// It takes flags for a number, or the reverse.
    #[error("is wrong: {0}")]
    Flags(FlagsMisuse),
    /// An operand is none of these.
    #[error("takes {0}")]
    Operand(&'static str),
    /// The target expands its opcode, but not in this case.
    #[error("{0}")]
    Unsupported(&'static str),
}

impl Unexpanded {
    /// An error about an instruction of `function`.
    #[cold]
    pub fn new(function: &Function, instr: InstrId, kind: UnexpandedKind) -> Unexpanded {
        let opcode = function.machine().opcode_name(function[instr].opcode);
        let (name, text) = (function.name().to_owned(), function.instr_text(instr));
        Unexpanded { kind, function: name, instr, opcode, text }
    }
}

impl Diagnose for Unexpanded {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        vec![in_mir(self, &self.function, (None, Some(self.instr)), Some(&self.text), lines)]
    }
}
