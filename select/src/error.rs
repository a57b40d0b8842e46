//! Why a function cannot be selected.

use std::fmt;

use dagmir_dag::{self as dag, Graph, NodeId, Site};
use dagmir_mir::diagnostic::{Diagnose, Diagnostic, Location, Mark};
use dagmir_mir::text::SourceLines;
use dagmir_mir::{Function, InstrId, Type};

use crate::{Rule, RuleErrors, TableError};

/// An instruction or a node that cannot be selected. It displays with the rules that came nearest.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(pub(crate) Box<Details>);

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Details {
    kind: ErrorKind,
    message: String,
    place: String,
    site: Option<Site>,
    instr: Option<InstrId>,
    pub(crate) nearest: Vec<NearMiss>,
}

/// The kinds of [`Error`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No rules could select the instruction.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// These rules do not select the instruction.
    #[error("cannot select `{opcode}`: {cause}")]
    CannotSelect {
        /// The name of its opcode.
        opcode: &'static str,
        /// How far they got.
        cause: NoMatch,
    },
    /// The rules give no type to a register of MIR.
    #[error("the rules know no register of this type and bank")]
    UnknownBank,
    /// A value is left without a register class.
    #[error("no register class on this CPU holds `{0}`")]
    NoClass(Type),
    /// A selected instruction reads a temporary that has no def.
    #[error("this reads a value that no rule has defined")]
    UndefinedTemporary,
    /// A rule that suits only MIR has matched in a graph.
    #[error("its rule has a `clobber`, which a DAG has no way to say")]
    ClobberInGraph,
    /// The function is for another target, or cannot be made a graph and DAGs again.
    #[error(transparent)]
    Dag(dag::ErrorKind),
}

/// What is wrong with an instruction, whatever the rules are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    /// It has more or fewer operands than its opcode.
    #[error("the number of operands is {found}, not {expected}")]
    OperandCount {
        /// The opcode's.
        expected: usize,
        /// The instruction's.
        found: usize,
    },
    /// It has more or fewer results than its opcode.
    #[error("the number of results is {found}, not {expected}")]
    ResultCount {
        /// The opcode's.
        expected: usize,
        /// The instruction's.
        found: usize,
    },
    /// It has more results than selection can count.
    #[error("there are too many results")]
    TooManyResults,
    /// An operand is of the wrong kind, or out of range.
    #[error("operand {position} should be {expected}")]
    Operand {
        /// Counted from the first after the results.
        position: usize,
        /// What belongs there, in words.
        expected: String,
    },
    /// Two operands differ in a type that the opcode has them share.
    #[error("`{0}` and `{1}` must be one type")]
    TypeMismatch(Type, Type),
    /// A result is something else than a whole virtual register.
    #[error("a result must be a virtual register")]
    ResultNotVirtual,
    /// The function is not in SSA form.
    #[error("this register is defined twice, and selection needs SSA form")]
    DefinedTwice,
    /// A generic node has glue.
    #[error("a generic node cannot be glued")]
    Glued,
    /// The result of `G_TRUNC` is wider than its input.
    #[error("a truncation cannot widen its value")]
    WideningTruncation,
    /// The result of an extension is narrower than its input.
    #[error("an extension cannot narrow its value")]
    NarrowingExtension,
    /// A memory operand is wider than what is loaded or stored.
    #[error("an access cannot be wider than its value")]
    WideAccess,
}

/// Why the rules do not select an instruction. A rule is named by its file and line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoMatch {
    /// None is about its opcode.
    #[error("there is no rule for this opcode")]
    Opcode,
    /// Each fails a check. [`Error::nearest`] says which.
    #[error("no rule matches")]
    Checks,
    /// One matches, but calls a helper in which none does.
    #[error("the rule at {rule} needs `{call}`, for which no rule matches")]
    Helper {
        /// The rule that calls.
        rule: String,
        /// The helper, with its arguments.
        call: String,
    },
    /// One cannot be carried out.
    #[error("the rule at {rule} {why}")]
    FaultyRule {
        /// The rule.
        rule: String,
        /// What it does wrong.
        why: &'static str,
    },
}

/// A rule that did not match, with the first of its checks that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NearMiss {
    /// The rule.
    pub rule: Rule,
    /// What it asked for, and what it found.
    pub reason: String,
}

impl Error {
    #[cold]
    pub(crate) fn at_node(graph: &Graph, id: NodeId, kind: impl Into<ErrorKind>) -> Error {
        Error::located(kind.into(), |kind| graph.error_at(id, kind))
    }

    #[cold]
    pub(crate) fn at_instr(function: &Function, id: InstrId, kind: impl Into<ErrorKind>) -> Error {
        let in_block = |kind| dag::Error::in_function(function, function[id].block(), kind);
        let mut error = Error::located(kind.into(), in_block);
        error.0.site = Some(Site { text: function.instr_text(id), line: None, caller: None });
        error.0.instr = Some(id);
        error
    }

    /// Borrows the place and the site from a DAG's error, so that all stages word them alike.
    fn located(kind: ErrorKind, locate: impl FnOnce(dag::ErrorKind) -> dag::Error) -> Error {
        let mut error = Error::from(locate(dag::ErrorKind::Invalid(kind.to_string())));
        error.0.kind = kind;
        error
    }

    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// What is wrong, in one sentence.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The function and block, such as `@f, bb.2`.
    pub fn place(&self) -> &str {
        &self.0.place
    }

    /// The node or the instruction at fault.
    pub fn site(&self) -> Option<&Site> {
        self.0.site.as_ref()
    }

    /// The instruction at fault, if the function is MIR.
    pub fn instr(&self) -> Option<InstrId> {
        self.0.instr
    }

    /// The rules that got furthest, the best first.
    pub fn nearest(&self) -> &[NearMiss] {
        &self.0.nearest
    }
}

impl From<dag::Error> for Error {
    fn from(error: dag::Error) -> Error {
        Error(Box::new(Details {
            kind: ErrorKind::Dag(error.kind().clone()),
            message: error.kind().to_string(),
            place: error.place().into(),
            site: error.sites().first().cloned(),
            instr: None,
            nearest: Vec::new(),
        }))
    }
}

impl fmt::Display for NearMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}\n    but {}", self.rule, self.reason)
    }
}

impl Diagnose for Error {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        let mut diagnostic = Diagnostic::new(self.message()).in_function(self.place());
        if let Some(mut mark) = self.site().map(Mark::from) {
            if let Some((lines, id)) = lines.zip(self.instr()) {
                mark.location = Some(Location::Line(lines.find(None, Some(id)).number));
            }
            diagnostic.marks.push(mark);
        }
        if !self.nearest().is_empty() {
            diagnostic.notes.push("the nearest rules are".into());
            diagnostic.notes.extend(self.nearest().iter().map(NearMiss::to_string));
        }
        vec![diagnostic]
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnose(None).iter().try_for_each(|diagnostic| diagnostic.fmt(f))
    }
}

dagmir_mir::debug_as_display!(Error);

impl std::error::Error for Error {}

impl Diagnose for RuleErrors {
    fn diagnose(&self, _: Option<&SourceLines>) -> Vec<Diagnostic> {
        let all = self.errors.iter().flat_map(|error| error.diagnose(None));
        all.map(|diagnostic| diagnostic.in_file(&self.file)).collect()
    }
}

impl Diagnose for TableError {}
