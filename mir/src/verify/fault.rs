//! What the verifier reports.

use std::fmt;

use crate::diagnostic::{Diagnose, Diagnostic, in_mir};
use crate::text::SourceLines;
use crate::{BlockId, InstrId};

/// All the faults of one function, in the order of its text.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct Faults {
    /// The function's name.
    pub function: String,
    /// At least one fault.
    pub faults: Vec<Fault>,
}

crate::debug_as_display!(Faults);

/// One thing that is wrong with a function. It displays with its block and instruction.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Fault {
    /// What is wrong.
    pub kind: FaultKind,
    /// The block, unless the fault is the whole function's.
    pub block: Option<BlockId>,
    /// The instruction, unless the fault is the block's.
    pub instr: Option<InstrId>,
    /// The position of the operand, where defs count too.
    pub operand: Option<usize>,
    pub(super) place: String,
    pub(super) text: Option<String>,
}

/// The kinds of [`Fault`]. Registers, classes and blocks are spelled as in MIR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum FaultKind {
    #[error("{0} that this function or its machine does not have")]
    ForeignHandle(&'static str),
    #[error("the function is marked `{0}`, which this contradicts")]
    Contradicts(&'static str),

    #[error("{0} is listed twice as a successor")]
    RepeatedSuccessor(String),
    #[error("control goes to {0}, which is not listed as a successor")]
    MissingSuccessor(String),
    #[error("{0} is listed as a successor, but control cannot go there")]
    StraySuccessor(String),
    #[error("control runs off the end of the function")]
    FallsOffEnd,
    #[error("only terminators may follow a terminator")]
    AfterTerminator,
    #[error("nothing reaches this instruction, since the one before it never continues")]
    AfterBarrier,
    #[error("{0} is live into a block that is not an entry; in SSA form, use a virtual register")]
    LiveInBeforeAllocation(String),
    #[error("{0}")]
    CallFrame(&'static str),

    #[error("a PHI must come before the other instructions of its block")]
    LatePhi,
    #[error("the PHI has no value for the predecessor {0}")]
    PhiLacksPredecessor(String),
    #[error("{0} is not a predecessor")]
    PhiHasStranger(String),

    #[error("the opcode takes {expected} explicit operands, not {found}")]
    OperandCount { expected: usize, found: usize },
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("the opcode implies the operand `{0}`, which is missing")]
    MissingImplicit(String),
    #[error("`{flag}` cannot stand on {place}")]
    MisplacedFlag { flag: &'static str, place: &'static str },
    #[error("the opcode does not {0}, but a memory operand says that it does")]
    UndeclaredAccess(&'static str),
    #[error("a debug instruction needs a `debug-location`")]
    NoDebugLocation,

    #[error("expected a register of class `{expected}`, found {found}")]
    WrongClass { expected: String, found: String },
    #[error("class `{0}` cannot be allocated, so no virtual register may have it")]
    UnallocatableClass(String),
    #[error("not every register of class `{class}` has the part `{index}`")]
    NoSuchPart { class: String, index: String },
    #[error("expected the type `{expected}`, found `{found}`")]
    WrongType { expected: String, found: String },
    #[error("this operand must be tied to operand {0}")]
    MissingTie(usize),
    #[error("the opcode does not tie this operand to operand {0}")]
    StrayTie(usize),
    #[error("this operand is tied to {0}, and so must be that register")]
    TiedApart(String),

    #[error("{0} is read, but never defined")]
    NoDef(String),
    #[error("{0} is defined more than once in SSA form")]
    SecondDef(String),
    #[error("{0} is not defined on every path to here")]
    NotDominated(String),
    #[error("{0} is read after it was marked `killed` or `dead`")]
    ReadAfterEnd(String),
    #[error("{0} holds no value here: it is not live in, or was killed or clobbered")]
    UndefinedPhysical(String),
    #[error("{reg} is live in, but holds no value at the end of {from}")]
    NotLiveOut { reg: String, from: String },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.place.is_empty() {
            write!(f, "{}: ", self.place)?;
        }
        if let Some(position) = self.operand {
            write!(f, "operand {position}: ")?;
        }
        write!(f, "{}", self.kind)?;
        self.text.iter().try_for_each(|text| write!(f, "\n    {text}"))
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (count, name) = (self.faults.len(), &self.function);
        write!(f, "{count} {} in `{name}`", if count == 1 { "fault" } else { "faults" })?;
        self.faults.iter().try_for_each(|fault| write!(f, "\n  {fault}"))
    }
}

impl Diagnose for Faults {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        let diagnose = |fault: &Fault| {
            let (at, text) = ((fault.block, fault.instr), fault.text.as_deref());
            let mut diagnostic = in_mir(&fault.kind, &self.function, at, text, lines);
            if let Some(function) = diagnostic.function.as_mut().filter(|_| !fault.place.is_empty())
            {
                function.extend([", ", &fault.place]);
            }
            diagnostic.marks[0].label = fault.operand.map(|position| format!("operand {position}"));
            diagnostic
        };
        self.faults.iter().map(diagnose).collect()
    }
}
