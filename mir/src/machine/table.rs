//! The flat containers that a machine is made of.

use std::borrow::Cow;
use std::hash::Hash;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::PhysReg;
use super::image::stored;

/// Owned after parsing, borrowed from an image otherwise.
pub(super) type Table<T> = Cow<'static, [T]>;

/// A stretch of some table.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stretch {
    start: u32,
    len: u32,
}

impl Stretch {
    pub(super) fn append<T: Clone>(table: &mut Table<T>, items: &[T]) -> Stretch {
        let start = table.len() as u32;
        table.to_mut().extend_from_slice(items);
        Stretch { start, len: items.len() as u32 }
    }

    #[inline]
    pub(super) fn of<T>(self, table: &[T]) -> &[T] {
        &table[self.start as usize..][..self.len()]
    }

    #[inline]
    pub(super) fn len(self) -> usize {
        self.len as usize
    }

    pub(super) fn start(self) -> u32 {
        self.start
    }
}

/// Appends to a table so that equal lists share their place.
#[derive(Default)]
pub(super) struct Interner<T>(FxHashMap<Box<[T]>, Stretch>);

impl<T: Clone + Eq + Hash> Interner<T> {
    pub(super) fn intern(&mut self, table: &mut Table<T>, items: &[T]) -> Stretch {
        let known = self.0.get(items).copied();
        known
            .unwrap_or_else(|| *self.0.entry(items.into()).or_insert(Stretch::append(table, items)))
    }
}

/// Registers are stored as their bits, so that loading an image need not look at them.
pub(super) type RegisterTable = Table<u32>;

#[inline]
pub(super) fn as_registers(bits: &[u32]) -> &[PhysReg] {
    bytemuck::checked::cast_slice(bits)
}

/// The bits of registers that have these numbers, and no stamp yet.
pub(super) fn unstamped(numbers: &[u16]) -> Vec<u32> {
    numbers.iter().copied().map(u32::from).collect()
}

stored! {
    /// Bit sets of equal length.
    pub(super) struct BitRows {
        words_per_row: usize,
        words: Table<u64>,
    }
}

impl BitRows {
    pub(super) fn new(rows: usize, columns: usize) -> BitRows {
        let words_per_row = columns.div_ceil(64).max(1);
        BitRows { words_per_row, words: vec![0; rows * words_per_row].into() }
    }

    pub(super) fn len(&self) -> usize {
        self.words.len() / self.words_per_row
    }

    #[inline]
    pub(super) fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.words_per_row..][..self.words_per_row]
    }

    #[inline]
    pub(super) fn get(&self, row: usize, column: usize) -> bool {
        self.words[row * self.words_per_row + column / 64] >> (column % 64) & 1 != 0
    }

    pub(super) fn set(&mut self, row: usize, column: usize) {
        self.words.to_mut()[row * self.words_per_row + column / 64] |= 1 << (column % 64);
    }

    pub(super) fn unset(&mut self, row: usize, column: usize) {
        self.words.to_mut()[row * self.words_per_row + column / 64] &= !(1 << (column % 64));
    }

    pub(super) fn push(&mut self, row: &[u64]) {
        self.words.to_mut().extend_from_slice(row);
    }
}

/// The positions of the set bits, rising.
pub(super) fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(at, &word)| {
        std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)))
            .take_while(|&rest| rest != 0)
            .map(move |rest| at * 64 + rest.trailing_zeros() as usize)
    })
}

/// The lowest bit that is set in both.
#[inline]
pub(super) fn first_common(a: &[u64], b: &[u64]) -> Option<usize> {
    let (at, common) = a.iter().zip(b).map(|(a, b)| a & b).enumerate().find(|pair| pair.1 != 0)?;
    Some(at * 64 + common.trailing_zeros() as usize)
}
