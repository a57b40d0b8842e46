//! The ids of a machine's parts.

use std::fmt;
use std::num::NonZeroU16;

use bytemuck::{CheckedBitPattern, Pod, Zeroable};

/// Ids that are stored as their index.
macro_rules! plain_ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u16);

        impl $name {
            /// The id with this number.
            ///
            /// # Panics
            /// If the number is above 65,535.
            #[inline]
            pub const fn from_index(index: usize) -> Self {
                assert!(index <= u16::MAX as usize, "id out of range");
                Self(index as u16)
            }

            /// A dense number, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

/// Ids that are stored as their index plus `$bias`, so that zero can stand for `None`.
macro_rules! nonzero_ids {
    ($($(#[$doc:meta])* $name:ident + $bias:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, CheckedBitPattern)]
        #[repr(transparent)]
        pub struct $name(NonZeroU16);

        impl $name {
            /// The id with this number.
            ///
            /// # Panics
            /// If no machine could have an id with this number.
            #[inline]
            pub const fn from_index(index: usize) -> Self {
                match NonZeroU16::new((index + $bias) as u16) {
                    Some(raw) if index + $bias < 1 << u16::BITS => Self(raw),
                    _ => panic!("id out of range"),
                }
            }

            /// LLVM's number for it. Dense, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - $bias
            }

            #[inline]
            pub(super) fn from_raw(raw: u16) -> Option<Self> {
                NonZeroU16::new(raw).map(Self)
            }

            #[inline]
            pub(super) fn raw(self) -> u16 {
                self.0.get()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    )*};
}

plain_ids! {
    /// A kind of instruction. Those that every machine has are constants: [`Opcode::COPY`].
    Opcode
    /// A set of registers that a call preserves.
    RegMaskId
    /// Something that a processor may have, such as `avx2`.
    Feature
    /// An indivisible piece of register storage. Registers overlap when they share one.
    RegUnit
}

nonzero_ids! {
    /// A physical register. Numbers start at 1.
    PhysReg + 0
    /// A way to pick a part of a register, such as `sub_32bit`. Numbers start at 1.
    SubRegIndex + 0
    /// A set of interchangeable registers. Numbers start at 0.
    RegClass + 1
}
