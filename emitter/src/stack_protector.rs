//! Moves the end of a block to another, to make room for a stack protector's check.

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{BlockId, InstrId, Operand, Position};

use crate::emission::Emission;

impl Emission<'_> {
    pub(crate) fn split(&mut self, from: BlockId, to: BlockId) {
        self.buffers.debug.has_lost_count = true;
        let mut next = self.out.first_terminator(from).map(|exit| self.start_of_exit(exit));
        while let Some(instr) = next {
            next = self.out[instr].next();
            self.out.place(instr, Position::End(to));
        }
    }

    /// The first instruction that has to stay with `terminator`, as it sets up its registers.
    fn start_of_exit(&self, terminator: InstrId) -> InstrId {
        let out = &self.out;
        let has = |instr, flags| out.descriptor(instr).flags().contains(flags);
        let before =
            |instr: InstrId| std::iter::successors(out[instr].previous(), |&at| out[at].previous());
        let Some(previous) = before(terminator).find(|&instr| !out[instr].is_debug()) else {
            return before(terminator).last().unwrap_or(terminator);
        };
        if let Some((open, close)) = self.machine.call_frame_opcodes()
            && has(terminator, OpcodeFlags::CALL | OpcodeFlags::RETURN)
            && out[previous].opcode == close
        {
            // The frame is the tail call's own only if it holds no other call.
            let is_end = |&at: &InstrId| out[at].opcode == open || has(at, OpcodeFlags::CALL);
            let setup = before(previous).find(is_end).filter(|&at| out[at].opcode == open);
            return setup.unwrap_or(terminator);
        }
        let earlier = std::iter::once(previous).chain(before(previous));
        earlier.take_while(|&instr| self.prepares_exit(instr)).last().unwrap_or(terminator)
    }

    fn prepares_exit(&self, instr: InstrId) -> bool {
        match (self.out[instr].opcode, self.out.operands(instr)) {
            (Opcode::COPY, [Operand::Reg(to), Operand::Reg(from), ..]) => {
                to.reg.phys().is_some() || from.reg.phys().is_none()
            }
            (opcode, _) => opcode == Opcode::IMPLICIT_DEF || self.out[instr].is_debug(),
        }
    }
}
