//! Reading and writing MIR. What is hidden here is shared with the `.dag` format.

mod error;
mod file;
mod lines;
mod read;
mod scanner;
mod spelling;
mod write;

pub use error::{ParseError, ParseErrorKind, UnknownName};
pub use file::MirFile;
pub(crate) use file::attributes::ir_functions_with;
pub use lines::{SourceLine, SourceLines};
#[doc(hidden)]
pub use {
    file::attributes::{ir_has_triple, ir_with_processors, ir_without_attribute},
    read::Reader,
    scanner::{Scanner, Token},
    spelling::{quote, spell, unquote},
    write::{Writer, write_ir_module},
};
