//! Block headers, and references to blocks.

use std::ops::Range;

use super::{Reader, number_and_suffix};
use crate::text::{ParseError, ParseErrorKind, Token, spell};
use crate::{BlockFlags, BlockId, BlockLiveIn, Probability, Successor, Symbol};

/// Attributes of the form `word value` that are carried as text.
const VERBATIM_ATTRIBUTES: [&str; 5] =
    ["ehscope-entry", "align", "bbsections", "bb_id", "call-frame-size"];

impl Reader<'_> {
    /// Reads `%bb.N`, with or without the block's name.
    pub fn block(&mut self) -> Result<BlockId, ParseError> {
        let number = self.scan.text().strip_prefix("%bb.").and_then(number_and_suffix);
        let (number, _) = number.ok_or_else(|| self.scan.unexpected("a block such as `%bb.1`"))?;
        let block = self.block_numbered(number, self.scan.span());
        self.scan.bump();
        Ok(block)
    }

    fn block_numbered(&mut self, number: u32, span: Range<usize>) -> BlockId {
        *self.blocks.entry(number).or_insert_with(|| {
            self.undefined_blocks.push(Some(span));
            self.function.add_numbered_block(number)
        })
    }

    /// Whether a block's header starts here.
    #[inline]
    pub fn at_block_header(&self) -> bool {
        self.scan.text().starts_with("bb.")
    }

    /// Reads `bb.N.name (attributes):`, and any `successors:` and `liveins:` lines after it.
    pub fn block_header(&mut self) -> Result<BlockId, ParseError> {
        self.block_header_in_full().map(|(block, _)| block)
    }

    /// Also returns whether there was a `successors:` line, which may be empty.
    pub(super) fn block_header_in_full(&mut self) -> Result<(BlockId, bool), ParseError> {
        let span = self.scan.span();
        let label = self.scan.text().strip_prefix("bb.").and_then(number_and_suffix);
        let (number, name) =
            label.ok_or_else(|| self.scan.unexpected("a block such as `bb.0:`"))?;
        let block = self.block_numbered(number, span.clone());
        if self.undefined_blocks[block.index()].take().is_none() {
            let name = format!("bb.{number}");
            return Err(self.scan.error(span, ParseErrorKind::Duplicate { what: "block", name }));
        }
        self.defined_blocks.push(block);
        self.scan.bump();
        self.function[block].ir_block = name.map(|name| self.function.intern(&spell(name)));
        if self.scan.peek() == Token::OpenParen {
            self.block_attributes(block)?;
        }
        self.scan.expect_word(":")?;
        self.scan.end_line()?;
        let mut lists_successors = false;
        loop {
            lists_successors |= self.scan.text() == "successors";
            let item = match self.scan.text() {
                "successors" => Self::successor,
                "liveins" => Self::block_live_in,
                _ => return Ok((block, lists_successors)),
            };
            self.scan.bump();
            self.scan.expect_word(":")?;
            if !self.scan.at_line_end() {
                self.list(|reader| item(reader, block))?;
            }
            self.scan.end_line()?;
        }
    }

    fn block_attributes(&mut self, block: BlockId) -> Result<(), ParseError> {
        let mut verbatim = Vec::new();
        self.parenthesised_list(|reader| {
            let word = reader.scan.text();
            if reader.scan.peek() == Token::Percent {
                reader.function[block].ir_block = Some(reader.ir_block()?);
            } else if reader.scan.eat_word("ir-block-address-taken") {
                reader.function[block].ir_address_taken = Some(reader.ir_block()?);
            } else if let Some(flag) = BlockFlags::from_word(word) {
                reader.function[block].flags |= flag;
                reader.scan.bump();
            } else if VERBATIM_ATTRIBUTES.contains(&word) {
                verbatim.push(reader.scan.balanced_until(|scan| scan.peek() == Token::Comma));
            } else {
                return Err(reader.scan.unexpected("a block attribute such as `landing-pad`"));
            }
            Ok(())
        })?;
        if !verbatim.is_empty() {
            self.function[block].verbatim = Some(self.function.intern(&verbatim.join(", ")));
        }
        Ok(())
    }

    fn ir_block(&mut self) -> Result<Symbol, ParseError> {
        let name = self.scan.text().strip_prefix("%ir-block.").filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| self.scan.unexpected("`%ir-block.name`"))?;
        self.scan.bump();
        Ok(self.function.intern(name))
    }

    fn successor(&mut self, from: BlockId) -> Result<(), ParseError> {
        let mut successor = Successor { block: self.block()?, probability: None };
        if self.scan.peek() == Token::OpenParen {
            let start = self.scan.offset();
            let numerator = self.scan.parenthesised(|scan| scan.integer("a probability"))?;
            if Probability(numerator) > Probability::CERTAIN {
                return Err(self.scan.error_from(start, "a probability is at most 0x80000000"));
            }
            successor.probability = Some(Probability(numerator));
        }
        self.function[from].successors.push(successor);
        Ok(())
    }

    fn block_live_in(&mut self, block: BlockId) -> Result<(), ParseError> {
        let mut live_in = BlockLiveIn::from(self.phys_reg()?);
        if self.scan.eat(Token::Colon) {
            live_in.lanes = self.scan.integer("a lane mask")?;
        }
        self.function[block].live_ins.push(live_in);
        Ok(())
    }
}
