//! Reads one function: its declarations, and the lines of its blocks that are not part of a DAG.

use dagmir_mir::text::{ParseError, Reader, Scanner, Token, UnknownName};
use dagmir_mir::{
    self as mir, BlockId, LiveIn, Properties, StackObject, VReg, Verbatim, VerbatimValue,
};
use rustc_hash::FxHashSet;

use super::file::{Piece, read_barred_line};
use super::read_dag::OpenDag;
use crate::function::Pools;
use crate::pools::Flaw;
use crate::{Error, Frame, Function, Item, Phi, Placeholder};

const DECLARATIONS: [&str; 13] = [
    "signature",
    "properties",
    "keep",
    "registers",
    "live-in",
    "reserved",
    "stack",
    "jump-table-kind",
    "jump-table",
    "placeholder",
    "preserve",
    "argument-value",
    "layout",
];

/// Keys of a MIR document that emission writes itself.
const OWN_KEYS: [&str; 11] = [
    "name",
    "registers",
    "liveins",
    "fixedStack",
    "stack",
    "callSites",
    "debugValueSubstitutions",
    "constants",
    "jumpTable",
    "calledGlobals",
    "body",
];

pub(super) struct FunctionReader<'s> {
    pub(super) text: Reader<'s>,
    pub(super) pools: Pools,
    pub(super) items: Vec<Item>,
    pub(super) open: OpenDag<'s>,
    /// The first fault in a DAG's shape. It is shown once the function is whole.
    pub(super) flaw: Option<(BlockId, Flaw)>,
    pub(super) frame: Frame,
    source: &'s str,
    /// An offset, and the line that it is on.
    counted: (usize, usize),
    /// The MIR keys that it keeps, and the registers that live-ins are copied to.
    kept: FxHashSet<&'s str>,
    copies: FxHashSet<VReg>,
    /// The stated layout, and where it was stated.
    layout: Option<(Vec<BlockId>, std::ops::Range<usize>)>,
}

pub(super) fn read(source: &str, piece: &Piece<'_>) -> Result<Function, Error> {
    let shell = mir::Function::new(piece.name.as_ref(), &piece.subtarget);
    let mut reader = FunctionReader {
        text: Reader::new(Scanner::new(source, piece.rest.clone()), shell),
        pools: Pools::default(),
        items: Vec::new(),
        open: OpenDag::default(),
        flaw: None,
        frame: Frame::default(),
        source,
        counted: (piece.rest.start, piece.line),
        kept: FxHashSet::default(),
        copies: FxHashSet::default(),
        layout: None,
    };
    reader.lines()?;
    let FunctionReader { text, pools, items, frame, flaw, layout, .. } = reader;
    let mut shell = text.finish()?;
    if let Some((layout, span)) = layout {
        let mut sorted = layout.clone();
        sorted.sort_unstable();
        if !sorted.into_iter().eq((0..shell.block_count()).map(BlockId::from_index)) {
            return Err(ParseError::new(source, span, "a layout names every block once").into());
        }
        shell.set_layout(layout);
    }
    let function = Function { flow: Default::default(), shell, frame, items, pools };
    match flaw {
        None => Ok(function),
        Some((block, (kind, node, other))) => {
            Err(Error::at_nodes(&function, block, [node].into_iter().chain(other), kind))
        }
    }
}

impl FunctionReader<'_> {
    /// The line of the next token.
    pub(super) fn line(&mut self) -> usize {
        let (offset, (from, line)) = (self.text.scan.offset(), self.counted);
        let passed = memchr::memchr_iter(b'\n', &self.source.as_bytes()[from..offset]);
        self.counted = (offset, line + passed.count());
        self.counted.1
    }

    fn lines(&mut self) -> Result<(), ParseError> {
        self.text.scan.end_line()?;
        while !self.text.at_block_header() {
            self.declaration()?;
        }
        let mut block = self.text.block_header()?;
        while self.text.scan.peek() != Token::CloseBrace {
            self.block_line(&mut block)?;
        }
        self.close_dag(block)?;
        self.text.scan.bump();
        self.text.scan.end_line()?;
        self.text.scan.expect(Token::End, "`function @name {`").map(drop)
    }

    fn block_line(&mut self, block: &mut BlockId) -> Result<(), ParseError> {
        match (self.text.scan.peek(), self.text.scan.text()) {
            (Token::Percent, _) => self.phi(*block)?,
            (Token::Word, "debug-value") => self.debug_value()?,
            (Token::Word, "debug-label") => self.debug_label()?,
            (Token::Word, "schedule") => self.schedule(*block)?,
            (Token::Word, word @ ("mir" | "split" | "continue")) => {
                self.close_dag(*block)?;
                self.text.scan.bump();
                match word {
                    "mir" => self.items.push(Item::Literal(*block, self.text.instr()?)),
                    "split" => self.split(*block)?,
                    _ => *block = self.text.block()?,
                }
            }
            (Token::Word, _) if self.text.at_block_header() => {
                self.close_dag(*block)?;
                *block = self.text.block_header()?;
                return Ok(());
            }
            (Token::Word, _) => self.node()?,
            _ => return Err(self.text.scan.unexpected("a node, a block or `}`")),
        }
        self.text.scan.end_line()
    }

    fn split(&mut self, from: BlockId) -> Result<(), ParseError> {
        let span = self.text.scan.span();
        let to = self.text.block()?;
        if to == from {
            return Err(self.text.scan.error(span, "a block cannot be split into itself"));
        }
        self.items.push(Item::Split { from, to });
        Ok(())
    }

    fn phi(&mut self, block: BlockId) -> Result<(), ParseError> {
        let line = Some(self.line());
        let text = &mut self.text;
        let mut phi = Phi {
            block,
            result: text.vreg()?,
            inputs: Default::default(),
            debug_location: None,
            line,
            caller: None,
        };
        text.scan.expect_word("=")?;
        text.scan.expect_word("PHI")?;
        if text.scan.peek() == Token::Percent {
            text.list(|text| {
                let reg = text.vreg()?;
                text.scan.expect(Token::Comma, "`,` and the block that this comes from")?;
                text.block().map(|from| phi.inputs.push((reg, from)))
            })?;
        }
        self.attributes(&["debug-location"], |reader, _| {
            reader.text.metadata().map(|location| phi.debug_location = Some(location))
        })?;
        self.frame.phis.push(phi);
        Ok(())
    }

    /// Reads `{word value, word value}`, if it stands here. `value` reads what follows a word.
    pub(super) fn attributes(
        &mut self,
        words: &[&str],
        mut value: impl FnMut(&mut Self, &str) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        let mut more = self.text.scan.eat(Token::OpenBrace);
        while more {
            let word =
                self.text.scan.name("an attribute", |word| known("attribute", word, words))?;
            value(self, word)?;
            more = self.text.scan.eat(Token::Comma);
            if !more {
                self.text.scan.expect_word("}")?;
            }
        }
        Ok(())
    }

    fn declaration(&mut self) -> Result<(), ParseError> {
        let start = self.text.scan.offset();
        let expected = "a declaration, or a block such as `bb.0:`";
        if matches!(self.text.scan.peek_second(), Token::Colon | Token::Equals) {
            return Err(self.text.scan.unexpected(expected));
        }
        let text = &mut self.text;
        match text.scan.name(expected, |word| known("declaration", word, &DECLARATIONS))? {
            "signature" => {
                self.frame.signature =
                    Some(super::read_signature::read_signature(&mut self.text.scan)?)
            }
            "properties" => self.properties()?,
            "keep" => return self.keep(),
            "registers" => text.list(|text| text.typed_vreg().map(drop))?,
            "reserved" => {
                text.list(|text| text.phys_reg().map(|reg| text.function.reserve(reg)))?
            }
            "live-in" => self.live_in(start)?,
            "stack" => self.stack_object(start)?,
            "jump-table-kind" => {
                text.function.jump_tables.kind = Some(text.scan.name("a kind", str::parse)?);
            }
            "jump-table" => self.jump_table(start)?,
            "placeholder" => {
                let stand_in = text.vreg()?;
                text.scan.expect_word("=")?;
                self.frame.placeholders.push(Placeholder { stand_in, actual: text.vreg()? });
            }
            "preserve" => {
                let reg = text.phys_reg()?;
                text.scan.expect_word("in")?;
                self.frame.preserved.push((reg, text.class()?));
            }
            "argument-value" => self.argument_value()?,
            _ => self.layout = Some((self.blocks()?, self.text.scan.span_from(start))),
        }
        self.text.scan.end_line()
    }

    fn blocks(&mut self) -> Result<Vec<BlockId>, ParseError> {
        let mut blocks = Vec::new();
        self.text.list(|text| text.block().map(|block| blocks.push(block)))?;
        Ok(blocks)
    }

    fn properties(&mut self) -> Result<(), ParseError> {
        self.text.list(|text| {
            let own =
                [("strictfp", &mut self.frame.strict_fp), ("lenient", &mut self.frame.lenient)];
            let words = Properties::WORDS.iter().map(|(_, word)| *word);
            let words = words.chain(own.each_ref().map(|(word, _)| *word));
            if let Some((_, holds)) = own.into_iter().find(|(word, _)| text.scan.eat_word(word)) {
                *holds = true;
                return Ok(());
            }
            text.function.properties |= text.scan.name("a property", |word| {
                Properties::from_word(word).ok_or_else(|| UnknownName::new("property", word, words))
            })?;
            Ok(())
        })
    }

    fn keep(&mut self) -> Result<(), ParseError> {
        let (scan, function) = (&mut self.text.scan, &mut self.text.function);
        let key = scan.name("a MIR key", |key| {
            let is_kept = !self.kept.insert(key);
            match is_kept || OWN_KEYS.contains(&key) || Properties::from_word(key).is_some() {
                true => Err(format!("the function already has the MIR key `{key}`")),
                false => Ok(key.to_owned()),
            }
        })?;
        let inline =
            (key != "frameInfo" && scan.peek() == Token::Bar).then(|| read_barred_line(scan));
        let value = match inline.flatten() {
            Some(text) => VerbatimValue::Inline(text.to_owned()),
            None => {
                scan.end_line()?;
                let lines = std::iter::from_fn(|| read_barred_line(scan));
                VerbatimValue::Lines(lines.map(str::to_owned).collect())
            }
        };
        function.add_verbatim(Verbatim { key, value });
        Ok(())
    }

    fn live_in(&mut self, start: usize) -> Result<(), ParseError> {
        let text = &mut self.text;
        let reg = text.phys_reg()?;
        let copy = text.scan.eat_word("as").then(|| text.vreg()).transpose()?;
        if copy.is_some_and(|copy| !self.copies.insert(copy)) {
            return Err(text.scan.error_from(start, "another live-in is copied to this register"));
        }
        text.function.live_ins.push(LiveIn { reg, copy });
        Ok(())
    }

    fn stack_object(&mut self, start: usize) -> Result<(), ParseError> {
        let text = &mut self.text;
        let (fixed, id) = text.stack_key()?;
        let mut object = StackObject { fixed, ..StackObject::new(id, 0, 1) };
        text.scan.expect(Token::OpenBrace, "fields such as `{size 4, alignment 4}`")?;
        text.list(|text| {
            let start = text.scan.offset();
            let key = text.scan.expect(Token::Word, "a field")?;
            let value = match text.scan.peek() {
                Token::Word | Token::Integer => text.scan.bump().into(),
                _ => text.scan.string("a value")?,
            };
            let set = object.set_field(text.function.machine(), key, &value);
            set.map_err(|kind| text.scan.error_from(start, kind))
        })?;
        text.scan.expect_word("}")?;
        text.declare_stack_object(object).map_err(|kind| text.scan.error_from(start, kind))
    }

    fn jump_table(&mut self, start: usize) -> Result<(), ParseError> {
        let scan = &mut self.text.scan;
        let id = scan.text().strip_prefix("%jump-table.").and_then(|id| id.parse().ok());
        let id = id.ok_or_else(|| scan.unexpected("`%jump-table.N`"))?;
        scan.bump();
        scan.expect_word("=")?;
        let blocks = self.blocks()?;
        if self.text.function.jump_tables.kind.is_none() {
            let message =
                "say first how entries are encoded, as in `jump-table-kind block-address`";
            return Err(self.text.scan.error_from(start, message));
        }
        self.text
            .declare_jump_table(id, blocks)
            .map_err(|kind| self.text.scan.error_from(start, kind))
    }
}

/// `word` itself, if it is one of `words`.
#[inline]
pub(super) fn known<'w>(
    what: &'static str,
    word: &'w str,
    words: &[&str],
) -> Result<&'w str, UnknownName> {
    if words.contains(&word) { Ok(word) } else { Err(UnknownName::new(what, word, words)) }
}
