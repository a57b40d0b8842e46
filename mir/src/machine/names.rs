//! Numbered names, with a hash table that can live in an image.

use super::image::{Stored, stored};
use super::table::{Stretch, Table};
use crate::text::UnknownName;

stored! {
    /// Distinct names, numbered from 0 in the order of their insertion.
    pub(super) struct Names {
        text: Table<u8>,
        entries: Table<Stretch>,
        /// Linear probing, at most half full. Each holds a name's number plus one, or zero.
        buckets: Table<u16>,
    }
}

impl Default for Names {
    fn default() -> Names {
        Names::empty()
    }
}

impl Names {
    /// The most names that one list can hold.
    pub(super) const LIMIT: usize = u16::MAX as usize;

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn get(&self, number: usize) -> &str {
        str::from_utf8(self.bytes(number)).unwrap_or_default()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|number| self.get(number))
    }

    #[inline]
    pub(super) fn find(&self, name: &str) -> Option<usize> {
        let mask = self.buckets.len().checked_sub(1)?;
        let mut at = hash(name.as_bytes());
        loop {
            let number = usize::from(self.buckets[at & mask]).checked_sub(1)?;
            if self.bytes(number) == name.as_bytes() {
                return Some(number);
            }
            at += 1;
        }
    }

    #[inline]
    pub(super) fn look_up(&self, what: &'static str, name: &str) -> Result<usize, UnknownName> {
        self.find(name).ok_or_else(|| UnknownName::new(what, name, self.iter()))
    }

    /// Adds a name that is not yet present, to a list that is below its limit.
    pub(super) fn push(&mut self, name: &str) -> usize {
        let number = self.len();
        self.entries.to_mut().push(Stretch::append(&mut self.text, name.as_bytes()));
        if self.len() * 2 > self.buckets.len() {
            self.buckets = vec![0; (self.len() * 2).next_power_of_two()].into();
            (0..number).for_each(|earlier| self.place(earlier));
        }
        self.place(number);
        number
    }

    fn place(&mut self, number: usize) {
        let mask = self.buckets.len() - 1;
        let mut at = hash(self.bytes(number));
        while self.buckets[at & mask] != 0 {
            at += 1;
        }
        self.buckets.to_mut()[at & mask] = number as u16 + 1;
    }

    #[inline]
    fn bytes(&self, number: usize) -> &[u8] {
        self.entries[number].of(&self.text)
    }
}

/// Not a library's hasher: a build script and its program must agree, whatever their word sizes.
#[inline]
pub(super) fn hash(name: &[u8]) -> usize {
    let mix = |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(GOLDEN_RATIO);
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let (words, tail) = name.as_chunks();
    let state = words.iter().fold(0, |state, &word| mix(state, u64::from_le_bytes(word)));
    let state = mix(state, tail.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)));
    (mix(state, 0) >> 40) as usize
}
