//! Handles into a function's tables, and register numbers.

use std::num::NonZeroU32;
use std::ops::Range;

use dagmir_core::debug::DebugId;
use dagmir_core::dense_id;

use crate::machine::PhysReg;

dense_id! {
    /// A virtual register.
    pub VReg
}
dense_id! {
    /// A basic block.
    pub BlockId
}
dense_id! {
    /// An object on the stack, fixed or not.
    pub StackSlot
}
dense_id! {
    /// An entry of the constant pool.
    pub PoolIndex
}
dense_id! {
    /// A jump table.
    pub JumpTableId
}
dense_id! {
    /// An immediate of more than 64 bits.
    pub WideId
}
dense_id! {
    /// A place in the source that a builder has named.
    pub LocationId
}
dense_id! {
    /// A piece of text that a function holds once, spelled as MIR spells it.
    pub Symbol
}

slotmap::new_key_type! {
    /// An instruction. The key stays valid while other instructions come and go.
    pub struct InstrId;
}

/// A run of entries in one of a function's flat pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Run {
    start: u32,
    len: u32,
}

impl Run {
    /// The run that covers these positions.
    #[inline]
    pub const fn new(range: Range<usize>) -> Run {
        Run { start: range.start as u32, len: range.end.saturating_sub(range.start) as u32 }
    }

    #[inline]
    pub(super) const fn at(start: usize, len: usize) -> Run {
        Run { start: start as u32, len: len as u32 }
    }

    /// Adds `items` to the end of `pool`, and returns where they lie.
    #[inline]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Run {
        let start = pool.len();
        pool.extend(items);
        Run::new(start..pool.len())
    }

    /// From its start to the end of a later run.
    #[inline]
    #[must_use]
    pub const fn through(self, last: Run) -> Run {
        Run { start: self.start, len: (last.start + last.len).saturating_sub(self.start) }
    }

    /// The same with one more entry.
    #[inline(always)]
    #[must_use]
    pub const fn longer(self) -> Run {
        Run { start: self.start, len: self.len + 1 }
    }

    /// The positions.
    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    /// The number of entries.
    #[inline]
    pub const fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are no entries.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }
}

const TOP_BIT: u32 = 1 << 31;

/// A physical register, a virtual register, or none (`$noreg`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u32);

impl Reg {
    /// `$noreg`.
    pub const NONE: Reg = Reg(0);

    /// Whether this is `$noreg`.
    #[inline]
    pub const fn is_none(self) -> bool {
        self.0 == 0
    }

    /// The register, if it is virtual.
    #[inline]
    pub const fn virt(self) -> Option<VReg> {
        if self.0 & TOP_BIT == 0 {
            return None;
        }
        Some(VReg::from_index((self.0 & !TOP_BIT) as usize))
    }

    /// Its index if it is virtual, and otherwise one past the end of any table.
    #[inline(always)]
    pub const fn virtual_index(self) -> usize {
        (self.0 ^ TOP_BIT) as usize
    }

    #[inline(always)]
    pub(super) const fn from_virtual_index(index: usize) -> Reg {
        Reg(TOP_BIT | index as u32)
    }

    /// The register, if it is physical.
    #[inline]
    pub const fn phys(self) -> Option<PhysReg> {
        if self.0 as i32 <= 0 {
            return None;
        }
        Some(PhysReg::from_bits(self.0))
    }
}

impl From<VReg> for Reg {
    #[inline]
    fn from(reg: VReg) -> Reg {
        Reg(TOP_BIT | reg.index() as u32)
    }
}

impl From<PhysReg> for Reg {
    #[inline]
    fn from(reg: PhysReg) -> Reg {
        Reg(reg.bits())
    }
}

/// What text calls a thing: a number (`%7`, `t12`), or a name held as a [`Symbol`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(NonZeroU32);

/// The two kinds of [`Label`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    /// A number.
    Number(u32),
    /// A name.
    Name(Symbol),
}

impl Label {
    /// The largest number that a label can hold.
    pub(crate) const MAX_NUMBER: u32 = (1 << 30) - 1;

    /// A numbered label. Numbers from 2³⁰ on saturate.
    #[inline]
    pub fn number(number: u32) -> Label {
        Label(NonZeroU32::MIN.saturating_add(number.min(Label::MAX_NUMBER)))
    }

    /// A named label.
    pub fn name(symbol: Symbol) -> Label {
        Label(symbol.0 | TOP_BIT)
    }

    /// The number or the name.
    #[inline]
    pub fn kind(self) -> LabelKind {
        match self.0.get() {
            bits if bits & TOP_BIT == 0 => LabelKind::Number(bits - 1),
            bits => LabelKind::Name(Symbol::from_index((bits & !TOP_BIT) as usize - 1)),
        }
    }
}

/// A metadata node, in four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata(Label);

/// The kinds of [`Metadata`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetadataKind {
    /// A node of the module: `!12`.
    Numbered(u32),
    /// A place in the source, which is written as an inline `!DILocation`.
    Location(LocationId),
    /// An inline node of a file, carried as the text after its `!`.
    Verbatim(Symbol),
}

/// Locations take the upper half of the names.
const FIRST_LOCATION: usize = 1 << 30;

impl Metadata {
    /// The node with this number. Numbers from 2³⁰ on saturate.
    pub fn numbered(number: u32) -> Metadata {
        Metadata(Label::number(number))
    }

    /// The inline node with this text after its `!`.
    pub fn verbatim(text: Symbol) -> Metadata {
        Metadata(Label::name(text))
    }

    pub(super) fn location(id: LocationId) -> Metadata {
        Metadata(Label::name(Symbol::from_index(FIRST_LOCATION + id.index())))
    }

    /// What it is.
    #[inline]
    pub fn kind(self) -> MetadataKind {
        match self.0.kind() {
            LabelKind::Number(number) => MetadataKind::Numbered(number),
            LabelKind::Name(text) => match text.index().checked_sub(FIRST_LOCATION) {
                Some(index) => MetadataKind::Location(LocationId::from_index(index)),
                None => MetadataKind::Verbatim(text),
            },
        }
    }
}

impl From<DebugId> for Metadata {
    fn from(node: DebugId) -> Metadata {
        Metadata::numbered(node.index() as u32)
    }
}
