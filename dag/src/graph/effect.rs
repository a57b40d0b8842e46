//! What keeps a node in its place, and what keeps it alive.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{MemFlags, MemOperand};

use super::{Graph, State};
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
        self.effect_with(node.op.flags(self.store.machine()), node, operands, has_results)
    }

    /// The same for an instruction or an [`Abi`] node that is known to have these flags.
    #[inline(always)]
    pub(crate) fn effect_with(
        &self,
        flags: OpcodeFlags,
        node: &Node,
        operands: &[Operand],
        has_results: bool,
    ) -> Effect {
        let machine = self.store.machine();
        let accesses = if node.memory.is_empty() { &[] } else { self.shell().memory(node.memory) };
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
        // Most nodes are younger than those that they read, so one sweep from the youngest marks
        // nearly all. Only what it has passed already goes on a stack.
        let (mut is_needed, mut passed) = (vec![false; self.links.len()], Vec::new());
        self.phi_inputs().for_each(|value| is_needed[self.store[value].node.index()] = true);
        let mut unneeded = Vec::new();
        for (index, (link, node)) in self.links.iter().zip(self.store.nodes()).enumerate().rev() {
            if !is_needed[index] {
                if link.state != State::Linked {
                    continue;
                } else if link.effect != Effect::Writes && node.op != Op::Abi(Abi::Argument) {
                    unneeded.push(NodeId::from_index(index));
                    continue;
                }
                is_needed[index] = true;
            }
            let mut next = Some(node);
            while let Some(node) = next {
                let mut mark = |id: NodeId| {
                    if id.index() > index && !is_needed[id.index()] {
                        passed.push(&self.store[id]);
                    }
                    is_needed[id.index()] = true;
                };
                for operand in self.store.operands(node) {
                    if let Operand::Value(value) = *operand {
                        mark(self.store[self.resolve(value)].node);
                    }
                }
                node.glue.into_iter().for_each(mark);
                next = passed.pop();
            }
        }
        unneeded.into_iter().filter(|id| !is_needed[id.index()]).for_each(|id| self.remove(id));
    }
}
