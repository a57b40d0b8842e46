//! Any stage's error as [`Diagnostic`]s.

pub use dagmir_core::diagnostic::{Diagnostic, Location, Mark};

use crate::machine::{CompileError, ImageError};
use crate::text::{ParseError, SourceLines, UnknownName, spell};
use crate::{BlockId, InstrId, WrongStage};

/// An error that can say where it is.
pub trait Diagnose: std::fmt::Display {
    /// One diagnostic for each fault. `lines` are those of a function that was read from MIR.
    fn diagnose(&self, _lines: Option<&SourceLines>) -> Vec<Diagnostic> {
        vec![Diagnostic::new(self)]
    }
}

/// A diagnostic about a machine function, or about a block or an instruction of it, which MIR writes
/// as `text`.
pub fn in_mir(
    message: impl std::fmt::Display,
    function: &str,
    (block, instr): (Option<BlockId>, Option<InstrId>),
    text: Option<&str>,
    lines: Option<&SourceLines>,
) -> Diagnostic {
    let location = lines.map(|lines| Location::Line(lines.find(block, instr).number));
    let mark = Mark { location, text: text.map(Into::into), label: None };
    Diagnostic::new(message).in_function(format!("@{}", spell(function))).marking(mark)
}

impl Diagnose for ParseError {
    fn diagnose(&self, _: Option<&SourceLines>) -> Vec<Diagnostic> {
        let span = Location::Span { line: self.line(), column: self.column(), bytes: self.span() };
        vec![Diagnostic::new(self.kind()).marking(Mark { location: Some(span), ..Mark::default() })]
    }
}

impl Diagnose for CompileError {}
impl Diagnose for ImageError {}
impl Diagnose for UnknownName {}
impl Diagnose for WrongStage {}
