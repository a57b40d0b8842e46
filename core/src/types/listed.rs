//! LLVM's machine value types, which are the only ones that a register class can hold.
//!
//! Match tables store their positions, so the order is part of that format.

use super::Type;

macro_rules! listed {
    ($($constant:ident = $name:literal)*) => {
        enum Position {
            $($constant,)*
        }

        #[allow(non_upper_case_globals)]
        impl Type {
            $(
                #[doc = concat!("`", $name, "`")]
                pub const $constant: Type = Type(Position::$constant as u32);
            )*

            /// The machine value types, in the order of [`Type::index`].
            pub const LISTED: &[Type] = &[$(Type::$constant),*];

            /// The machine value type with this spelling.
            pub fn listed(name: &str) -> Option<Type> {
                match name {
                    $($name => Some(Type::$constant),)*
                    _ => None,
                }
            }
        }

        pub(super) const NAMES: &[&str] = &[$($name),*];
    };
}

listed! {
    I1="i1" I2="i2" I4="i4" I8="i8" I16="i16" I32="i32" I64="i64" I128="i128" I256="i256"
    I512="i512" Bf16="bf16" F16="f16" F32="f32" F64="f64" F80="f80" F128="f128" Ppcf128="ppcf128"
    V1I1="v1i1" V2I1="v2i1" V3I1="v3i1" V4I1="v4i1" V5I1="v5i1" V6I1="v6i1" V7I1="v7i1" V8I1="v8i1"
    V16I1="v16i1" V32I1="v32i1" V64I1="v64i1" V128I1="v128i1" V256I1="v256i1" V512I1="v512i1"
    V1024I1="v1024i1" V2048I1="v2048i1" V4096I1="v4096i1" V128I2="v128i2" V256I2="v256i2"
    V64I4="v64i4" V128I4="v128i4" V1I8="v1i8" V2I8="v2i8" V3I8="v3i8" V4I8="v4i8" V5I8="v5i8"
    V6I8="v6i8" V7I8="v7i8" V8I8="v8i8" V16I8="v16i8" V32I8="v32i8" V64I8="v64i8" V128I8="v128i8"
    V256I8="v256i8" V512I8="v512i8" V1024I8="v1024i8" V1I16="v1i16" V2I16="v2i16" V3I16="v3i16"
    V4I16="v4i16" V5I16="v5i16" V6I16="v6i16" V7I16="v7i16" V8I16="v8i16" V16I16="v16i16"
    V32I16="v32i16" V64I16="v64i16" V128I16="v128i16" V256I16="v256i16" V512I16="v512i16"
    V4096I16="v4096i16" V1I32="v1i32" V2I32="v2i32" V3I32="v3i32" V4I32="v4i32" V5I32="v5i32"
    V6I32="v6i32" V7I32="v7i32" V8I32="v8i32" V9I32="v9i32" V10I32="v10i32" V11I32="v11i32"
    V12I32="v12i32" V16I32="v16i32" V24I32="v24i32" V32I32="v32i32" V48I32="v48i32" V64I32="v64i32"
    V128I32="v128i32" V256I32="v256i32" V512I32="v512i32" V1024I32="v1024i32" V2048I32="v2048i32"
    V4096I32="v4096i32" V1I64="v1i64" V2I64="v2i64" V3I64="v3i64" V4I64="v4i64" V8I64="v8i64"
    V16I64="v16i64" V32I64="v32i64" V64I64="v64i64" V128I64="v128i64" V256I64="v256i64"
    V1I128="v1i128" V1F16="v1f16" V2F16="v2f16" V3F16="v3f16" V4F16="v4f16" V5F16="v5f16"
    V6F16="v6f16" V7F16="v7f16" V8F16="v8f16" V16F16="v16f16" V32F16="v32f16" V64F16="v64f16"
    V128F16="v128f16" V256F16="v256f16" V512F16="v512f16" V4096F16="v4096f16" V1Bf16="v1bf16"
    V2Bf16="v2bf16" V3Bf16="v3bf16" V4Bf16="v4bf16" V8Bf16="v8bf16" V16Bf16="v16bf16"
    V32Bf16="v32bf16" V64Bf16="v64bf16" V128Bf16="v128bf16" V4096Bf16="v4096bf16" V1F32="v1f32"
    V2F32="v2f32" V3F32="v3f32" V4F32="v4f32" V5F32="v5f32" V6F32="v6f32" V7F32="v7f32"
    V8F32="v8f32" V9F32="v9f32" V10F32="v10f32" V11F32="v11f32" V12F32="v12f32" V16F32="v16f32"
    V32F32="v32f32" V64F32="v64f32" V128F32="v128f32" V256F32="v256f32" V512F32="v512f32"
    V1024F32="v1024f32" V2048F32="v2048f32" V1F64="v1f64" V2F64="v2f64" V3F64="v3f64" V4F64="v4f64"
    V8F64="v8f64" V16F64="v16f64" V32F64="v32f64" V64F64="v64f64" V128F64="v128f64"
    V256F64="v256f64" Nxv1I1="nxv1i1" Nxv2I1="nxv2i1" Nxv4I1="nxv4i1" Nxv8I1="nxv8i1"
    Nxv16I1="nxv16i1" Nxv32I1="nxv32i1" Nxv64I1="nxv64i1" Nxv1I8="nxv1i8" Nxv2I8="nxv2i8"
    Nxv4I8="nxv4i8" Nxv8I8="nxv8i8" Nxv16I8="nxv16i8" Nxv32I8="nxv32i8" Nxv64I8="nxv64i8"
    Nxv1I16="nxv1i16" Nxv2I16="nxv2i16" Nxv4I16="nxv4i16" Nxv8I16="nxv8i16" Nxv16I16="nxv16i16"
    Nxv32I16="nxv32i16" Nxv1I32="nxv1i32" Nxv2I32="nxv2i32" Nxv4I32="nxv4i32" Nxv8I32="nxv8i32"
    Nxv16I32="nxv16i32" Nxv32I32="nxv32i32" Nxv1I64="nxv1i64" Nxv2I64="nxv2i64" Nxv4I64="nxv4i64"
    Nxv8I64="nxv8i64" Nxv16I64="nxv16i64" Nxv32I64="nxv32i64" Nxv1F16="nxv1f16" Nxv2F16="nxv2f16"
    Nxv4F16="nxv4f16" Nxv8F16="nxv8f16" Nxv16F16="nxv16f16" Nxv32F16="nxv32f16" Nxv1Bf16="nxv1bf16"
    Nxv2Bf16="nxv2bf16" Nxv4Bf16="nxv4bf16" Nxv8Bf16="nxv8bf16" Nxv16Bf16="nxv16bf16"
    Nxv32Bf16="nxv32bf16" Nxv1F32="nxv1f32" Nxv2F32="nxv2f32" Nxv4F32="nxv4f32" Nxv8F32="nxv8f32"
    Nxv16F32="nxv16f32" Nxv1F64="nxv1f64" Nxv2F64="nxv2f64" Nxv4F64="nxv4f64" Nxv8F64="nxv8f64"
    RiscvNxv1I8x2="riscv_nxv1i8x2" RiscvNxv1I8x3="riscv_nxv1i8x3" RiscvNxv1I8x4="riscv_nxv1i8x4"
    RiscvNxv1I8x5="riscv_nxv1i8x5" RiscvNxv1I8x6="riscv_nxv1i8x6" RiscvNxv1I8x7="riscv_nxv1i8x7"
    RiscvNxv1I8x8="riscv_nxv1i8x8" RiscvNxv2I8x2="riscv_nxv2i8x2" RiscvNxv2I8x3="riscv_nxv2i8x3"
    RiscvNxv2I8x4="riscv_nxv2i8x4" RiscvNxv2I8x5="riscv_nxv2i8x5" RiscvNxv2I8x6="riscv_nxv2i8x6"
    RiscvNxv2I8x7="riscv_nxv2i8x7" RiscvNxv2I8x8="riscv_nxv2i8x8" RiscvNxv4I8x2="riscv_nxv4i8x2"
    RiscvNxv4I8x3="riscv_nxv4i8x3" RiscvNxv4I8x4="riscv_nxv4i8x4" RiscvNxv4I8x5="riscv_nxv4i8x5"
    RiscvNxv4I8x6="riscv_nxv4i8x6" RiscvNxv4I8x7="riscv_nxv4i8x7" RiscvNxv4I8x8="riscv_nxv4i8x8"
    RiscvNxv8I8x2="riscv_nxv8i8x2" RiscvNxv8I8x3="riscv_nxv8i8x3" RiscvNxv8I8x4="riscv_nxv8i8x4"
    RiscvNxv8I8x5="riscv_nxv8i8x5" RiscvNxv8I8x6="riscv_nxv8i8x6" RiscvNxv8I8x7="riscv_nxv8i8x7"
    RiscvNxv8I8x8="riscv_nxv8i8x8" RiscvNxv16I8x2="riscv_nxv16i8x2" RiscvNxv16I8x3="riscv_nxv16i8x3"
    RiscvNxv16I8x4="riscv_nxv16i8x4" RiscvNxv32I8x2="riscv_nxv32i8x2" X86mmx="x86mmx"
    Untyped="untyped" Funcref="funcref" Externref="externref" Exnref="exnref" X86amx="x86amx"
    I64x8="i64x8" Aarch64svcount="aarch64svcount" Spirvbuiltin="spirvbuiltin"
    AmdgpuBufferFatPointer="amdgpuBufferFatPointer"
    AmdgpuBufferStridedPointer="amdgpuBufferStridedPointer" Aarch64mfp8="aarch64mfp8" C64="c64"
    C128="c128"
}
