//! Where a register holds which value.

use std::fmt;

use smallvec::SmallVec;

use super::{InstrPosition, SlotIndex};

/// The number of one of a range's values.
pub type ValueNumber = u32;

/// A stretch in which a register holds one value. It includes its start, and not its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// A def, or the start of a block.
    pub start: SlotIndex,
    /// The last read, the end of a block, or the [`InstrPosition::Dead`] of a def that is not read.
    pub end: SlotIndex,
    /// The value.
    pub value: ValueNumber,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    /// An instruction writes it.
    Def(SlotIndex),
    /// Other values meet at the start of a block.
    Phi(SlotIndex),
    /// It no longer exists. It is kept so that the others keep their numbers.
    Unused,
}

impl ValueDef {
    pub(super) fn defined_at(index: SlotIndex) -> ValueDef {
        if index.position() == InstrPosition::Block {
            ValueDef::Phi(index)
        } else {
            ValueDef::Def(index)
        }
    }

    /// The moment from which it exists.
    pub fn start(self) -> Option<SlotIndex> {
        match self {
            ValueDef::Def(index) | ValueDef::Phi(index) => Some(index),
            ValueDef::Unused => None,
        }
    }
}

/// The segments and values of a register, or of some of its lanes. It displays as in LLVM:
/// `[16r,64r:0)[80B,96r:0) 0@16r`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LiveRange {
    pub(crate) segments: SmallVec<[Segment; 2]>,
    pub(super) values: SmallVec<[ValueDef; 2]>,
}

impl LiveRange {
    /// The segments, in order.
    #[inline]
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The values, by number.
    #[inline]
    pub fn values(&self) -> &[ValueDef] {
        &self.values
    }

    /// The segment that holds `index`.
    #[inline]
    pub(crate) fn segment_at(&self, index: SlotIndex) -> Option<&Segment> {
        let first = self.segments.partition_point(|segment| segment.end <= index);
        self.segments.get(first).filter(|segment| segment.start <= index)
    }

    /// The value that the register holds at `index`.
    #[inline]
    pub fn value_at(&self, index: SlotIndex) -> Option<ValueNumber> {
        self.segment_at(index).map(|segment| segment.value)
    }

    /// The value that it holds just before `index`, which is what a read there sees.
    #[inline]
    pub fn value_before(&self, index: SlotIndex) -> Option<ValueNumber> {
        let first = self.segments.partition_point(|segment| segment.end < index);
        self.segments.get(first).filter(|segment| segment.start < index).map(|found| found.value)
    }

    /// Whether both hold a value at some moment.
    pub fn overlaps(&self, other: &LiveRange) -> bool {
        let (few, many) = match self.segments.len() <= other.segments.len() {
            true => (&self.segments, &other.segments),
            false => (&other.segments, &self.segments),
        };
        few.iter().any(|one| {
            let first = many.partition_point(|segment| segment.end <= one.start);
            many.get(first).is_some_and(|segment| segment.start < one.end)
        })
    }

    /// The defs that nothing reads.
    pub(crate) fn dead_defs(&self) -> impl Iterator<Item = SlotIndex> {
        let is_dead = |segment: &&Segment| {
            segment.start.position() != InstrPosition::Block
                && segment.end == segment.start.at(InstrPosition::Dead)
        };
        self.segments.iter().filter(is_dead).map(|segment| segment.start)
    }
}

impl fmt::Display for LiveRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.segments.is_empty() {
            f.write_str("EMPTY")?;
        }
        for Segment { start, end, value } in &self.segments {
            write!(f, "[{start},{end}:{value})")?;
        }
        self.values.iter().enumerate().try_for_each(|(number, value)| match value {
            ValueDef::Def(index) => write!(f, " {number}@{index}"),
            ValueDef::Phi(index) => write!(f, " {number}@{index}-phi"),
            ValueDef::Unused => write!(f, " {number}@x"),
        })
    }
}

/// The liveness of a virtual register.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LiveInterval {
    /// Where any of it is live.
    pub range: LiveRange,
    /// Where each group of its lanes is, if those are tracked and it is used in parts.
    pub parts: Vec<(u64, LiveRange)>,
}

impl LiveInterval {
    pub(super) fn ranges_mut(&mut self) -> impl Iterator<Item = &mut LiveRange> {
        std::iter::once(&mut self.range).chain(self.parts.iter_mut().map(|(_, range)| range))
    }
}

impl fmt::Display for LiveInterval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.range.fmt(f)?;
        self.parts.iter().try_for_each(|(lanes, range)| write!(f, "  L{lanes:016X} {range}"))
    }
}
