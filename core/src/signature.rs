//! What functions take and give.

use std::fmt;

use smallvec::{SmallVec, smallvec};

use crate::{Record, Type};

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

/// One value that a function takes or gives. A [`CType`] converts to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Parameter {
    /// A scalar of C. Passing it takes no generic node, so a frontend that selects for itself needs
    /// no rules.
    C(CType),
    /// A value of any type. The rest of its register means nothing.
    Value(Type),
    /// An integer that travels sign-extended, as far as the convention extends any.
    Signed(Type),
    /// An integer that travels zero-extended.
    Unsigned(Type),
    /// An element of an array, which some conventions put in registers wholly or not at all.
    Element {
        /// Its type.
        ty: Type,
        /// Its position in the array.
        index: u8,
        /// The array's length.
        length: u8,
    },
    /// The address of memory of which the callee gets its own copy: LLVM's `byval`.
    ByValue {
        /// Its size in bytes.
        size: u32,
        /// Its alignment in bytes.
        alignment: u32,
    },
    /// The address of memory for the result: LLVM's `sret`.
    ResultAddress,
}

impl Parameter {
    /// The type of its value in a function that belongs to no target.
    #[inline]
    pub fn ty(self) -> Type {
        use Parameter::*;
        match self {
            C(of) => of.exact_type(),
            Value(ty) | Signed(ty) | Unsigned(ty) | Element { ty, .. } => ty,
            ByValue { .. } | ResultAddress => Type::I64,
        }
    }

    /// Its C type, if it is given as one.
    pub fn as_c(self) -> Option<CType> {
        if let Parameter::C(of) = self { Some(of) } else { None }
    }
}

impl From<CType> for Parameter {
    fn from(of: CType) -> Parameter {
        Parameter::C(of)
    }
}

/// An integer of up to 32 bits travels as C's signed type of its width does, and an `i1` as a `bool`.
impl From<Type> for Parameter {
    fn from(ty: Type) -> Parameter {
        match ty {
            Type::I1 => Parameter::Unsigned(ty),
            Type::I8 | Type::I16 | Type::I32 => Parameter::Signed(ty),
            _ => Parameter::Value(ty),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Parameter::C(of) => f.write_str(CType::WORDS[of as usize].1),
            Parameter::Value(ty) => write!(f, "{ty}"),
            Parameter::Signed(ty) => write!(f, "signext {ty}"),
            Parameter::Unsigned(ty) => write!(f, "zeroext {ty}"),
            Parameter::Element { ty, index, length } => {
                write!(f, "element({index}, {length}) {ty}")
            }
            Parameter::ByValue { size, alignment } => write!(f, "byval({size}, {alignment})"),
            Parameter::ResultAddress => f.write_str("sret"),
        }
    }
}

/// What a function takes and gives. It displays as `variadic int(pointer)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    parameters: SmallVec<[Parameter; 4]>,
    results: SmallVec<[Parameter; 1]>,
    /// How many parameters come before `...`, if it has that.
    named: Option<usize>,
    /// Each with its position among the parameters, or with none if it is the result.
    records: Vec<(Option<usize>, Record)>,
}

impl Signature {
    /// The most parameters of a function in C's terms, and the most arguments for a `...`.
    pub const MOST_ARGUMENTS: usize = 255;

    /// A signature in C's terms. The result is a [`CType`], or `None`.
    pub fn new(
        parameters: impl IntoIterator<Item = CType>,
        result: impl Into<Option<CType>>,
    ) -> Self {
        Signature::of(parameters.into_iter().map(Parameter::C), result.into().map(Parameter::C))
    }

    /// A signature with any parameters, and any number of results.
    pub fn of(
        parameters: impl IntoIterator<Item = Parameter>,
        results: impl IntoIterator<Item = Parameter>,
    ) -> Self {
        let (parameters, results) =
            (parameters.into_iter().collect(), results.into_iter().collect());
        Signature { parameters, results, named: None, records: Vec::new() }
    }

    /// A signature whose arguments and results have exactly these types on every target. C can call
    /// such a function, and be called through it, as far as it has the types.
    pub fn values(
        parameters: impl IntoIterator<Item = Type>,
        results: impl IntoIterator<Item = Type>,
    ) -> Self {
        Signature::of(
            parameters.into_iter().map(Parameter::from),
            results.into_iter().map(Parameter::from),
        )
    }

    /// The same with one more parameter.
    #[must_use]
    pub fn taking(mut self, parameter: impl Into<Parameter>) -> Signature {
        self.parameters.push(parameter.into());
        self
    }

    /// The same with one more parameter, which is a structure or a union by value. Its value is an
    /// address: the caller gives that of the record, and the callee gets that of its own copy.
    #[must_use]
    pub fn taking_record(mut self, record: &Record) -> Signature {
        self.records.push((Some(self.parameters.len()), record.clone()));
        self.taking(Parameter::ByValue {
            size: record.size() as u32,
            alignment: record.alignment() as u32,
        })
    }

    /// The same with a structure or a union as its only result. Its value is an address: the callee
    /// returns that of the record, and the caller gets that of a copy in a stack slot of the call's.
    #[must_use]
    pub fn giving_record(mut self, record: &Record) -> Signature {
        self.records.retain(|(position, _)| position.is_some());
        self.records.insert(0, (None, record.clone()));
        Signature { results: smallvec![Parameter::Value(Type::I64)], ..self }
    }

    /// The same with `...` after its parameters.
    #[must_use]
    pub fn variadic(self) -> Signature {
        self.variadic_after(usize::MAX)
    }

    /// The same for one call, in which `...` stands for all but the first `named` parameters.
    #[must_use]
    pub fn variadic_after(self, named: usize) -> Signature {
        Signature { named: Some(named.min(self.parameters.len())), ..self }
    }

    /// What it takes.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// What it gives.
    pub fn results(&self) -> &[Parameter] {
        &self.results
    }

    /// The record that the parameter at this position is.
    pub fn record(&self, position: usize) -> Option<&Record> {
        Some(&self.records.iter().find(|it| it.0 == Some(position))?.1)
    }

    /// The record that it gives.
    pub fn result_record(&self) -> Option<&Record> {
        Some(&self.records.first().filter(|it| it.0.is_none())?.1)
    }

    /// Whether it takes or gives a record.
    pub fn has_records(&self) -> bool {
        !self.records.is_empty()
    }

    /// How many of its parameters come before any `...`.
    pub fn named(&self) -> usize {
        self.named.unwrap_or(self.parameters.len())
    }

    /// Whether further arguments may follow the named ones.
    pub fn is_variadic(&self) -> bool {
        self.named.is_some()
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |all: &[Parameter]| Vec::from_iter(all.iter().map(Parameter::to_string));
        f.write_str(if self.is_variadic() { "variadic " } else { "" })?;
        match &*self.results {
            [] => f.write_str("void")?,
            [only] => write!(f, "{only}")?,
            several => write!(f, "({})", words(several).join(", "))?,
        }
        let mut parameters = words(&self.parameters);
        if self.named() < parameters.len() {
            parameters[self.named()].insert_str(0, "unnamed ");
        }
        write!(f, "({})", parameters.join(", "))
    }
}
