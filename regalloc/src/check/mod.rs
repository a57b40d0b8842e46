//! Proves that an allocated function computes what the original did.
//!
//! This shares nothing with the allocator but the target's word on which instructions are
//! constants. It runs both functions side by side on symbols. The original's copies and PHIs only
//! give new names to values; the allocated function's copies, stores and reloads move values, with
//! all their names, between places. Each other instruction is in both, and must find every input
//! under the name that the original gives it.
//!
//! Where paths meet, only what holds on all of them is kept. Facts are only ever lost, so the
//! search ends, and an input that is missing on any visit is missing on some path.

mod facts;
mod names;
mod step;

use dagmir_mir::{BlockFlags, BlockId, Cfg, Function, Operand, RegOperand, verify};
use rustc_hash::FxHashMap;

use crate::{Error, ErrorKind, Hooks};
use facts::{Facts, Name};
use names::Names;

/// Checks `allocated` against the `original`, in SSA form, that an allocator made it from. Their
/// instructions are matched by handle, so both must come from one [`Allocator::allocate`].
///
/// [`Allocator::allocate`]: crate::Allocator::allocate
pub fn check(original: &Function, allocated: &Function, hooks: &dyn Hooks) -> Result<(), Error> {
    for function in [original, allocated] {
        verify(function).map_err(|faults| Error::new(function, None, faults.into()))?;
    }
    let after = Cfg::new(allocated);
    let (names, edges) = (Names::new(original, allocated, hooks), edges_of(original));
    let mut checker = Checker { original, allocated, hooks, names, edges };
    let mut on_entry: Vec<Option<Facts>> = vec![None; allocated.block_count()];
    let mut is_stale = vec![true; allocated.block_count()];
    let Some(&entry) = after.reverse_postorder().first() else { return Ok(()) };
    on_entry[entry.index()] = Some(checker.initial_facts());
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &block in after.reverse_postorder() {
            let facts =
                on_entry[block.index()].as_ref().filter(|_| is_stale[block.index()]).cloned();
            let Some(mut facts) = facts else { continue };
            is_stale[block.index()] = false;
            let at_side_exit = checker.block(block, &mut facts)?;
            // A block on an edge speaks for the block that the edge left.
            let from = if checker.is_original(block) {
                Some(&block)
            } else {
                after.predecessors(block).first()
            };
            for to in allocated[block].successors.iter().map(|edge| edge.block) {
                let is_pad = allocated[to].flags.intersects(BlockFlags::SIDE_ENTRY);
                let mut sent = at_side_exit.as_ref().filter(|_| is_pad).unwrap_or(&facts).clone();
                checker.enter(from.copied(), to, &mut sent)?;
                if Facts::meet_into(&mut on_entry[to.index()], sent) {
                    (is_stale[to.index()], has_changed) = (true, true);
                }
            }
        }
    }
    Ok(())
}

struct Checker<'a> {
    original: &'a Function,
    allocated: &'a Function,
    hooks: &'a dyn Hooks,
    names: Names,
    /// For each edge of the original, the result and the input of each PHI at its end.
    edges: FxHashMap<(BlockId, BlockId), Vec<[RegOperand; 2]>>,
}

fn edges_of(function: &Function) -> FxHashMap<(BlockId, BlockId), Vec<[RegOperand; 2]>> {
    let mut edges: FxHashMap<_, Vec<[RegOperand; 2]>> = FxHashMap::default();
    for &block in function.layout() {
        function[block]
            .successors
            .iter()
            .for_each(|to| _ = edges.entry((block, to.block)).or_default());
        for phi in function.instrs(block).take_while(|&id| function[id].is_phi()) {
            let [Operand::Reg(result), inputs @ ..] = function.operands(phi) else { continue };
            for pair in inputs.chunks_exact(2) {
                let [Operand::Reg(input), Operand::Block(from, _)] = *pair else { continue };
                let known = edges.entry((from, block)).or_default();
                if known.last().is_none_or(|[last, _]| last != result) {
                    known.push([*result, input]);
                }
            }
        }
    }
    edges
}

impl Checker<'_> {
    fn is_original(&self, block: BlockId) -> bool {
        block.index() < self.original.block_count()
    }

    fn initial_facts(&mut self) -> Facts {
        let (function, mut facts) = (self.original, Facts::default());
        let operands = function.all_instrs().flat_map(|id| function.operands(id));
        let mut mentioned: Vec<_> =
            operands.filter_map(|operand| operand.as_reg()?.reg.phys()).collect();
        mentioned.sort_unstable();
        mentioned.dedup();
        mentioned.into_iter().for_each(|reg| facts.arrive(&self.names.cells(reg)));
        facts
    }

    /// Gives the results of the PHIs their values, all at once.
    fn enter(
        &mut self,
        from: Option<BlockId>,
        to: BlockId,
        facts: &mut Facts,
    ) -> Result<(), Error> {
        let original = self.original;
        let Some(from) = from.filter(|_| self.is_original(to)) else { return Ok(()) };
        let Some(phis) = self.edges.get(&(from, to)) else {
            let why = format!("a new edge leads to bb.{}", original[to].number);
            return Err(Error::new(original, None, ErrorKind::Wrong(why)));
        };
        let mut renamings: Vec<(Name, Option<Name>)> = Vec::new();
        for [result, input] in phis {
            renamings.extend(self.names.assignment(original, result, input));
        }
        facts.rename(&renamings);
        if original[to].flags.contains(BlockFlags::LANDING_PAD) {
            original[to]
                .live_ins
                .iter()
                .for_each(|live_in| facts.arrive(&self.names.cells(live_in.reg)));
        }
        Ok(())
    }
}
