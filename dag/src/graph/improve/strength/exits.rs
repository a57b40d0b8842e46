//! Has the code after a loop work a counter's last value out from its next one. Otherwise both are
//! live where the loop branches, and each round copies one of them.

use dagmir_mir::BlockId;
use dagmir_mir::machine::Opcode as G;
use rustc_hash::FxHashMap;

use super::super::edges::Way;
use super::Reducer;
use super::rewrite::Rewriter;
use super::survey::Counter;
use crate::graph::Graph;
use crate::{NodeId, Operand, ValueId};

/// The edge by which a latch leaves, and the counters that are read outside its loop.
pub(super) struct Exit {
    latch: BlockId,
    to: BlockId,
    counters: Vec<Counter>,
}

impl Reducer<'_, '_> {
    pub(super) fn exit(mut self) -> Option<Exit> {
        let (graph, own) = (&*self.f.graph, self.own);
        let (latch, cfg) = (graph.block_of(own.back), graph.store.cfg());
        let mut successors = graph.shell()[latch].successors.iter().map(|it| it.block);
        let to =
            successors.find(|&to| cfg.rank(to) > cfg.rank(latch) && graph.is_two_way(latch))?;
        let mut outside = Vec::from_iter(self.counters.iter().map(|it| self.f.uses(it.value)));
        for id in own.blocks.iter().flat_map(|&block| graph.nodes(block)) {
            for value in graph.inputs(id) {
                if let Some(at) = self.counters.iter().position(|it| it.value == value) {
                    outside[at] -= 1;
                }
            }
        }
        let mut outside = outside.into_iter();
        self.counters.retain(|it| {
            outside.next() > Some(0) && graph.is_linked(graph.store[graph.resolve(it.next)].node)
        });
        (!self.counters.is_empty()).then_some(Exit { latch, to, counters: self.counters })
    }
}

impl Rewriter<'_> {
    pub(super) fn leave_with_next_values(mut self, exits: Vec<Exit>) {
        let (mut splits, mut stand_ins) = (Vec::new(), FxHashMap::default());
        for Exit { latch, to, counters } in exits {
            let Some((split, jump)) = self.graph.open_split(latch, to) else { continue };
            self.graph.redirect(Way::Branch, &[split]);
            splits.push(split);
            for Counter { value, next, step, .. } in counters {
                let last = self.with(jump, G::G_PTR_ADD, self.graph.resolve(next), -step);
                stand_ins.insert(value, (split.new, last));
            }
        }
        if !splits.is_empty() {
            self.graph.close_splits(&splits);
            self.graph.replace_dominated(&stand_ins);
        }
    }
}

impl Graph {
    /// Has each of these `PHI`s give way to another value, wherever that one's block dominates.
    fn replace_dominated(&mut self, all: &FxHashMap<ValueId, (BlockId, ValueId)>) {
        let stand_in = |graph: &Graph, value, block| {
            let &(exit, new) = all.get(&graph.resolve(value))?;
            graph.store.dominators().dominates(exit, block).then_some(new)
        };
        let mut is_listed = vec![false; self.store.value_count()];
        all.keys().for_each(|value| is_listed[value.index()] = true);
        for id in (0..self.links.len()).map(NodeId::from_index) {
            if self.is_linked(id) && self.inputs(id).any(|value| is_listed[value.index()]) {
                let new = |value| stand_in(self, value, self.block_of(id));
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
