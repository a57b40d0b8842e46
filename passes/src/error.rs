//! Why a pseudo instruction cannot be expanded, or a frame cannot be built.

use dagmir_mir::diagnostic::{Diagnose, Diagnostic, in_mir};
use dagmir_mir::text::SourceLines;
use dagmir_mir::text::spell;
use dagmir_mir::{FlagsMisuse, Function, InstrId};

/// An instruction that has to be replaced, and is not.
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
    /// It has no encoding, and the target does not expand it after allocation.
    #[error("is a pseudo instruction that nothing here expands, so only `llc` can compile it")]
    NoLateExpansion,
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

/// A function whose frame cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in @{}: {why}{}", spell(.function), .text)]
pub struct FrameError {
    /// The name of the function.
    pub function: String,
    /// The instruction at fault, if there is one.
    pub instr: Option<InstrId>,
    /// What is wrong.
    pub why: &'static str,
    text: String,
}

impl FrameError {
    #[cold]
    pub(crate) fn new(function: &Function, instr: Option<InstrId>, why: &'static str) -> Self {
        let text = instr.map(|id| format!("\n    {}", function.instr_text(id))).unwrap_or_default();
        FrameError { function: function.name().to_owned(), instr, why, text }
    }
}
