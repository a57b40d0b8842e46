//! Gives pointers to the accesses whose stride is no constant, such as those down a matrix's column.

use dagmir_mir::machine::Opcode as G;

use super::Reducer;
use super::linear::Linear;
use crate::{Operand, ValueId};

/// So many such pointers a loop gets at the most.
const MOST_POINTERS: usize = 4;

/// The address `base + factor * pitch * (row + counter)`, where the loop changes only the counter.
struct Column {
    base: Linear,
    factor: i64,
    pitch: ValueId,
    row: Linear,
    counter: usize,
}

impl Column {
    fn moves_with(&self, other: &Column) -> bool {
        (self.factor, self.pitch, self.counter) == (other.factor, other.pitch, other.counter)
    }
}

impl Reducer<'_, '_> {
    pub(super) fn reduce_columns(&mut self, addresses: &[ValueId]) {
        // Each with its pointer and its step.
        let mut made = Vec::<(Column, ValueId, ValueId)>::new();
        for &address in addresses {
            let is_left = self.f.graph.is_linked(self.f.graph.store[address].node);
            let Some(column) = is_left.then(|| self.column(address)).flatten() else { continue };
            let (node, offset) = (self.f.graph.store[address].node, column.base.constant);
            let is_same = |(old, ..): &&(Column, _, _)| {
                old.moves_with(&column)
                    && (&old.base.terms, &old.row.terms) == (&column.base.terms, &column.row.terms)
                    && old.row.constant == column.row.constant
                    && self.modes.reaches(offset.wrapping_sub(old.base.constant))
            };
            let new = if let Some((old, pointer, _)) = made.iter().find(is_same) {
                self.f.with(node, G::G_PTR_ADD, *pointer, offset.wrapping_sub(old.base.constant))
            } else if made.len() < MOST_POINTERS && self.spare > 0 {
                let step = made.iter().find(|it| it.0.moves_with(&column)).map(|it| it.2);
                let (pointer, step) = self.pointer_for(&column, step);
                made.push((column, pointer, step));
                self.spare -= 1;
                pointer
            } else {
                continue;
            };
            self.f.replace(self.own, address, new);
        }
    }

    fn column(&self, address: ValueId) -> Option<Column> {
        let graph = &*self.f.graph;
        let is_inside = |value| self.own.holds(graph, value);
        // The one term that the loop changes, and the rest.
        let apart = |value| {
            let mut rest = Linear::of(graph, value, &|value| !is_inside(value));
            let term = rest.terms.remove(rest.terms.iter().position(|it| is_inside(it.0))?);
            rest.terms.iter().all(|it| !is_inside(it.0)).then_some((term, rest))
        };
        let ((product, factor), base) = apart(address)?;
        let (G::G_MUL, &[Operand::Value(a), Operand::Value(b)]) = graph.definition(product)? else {
            return None;
        };
        let (a, b) = (graph.resolve(a), graph.resolve(b));
        let (pitch, index) = if is_inside(a) { (b, a) } else { (a, b) };
        let ((value, 1), row) = apart(index).filter(|_| !is_inside(pitch))? else { return None };
        let counter = self.counters.iter().position(|it| it.value == value)?;
        Some(Column { base, factor, pitch, row, counter })
    }

    /// A new pointer, and its step.
    fn pointer_for(&mut self, column: &Column, step: Option<ValueId>) -> (ValueId, ValueId) {
        let (counter, entry) = (&self.counters[column.counter], self.own.entry);
        let by = column.factor.wrapping_mul(counter.step);
        let step = step.unwrap_or_else(|| self.f.with(entry, G::G_MUL, column.pitch, by));
        let (row, mut start) = (column.row.clone().plus(1, &counter.start), column.base.clone());
        if row.terms.is_empty() {
            start.add_term(column.pitch, column.factor.wrapping_mul(row.constant));
        } else {
            let row = self.f.invariant(self.own, &row);
            start.add_term(self.f.binary(entry, G::G_MUL, row, column.pitch), column.factor);
        }
        let first = self.f.invariant(self.own, &start);
        (self.f.induction(self.own, first, step).0, step)
    }
}
