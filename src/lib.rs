//! The machine layer of a compiler back end: selection DAGs in, LLVM 22's MIR out.

pub use dagmir_dag as dag;
pub use dagmir_emitter as emitter;
pub use dagmir_mir as mir;
pub use dagmir_targets::*;

/// The machine function for `function`, or the first fault in it.
///
/// For many functions, or for a target of your own that has hooks, keep a [`Target::emitter`].
pub fn emit(function: &dag::Function) -> Result<mir::Function, dag::Error> {
    Target::of(function.machine()).emitter().emit(function)
}
