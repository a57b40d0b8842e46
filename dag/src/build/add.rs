//! How a node joins the graph: it is checked, shared if it can be, and put in its place.
//!
//! Every node of a program comes through here, so the steps are inlined into each entry, where most
//! of their cases fall away.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{self as mir, InstrFlags, Run, Type};

use super::shared::Key;
use super::{Builder, State, Value};
use crate::graph::Place;
use crate::{Effect, ErrorKind, Node, NodeId, Op, Operand, ValueId};

impl Builder<'_> {
    /// Adds an instruction that has one result, and no more to it than flags and accesses.
    #[track_caller]
    pub(super) fn add_plain(
        &self,
        opcode: Opcode,
        ty: Type,
        operands: &[Operand],
        (flags, memory): (InstrFlags, Run),
    ) -> Value {
        let node = Node { flags, memory, ..Node::new(Op::Instr(opcode)) };
        self.result(self.add_instruction(opcode, node, operands, &[ty], &[]), 0)
    }

    /// The same with no result.
    #[track_caller]
    pub(super) fn add_effect(&self, opcode: Opcode, operands: &[Operand], memory: Run) {
        let node = Node { memory, ..Node::new(Op::Instr(opcode)) };
        self.add_instruction(opcode, node, operands, &[], &[]);
    }

    /// Adds an instruction, glued after the copies that fill the registers which it reads.
    #[inline(always)]
    #[track_caller]
    pub(super) fn add_instruction(
        &self,
        opcode: Opcode,
        mut node: Node,
        operands: &[Operand],
        types: &[Type],
        reads: &[(PhysReg, ValueId)],
    ) -> NodeId {
        let (place, state) = (self.place(), &mut *self.state.borrow_mut());
        let flags = self.subtarget.machine().descriptor(opcode).flags();
        let effect = state.graph.effect_with(flags, &node, operands, !types.is_empty());
        // A generic node has no register classes, and no register to be filled.
        if flags.contains(OpcodeFlags::GENERIC) && reads.is_empty() {
            if let Some(why) = state.too_late(flags, effect, false) {
                state.fail(ErrorKind::Invalid(why.into()), place);
            }
        } else if let Some(why) =
            state.complaint(opcode, effect, (operands, types), reads, node.glue.is_some())
        {
            state.fail(ErrorKind::Invalid(why), place);
        }
        for &(reg, value) in reads {
            node.glue = Some(state.add_copy(reg, value, node.glue, place));
        }
        state.add(node, (flags, effect), operands, types, place)
    }

    /// Adds a node that is no instruction.
    #[track_caller]
    pub(super) fn add_with_effect(
        &self,
        node: Node,
        effect: Effect,
        operands: &[Operand],
        types: &[Type],
    ) -> NodeId {
        let flags = node.op.flags(self.subtarget.machine());
        self.state.borrow_mut().add(node, (flags, effect), operands, types, self.place())
    }

    #[inline]
    pub(super) fn result(&self, node: NodeId, position: usize) -> Value {
        let result = self.state.borrow().graph.store[node].result(position);
        result.map_or(self.no_value(), |id| Value { tag: self.tag, id })
    }
}

impl State {
    fn add_copy(
        &mut self,
        reg: PhysReg,
        value: ValueId,
        glue: Option<NodeId>,
        place: Place,
    ) -> NodeId {
        let (node, kind) =
            (Node { glue, ..Node::new(Op::CopyToReg) }, (OpcodeFlags::empty(), Effect::None));
        self.add(node, kind, &[register(reg), Operand::Value(value)], &[], place)
    }

    /// A new node, or one that is equal to it.
    #[inline(always)]
    fn add(
        &mut self,
        mut node: Node,
        (flags, effect): (OpcodeFlags, Effect),
        operands: &[Operand],
        types: &[Type],
        place: Place,
    ) -> NodeId {
        let next = NodeId::from_index(self.graph.store.node_count());
        if let Some(key) = Key::of(&node, effect, self.current, types, operands)
            && let Some(equal) = self.shared.find_or_add(&self.graph, &key, next)
        {
            self.make_available(equal);
            return equal;
        }
        if let Some(glue) = node.glue {
            self.graph.store.pools.nodes[glue.index()].glued_user = Some(next);
        }
        if let Some(cursor) = &mut self.cursor {
            cursor.ranks.resize(next.index() + 1, cursor.ranks[cursor.node.index()]);
            return self.graph.insert_for(cursor.node, self.current, node, effect, types, operands);
        }
        let mut before = None;
        if flags.contains(OpcodeFlags::TERMINATOR) {
            self.blocks[self.current.index()].terminate(next, flags, !types.is_empty());
        } else if self.blocks[self.current.index()].is_open_ended {
            before = self.open_end(effect, operands);
        }
        self.last_order += 1;
        (node.order, node.debug_location) = (self.last_order, self.location);
        self.graph.append((self.current, place), node, effect, types, operands);
        if let Some(branch) = before {
            self.graph.move_before(next, branch);
        }
        next
    }

    /// What is made for a PHI after the branch goes before it, as it may be lowered to a call.
    fn open_end(&mut self, effect: Effect, operands: &[Operand]) -> Option<NodeId> {
        let is_local = |operand: &Operand| {
            operand.as_value().is_none_or(|it| self.graph.home_of(it) == self.current)
        };
        let block = &mut self.blocks[self.current.index()];
        block.is_open_ended = effect == Effect::None && operands.iter().all(is_local);
        block.first_terminator.filter(|_| block.is_open_ended)
    }

    /// Moves a shared node up, if it stands below the place that is being built.
    #[inline]
    fn make_available(&mut self, id: NodeId) {
        let Some(cursor) = &mut self.cursor else { return };
        let here = cursor.ranks[cursor.node.index()];
        if cursor.ranks[id.index()] > here && self.graph.block_of(cursor.node) == self.current {
            cursor.ranks[id.index()] = here;
            self.graph.move_beside(id, cursor.node);
        }
    }
}

#[inline]
pub(super) fn register(reg: PhysReg) -> Operand {
    Operand::Leaf(mir::Operand::read(reg))
}
