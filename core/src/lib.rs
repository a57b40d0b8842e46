//! What a program is made of before it has a target.

mod constant;
mod data;
pub mod debug;
pub mod diagnostic;
mod global;
mod ids;
mod predicate;
mod record;
mod signature;
pub mod spelling;
mod types;

pub use constant::Constant;
pub use data::{Address, Data, Label, Piece};
pub use global::{
    FunctionAttributes, Global, GlobalId, GlobalKind, Globals, Linkage, Locality, Visibility,
};
pub use predicate::{FloatPredicate, IntPredicate};
pub use record::{Record, Scalar};
pub use signature::{CType, Parameter, Signature};
pub use types::{Type, scalars};
