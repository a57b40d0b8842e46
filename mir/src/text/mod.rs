//! Reading and writing MIR, whole or in the pieces that `.dag` files share with it.

mod error;
mod file;
mod lines;
mod read;
mod scanner;
mod write;

pub use error::{ParseError, ParseErrorKind, UnknownName};
pub use file::MirFile;
pub use lines::{SourceLine, SourceLines};
pub use read::Reader;
pub use scanner::{Scanner, Token, quote, spell, unquote};
pub use write::{Writer, write_ir_module};
