//! What [`Encodings`](super::Encodings) are made of. The `Debug` form of each part is the Rust
//! source that makes it.

use std::borrow::Cow;

/// The start and the length of some neighbouring items of a table.
pub type Stretch = (u32, u32);

/// In the first three, which are dense, zero is none and any other number is one too large.
#[derive(Clone)]
pub struct Tables {
    pub numbers: Cow<'static, [u16]>,
    pub dwarf_numbers: Cow<'static, [u16]>,
    pub entry_of: Cow<'static, [u16]>,
    pub entries: Cow<'static, [Entry]>,
    pub fields: Cow<'static, [Field]>,
    pub slices: Cow<'static, [Slice]>,
    pub ranges: Cow<'static, [(i64, i64)]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub bits: u64,
    pub size: u8,
    /// One for each operand.
    pub fields: Stretch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub kind: Kind,
    /// It holds the operand's distance from this.
    pub origin: i64,
    pub counts_down: bool,
    /// Whether an address goes in as its distance from the start of the instruction.
    pub is_relative: bool,
    pub list: List,
    /// The bits of that distance which the word has.
    pub used: u64,
    pub slices: Stretch,
    /// Where the distance lies, if it has no list, counts up, and goes into the word in one piece.
    pub shift: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Ignored,
    Register,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum List {
    Any,
    /// The field holds the position of the operand among these ranges.
    OneOf(Stretch),
    Except(Stretch),
}

/// Neighbouring bits of an operand, by their lowest position there and in the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub from: u8,
    pub to: u8,
    pub width: u8,
}

impl Slice {
    #[inline]
    pub(super) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }
}

#[inline]
pub(super) fn within<T>(table: &[T], (start, length): Stretch) -> &[T] {
    &table[start as usize..][..length as usize]
}
