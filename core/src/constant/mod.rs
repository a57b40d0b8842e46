//! Constants: numbers, and vectors and arrays of them.

mod text;

use std::fmt;

use crate::Type;

/// A constant, such as `double 1.000000e+00` or `<2 x i64> <i64 1, i64 2>`. It displays as LLVM IR
/// writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    bytes: Option<Box<[u8]>>,
    has_undefined_lane: bool,
    is_target_specific: bool,
    /// How a file wrote it, unless that follows from the rest. Only the writer looks at this.
    spelling: Option<Box<str>>,
}

impl Constant {
    /// The number of a type of at most 128 bits whose low bits are these.
    pub fn scalar(ty: Type, bits: u128) -> Option<Constant> {
        let width = ty.scalar_bits().filter(|&width| width <= u128::BITS)?;
        let bytes = (bits & u128::MAX >> (u128::BITS - width)).to_le_bytes();
        Some(Constant::of_bytes(ty, &bytes[..width.div_ceil(8) as usize]))
    }

    /// Reads a type and a value in IR syntax. What is no number, and no vector or array of numbers,
    /// is carried as text and has no [bytes](Constant::bytes).
    pub fn ir(text: &str) -> Constant {
        match text::read(text) {
            Some(number) if number.to_string() == text => number,
            other => {
                Constant { spelling: Some(text.into()), ..other.unwrap_or_else(Constant::opaque) }
            }
        }
    }

    /// One of a target's own, which it prints like this.
    pub fn target_specific(text: &str) -> Constant {
        Constant { is_target_specific: true, spelling: Some(text.into()), ..Constant::opaque() }
    }

    /// Its type. That of anything but a number or a vector is [`Type::Untyped`].
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// What it is in memory, lowest byte first, with zero for each undefined lane.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.bytes.as_deref()
    }

    /// Its bits, if it is a number of at most 128.
    pub fn bits(&self) -> Option<u128> {
        let bytes = self.bytes().filter(|bytes| self.ty.is_scalar() && bytes.len() <= 16)?;
        Some(bytes.iter().rev().fold(0, |high, &byte| high << 8 | u128::from(byte)))
    }

    /// Its value as signed, if it is an integer of at most 128 bits.
    pub fn signed(&self) -> Option<i128> {
        let (bits, width) = (self.bits()?, self.ty.scalar_bits().filter(|_| self.ty.is_integer())?);
        Some((bits << (u128::BITS - width)).cast_signed() >> (u128::BITS - width))
    }

    /// Whether a lane is `undef` or `poison`.
    pub fn has_undefined_lane(&self) -> bool {
        self.has_undefined_lane
    }

    /// Whether it is one of the target's own, rather than an IR constant.
    pub fn is_target_specific(&self) -> bool {
        self.is_target_specific
    }

    fn of_bytes(ty: Type, bytes: &[u8]) -> Constant {
        Constant { ty, bytes: Some(bytes.into()), ..Constant::opaque() }
    }

    fn opaque() -> Constant {
        let (bytes, has_undefined_lane, is_target_specific, spelling) = Default::default();
        Constant { ty: Type::Untyped, bytes, has_undefined_lane, is_target_specific, spelling }
    }
}

impl From<f64> for Constant {
    fn from(value: f64) -> Constant {
        Constant::of_bytes(Type::F64, &value.to_le_bytes())
    }
}

impl From<f32> for Constant {
    fn from(value: f32) -> Constant {
        Constant::of_bytes(Type::F32, &value.to_le_bytes())
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.spelling {
            Some(spelling) => f.write_str(spelling),
            None => text::write_scalar(f, self),
        }
    }
}
