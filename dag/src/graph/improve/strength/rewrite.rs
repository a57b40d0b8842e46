//! Makes and drops generic nodes, and keeps count of the readers of each value.

use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{self as mir, Type};

use super::linear::Linear;
use super::survey::{Counter, Loop};
use crate::graph::{Graph, PhiInput};
use crate::{NodeId, Operand, ValueId};

pub(super) struct Rewriter<'g> {
    pub(super) graph: &'g mut Graph,
    /// By value.
    uses: Vec<u32>,
}

impl<'g> Rewriter<'g> {
    pub(super) fn new(graph: &'g mut Graph) -> Rewriter<'g> {
        let mut uses = vec![0; graph.store.value_count()];
        for id in graph.all_nodes() {
            graph.inputs(id).for_each(|value| uses[value.index()] += 1);
        }
        graph.phi_inputs().for_each(|value| uses[value.index()] += 1);
        Rewriter { graph, uses }
    }

    pub(super) fn uses(&self, value: ValueId) -> u32 {
        self.uses[value.index()]
    }

    pub(super) fn make(
        &mut self,
        at: NodeId,
        opcode: G,
        ty: Type,
        operands: &[Operand],
    ) -> ValueId {
        operands.iter().filter_map(Operand::as_value).for_each(|it| self.uses[it.index()] += 1);
        self.uses.push(0);
        self.graph.compute_before(at, opcode, ty, operands)
    }

    pub(super) fn binary(&mut self, at: NodeId, opcode: G, a: ValueId, b: ValueId) -> ValueId {
        self.make(at, opcode, Type::I64, &[a, b].map(Operand::Value))
    }

    pub(super) fn constant(&mut self, at: NodeId, number: i64) -> ValueId {
        self.make(at, G::G_CONSTANT, Type::I64, &[Operand::Leaf(mir::Operand::Imm(number))])
    }

    /// An addition, or a multiplication, by a constant.
    pub(super) fn with(&mut self, at: NodeId, opcode: G, value: ValueId, number: i64) -> ValueId {
        let (opcode, number) = match (opcode, number) {
            (G::G_MUL, 1) | (G::G_ADD | G::G_PTR_ADD, 0) => return value,
            (G::G_MUL, _) if number.count_ones() == 1 => (G::G_SHL, number.trailing_zeros().into()),
            other => other,
        };
        let number = self.constant(at, number);
        self.binary(at, opcode, value, number)
    }

    /// Computes a sum before a loop. It has no `G_PTR_ADD`, which would be folded back into the loop.
    pub(super) fn invariant(&mut self, own: &Loop, sum: &Linear) -> ValueId {
        let (at, mut terms, mut total) = (own.entry, sum.terms.clone(), None);
        terms.sort_by_key(|term| (term.1 < 0, term.1 != 1));
        for (value, factor) in terms {
            let mut value = self.graph.resolve(value);
            if own.holds(self.graph, value)
                && let Some((opcode, &[symbol])) = self.graph.definition(value)
            {
                value = self.make(at, opcode, Type::I64, &[symbol]);
            }
            let (opcode, factor) = match total.is_some() && factor < 0 {
                true => (G::G_SUB, factor.wrapping_neg()),
                false => (G::G_ADD, factor),
            };
            let term = self.with(at, G::G_MUL, value, factor);
            total = Some(total.map_or(term, |total| self.binary(at, opcode, total, term)));
        }
        match total {
            Some(total) => self.with(at, G::G_ADD, total, sum.constant),
            None => self.constant(at, sum.constant),
        }
    }

    /// A new counter, which steps at the end of the latch.
    pub(super) fn counter(&mut self, own: &Loop, start: Linear, step: i64) -> Counter {
        let (first, by) = (self.invariant(own, &start), self.constant(own.back, step));
        let (value, next) = self.induction(own, first, by);
        let start = Linear::of(self.graph, first, &|_| true);
        Counter { value, next, step, start, steps_early: false, is_carrier: true }
    }

    /// A new `PHI`, and the sum that is its next value.
    pub(super) fn induction(
        &mut self,
        own: &Loop,
        first: ValueId,
        step: ValueId,
    ) -> (ValueId, ValueId) {
        let place = self.graph.place_of(own.back);
        let value = self.graph.add_phi((own.header, place), Type::I64);
        self.uses.push(0);
        let next = self.binary(own.back, G::G_ADD, value, step);
        let inputs = [(first, own.entry), (next, own.back)].map(|(value, end)| {
            self.uses[value.index()] += 1;
            PhiInput { value, from: self.graph.block_of(end), place }
        });
        self.graph.phis.last_mut().into_iter().for_each(|phi| phi.inputs.extend(inputs));
        (value, next)
    }

    /// Has the readers of `old` read `new`, and drops what only `old` has needed.
    pub(super) fn replace(&mut self, own: &Loop, old: ValueId, new: ValueId) {
        self.uses[new.index()] += std::mem::take(&mut self.uses[old.index()]);
        let mut dead = vec![self.graph.store[old].node];
        self.graph.replace_uses(old, new);
        while let Some(id) = dead.pop() {
            for value in self.graph.inputs(id) {
                self.uses[value.index()] -= 1;
                // An invariant may yet be needed for the start of a counter.
                if self.uses(value) == 0
                    && own.holds(self.graph, value)
                    && (self.graph.summands(value).is_some()
                        || matches!(self.graph.definition(value), Some((G::G_MUL, _))))
                {
                    dead.push(self.graph.store[value].node);
                }
            }
            self.graph.remove(id);
        }
    }
}
