//! The `key: value` pairs of a debug node.

use std::str::FromStr;

use smallvec::SmallVec;

use crate::lexer::Lexer;

/// Each key, with a lexer at its value.
pub(super) struct Fields<'s>(SmallVec<[(&'s str, Lexer<'s>); 16]>);

impl<'s> Fields<'s> {
    pub(super) fn read(lex: Lexer<'s>) -> Option<Fields<'s>> {
        let mut fields = SmallVec::new();
        for_each_field(lex, |key, value| fields.push((key, *value)))?;
        Some(Fields(fields))
    }

    pub(super) fn get(&self, key: &str) -> Option<Lexer<'s>> {
        self.0.iter().find(|field| field.0 == key).map(|field| field.1)
    }

    pub(super) fn word(&self, key: &str) -> &'s str {
        self.get(key).map_or("", |lex| lex.peek_word())
    }

    /// A number, which may have a type before it.
    pub(super) fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        let mut lex = self.get(key)?;
        if lex.peek() == b'i' {
            lex.word();
        }
        lex.peek_word().parse().ok()
    }

    pub(super) fn text(&self, key: &str) -> String {
        let bytes = self.get(key).and_then(|mut lex| lex.bytes().ok());
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
    }

    /// Whether a field such as `flags: A | B` has this word.
    pub(super) fn has(&self, key: &str, flag: &str) -> bool {
        let Some(mut lex) = self.get(key) else { return false };
        while lex.word() != flag {
            if !lex.eat(b'|') {
                return false;
            }
        }
        true
    }
}

/// Gives `read` each key of `(key: value, ...)`, and a lexer at its value, which it need not pass.
#[inline(always)]
pub(super) fn for_each_field<'s>(
    mut lex: Lexer<'s>,
    mut read: impl FnMut(&'s str, &mut Lexer<'s>),
) -> Option<()> {
    lex.eat(b'(').then_some(())?;
    while !lex.eat(b')') {
        let key = lex.word();
        lex.eat(b':').then_some(())?;
        read(key, &mut lex);
        if !lex.eat(b',') {
            skip_value(&mut lex)?;
            lex.eat(b',');
        }
    }
    Some(())
}

/// Goes on to the comma or the closing bracket after a value.
pub(super) fn skip_value(lex: &mut Lexer<'_>) -> Option<()> {
    loop {
        match lex.peek() {
            b',' | b')' | b'}' => return Some(()),
            b'!' if lex.numbered(b'!').is_some() => {}
            mark @ (b'!' | b'|') => _ = lex.eat(mark),
            b'"' => _ = lex.quoted().ok()?,
            b'(' | b'{' => lex.skip_brackets().ok()?,
            _ => (!lex.word().is_empty()).then_some(())?,
        }
    }
}
