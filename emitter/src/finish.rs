//! What is left to do once every block has its instructions.

use dagmir_dag::{Error, ErrorKind};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{BlockId, Instr, InstrId, Operand, Position, Reg, RegFlags, VReg};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    pub(crate) fn finish(&mut self) -> Result {
        let Some(&entry) = self.out.layout().first() else { return Ok(()) };
        self.replace_placeholders()?;
        self.copy_live_ins(entry);
        self.copy_preserved(entry);
        self.place_argument_values(entry);
        self.resolve_instr_refs();
        self.name_registers();
        self.explain_values();
        Ok(())
    }

    fn replace_placeholders(&mut self) -> Result {
        if self.dag.frame().placeholders.is_empty() {
            return Ok(());
        }
        let actual = self.actual_registers()?;
        self.buffers.expect_live_ins(&self.out);
        let instrs: Vec<InstrId> = self.out.all_instrs().collect();
        let mut is_read = vec![false; actual.len()];
        for operand in instrs.iter().flat_map(|&instr| self.out.operands(instr)) {
            if let Some(reg) = virtual_read(operand) {
                is_read[reg.index()] = true;
            }
        }

        // A stand-in's last use need not be the last of a register that has other uses.
        let mut keeps_kills = vec![true; actual.len()];
        for placeholder in &self.dag.frame().placeholders {
            let (from, to) = (placeholder.stand_in, actual[placeholder.stand_in.index()]);
            if let (Some(wanted), Some(found)) =
                (self.out.vregs.class(from), self.out.vregs.class(to))
            {
                self.out.vregs.narrow(self.machine, to, wanted, 0);
                self.explain_replacement(to, found, from);
            }
            keeps_kills[from.index()] = !is_read[to.index()];
            is_read[to.index()] |= is_read[from.index()];
        }

        self.forget_defs(0);
        for instr in instrs {
            for operand in self.out.operands_mut(instr).iter_mut().filter_map(Operand::as_reg_mut) {
                let Some(reg) = operand.reg.virt() else { continue };
                operand.reg = actual[reg.index()].into();
                if !keeps_kills[reg.index()] {
                    operand.flags -= RegFlags::KILL;
                }
            }
            self.note_foreign(instr);
        }
        Ok(())
    }

    /// For each register, the one at the end of its chain of placeholders.
    fn actual_registers(&self) -> Result<Vec<VReg>> {
        let placeholders = &self.dag.frame().placeholders;
        let mut actual: Vec<VReg> = self.out.vregs.iter().collect();
        let mut is_stand_in = vec![false; actual.len()];
        for placeholder in placeholders {
            actual[placeholder.stand_in.index()] = placeholder.actual;
            is_stand_in[placeholder.stand_in.index()] = true;
        }
        // Each round doubles the length of the chains that are followed to their end.
        for _ in 0..=placeholders.len().ilog2() {
            for stand_in in placeholders.iter().map(|placeholder| placeholder.stand_in.index()) {
                actual[stand_in] = actual[actual[stand_in].index()];
            }
        }
        match actual.iter().find(|reg| is_stand_in[reg.index()]) {
            None => Ok(actual),
            Some(&reg) => {
                let kind = ErrorKind::PlaceholderCycle { reg: self.out.reg_text(reg) };
                Err(Error::in_function(&self.out, None, kind))
            }
        }
    }

    fn copy_live_ins(&mut self, entry: BlockId) {
        self.drop_unread_live_ins();
        for position in 0..self.out.live_ins.len() {
            let live_in = self.out.live_ins[position];
            if let Some(copy) = live_in.copy {
                let instr =
                    self.insert_copy(Position::Start(entry), copy.into(), live_in.reg.into());
                self.explain_step(instr, live_in.reg, "holds a value when the function is entered");
            }
            self.out[entry].live_ins.push(live_in.reg.into());
        }
    }

    fn drop_unread_live_ins(&mut self) {
        let is_unread = &mut self.buffers.is_unread;
        let copies = self.out.live_ins.iter().filter_map(|live_in| live_in.copy);
        let mut left = copies.filter(|copy| is_unread[copy.index()]).count();
        let mut instrs = self.out.all_instrs().filter(|&instr| !self.out[instr].is_debug());
        while left > 0
            && let Some(instr) = instrs.next()
        {
            for reg in self.out.operands(instr).iter().filter_map(virtual_read) {
                left -= usize::from(is_unread.get_mut(reg.index()).is_some_and(std::mem::take));
            }
        }
        drop(instrs);
        self.out.live_ins.retain(|live_in| live_in.copy.is_none_or(|reg| !is_unread[reg.index()]));
    }

    /// Keeps callee-saved registers in virtual ones, from the entry to every return.
    fn copy_preserved(&mut self, entry: BlockId) {
        let preserved = &self.dag.frame().preserved;
        if preserved.is_empty() {
            return;
        }
        let out = &self.out;
        let last_blocks = out.layout().iter().filter(|&&block| out[block].successors.is_empty());
        let exits = last_blocks.filter_map(|&block| out.first_terminator(block));
        let is_return =
            |&exit: &InstrId| out.descriptor(exit).flags().contains(OpcodeFlags::RETURN);
        let returns: Vec<InstrId> = exits.filter(is_return).collect();

        let mut position = Position::Start(entry);
        for &(reg, class) in preserved {
            let copy = self.fresh(class);
            self.out[entry].live_ins.push(reg.into());
            let instr = self.insert_copy(position, copy.into(), reg.into());
            self.explain_step(instr, reg, "is preserved for the caller");
            position = Position::After(instr);
            for &exit in &returns {
                let instr = self.insert_copy(Position::Before(exit), reg.into(), copy.into());
                self.explain_step(instr, reg, "is preserved for the caller");
            }
        }
    }

    fn insert_copy(&mut self, position: Position, to: Reg, from: Reg) -> InstrId {
        let operands = [Operand::def(to), Operand::read(from)];
        let instr = self.out.insert(position, Instr::new(Opcode::COPY), &operands);
        self.note_def(to, instr);
        self.note_copy_of(from);
        instr
    }
}

pub(crate) fn virtual_read(operand: &Operand) -> Option<VReg> {
    operand.as_reg().filter(|operand| !operand.is_def())?.reg.virt()
}
