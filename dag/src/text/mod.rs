//! The `.dag` format, read and written. `docs/dag-format.md` describes it.

mod file;
mod read_dag;
mod read_function;
mod read_node;
mod read_signature;
mod write;

pub use file::{DagFile, write_header};

/// The version of the format that this release writes.
const FORMAT_VERSION: u32 = 1;
