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

/// It has no branch, so that a loop over it becomes vector code.
#[inline(always)]
const fn is_in_word(byte: u8) -> bool {
    let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
    let is_numeric = (byte.wrapping_sub(b'-') <= b'9' - b'-') & (byte != b'/');
    is_letter | is_numeric | (byte == b'_') | (byte == b'$')
}

static IS_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = is_in_word(byte);
        byte += 1;
    }
    table
};

/// What neither nests, nor hides brackets, nor ends a line.
static IS_PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], b' ');
    while byte < 128 {
        table[byte as usize] =
            !matches!(byte, b'"' | b';' | b'(' | b')' | b'[' | b']' | b'{' | b'}');
        byte += 1;
    }
    table
};

#[inline]
pub(crate) fn is_word(byte: u8) -> bool {
    IS_WORD[usize::from(byte)]
}

/// The length of the word that `text` starts with. Sixteen bytes are looked at at once, since a
/// processor cannot guess where a loop over single ones ends.
fn word_length(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(chunk) = text[length..].first_chunk::<16>() {
        let mut ends = [0; 16];
        for (end, &byte) in ends.iter_mut().zip(chunk) {
            *end = if is_in_word(byte) { 0 } else { u8::MAX };
        }
        match u128::from_le_bytes(ends) {
            0 => length += 16,
            ends => return length + ends.trailing_zeros() as usize / 8,
        }
    }
    length + text[length..].iter().take_while(|&&byte| is_word(byte)).count()
}

/// The number that `text` starts with and its length, if that is a whole word of up to 18 digits.
#[inline]
pub(crate) fn leading_number(text: &[u8]) -> Option<(u64, usize)> {
    let (mut number, mut length) = (0u64, 0);
    for &byte in text {
        match byte.wrapping_sub(b'0') {
            digit @ 0..10 => number = number.wrapping_mul(10).wrapping_add(digit.into()),
            _ if is_word(byte) || byte == b'+' => return None,
            _ => break,
        }
        length += 1;
    }
    (1..=18).contains(&length).then_some((number, length))
}

impl<'s> Lexer<'s> {
    pub(crate) fn new(source: &'s str, span: Range<usize>, line: u32) -> Lexer<'s> {
        let mut lexer =
            Lexer { source: &source[..span.end], at: span.start, last_end: span.start, line };
        lexer.advance(0);
        lexer
    }

    /// Passes a token of this length, and the white space and the comments after it.
    #[inline(always)]
    fn advance(&mut self, length: usize) {
        self.last_end = self.at + length;
        self.at = self.last_end + usize::from(self.byte(self.last_end) == b' ');
        if matches!(self.byte(self.at), 0..=b' ' | b';') {
            self.pass_space();
        }
    }

    fn pass_space(&mut self) {
        let (bytes, mut at) = (self.source.as_bytes(), self.at);
        loop {
            match bytes.get(at..).unwrap_or_default() {
                [b'\n', b' ', b' ', next, ..] if *next > b' ' && *next != b';' => {
                    (at, self.line) = (at + 3, self.line + 1);
                    break;
                }
                [b'\n', ..] => (at, self.line) = (at + 1, self.line + 1),
                rest if rest.starts_with(&[b' '; 8]) => at += 8,
                [b' ' | b'\t' | b'\r', ..] => at += 1,
                rest @ [b';', ..] => at += memchr(b'\n', rest).unwrap_or(rest.len()),
                _ => break,
            }
        }
        self.at = at;
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.source.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    /// The first byte of the next token, or zero at the end.
    #[inline]
    pub(crate) fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'s [u8] {
        &self.source.as_bytes()[self.at..]
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, mark: u8) -> bool {
        let is_there = self.peek() == mark;
        if is_there {
            self.advance(1);
        }
        is_there
    }

    #[inline]
    pub(crate) fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.missing(char::from(mark))) }
    }

    #[cold]
    fn missing(&self, token: impl std::fmt::Display) -> ParseError {
        self.unexpected(&format!("`{token}`"))
    }

    /// The keyword, the number or the bare name that stands here, which may be empty.
    #[inline]
    pub(crate) fn peek_word(&self) -> &'s str {
        &self.source[self.at..self.at + word_length(self.rest())]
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

    #[inline(always)]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && self.eat_word_of(word.len())
    }

    /// Passes so many bytes of a word, if it ends with them.
    #[inline(always)]
    pub(crate) fn eat_word_of(&mut self, length: usize) -> bool {
        let is_whole = !is_word(self.byte(self.at + length));
        if is_whole {
            self.advance(length);
        }
        is_whole
    }

    #[inline(always)]
    pub(crate) fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.missing(word)) }
    }

    #[inline]
    pub(crate) fn number<T: FromStr + TryFrom<u64>>(&mut self, what: &str) -> Result<T> {
        if let Some((number, length)) = leading_number(self.rest())
            && let Ok(number) = T::try_from(number)
        {
            self.advance(length);
            return Ok(number);
        }
        let word = self.peek_word();
        let number = word.parse().map_err(|_| self.unexpected(what))?;
        self.pass(word);
        Ok(number)
    }

    /// Passes an integer of up to 18 digits, if one stands here.
    #[inline]
    pub(crate) fn small_integer(&mut self) -> Option<i64> {
        let sign = usize::from(self.peek() == b'-');
        let (number, length) = leading_number(&self.rest()[sign..])?;
        self.advance(sign + length);
        Some(if sign == 0 { number.cast_signed() } else { -number.cast_signed() })
    }

    /// Passes this mark and a number of up to 18 digits directly after it, if they stand here.
    #[inline]
    pub(crate) fn numbered(&mut self, sigil: u8) -> Option<u64> {
        let (number, length) = leading_number(self.rest().strip_prefix(&[sigil])?)?;
        self.advance(1 + length);
        Some(number)
    }

    /// A literal such as `-1.5e+03`, whose `+` is no part of a word.
    pub(crate) fn literal(&mut self) -> &'s str {
        let mut length = word_length(self.rest());
        while self.byte(self.at + length) == b'+' {
            length += 1 + word_length(&self.rest()[length + 1..]);
        }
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
    pub(crate) fn name(&mut self, sigil: u8) -> Result<&'s str> {
        match self.rest() {
            [first, next, ..] if *first == sigil && (is_word(*next) || *next == b'"') => {
                self.at += 1
            }
            _ => return Err(self.unexpected(&format!("`{}` and a name", char::from(sigil)))),
        }
        self.bare_name()
    }

    /// The same as bytes, which saves finding that it lies between characters.
    #[inline(always)]
    pub(crate) fn name_bytes(&mut self, sigil: u8) -> Result<&'s [u8]> {
        if let Some(rest) = self.rest().strip_prefix(&[sigil])
            && let Some(name @ [_, ..]) = rest.get(..word_length(rest))
        {
            self.advance(1 + name.len());
            return Ok(name);
        }
        self.name(sigil).map(str::as_bytes)
    }

    #[inline]
    pub(crate) fn bare_name(&mut self) -> Result<&'s str> {
        if self.peek() == b'"' { self.quoted_name() } else { Ok(self.word()) }
    }

    fn quoted_name(&mut self) -> Result<&'s str> {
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
                byte if is_word(byte) => self.advance(word_length(self.rest())),
                byte => {
                    depth += usize::from(matches!(byte, b'(' | b'[' | b'{'));
                    depth = depth.saturating_sub(matches!(byte, b')' | b']' | b'}').into());
                    self.advance(self.source.ceil_char_boundary(self.at + 1) - self.at);
                }
            }
            if depth == 0 {
                return Ok(());
            }
            self.advance(self.rest().iter().take_while(|&&it| IS_PLAIN[usize::from(it)]).count());
        }
    }

    /// Passes a comma if this keyword follows it, and then that too.
    #[inline(always)]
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
        if self.peek() != b',' {
            return false;
        }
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
