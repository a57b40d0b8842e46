//! A function's body: its blocks, their instructions and the bundles among those.

use rustc_hash::FxHashSet;

use super::Reader;
use crate::text::{ParseError, SourceLines, Token};
use crate::{BlockId, InstrFlags, Position, Successor};

impl Reader<'_> {
    /// Reads blocks up to the end of the text.
    pub(crate) fn body(&mut self, mut lines: Option<&mut SourceLines>) -> Result<(), ParseError> {
        let mut to_infer = None;
        self.is_mir = true;
        self.scan.skip_blank_lines();
        while self.scan.peek() != Token::End {
            let label = self.scan.span();
            let (block, lists_successors) = self.block_header_in_full()?;
            if let Some(lines) = &mut lines {
                lines.note_block(self.scan.source(), label, block);
            }
            if let Some(previous) = to_infer {
                self.infer_successors(previous, Some(block));
            }
            to_infer = (!lists_successors).then_some(block);
            self.block_instrs(block, lines.as_deref_mut())?;
        }
        if let Some(last) = to_infer {
            self.infer_successors(last, None);
        }
        Ok(())
    }

    fn block_instrs(
        &mut self,
        block: BlockId,
        mut lines: Option<&mut SourceLines>,
    ) -> Result<(), ParseError> {
        let mut open_brace = None;
        while self.scan.peek() != Token::End && !self.at_block_header() {
            if open_brace.is_some() && self.scan.eat(Token::CloseBrace) {
                open_brace = None;
                self.scan.skip_blank_lines();
                continue;
            }
            let start = self.scan.offset();
            let id = self.instr()?;
            self.function.place(id, Position::End(block));
            if let Some(lines) = &mut lines {
                lines.note_instr(self.scan.source(), self.scan.span_from(start), id);
            }
            if open_brace.is_some() {
                self.function[id].flags |= InstrFlags::BUNDLED;
            }
            if open_brace.is_none() && self.scan.peek() == Token::OpenBrace {
                open_brace = Some(self.scan.span());
                self.scan.bump();
                self.scan.skip_blank_lines();
            } else {
                self.scan.end_line()?;
            }
        }
        open_brace.map_or(Ok(()), |span| Err(self.scan.error(span, "this bundle is never closed")))
    }

    fn infer_successors(&mut self, block: BlockId, next: Option<BlockId>) {
        let mut seen = FxHashSet::default();
        let implied = self.function.implied_successors(block, next).filter(|&to| seen.insert(to));
        let successors = implied.map(|block| Successor { block, probability: None }).collect();
        self.function[block].successors = successors;
    }
}
