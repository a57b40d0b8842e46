//! Places a DAG's debug values and labels among its instructions, by source order.

use dagmir_dag::{Dag, DebugFlags, DebugValue, Location, Marks, Node};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{Instr, InstrId, Operand, Position, Reg, RegFlags};

use crate::emission::{Emission, reset};

impl Emission<'_> {
    pub(crate) fn start_debug_info(&mut self, dag: &Dag) {
        let values = self.dag.debug_values(dag);
        let state = &mut self.buffers.debug;
        reset(&mut state.is_placed, values.len());
        state.anchors.clear();
        state.anchored.clear();
        if self.entry == Some(self.block) {
            // They do not count as placed, so they come again after their nodes.
            for value in values.iter().filter(|value| value.flags.contains(DebugFlags::PARAMETER)) {
                self.debug_instr(value, Position::End(self.block));
            }
        }
    }

    /// Lets the node's first instruction stand for its order, and adds the values that waited.
    /// Gives the block's last instruction.
    #[inline(always)]
    pub(crate) fn place_after_node(
        &mut self,
        dag: &Dag,
        node: &Node,
        last_before: Option<InstrId>,
    ) -> Option<InstrId> {
        let last = self.out[self.block].last();
        let has_instr = last != last_before;
        let state = &mut self.buffers.debug;
        let opens_order = state.anchored.note(node.order, has_instr);
        // Neither can be predicted.
        let kept = state.anchors.len() + usize::from(opens_order & has_instr);
        state.anchors.push((node.order, last_before));
        state.anchors.truncate(kept);
        if node.marks.contains(Marks::DEBUG_VALUES) {
            self.place_waiting(dag, node, opens_order);
            return self.out[self.block].last();
        }
        last
    }

    #[inline(never)]
    fn place_waiting(&mut self, dag: &Dag, node: &Node, opens_order: bool) {
        for &position in self.dag.debug_values_after(self.node) {
            let value = &self.dag.debug_values(dag)[position as usize];
            let is_due = !opens_order || value.order == node.order;
            if is_due && !self.buffers.debug.is_placed[position as usize] && self.is_ready(value) {
                self.buffers.debug.anchors.push((value.order, self.out[self.block].last()));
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
        let values = self.dag.debug_values(dag);
        let state = &mut self.buffers.debug;
        let mut remaining = std::mem::take(&mut state.remaining);
        let is_left = |&(value, position): &(&DebugValue, u32)| {
            !state.is_placed[position as usize] && !value.flags.contains(DebugFlags::PARAMETER)
        };
        remaining.clear();
        remaining
            .extend(values.iter().zip(0..).filter(is_left).map(|(value, at)| (value.order, at)));
        let (labels, terminator) =
            (self.dag.debug_labels(dag), self.out.first_terminator(self.block));
        if !remaining.is_empty() || !labels.is_empty() {
            remaining.sort_unstable();
            let mut anchors = std::mem::take(&mut state.anchors);
            anchors.iter_mut().for_each(|(_, instr)| *instr = self.instr_after(*instr));
            anchors.sort_by_key(|&(order, _)| order);
            self.buffers.debug.anchors = anchors;
            let start = self.out.after_phis(self.block);
            let end = terminator.map_or(Position::End(self.block), Position::Before);

            let mut passed = 0;
            for &(order, position) in &remaining {
                let place = self.place_for(order, &mut passed, start).unwrap_or(end);
                self.debug_instr(&values[position as usize], place);
            }
            passed = 0;
            for label in labels {
                // LLVM drops a label that is late or out of order, and all that follow it.
                let is_late = passed > 0 && label.order < self.buffers.debug.anchors[passed - 1].0;
                let place = self.place_for(label.order, &mut passed, start);
                let Some(place) = place.filter(|_| !is_late) else { break };
                let instr = Instr::at(Opcode::DBG_LABEL, label.debug_location);
                self.out.insert(place, instr, &[Operand::Metadata(label.label)]);
            }
        }
        self.buffers.debug.remaining = remaining;
        terminator.into_iter().for_each(|terminator| self.lift_above(terminator));
    }

    /// Where something of this order goes. `passed` counts the anchors that earlier calls passed.
    fn place_for(&self, order: u32, passed: &mut usize, start: Position) -> Option<Position> {
        let anchors = &self.buffers.debug.anchors;
        *passed += anchors[*passed..].iter().take_while(|anchor| anchor.0 <= order).count();
        let &(_, next) = anchors.get(*passed)?;
        let follows_code = anchors[..*passed].last().is_some_and(|&(earlier, _)| earlier != 0);
        Some(if follows_code { Position::Before(next?) } else { start })
    }

    /// No value may follow a terminator. Above it, the value is not known yet.
    fn lift_above(&mut self, terminator: InstrId) {
        let mut next = self.out[terminator].next();
        while let Some(instr) = next {
            next = self.out[instr].next();
            let locations = match self.out[instr].opcode {
                Opcode::DBG_VALUE => self.out.operands_mut(instr).get_mut(..1),
                Opcode::DBG_VALUE_LIST => self.out.operands_mut(instr).get_mut(2..),
                _ => {
                    self.buffers.assurance.doubt_if(self.out[instr].is_debug());
                    continue;
                }
            };
            locations.unwrap_or_default().fill(Operand::reg(Reg::NONE, RegFlags::DEBUG));
            self.out.place(instr, Position::Before(terminator));
        }
    }
}
