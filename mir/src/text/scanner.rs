//! The tokens that MIR bodies and `.dag` files share, with one token of look-ahead.

use std::borrow::Cow;
use std::ops::Range;

use logos::Logos;

use super::{ParseError, ParseErrorKind, unquote};

/// The kind of a token. Its text is [`Scanner::text`].
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{feff}]+")]
#[logos(skip(r"[;#][^\n]*", allow_greedy = true))]
#[logos(skip r"/\*[^*]*\*+([^*/][^*]*\*+)*/")]
pub enum Token {
    /// The end of a line.
    #[token("\n")]
    Newline,
    /// A keyword or a name: `implicit-def`, `bb.0.entry`.
    #[regex(r"[A-Za-z_.][A-Za-z0-9_.$-]*")]
    Word,
    /// A decimal or hexadecimal integer.
    #[regex(r"-?[0-9]+|0x[0-9A-Fa-f]+")]
    Integer,
    /// Text in double quotes.
    #[regex(r#""[^"\n]*""#)]
    String,
    /// `$eax`
    #[regex(r"\$[A-Za-z0-9_]+")]
    Dollar,
    /// `%0`, `%bb.1`, `%ir."a b"`
    #[regex(r#"%[A-Za-z0-9_.$-]+("[^"\n]*")?"#)]
    Percent,
    /// `@name`
    #[regex(r#"@([A-Za-z0-9_.$-]+|"[^"\n]*")"#)]
    At,
    /// `&name`
    #[regex(r#"&([A-Za-z0-9_.$-]+|"[^"\n]*")"#)]
    Ampersand,
    /// `!12`, `!tbaa`, `!DIExpression`
    #[regex(r"![A-Za-z0-9_.]*")]
    Bang,
    /// `,`
    #[token(",")]
    Comma,
    /// `=`
    #[token("=")]
    Equals,
    /// `:`
    #[token(":")]
    Colon,
    /// `::`
    #[token("::")]
    DoubleColon,
    /// `(`
    #[token("(")]
    OpenParen,
    /// `)`
    #[token(")")]
    CloseParen,
    /// `{`
    #[token("{")]
    OpenBrace,
    /// `}`
    #[token("}")]
    CloseBrace,
    /// `<`
    #[token("<")]
    Less,
    /// `>`
    #[token(">")]
    Greater,
    /// `+`
    #[token("+")]
    Plus,
    /// `-`
    #[token("-")]
    Minus,
    /// `|`
    #[token("|")]
    Bar,
    /// A character that starts no token.
    Other,
    /// The end of the text.
    End,
}

/// A position in a stream of [`Token`]s.
#[derive(Clone, Debug)]
pub struct Scanner<'s> {
    lexer: logos::Lexer<'s, Token>,
    token: Token,
    previous_end: usize,
}

impl<'s> Scanner<'s> {
    /// Scans the bytes `range` of `source`. Errors give their place in the whole of it.
    pub fn new(source: &'s str, range: Range<usize>) -> Scanner<'s> {
        let lexer = Token::lexer(&source[..range.end]);
        let mut scanner = Scanner { lexer, token: Token::End, previous_end: 0 };
        scanner.seek(range.start);
        scanner
    }

    /// Counts all before `offset` as taken.
    pub(crate) fn seek(&mut self, offset: usize) {
        self.lexer = Token::lexer(self.lexer.source());
        self.lexer.bump(offset);
        self.bump();
    }

    /// The text, from its very start.
    pub(crate) fn source(&self) -> &'s str {
        self.lexer.source()
    }

    /// The kind of the next token.
    #[inline]
    pub fn peek(&self) -> Token {
        self.token
    }

    /// The kind of the token after the next.
    pub fn peek_second(&self) -> Token {
        let mut ahead = self.clone();
        ahead.bump();
        ahead.token
    }

    /// The text of the next token.
    #[inline]
    pub fn text(&self) -> &'s str {
        self.lexer.slice()
    }

    /// The place of the next token.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.lexer.span()
    }

    /// Where the next token starts.
    #[inline]
    pub fn offset(&self) -> usize {
        self.lexer.span().start
    }

    /// The bytes from `start` to the end of the last token taken.
    #[inline]
    pub fn span_from(&self, start: usize) -> Range<usize> {
        start..self.previous_end.max(start)
    }

    /// The text from `start` to the end of the last token taken.
    pub(crate) fn text_from(&self, start: usize) -> &'s str {
        &self.lexer.source()[self.span_from(start)]
    }

    /// Takes the next token, whatever it is.
    #[inline]
    pub fn bump(&mut self) -> &'s str {
        let text = self.text();
        self.previous_end = self.lexer.span().end;
        self.token = self.lexer.next().map_or(Token::End, |token| token.unwrap_or(Token::Other));
        text
    }

    /// Takes the next token if it is of this kind.
    #[inline]
    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.bump();
        }
        found
    }

    /// Takes the next token if it has this text.
    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        self.text() == word && self.eat(self.token)
    }

    /// Takes a token of this kind, which errors call `expected`.
    #[inline]
    pub fn expect(&mut self, token: Token, expected: &str) -> Result<&'s str, ParseError> {
        if self.token == token { Ok(self.bump()) } else { Err(self.unexpected(expected)) }
    }

    /// Takes a token with this text.
    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<(), ParseError> {
        if self.eat_word(word) { Ok(()) } else { Err(self.unexpected(&format!("`{word}`"))) }
    }

    /// Takes a name and looks it up. `expected` is what errors call it.
    #[inline]
    pub fn name<T, E: Into<ParseErrorKind>>(
        &mut self,
        expected: &str,
        look_up: impl FnOnce(&'s str) -> Result<T, E>,
    ) -> Result<T, ParseError> {
        let span = self.span();
        look_up(self.expect(Token::Word, expected)?).map_err(|kind| self.error(span, kind))
    }

    /// Takes an integer that fits `T`.
    #[inline]
    pub fn integer<T: TryFrom<i128>>(&mut self, expected: &str) -> Result<T, ParseError> {
        let span = self.span();
        let text = self.expect(Token::Integer, expected)?;
        let value = match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => text.parse().ok(),
        };
        let fitted = value.and_then(|value| T::try_from(value).ok());
        fitted.ok_or_else(|| self.error(span, format!("{text} is out of range for {expected}")))
    }

    /// Takes a quoted string, and undoes its `\XX` escapes.
    pub fn string(&mut self, expected: &str) -> Result<Cow<'s, str>, ParseError> {
        let span = self.span();
        unquote(self.expect(Token::String, expected)?).map_err(|kind| self.error(span, kind))
    }

    /// Reads `(`, whatever `inside` reads, and `)`.
    pub fn parenthesised<T>(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<T, ParseError>,
    ) -> Result<T, ParseError> {
        self.expect_word("(")?;
        let value = inside(self)?;
        self.expect_word(")")?;
        Ok(value)
    }

    /// Whether nothing is left on this line.
    #[inline]
    pub(crate) fn at_line_end(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End)
    }

    /// Takes the end of this line and any blank lines after it.
    #[inline]
    pub fn end_line(&mut self) -> Result<(), ParseError> {
        if !self.at_line_end() {
            return Err(self.unexpected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Takes any line ends.
    #[inline]
    pub fn skip_blank_lines(&mut self) {
        while self.eat(Token::Newline) {}
    }

    /// Takes the raw text from the next token up to, but not including, the ASCII character
    /// `stop` or the line's end.
    pub fn raw_until(&mut self, stop: u8) -> &'s str {
        let start = self.offset();
        let rest = &self.lexer.source()[start..];
        let text = &rest[..memchr::memchr2(stop, b'\n', rest.as_bytes()).unwrap_or(rest.len())];
        self.seek(start + text.len());
        text.trim_end_matches('\r')
    }

    /// Takes the rest of the line, and all that directly follow it and start with the same byte.
    pub fn alike_lines(&mut self) -> &'s str {
        let start = self.offset();
        let rest = &self.lexer.source()[start..];
        let bytes = rest.as_bytes();
        let mut ends = memchr::memchr_iter(b'\n', bytes);
        let end = ends.find(|end| bytes.get(end + 1) != bytes.first()).unwrap_or(rest.len());
        self.seek(start + end);
        &rest[..end]
    }

    /// Takes tokens up to the first one outside brackets for which `stop` holds, or up to a
    /// closing bracket that has no partner or the line's end. Returns their text.
    pub(crate) fn balanced_until(&mut self, stop: impl Fn(&Self) -> bool) -> &'s str {
        let start = self.offset();
        let mut depth = 0usize;
        while !self.at_line_end() && (depth > 0 || !stop(self)) {
            match self.token {
                Token::OpenParen | Token::OpenBrace | Token::Less => depth += 1,
                Token::CloseParen | Token::CloseBrace | Token::Greater if depth == 0 => break,
                Token::CloseParen | Token::CloseBrace | Token::Greater => depth -= 1,
                _ => {}
            }
            self.bump();
        }
        self.text_from(start)
    }

    /// An error about the bytes `span`.
    #[cold]
    pub fn error(&self, span: Range<usize>, kind: impl Into<ParseErrorKind>) -> ParseError {
        ParseError::new(self.lexer.source(), span, kind)
    }

    /// An error about everything taken since `start`.
    #[cold]
    pub fn error_from(&self, start: usize, kind: impl Into<ParseErrorKind>) -> ParseError {
        self.error(self.span_from(start), kind)
    }

    /// An error that says the next token is not what was `expected`.
    #[cold]
    pub fn unexpected(&self, expected: &str) -> ParseError {
        let (span, found) = match self.token {
            Token::Newline => (self.span_from(self.previous_end), "the end of the line".to_owned()),
            Token::End => (self.span_from(self.previous_end), "the end of the text".to_owned()),
            // It may be invisible, or look like a space.
            Token::Other
                if self.text().starts_with(|c: char| c.is_control() || c.is_whitespace()) =>
            {
                (self.span(), format!("the character {}", self.text().escape_unicode()))
            }
            _ => (self.span(), format!("`{}`", self.text().chars().take(60).collect::<String>())),
        };
        self.error(span, ParseErrorKind::Unexpected { expected: expected.to_owned(), found })
    }
}
