//! Reading and writing MIR, and the parts of it that the `.dag` format shares.

mod error;
mod file;
mod ir;
mod lines;
mod read;
mod scanner;
mod write;

#[doc(no_inline)]
pub use dagmir_core::spelling::{quote, spell, unquote};
pub use error::{ParseError, ParseErrorKind, UnknownName};
pub use file::MirFile;
pub use ir::{ir_for_target, ir_globals, ir_triple, ir_with_processors, ir_without_attribute};
pub use lines::{SourceLine, SourceLines};
pub use read::Reader;
pub use scanner::{Scanner, Token};
pub use write::{Line, StableNames, Writer, write_ir_module};
