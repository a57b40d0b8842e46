//! Which cell is taken at which point, and by whom.
//!
//! A bit for each cell and point makes the common question, whether a span is free, a matter of a
//! word or two. The owner is only recorded at *marks*: where a span starts, and where it enters
//! another word.

use super::PieceId;
use crate::point::{Point, Span};
use crate::registers::Cell;

#[derive(Clone, Copy, Debug, Default)]
struct Word {
    busy: u64,
    /// Taken by a physical register that the function names.
    fixed: u64,
    marks: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Matrix {
    words: Vec<Word>,
    /// The number of words for each cell.
    stride: usize,
    /// For each bit of `words`. Only entries at marks mean anything, so it is never cleared.
    owners: Vec<PieceId>,
}

impl Matrix {
    pub(super) fn reset(&mut self, cells: usize, end: Point) {
        self.stride = end as usize / 64 + 1;
        self.words.clear();
        self.words.resize(cells * self.stride, Word::default());
        if self.owners.len() < 64 * self.words.len() {
            // Zeroed memory costs nothing until it is touched.
            self.owners = vec![0; 64 * self.words.len()];
        }
    }

    /// The words of a span that is not empty, each with its bits.
    #[inline]
    fn bits(&self, cell: Cell, span: Span) -> impl Iterator<Item = (usize, u64)> + use<> {
        let (row, first, last) =
            (usize::from(cell) * self.stride, span.start / 64, (span.end - 1) / 64);
        (first..last + 1).map(move |word| {
            let from = if word == first { u64::MAX << (span.start % 64) } else { u64::MAX };
            let to = if word == last { u64::MAX >> (63 - (span.end - 1) % 64) } else { u64::MAX };
            (row + word as usize, from & to)
        })
    }

    pub(super) fn fix(&mut self, cell: Cell, span: Span) {
        for (at, bits) in self.bits(cell, span) {
            self.words[at].busy |= bits;
            self.words[at].fixed |= bits;
        }
    }

    #[inline]
    pub(super) fn occupy(&mut self, cell: Cell, span: Span, owner: PieceId) {
        for (at, bits) in self.bits(cell, span) {
            self.words[at].busy |= bits;
            self.words[at].marks |= 1 << bits.trailing_zeros();
            self.owners[64 * at + bits.trailing_zeros() as usize] = owner;
        }
    }

    pub(super) fn vacate(&mut self, cell: Cell, span: Span) {
        for (at, bits) in self.bits(cell, span) {
            self.words[at].busy &= !bits;
            self.words[at].marks &= !bits;
        }
    }

    #[inline]
    pub(super) fn is_free(&self, cell: Cell, span: Span) -> bool {
        self.bits(cell, span).all(|(at, bits)| self.words[at].busy & bits == 0)
    }

    /// Whether nothing in the span is fixed, and `accept` holds for each owner. An owner may be
    /// shown more than once.
    #[inline]
    pub(super) fn all_owners(
        &self,
        cell: Cell,
        span: Span,
        mut accept: impl FnMut(PieceId) -> bool,
    ) -> bool {
        for (at, bits) in self.bits(cell, span) {
            let Word { busy, fixed, marks } = self.words[at];
            if fixed & bits != 0 {
                return false;
            }
            let mut found = marks & bits;
            let first = 1 << bits.trailing_zeros();
            if busy & !marks & first != 0 {
                found |= 1 << (marks & (first - 1)).ilog2();
            }
            while found != 0 {
                if !accept(self.owners[64 * at + found.trailing_zeros() as usize]) {
                    return false;
                }
                found &= found - 1;
            }
        }
        true
    }
}
