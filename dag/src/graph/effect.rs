//! What keeps a node in its place.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{MemFlags, MemOperand};

use super::Graph;
use crate::{Abi, Node, Op, Operand};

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
}
