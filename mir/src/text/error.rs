//! Errors in any of the text formats.

use std::fmt;
use std::ops::Range;

use crate::debug_as_display;

use dagmir_core::spelling::SpellingError;

/// A fault in a text file, with its place.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {}: {}", .0.line, .0.kind)]
pub struct ParseError(Box<Located>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Located {
    kind: ParseErrorKind,
    span: Range<usize>,
    line: usize,
    column: usize,
}

impl ParseError {
    /// An error about the bytes `span` of `source`.
    #[cold]
    pub fn new(source: &str, span: Range<usize>, kind: impl Into<ParseErrorKind>) -> Self {
        let before = &source[..source.floor_char_boundary(span.start)];
        let line = 1 + memchr::memchr_iter(b'\n', before.as_bytes()).count();
        let column = 1 + before.chars().rev().take_while(|&it| it != '\n').count();
        ParseError(Box::new(Located { kind: kind.into(), span, line, column }))
    }

    /// What is wrong.
    pub fn kind(&self) -> &ParseErrorKind {
        &self.0.kind
    }

    /// The bytes of the source that are at fault.
    pub fn span(&self) -> Range<usize> {
        self.0.span.clone()
    }

    /// The line on which the fault starts, counted from 1.
    pub fn line(&self) -> usize {
        self.0.line
    }

    /// The character of that line at which it starts, counted from 1.
    pub fn column(&self) -> usize {
        self.0.column
    }
}

debug_as_display!(ParseError);

/// What is wrong with a piece of text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseErrorKind {
    /// The text does not follow the grammar.
    #[error("expected {expected}, found {found}")]
    Unexpected {
        /// What the grammar allows here.
        expected: String,
        /// What stands here.
        found: String,
    },
    /// A name that nothing defines.
    #[error(transparent)]
    UnknownName(#[from] UnknownName),
    /// A name that is defined more than once.
    #[error("{what} `{name}` is defined twice")]
    Duplicate {
        /// The kind of thing, such as `block`.
        what: &'static str,
        /// Its name.
        name: String,
    },
    /// The text is well formed, but what it says cannot hold.
    #[error("{0}")]
    Invalid(String),
}

impl From<String> for ParseErrorKind {
    fn from(message: String) -> Self {
        ParseErrorKind::Invalid(message)
    }
}

impl From<SpellingError> for ParseErrorKind {
    fn from(error: SpellingError) -> Self {
        ParseErrorKind::Invalid(error.to_string())
    }
}

impl From<&str> for ParseErrorKind {
    fn from(message: &str) -> Self {
        ParseErrorKind::Invalid(message.to_owned())
    }
}

/// A name that nothing defines, with the nearest spelling that exists.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    /// The kind of thing that was looked up, such as `opcode`.
    pub what: &'static str,
    /// The name as it was written.
    pub name: String,
    /// The closest known name, if any is close.
    pub nearest: Option<String>,
}

impl UnknownName {
    /// Finds the nearest spelling of `name` among `known`.
    #[cold]
    pub fn new(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        // Edit distance is quadratic, and no misspelling is this long.
        const LONGEST: usize = 100;
        let wanted = name.to_ascii_lowercase();
        let tolerance = 1 + name.len() / 3;
        // An edit adds at most one character, which rules most names out cheaply.
        let characters = |name: &str| {
            name.bytes().fold(0u128, |set, byte| set | 1 << (byte.to_ascii_lowercase() & 127))
        };
        let own = characters(name);
        let nearest = known
            .into_iter()
            .filter(|other| {
                name.len() <= LONGEST && other.as_ref().len().abs_diff(name.len()) <= tolerance
            })
            .filter(|other| (own & !characters(other.as_ref())).count_ones() as usize <= tolerance)
            .map(|other| {
                (strsim::osa_distance(&wanted, &other.as_ref().to_ascii_lowercase()), other)
            })
            .filter(|(distance, _)| *distance <= tolerance && *distance < name.len())
            .min_by_key(|(distance, _)| *distance)
            .map(|(_, other)| other.as_ref().to_owned());
        UnknownName { what, name: name.to_owned(), nearest }
    }
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unknown {} `{}`", self.what, self.name)?;
        match &self.nearest {
            Some(nearest) => write!(f, "; did you mean `{nearest}`?"),
            None => Ok(()),
        }
    }
}
