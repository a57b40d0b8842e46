//! Block headers, and references to blocks.

use std::ops::Range;

use memchr::memmem;

use super::{Reader, number_and_suffix};
use crate::text::{ParseError, ParseErrorKind, Token, lines, quote, spell, unquote};
use crate::{BlockFlags, BlockId, BlockLiveIn, Probability, Successor, Symbol};

/// Attributes of the form `word value` that are carried as text.
const VERBATIM_ATTRIBUTES: [&str; 2] = ["bbsections", "bb_id"];

impl<'s> Reader<'s> {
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
        let name = name.map(|name| self.whole_block_name(span.end - name.len()..span.end));
        self.function[block].ir_block = name.map(|name| self.function.intern(&spell(name)));
        if self.scan.peek() == Token::OpenParen {
            self.block_attributes(block)?;
        }
        self.scan.expect_word(":")?;
        self.scan.skip_blank_lines();
        let mut lists_successors = false;
        loop {
            lists_successors |= self.scan.text() == "successors";
            let earlier = self.function[block].successors.len();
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
            if self.is_mir && self.function[block].successors.len() > earlier {
                complete_weights(&mut self.function[block].successors, earlier);
            }
        }
    }

    /// LLVM writes any name bare, so it may go on after the token that holds the bytes `start`.
    fn whole_block_name(&mut self, start: Range<usize>) -> &'s str {
        let source = self.scan.source();
        let usual = &source[start.clone()];
        if !self.is_mir || source[start.end..].starts_with(":\n") {
            return usual;
        }
        let line = lines::of(&source[start.start..]).next().unwrap_or_default();
        let Some(header) = line.strip_suffix(':') else { return usual };
        let is_attribute = |text: &str| {
            let word = text.split([' ', ',', ')']).next().unwrap_or_default();
            word.starts_with("%ir-block.")
                || word == "ir-block-address-taken"
                || BlockFlags::from_word(word).is_some()
                || VERBATIM_ATTRIBUTES.contains(&word)
        };
        let attributes = header.match_indices(" (").find(|(at, _)| is_attribute(&header[at + 2..]));
        let name = attributes.map_or(header, |(at, _)| &header[..at]);
        // Only the IR tells such a name from a misspelled attribute, or from a comment.
        let rest = name.get(usual.len()..).unwrap_or_default().trim_start();
        let before = &source.as_bytes()[..start.start];
        let is_label = || memmem::find(before, (quote(name) + ":").as_bytes()).is_some();
        if name == usual || (rest.is_empty() || rest.starts_with(['(', ':'])) && !is_label() {
            return usual;
        }
        self.scan.seek(start.start + name.len());
        name
    }

    fn block_attributes(&mut self, block: BlockId) -> Result<(), ParseError> {
        let mut verbatim = Vec::new();
        self.parenthesised_list(|reader| {
            let word = reader.scan.text();
            if reader.scan.peek() == Token::Percent {
                reader.function[block].ir_block = Some(reader.ir_block()?);
            } else if reader.scan.eat_word("ir-block-address-taken") {
                reader.function[block].ir_address_taken = Some(reader.taken_block(block)?);
            } else if let Some(flag) = BlockFlags::from_word(word) {
                reader.function[block].flags |= flag;
                reader.scan.bump();
            } else if reader.scan.eat_word("personality") {
                let handler = reader.handler()?;
                reader.function.set_handler(block, handler);
            } else if reader.scan.eat_word("align") {
                reader.function[block].alignment_log2 = reader.alignment()?.trailing_zeros() as u8;
            } else if reader.scan.eat_word("call-frame-size") {
                reader.function[block].call_frame_size = reader.scan.integer("a size")?;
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

    /// Mostly this is the block's own name again, which LLVM writes bare here too.
    fn taken_block(&mut self, of: BlockId) -> Result<Symbol, ParseError> {
        let rest = self.scan.source()[self.scan.offset()..].strip_prefix("%ir-block.");
        if let Some(own) = self.function[of].ir_block
            && let Ok(name) = unquote(&self.function[own])
            && let Some(after) = rest.and_then(|rest| rest.strip_prefix(&*name))
            && after.starts_with([',', ')'])
        {
            self.scan.seek(self.scan.source().len() - after.len());
            return Ok(own);
        }
        self.ir_block()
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
            // MIR's are weights, which LLVM scales to their sum.
            if Probability(numerator) > Probability::CERTAIN && !self.is_mir {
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

/// In MIR, an edge without a weight has none if others have one. The `earlier` edges, of other
/// lines, have already shared out all that there is.
fn complete_weights(edges: &mut [Successor], earlier: usize) {
    let weight = |edge: &Successor| edge.probability.map_or(0, |weight| u64::from(weight.0));
    let sum: u64 = edges[..earlier].iter().map(weight).sum();
    for edge in &mut edges[..earlier] {
        let (own, sum) = if sum == 0 { (1, earlier as u64) } else { (weight(edge), sum) };
        edge.probability = Some(Probability((((own << 31) + sum / 2) / sum) as u32));
    }
    let unstated = match edges.iter().any(|edge| edge.probability.is_some()) {
        true => Probability(0),
        false if edges.len().is_power_of_two() => return,
        // Edges that were inferred have theirs rounded otherwise.
        false => Probability::ratio(1, edges.len() as u32),
    };
    edges.iter_mut().for_each(|edge| _ = edge.probability.get_or_insert(unstated));
}
