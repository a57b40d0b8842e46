//! The registers that a later pass turns into a stack.
//!
//! That pass pushes at each def, pops at each `killed` or `dead`, and takes the live-ins of blocks
//! for what is on the stack there. A register that nothing pops makes the stack overflow, or leaves
//! every other at the wrong depth.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{BlockId, InstrId, Operand, RegFlags};
use smallvec::SmallVec;

use super::Checker;
use crate::{Error, Violation};

type Stack = SmallVec<[PhysReg; 8]>;

impl Checker<'_> {
    pub(super) fn follow_stack(&self) -> Result<(), Error> {
        let (function, stacked) = (self.allocated, self.hooks.stacked_registers());
        let listed = |block: BlockId| {
            let live_ins = function[block].live_ins.iter().map(|live_in| live_in.reg);
            live_ins.filter(|reg| stacked.contains(reg))
        };
        for &block in self.cfg.reverse_postorder() {
            let mut stack: Stack = listed(block).collect();
            for id in function.instrs(block).filter(|&id| !function[id].is_debug()) {
                if let Some(reg) = self.push_and_pop(id, stacked, &mut stack) {
                    return Err(self.never_popped(reg, block, Some(id)));
                }
            }
            let wanted = || function[block].successors.iter().flat_map(|edge| listed(edge.block));
            if let Some(&reg) = stack.iter().find(|&&reg| wanted().all(|other| other != reg)) {
                return Err(self.never_popped(reg, block, None));
            }
        }
        Ok(())
    }

    /// Returns a register that the instruction overwrites while it is still on the stack.
    fn push_and_pop(&self, id: InstrId, stacked: &[PhysReg], stack: &mut Stack) -> Option<PhysReg> {
        let operands = self.allocated.operands(id);
        let registers = operands.iter().filter_map(Operand::as_reg).filter_map(|operand| {
            Some((operand.reg.phys().filter(|reg| stacked.contains(reg))?, operand.flags))
        });
        let with = |flag| registers.clone().filter(move |(_, flags)| flags.contains(flag));
        // A dead copy pops nothing, since it may be deleted first.
        if self.allocated[id].opcode == Opcode::COPY && with(RegFlags::DEAD).next().is_some() {
            return None;
        }
        stack.retain(|held| with(RegFlags::KILL).all(|(reg, _)| reg != *held));
        let overwritten = stack.iter().copied().find(|&held| {
            with(RegFlags::DEF).any(|(reg, _)| reg == held)
                || operands.iter().any(|mask| self.allocated.mask_clobbers(mask, held))
        });
        let pushed = with(RegFlags::DEF).filter(|(_, flags)| !flags.contains(RegFlags::DEAD));
        stack.extend(pushed.map(|(reg, _)| reg));
        overwritten
    }

    fn never_popped(&self, reg: PhysReg, block: BlockId, id: Option<InstrId>) -> Error {
        let (register, block) = (self.allocated.reg_text(reg), self.allocated[block].number);
        self.wrong(id, Violation::NeverPopped { register, block })
    }
}
