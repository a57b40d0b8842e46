//! Orders the blocks of an allocated function, and leaves only the jumps that this order needs.
//!
//! The jump or fall-through that ends each block is first taken out, and kept as the block's
//! *continuation*. Blocks can then be bypassed and moved freely.

mod branches;
mod chains;
mod exits;
mod order;
mod tails;
mod threading;

use dagmir_mir::machine::Subtarget;
use dagmir_mir::{BlockId, Function, InstrId};

pub(crate) use tails::duplicate_returns;
pub(crate) use threading::is_pinned;

use crate::{StackAbi, Template, estimate_probabilities};

/// A target's part in block layout. The description's flags tell which instructions branch.
pub trait Branches: Sync {
    /// Makes the conditional branch `id` branch exactly when it did not, or says that it cannot.
    fn invert(&self, _function: &mut Function, _id: InstrId) -> bool {
        false
    }

    /// A hot innermost loop starts at a multiple of two to this power.
    fn loop_alignment_log2(&self, _subtarget: &Subtarget) -> u8 {
        0
    }
}

/// The part of a target that inverts no branch.
#[derive(Clone, Copy, Debug)]
pub struct NoBranches;

impl Branches for NoBranches {}

/// For each block, where control goes if none of its remaining branches is taken.
type Continuations = Vec<Option<BlockId>>;

/// Lays out a function that has no `PHI` and no prologue. `jump` gives an unconditional branch,
/// without which nothing changes. With `abi`, early exits are made to need no frame.
pub fn lay_out_blocks(
    function: &mut Function,
    target: &dyn Branches,
    jump: &dyn Fn(BlockId) -> Option<Template>,
    abi: Option<&StackAbi>,
) {
    if !matches!(*function.layout(), [entry, _, ..] if jump(entry).is_some()) {
        return;
    }
    let mut continuations = branches::remove_jumps(function);
    threading::bypass_empty_blocks(function, &mut continuations);
    estimate_probabilities(function);
    let early = abi.and_then(|abi| exits::separate(function, &mut continuations, abi));
    let alignment_log2 = target.loop_alignment_log2(function.subtarget());
    order::reorder(function, &continuations, alignment_log2);
    if let Some((frameless, body)) = early {
        exits::put_first(function, &frameless, body);
    }
    branches::insert_jumps(function, &continuations, target, jump);
}
