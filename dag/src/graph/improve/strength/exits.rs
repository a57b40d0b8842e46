//! Has the code after a loop work a counter's last value out from its next one. Otherwise both are
//! live where the loop branches, and each round copies one of them.

use dagmir_mir::BlockId;
use dagmir_mir::machine::Opcode as G;
use rustc_hash::FxHashMap;

use super::Reducer;
use super::survey::Counter;
use crate::graph::Graph;
use crate::{Operand, ValueId};

/// By counter, the block that its latch leaves for, and what stands for it from there on.
pub(super) type ExitValues = FxHashMap<ValueId, (BlockId, ValueId)>;

impl Reducer<'_, '_> {
    pub(super) fn add_exit_values(&mut self, all: &mut ExitValues) -> Option<()> {
        let (graph, own) = (&*self.f.graph, self.own);
        let latch = graph.block_of(own.back);
        let exit = graph.shell()[latch].successors.iter().find(|it| it.block != own.header)?.block;
        let is_own = graph.store.cfg().predecessors(exit).len() == 1
            && graph.shell().landing_pads(latch).next().is_none();
        let first = graph.blocks[exit.index()].first.filter(|_| is_own)?;
        let mut outside = Vec::from_iter(self.counters.iter().map(|it| self.f.uses(it.value)));
        for id in own.blocks.iter().flat_map(|&block| graph.nodes(block)) {
            for value in graph.inputs(id) {
                if let Some(at) = self.counters.iter().position(|it| it.value == value) {
                    outside[at] -= 1;
                }
            }
        }
        for (&Counter { value, next, step, .. }, uses) in self.counters.iter().zip(outside) {
            let next = self.f.graph.resolve(next);
            if uses > 0 && self.f.graph.is_linked(self.f.graph.store[next].node) {
                all.insert(value, (exit, self.f.with(first, G::G_PTR_ADD, next, -step)));
            }
        }
        Some(())
    }
}

impl Graph {
    pub(super) fn read_exit_values(&mut self, all: &ExitValues) {
        let stand_in = |graph: &Graph, value, block| {
            let &(exit, new) = all.get(&graph.resolve(value))?;
            graph.store.dominators().dominates(exit, block).then_some(new)
        };
        for id in Vec::from_iter(self.all_nodes()) {
            let new = |value| stand_in(self, value, self.block_of(id));
            if self.inputs(id).any(|value| self.is_register(value) && new(value).is_some()) {
                let operand =
                    |old: Operand| old.as_value().and_then(new).map_or(old, Operand::Value);
                let operands = Vec::from_iter(self.operands(id).map(operand));
                self.store.pools.set_operands(id, operands);
            }
        }
        let mut phis = std::mem::take(&mut self.phis);
        for input in phis.iter_mut().flat_map(|phi| &mut phi.inputs) {
            input.value = stand_in(self, input.value, input.from).unwrap_or(input.value);
        }
        self.phis = phis;
    }
}
