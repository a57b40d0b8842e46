//! What keeps a node in its place, and what keeps it alive.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{MemFlags, MemOperand};

use super::Graph;
use crate::{Abi, Node, NodeId, Op, Operand};

/// How a node is ordered against the others of its block, beyond its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Not at all.
    None,
    /// It sees what effects have done, so it stays between the two around it.
    Reads,
    /// It stays in order with all that reads or writes, and is never dropped.
    Writes,
}

impl Graph {
    /// The effect that follows from a node's opcode, accesses and operands.
    pub(crate) fn effect_of(&self, node: &Node, operands: &[Operand], has_results: bool) -> Effect {
        if !matches!(node.op, Op::Instr(_) | Op::Abi(_)) {
            return Effect::None;
        }
        let machine = self.store.machine();
        let (flags, accesses) = (node.op.flags(machine), self.shell().memory(node.memory));
        let mut writing = OpcodeFlags::MAY_STORE
            | OpcodeFlags::SIDE_EFFECTS
            | OpcodeFlags::CALL
            | OpcodeFlags::TERMINATOR
            | OpcodeFlags::CONVERGENT;
        writing.set(OpcodeFlags::MAY_RAISE_FP_EXCEPTION, self.store.frame.strict_fp);
        let is_invariant = |access: &MemOperand| access.flags.contains(MemFlags::INVARIANT);
        let can_change = |operand: &Operand| {
            operand.as_reg().and_then(|reg| reg.phys()).is_some_and(|reg| !machine.is_constant(reg))
        };
        let loads = flags.contains(OpcodeFlags::MAY_LOAD)
            && (accesses.is_empty() || !accesses.iter().all(is_invariant));
        if flags.intersects(writing) || !has_results || accesses.iter().any(MemOperand::is_ordered)
        {
            Effect::Writes
        } else if loads || operands.iter().any(can_change) || node.op == Op::Abi(Abi::Argument) {
            // An argument may lie on the stack, where a tail call puts its own.
            Effect::Reads
        } else {
            Effect::None
        }
    }

    /// Removes the nodes that no effect and no `PHI` depends on. Arguments stay until they are
    /// lowered, since each has its place in the frame.
    pub fn remove_dead_nodes(&mut self) {
        let mut is_needed = vec![false; self.links.len()];
        let is_root = |&id: &NodeId| {
            self.effect(id) == Effect::Writes || self.store[id].op == Op::Abi(Abi::Argument)
        };
        let fed = self.phi_inputs().map(|value| self.store[value].node);
        let mut pending = Vec::with_capacity(self.links.len());
        self.all_nodes().filter(is_root).chain(fed).for_each(|id| pending.push(id));
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_needed[id.index()], true) {
                let inputs = self.operands(id).filter_map(|operand| operand.as_value());
                inputs.for_each(|value| pending.push(self.store[value].node));
                pending.extend(self.store[id].glue);
            }
        }
        for (index, _) in is_needed.into_iter().enumerate().filter(|(_, is_needed)| !is_needed) {
            self.remove(NodeId::from_index(index));
        }
    }
}
