//! What is wrong and where, in one form for every stage.

use std::fmt;
use std::ops::Range;

/// One fault, as it is shown to a person. Each stage's own error has the kind to match on.
///
/// It displays as a sentence, followed by its marks and its notes.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// What is wrong, in one sentence.
    pub message: String,
    /// The name of the file that is at fault.
    pub file: Option<String>,
    /// The function and perhaps the block, such as `@f, bb.2`.
    pub function: Option<String>,
    /// What is at fault, and then anything else that is involved.
    pub marks: Vec<Mark>,
    /// Further lines that explain it.
    pub notes: Vec<String>,
}

/// A node, an instruction or some text that a [`Diagnostic`] points at.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    /// Where it came from.
    pub location: Option<Location>,
    /// How it is written, for a reader who does not have the source.
    pub text: Option<String>,
    /// Its part in the fault, such as `operand 2`.
    pub label: Option<String>,
}

/// A place in the user's source. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A whole line of a file.
    Line(usize),
    /// Some text of a file.
    Span {
        /// The line on which it starts.
        line: usize,
        /// The character of that line at which it starts.
        column: usize,
        /// Its bytes, counted from the start of the file.
        bytes: Range<usize>,
    },
    /// The call that built it.
    Caller(&'static std::panic::Location<'static>),
}

impl Diagnostic {
    /// One that has only a message.
    pub fn new(message: impl fmt::Display) -> Diagnostic {
        let (file, function, marks, notes) = Default::default();
        Diagnostic { message: message.to_string(), file, function, marks, notes }
    }

    /// The same, in this file.
    #[must_use]
    pub fn in_file(self, name: impl fmt::Display) -> Diagnostic {
        Diagnostic { file: Some(name.to_string()), ..self }
    }

    /// The same, in this function.
    #[must_use]
    pub fn in_function(self, function: impl Into<String>) -> Diagnostic {
        Diagnostic { function: Some(function.into()), ..self }
    }

    /// The same, with a further mark.
    #[must_use]
    pub fn marking(mut self, mark: Mark) -> Diagnostic {
        self.marks.push(mark);
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.marks.first();
        self.file.iter().try_for_each(|file| write!(f, "{file}: "))?;
        if let Some(Mark { location: Some(location), text: None, .. }) = first {
            write!(f, "{location}: ")?;
        }
        self.function.iter().try_for_each(|function| write!(f, "in {function}: "))?;
        first.iter().flat_map(|mark| &mark.label).try_for_each(|label| write!(f, "{label}: "))?;
        f.write_str(&self.message)?;
        let mut shown = self.marks.iter().filter(|mark| mark.text.is_some());
        shown.try_for_each(|mark| write!(f, "\n  {mark}"))?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostic {}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.location, &self.text) {
            (Some(location), Some(text)) => write!(f, "{location}: {text}"),
            (Some(location), None) => write!(f, "{location}"),
            (None, text) => f.write_str(text.as_deref().unwrap_or_default()),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Line(line) => write!(f, "line {line}"),
            Location::Span { line, column, .. } => write!(f, "line {line}, column {column}"),
            Location::Caller(call) => write!(f, "{}:{}", call.file(), call.line()),
        }
    }
}
