//! The types of the source language. Sizes and offsets are in bits.

use super::{DebugId, Declaration};

/// A number's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BasicType {
    /// Its name.
    pub name: String,
    /// Its size.
    pub bits: u64,
    /// What its bits mean, unless the language does not say.
    pub encoding: Option<Encoding>,
}

/// What the bits of a [`BasicType`] mean, by DWARF's number for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Encoding(pub u8);

impl Encoding {
    /// Their names after `DW_ATE_`, from number 1.
    #[rustfmt::skip]
    const NAMES: [&str; 18] = [
        "address", "boolean", "complex_float", "float", "signed", "signed_char", "unsigned",
        "unsigned_char", "imaginary_float", "packed_decimal", "numeric_string", "edited",
        "signed_fixed", "unsigned_fixed", "decimal_float", "UTF", "UCS", "ASCII",
    ];

    /// The one whose name is `DW_ATE_` and this.
    pub fn named(name: &str) -> Option<Encoding> {
        Some(Encoding(Encoding::NAMES.iter().position(|known| *known == name)? as u8 + 1))
    }

    /// Its name after `DW_ATE_`.
    pub fn name(self) -> Option<&'static str> {
        Encoding::NAMES.get(usize::from(self.0).checked_sub(1)?).copied()
    }
}

/// A type that is made from one other.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Derived {
    /// How.
    pub kind: DerivedKind,
    /// Its name and place.
    pub declared: Declaration,
    /// The other.
    pub base: Option<DebugId>,
    /// Its size, or zero if that follows.
    pub bits: u64,
}

/// How a [`Derived`] type is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DerivedKind {
    /// `T *`
    Pointer,
    /// `T &`
    Reference,
    /// `T &&`
    RvalueReference,
    /// `T Class::*`, with that class.
    PointerToMember(Option<DebugId>),
    /// Another name.
    Typedef,
    /// `const T`
    Const,
    /// `volatile T`
    Volatile,
    /// `T restrict`
    Restrict,
    /// `_Atomic T`
    Atomic,
}

impl DerivedKind {
    /// Whether its values are addresses.
    pub fn is_address(self) -> bool {
        matches!(self, DerivedKind::Pointer | DerivedKind::Reference | DerivedKind::RvalueReference)
    }
}

/// A type that has elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Composite {
    /// What it is.
    pub kind: CompositeKind,
    /// Its name and place.
    pub declared: Declaration,
    /// The type of an array's elements, or of an enumeration's numbers.
    pub base: Option<DebugId>,
    /// Its size.
    pub bits: u64,
    /// Its members, methods, enumerators or dimensions, and then its type parameters.
    pub elements: Vec<DebugId>,
    /// Whether only its name is known.
    pub is_incomplete: bool,
    /// Whether calls pass its address in place of its value.
    pub is_passed_by_reference: bool,
}

/// What a [`Composite`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompositeKind {
    /// `struct`
    Structure,
    /// `class`
    Class,
    /// `union`
    Union,
    /// `enum`
    Enumeration,
    /// An `enum` whose names lie in it, and not around it.
    ScopedEnumeration,
    /// An array.
    Array,
    /// An array that is one value.
    Vector,
    /// The part of a structure that has one of its members at a time, with the member that tells which.
    Variants(Option<DebugId>),
}

/// The type of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The type of its result.
    pub result: Option<DebugId>,
    /// Those of its parameters, where `None` stands for `...`.
    pub parameters: Vec<Option<DebugId>>,
}

/// A part of a structure or a union.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// What it is.
    pub kind: MemberKind,
    /// Its name and place.
    pub declared: Declaration,
    /// Its type.
    pub ty: Option<DebugId>,
    /// Where it starts.
    pub offset: u64,
    /// Its size.
    pub bits: u64,
}

/// What a [`Member`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemberKind {
    /// A field of whole bytes.
    Field,
    /// A field that has only its size in bits.
    BitField,
    /// One of the [variants](CompositeKind::Variants), which this number chooses.
    Variant(u128),
    /// A variable of the class, and not of each object.
    Static,
    /// A base class.
    Base,
    /// A base class whose offset lies so many bytes before the virtual functions.
    VirtualBase(u64),
}

/// An array's range of indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dimension {
    /// The first, unless that is the language's usual one.
    pub lower: Option<i64>,
    /// How many there are.
    pub count: Bound,
}

/// How many elements an array has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// That is not known.
    Unknown,
    /// This many.
    Fixed(u64),
    /// As many as this local variable says.
    Variable(DebugId),
}
