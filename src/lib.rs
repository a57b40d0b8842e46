//! A compiler back end: selection DAGs in, and LLVM 22's MIR or machine code out.
//!
//! An instruction selector adds nodes to the functions of a [`Module`]. dagmir schedules them and
//! emits MIR, which a test can [snapshot](assert_mir_snapshot), and [compiles](Module::compile) that to
//! an object file or into memory. A frontend with no selector builds generic nodes.
//!
//! ```
//! use dagmir::prelude::*;
//! use dagmir::x86_64::*;
//!
//! let mut module = Module::new(target());
//! module.define("square", Signature::new([Long], Long), |f| {
//!     let [x] = f.arguments();
//!     f.ret(f.op(IMUL64rr, I64, (x, x)));
//! })?;
//! assert!(module.emit()?.to_string().contains("IMUL64rr %0, %0"));
//! # Ok::<(), dagmir::Error>(())
//! ```
//!
//! Each stage is also a module of its own: [`core`], [`dag`], [`lower`], [`select`], [`emitter`], [`mir`],
//! [`passes`], [`regalloc`], [`mc`] and [`timing`]. A [`pipeline`] runs them in order.

mod error;
mod file;
mod llc;
mod module;
pub mod pipeline;
#[cfg(feature = "snapshot")]
mod snapshot;
#[cfg(feature = "viewer")]
pub mod view;

pub use dagmir_core as core;
pub use dagmir_core::{Data, Record, Signature};
pub use dagmir_dag as dag;
pub use dagmir_dag::{Access, Variable};
pub use dagmir_emitter as emitter;
#[cfg(feature = "importer")]
pub use dagmir_importer as importer;
#[cfg(feature = "jit")]
pub use dagmir_jit as jit;
pub use dagmir_lower as lower;
pub use dagmir_mc as mc;
pub use dagmir_mir as mir;
pub use dagmir_mir::diagnostic;
pub use dagmir_passes as passes;
pub use dagmir_regalloc as regalloc;
pub use dagmir_select as select;
#[doc(no_inline)]
pub use dagmir_targets::*;
pub use dagmir_timing as timing;
pub use error::Error;
pub use file::replace_file;
#[cfg(feature = "snapshot")]
#[doc(hidden)]
pub use insta;
pub use llc::{Format, Llc};
pub use module::{Body, Definition, FlatBinary, Module, SourceType, SourceTypes};
#[cfg(feature = "snapshot")]
pub use snapshot::{Snapshot, Stable};

/// What nearly every instruction selector needs, beside its target's module.
pub mod prelude {
    pub use dagmir_core::scalars::*;
    pub use dagmir_core::{FloatPredicate, IntPredicate, Type};
    pub use dagmir_dag::{Block, Clause, Value};
    pub use dagmir_mir::machine::Opcode;
    pub use dagmir_mir::{MemOperand, Reg};
    pub use dagmir_targets::convention::CType::{self, *};

    pub use crate::{Body, Data, Module, Signature};
    #[cfg(feature = "snapshot")]
    pub use crate::{Snapshot as _, assert_file_snapshots, assert_mir_snapshot};
}

/// The machine function for `function`, or the first fault in it.
///
/// For many functions, or for a target of your own that has hooks, keep a [`Target::emitter`].
pub fn emit(function: &dag::Function) -> Result<mir::Function, dag::Error> {
    Target::of(function.machine()).emitter().emit(function)
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/tutorial.md")]
#[doc = include_str!("../docs/frontends.md")]
#[doc = include_str!("../docs/debugging.md")]
#[doc = include_str!("../docs/snapshots.md")]
#[doc = include_str!("../docs/jit.md")]
#[doc = include_str!("../docs/rules.md")]
#[doc = include_str!("../docs/exceptions.md")]
#[doc = include_str!("../docs/effects.md")]
#[doc = include_str!("../docs/timing.md")]
#[doc = include_str!("../docs/viewer.md")]
struct Manual;
