//! Why a function cannot be selected.

use std::fmt;

use dagmir_dag::Site;
use dagmir_mir::InstrId;

use crate::Rule;

/// An instruction or a node that cannot be selected. It displays with the rules that came nearest.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(pub(crate) Box<Details>);

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Details {
    pub(crate) message: String,
    pub(crate) place: String,
    pub(crate) site: Option<Site>,
    pub(crate) instr: Option<InstrId>,
    pub(crate) nearest: Vec<Miss>,
}

/// A rule that did not match, with the first of its checks that failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Miss {
    /// The rule.
    pub rule: Rule,
    /// What it asked for, and what it found.
    pub reason: String,
}

impl Error {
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
    pub fn nearest(&self) -> &[Miss] {
        &self.0.nearest
    }
}

impl From<dagmir_dag::Error> for Error {
    fn from(error: dagmir_dag::Error) -> Error {
        Error(Box::new(Details {
            message: error.kind().to_string(),
            place: error.place().into(),
            site: error.sites().first().cloned(),
            instr: None,
            nearest: Vec::new(),
        }))
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  {}\n    but {}", self.rule, self.reason)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {}: {}", self.place(), self.message())?;
        self.site().iter().try_for_each(|site| write!(f, "\n  {site}"))?;
        if !self.nearest().is_empty() {
            f.write_str("\nthe nearest rules are")?;
        }
        self.nearest().iter().try_for_each(|miss| write!(f, "\n{miss}"))
    }
}

dagmir_mir::debug_as_display!(Error);

impl std::error::Error for Error {}
