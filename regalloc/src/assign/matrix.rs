//! Which cell is taken at which point, and by whom.
//!
//! A bit for each cell and point makes the common question, whether a span is free, a matter of a
//! word or two. The owner is only recorded at *marks*: where a span starts, and where it enters
//! another word.
//!
//! A large function has further *levels*, each with a bit for each word of the one below. The middle
//! of a long span is recorded there and only there, so that no span takes more than a few words.

use super::PieceId;
use crate::point::{Point, Span};
use crate::registers::Cell;

/// A function of up to this many words has one level.
const FLAT: usize = 1024;
/// A span of up to this many words stays on its level.
const SHORT: u32 = 8;

#[derive(Clone, Copy, Debug, Default)]
struct Word {
    busy: u64,
    /// Taken by a physical register that the function names.
    fixed: u64,
    marks: u64,
    /// Something is taken in this word of the level below.
    below: u64,
    /// The place of its owners in their list, once it has had a mark.
    owners: Option<u32>,
}

/// Some bits of one word of a cell's row.
#[derive(Clone, Copy)]
struct Part {
    level: usize,
    word: u32,
    bits: u64,
}

impl Part {
    /// The bit that stands for this word.
    #[inline]
    fn above(self) -> Part {
        Part { level: self.level + 1, word: self.word / 64, bits: 1 << (self.word % 64) }
    }
}

#[derive(Debug)]
pub(super) struct Matrix {
    words: Vec<Word>,
    /// The number of words for each cell.
    stride: usize,
    /// Where each level starts in a cell's row.
    levels: Vec<usize>,
    /// For each bit of a word. Only entries at marks mean anything, and most words have none.
    owners: Vec<[PieceId; 64]>,
}

impl Matrix {
    pub(super) fn new(cells: usize, end: Point) -> Matrix {
        let mut length = end as usize / 64 + 1;
        let (mut levels, mut stride) = (vec![0], length);
        while stride > FLAT && length > SHORT as usize {
            length = length.div_ceil(64);
            levels.push(stride);
            stride += length;
        }
        Matrix { words: vec![Word::default(); cells * stride], stride, levels, owners: Vec::new() }
    }

    #[inline]
    fn at(&self, cell: Cell, part: Part) -> usize {
        let start = if part.level == 0 { 0 } else { self.levels[part.level] };
        usize::from(cell) * self.stride + start + part.word as usize
    }

    /// The bits on all higher levels that stand for a part's word.
    #[inline]
    fn all_above(&self, mut part: Part) -> impl Iterator<Item = Part> + use<> {
        (part.level + 1..self.levels.len()).map(move |_| {
            part = part.above();
            part
        })
    }

    /// Brings the levels above a part up to date.
    #[inline]
    fn summarize(&mut self, cell: Cell, part: Part) {
        let mut lower = self.at(cell, part);
        for part in self.all_above(part) {
            let (Word { busy, below, .. }, at) = (self.words[lower], self.at(cell, part));
            self.words[at].below &= !part.bits;
            self.words[at].below |= if busy | below == 0 { 0 } else { part.bits };
            lower = at;
        }
    }

    #[inline]
    fn change(&mut self, cell: Cell, span: Span, change: impl Fn(&mut Matrix, usize, u64)) {
        if self.levels.len() == 1 {
            return words(0, span).for_each(|part| change(self, self.at(cell, part), part.bits));
        }
        all_parts(self.levels.len(), span, |part| {
            change(self, self.at(cell, part), part.bits);
            self.summarize(cell, part);
            true
        });
    }

    pub(super) fn fix(&mut self, cell: Cell, span: Span) {
        self.change(cell, span, |matrix, at, bits| {
            matrix.words[at].busy |= bits;
            matrix.words[at].fixed |= bits;
        });
    }

    #[inline]
    pub(super) fn occupy(&mut self, cell: Cell, span: Span, owner: PieceId) {
        self.change(cell, span, |matrix, at, bits| {
            let (word, owners) = (&mut matrix.words[at], &mut matrix.owners);
            word.busy |= bits;
            word.marks |= 1 << bits.trailing_zeros();
            let place = word.owners.get_or_insert_with(|| {
                owners.push([0; 64]);
                owners.len() as u32 - 1
            });
            owners[*place as usize][bits.trailing_zeros() as usize] = owner;
        });
    }

    /// The span must be one that was occupied.
    pub(super) fn vacate(&mut self, cell: Cell, span: Span) {
        self.change(cell, span, |matrix, at, bits| {
            matrix.words[at].busy &= !bits;
            matrix.words[at].marks &= !bits;
        });
    }

    #[inline]
    pub(super) fn is_free(&self, cell: Cell, span: Span) -> bool {
        let word = |part| &self.words[self.at(cell, part)];
        if self.levels.len() == 1 {
            return words(0, span).all(|part| word(part).busy & part.bits == 0);
        }
        all_parts(self.levels.len(), span, |part| {
            (word(part).busy | word(part).below) & part.bits == 0
                && self.all_above(part).all(|part| word(part).busy & part.bits == 0)
        })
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
        if self.levels.len() == 1 {
            return words(0, span).all(|part| self.all_owners_of(cell, part, &mut accept));
        }
        all_parts(self.levels.len(), span, |part| {
            self.all_above(part).all(|part| self.all_owners_of(cell, part, &mut accept))
                && self.all_owners_within(cell, part, &mut accept)
        })
    }

    /// On the part's level and those below it.
    fn all_owners_within(
        &self,
        cell: Cell,
        part: Part,
        accept: &mut impl FnMut(PieceId) -> bool,
    ) -> bool {
        let lower =
            |bit| Part { level: part.level - 1, word: 64 * part.word + bit, bits: u64::MAX };
        let mut below = ones(self.words[self.at(cell, part)].below & part.bits);
        self.all_owners_of(cell, part, accept)
            && below.all(|bit| self.all_owners_within(cell, lower(bit), accept))
    }

    /// On the part's own level.
    #[inline(always)]
    fn all_owners_of(
        &self,
        cell: Cell,
        part: Part,
        accept: &mut impl FnMut(PieceId) -> bool,
    ) -> bool {
        let at = self.at(cell, part);
        let Word { busy, fixed, marks, .. } = self.words[at];
        if fixed & part.bits != 0 {
            return false;
        }
        let mut found = marks & part.bits;
        let first = 1 << part.bits.trailing_zeros();
        if busy & !marks & first != 0 {
            found |= 1 << (marks & (first - 1)).ilog2();
        }
        let Some(place) = self.words[at].owners else { return true };
        ones(found).all(|bit| accept(self.owners[place as usize][bit as usize]))
    }
}

/// Whether `holds` is true for all parts of a span that is not empty.
#[cold]
#[inline(never)]
fn all_parts(levels: usize, mut span: Span, mut holds: impl FnMut(Part) -> bool) -> bool {
    let mut level = 0;
    loop {
        let (first, last) = (span.start / 64, (span.end - 1) / 64);
        let mut all = words(level, span);
        if level + 1 == levels || last - first < SHORT {
            return all.all(holds);
        } else if ![all.next(), all.next_back()].into_iter().flatten().all(&mut holds) {
            return false;
        }
        (level, span) = (level + 1, Span::new(first + 1, last));
    }
}

/// The words of a span on one level, each with its bits.
#[inline]
fn words(level: usize, span: Span) -> impl DoubleEndedIterator<Item = Part> {
    let (first, last) = (span.start / 64, (span.end - 1) / 64);
    (first..last + 1).map(move |word| {
        let from = if word == first { u64::MAX << (span.start % 64) } else { u64::MAX };
        let to = if word == last { u64::MAX >> (63 - (span.end - 1) % 64) } else { u64::MAX };
        Part { level, word, bits: from & to }
    })
}

/// The numbers of the bits that are set.
#[inline]
fn ones(mut bits: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then_some(bits.trailing_zeros());
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
