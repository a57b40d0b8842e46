//! Places a DAG's debug values and labels among its instructions, by source order.

use dagmir_dag::{Dag, DebugFlags, DebugValue, Location, Marks, Node};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{Instr, InstrId, Operand, Position, Reg, RegFlags};

use super::anchors::After;
use crate::emission::Emission;
use crate::small::reset;

/// How far a block had come before a node was emitted.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    last: After,
    instr_count: usize,
}

impl Emission<'_> {
    #[inline(always)]
    pub(crate) fn mark(&self) -> Mark {
        Mark { last: self.out[self.block].last(), instr_count: self.out.instr_count() }
    }

    pub(crate) fn start_debug_info(&mut self, dag: &Dag) {
        let values = self.dag.debug_values(dag);
        let state = &mut self.buffers.debug;
        reset(&mut state.is_placed, values.len());
        state.anchors.clear();
        if self.entry == Some(self.block) {
            // They do not count as placed, so they come again after their nodes.
            for value in values.iter().filter(|value| value.flags.contains(DebugFlags::PARAMETER)) {
                self.debug_instr(value, Position::End(self.block));
            }
        }
    }

    /// Lets the node's first instruction stand for its order, and adds the values that waited.
    #[inline(always)]
    pub(crate) fn place_after_node(&mut self, dag: &Dag, node: &Node, before: Mark) {
        let has_instr = self.out.instr_count() != before.instr_count;
        let opens_order = self.buffers.debug.anchors.add_node(node.order, before.last, has_instr);
        if node.marks.contains(Marks::DEBUG_VALUES) {
            self.place_waiting(dag, node, opens_order);
        }
    }

    #[inline(never)]
    fn place_waiting(&mut self, dag: &Dag, node: &Node, opens_order: bool) {
        for &position in self.dag.debug_values_after(self.node) {
            let value = &self.dag.debug_values(dag)[position as usize];
            let is_due = !opens_order || value.order == node.order;
            if is_due && !self.buffers.debug.is_placed[position as usize] && self.is_ready(value) {
                self.buffers.debug.anchors.add_value(value.order, self.out[self.block].last());
                self.debug_instr(value, Position::End(self.block));
                self.buffers.debug.is_placed[position as usize] = true;
            }
        }
    }

    fn is_ready(&self, value: &DebugValue) -> bool {
        self.dag.locations(value).iter().all(|location| match *location {
            Location::Value(value) => !self.buffers.homes[value.index()].reg.is_none(),
            Location::Leaf(_) => true,
            Location::Lost => false,
        })
    }

    /// Puts each value and label that is left before the first anchor of a later order.
    pub(crate) fn place_remaining(&mut self, dag: &Dag) {
        let (values, terminator) =
            (self.dag.debug_values(dag), self.out.first_terminator(self.block));
        let end = terminator.map_or(Position::End(self.block), Position::Before);
        // All places are found first, as adding an instruction can move an anchor.
        let mut remaining = std::mem::take(&mut self.buffers.debug.remaining);
        let mut start = None;
        for ((value, &is_placed), position) in
            values.iter().zip(&self.buffers.debug.is_placed).zip(0..)
        {
            if !is_placed && !value.flags.contains(DebugFlags::PARAMETER) {
                remaining.push((
                    value.order,
                    position,
                    self.place_for(value.order, &mut start).unwrap_or(end),
                ));
            }
        }
        let labels = self.places_for_labels(dag, &mut start);

        remaining.sort_unstable_by_key(|&(order, position, _)| (order, position));
        for (_, position, place) in remaining.drain(..) {
            self.debug_instr(&values[position as usize], place);
        }
        self.buffers.debug.remaining = remaining;
        for (label, place) in self.dag.debug_labels(dag).iter().zip(labels) {
            let instr = Instr::at(Opcode::DBG_LABEL, label.debug_location);
            self.out.insert(place, instr, &[Operand::Metadata(label.label)]);
        }
        terminator.into_iter().for_each(|terminator| self.lift_above(terminator));
    }

    /// LLVM drops a label that is late or out of order, and all that follow it.
    #[inline]
    fn places_for_labels(&self, dag: &Dag, start: &mut Option<Position>) -> Vec<Position> {
        let (mut places, mut highest) = (Vec::new(), 0);
        for label in self.dag.debug_labels(dag) {
            let is_late = self
                .buffers
                .debug
                .anchors
                .next(label.order)
                .is_some_and(|(next, _)| next <= highest);
            let Some(place) = self.place_for(label.order, start).filter(|_| !is_late) else {
                break;
            };
            places.push(place);
            highest = highest.max(label.order);
        }
        places
    }

    /// Where something of this order goes. `start` keeps the place after the block's `PHI`s.
    #[inline(always)]
    fn place_for(&self, order: u32, start: &mut Option<Position>) -> Option<Position> {
        let anchors = &self.buffers.debug.anchors;
        let (lowest, _) = anchors.next(0)?;
        if lowest > order {
            return Some(*start.get_or_insert_with(|| self.out.after_phis(self.block)));
        }
        let (_, after) = anchors.next(order)?;
        self.instr_after(after).map(Position::Before)
    }

    /// No value may follow a terminator. Above it, the value is not known yet.
    fn lift_above(&mut self, terminator: InstrId) {
        let mut next = self.out[terminator].next();
        while let Some(instr) = next {
            next = self.out[instr].next();
            let locations = match self.out[instr].opcode {
                Opcode::DBG_VALUE => self.out.operands_mut(instr).get_mut(..1),
                Opcode::DBG_VALUE_LIST => self.out.operands_mut(instr).get_mut(2..),
                _ => continue,
            };
            locations.unwrap_or_default().fill(Operand::reg(Reg::NONE, RegFlags::DEBUG));
            self.out.place(instr, Position::Before(terminator));
        }
    }
}
