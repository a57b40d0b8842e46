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
    numbered: Vec<(u32, Lexer<'s>)>,
    units: Option<Lexer<'s>>,
}

struct Reader<'s> {
    /// By number.
    statements: Vec<Option<Lexer<'s>>>,
    info: DebugInfo,
    depth: u32,
}

/// Nodes that are written in place are nested no deeper than this.
const DEEPEST: u32 = 16;

impl<'s> Statements<'s> {
    /// Those of a module that has a compilation unit.
    pub(crate) fn gather(all: impl Iterator<Item = Lexer<'s>> + Clone) -> Statements<'s> {
        let body = |mut lex: Lexer<'s>| {
            let name = lex.name(b'!').ok()?;
            lex.eat(b'=').then_some((name, lex))
        };
        let mut lists = all.clone().filter(|lex| lex.rest().starts_with(b"!llvm.dbg.cu"));
        let Some((_, units)) = lists.find_map(body) else { return Statements::default() };
        let numbered =
            all.filter_map(body).filter_map(|(name, lex)| Some((name.parse().ok()?, lex)));
        Statements { numbered: numbered.collect(), units: Some(units) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.units.is_none()
    }

    pub(crate) fn read(&self) -> DebugInfo {
        // A number that lies far beyond the others would only take room.
        let most = 8 * self.numbered.len() + (1 << 16);
        let numbered = self.numbered.iter().filter(|it| (it.0 as usize) < most);
        let count = numbered.clone().map(|it| it.0 as usize + 1).max().unwrap_or(0);
        let mut reader =
            Reader { statements: vec![None; count], info: DebugInfo::with_nodes(count), depth: 0 };
        numbered.clone().for_each(|&(number, lex)| reader.statements[number as usize] = Some(lex));
        for &(number, lex) in numbered {
            if let Some(node) = reader.node(lex)
                && let Some(place) = reader.info.get_mut(DebugId::from_index(number as usize))
            {
                *place = node;
            }
        }
        reader.info.units = reader.list(self.units).into_iter().flatten().collect();
        reader.info
    }
}

impl<'s> Reader<'s> {
    /// Reads `!DIName(...)`.
    fn node(&mut self, mut lex: Lexer<'s>) -> Option<DebugNode> {
        lex.eat_word("distinct");
        lex.rest().starts_with(b"!DI").then_some(())?;
        let kind = lex.name(b'!').ok()?;
        self.typed(kind, &Fields::read(lex)?)
    }

    /// Reads `!12`, or a node that is written in place.
    fn reference(&mut self, lex: Option<Lexer<'s>>) -> Option<DebugId> {
        let mut lex = lex?;
        if let Some(number) = number(&mut lex) {
            return (number < self.statements.len()).then(|| DebugId::from_index(number));
        }
        self.depth += 1;
        let node = if self.depth < DEEPEST { self.node(lex) } else { None };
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
                items.push(self.reference(Some(lex)));
                if fields::skip_value(&mut lex).is_none() || !lex.eat(b',') {
                    break;
                }
            }
        }
        items
    }
}

/// Passes `!12`, if that stands here.
pub(crate) fn number(lex: &mut Lexer<'_>) -> Option<usize> {
    matches!(lex.rest(), [b'!', b'0'..=b'9', ..]).then_some(())?;
    lex.name(b'!').ok()?.parse().ok()
}
