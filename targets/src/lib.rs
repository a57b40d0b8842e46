//! The built-in targets, each behind a Cargo feature of its name.
//!
//! A target's module has its `target()`, its `machine()`, and typed constants such as
//! `x86_64::ADD32rr` and `x86_64::class::GR32`. [`include_machine!`](dagmir_mir::include_machine)
//! says how they are named.

#[cfg(feature = "aarch64")]
pub mod aarch64;
#[cfg(feature = "amdgcn")]
pub mod amdgcn;
#[cfg(feature = "arm")]
pub mod arm;
pub mod convention;
mod operands;
#[cfg(feature = "riscv64")]
pub mod riscv64;
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
mod selected;
mod target;
mod timing;
#[cfg(feature = "x86_64")]
pub mod x86_64;

pub use target::{LlvmBackEnd, Target};
pub use timing::ModelError;

/// Defines constants that count up from zero, each with its description.
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
macro_rules! numbered {
    ($($name:ident $meaning:literal),*) => {
        #[allow(clippy::upper_case_acronyms)]
        enum Number {
            $($name),*
        }
        $(#[doc = concat!($meaning, ".")] pub const $name: i32 = Number::$name as i32;)*
    };
}
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
use numbered;

/// Replaces an opcode with the other of its pair, if it is in one.
#[cfg(any(feature = "aarch64", feature = "riscv64"))]
fn swap_opcode<T: Copy + PartialEq>(opcode: &mut T, pairs: &[(T, T)]) -> bool {
    let both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    { both_ways }.find(|pair| pair.0 == *opcode).map(|pair| *opcode = pair.1).is_some()
}

/// A built-in target's rules, with the table that the build script has made of them.
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
macro_rules! compiled_rules {
    ($name:literal) => {
        dagmir_select::RuleSet::with_table(
            machine,
            concat!($name, "/selection.rules"),
            include_str!("selection.rules"),
            natives::NATIVES,
            include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".table")),
        )
    };
}
#[cfg(any(feature = "x86_64", feature = "aarch64", feature = "riscv64"))]
use compiled_rules;
