//! Reads a file of rules, and writes its `for`s out.

use std::ops::Range;

use dagmir_mir::text::{ParseErrorKind, UnknownName};
use logos::Logos;

use super::{Fault, Result};
use crate::table::MOST_RULES;

/// Bounds the nesting of terms, and that of blocks.
const DEEPEST: usize = 24;
/// Bounds the tokens that are read, each as often as its `for`s repeat it.
const MOST_TOKENS: usize = 200 * MOST_RULES;
const LONGEST_WORD: usize = 256;

#[derive(Logos, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\u{feff}]+")]
#[logos(skip(r"#[^\n]*", allow_greedy = true))]
enum Token {
    /// A name, a number, a register or a set such as `i8|i16`, in which `{X}` is filled in.
    #[regex(r"([-$|A-Za-z0-9_]|\{[A-Za-z0-9_]+\})+")]
    Word,
    #[regex(r#""[^"\n]*""#)]
    Text,
    #[regex(r"=>|[(){},;:.=!]")]
    Mark,
    #[token("\n")]
    LineEnd,
    FileEnd,
    Invalid,
}

#[derive(Clone)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) span: Range<usize>,
}

/// `HEAD:TYPES(ARGUMENTS).SUFFIX as ALIAS`, of which only the head is needed. The heads of `!TERM`
/// and `$REG = TERM` are their marks.
pub(super) struct Term {
    pub(super) head: Word,
    pub(super) types: Option<Word>,
    pub(super) arguments: Option<Vec<Term>>,
    pub(super) suffixes: Vec<Word>,
    pub(super) alias: Option<Word>,
}

/// `let NAMES = TERM`, or only a term.
pub(super) struct Clause {
    pub(super) names: Vec<Word>,
    pub(super) term: Term,
}

/// `PATTERNS if GUARDS => STEPS; RESULTS`
pub(super) struct Rule {
    pub(super) patterns: Vec<Term>,
    pub(super) guards: Vec<Clause>,
    pub(super) steps: Vec<Clause>,
    pub(super) results: Vec<Term>,
    /// All of it, on one line.
    pub(super) whole: Word,
}

pub(super) enum Statement {
    Hold { types: Word, holder: Word },
    Bank { name: Word, kind: Word },
    Pointer { ty: Word },
    Types { name: Word, types: Word },
    Helper { name: Word, parameters: Vec<Word>, rules: Vec<Rule> },
    Rule(Rule),
}

pub(super) struct File {
    pub(super) target: Word,
    pub(super) extends: Option<Word>,
    pub(super) statements: Vec<Statement>,
}

struct Parser<'s> {
    source: &'s str,
    tokens: Vec<(Token, Range<usize>)>,
    position: usize,
    /// The names of the open `for`s, with their words.
    filled: Vec<(String, String)>,
    /// The features of the open `with`s, each with its `!` if it has one.
    features: Vec<(Option<Word>, Word)>,
    depth: usize,
    read: usize,
}

impl Word {
    pub(super) fn fault(&self, kind: impl Into<ParseErrorKind>) -> Fault {
        Fault { span: self.span.clone(), kind: kind.into() }
    }

    /// 64 bits, as signed or as unsigned, in decimal or after `0x`.
    pub(super) fn number(&self) -> Option<Result<i64>> {
        let (sign, digits) =
            self.text.strip_prefix('-').map_or((1, &*self.text), |rest| (-1, rest));
        digits.starts_with(|first: char| first.is_ascii_digit()).then(|| {
            let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |hex| (16, hex));
            let size = u64::from_str_radix(&digits.replace('_', ""), radix).ok();
            let value = size.map(|size| sign * i128::from(size)).filter(|&v| v >= i64::MIN.into());
            value
                .map(|value| value as i64)
                .ok_or_else(|| self.fault("this is no number of 64 bits"))
        })
    }

    pub(super) fn quoted(&self) -> Option<&str> {
        self.text.strip_prefix('"')?.strip_suffix('"')
    }
}

impl Term {
    fn new(head: Word, arguments: Option<Vec<Term>>) -> Term {
        Term { head, types: None, arguments, suffixes: Vec::new(), alias: None }
    }

    /// Its head, which must be all that it has.
    pub(super) fn word(&self) -> Result<&Word> {
        let is_bare = self.arguments.is_none() && self.types.is_none() && self.suffixes.is_empty();
        let is_bare = is_bare && self.alias.is_none();
        is_bare.then_some(&self.head).ok_or_else(|| self.head.fault("a single word belongs here"))
    }
}

pub(super) fn parse(source: &str) -> Result<File> {
    let tokens = Token::lexer(source).spanned();
    let tokens = tokens.map(|(token, span)| (token.unwrap_or(Token::Invalid), span));
    let tokens = tokens.chain([(Token::FileEnd, source.len()..source.len())]).collect();
    let (filled, features) = (Vec::new(), Vec::new());
    let mut parser = Parser { source, tokens, position: 0, filled, features, depth: 0, read: 0 };
    parser.skip_lines();
    if !(parser.eat("dagmir-rules") && parser.eat("1")) {
        return Err(parser.unexpected("`dagmir-rules 1`"));
    }
    parser.end_line()?;
    parser.expect("target")?;
    let target = parser.word()?;
    parser.end_line()?;
    let mut extends = None;
    if parser.eat("extends") {
        extends = Some(parser.expect("built-in")?);
        parser.end_line()?;
    }
    let mut statements = Vec::new();
    while parser.token() != Token::FileEnd {
        parser.statement(&mut statements, false)?;
    }
    Ok(File { target, extends, statements })
}

impl Parser<'_> {
    fn token(&self) -> Token {
        self.tokens[self.position].0
    }

    fn raw(&self, position: usize) -> Word {
        let span = self.tokens[position].1.clone();
        Word { text: self.source[span.clone()].into(), span }
    }

    fn is(&self, text: &str) -> bool {
        self.source[self.tokens[self.position].1.clone()] == *text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.is(text);
        self.position += usize::from(found);
        found
    }

    /// For the marks before and after which a rule can go on to another line.
    fn eat_across_lines(&mut self, text: &str) -> bool {
        let before = self.position;
        self.skip_lines();
        let found = self.eat(text);
        if found {
            self.skip_lines()
        } else {
            self.position = before
        }
        found
    }

    fn skip_lines(&mut self) {
        while self.eat("\n") {
            self.read += 1;
        }
    }

    fn expect(&mut self, text: &str) -> Result<Word> {
        let word = self.raw(self.position);
        self.eat(text).then_some(word).ok_or_else(|| self.unexpected(&format!("`{text}`")))
    }

    fn end_line(&mut self) -> Result<()> {
        if !matches!(self.token(), Token::LineEnd | Token::FileEnd) && !self.is("}") {
            return Err(self.unexpected("the end of the line"));
        }
        self.skip_lines();
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> Fault {
        let word = self.raw(self.position);
        let found = match self.token() {
            Token::LineEnd => "the end of the line".into(),
            Token::FileEnd => "the end of the file".into(),
            _ => format!("`{}`", word.text.chars().take(40).collect::<String>().escape_debug()),
        };
        word.fault(ParseErrorKind::Unexpected { expected: expected.into(), found })
    }

    fn filled_in(&self, position: usize) -> Result<Word> {
        let mut word = self.raw(position);
        for (name, text) in self.filled.iter().rev() {
            if word.text.contains('{') && word.text.len() <= LONGEST_WORD {
                word.text = word.text.replace(name, text);
            }
        }
        if word.text.len() > LONGEST_WORD {
            return Err(word.fault(format!("a word has at most {LONGEST_WORD} bytes")));
        }
        let is_word = self.tokens[position].0 == Token::Word;
        match word.text.split(['{', '}']).nth(1).filter(|_| is_word) {
            Some(name) => {
                let known = self.filled.iter().map(|(name, _)| name.trim_matches(['{', '}']));
                Err(word.fault(UnknownName::new("name of a `for`", name, known)))
            }
            None => Ok(word),
        }
    }

    fn word(&mut self) -> Result<Word> {
        if !matches!(self.token(), Token::Word | Token::Text) {
            return Err(self.unexpected("a word"));
        }
        (self.position, self.read) = (self.position + 1, self.read + 1);
        self.filled_in(self.position - 1)
    }

    fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat_across_lines(",") {
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    /// What follows an opening parenthesis.
    fn enclosed<T>(&mut self, element: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.skip_lines();
        let elements = if self.is(")") { Vec::new() } else { self.list(element)? };
        self.skip_lines();
        self.expect(")").map(|_| elements)
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        (self.depth, self.read) = (self.depth + 1, self.read + 1);
        let here = |why: String| Err(self.raw(self.position).fault(why));
        if self.depth > DEEPEST {
            return here(format!("terms and blocks nest at most {DEEPEST} deep"));
        }
        if self.read > MOST_TOKENS {
            return here(format!(
                "with each `for` written out, there are over {MOST_TOKENS} words"
            ));
        }
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn block(&mut self, out: &mut Vec<Statement>, in_helper: bool) -> Result<()> {
        self.expect("{")?;
        self.skip_lines();
        self.nested(|this| {
            while !this.is("}") && this.token() != Token::FileEnd {
                this.statement(out, in_helper)?;
            }
            this.expect("}").map(drop)
        })
    }

    fn statement(&mut self, out: &mut Vec<Statement>, in_helper: bool) -> Result<()> {
        let declares = |this: &mut Self, word| !in_helper && this.eat(word);
        if self.eat("for") {
            self.repetition(out, in_helper)?;
        } else if self.eat("with") {
            let before = self.features.len();
            let features = self.list(|this| Ok((this.expect("!").ok(), this.word()?)))?;
            self.features.extend(features);
            self.block(out, in_helper)?;
            self.features.truncate(before);
        } else if declares(self, "hold") {
            let (types, _, holder) = (self.word()?, self.expect("in")?, self.word()?);
            out.push(Statement::Hold { types, holder });
        } else if declares(self, "bank") {
            out.push(Statement::Bank { name: self.word()?, kind: self.word()? });
        } else if declares(self, "pointer") {
            out.push(Statement::Pointer { ty: self.word()? });
        } else if declares(self, "types") {
            let (name, _, types) = (self.word()?, self.expect("=")?, self.word()?);
            out.push(Statement::Types { name, types });
        } else if declares(self, "helper") {
            let (name, _, parameters) =
                (self.word()?, self.expect("(")?, self.enclosed(Self::word)?);
            let mut inner = Vec::new();
            self.block(&mut inner, true)?;
            let rule =
                |statement| if let Statement::Rule(rule) = statement { Some(rule) } else { None };
            let rules = inner.into_iter().filter_map(rule).collect();
            out.push(Statement::Helper { name, parameters, rules });
        } else {
            out.push(Statement::Rule(self.rule()?));
        }
        self.end_line()
    }

    /// `for A B in a1 b1, a2 b2 { … }`
    fn repetition(&mut self, out: &mut Vec<Statement>, in_helper: bool) -> Result<()> {
        let mut names = vec![self.word()?];
        while !self.eat_across_lines("in") {
            names.push(self.word()?);
        }
        let rows =
            self.list(|this| names.iter().map(|_| this.word()).collect::<Result<Vec<_>>>())?;
        let (start, before) = (self.position, self.filled.len());
        for row in rows {
            let entry = |(name, word): (&Word, &Word)| {
                (format!("{{{}}}", name.text), word.quoted().unwrap_or(&word.text).to_owned())
            };
            self.filled.extend(names.iter().zip(&row).map(entry));
            self.position = start;
            self.block(out, in_helper)?;
            self.filled.truncate(before);
        }
        Ok(())
    }

    fn rule(&mut self) -> Result<Rule> {
        let start = self.position;
        let patterns =
            if self.is("=>") || self.is("if") { Vec::new() } else { self.list(Self::term)? };
        let mut guards: Vec<Clause> = self.features.iter().map(feature_guard).collect();
        self.read += guards.len();
        if self.eat_across_lines("if") {
            guards.extend(self.list(Self::clause)?);
        }
        if !self.eat_across_lines("=>") {
            return Err(self.unexpected("`=>`"));
        }
        let mut steps = Vec::new();
        let results = loop {
            let clause = self.clause()?;
            if self.eat_across_lines(";") {
                steps.push(clause);
            } else if !clause.names.is_empty() {
                return Err(self.unexpected("`;`"));
            } else if self.eat_across_lines(",") {
                break [clause.term].into_iter().chain(self.list(Self::term)?).collect();
            } else {
                break vec![clause.term];
            }
        };
        Ok(Rule { patterns, guards, steps, results, whole: self.text_since(start)? })
    }

    fn text_since(&self, start: usize) -> Result<Word> {
        let first = self.tokens[start].1.start;
        let mut whole = Word { text: String::new(), span: first..first };
        for position in (start..self.position).filter(|&at| self.tokens[at].0 != Token::LineEnd) {
            let word = self.filled_in(position)?;
            whole.text += if word.span.start > whole.span.end { " " } else { "" };
            whole.text += &word.text;
            whole.span.end = word.span.end;
        }
        Ok(whole)
    }

    fn clause(&mut self) -> Result<Clause> {
        let mut names = Vec::new();
        if self.eat("let") {
            names = self.list(Self::word)?;
            self.expect("=")?;
        }
        Ok(Clause { names, term: self.term()? })
    }

    fn term(&mut self) -> Result<Term> {
        self.nested(|this| {
            if this.is("!") {
                return Ok(Term::new(this.expect("!")?, Some(vec![this.term()?])));
            }
            let mut term = Term::new(this.word()?, None);
            if term.head.text.starts_with('$') && this.is("=") {
                return Ok(Term::new(this.expect("=")?, Some(vec![term, this.term()?])));
            }
            if this.eat(":") {
                term.types = Some(this.word()?);
            }
            if this.eat("(") {
                term.arguments = Some(this.enclosed(Self::term)?);
            }
            while this.eat(".") {
                term.suffixes.push(this.word()?);
            }
            if this.eat("as") {
                term.alias = Some(this.word()?);
            }
            Ok(term)
        })
    }
}

fn feature_guard((not, feature): &(Option<Word>, Word)) -> Clause {
    let head = Word { text: "has".into(), span: feature.span.clone() };
    let has = Term::new(head, Some(vec![Term::new(feature.clone(), None)]));
    let term = match not {
        Some(not) => Term::new(not.clone(), Some(vec![has])),
        None => has,
    };
    Clause { names: Vec::new(), term }
}
