//! Numbers for the places in a function.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{BlockId, Function, InstrFlags, InstrId};
use slotmap::SecondaryMap;

/// The four moments of an instruction, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstrPosition {
    /// Before it, or at the start of a block: `B`.
    Block,
    /// When early-clobber defs are written: `e`.
    EarlyClobber,
    /// When uses are read and other defs are written: `r`.
    Register,
    /// When a def that nothing reads ends: `d`.
    Dead,
}

/// A moment in a function. It displays as in LLVM, which counts 16 for each instruction: `48r`.
///
/// Above the position lie 30 bits of fraction, for instructions that are inserted later.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotIndex(u64);

impl SlotIndex {
    #[inline]
    fn numbered(number: usize) -> SlotIndex {
        SlotIndex((number as u64) << 32)
    }

    #[inline]
    pub(crate) fn number(self) -> u32 {
        (self.0 >> 32) as u32
    }

    /// Which moment of its instruction this is.
    #[inline]
    pub fn position(self) -> InstrPosition {
        [
            InstrPosition::Block,
            InstrPosition::EarlyClobber,
            InstrPosition::Register,
            InstrPosition::Dead,
        ][self.0 as usize & 3]
    }

    /// Another moment of the same instruction.
    #[inline]
    pub fn at(self, position: InstrPosition) -> SlotIndex {
        SlotIndex(self.0 & !3 | position as u64)
    }
}

impl fmt::Display for SlotIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = (self.0 >> 2) as f64 / f64::from(1 << 26);
        write!(f, "{number}{}", ['B', 'e', 'r', 'd'][self.position() as usize])
    }
}

impl fmt::Debug for SlotIndex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The index of every block and instruction. Debug instructions have none, and the members of a
/// bundle share one.
#[derive(Clone, Debug)]
pub struct SlotIndexes {
    /// What has each whole number: nothing for a block's start, or for what was removed.
    numbered: Vec<Option<InstrId>>,
    inserted: BTreeMap<SlotIndex, Option<InstrId>>,
    of_instr: SecondaryMap<InstrId, SlotIndex>,
    of_block: Vec<Range<SlotIndex>>,
    layout: Vec<BlockId>,
}

impl SlotIndexes {
    /// Numbers the function in layout order, and shows each indexed instruction to `visit`.
    #[inline]
    pub(super) fn visiting(
        function: &Function,
        mut visit: impl FnMut(BlockId, InstrId, SlotIndex),
    ) -> SlotIndexes {
        let mut numbered = Vec::with_capacity(function.instr_count() + function.block_count());
        let mut of_instr = SecondaryMap::with_capacity(function.instr_count());
        let mut of_block = vec![Range::default(); function.block_count()];
        for &block in function.layout() {
            let start = SlotIndex::numbered(numbered.len());
            numbered.push(None);
            for id in function.instrs(block) {
                let instr = &function[id];
                if instr.is_debug() || instr.opcode == Opcode::PSEUDO_PROBE {
                    continue;
                }
                if !instr.flags.contains(InstrFlags::BUNDLED) {
                    numbered.push(Some(id));
                }
                let index = SlotIndex::numbered(numbered.len() - 1);
                of_instr.insert(id, index);
                visit(block, id, index);
            }
            of_block[block.index()] = start..SlotIndex::numbered(numbered.len());
        }
        let layout = function.layout().to_vec();
        SlotIndexes { numbered, inserted: BTreeMap::new(), of_instr, of_block, layout }
    }

    /// The [`InstrPosition::Block`] moment of an instruction.
    #[inline]
    pub fn of(&self, id: InstrId) -> Option<SlotIndex> {
        self.of_instr.get(id).copied()
    }

    /// The moments of a block. Its end is the start of the next.
    #[inline]
    pub fn of_block(&self, block: BlockId) -> Range<SlotIndex> {
        self.of_block[block.index()].clone()
    }

    /// The instruction that `index` is a moment of.
    #[inline]
    pub fn instr_at(&self, index: SlotIndex) -> Option<InstrId> {
        match index.at(InstrPosition::Block) {
            base if base.0 as u32 == 0 => *self.numbered.get(base.number() as usize)?,
            base => *self.inserted.get(&base)?,
        }
    }

    /// The block that holds `index`.
    pub(crate) fn block_at(&self, index: SlotIndex) -> Option<BlockId> {
        self.blocks_from(index).first().copied()
    }

    /// The blocks that end after `index`, in layout order.
    pub(super) fn blocks_from(&self, index: SlotIndex) -> &[BlockId] {
        &self.layout[self.place_at(index)..]
    }

    pub(super) fn layout(&self) -> &[BlockId] {
        &self.layout
    }

    /// The place in the layout of the block that holds `index`.
    pub(super) fn place_at(&self, index: SlotIndex) -> usize {
        self.layout.partition_point(|&block| self.of_block(block).end <= index)
    }

    pub(crate) fn numbered_instrs(&self) -> &[Option<InstrId>] {
        &self.numbered
    }

    /// Gives `id` the index halfway between `after` and the next one, if those are far enough apart.
    pub(super) fn insert(&mut self, id: InstrId, after: SlotIndex) -> Option<SlotIndex> {
        let whole = SlotIndex::numbered(after.number() as usize + 1);
        let next = self.inserted.range(after.at(InstrPosition::Dead)..whole).next();
        let index = SlotIndex(after.0.midpoint(next.map_or(whole, |(&next, _)| next).0) & !3);
        (index > after).then(|| {
            self.inserted.insert(index, Some(id));
            self.of_instr.insert(id, index);
            index
        })
    }

    /// The index stays taken, since ranges may still name it.
    pub(super) fn remove(&mut self, id: InstrId) {
        let Some(index) = self.of_instr.remove(id) else { return };
        let whole = &mut self.numbered[index.number() as usize];
        self.inserted.get_mut(&index).unwrap_or(whole).take_if(|holder| *holder == id);
    }

    /// Gives whole numbers to the inserted instructions, and returns how to update an index.
    pub(super) fn respace(&mut self) -> impl Fn(SlotIndex) -> SlotIndex + use<> {
        let inserted = std::mem::take(&mut self.inserted);
        let keys: Vec<_> = inserted.keys().copied().collect();
        let moved = move |index: SlotIndex| {
            let before = keys.partition_point(|&key| key <= index);
            SlotIndex::numbered(index.number() as usize + before).at(index.position())
        };
        let mut numbered = vec![None; self.numbered.len() + inserted.len()];
        let whole = (0..).map(SlotIndex::numbered).zip(self.numbered.iter().copied());
        whole.chain(inserted).for_each(|(old, id)| numbered[moved(old).number() as usize] = id);
        self.numbered = numbered;
        self.of_instr.values_mut().for_each(|index| *index = moved(*index));
        self.of_block.iter_mut().for_each(|range| *range = moved(range.start)..moved(range.end));
        moved
    }
}
