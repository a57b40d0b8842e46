//! Follows the instructions that no template has made, by their operands.

use dagmir_dag::{Node, Op};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{self as mir, InstrFlags, InstrId, Operand, RegFlags};

use crate::fast::FastPath;
use crate::fast::template::FrameEffect;

impl FastPath<'_> {
    /// For a node that the rules have emitted after `before`.
    #[inline]
    pub(in crate::fast) fn verify_node(&mut self, node: &Node, before: Option<InstrId>) {
        self.verify_after(before, node.op == Op::Instr(Opcode::COPY));
        // Templates take the register of any value on trust.
        if let (Op::CopyFromReg, Some(value)) = (node.op, node.result(0))
            && let Some(reg) = self.rules.buffers.homes[value.index()].reg.virt()
        {
            self.verify_virtual_read(reg);
        }
    }

    /// `has_copy_nodes` says whether a `COPY` may be a node's own, and so have any operands.
    #[inline]
    pub(in crate::fast) fn verify_after(&mut self, before: Option<InstrId>, has_copy_nodes: bool) {
        let mut next = self.rules.instr_after(before);
        while let Some(id) = next {
            let instr = &self.rules.out[id];
            next = instr.next();
            match instr.opcode {
                // Their rules fix their shapes.
                Opcode::COPY if !has_copy_nodes => self.follow_operands(id),
                Opcode::IMPLICIT_DEF
                | Opcode::INSERT_SUBREG
                | Opcode::SUBREG_TO_REG
                | Opcode::REG_SEQUENCE => {
                    self.follow_operands(id);
                }
                _ if instr.is_debug() => {}
                _ => self.verify_instr(id),
            }
        }
    }

    /// For an instruction that came finished.
    pub(in crate::fast) fn verify_literal(&mut self, id: InstrId) {
        let (instr, operands) = (&self.rules.out[id], self.rules.out.operands(id));
        let is_odd =
            operands.iter().filter_map(Operand::as_reg).any(|operand| match operand.reg.virt() {
                Some(_) => !RegFlags::DEF.contains(operand.flags) || operand.sub.is_some(),
                None => operand.flags.contains(RegFlags::RENAMABLE),
            });
        let is_bundled =
            instr.opcode == Opcode::BUNDLE || instr.flags.contains(InstrFlags::BUNDLED);
        self.verifier.defer_if(is_odd || is_bundled || instr.is_phi() || instr.is_debug());
        self.verify_instr(id);
    }

    #[inline(never)]
    fn verify_instr(&mut self, id: InstrId) {
        let (out, opcodes) = (&self.rules.out, self.rules.opcodes);
        let opcode = out[id].opcode;
        let info = opcodes.get(opcode);
        // An optional def that is given a value defines that again.
        let uses = out.operands(id).iter().skip(info.defs.len()).zip(&info.uses);
        let redefines = uses
            .filter(|(_, slot)| slot.is_optional_def)
            .filter_map(|(it, _)| it.as_reg())
            .any(|it| it.is_def() && it.reg.virt().is_some());
        self.verifier.defer_if(redefines || !mir::fits_descriptor(out, id));
        self.verify_flow(id, info.flags, FrameEffect::of(opcode, info.flags, self.rules.machine));
        info.implicit_uses.iter().for_each(|&reg| self.verify_read(reg.into()));
        self.follow_operands(id);
    }

    #[inline(always)]
    fn follow_operands(&mut self, id: InstrId) {
        let (operands, existing) = (self.rules.out.operands(id), self.verifier.def_blocks.len());
        let is_followed = |operand: &Operand| match operand {
            Operand::Reg(operand) => operand.reg.virt().is_none_or(|reg| reg.index() < existing),
            other => other.is_reg_mask(),
        };
        if operands.iter().any(is_followed) {
            self.follow_each_operand(id);
        }
    }

    #[inline(never)]
    fn follow_each_operand(&mut self, id: InstrId) {
        let (count, machine) = (self.rules.out.operands(id).len(), self.rules.machine);
        for position in 0..count {
            if let Operand::Reg(operand) = self.rules.out.operands(id)[position]
                && operand.reads()
            {
                self.verify_read(operand.reg);
            }
        }
        // A mask or a kill after a def, which would not end it, errs towards the verifier.
        for position in 0..count {
            match self.rules.out.operands(id)[position] {
                Operand::Reg(operand) => match operand.reg.phys() {
                    Some(reg) if operand.flags.intersects(RegFlags::DEAD | RegFlags::KILL) => {
                        self.verifier.end_physical(machine, &[reg], machine.footprint(reg));
                    }
                    Some(reg) if self.templates.is_reserved(reg) => {}
                    _ if operand.is_def() => self.verify_def(operand.reg),
                    _ => {}
                },
                other if other.is_reg_mask() => self.verifier.forget_physical(),
                _ => {}
            }
        }
    }
}
