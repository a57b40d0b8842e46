//! A function as machine code.

use dagmir_core::Label;
use dagmir_mir::machine::Subtarget;
use dagmir_mir::{Cfi, JumpTableKind};
use object::elf::RelocationType;

/// A function as machine code, with all that it needs to be linked or loaded. Offsets count bytes
/// from its start.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// Its name.
    pub name: String,
    /// The processor that it is for.
    pub subtarget: Subtarget,
    /// Its instructions, with zeros where relocations apply.
    pub bytes: Vec<u8>,
    /// Its address must be a multiple of two to this power.
    pub alignment_log2: u8,
    /// The addresses that its instructions need, by rising offset.
    pub relocations: Vec<Relocation>,
    /// What those name outside it.
    pub symbols: Vec<Label>,
    /// Its constant pool.
    pub constants: Vec<PoolConstant>,
    /// Its jump tables.
    pub jump_tables: Vec<JumpTable>,
    /// The blocks whose address may be taken, with their offsets.
    pub labels: Vec<(Label, u32)>,
    /// The changes to the [entry's](super::EntryFrame) unwind rules, each with the offset from which
    /// it holds. None is a [`Cfi::AdjustCfaOffset`].
    pub unwind: Vec<(u32, Cfi)>,
    /// What its landing pads catch, if it has any.
    pub exceptions: Option<super::ExceptionTable>,
    pub(crate) description: crate::dwarf::Description,
}

/// A place in [`Code`] that needs an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// The place.
    pub offset: u32,
    /// How the address goes there.
    pub kind: RelocationKind,
    /// Whose address it is.
    pub referent: Referent,
    /// What is added to it.
    pub addend: i64,
}

/// How an address goes into an instruction, by the number that the processor's ELF ABI has for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// Only the sum of the address and the addend matters.
    Direct(RelocationType),
    /// It is about the symbol itself, such as its entry in the global offset table.
    Symbolic(RelocationType),
}

/// What a [`Relocation`] needs the address of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    /// One of [`Code::symbols`].
    Symbol(u32),
    /// The function's own instruction at this offset.
    Code(u32),
    /// One of [`Code::constants`].
    Constant(u32),
    /// One of [`Code::jump_tables`].
    JumpTable(u32),
}

/// Read-only data of one function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PoolConstant {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// Its alignment in bytes.
    pub alignment: u64,
}

/// A table of places in one function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct JumpTable {
    /// What its entries are. Relative ones count from the start of the table.
    pub entry: Pointer,
    /// The offsets that they stand for.
    pub destinations: Vec<u32>,
}

/// An address as data holds it, with its size in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// The address itself.
    Absolute(u8),
    /// Its distance from where it is kept.
    Relative(u8),
}

impl Pointer {
    /// The entries of this kind of jump table, unless the target decides.
    pub fn in_jump_table(kind: JumpTableKind) -> Option<Pointer> {
        match kind {
            JumpTableKind::BlockAddress => Some(Pointer::Absolute(8)),
            JumpTableKind::LabelDifference32 => Some(Pointer::Relative(4)),
            JumpTableKind::LabelDifference64 => Some(Pointer::Relative(8)),
            _ => None,
        }
    }

    /// Its size in bytes.
    pub fn size(self) -> u8 {
        let (Pointer::Absolute(size) | Pointer::Relative(size)) = self;
        size
    }
}
