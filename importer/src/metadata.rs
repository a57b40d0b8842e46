//! The little metadata that matters to code: branch weights, and some of the module's flags.

use dagmir_mir::text::ParseError;
use dagmir_mir::{self as mir, ExpressionOp};
use rustc_hash::FxHashMap;

use crate::Result;
use crate::lexer::Lexer;

/// The flags that ask for other code than we make, unless they are zero.
const UNSUPPORTED_FLAGS: [&str; 8] = [
    "branch-target-enforcement",
    "cf-protection-branch",
    "cf-protection-return",
    "function_return_thunk_extern",
    "kcfi",
    "override-stack-alignment",
    "sign-return-address",
    "stack-protector-guard-offset",
];

#[derive(Default)]
pub(crate) struct Metadata {
    /// By the number of their node.
    pub(crate) weights: FxHashMap<u32, Vec<u32>>,
    /// Why no function of the module can be imported.
    pub(crate) refusal: Option<ParseError>,
}

impl Metadata {
    /// Takes in a statement. Any other than those few is passed over unread.
    pub(crate) fn read(&mut self, mut lex: Lexer<'_>) -> Option<()> {
        let number = lex.numbered(b'!')?.try_into().ok()?;
        b"=!{".iter().all(|&mark| lex.eat(mark)).then_some(())?;
        let is_flag = lex.eat_word("i32") && !lex.word().is_empty() && lex.eat(b',');
        let (start, key) = (lex.offset(), text(&mut lex)?);
        if is_flag {
            lex.eat(b',');
            let is_supported = match (key, text(&mut lex)) {
                ("target-abi", Some(abi)) => abi == "lp64d",
                (_, Some(_)) if key.starts_with("stack-protector-guard") => false,
                ("Code Model", _) => integer(&mut lex)? < 4,
                _ => !UNSUPPORTED_FLAGS.contains(&key) || integer(&mut lex)? == 0,
            };
            if !is_supported && self.refusal.is_none() {
                self.refusal = Some(
                    lex.unsupported(start, format_args!("this value of the module flag `{key}`")),
                );
            }
        } else if key == "branch_weights" {
            let mut weights = Vec::new();
            while lex.eat(b',') {
                if text(&mut lex).is_none() {
                    weights.push(integer(&mut lex)? as u32);
                }
            }
            self.weights.insert(number, weights);
        }
        Some(())
    }
}

fn text<'s>(lex: &mut Lexer<'s>) -> Option<&'s str> {
    (lex.rest().starts_with(b"!\"") && lex.eat(b'!')).then(|| lex.string().ok())?
}

fn integer(lex: &mut Lexer<'_>) -> Option<i64> {
    lex.word();
    lex.word().parse().ok()
}

/// The nodes that matter, of those that are attached to an instruction or a global.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attached {
    /// The number of its branch weights.
    pub(crate) profile: Option<u32>,
    /// Its `!dbg`.
    pub(crate) location: Option<mir::Metadata>,
    /// What ties a store to its `#dbg_assign`.
    pub(crate) assignment: Option<mir::Metadata>,
}

impl Attached {
    /// Passes each comma with the attachment after it.
    #[inline]
    pub(crate) fn read(lex: &mut Lexer<'_>) -> Result<Attached> {
        let mut all = Attached::default();
        while lex.eat(b',') {
            all.read_one(lex)?;
        }
        Ok(all)
    }

    /// Passes `!kind !node`.
    #[inline]
    pub(crate) fn read_one(&mut self, lex: &mut Lexer<'_>) -> Result<()> {
        let kind = lex.name_bytes(b'!')?;
        let number = match lex.numbered(b'!') {
            Some(number) => number.try_into().ok(),
            None => Attached::read_rare_node(lex)?,
        };
        match kind {
            b"prof" => self.profile = number,
            b"dbg" => self.location = number.map(mir::Metadata::numbered),
            b"DIAssignID" => self.assignment = number.map(mir::Metadata::numbered),
            _ => {}
        }
        Ok(())
    }

    fn read_rare_node(lex: &mut Lexer<'_>) -> Result<Option<u32>> {
        lex.expect(b'!')?;
        let node = lex.word();
        if matches!(lex.peek(), b'(' | b'{')
            && !node.starts_with(|first: char| first.is_ascii_digit())
        {
            lex.skip_brackets()?;
        }
        Ok(node.parse().ok())
    }
}

/// Reads `!DIExpression(...)`.
pub(crate) fn expression(lex: &mut Lexer<'_>) -> Option<Vec<ExpressionOp>> {
    (lex.eat(b'!') && lex.eat_word("DIExpression")).then_some(())?;
    let text = lex.rest().get(..=memchr::memchr(b')', lex.rest())?)?;
    lex.skip_brackets().ok()?;
    ExpressionOp::parse_all(str::from_utf8(text).ok()?)
}
