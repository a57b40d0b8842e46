//! Operands of every kind.

use super::Writer;
use crate::machine::TargetFlags;
use crate::{
    BlockId, Constant, Expression, LabelKind, Metadata, MetadataKind, Operand, Reg, RegFlags,
    RegOperand, StackSlot, VReg,
};

impl Writer<'_> {
    /// Writes an operand, without a tie or a type.
    #[inline]
    pub fn operand(&mut self, operand: &Operand) -> &mut Self {
        match *operand {
            Operand::Reg(reg) => self.reg_operand(&reg, false),
            Operand::Imm(value) => self.number(value),
            Operand::Int { bits: 1, value } => {
                self.text(if value == 0 { "i1 false" } else { "i1 true" })
            }
            Operand::Int { bits, value } => self.text("i").number(bits).text(" ").number(value),
            Operand::Float { ty, bits } => {
                self.list(Constant::scalar(ty, bits.into()), Self::display)
            }
            Operand::Wide(id) => self.list(self.function.wide(id), Self::display),
            Operand::IntPredicate(predicate) => self.display(predicate),
            Operand::FloatPredicate(predicate) => self.display(predicate),
            Operand::Cfi(cfi) => match cfi.parts() {
                (word, Some(reg), Some(offset)) => {
                    self.text(word).text(" ").reg(reg).text(", ").number(offset)
                }
                (word, Some(reg), None) => self.text(word).text(" ").reg(reg),
                (word, None, Some(offset)) => self.text(word).text(" ").number(offset),
                (word, None, None) => self.text(word),
            },
            Operand::Verbatim(text) => self.symbol(text),
            Operand::SubRegIndex(index) => {
                let name = self.machine.sub_reg_index_name(index);
                self.text("%subreg.").text(name)
            }
            Operand::Block(block, flags) => self.target_flags(flags).block(block),
            Operand::Stack(slot) => self.stack_slot(slot),
            Operand::JumpTable(table, flags) => {
                self.target_flags(flags).text("%jump-table.").number(table.index())
            }
            Operand::Pool { index, offset, flags } => {
                self.target_flags(flags).text("%const.").number(index.index()).offset(offset)
            }
            Operand::Address { kind, name, offset, flags } => {
                let (before, after) = kind.marks();
                self.target_flags(flags).text(before).symbol(name).text(after).offset(offset)
            }
            Operand::RegMask(mask) => self.text(self.machine.reg_mask_name(mask)),
            Operand::CustomRegMask(run) => {
                self.text("CustomRegMask(");
                for (position, &reg) in self.function.registers(run).iter().enumerate() {
                    self.text(if position == 0 { "" } else { "," }).reg(reg);
                }
                self.text(")")
            }
            Operand::Metadata(node) => self.metadata(node),
            Operand::Expression(expression) => self.expression(expression),
            Operand::InstrRef { instr, operand } => {
                self.text("dbg-instr-ref(").number(instr).text(", ").number(operand).text(")")
            }
        }
    }

    /// A def that stands before the `=` needs no `def`, and always shows its class.
    #[inline]
    pub(super) fn reg_operand(&mut self, operand: &RegOperand, is_leading: bool) -> &mut Self {
        match (operand.is_implicit(), operand.is_def()) {
            (true, true) => self.text("implicit-def "),
            (true, false) => self.text("implicit "),
            (false, true) if !is_leading => self.text("def "),
            _ => self,
        };
        if !(RegFlags::IMPLICIT_DEF | RegFlags::DEBUG).contains(operand.flags) {
            for (_, word) in RegFlags::MODIFIERS.iter().filter(|(f, _)| operand.flags.contains(*f))
            {
                self.text(word).text(" ");
            }
        }
        self.reg(operand.reg);
        if let Some(index) = operand.sub {
            let name = self.machine.sub_reg_index_name(index);
            self.text(".").text(name);
        }
        // A named register has no entry in the `registers` table to hold its class.
        let is_named = |reg| matches!(self.function.vregs.label(reg).kind(), LabelKind::Name(_));
        let shows_class = |reg: &VReg| {
            is_leading
                || self.has_def.get(reg.index()) == Some(&false)
                || (operand.is_def() && is_named(*reg))
        };
        match operand.reg.virt().filter(shows_class) {
            Some(reg) => self.text(":").class_of(reg),
            None => self,
        }
    }

    /// Writes `$name`, `%name` or `$noreg`.
    #[inline]
    pub fn reg(&mut self, reg: impl Into<Reg>) -> &mut Self {
        let (reg, machine, vregs) = (reg.into(), self.machine, &self.function.vregs);
        match (reg.virt(), reg.phys()) {
            (Some(reg), _) => self.text("%").label(vregs.label(reg)),
            (_, Some(reg)) => self.text("$").text(machine.register_name(reg)),
            _ => self.text("$noreg"),
        }
    }

    /// Writes the name of a register's class or bank, or `_`.
    #[inline]
    pub fn class_of(&mut self, reg: VReg) -> &mut Self {
        let vregs = &self.function.vregs;
        match vregs.class(reg) {
            Some(class) => self.text(self.machine.class_name(class)),
            None => self.text(vregs.details(reg).bank.map_or("_", |bank| &self.function[bank])),
        }
    }

    /// Writes `%bb.N`.
    pub fn block(&mut self, block: BlockId) -> &mut Self {
        self.text("%bb.").block_name(block)
    }

    /// Writes what follows a block's `bb.`.
    #[inline]
    pub fn block_name(&mut self, block: BlockId) -> &mut Self {
        match self.function.name_of_block(block) {
            Some(name) => self.symbol(name),
            None => self.number(self.function[block].number),
        }
    }

    /// Writes `%stack.N.name` or `%fixed-stack.N`.
    pub fn stack_slot(&mut self, slot: StackSlot) -> &mut Self {
        let object = &self.function[slot];
        self.text(if object.fixed { "%fixed-stack." } else { "%stack." }).number(object.id);
        if is_suffix(&object.name) { self.text(".").text(&object.name) } else { self }
    }

    /// Writes `target-flags(...)` and a space, unless there are none.
    #[inline]
    pub fn target_flags(&mut self, flags: TargetFlags) -> &mut Self {
        if flags == TargetFlags::default() {
            return self;
        }
        let names = self.machine.target_flag_names(flags);
        self.text("target-flags(").list(names, Self::text).text(") ")
    }

    /// Writes ` + N` or ` - N`, unless the offset is zero.
    #[inline]
    pub fn offset(&mut self, offset: i64) -> &mut Self {
        if offset == 0 {
            return self;
        }
        self.text(if offset < 0 { " - " } else { " + " }).number(offset.unsigned_abs())
    }

    /// Writes `!12`, or a node in place.
    #[inline]
    pub fn metadata(&mut self, node: Metadata) -> &mut Self {
        match node.kind() {
            MetadataKind::Numbered(number) => self.text("!").number(number),
            MetadataKind::Verbatim(text) => self.text("!").symbol(text),
            MetadataKind::Location(id) => self.list(self.function.location(id), |writer, at| {
                writer
                    .text("!DILocation(line: ")
                    .number(at.line)
                    .text(", column: ")
                    .number(at.column);
                writer.text(", scope: !").number(at.scope.index());
                if let Some(call) = at.inlined_at {
                    writer.text(", inlinedAt: !").number(call.index());
                }
                writer.text(")")
            }),
        }
    }

    /// Writes `!DIExpression(...)`.
    pub fn expression(&mut self, expression: Expression) -> &mut Self {
        let ops = self.function.expression(expression);
        self.text("!DIExpression(").list(ops, Self::display).text(")")
    }
}

/// Whether `text` can end a word such as `bb.0.text` or `%stack.0.text`.
pub(super) fn is_suffix(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._$".contains(&b))
}
