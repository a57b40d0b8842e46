//! The tokens of IR. The parser asks for the kind that it expects, so none is ever stored.

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use dagmir_core::spelling::unquote_bytes;
use dagmir_mir::text::{ParseError, ParseErrorKind};
use memchr::memchr;

use crate::Result;

/// It always stands at the start of a token, or at its end.
#[derive(Clone, Copy)]
pub(crate) struct Lexer<'s> {
    /// The file, up to the end of the statement that is being read.
    source: &'s str,
    at: usize,
    /// Where the last token ended.
    last_end: usize,
    pub(crate) line: u32,
}

static IS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-');
        byte += 1;
    }
    table
};

pub(crate) fn is_word(byte: u8) -> bool {
    IS_WORD[usize::from(byte)]
}

impl<'s> Lexer<'s> {
    pub(crate) fn new(source: &'s str, span: Range<usize>, line: u32) -> Lexer<'s> {
        let mut lexer =
            Lexer { source: &source[..span.end], at: span.start, last_end: span.start, line };
        lexer.advance(0);
        lexer
    }

    /// Passes a token of this length, and the white space and the comments after it.
    #[inline]
    fn advance(&mut self, length: usize) {
        let bytes = self.source.as_bytes();
        self.last_end = self.at + length;
        let mut at = self.last_end;
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\t' | b'\r') => at += 1,
                Some(b'\n') => (at, self.line) = (at + 1, self.line + 1),
                Some(b';') => at = memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |end| at + end),
                _ => break,
            }
        }
        self.at = at;
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    /// The first byte of the next token, or zero at the end.
    #[inline]
    pub(crate) fn peek(&self) -> u8 {
        self.rest().first().copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'s [u8] {
        &self.source.as_bytes()[self.at..]
    }

    #[inline]
    pub(crate) fn eat(&mut self, mark: u8) -> bool {
        let is_there = self.peek() == mark;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    #[inline]
    pub(crate) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) {
            Ok(())
        } else {
            Err(self.unexpected(&format!("`{}`", char::from(mark))))
        }
    }

    /// The keyword, the number or the bare name that stands here, which may be empty.
    #[inline]
    pub(crate) fn peek_word(&self) -> &'s str {
        let length =
            self.rest().iter().position(|&byte| !is_word(byte)).unwrap_or(self.rest().len());
        &self.source[self.at..self.at + length]
    }

    /// Passes what [`Lexer::peek_word`] has given.
    #[inline]
    pub(crate) fn pass(&mut self, word: &str) {
        self.advance(word.len());
    }

    #[inline]
    pub(crate) fn word(&mut self) -> &'s str {
        let word = self.peek_word();
        self.pass(word);
        word
    }

    #[inline]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        let after = self.rest().strip_prefix(word.as_bytes());
        let is_there = after.is_some_and(|after| after.first().is_none_or(|&byte| !is_word(byte)));
        if is_there {
            self.pass(word);
        }
        is_there
    }

    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    #[inline]
    pub(crate) fn number<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.peek_word();
        let number = word.parse().map_err(|_| self.unexpected(what))?;
        self.pass(word);
        Ok(number)
    }

    /// A literal such as `-1.5e+03`, whose `+` is no part of a word.
    pub(crate) fn literal(&mut self) -> &'s str {
        let length = self.rest().iter().take_while(|&&byte| is_word(byte) || byte == b'+').count();
        let literal = &self.source[self.at..self.at + length];
        self.pass(literal);
        literal
    }

    /// A string, with its quotes.
    pub(crate) fn quoted(&mut self) -> Result<&'s str> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.unexpected("a string")) };
        let length = memchr(b'"', rest).ok_or_else(|| self.error_here("this string never ends"))?;
        let text = &self.source[self.at..self.at + length + 2];
        self.line += memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32;
        self.pass(text);
        Ok(text)
    }

    /// The inside of a string in which escapes do not matter.
    pub(crate) fn string(&mut self) -> Result<&'s str> {
        self.quoted().map(|text| &text[1..text.len() - 1])
    }

    pub(crate) fn bytes(&mut self) -> Result<Cow<'s, [u8]>> {
        let start = self.at;
        unquote_bytes(self.quoted()?).map_err(|why| self.error_from(start, why))
    }

    /// The name after a `%`, an `@` or the like. It keeps its quotes if it needs them.
    #[inline]
    pub(crate) fn name(&mut self, sigil: u8) -> Result<&'s str> {
        match self.rest() {
            [first, next, ..] if *first == sigil && (is_word(*next) || *next == b'"') => {
                self.at += 1
            }
            _ => return Err(self.unexpected(&format!("`{}` and a name", char::from(sigil)))),
        }
        self.bare_name()
    }

    #[inline]
    pub(crate) fn bare_name(&mut self) -> Result<&'s str> {
        if self.peek() != b'"' {
            return Ok(self.word());
        }
        let text = self.quoted()?;
        let inner = &text[1..text.len() - 1];
        let is_plain =
            inner.bytes().all(is_word) && inner.starts_with(|first: char| !first.is_ascii_digit());
        Ok(if is_plain { inner } else { text })
    }

    /// Passes the brackets that open here, and all that is in them.
    pub(crate) fn skip_brackets(&mut self) -> Result<()> {
        let (start, mut depth) = (self.at, 0usize);
        loop {
            match self.peek() {
                b'"' => _ = self.quoted()?,
                _ if self.rest().is_empty() => {
                    return Err(self.error(start..start + 1, "this bracket is never closed"));
                }
                byte => {
                    depth += usize::from(matches!(byte, b'(' | b'[' | b'{'));
                    depth = depth.saturating_sub(matches!(byte, b')' | b']' | b'}').into());
                    self.advance(
                        self.peek_word().len().max(self.source[self.at..].ceil_char_boundary(1)),
                    );
                }
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    /// Passes a comma if this keyword follows it, and then that too.
    #[inline]
    pub(crate) fn eat_option(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let is_there = ahead.eat(b',') && ahead.eat_word(word);
        if is_there {
            *self = ahead;
        }
        is_there
    }

    /// Passes a comma that leads on to another operand, and not to metadata.
    #[inline]
    pub(crate) fn eat_comma(&mut self) -> bool {
        let mut ahead = *self;
        let is_there = ahead.eat(b',') && ahead.peek() != b'!';
        if is_there {
            *self = ahead;
        }
        is_there
    }

    pub(crate) fn expect_end(&self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.unexpected("the end of the line")) }
    }

    #[cold]
    pub(crate) fn error(&self, span: Range<usize>, kind: impl Into<ParseErrorKind>) -> ParseError {
        ParseError::new(self.source, span, kind)
    }

    /// An error about all from `start` to the last token.
    #[cold]
    pub(crate) fn error_from(&self, start: usize, kind: impl Into<ParseErrorKind>) -> ParseError {
        self.error(start..self.last_end.max(start), kind)
    }

    #[cold]
    pub(crate) fn error_here(&self, kind: impl Into<ParseErrorKind>) -> ParseError {
        self.error(self.token(), kind)
    }

    /// Refuses something that changes what a program means.
    #[cold]
    pub(crate) fn unsupported(&self, start: usize, what: impl std::fmt::Display) -> ParseError {
        self.error_from(start, format!("{what} is not supported"))
    }

    #[cold]
    pub(crate) fn unexpected(&self, expected: &str) -> ParseError {
        let expected = expected.into();
        if self.rest().is_empty() {
            return self.error(
                self.last_end..self.last_end,
                ParseErrorKind::Unexpected { expected, found: "nothing".into() },
            );
        }
        let found = format!("`{}`", self.source[self.token()].escape_debug());
        self.error_here(ParseErrorKind::Unexpected { expected, found })
    }

    /// At most the start of a long one.
    fn token(&self) -> Range<usize> {
        let first = self.source[self.at..].ceil_char_boundary(1);
        let has_more = is_word(self.peek()) || b"%@!#".contains(&self.peek());
        let more = self.rest()[first..]
            .iter()
            .take(40)
            .take_while(|&&byte| has_more && is_word(byte))
            .count();
        self.at..self.at + first + more
    }
}
