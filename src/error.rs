//! Everything that can go wrong between a module and an object file.

use std::io;
use std::path::PathBuf;

use dagmir_mir::diagnostic::{Diagnose, Diagnostic};
use dagmir_mir::text::{SourceLines, UnknownName};

/// A failure of any stage. Its `Debug` form is its message, so that `unwrap` and `?` read well.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A DAG cannot be built, scheduled or emitted.
    #[error(transparent)]
    Dag(#[from] dagmir_dag::Error),
    /// A generic node cannot be selected.
    #[error(transparent)]
    Select(#[from] dagmir_select::Error),
    /// Rules do not compile.
    #[error(transparent)]
    Rules(#[from] dagmir_select::RuleErrors),
    /// A machine function does not verify.
    #[error(transparent)]
    Faults(#[from] dagmir_mir::Faults),
    /// A pseudo instruction cannot be expanded.
    #[error("{}", .0.diagnose(None)[0])]
    Pseudo(#[from] dagmir_passes::Unexpanded),
    /// Registers cannot be allocated.
    #[error(transparent)]
    Allocation(#[from] dagmir_regalloc::Error),
    /// A frame cannot be built.
    #[error(transparent)]
    Frame(#[from] dagmir_passes::FrameError),
    /// There is no machine code for a function, or no object file for a module.
    #[error(transparent)]
    Encoding(#[from] dagmir_mc::Error),
    /// Code cannot be loaded, or is not what it is taken for.
    #[cfg(feature = "jit")]
    #[error(transparent)]
    Jit(#[from] dagmir_jit::Error),
    /// A block cannot be timed.
    #[error(transparent)]
    Timing(#[from] dagmir_timing::Error),
    /// A processor has no timing model.
    #[error(transparent)]
    Model(#[from] dagmir_targets::ModelError),
    /// MIR, a description or a timing model cannot be read.
    #[error(transparent)]
    Parse(#[from] dagmir_mir::text::ParseError),
    /// A processor, a feature or a symbol does not exist.
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    /// A function or data cannot be added to a module under this name, or given to `llc`.
    #[error("`{}` {why}", .name.escape_debug())]
    Symbol {
        /// Its name.
        name: String,
        /// What is wrong, as the rest of a sentence.
        why: String,
    },
    /// The target lacks something that this needs.
    #[error("the target {target} has no {what}")]
    Unsupported {
        /// The target's name.
        target: String,
        /// What it lacks.
        what: &'static str,
    },
    /// A module for the target with this name is to be given another.
    #[error(
        "this module is for {0} already: only one from `Module::portable` can be given a target"
    )]
    NotPortable(String),
    /// A portable function is to be compiled with no target.
    #[error("this program belongs to no target yet: give it one with `Module::for_target`")]
    NoTarget,
    /// There is no `llc` of LLVM 22.
    #[error(
        "{0}\nthis needs LLVM 22's llc (on Debian: apt install llvm-22), \
         on PATH as `llc-22` or `llc`, or named by DAGMIR_LLC"
    )]
    NoLlc(String),
    /// `llc` has failed, and said this.
    #[error("llc failed: {0}")]
    Llc(String),
    /// A file cannot be written.
    #[error("cannot write {}: {cause}", .path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn unsupported(target: dagmir_targets::Target, what: &'static str) -> Error {
        match target.machine.is_portable() {
            true => Error::NoTarget,
            false => Error::Unsupported { target: target.machine.name().into(), what },
        }
    }
}

impl Diagnose for Error {
    fn diagnose(&self, lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        match self {
            Error::Dag(error) => error.diagnose(lines),
            Error::Select(error) => error.diagnose(lines),
            Error::Rules(errors) => errors.diagnose(lines),
            Error::Faults(faults) => faults.diagnose(lines),
            Error::Pseudo(error) => error.diagnose(lines),
            Error::Allocation(error) => error.diagnose(lines),
            Error::Encoding(error) => error.diagnose(lines),
            Error::Parse(error) => error.diagnose(lines),
            _ => vec![Diagnostic::new(self)],
        }
    }
}

dagmir_mir::debug_as_display!(Error);
