//! Makes any generic operation on any type from those that a target has.
//!
//! A value of a type that no register holds is the result of a node that only names its parts, and
//! that is dead once all its readers have been replaced:
//!
//! | Type | Parts | Node |
//! |---|---|---|
//! | A vector that is not [`packed`] | Its lanes | `G_BUILD_VECTOR` |
//! | Another floating-point number | The integer of its bits | `G_BITCAST` |
//! | An integer of a multiple of 64 bits | Its words, lowest first | `G_MERGE_VALUES` |
//! | Any other integer | The next wider integer, whose further bits mean nothing | `G_TRUNC` |
//!
//! Expansions are formulas over [`Num`], whose every step is legalised in turn. So each is written
//! once for all widths, and only legal nodes are ever made.

mod atomic;
mod bits;
mod branch;
mod divide;
mod emit;
mod float;
mod fold;
mod held;
mod integer;
mod node;
mod number;
mod operations;
mod packed;
mod promote;
mod resize;
mod shuffle;
mod simd;
mod soft_float;
mod vector;
mod wide;

pub(crate) use bits::Bits;
pub(crate) use branch::is_compound;
pub(crate) use held::HeldTypes;
pub(crate) use number::{Num, Nums};
pub(crate) use operations::is_native;
