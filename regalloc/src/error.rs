//! Why a function could not be allocated, or why its allocation is wrong.

use std::fmt;

use dagmir_mir::diagnostic::{Diagnose, Diagnostic, in_mir};
use dagmir_mir::text::SourceLines;
use dagmir_mir::{Faults, Function, InstrId, WrongStage};
use dagmir_passes::Unexpanded;

/// A failure in one function. It displays with the instruction at fault.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// What went wrong.
    pub kind: ErrorKind,
    /// The function's name.
    pub function: String,
    /// The instruction at fault, if there is one and it is in the function that was given.
    pub instr: Option<InstrId>,
    text: Option<String>,
}

dagmir_mir::debug_as_display!(Error);

/// The kinds of [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The function does not pass the verifier.
    #[error(transparent)]
    Invalid(#[from] Faults),
    /// The function is valid, but the allocator does not take its kind.
    #[error("cannot allocate registers: {0}")]
    Unsupported(&'static str),
    /// The function is not as selection leaves it.
    #[error("cannot allocate registers: {0}")]
    Stage(#[from] WrongStage),
    /// A pseudo instruction would be left for the assembler.
    #[error("cannot allocate registers: {0}")]
    Pseudo(Box<Unexpanded>),
    /// An instruction needs more registers of a class at once than there are.
    #[error("no register of class `{0}` is left for this instruction")]
    OutOfRegisters(String),
    /// A value has to leave its register, and cannot.
    #[error(
        "no register of class `{0}` is free for as long as this value lives, and it cannot be \
         spilled here (llc may do that: see `--via-llc`)"
    )]
    CannotSpill(String),
    /// The function would need more than this many of something, as grows with its square.
    #[error("the function is too large: it needs more than the limit of {1} {0}")]
    TooLarge(&'static str, usize),
    /// The checker found that an allocation changes what the function computes.
    #[error("the allocation is wrong: {0}")]
    Wrong(Violation),
}

/// What the checker found. Registers are named as in MIR, and blocks by their numbers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// An operand does not hold the value of this register of the original.
    #[error("the value of {0} is not where this reads it")]
    WrongInput(String),
    /// The spill slot of this register is written between the two returns of a call.
    #[error("the value of {0} may be overwritten before a call returns a second time")]
    SlotOverwritten(String),
    /// A register of a stack, such as the x87's, is never popped.
    #[error("{register} counts as live in bb.{block} after its last read")]
    NeverPopped {
        /// The register.
        register: String,
        /// Where it should have been popped.
        block: u32,
    },
    /// The original has no such edge to this block.
    #[error("a new edge leads to bb.{0}")]
    NewEdge(u32),
    /// An instruction is neither the original's, nor one that allocation may insert.
    #[error("this instruction is new")]
    NewInstr,
    /// An instruction of the original is missing.
    #[error("this instruction is lost")]
    LostInstr,
    /// An instruction is not the one that the original has next.
    #[error("this instruction has moved, or one before it is lost")]
    MovedInstr,
}

impl Error {
    #[cold]
    pub(crate) fn new(function: &Function, instr: Option<InstrId>, kind: ErrorKind) -> Error {
        let text = instr.map(|id| function.instr_text(id));
        Error { kind, function: function.name().to_owned(), instr, text }
    }

    /// Speaks of the instruction as `original` has it, if it does.
    #[cold]
    pub(crate) fn seen_from(self, original: &Function) -> Error {
        match original.all_instrs().find(|&id| Some(id) == self.instr) {
            Some(id) => Error::new(original, Some(id), self.kind),
            None => Error { instr: None, ..self },
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ErrorKind::Invalid(faults) => write!(f, "{faults}")?,
            kind => write!(f, "in @{}: {kind}", dagmir_mir::text::spell(&self.function))?,
        }
        self.text.iter().try_for_each(|text| write!(f, "\n    {text}"))
    }
}

impl Diagnose for Error {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        match &self.kind {
            ErrorKind::Invalid(faults) => faults.diagnose(lines),
            kind => {
                vec![in_mir(kind, &self.function, (None, self.instr), self.text.as_deref(), lines)]
            }
        }
    }
}
