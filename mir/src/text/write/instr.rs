//! Whole instructions.

use super::Writer;
use crate::function::AsmGroup;
use crate::machine::{Opcode, OpcodeFlags};
use crate::{Attachments, InstrId, LowType, Operand, VReg};

impl Writer<'_> {
    /// Writes an instruction, without a line end.
    pub fn instr(&mut self, id: InstrId) -> &mut Self {
        let function = self.function;
        let (instr, operands) = (&function[id], function.operands(id));
        let is_explicit_def =
            |operand: &&Operand| operand.as_reg().is_some_and(|r| r.is_def() && !r.is_implicit());
        let leading = operands.iter().take_while(is_explicit_def).count();
        let shows_ties = self.has_unusual_ties(id);
        let mut shown_types = 0;
        let mut write_operand = |writer: &mut Self, position: usize| {
            let Operand::Reg(reg) = &operands[position] else {
                writer.operand(&operands[position]);
                return;
            };
            writer.reg_operand(reg, position < leading);
            if let Some(def) = reg.tied_def().filter(|_| shows_ties) {
                writer.text("(tied-def ").number(def).text(")");
            }
            let ty = reg.reg.virt().and_then(|reg| function.vregs.details(reg).ty);
            if let Some(ty) = ty {
                writer.type_unless_shown(id, position, ty, &mut shown_types);
            }
        };

        for position in 0..leading {
            write_operand(self, position);
            self.text(if position + 1 < leading { ", " } else { " = " });
        }
        if !instr.flags.is_empty() {
            self.words(instr.flags.words());
        }
        self.text(self.machine.opcode_name(instr.opcode));
        let mut separator = " ";
        let mut groups =
            AsmGroup::all(if instr.is_inline_asm() { operands } else { &[] }).peekable();
        for (position, operand) in operands.iter().enumerate().skip(leading) {
            self.separate(&mut separator);
            let is_explained = instr.is_inline_asm()
                && (position == 1 || groups.peek().is_some_and(|&(start, _)| start == position));
            if !(self.is_canonical && is_explained) {
                write_operand(self, position);
            }
            if !instr.is_inline_asm() {
                continue;
            }
            if let Some(options) = operand.as_imm().filter(|_| position == 1) {
                self.explain_asm_options(options);
            } else if let Some((_, group)) = groups.next_if(|&(start, _)| start == position) {
                self.explain_asm_group(group);
            }
        }
        if let Some(attachments) = function.attachments(id) {
            self.attachments(attachments, &mut separator);
        }
        if let Some(number) = instr.number {
            self.separate(&mut separator).text("debug-instr-number ").number(number.get());
        }
        if let Some(location) = instr.debug_location {
            self.separate(&mut separator).text("debug-location ").metadata(location);
        }
        self.memory(instr.memory)
    }

    /// Writes `separator`, which from then on is a comma.
    #[inline]
    pub fn separate(&mut self, separator: &mut &'static str) -> &mut Self {
        self.text(std::mem::replace(separator, ", "))
    }

    /// Writes the attachments that MIR puts after the operands, each after `separator`.
    pub fn attachments(&mut self, all: &Attachments, separator: &mut &'static str) -> &mut Self {
        let symbols =
            [("pre-instr-symbol", all.symbol_before), ("post-instr-symbol", all.symbol_after)];
        for (key, name) in symbols {
            if let Some(name) = name {
                self.separate(separator).text(key).text(" <mcsymbol ").symbol(name).text(">");
            }
        }
        let nodes = [
            ("heap-alloc-marker ", all.heap_alloc_marker),
            ("pcsections ", all.pc_sections),
            ("mmra ", all.mmra),
        ];
        for (key, node) in nodes {
            if let Some(node) = node {
                self.separate(separator).text(key).metadata(node);
            }
        }
        if let Some(hash) = all.cfi_type {
            self.separate(separator).text("cfi-type ").number(hash.get());
        }
        if let Some(name) = all.deactivation_symbol {
            self.separate(separator).text("deactivation-symbol @").symbol(name);
        }
        self
    }

    /// Ties are written out only where the opcode does not imply them.
    fn has_unusual_ties(&self, id: InstrId) -> bool {
        let slots = self.function.descriptor(id).operands();
        let differs = |(position, operand): (usize, &Operand)| {
            let implied = || slots.get(position).and_then(|slot| slot.tied_to());
            operand.as_reg().is_some_and(|reg| !reg.is_def() && reg.tied_def() != implied())
        };
        self.function[id].opcode == Opcode::STATEPOINT
            || self.function.operands(id).iter().enumerate().any(differs)
    }

    /// Operands that must have the same type show it once; `shown` has a bit for each such group.
    fn type_unless_shown(&mut self, id: InstrId, position: usize, ty: LowType, shown: &mut u32) {
        let descriptor = self.function.descriptor(id);
        let is_fixed = !descriptor.flags().contains(OpcodeFlags::VARIADIC);
        let slot = descriptor.operands().get(position).filter(|_| is_fixed);
        let bit = slot.and_then(|slot| slot.generic_type()).map_or(0, |index| 1 << index);
        // LLVM leaves it out there too, but cannot read a generic register that it has no type for.
        let reg = self.function.operands(id)[position].as_reg();
        let has_no_def = |reg: VReg| self.has_def.get(reg.index()) == Some(&false);
        let is_needed = reg.is_some_and(|r| r.is_def() || r.reg.virt().is_some_and(has_no_def));
        if *shown & bit == 0 || is_needed {
            self.text("(").display(ty).text(")");
        }
        *shown |= bit;
    }
}
