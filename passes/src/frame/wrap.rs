//! Shrink-wrapping: the blocks at the top of a function that need no frame run before its prologue.

use dagmir_mir::machine::{OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, Function, InstrId, Operand};

use super::StackAbi;

impl StackAbi {
    /// Whether a register can only be touched where the frame stands.
    pub(crate) fn guards(&self, function: &Function, reg: PhysReg) -> bool {
        let mut all = self.callee_saved.iter().chain([&self.stack_pointer]);
        all.any(|&own| function.machine().overlaps(own, reg))
    }

    /// Whether an instruction with these operands can run with no frame.
    pub(crate) fn is_frameless(
        &self,
        function: &Function,
        id: InstrId,
        operands: &[Operand],
    ) -> bool {
        let (flags, opcode) = (function.descriptor(id).flags(), function[id].opcode);
        let returns = flags.contains(OpcodeFlags::RETURN);
        let is_harmless = |operand: &Operand| match operand {
            Operand::Stack(_) | Operand::Cfi(_) => false,
            Operand::Reg(it) => it.reg.phys().is_none_or(|reg| {
                let is_link = reg == self.stack_pointer || Some(reg) == self.link_register;
                returns && is_link || !self.guards(function, reg)
            }),
            _ => true,
        };
        let call_frame = function.machine().call_frame_opcodes();
        function[id].is_debug()
            || (returns || !flags.intersects(OpcodeFlags::CALL | OpcodeFlags::SIDE_EFFECTS))
                && !function[id].is_inline_asm()
                && call_frame.is_none_or(|(open, close)| opcode != open && opcode != close)
                && operands.iter().all(is_harmless)
    }
}

/// How many blocks lie before the prologue. The last of them returns, and control leaves them only
/// for the next one, to which it never comes back.
pub(super) fn frameless_blocks(function: &Function, abi: &StackAbi, returns: &[InstrId]) -> usize {
    let layout = function.layout();
    let is_frameless = |&&block: &&BlockId| {
        function.instrs(block).all(|id| abi.is_frameless(function, id, function.operands(id)))
    };
    let mut ends = returns.iter().filter_map(|&id| function[id].block()).peekable();
    let top = layout.iter().take(if returns.len() > 1 { MOST_BLOCKS } else { 0 });
    let returning =
        top.take_while(is_frameless).zip(1..).filter(|it| ends.next_if_eq(it.0).is_some());
    let count = returning.last().map_or(0, |it| it.1);
    let Some(&first) = layout.get(count).filter(|_| count > 0) else { return 0 };
    let (before, after) = layout.split_at(count);
    let is_early = |block| block == first || before.contains(&block);
    let edges = |block: &BlockId| function[*block].successors.iter().map(|edge| edge.block);
    let is_closed = before.iter().flat_map(edges).all(is_early)
        && !after.iter().flat_map(edges).any(is_early)
        && function[first].flags.is_empty()
        && function[first].live_ins.iter().all(|it| Some(it.reg) != abi.flags);
    if is_closed { count } else { 0 }
}

/// The prologue comes after at most so many blocks.
const MOST_BLOCKS: usize = 12;
