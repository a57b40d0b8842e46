//! What can be wrong with a DAG, shown with the node at fault.

use std::fmt;
use std::panic::Location;

use dagmir_mir::BlockId;
use dagmir_mir::diagnostic::{self, Diagnose, Diagnostic, Mark};
use dagmir_mir::text::{ParseError, SourceLines};

use crate::function::Origin;
use crate::{Function, NodeId, Phi};

/// A fault in a DAG, found while building, reading, scheduling or emitting it.
///
/// It displays as a sentence, followed by the nodes that are involved.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    place: String,
    sites: Vec<Site>,
}

/// A node, or another line of a function, that an [`Error`] shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// How a `.dag` file writes it.
    pub text: String,
    /// Its line, if it was read from a file.
    pub line: Option<usize>,
    /// The call that built it, if a [`Builder`](crate::Builder) did.
    pub caller: Option<&'static Location<'static>>,
}

/// The kinds of [`Error`]. "This node" is its first site, and "the other" its second.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file does not follow the format, or uses an unknown name.
    #[error(transparent)]
    Parse(ParseError),
    /// The other node depends on this one, and this one on it.
    #[error("this node depends on itself")]
    Cycle,
    /// The other node takes the same glue.
    #[error("two nodes are glued to the same node")]
    GlueUsedTwice,
    /// The schedule does not have the other node directly before this one.
    #[error("glued nodes are not next to each other in the schedule")]
    BrokenGlue,
    /// The schedule has this node before the other, whose value or chain it uses.
    #[error("this node is scheduled before a node that it uses")]
    UseBeforeProducer,
    /// The schedule has this node twice, and not as a clone.
    #[error("this node is scheduled twice")]
    ScheduledTwice,
    /// The schedule leaves this node out.
    #[error("this node is never scheduled")]
    NeverScheduled,
    /// A step of the schedule makes no sense where it stands.
    #[error("{0}")]
    BadStep(String),
    /// This node reads a physical register that the other has overwritten.
    #[error("`${reg}` is overwritten between its definition and this use")]
    Clobbered {
        /// The register's name.
        reg: String,
    },
    /// No order keeps a physical register's value until its last use.
    #[error("no order keeps the value of `${reg}` until it is used, and it cannot be copied")]
    Unschedulable {
        /// The register's name.
        reg: String,
    },
    /// This node has too many or too few operands.
    #[error("expected {expected}, found {found}")]
    OperandCount {
        /// What its opcode takes, such as `2 operands`.
        expected: String,
        /// How many it has.
        found: usize,
    },
    /// One of this node's operands is of the wrong kind.
    #[error("operand {position} should be {expected}")]
    OperandKind {
        /// Counted from zero, without chain and glue.
        position: usize,
        /// What its opcode takes there.
        expected: String,
    },
    /// This node has too many or too few results.
    #[error("expected {expected}, found {found}")]
    ResultCount {
        /// What its opcode gives, such as `at most 2 results`.
        expected: String,
        /// How many it has.
        found: usize,
    },
    /// A `REG_SEQUENCE` ends with a value that has no index.
    #[error(
        "`REG_SEQUENCE` takes a class and then pairs of a value and an index, so an odd number of operands; found {found}"
    )]
    EvenRegSequence {
        /// How many operands it has.
        found: usize,
    },
    /// A register is in one class where another is needed, and no copy can bridge them.
    #[error("a register of class `{found}` cannot serve as `{expected}`: {reason}")]
    ClassesCannotMeet {
        /// The name of the class that it has.
        found: String,
        /// The name of the class that is needed.
        expected: String,
        /// Why no copy helps.
        reason: &'static str,
    },
    /// A register must be made, and nothing says of which class.
    #[error("no register class on this CPU holds {what}")]
    NoClass {
        /// What it would have to hold, such as a type.
        what: String,
    },
    /// A register lacks the part that this node names.
    #[error("`{of}` has no sub-register `{index}`")]
    NoSubRegister {
        /// The name of the register or its class.
        of: String,
        /// The name of the index.
        index: String,
    },
    /// This node is generic, or its opcode never stands in a DAG.
    #[error("this node cannot be emitted: it has not been selected, or has no place in a DAG")]
    NotSelected,
    /// This node's opcode, which is named, is for another mode of the processor.
    #[error("`{0}` is for another mode of the processor, such as one with 32-bit addresses")]
    WrongMode(String),
    /// This node branches to a block that its own does not list as a successor.
    #[error("`bb.{block}` is not a successor of this block")]
    NotASuccessor {
        /// The number of the destination.
        block: u32,
    },
    /// This node, or its block, goes to the entry block.
    #[error(
        "nothing may go to the entry block, which sets up the frame: start the loop in another"
    )]
    BranchToEntry,
    /// A `PHI`'s inputs are not one for each predecessor.
    #[error("{0}")]
    BadPhi(String),
    /// Placeholders stand in for each other.
    #[error("the placeholder `{reg}` ends up standing in for itself")]
    PlaceholderCycle {
        /// How text writes one of them.
        reg: String,
    },
    /// The function is for one machine, and the emitter for another.
    #[error("this function is for {found}, not {expected}")]
    WrongTarget {
        /// The emitter's machine.
        expected: String,
        /// The function's machine.
        found: String,
    },
    /// A handle belongs to another function.
    #[error("this {0} belongs to another function")]
    Foreign(&'static str),
    /// An id of this kind belongs to another machine than the one that is named.
    #[error("this {0} belongs to another target than {1}")]
    OtherTarget(&'static str, String),
    /// The MIR of this node, block or function would not pass the verifier.
    #[error("{0}")]
    Unsound(dagmir_mir::FaultKind),
    /// This node or `PHI` takes flags for a number, or the reverse.
    #[error("{0}")]
    Flags(dagmir_mir::FlagsMisuse),
    /// This node's opcode wants a hook that the target lacks.
    #[error("this opcode is marked `post-isel-hook`, but the target has no such hook")]
    NoHook,
    /// The builder, or a target's hook, was asked for something that it cannot do.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// What is wrong.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The function and block, such as `@f, bb.2`. Empty for a fault in a file's syntax.
    pub fn place(&self) -> &str {
        &self.0.place
    }

    /// The node at fault, and then any other that is involved.
    pub fn sites(&self) -> &[Site] {
        &self.0.sites
    }

    /// An error about a whole function, or one of its blocks.
    #[cold]
    pub fn in_function(
        function: &dagmir_mir::Function,
        block: Option<BlockId>,
        kind: ErrorKind,
    ) -> Error {
        let mut place = format!("@{}", dagmir_mir::text::spell(function.name()));
        if let Some(block) = block {
            place += &format!(", bb.{}", function[block].number);
        }
        Error(Box::new(Details { kind, place, sites: Vec::new() }))
    }

    /// An error about a node of `block`, and any others that are involved.
    #[cold]
    pub fn at_nodes(
        function: &Function,
        block: BlockId,
        nodes: impl IntoIterator<Item = NodeId>,
        kind: ErrorKind,
    ) -> Error {
        nodes.into_iter().fold(
            Error::in_function(&function.shell, Some(block), kind),
            |error, node| {
                let Origin { line, caller, .. } = function.pools.origins[node.index()];
                let line = (line > 0).then_some(line as usize);
                error.showing(Site { text: function.node_text(node), line, caller })
            },
        )
    }

    /// An error about a `PHI`.
    #[cold]
    pub fn at_phi(function: &Function, phi: &Phi, kind: ErrorKind) -> Error {
        Error::in_function(&function.shell, Some(phi.block), kind).showing(Site {
            text: function.phi_text(phi),
            line: phi.line,
            caller: phi.caller,
        })
    }

    /// The same with a further site.
    #[must_use]
    pub fn showing(mut self, site: Site) -> Error {
        self.0.sites.push(site);
        self
    }
}

impl From<ParseError> for Error {
    fn from(error: ParseError) -> Error {
        let kind = ErrorKind::Parse(error);
        Error(Box::new(Details { kind, place: String::new(), sites: Vec::new() }))
    }
}

impl From<&Site> for Mark {
    fn from(site: &Site) -> Mark {
        let (line, caller) = (diagnostic::Location::Line, diagnostic::Location::Caller);
        let location = site.line.map(line).or(site.caller.map(caller));
        Mark { location, text: Some(site.text.clone()), label: None }
    }
}

impl Diagnose for Error {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        if let ErrorKind::Parse(error) = self.kind() {
            return error.diagnose(lines);
        }
        let mut diagnostic = Diagnostic::new(self.kind()).in_function(self.place());
        diagnostic.marks = self.sites().iter().map(Mark::from).collect();
        for other in diagnostic.marks.iter_mut().skip(1) {
            other.label = Some("the other node".into());
        }
        vec![diagnostic]
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            ErrorKind::Parse(error) => error.fmt(f),
            _ => self.diagnose(None).iter().try_for_each(|diagnostic| diagnostic.fmt(f)),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Mark::from(self).fmt(f)
    }
}

dagmir_mir::debug_as_display!(Error);

impl std::error::Error for Error {}
