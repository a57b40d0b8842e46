//! Blocks on critical edges, which are taken out again if nothing ends up in them.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockId, Function, Instr, InstrId, Operand, Position, Probability, Successor};
use rustc_hash::FxHashMap;

use super::is_side_entry;
use crate::Hooks;

#[derive(Default)]
pub(crate) struct SplitEdges(Vec<SplitEdge>);

struct SplitEdge {
    from: BlockId,
    block: BlockId,
    to: BlockId,
    /// None if `from` falls through to the block, and that to `to`.
    jump: Option<InstrId>,
}

impl SplitEdges {
    /// Puts a block on the edge, if `from` ends in nothing but direct branches.
    pub(super) fn split(
        &mut self,
        function: &mut Function,
        hooks: &dyn Hooks,
        from: BlockId,
        to: BlockId,
    ) -> Option<BlockId> {
        let is_direct = |id: InstrId| {
            let flags = function.descriptor(id).flags()
                & (OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH);
            flags == OpcodeFlags::BRANCH
                && function.operands(id).iter().any(|o| o.as_block().is_some())
        };
        if is_side_entry(function, to) || !terminators(function, from).into_iter().all(is_direct) {
            return None;
        }
        let template = hooks.jump(to)?;
        let block = function.add_block();
        let is_named = retarget(function, from, to, block);
        function[block]
            .successors
            .push(Successor { block: to, probability: Some(Probability::CERTAIN) });
        function[block].live_ins = function[to].live_ins.clone();
        let like = Instr::new(template.opcode());
        let jump = is_named.then(|| template.insert(function, Position::End(block), like));
        self.0.push(SplitEdge { from, block, to, jump });
        Some(block)
    }

    /// New blocks are at the end of the layout, where only those with a jump can stay.
    pub(super) fn lay_out(&self, function: &mut Function) {
        let inline = self.0.iter().filter(|split| split.jump.is_none());
        let followers: FxHashMap<_, _> = inline.map(|split| (split.from, split.block)).collect();
        let old = &function.layout()[..function.layout().len() - self.0.len()];
        let paired = old.iter().flat_map(|block| [Some(block), followers.get(block)]).flatten();
        let last = self.0.iter().filter(|split| split.jump.is_some()).map(|split| &split.block);
        function.set_layout(paired.chain(last).copied().collect());
    }

    pub(crate) fn remove_unused(self, function: &mut Function) {
        let mut is_removed = vec![false; function.block_count()];
        for SplitEdge { from, block, to, jump } in self.0 {
            if function[block].first() == jump {
                jump.into_iter().for_each(|jump| function.remove(jump));
                retarget(function, from, block, to);
                is_removed[block.index()] = true;
            }
        }
        let kept = function.layout().iter().filter(|block| !is_removed[block.index()]);
        function.set_layout(kept.copied().collect());
    }
}

fn terminators(function: &Function, block: BlockId) -> smallvec::SmallVec<[InstrId; 4]> {
    std::iter::successors(function.first_terminator(block), |&id| function[id].next()).collect()
}

/// Returns whether a branch names the edge.
fn retarget(function: &mut Function, from: BlockId, old: BlockId, new: BlockId) -> bool {
    let edges = function[from].successors.iter_mut();
    edges.filter(|edge| edge.block == old).for_each(|edge| edge.block = new);
    let mut is_named = false;
    for id in terminators(function, from) {
        for operand in function.operands_mut(id) {
            if let Operand::Block(target, _) = operand
                && *target == old
            {
                (*target, is_named) = (new, true);
            }
        }
    }
    is_named
}
