//! Handles that point outside the function or its machine. Only the API can make those.

use super::{Fault, FaultKind, Verifier};
use crate::machine::TargetFlags;
use crate::{BlockId, InstrId, Operand, Reg, Symbol};

impl Verifier<'_> {
    pub(super) fn handles(&mut self) {
        let function = self.function;
        let mut is_placed = vec![false; function.block_count()];
        for block in function.layout() {
            if is_placed.get_mut(block.index()).is_none_or(|seen| std::mem::replace(seen, true)) {
                return self.foreign(None, None, None, "a block in the layout");
            }
        }
        let has_block = |block: BlockId| is_placed.get(block.index()) == Some(&true);
        let has_class = |reg| function.vregs.class(reg).is_none_or(|c| self.machine.has_class(c));
        if !function.vregs.iter().all(has_class) {
            return self.foreign(None, None, None, "a register class");
        }
        let machine = self.machine;
        let live_ins = function.live_ins.iter().map(|live_in| live_in.reg);
        let saved = function.stack_objects().iter().filter_map(|object| object.saved_register);
        let preferred =
            function.vregs.iter().filter_map(|reg| function.vregs.details(reg).preferred.phys());
        let named = live_ins.chain(saved).chain(preferred);
        if !named.chain(function.reserved_registers()).all(|reg| machine.has_register(reg)) {
            return self.foreign(None, None, None, "a register");
        }
        if !function
            .substitutions
            .iter()
            .filter_map(|entry| entry.sub)
            .all(|sub| machine.has_sub_reg_index(sub))
        {
            return self.foreign(None, None, None, "a sub-register index");
        }
        let mut destinations = function.jump_tables.tables.iter().flatten();
        if destinations.any(|block| block.index() >= function.block_count()) {
            return self.foreign(None, None, None, "a block in a jump table");
        }
        for &block in function.layout() {
            if !function[block].successors.iter().all(|edge| has_block(edge.block)) {
                self.foreign(Some(block), None, None, "a successor");
            }
            if !function[block].live_ins.iter().all(|live| self.machine.has_register(live.reg)) {
                self.foreign(Some(block), None, None, "a live-in register");
            }
            for id in function.instrs(block) {
                if !self.machine.has_opcode(function[id].opcode) {
                    self.foreign(Some(block), Some(id), None, "an opcode");
                }
                for (position, operand) in function.operands(id).iter().enumerate() {
                    if let Some(what) = self.foreign_part(operand, has_block) {
                        self.foreign(Some(block), Some(id), Some(position), what);
                    }
                }
            }
        }
    }

    fn foreign_part(
        &self,
        operand: &Operand,
        has_block: impl Fn(BlockId) -> bool,
    ) -> Option<&'static str> {
        let (function, machine) = (self.function, self.machine);
        let has_symbol = |symbol: Symbol| symbol.index() < function.symbol_count();
        let has_flags = |flags: TargetFlags| machine.target_flags_are_known(flags);
        let has_reg = |reg: Reg| {
            reg.virt().is_none_or(|reg| reg.index() < function.vregs.len())
                && reg.phys().is_none_or(|reg| machine.has_register(reg))
        };
        let (is_known, what) = match *operand {
            Operand::Reg(reg) if !has_reg(reg.reg) => (false, "a register"),
            Operand::Reg(reg) => {
                (reg.sub.is_none_or(|sub| machine.has_sub_reg_index(sub)), "a sub-register index")
            }
            Operand::SubRegIndex(sub) => (machine.has_sub_reg_index(sub), "a sub-register index"),
            Operand::Block(block, _) => (has_block(block), "a block"),
            Operand::Stack(slot) => {
                (slot.index() < function.stack_objects().len(), "a stack object")
            }
            Operand::JumpTable(table, _) => {
                (table.index() < function.jump_tables.tables.len(), "a jump table")
            }
            Operand::Pool { index, .. } => (index.index() < function.constants.len(), "a constant"),
            Operand::Address { flags, .. } if !has_flags(flags) => (false, "a target flag"),
            Operand::Address { name, .. } | Operand::Verbatim(name) => {
                (has_symbol(name), "a symbol")
            }
            Operand::Wide(id) => (function.wide(id).is_some(), "a wide number"),
            Operand::Float { ty, .. } => {
                (ty.is_float() && ty.bits() <= Some(64), "a floating-point type")
            }
            Operand::Cfi(cfi) => {
                (cfi.parts().1.is_none_or(|reg| machine.has_register(reg)), "a register")
            }
            Operand::RegMask(mask) => (machine.has_reg_mask(mask), "a register mask"),
            _ => return None,
        };
        (!is_known).then_some(what)
    }

    /// Such an instruction cannot be printed, so only its opcode is shown.
    #[cold]
    fn foreign(
        &mut self,
        block: Option<BlockId>,
        instr: Option<InstrId>,
        operand: Option<usize>,
        what: &'static str,
    ) {
        let place = block.map(|block| self.block_name(block)).unwrap_or_default();
        let opcode = instr.map(|id| self.function[id].opcode);
        let known = opcode.filter(|&opcode| self.machine.has_opcode(opcode));
        let text = known.map(|opcode| format!("{} ...", self.machine.opcode_name(opcode)));
        let kind = FaultKind::ForeignHandle(what);
        self.faults.push(Fault { kind, block, instr, operand, place, text });
    }
}
