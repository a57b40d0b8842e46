//! Function pointers whose types have been checked.

use std::ops::Deref;
use std::ptr::NonNull;

use dagmir_core::{CType, Parameter, Signature, Type};

use super::Loaded;

/// A function of a module, which stays loaded while this lasts. It dereferences to an
/// `unsafe extern "C-unwind" fn`, so it can be called as one.
#[derive(Clone, Debug)]
pub struct Function<F: FnType> {
    pub(super) pointer: F::Pointer,
    pub(super) _module: Loaded,
}

impl<F: FnType> Deref for Function<F> {
    type Target = F::Pointer;

    fn deref(&self) -> &F::Pointer {
        &self.pointer
    }
}

/// A number or a pointer that C can pass, or `()` for no result.
pub trait Scalar: sealed::Scalar {}

/// The type of a function of up to twelve [`Scalar`]s, written as `fn(i64, *const u8) -> i32`.
pub trait FnType: sealed::FnType {
    /// The same as an `unsafe extern "C-unwind" fn`.
    type Pointer: Copy + std::fmt::Debug;
}

pub(super) mod sealed {
    use dagmir_core::{Parameter, Signature};

    pub trait Scalar {
        const PARAMETER: Option<Parameter>;
    }

    pub trait FnType {
        const PARAMETERS: &[Option<Parameter>];
        const RESULT: Option<Parameter>;

        fn signature() -> Signature {
            Signature::of(Self::PARAMETERS.iter().flatten().copied(), Self::RESULT)
        }
    }
}

macro_rules! scalars {
    ($($ty:ty $(where $generic:ident)? => $parameter:expr,)*) => {$(
        impl$(<$generic>)? Scalar for $ty {}

        impl$(<$generic>)? sealed::Scalar for $ty {
            const PARAMETER: Option<Parameter> = $parameter;
        }
    )*};
}

const fn c(ty: CType) -> Option<Parameter> {
    Some(Parameter::C(ty))
}

scalars! {
    () => None,
    bool => Some(Parameter::Unsigned(Type::I1)),
    i8 => c(CType::SChar),
    u8 => c(CType::UChar),
    i16 => c(CType::Short),
    u16 => c(CType::UShort),
    i32 => c(CType::Int),
    u32 => c(CType::UInt),
    i64 => c(CType::Long),
    u64 => c(CType::ULong),
    isize => c(CType::Long),
    usize => c(CType::ULong),
    i128 => Some(Parameter::Value(Type::I128)),
    u128 => Some(Parameter::Value(Type::I128)),
    f32 => c(CType::Float),
    f64 => c(CType::Double),
    *const T where T => c(CType::Pointer),
    *mut T where T => c(CType::Pointer),
    NonNull<T> where T => c(CType::Pointer),
}

macro_rules! function_types {
    ($($first:ident $($rest:ident)*)?) => {
        function_types!(@one $($first $($rest)*)?);
        $(function_types!($($rest)*);)?
    };
    (@one $($name:ident)*) => {
        impl<R: Scalar, $($name: Scalar),*> FnType for fn($($name),*) -> R {
            type Pointer = unsafe extern "C-unwind" fn($($name),*) -> R;
        }

        impl<R: Scalar, $($name: Scalar),*> sealed::FnType for fn($($name),*) -> R {
            const PARAMETERS: &[Option<Parameter>] = &[$($name::PARAMETER),*];
            const RESULT: Option<Parameter> = R::PARAMETER;
        }
    };
}

function_types!(A B C D E F G H I J K L);

/// Whether a call as `F` gives a function of this signature what it expects.
pub(super) fn suits<F: FnType>(signature: &Signature) -> bool {
    let wanted = F::PARAMETERS.iter().flatten().map(|&it| in_register(it));
    !signature.is_variadic()
        && !signature.has_records()
        && all_suit(signature.parameters(), wanted)
        && all_suit(signature.results(), F::RESULT.map(in_register).into_iter())
}

type Passing = Option<(Type, Option<bool>)>;

fn all_suit(own: &[Parameter], mut wanted: impl Iterator<Item = Passing>) -> bool {
    let suits = |&own: &Parameter| match (in_register(own), wanted.next().flatten()) {
        (Some((own, own_sign)), Some((other, sign))) => {
            own == other && own_sign.is_none_or(|it| Some(it) == sign)
        }
        _ => false,
    };
    own.iter().all(suits) && wanted.next().is_none()
}

/// A scalar's type, and whether it is signed if it is one that callers extend.
fn in_register(parameter: Parameter) -> Passing {
    let is_signed = match parameter {
        Parameter::C(ty) => Some(ty.is_signed()),
        Parameter::Signed(_) => Some(true),
        Parameter::Unsigned(_) => Some(false),
        Parameter::Value(_) => None,
        _ => return None,
    };
    let ty = parameter.ty();
    Some((ty, is_signed.filter(|_| matches!(ty, Type::I1 | Type::I8 | Type::I16))))
}
