//! The types of generic virtual registers and of memory accesses.

use std::fmt;
use std::num::NonZeroU32;

/// A type that knows only sizes: `s32`, `p0`, `<4 x s32>`, `<vscale x 2 x s64>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LowType {
    /// The type itself, or that of each lane.
    pub element: Element,
    /// The number of lanes of a vector.
    pub lanes: Option<NonZeroU32>,
    /// Whether the number of lanes is multiplied by a constant of the hardware.
    pub scalable: bool,
}

/// A [`LowType`] that is not a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// This many bits.
    Scalar(u32),
    /// A pointer into this address space.
    Pointer(u32),
}

impl LowType {
    /// `s<bits>`.
    pub const fn scalar(bits: u32) -> LowType {
        LowType { element: Element::Scalar(bits), lanes: None, scalable: false }
    }
}

impl fmt::Display for LowType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (letter, number) = match self.element {
            Element::Scalar(bits) => ('s', bits),
            Element::Pointer(address_space) => ('p', address_space),
        };
        match self.lanes {
            None => write!(f, "{letter}{number}"),
            Some(lanes) if self.scalable => write!(f, "<vscale x {lanes} x {letter}{number}>"),
            Some(lanes) => write!(f, "<{lanes} x {letter}{number}>"),
        }
    }
}
