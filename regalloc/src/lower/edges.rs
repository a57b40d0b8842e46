//! Blocks on critical edges, which are taken out again if nothing ends up in them.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{
    BlockId, Function, Instr, InstrId, JumpTableId, Position, Probability, Successor,
};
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
    pub(crate) fn split(
        &mut self,
        function: &mut Function,
        hooks: &dyn Hooks,
        from: BlockId,
        to: BlockId,
    ) -> Option<BlockId> {
        if is_side_entry(function, to) || !branches_directly(function, from) {
            return None;
        }
        let names = |id| function.operands(id).iter().any(|operand| operand.as_block() == Some(to));
        let is_named = terminators(function, from).into_iter().any(names);
        let block = self.add(function, hooks, from, to, is_named)?;
        retarget(function, from, to, block);
        Some(block)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Leads an indirect branch to the blocks from the `first` on, which were added for it. Without
    /// a table, each takes over the address of its destination.
    pub(crate) fn redirect_indirect(
        &self,
        function: &mut Function,
        first: usize,
        table: Option<JumpTableId>,
    ) {
        let detours: FxHashMap<_, _> = self.0[first..].iter().map(|it| (it.to, it.block)).collect();
        let redirect = |to: &mut BlockId| *to = detours.get(to).copied().unwrap_or(*to);
        function[self.0[first].from]
            .successors
            .iter_mut()
            .for_each(|edge| redirect(&mut edge.block));
        match table {
            Some(table) => function.jump_tables.tables[table.index()].iter_mut().for_each(redirect),
            None => self.0[first..].iter().for_each(|split| {
                function[split.block].ir_address_taken = function[split.to].ir_address_taken.take();
            }),
        }
    }

    /// Adds a block that leads to `to`, by a jump or by following `from`. Nothing leads there yet.
    pub(crate) fn add(
        &mut self,
        function: &mut Function,
        hooks: &dyn Hooks,
        from: BlockId,
        to: BlockId,
        is_named: bool,
    ) -> Option<BlockId> {
        let template = hooks.jump(to)?;
        let block = function.add_block();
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
    pub(crate) fn lay_out(&self, function: &mut Function) {
        if self.0.is_empty() {
            return;
        }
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
    let last = std::iter::successors(function.first_terminator(block), |&id| function[id].next());
    last.filter(|&id| !function[id].is_debug()).collect()
}

/// Whether a block ends in nothing but direct branches.
pub(crate) fn branches_directly(function: &Function, block: BlockId) -> bool {
    terminators(function, block).into_iter().all(|id| {
        let flags =
            function.descriptor(id).flags() & (OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH);
        flags == OpcodeFlags::BRANCH && function.operands(id).iter().any(|o| o.as_block().is_some())
    })
}

fn retarget(function: &mut Function, from: BlockId, old: BlockId, new: BlockId) {
    let edges = function[from].successors.iter_mut();
    edges.filter(|edge| edge.block == old).for_each(|edge| edge.block = new);
    function.retarget_terminators(from, |to| if to == old { new } else { to });
}
