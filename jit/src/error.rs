//! Why code cannot be loaded or called.

use std::io;

/// A failure to load a module, or to find something in it.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It cannot be linked.
    #[error(transparent)]
    Link(#[from] dagmir_mc::Error),
    /// It is for the target of this name.
    #[error("code for {0} cannot run in this process, which is for {host}", host = std::env::consts::ARCH)]
    ForeignTarget(String),
    /// The system does not give it memory, or does not let that be executed.
    #[error("cannot get memory for code: {0}")]
    Memory(io::Error),
    /// The dynamic loader has said this about a library.
    #[error("cannot open a library: {0}")]
    Library(String),
    /// The map for `perf` cannot be written.
    #[error("cannot name functions for perf: {0}")]
    PerfMap(io::Error),
    /// A symbol is not what it is taken for.
    #[error("`{}` {why}", .name.escape_debug())]
    Symbol {
        /// Its name.
        name: String,
        /// What is wrong, as the rest of a sentence.
        why: String,
    },
}

/// Its message, so that `unwrap` and `?` read well.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
