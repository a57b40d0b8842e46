//! The tokens of a description, and a cursor over them.

use logos::{Lexer, Logos, Span};

use crate::machine::names::Names;
use crate::text::{ParseError, ParseErrorKind, UnknownName};

pub(super) type Result<T> = std::result::Result<T, ParseError>;

pub(super) const LONGEST_NAME: usize = 1024;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\u{feff}]+")]
#[logos(skip(r"#[^\r\n]*", allow_greedy = true))]
pub enum Token {
    /// A keyword, a name or a number. Features have names such as `64bit-mode` and `sse4.1`.
    #[regex(r"[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*")]
    Word,
    /// Names with counters in them, such as `r{0..15}`.
    #[regex(r"([A-Za-z0-9_]*\{[0-9./]*\})+[A-Za-z0-9_]*")]
    Pattern,
    #[token("..")]
    Range,
    #[token("/")]
    Slash,
    #[token(":")]
    Colon,
    #[token("=")]
    Equals,
    #[token(",")]
    Comma,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("!")]
    Not,
    #[token("-")]
    Minus,
    #[token("%")]
    Percent,
    #[regex(r"\r\n?|\n")]
    LineEnd,
    FileEnd,
    Invalid,
}

#[derive(Clone)]
pub struct Word<'s> {
    pub text: &'s str,
    pub span: Span,
}

pub struct Cursor<'s> {
    lexer: Lexer<'s, Token>,
    token: Token,
    previous_end: usize,
}

impl<'s> Cursor<'s> {
    pub fn new(source: &'s str) -> Self {
        let mut cursor =
            Cursor { lexer: Token::lexer(source), token: Token::LineEnd, previous_end: 0 };
        cursor.advance();
        cursor
    }

    /// Reads the line that starts a file, such as `dagmir-target 1`.
    pub fn format_line(&mut self, format: &str, version: u64) -> Result<()> {
        while self.eat(Token::LineEnd) {}
        if !self.eat_keyword(format) {
            return Err(self.unexpected(&format!("`{format} {version}`")));
        }
        let start = self.position();
        let found: u64 = self.number()?;
        if found != version {
            let message = format!("this dagmir reads format version {version}, not {found}");
            return Err(self.error(self.span_from(start), message));
        }
        self.end_line()
    }

    /// The text of the current token.
    pub fn peek(&self) -> &'s str {
        self.lexer.slice()
    }

    /// Moves past the current token, and returns it.
    pub fn advance(&mut self) -> Word<'s> {
        let word = Word { text: self.lexer.slice(), span: self.lexer.span() };
        self.previous_end = word.span.end;
        self.token =
            self.lexer.next().map_or(Token::FileEnd, |next| next.unwrap_or(Token::Invalid));
        word
    }

    pub fn at(&self, token: Token) -> bool {
        self.token == token
    }

    /// Where the current token starts.
    pub fn position(&self) -> usize {
        self.lexer.span().start
    }

    /// From `start` to the end of the last token that was passed.
    pub fn span_from(&self, start: usize) -> Span {
        start..self.previous_end
    }

    pub fn eat(&mut self, token: Token) -> bool {
        let found = self.at(token);
        if found {
            self.advance();
        }
        found
    }

    pub fn at_keyword(&self, keyword: &str) -> bool {
        self.lexer.slice() == keyword
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.at_keyword(keyword) && self.eat(Token::Word)
    }

    pub fn expect(&mut self, token: Token, expected: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Ends a statement, and moves to the next.
    pub fn end_line(&mut self) -> Result<()> {
        if !self.at(Token::FileEnd) {
            self.expect(Token::LineEnd, "the end of the line")?;
        }
        while self.eat(Token::LineEnd) {}
        Ok(())
    }

    pub fn word(&mut self, expected: &str) -> Result<Word<'s>> {
        self.next_word().ok_or_else(|| self.unexpected(expected))
    }

    pub fn next_word(&mut self) -> Option<Word<'s>> {
        self.at(Token::Word).then(|| self.advance())
    }

    /// A decimal or `0x` number.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let text = self.lexer.slice();
        let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(self.unexpected("a number"));
        }
        let span = self.advance().span;
        let number = u64::from_str_radix(digits, radix).ok().and_then(|n| n.try_into().ok());
        number.ok_or_else(|| self.error(span, format!("{text} is too large here")))
    }

    /// A number in parentheses.
    pub fn argument<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.expect(Token::Open, "`(`")?;
        let number = self.number()?;
        self.expect(Token::Close, "`)`")?;
        Ok(number)
    }

    /// The number of the name that comes next.
    pub(super) fn known(&mut self, what: &'static str, names: &Names) -> Result<usize> {
        match self.next_word() {
            Some(word) => self.resolve(&word, what, names),
            None => Err(self.unexpected(&format!("the {what}'s name"))),
        }
    }

    pub(super) fn resolve(&self, word: &Word, what: &'static str, names: &Names) -> Result<usize> {
        names.look_up(what, word.text).map_err(|unknown| self.error(word.span.clone(), unknown))
    }

    /// Adds a new name to a list of at most `limit`, and returns its number.
    pub(super) fn define(
        &self,
        word: &Word,
        what: &'static str,
        names: &mut Names,
        limit: usize,
    ) -> Result<usize> {
        let kind = if word.text.len() > LONGEST_NAME {
            format!("a name has at most {LONGEST_NAME} characters").into()
        } else if names.find(word.text).is_some() {
            ParseErrorKind::Duplicate { what, name: word.text.to_owned() }
        } else if names.len() >= limit {
            format!("{what} `{}` is one too many: the limit is {limit}", word.text).into()
        } else {
            return Ok(names.push(word.text));
        };
        Err(self.error(word.span.clone(), kind))
    }

    /// Refuses a name that could not be told from its surroundings in MIR or in a description.
    pub(super) fn check_identifier(&self, word: &Word, reserved: &[&str]) -> Result<()> {
        let text = word.text;
        let problem = if reserved.contains(&text) {
            "is reserved"
        } else if text.starts_with(|first: char| first.is_ascii_digit())
            || text.contains(['-', '.'])
        {
            "must consist of letters, digits and `_`, and not start with a digit"
        } else {
            return Ok(());
        };
        Err(self.error(word.span.clone(), format!("the name `{text}` {problem}")))
    }

    pub(super) fn check_lower_case(&self, word: &Word) -> Result<()> {
        if word.text.bytes().any(|byte| byte.is_ascii_uppercase()) {
            let message =
                format!("the name `{}` must be in lower case, as MIR spells it", word.text);
            return Err(self.error(word.span.clone(), message));
        }
        Ok(())
    }

    pub fn error(&self, span: Span, kind: impl Into<ParseErrorKind>) -> ParseError {
        ParseError::new(self.lexer.source(), span, kind)
    }

    pub fn unknown(
        &self,
        word: &Word,
        what: &'static str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> ParseError {
        self.error(word.span.clone(), UnknownName::new(what, word.text, known))
    }

    pub fn unexpected(&self, expected: &str) -> ParseError {
        let found = match self.token {
            Token::LineEnd => "the end of the line".to_owned(),
            Token::FileEnd => "the end of the file".to_owned(),
            _ => format!("`{}`", self.lexer.slice().escape_debug()),
        };
        let kind = ParseErrorKind::Unexpected { expected: expected.to_owned(), found };
        self.error(self.lexer.span(), kind)
    }
}
