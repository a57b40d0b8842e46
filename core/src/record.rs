//! C's structures and unions, as far as a calling convention looks at them.

use crate::{CType, Type};

/// A structure or a union of C, laid out as on a 64-bit system.
///
/// A field is a [`CType`], another record, or a [`Type`]: an integer of 8 to 128 bits, `f32`, `f64`,
/// `f80`, `f128`, or a vector of 8 or 16 bytes. Give a pointer as [`CType::Pointer`], since RISC-V
/// tells it from an integer.
///
/// ```
/// # use dagmir_core::{CType, Record, Type};
/// let point = Record::structure().field(Type::F32).field(Type::F32);
/// let path = Record::structure().field(CType::UChar).array(&point, 3).field(CType::Pointer);
/// assert_eq!((path.offsets(), path.size(), path.alignment()), (&[0, 4, 32][..], 40, 8));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct Record {
    kind: Kind,
    /// Where its fields end, before any padding.
    end: u64,
    alignment: u64,
    offsets: Vec<i64>,
    scalars: Vec<Scalar>,
    has_union: bool,
    fault: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Structure,
    Packed,
    Union,
}

/// A number, a pointer or a vector somewhere in a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Scalar {
    /// Bytes from the start of the record.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
    /// The bytes that it takes, to which it is also aligned unless it is packed.
    pub size: u64,
    /// Whether it is a pointer.
    pub is_pointer: bool,
}

impl Record {
    /// No convention passes a larger one in registers.
    const LARGEST_LISTED: u64 = 64;
    /// Offsets in a frame have 32 bits.
    const LARGEST: u64 = 1 << 30;

    /// A structure with no fields yet.
    pub fn structure() -> Record {
        let (end, offsets, scalars, has_union, fault) = Default::default();
        Record { kind: Kind::Structure, end, alignment: 1, offsets, scalars, has_union, fault }
    }

    /// The same with no padding: `__attribute__((packed))`.
    pub fn packed() -> Record {
        Record { kind: Kind::Packed, ..Record::structure() }
    }

    /// A union with no fields yet.
    pub fn union() -> Record {
        Record { kind: Kind::Union, has_union: true, ..Record::structure() }
    }

    /// Adds a field.
    pub fn field(self, field: impl Into<Record>) -> Record {
        self.array(field, 1)
    }

    /// Adds a field that is an array.
    pub fn array(mut self, element: impl Into<Record>, length: u64) -> Record {
        let element: Record = element.into();
        let (start, alignment) = match self.kind {
            Kind::Structure => (self.end.next_multiple_of(element.alignment), element.alignment),
            Kind::Packed => (self.end, 1),
            Kind::Union => (0, element.alignment),
        };
        let end = element.size().saturating_mul(length).saturating_add(start);
        let fault = match () {
            () if length == 0 => Some("an array of no elements"),
            () if end > Record::LARGEST => Some("more than 1 GiB"),
            () if alignment == 1 && element.alignment == 16 => Some("a packed field of 16 bytes"),
            () => element.fault(),
        };
        if let Some(fault) = fault {
            self.fault.get_or_insert(fault.into());
            self.offsets.push(start.cast_signed());
            return self;
        }
        self.offsets.push(start.cast_signed());
        (self.end, self.alignment) = (self.end.max(end), self.alignment.max(alignment));
        self.has_union |= element.has_union;
        if self.end > Record::LARGEST_LISTED {
            self.scalars.clear();
            return self;
        }
        for base in (0..length).map(|index| start + index * element.size()) {
            for scalar in
                element.scalars.iter().map(|&it| Scalar { offset: base + it.offset, ..it })
            {
                if !self.scalars.contains(&scalar) {
                    self.scalars.push(scalar);
                }
            }
        }
        self
    }

    /// Where each field starts, in bytes.
    pub fn offsets(&self) -> &[i64] {
        &self.offsets
    }

    /// C's `sizeof`.
    pub fn size(&self) -> u64 {
        self.end.next_multiple_of(self.alignment)
    }

    /// C's `alignof`.
    pub fn alignment(&self) -> u64 {
        self.alignment
    }

    /// All that it holds, at any depth. One of more than 64 bytes lists nothing.
    pub fn scalars(&self) -> &[Scalar] {
        &self.scalars
    }

    /// Whether it is a union, or holds one.
    pub fn has_union(&self) -> bool {
        self.has_union
    }

    /// What it has that keeps it from being passed.
    pub fn fault(&self) -> Option<&str> {
        self.fault.as_deref().or(self.offsets.is_empty().then_some("no field"))
    }

    fn of_scalar(ty: Type, is_pointer: bool) -> Record {
        let size = match (ty.bits(), ty.is_vector()) {
            (Some(bits @ (8 | 16 | 32 | 64 | 128)), false) if ty.is_integer() => bits / 8,
            (Some(bits @ (64 | 128)), true) if ty.lanes() > 1 && ty.element().bits() >= Some(8) => {
                bits / 8
            }
            _ if ty == Type::F32 => 4,
            _ if ty == Type::F64 => 8,
            _ if ty == Type::F80 || ty == Type::F128 => 16,
            _ => {
                return Record {
                    fault: Some(format!("a field of type `{ty}`")),
                    ..Record::structure()
                };
            }
        };
        let size = u64::from(size);
        let scalars = vec![Scalar { offset: 0, ty, size, is_pointer }];
        Record { end: size, alignment: size, offsets: vec![0], scalars, ..Record::structure() }
    }
}

impl From<Type> for Record {
    fn from(ty: Type) -> Record {
        Record::of_scalar(ty, false)
    }
}

impl From<CType> for Record {
    fn from(of: CType) -> Record {
        Record::of_scalar(of.exact_type(), of == CType::Pointer)
    }
}

impl From<&Record> for Record {
    fn from(record: &Record) -> Record {
        record.clone()
    }
}
