//! Everything that can go wrong between a module and an object file.

use std::path::PathBuf;
use std::{fmt, io};

use dagmir_mir::text::UnknownName;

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
    /// A processor, a feature or a symbol does not exist.
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    /// A function or data cannot be added to a module under this name.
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
    /// There is no `llc` of LLVM 22.
    #[error(
        "{0}\ncompiling needs LLVM 22's llc (on Debian: apt install llvm-22), \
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

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
