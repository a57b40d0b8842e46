//! The ids of a machine's parts.
//!
//! An id has its number in its low half, and its machine's [`Stamp`] in its high half. So one
//! machine's ids never equal another's, and a machine knows its own.

use std::fmt;
use std::num::NonZeroU32;

use bytemuck::{CheckedBitPattern, Pod, Zeroable};

use super::Machine;

/// What all ids of one machine have in common. Its top bit is clear, as a virtual register has that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stamp(u32);

impl Stamp {
    const NUMBER_BITS: u32 = u16::BITS;
    const COUNT: usize = (1 << 15) - 1;

    /// Never the default, which is that of the standard opcodes.
    pub(super) fn from_hash(hash: usize) -> Stamp {
        Stamp(((hash % Stamp::COUNT + 1) as u32) << Stamp::NUMBER_BITS)
    }

    #[inline]
    pub(super) const fn of(bits: u32) -> Stamp {
        Stamp(bits >> Stamp::NUMBER_BITS << Stamp::NUMBER_BITS)
    }

    #[inline]
    pub(super) const fn on(self, number: u16) -> u32 {
        self.0 | number as u32
    }
}

/// Ids whose low half is their number.
macro_rules! plain_ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// For generated constants.
            #[doc(hidden)]
            #[inline]
            pub const fn from_bits(bits: u32) -> Self {
                Self(bits)
            }

            #[inline]
            pub(crate) const fn bits(self) -> u32 {
                self.0
            }

            /// A dense number, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as u16 as usize
            }
        }

        debug_as_index!($name);
    )*};
}

/// Ids whose low half is their number plus `$bias`, so that zero can stand for `None`.
macro_rules! nonzero_ids {
    ($($(#[$doc:meta])* $name:ident + $bias:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, CheckedBitPattern)]
        #[repr(transparent)]
        pub struct $name(NonZeroU32);

        impl $name {
            /// For generated constants.
            #[doc(hidden)]
            #[inline]
            pub const fn from_bits(bits: u32) -> Self {
                match NonZeroU32::new(bits) {
                    Some(bits) => Self(bits),
                    None => Self(NonZeroU32::MAX),
                }
            }

            #[inline]
            pub(crate) const fn bits(self) -> u32 {
                self.0.get()
            }

            /// LLVM's number for it. Dense, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                (self.raw() as usize).wrapping_sub($bias)
            }

            #[inline]
            pub(super) fn new(stamp: Stamp, index: usize) -> Self {
                Self::from_bits(stamp.on((index + $bias) as u16))
            }

            /// From the form that tables hold, with zero for none.
            #[inline]
            pub(super) fn from_raw(stamp: Stamp, raw: u16) -> Option<Self> {
                (raw != 0).then(|| Self::from_bits(stamp.on(raw)))
            }

            #[inline]
            pub(super) const fn raw(self) -> u16 {
                self.0.get() as u16
            }
        }

        debug_as_index!($name);
    )*};
}

macro_rules! debug_as_index {
    ($name:ident) => {
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    };
}

plain_ids! {
    /// A kind of instruction. Those that every machine has are constants: [`Opcode::COPY`].
    Opcode
    /// A set of registers that a call preserves.
    RegMaskId
    /// Something that a processor may have, such as `avx2`.
    Feature
}

nonzero_ids! {
    /// A physical register. Numbers start at 1.
    PhysReg + 0
    /// A way to pick a part of a register, such as `sub_32bit`. Numbers start at 1.
    SubRegIndex + 0
    /// A set of interchangeable registers. Numbers start at 0.
    RegClass + 1
}

impl Opcode {
    #[inline]
    pub(super) fn new(stamp: Stamp, index: usize) -> Opcode {
        let stamp = if index < Opcode::STANDARD_COUNT { Stamp::default() } else { stamp };
        Opcode(stamp.on(index as u16))
    }
}

impl RegMaskId {
    #[inline]
    pub(super) fn new(stamp: Stamp, index: usize) -> RegMaskId {
        RegMaskId(stamp.on(index as u16))
    }
}

impl Feature {
    #[inline]
    pub(super) fn new(stamp: Stamp, index: usize) -> Feature {
        Feature(stamp.on(index as u16))
    }
}

/// An indivisible piece of register storage. Registers overlap when they share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct RegUnit(pub(super) u16);

impl RegUnit {
    /// A dense number, for side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// For each kind of id: the one with a number, and whether one is this machine's.
macro_rules! numbered {
    ($($id:ident $what:literal $first:literal..$count:ident => $at:ident $has:ident;)*) => {
        impl Machine {$(
            #[doc = concat!("The ", $what, " with this [number](", stringify!($id), "::index).")]
            #[inline]
            pub fn $at(&self, index: usize) -> Option<$id> {
                ($first..self.$count()).contains(&index).then(|| $id::new(self.stamp, index))
            }

            #[doc = concat!("Whether the ", $what, " is one of this machine's.")]
            #[inline]
            pub fn $has(&self, id: $id) -> bool {
                self.$at(id.index()) == Some(id)
            }
        )*}
    };
}

numbered! {
    Opcode "opcode" 0..opcode_count => opcode_at has_opcode;
    PhysReg "register" 1..register_count => register_at has_register;
    RegClass "register class" 0..class_count => class_at has_class;
    SubRegIndex "sub-register index" 1..sub_reg_index_count => sub_reg_index_at has_sub_reg_index;
    RegMaskId "register mask" 0..reg_mask_count => reg_mask_at has_reg_mask;
    Feature "feature" 0..feature_count => feature_at has_feature;
}
