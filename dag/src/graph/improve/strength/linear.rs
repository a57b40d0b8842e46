//! Addresses and counters as sums of multiples. All arithmetic wraps at 64 bits, so it is exact.

use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{InstrFlags, Type};
use smallvec::SmallVec;

use crate::graph::Graph;
use crate::{Op, Operand, ValueId};

/// How many operations deep a value is taken apart.
const MOST_DEPTH: u32 = 6;

/// A constant, plus a multiple of each of some values.
#[derive(Clone, Default)]
pub(super) struct Linear {
    /// In the order of their values. No factor is zero.
    pub(super) terms: SmallVec<[(ValueId, i64); 4]>,
    pub(super) constant: i64,
}

impl Linear {
    /// Takes a value apart, down to constants and to the values that `is_whole` holds for.
    pub(super) fn of(graph: &Graph, value: ValueId, is_whole: &dyn Fn(ValueId) -> bool) -> Linear {
        let mut sum = Linear::default();
        sum.gather(graph, (value, 1), MOST_DEPTH, is_whole);
        sum
    }

    /// The same sum with its terms taken apart too, by which two can be compared.
    pub(super) fn expanded(&self, graph: &Graph) -> Linear {
        let mut sum = Linear { constant: self.constant, ..Linear::default() };
        self.terms.iter().for_each(|&term| sum.gather(graph, term, MOST_DEPTH, &|_| false));
        sum
    }

    pub(super) fn add_term(&mut self, value: ValueId, factor: i64) {
        match self.terms.binary_search_by_key(&value.index(), |term| term.0.index()) {
            Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
            Err(at) => self.terms.insert(at, (value, factor)),
        }
        self.terms.retain(|term| term.1 != 0);
    }

    /// This and a multiple of another.
    pub(super) fn plus(mut self, factor: i64, other: &Linear) -> Linear {
        other.terms.iter().for_each(|term| self.add_term(term.0, term.1.wrapping_mul(factor)));
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        self
    }

    fn gather(
        &mut self,
        graph: &Graph,
        (value, factor): (ValueId, i64),
        depth: u32,
        is_whole: &dyn Fn(ValueId) -> bool,
    ) {
        if let Some(number) = graph.constant_of(value) {
            self.constant = self.constant.wrapping_add(number.wrapping_mul(factor));
        } else if let Some(parts) = graph.summands(value).filter(|_| depth > 0 && !is_whole(value))
        {
            for (part, own) in parts.into_iter().filter(|part| part.1 != 0) {
                self.gather(graph, (part, own.wrapping_mul(factor)), depth - 1, is_whole);
            }
        } else {
            self.add_term(value, factor);
        }
    }
}

impl Graph {
    /// The opcode and the operands of the instruction that gives a value and nothing else.
    pub(in super::super) fn definition(&self, value: ValueId) -> Option<(G, &[Operand])> {
        let node = &self.store[self.store[value].node];
        let Op::Instr(opcode) = node.op else { return None };
        let is_plain = node.result_count() == 1 && node.glue.or(node.glued_user).is_none();
        is_plain.then(|| (opcode, self.store.operands(node)))
    }

    pub(super) fn constant_of(&self, value: ValueId) -> Option<i64> {
        match self.definition(value)? {
            (G::G_CONSTANT, [number]) => number.as_integer(),
            _ => None,
        }
    }

    /// The two operands of an `i64` that is the sum of their multiples, each with its factor.
    pub(super) fn summands(&self, value: ValueId) -> Option<[(ValueId, i64); 2]> {
        let (opcode, &[Operand::Value(a), Operand::Value(b)]) = self.definition(value)? else {
            return None;
        };
        let (a, b) = (self.resolve(a), self.resolve(b));
        let flags = self.store[self.store[value].node].flags;
        let factors = match opcode {
            G::G_ADD | G::G_PTR_ADD => (1, 1),
            G::G_OR if flags.contains(InstrFlags::DISJOINT) => (1, 1),
            G::G_SUB => (1, -1),
            G::G_XOR if self.constant_of(b)? == -1 => (-1, 1),
            G::G_MUL => (self.constant_of(b)?, 0),
            G::G_SHL => (1i64.checked_shl(self.constant_of(b)?.try_into().ok()?)?, 0),
            _ => return None,
        };
        let is_wide = [value, a, b].iter().all(|&it| self.store[it].ty == Type::I64);
        is_wide.then_some([(a, factors.0), (b, factors.1)])
    }
}
