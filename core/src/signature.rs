//! What functions take and give.

use std::fmt;

use crate::Type;

/// The type of an argument or a result, as C has it on a 64-bit system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CType {
    /// 8 bits, signed.
    SChar,
    /// 8 bits, unsigned.
    UChar,
    /// 16 bits, signed.
    Short,
    /// 16 bits, unsigned.
    UShort,
    /// 32 bits, signed.
    Int,
    /// 32 bits, unsigned.
    UInt,
    /// 64 bits, signed.
    Long,
    /// 64 bits, unsigned.
    ULong,
    /// An address.
    Pointer,
    /// A 32-bit floating-point number.
    Float,
    /// A 64-bit floating-point number.
    Double,
}

impl CType {
    /// Each with its word in text.
    pub const WORDS: [(CType, &str); 11] = [
        (CType::SChar, "schar"),
        (CType::UChar, "uchar"),
        (CType::Short, "short"),
        (CType::UShort, "ushort"),
        (CType::Int, "int"),
        (CType::UInt, "uint"),
        (CType::Long, "long"),
        (CType::ULong, "ulong"),
        (CType::Pointer, "pointer"),
        (CType::Float, "float"),
        (CType::Double, "double"),
    ];

    /// The DAG type of exactly its width.
    pub fn exact_type(self) -> Type {
        match self {
            CType::SChar | CType::UChar => Type::I8,
            CType::Short | CType::UShort => Type::I16,
            CType::Int | CType::UInt => Type::I32,
            CType::Long | CType::ULong | CType::Pointer => Type::I64,
            CType::Float => Type::F32,
            CType::Double => Type::F64,
        }
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        self.exact_type().scalar_bits().unwrap_or_default()
    }

    /// Whether it is an integer that can be negative.
    pub fn is_signed(self) -> bool {
        matches!(self, CType::SChar | CType::Short | CType::Int | CType::Long)
    }

    /// Whether it is a floating-point number.
    pub fn is_float(self) -> bool {
        matches!(self, CType::Float | CType::Double)
    }
}

/// What a function takes and gives, in C's terms. It displays as `variadic int(pointer)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    parameters: Vec<CType>,
    result: Option<CType>,
    is_variadic: bool,
}

impl Signature {
    /// The most arguments of a function or a call. Every target can reach so many on the stack.
    pub const MOST_ARGUMENTS: usize = 255;

    /// A signature. The result is a [`CType`], or `None`.
    pub fn new(
        parameters: impl IntoIterator<Item = CType>,
        result: impl Into<Option<CType>>,
    ) -> Self {
        Signature {
            parameters: parameters.into_iter().collect(),
            result: result.into(),
            is_variadic: false,
        }
    }

    /// The same with `...` after its parameters.
    #[must_use]
    pub fn variadic(self) -> Signature {
        Signature { is_variadic: true, ..self }
    }

    /// The types of the named parameters.
    pub fn parameters(&self) -> &[CType] {
        &self.parameters
    }

    /// The type of the result.
    pub fn result(&self) -> Option<CType> {
        self.result
    }

    /// Whether further arguments may follow the named ones.
    pub fn is_variadic(&self) -> bool {
        self.is_variadic
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |ty: CType| CType::WORDS[ty as usize].1;
        let parameters: Vec<&str> = self.parameters.iter().copied().map(word).collect();
        let kind = if self.is_variadic { "variadic " } else { "" };
        write!(f, "{kind}{}({})", self.result.map_or("void", word), parameters.join(", "))
    }
}
