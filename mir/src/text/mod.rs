//! Text.

mod error;

pub use error::{ParseError, ParseErrorKind, UnknownName};
