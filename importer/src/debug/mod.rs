//! Reads a module's debug metadata.
//!
//! It never changes what a program does, so a node that cannot be read is unknown, and no error.

mod fields;
mod nodes;

use dagmir_core::debug::{DebugId, DebugInfo, DebugNode};

use crate::lexer::Lexer;
use fields::Fields;

/// The metadata statements, each from after its `=`.
#[derive(Default)]
pub(crate) struct Statements<'s> {
    by_number: Vec<Option<Lexer<'s>>>,
    units: Option<Lexer<'s>>,
}

struct Reader<'r, 's> {
    /// By number.
    statements: &'r [Option<Lexer<'s>>],
    info: DebugInfo,
    depth: u32,
}

/// Nodes that are written in place are nested no deeper than this.
const DEEPEST: u32 = 16;

impl<'s> Statements<'s> {
    /// Those of a module that has a compilation unit.
    pub(crate) fn gather(all: impl Iterator<Item = Lexer<'s>> + Clone) -> Statements<'s> {
        let list = |mut lex: Lexer<'s>| {
            (lex.name(b'!').is_ok_and(|name| name == "llvm.dbg.cu") && lex.eat(b'=')).then_some(lex)
        };
        let named = all.clone().filter(|lex| lex.rest().starts_with(b"!llvm.dbg.cu"));
        let Some(units) = named.filter_map(list).next() else { return Statements::default() };
        let count = all.clone().count();
        let mut by_number = Vec::with_capacity(count);
        for mut lex in all {
            // A number that lies far beyond the others would only take room.
            if let Some(number) = number(&mut lex).filter(|&it| it < 8 * count + (1 << 16))
                && lex.eat(b'=')
            {
                by_number.resize(by_number.len().max(number + 1), None);
                by_number[number] = Some(lex);
            }
        }
        Statements { by_number, units: Some(units) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.units.is_none()
    }

    pub(crate) fn read(&self) -> DebugInfo {
        let (statements, info) = (&self.by_number[..], DebugInfo::with_nodes(self.by_number.len()));
        let mut reader = Reader { statements, info, depth: 0 };
        for (number, lex) in statements.iter().enumerate() {
            if let Some(node) = lex.and_then(|lex| reader.node(lex))
                && let Some(place) = reader.info.get_mut(DebugId::from_index(number))
            {
                *place = node;
            }
        }
        reader.info.units = reader.list(self.units).into_iter().flatten().collect();
        reader.info
    }
}

impl<'s> Reader<'_, 's> {
    /// Reads `!DIName(...)`.
    fn node(&mut self, mut lex: Lexer<'s>) -> Option<DebugNode> {
        lex.eat_word("distinct");
        lex.rest().starts_with(b"!DI").then_some(())?;
        lex.eat(b'!');
        match lex.eat_word("DILocation") {
            true => self.location(lex).map(DebugNode::Location),
            false => self.typed(lex.word(), &Fields::read(lex)?),
        }
    }

    /// Reads `!12`, or a node that is written in place.
    #[inline]
    fn reference(&mut self, lex: &mut Lexer<'s>) -> Option<DebugId> {
        if let Some(number) = number(lex) {
            return (number < self.statements.len()).then(|| DebugId::from_index(number));
        }
        self.depth += 1;
        let node = if self.depth < DEEPEST { self.node(*lex) } else { None };
        self.depth -= 1;
        Some(self.info.add(node?))
    }

    /// What `!12` stands for, or else what is written here.
    fn definition(&self, lex: Option<Lexer<'s>>) -> Option<Lexer<'s>> {
        let mut lex = lex?;
        let mut lex = match number(&mut lex) {
            Some(number) => (*self.statements.get(number)?)?,
            None => lex,
        };
        lex.eat_word("distinct");
        Some(lex)
    }

    /// Reads `!{...}`, or the number of such a list.
    fn list(&mut self, lex: Option<Lexer<'s>>) -> Vec<Option<DebugId>> {
        let mut items = Vec::new();
        if let Some(mut lex) = self.definition(lex)
            && lex.eat(b'!')
            && lex.eat(b'{')
        {
            while !matches!(lex.peek(), b'}' | 0) {
                items.push(self.reference(&mut lex));
                if fields::skip_value(&mut lex).is_none() || !lex.eat(b',') {
                    break;
                }
            }
        }
        items
    }
}

/// Passes `!12`, if that stands here.
#[inline]
pub(crate) fn number(lex: &mut Lexer<'_>) -> Option<usize> {
    lex.numbered(b'!')?.try_into().ok()
}
