//! The types of values.

mod listed;

use std::borrow::Cow;
use std::fmt;

use listed::NAMES;

/// The type of a value: an integer of any width, a floating-point number, a vector of either, or
/// one of the few that a target keeps opaque.
///
/// Chains and glue are edges of their own kind, not values, so they have no type.
///
/// ```
/// # use dagmir_core::Type;
/// let odd = Type::integer(24).unwrap();
/// assert_eq!(odd.vector(3).unwrap().to_string(), "v3i24");
/// assert_eq!(Type::F32.vector(4), Some(Type::V4F32));
/// assert_eq!((Type::V4F32.lanes(), Type::V4F32.element(), Type::V4F32.bits()), (4, Type::F32, Some(128)));
/// ```
// A position among the listed types, or else its shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u32);

/// The commonest types, for a glob import.
pub mod scalars {
    macro_rules! constants {
        ($($name:ident)*) => {$(
            #[doc = concat!("[`Type::", stringify!($name), "`](super::Type::", stringify!($name), ")")]
            pub const $name: super::Type = super::Type::$name;
        )*};
    }
    constants!(I1 I8 I16 I32 I64 F32 F64);
}

// The fields of a shape. An element is an integer's width, a float's code, or zero if it is opaque.
const IS_SHAPE: u32 = 1 << 31;
const IS_SCALABLE: u32 = 1 << 30;
const LANES_SHIFT: u32 = 16;
const ELEMENT: u32 = (1 << LANES_SHIFT) - 1;
const FIRST_FLOAT: u32 = Type::MOST_BITS + 1;

/// The floating-point types, by their codes, each with its width.
const FLOATS: [(Type, u32); 7] = [
    (Type::Bf16, 16),
    (Type::F16, 16),
    (Type::F32, 32),
    (Type::F64, 64),
    (Type::F80, 80),
    (Type::F128, 128),
    (Type::Ppcf128, 128),
];

static SHAPES: [u32; NAMES.len()] = {
    let (mut shapes, mut index) = ([0; NAMES.len()], 0);
    while index < NAMES.len() {
        shapes[index] = shape_of(NAMES[index].as_bytes());
        index += 1;
    }
    shapes
};

impl Type {
    /// The width of the widest integer.
    pub const MOST_BITS: u32 = 1 << 15;
    /// The lanes of the longest vector.
    pub const MOST_LANES: u32 = (1 << 14) - 1;
    /// The length of a table that [`Type::index`] indexes.
    pub const TABLE_LENGTH: usize = NAMES.len() + 1;

    /// The integer of this width, from 1 to [`Type::MOST_BITS`].
    #[inline]
    pub fn integer(bits: u32) -> Option<Type> {
        match bits {
            1 | 2 | 4 | 8 | 16 | 32 | 64 | 128 | 256 | 512 => Some(Type(bits.trailing_zeros())),
            1..=Type::MOST_BITS => Some(Type(IS_SHAPE | bits)),
            _ => None,
        }
    }

    /// The IEEE 754 binary format of this width, or x87's for 80.
    pub fn float(bits: u32) -> Option<Type> {
        FLOATS[1..].iter().find(|float| float.1 == bits).map(|float| float.0)
    }

    /// The vector of this many such numbers.
    pub fn vector(self, lanes: u32) -> Option<Type> {
        let is_possible = self.is_scalar() && (1..=Type::MOST_LANES).contains(&lanes);
        is_possible.then(|| Type::with_shape(self.shape() | lanes << LANES_SHIFT))
    }

    /// The vector whose lanes are this many times a constant of the hardware.
    pub fn scalable_vector(self, lanes: u32) -> Option<Type> {
        Some(Type::with_shape(self.vector(lanes)?.shape() | IS_SCALABLE))
    }

    /// The type with as many lanes of another number, or that number if this is no vector.
    #[inline]
    #[must_use]
    pub fn with_element(self, element: Type) -> Type {
        match self.is_vector() && element.is_scalar() {
            true => Type::with_shape(self.shape() & !ELEMENT | element.shape() & ELEMENT),
            false => element,
        }
    }

    /// The type with this spelling, such as `i24` or `v4f32`.
    #[inline]
    pub fn from_name(name: &str) -> Option<Type> {
        Type::listed(name).or_else(|| {
            Some(shape_of(name.as_bytes())).filter(|&shape| shape != IS_SHAPE).map(Type)
        })
    }

    /// Its spelling in files.
    #[inline]
    pub fn name(self) -> Cow<'static, str> {
        match NAMES.get(self.0 as usize) {
            Some(&name) => name.into(),
            None if !self.is_vector() => format!("i{}", self.0 & ELEMENT).into(),
            None => {
                let prefix = if self.is_scalable() { "nx" } else { "" };
                format!("{prefix}v{}{}", self.lanes(), self.element()).into()
            }
        }
    }

    /// A dense number, for side tables. All types that are not [listed](Type::LISTED) share the last.
    #[inline]
    pub const fn index(self) -> usize {
        if self.0 < NAMES.len() as u32 { self.0 as usize } else { NAMES.len() }
    }

    /// The type of each lane of a vector. Any other type is its own.
    #[inline]
    pub fn element(self) -> Type {
        if !self.is_vector() {
            return self;
        }
        let code = self.shape() & ELEMENT;
        let float = || Some(FLOATS.get(code.checked_sub(FIRST_FLOAT)? as usize)?.0);
        Type::integer(code).or_else(float).unwrap_or(self)
    }

    /// The lanes of a vector, at the least if it is scalable. Any other type has one.
    #[inline]
    pub fn lanes(self) -> u32 {
        (self.shape() >> LANES_SHIFT & Type::MOST_LANES).max(1)
    }

    /// Its whole width, unless it is scalable or opaque.
    #[inline]
    pub fn bits(self) -> Option<u32> {
        if !self.is_vector() {
            return self.scalar_bits();
        }
        Some(self.element().scalar_bits().filter(|_| !self.is_scalable())? * self.lanes())
    }

    /// Its width, if it is a single number.
    #[inline]
    pub fn scalar_bits(self) -> Option<u32> {
        match self.shape() & !IS_SHAPE {
            bits @ 1..=Type::MOST_BITS => Some(bits),
            code => FLOATS.get(code.wrapping_sub(FIRST_FLOAT) as usize).map(|float| float.1),
        }
    }

    /// Whether it is a single number.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self.scalar_bits().is_some()
    }

    /// Whether it is a single integer.
    #[inline]
    pub fn is_integer(self) -> bool {
        (1..=Type::MOST_BITS).contains(&(self.shape() & !IS_SHAPE))
    }

    /// Whether it is a single floating-point number.
    #[inline]
    pub fn is_float(self) -> bool {
        (Type::Bf16..=Type::Ppcf128).contains(&self)
    }

    /// Whether it is a vector, of fixed or scalable length.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.shape() >> LANES_SHIFT & Type::MOST_LANES != 0
    }

    /// Whether it is a vector whose length depends on the hardware.
    #[inline]
    pub fn is_scalable(self) -> bool {
        self.shape() & IS_SCALABLE != 0
    }

    #[inline]
    fn shape(self) -> u32 {
        SHAPES.get(self.0 as usize).copied().unwrap_or(self.0)
    }

    fn with_shape(shape: u32) -> Type {
        Type(SHAPES.iter().position(|&listed| listed == shape).map_or(shape, |index| index as u32))
    }
}

/// The shape that a name spells, which is opaque if it spells none.
const fn shape_of(name: &[u8]) -> u32 {
    let (scalable, name) = match name {
        [b'n', b'x', rest @ ..] if matches!(rest, [b'v', ..]) => (IS_SCALABLE, rest),
        _ => (0, name),
    };
    let (lanes, element) = match name {
        [b'v', rest @ ..] => match leading_number(rest) {
            found @ (1..=Type::MOST_LANES, _) => found,
            _ => return IS_SHAPE,
        },
        _ => (0, name),
    };
    let code = match element {
        b"bf16" => FIRST_FLOAT,
        b"f16" => FIRST_FLOAT + 1,
        b"f32" => FIRST_FLOAT + 2,
        b"f64" => FIRST_FLOAT + 3,
        b"f80" => FIRST_FLOAT + 4,
        b"f128" => FIRST_FLOAT + 5,
        b"ppcf128" => FIRST_FLOAT + 6,
        [b'i', rest @ ..] if let (bits @ 1..=Type::MOST_BITS, []) = leading_number(rest) => bits,
        _ => return IS_SHAPE,
    };
    IS_SHAPE | scalable | lanes << LANES_SHIFT | code
}

/// The number that `text` starts with, and the rest. It is zero if it has a leading zero.
const fn leading_number(mut text: &[u8]) -> (u32, &[u8]) {
    let mut number = 0u32;
    while let [digit @ b'0'..=b'9', rest @ ..] = text
        && (number > 0 || *digit != b'0')
    {
        (number, text) = (number.saturating_mul(10).saturating_add((*digit - b'0') as u32), rest);
    }
    (number, text)
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listed_type_is_made_from_its_parts() {
        let opaque = Type::LISTED.iter().filter(|ty| !ty.element().is_scalar()).count();
        assert_eq!(opaque, 46);
        for &ty in Type::LISTED.iter().filter(|ty| ty.is_vector()) {
            let make = if ty.is_scalable() { Type::scalable_vector } else { Type::vector };
            assert_eq!(make(ty.element(), ty.lanes()), Some(ty));
        }
        for &ty in Type::LISTED.iter().filter(|ty| ty.is_integer()) {
            assert_eq!(Type::integer(ty.bits().unwrap()), Some(ty));
        }
    }

    #[test]
    fn other_types_have_names_too() {
        for (name, bits) in [("i3", 3), ("i32768", 32768), ("v9f80", 720), ("v16383i7", 114681)] {
            let ty = Type::from_name(name).unwrap();
            assert_eq!((&*ty.name(), ty.bits(), ty.index()), (name, Some(bits), NAMES.len()));
        }
        assert_eq!(Type::from_name("nxv3i5").unwrap().bits(), None);
        for name in ["i0", "i032", "i32769", "v0i8", "v16384i8", "nxi8", "v2", "f24", "i8x", ""] {
            assert_eq!(Type::from_name(name), None, "{name}");
        }
    }
}
