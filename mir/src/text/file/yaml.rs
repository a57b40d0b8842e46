//! The part of YAML that MIR uses, read in place at the direction of the caller.
//!
//! A YAML library cannot do this job: LLVM writes `callSites` with a block sequence inside a flow
//! mapping, which YAML forbids. Nothing here recurses, since only the caller opens collections.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;
use smallvec::SmallVec;

use super::scalar::{self, Interned};
use crate::text::{ParseError, ParseErrorKind, UnknownName};

/// A position before a value.
#[derive(Clone)]
pub(super) struct Yaml<'s> {
    /// The file, up to the end of the document.
    source: &'s str,
    at: usize,
    /// Where the line starts, if only white space lies between there and `at`.
    fresh_line: Option<usize>,
    /// The column of the key or dash that the value belongs to.
    owner: Option<usize>,
    in_flow: bool,
}

/// A mapping or a sequence that is being read.
pub(super) struct Collection {
    /// The bracket that ends it, if it has one.
    closer: Option<u8>,
    owner: Option<usize>,
    inside_flow: bool,
    is_started: bool,
}

/// A string, with the place of what stands between its quotes.
pub(super) struct Scalar<'s> {
    pub(super) text: Cow<'s, str>,
    pub(super) span: Range<usize>,
}

impl<'s> Yaml<'s> {
    /// Reads the document in the bytes `range` of `source`, which start a line.
    pub(super) fn new(source: &'s str, range: Range<usize>) -> Yaml<'s> {
        let (source, at) = (&source[..range.end], range.start);
        Yaml { source, at, fresh_line: Some(at), owner: None, in_flow: false }
    }

    /// Whether only white space and comments are left.
    pub(super) fn is_finished(&mut self) -> bool {
        self.peek().is_none()
    }

    /// The column of the key that was read last.
    pub(super) fn key_column(&self) -> usize {
        self.owner.unwrap_or(0)
    }

    /// Starts a mapping, whose keys [`Yaml::next_key`] gives.
    pub(super) fn mapping(&mut self) -> Result<Collection, ParseError> {
        match self.peek() {
            Some(b'{') => Ok(self.open(Some(b'}'))),
            _ if self.in_flow => Err(self.unexpected("`{`")),
            _ => Ok(self.open(None)),
        }
    }

    /// Takes the next key and its colon. The caller then takes the value.
    pub(super) fn next_key(
        &mut self,
        mapping: &mut Collection,
    ) -> Result<Option<Scalar<'s>>, ParseError> {
        if mapping.closer.is_some() {
            if !self.next_in_flow(mapping)? {
                return Ok(None);
            }
        } else {
            self.owner = mapping.owner;
            if self.is_absent() {
                return Ok(None);
            }
            if std::mem::replace(&mut mapping.is_started, true) && self.fresh_line.is_none() {
                return Err(self.unexpected("the end of the line"));
            }
            self.owner = Some(self.column());
        }
        let before = self.clone();
        // After a `?`, the colon may stand on another line.
        let is_explicit = self.byte() == Some(b'?') && self.is_break(self.at + 1);
        if is_explicit {
            self.advance();
            self.peek();
        }
        let key = self.one_line_scalar()?;
        self.skip_blanks();
        if is_explicit {
            self.peek();
        }
        if key.text.is_empty() || self.byte() != Some(b':') {
            return Err(before.unexpected("a key and a colon"));
        }
        self.advance();
        self.skip_annotations();
        Ok(Some(key))
    }

    /// Reads a mapping that has only the keys `known`, of which the first `required` must be there.
    pub(super) fn record(
        &mut self,
        known: &[&'static str],
        required: usize,
        mut value: impl FnMut(&mut Self, &'static str) -> Result<(), ParseError>,
    ) -> Result<Range<usize>, ParseError> {
        let mut mapping = self.mapping()?;
        let mut span = self.at..self.at;
        let mut seen = SmallVec::<[bool; 16]>::from_elem(false, known.len());
        while let Some(key) = self.next_key(&mut mapping)? {
            let Some(position) = known.iter().position(|known| *known == key.text) else {
                return Err(self.error(key.span, UnknownName::new("key", &key.text, known)));
            };
            if std::mem::replace(&mut seen[position], true) {
                return Err(self.duplicate(key));
            }
            if span.is_empty() {
                span = key.span;
            }
            value(self, known[position])?;
        }
        match seen[..required].iter().position(|seen| !seen) {
            Some(missing) => Err(self.error(span, format!("`{}` is missing", known[missing]))),
            None => Ok(span),
        }
    }

    /// Reads a sequence, each item with `item`.
    pub(super) fn sequence(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        if self.peek() == Some(b'[') {
            let mut sequence = self.open(Some(b']'));
            while self.next_in_flow(&mut sequence)? {
                item(self)?;
            }
            return Ok(());
        }
        let owner = self.owner;
        if !self.at_dash(owner) && !self.is_absent() {
            let before = self.clone();
            let is_null = self.scalar().is_ok_and(|found| scalar::is_null(&found.text));
            return if is_null { Ok(()) } else { Err(before.unexpected("a list")) };
        }
        while self.at_dash(owner) {
            self.owner = Some(self.column());
            self.advance();
            self.skip_annotations();
            item(self)?;
        }
        Ok(())
    }

    /// Whether the value is a sequence.
    pub(super) fn is_at_sequence(&mut self) -> bool {
        self.peek() == Some(b'[') || self.at_dash(self.owner)
    }

    /// Takes a string, which is empty if the value is left out.
    pub(super) fn scalar(&mut self) -> Result<Scalar<'s>, ParseError> {
        let at = self.at;
        if self.is_absent() {
            return Ok(Scalar { text: "".into(), span: at..at });
        }
        if self.is_at_block_text() {
            let (owner, span) = (self.key_column(), self.raw());
            return Ok(Scalar {
                text: scalar::block(&self.source[span.clone()], owner).into(),
                span,
            });
        }
        let is_plain = !matches!(self.byte(), Some(b'\'' | b'"'));
        let Scalar { mut text, mut span } = self.one_line_scalar()?;
        let first_end = span.end;
        while is_plain && let Some(end) = self.continuation() {
            span.end = end;
        }
        if span.end > first_end {
            text = scalar::fold(&self.source[span.clone()], false).into();
        }
        Ok(Scalar { text, span })
    }

    /// Takes a string in a mapping. LLVM leaves one with commas bare, even between braces.
    pub(super) fn scalar_with_commas(&mut self) -> Result<Cow<'s, str>, ParseError> {
        let is_plain = !matches!(self.peek(), Some(b'\'' | b'"'));
        let Scalar { mut text, span } = self.scalar()?;
        while is_plain && self.byte() == Some(b',') {
            let mut ahead = self.clone();
            ahead.advance();
            ahead.skip_blanks();
            let more = ahead.plain();
            if more.text.is_empty() || ahead.byte() == Some(b':') {
                break;
            }
            text = self.source[span.start..more.span.end].into();
            *self = ahead;
        }
        Ok(text)
    }

    /// Takes a further line of a plain scalar, if there is one, and returns where that ends.
    fn continuation(&mut self) -> Option<usize> {
        let rest = self.source[self.at..].strip_prefix('\n')?;
        // Nearly always, the next key starts in the first column.
        if !self.in_flow && !rest.starts_with([' ', '\t', '\r', '\n']) {
            return None;
        }
        let mut ahead = self.clone();
        if rest.trim_ascii_start().starts_with('#') || ahead.is_absent() {
            return None;
        }
        let end = ahead.plain().span.end;
        (ahead.byte() != Some(b':')).then(|| *self = ahead).map(|()| end)
    }

    /// Takes a number or a boolean.
    pub(super) fn parsed<T: Interned>(&mut self) -> Result<T, ParseError> {
        let Scalar { text, span } = self.scalar()?;
        T::read(&text).ok_or_else(|| {
            let found = if text.is_empty() { "nothing".to_owned() } else { format!("`{text}`") };
            self.error(span, ParseErrorKind::Unexpected { expected: T::KIND.to_owned(), found })
        })
    }

    /// Whether the value starts with `|` or `>`.
    pub(super) fn is_at_block_text(&mut self) -> bool {
        matches!(self.peek(), Some(b'|' | b'>')) && !self.in_flow
    }

    /// Takes `|` and the lines below it, if they stand here, and returns where those lie.
    pub(super) fn literal_lines(&mut self) -> Option<Range<usize>> {
        if self.is_absent() || !self.is_at_block_text() || self.byte() != Some(b'|') {
            return None;
        }
        let span = self.raw();
        Some(line_end(self.source, span.start).min(span.end)..span.end)
    }

    /// Skips an anchor and a standard tag. LLVM reads no aliases, so they change nothing.
    fn skip_annotations(&mut self) {
        while let [b' ', b'&', ..] | [b' ', b'!', b'!', ..] = self.source.as_bytes()[self.at..] {
            let word = self.source[self.at + 1..].bytes();
            self.at += 1 + word.take_while(|byte| !byte.is_ascii_whitespace()).count();
        }
    }

    /// Takes a value of any shape without reading it, and returns where it lies.
    pub(super) fn raw(&mut self) -> Range<usize> {
        let start = self.at;
        let end = if self.in_flow { self.end_in_flow() } else { self.end_in_block() };
        (self.at, self.fresh_line) = (end, None);
        start..end
    }

    fn end_in_block(&self) -> usize {
        let mut end = line_end(self.source, self.at);
        let mut next = end + 1;
        if self.owner.is_none() {
            // All of the document belongs to the value, so only its last line of text matters.
            let is_text =
                |line: &&str| !matches!(indentation(line).1.as_bytes(), [] | [b'\r' | b'#', ..]);
            let lines = self.source.get(next..).unwrap_or_default().rsplit('\n');
            let skipped: usize =
                lines.take_while(|line| !is_text(line)).map(|line| line.len() + 1).sum();
            return end.max(self.source.len().saturating_sub(skipped));
        }
        while next < self.source.len() {
            let (column, rest) = indentation(&self.source[next..]);
            let after = line_end(self.source, self.source.len() - rest.len());
            match rest.as_bytes() {
                [] | [b'\r' | b'\n' | b'#', ..] => {}
                [b']' | b'}', ..] => end = after,
                [b'-', ..] if Some(column) == self.owner => end = after,
                _ if Some(column) > self.owner => end = after,
                _ => break,
            }
            next = after + 1;
        }
        end
    }

    fn end_in_flow(&self) -> usize {
        let (mut depth, mut quote) = (0usize, None);
        let ends_value = |byte: u8| {
            match (byte, quote) {
                (_, Some(open)) if byte == open => quote = None,
                (_, Some(_)) => {}
                (b'\'' | b'"', _) => quote = Some(byte),
                (b'[' | b'{', _) => depth += 1,
                (b']' | b'}' | b',', _) if depth == 0 => return true,
                (b']' | b'}', _) => depth -= 1,
                _ => {}
            }
            false
        };
        let length = self.source[self.at..].bytes().position(ends_value);
        length.map_or(self.source.len(), |length| self.at + length)
    }

    fn open(&mut self, closer: Option<u8>) -> Collection {
        if closer.is_some() {
            self.advance();
        }
        Collection { closer, owner: self.owner, inside_flow: self.in_flow, is_started: false }
    }

    /// Takes a comma and says yes, or takes the closing bracket and says no.
    fn next_in_flow(&mut self, collection: &mut Collection) -> Result<bool, ParseError> {
        let is_first = !std::mem::replace(&mut collection.is_started, true);
        let has_comma = !is_first && self.peek() == Some(b',');
        if has_comma {
            self.advance();
        }
        if self.peek() == collection.closer {
            self.advance();
            self.in_flow = collection.inside_flow;
            return Ok(false);
        }
        if !(is_first || has_comma) || self.byte().is_none() {
            let is_list = collection.closer == Some(b']');
            return Err(self.unexpected(if is_list { "`,` or `]`" } else { "`,` or `}`" }));
        }
        self.in_flow = true;
        Ok(true)
    }

    fn at_dash(&mut self, owner: Option<usize>) -> bool {
        self.peek() == Some(b'-')
            && self.is_break(self.at + 1)
            && self.fresh_line.is_some()
            && (self.in_flow || Some(self.column()) >= owner)
    }

    /// Whether what comes next belongs to an outer collection.
    fn is_absent(&mut self) -> bool {
        match self.peek() {
            None => true,
            Some(byte) if self.in_flow => matches!(byte, b',' | b']' | b'}'),
            Some(_) => self.fresh_line.is_some() && Some(self.column()) <= self.owner,
        }
    }

    /// Takes a quoted scalar, or the first line of a plain one.
    fn one_line_scalar(&mut self) -> Result<Scalar<'s>, ParseError> {
        match self.byte() {
            Some(quote @ (b'\'' | b'"')) => self.quoted(quote),
            Some(b'[' | b'{' | b'|') => Err(self.unexpected("a name or a number")),
            _ => Ok(self.plain()),
        }
    }

    fn plain(&mut self) -> Scalar<'s> {
        let start = self.at;
        let mut end = start;
        while let Some(byte) = self.byte() {
            match byte {
                b'\n' => break,
                b',' | b']' | b'}' if self.in_flow => break,
                b':' if self.is_break(self.at + 1) => break,
                b'#' if end < self.at => break,
                b' ' | b'\t' | b'\r' => {}
                _ => end = self.at + 1,
            }
            self.at += 1;
        }
        self.fresh_line = None;
        Scalar { text: self.source[start..end].into(), span: start..end }
    }

    fn quoted(&mut self, quote: u8) -> Result<Scalar<'s>, ParseError> {
        self.advance();
        let (start, mut has_escape) = (self.at, false);
        loop {
            let width = match (quote, &self.source.as_bytes()[self.at..]) {
                (_, []) => {
                    let line = start - 1..line_end(self.source, start);
                    return Err(self.error(line, "this quote is never closed"));
                }
                (b'\'', [b'\'', b'\'', ..]) | (b'"', [b'\\', b'"' | b'\\', ..]) => 2,
                (_, [byte, ..]) if *byte == quote => break,
                (_, [byte, ..]) => {
                    has_escape |= matches!(byte, b'\\' | b'\n');
                    1
                }
            };
            has_escape |= width == 2;
            self.at += width;
        }
        let span = start..self.at;
        self.at += 1;
        let text = match &self.source[span.clone()] {
            text if !has_escape => text.into(),
            text if quote == b'\'' => scalar::fold(text, false).replace("''", "'").into(),
            text => {
                let unknown = || self.error(span.clone(), "this string has an unknown `\\` escape");
                scalar::unescape(&scalar::fold(text, true)).ok_or_else(unknown)?.into()
            }
        };
        Ok(Scalar { text, span })
    }

    /// Skips white space and comments.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte()? {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'#' => self.at = line_end(self.source, self.at),
                b'\n' => {
                    self.at += 1;
                    self.fresh_line = Some(self.at);
                }
                byte => return Some(byte),
            }
        }
    }

    fn skip_blanks(&mut self) {
        while matches!(self.byte(), Some(b' ' | b'\t')) {
            self.at += 1;
        }
    }

    #[inline]
    fn byte(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    /// Takes one character of punctuation.
    #[inline]
    fn advance(&mut self) {
        self.at += 1;
        self.fresh_line = None;
    }

    fn is_break(&self, at: usize) -> bool {
        self.source.as_bytes().get(at).is_none_or(u8::is_ascii_whitespace)
    }

    fn column(&self) -> usize {
        let before = &self.source[..self.at];
        let start = self.fresh_line.or_else(|| before.rfind('\n').map(|at| at + 1)).unwrap_or(0);
        let (column, rest) = indentation(&before[start..]);
        column + rest.len()
    }

    #[cold]
    pub(super) fn error(&self, span: Range<usize>, kind: impl Into<ParseErrorKind>) -> ParseError {
        ParseError::new(self.source, span, kind)
    }

    #[cold]
    pub(super) fn duplicate(&self, key: Scalar<'_>) -> ParseError {
        self.error(key.span, ParseErrorKind::Duplicate { what: "key", name: key.text.into() })
    }

    #[cold]
    fn unexpected(&self, expected: &str) -> ParseError {
        let line = self.source[self.at..line_end(self.source, self.at)].trim_end();
        let shown: String = line.chars().take(40).collect();
        let (start, found) = match shown.as_str() {
            "" => (self.source[..self.at].trim_end().len(), "the end of the function".to_owned()),
            _ => (self.at, format!("`{shown}`")),
        };
        let kind = ParseErrorKind::Unexpected { expected: expected.to_owned(), found };
        self.error(start..start + shown.len(), kind)
    }
}

/// Where the line that holds `at` ends, before its line feed.
#[inline]
pub(super) fn line_end(source: &str, at: usize) -> usize {
    memchr(b'\n', &source.as_bytes()[at..]).map_or(source.len(), |length| at + length)
}

/// The width of the white space that starts `line`, and what follows it.
#[inline]
pub(super) fn indentation(line: &str) -> (usize, &str) {
    const TAB_WIDTH: usize = 8;
    let mut column = 0;
    for (length, byte) in line.bytes().enumerate() {
        column += match byte {
            b' ' => 1,
            b'\t' => TAB_WIDTH - column % TAB_WIDTH,
            _ => return (column, &line[length..]),
        };
    }
    (column, "")
}
