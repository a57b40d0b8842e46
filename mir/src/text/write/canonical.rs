//! A short form of a function for snapshots, which changes only when the code does.

use super::Writer;
use crate::text::{quote, spell};
use crate::{FieldValue, Function, Label, LabelKind, Operand, StackSlot};

impl Function {
    /// Its name, stack objects, constants, jump tables and blocks, with nothing that is empty or
    /// at its default. Blocks and unnamed registers are numbered in the order in which they appear.
    ///
    /// This is for reading and comparing. It is not a MIR file.
    pub fn canonical_text(&self) -> String {
        let function = self.renumbered();
        let mut text = String::new();
        let mut writer = Writer { is_canonical: true, ..Writer::new(&mut text, &function) };
        writer.text("function @").text(&spell(self.name())).text("\n").tables().body("");
        text
    }

    fn renumbered(&self) -> Function {
        let mut labels: Vec<Option<Label>> = vec![None; self.vregs.len()];
        let mut next = 0;
        let operands = self.all_instrs().flat_map(|instr| self.operands(instr));
        let regs = operands.filter_map(Operand::as_reg);
        // By their defs, so that a new use does not change a number.
        let defs =
            self.all_instrs().flat_map(|instr| self.operands(instr)).filter_map(Operand::as_reg);
        let in_order = defs.filter(|reg| reg.is_def()).chain(regs).filter_map(|reg| reg.reg.virt());
        for reg in in_order.chain(self.vregs.iter()) {
            labels[reg.index()].get_or_insert_with(|| match self.vregs.label(reg).kind() {
                LabelKind::Name(_) => self.vregs.label(reg),
                LabelKind::Number(_) => {
                    next += 1;
                    Label::number(next - 1)
                }
            });
        }
        let mut function = self.clone();
        function.vregs.relabel(labels.into_iter().flatten());
        for (&block, number) in self.layout().iter().zip(0..) {
            function[block].number = number;
        }
        function
    }
}

impl Writer<'_> {
    /// Writes the stack objects, constants and jump tables, a line for each.
    pub fn tables(&mut self) -> &mut Self {
        let function = self.function;
        for (index, object) in function.stack_objects().iter().enumerate() {
            self.text("  ").stack_slot(StackSlot::from_index(index)).text(": ");
            self.list(object.fields(self.machine), |writer, (key, value)| match value {
                FieldValue::Plain(text) => writer.text(key).text(" ").text(&text),
                FieldValue::Text(text) => writer.text(key).text(" ").text(&quote(&*text)),
            });
            self.text("\n");
        }
        for (index, entry) in function.constants.iter().enumerate() {
            self.text("  %const.").number(index).text(": ").display(&entry.constant);
            self.text(", alignment ").number(entry.alignment).text("\n");
        }
        for (index, blocks) in function.jump_tables.tables.iter().enumerate() {
            self.text("  %jump-table.").number(index).text(": ");
            self.list(blocks, |writer, &block| writer.block(block)).text("\n");
        }
        self
    }
}
