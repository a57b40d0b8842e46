//! Where the parts of a function stood in the text that it was read from.

use std::ops::Range;

use memchr::memchr_iter;
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use crate::{BlockId, InstrId};

/// A stretch of a text file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceLine {
    /// The line on which it starts, counted from 1.
    pub number: usize,
    /// Its bytes.
    pub span: Range<usize>,
}

/// The places of a function's name, block labels and instructions.
#[derive(Clone, Debug)]
pub struct SourceLines {
    function: SourceLine,
    blocks: FxHashMap<BlockId, SourceLine>,
    instrs: SecondaryMap<InstrId, SourceLine>,
    /// The offset that was last looked at, with its line.
    cursor: (usize, usize),
}

impl SourceLines {
    /// The place of `instr`, or else that of `block`, or else that of the function's name.
    pub fn find(&self, block: Option<BlockId>, instr: Option<InstrId>) -> &SourceLine {
        let instr = instr.and_then(|id| self.instrs.get(id));
        instr.or_else(|| self.blocks.get(&block?)).unwrap_or(&self.function)
    }

    /// For a function that starts at `offset`, on line `line`.
    pub(super) fn new(offset: usize, line: usize) -> SourceLines {
        let (function, blocks, instrs) = Default::default();
        SourceLines { function, blocks, instrs, cursor: (offset, line) }
    }

    pub(super) fn note_function(&mut self, source: &str, span: Range<usize>) {
        self.function = self.locate(source, span);
    }

    pub(super) fn note_block(&mut self, source: &str, span: Range<usize>, block: BlockId) {
        let line = self.locate(source, span);
        self.blocks.insert(block, line);
    }

    pub(super) fn note_instr(&mut self, source: &str, span: Range<usize>, id: InstrId) {
        let line = self.locate(source, span);
        self.instrs.insert(id, line);
    }

    fn locate(&mut self, source: &str, span: Range<usize>) -> SourceLine {
        let line_feeds = |range| memchr_iter(b'\n', &source.as_bytes()[range]).count();
        let number = match self.cursor {
            (offset, line) if offset <= span.start => line + line_feeds(offset..span.start),
            (offset, line) => line - line_feeds(span.start..offset),
        };
        self.cursor = (span.start, number);
        SourceLine { number, span }
    }
}

/// As `str::lines`, which takes twice as long over a large IR module.
pub(super) fn of(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let line;
        (line, text) = text.split_at(end);
        (end > 0).then(|| line.trim_end_matches(['\n', '\r']))
    })
}
