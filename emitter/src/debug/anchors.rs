//! For each source order, where the first instruction that stands for it is.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;

use dagmir_mir::InstrId;

const WORD: usize = u64::BITS as usize;
/// The orders that have a place in a table, which are nearly all that real blocks have.
const LOW: usize = 8 * WORD;

/// An anchor is known by the instruction that it came after, if any in its block.
pub(super) type After = Option<InstrId>;

/// Order zero stands for none. It counts as anchored from the start, and is never asked for.
pub(super) struct Anchors {
    /// The entry for zero takes the writes that are not wanted.
    low: Box<[After; LOW]>,
    bits: [Word; LOW / WORD],
    /// The other orders, each with whether a node has anchored it.
    high: BTreeMap<u32, (After, bool)>,
}

/// A bit for each of some low orders.
#[derive(Clone, Copy, Default)]
struct Word {
    anchored: u64,
    by_nodes: u64,
}

impl Default for Anchors {
    fn default() -> Anchors {
        Anchors { low: Box::new([None; LOW]), bits: Default::default(), high: BTreeMap::new() }
    }
}

impl Anchors {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.bits = Default::default();
        self.bits[0] = Word { anchored: 1, by_nodes: 1 };
        if !self.high.is_empty() {
            self.high.clear();
        }
    }

    /// Anchors a node's order, if the node has become an instruction. Says whether it is the first
    /// that could. None of this can be predicted, so it takes no branch.
    #[inline(always)]
    pub(super) fn add_node(&mut self, order: u32, after: After, has_instr: bool) -> bool {
        let order = order as usize;
        let Some(Word { anchored, by_nodes }) = self.bits.get_mut(order / WORD) else {
            return self.add_high(order as u32, after, has_instr);
        };
        let bit = 1 << (order % WORD);
        let (is_first, kept) = (*by_nodes & bit == 0, u64::from(has_instr) << (order % WORD));
        self.low[select_unpredictable(*anchored & bit == 0, order, 0)] = after;
        (*anchored, *by_nodes) = (*anchored | kept, *by_nodes | kept);
        is_first
    }

    #[cold]
    fn add_high(&mut self, order: u32, after: After, has_instr: bool) -> bool {
        match has_instr {
            true => {
                !std::mem::replace(&mut self.high.entry(order).or_insert((after, false)).1, true)
            }
            false => self.high.get(&order).is_none_or(|&(_, by_node)| !by_node),
        }
    }

    /// Anchors the order of a debug value that follows its node.
    #[inline]
    pub(super) fn add_value(&mut self, order: u32, after: After) {
        let Some(Word { anchored, .. }) = self.bits.get_mut(order as usize / WORD) else {
            self.high.entry(order).or_insert((after, false));
            return;
        };
        let bit = 1 << (order as usize % WORD);
        if *anchored & bit == 0 {
            (self.low[order as usize], *anchored) = (after, *anchored | bit);
        }
    }

    /// The lowest order above `order` that has an anchor.
    #[inline]
    pub(super) fn next(&self, order: u32) -> Option<(u32, After)> {
        let mut above = !1 << (order as usize % WORD);
        for (&Word { anchored, .. }, word) in self.bits.iter().zip(0..).skip(order as usize / WORD)
        {
            let found = anchored & std::mem::replace(&mut above, u64::MAX);
            if found != 0 {
                let next = word * u64::BITS + found.trailing_zeros();
                return Some((next, self.low[next as usize]));
            }
        }
        self.high.range(order.checked_add(1)?..).next().map(|(&next, &(after, _))| (next, after))
    }
}
