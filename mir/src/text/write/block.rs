//! Blocks, and the body that they make up.

use indexmap::IndexSet;

use super::Writer;
use super::operand::is_suffix;
use crate::{Action, BlockFlags, BlockId, InstrFlags, InstrId, Operand};

impl Writer<'_> {
    /// Writes every block, each line after `indent`.
    pub(super) fn body(&mut self, indent: &str) -> &mut Self {
        let function = self.function;
        self.has_def = vec![false; function.vregs.len()];
        let operands = function.all_instrs().flat_map(|id| function.operands(id));
        for def in operands.filter_map(Operand::as_reg).filter(|reg| reg.is_def()) {
            if let Some(reg) = def.reg.virt() {
                self.has_def[reg.index()] = true;
            }
        }
        for (position, &block) in function.layout().iter().enumerate() {
            if position > 0 && !self.is_canonical {
                self.text("\n");
            }
            let next = function.layout().get(position + 1).copied();
            let has_successors = !function[block].successors.is_empty();
            self.block_label(block, indent);
            if !(self.is_for_llvm && self.must_imply_successors(block, next)) {
                self.block_successors(block, indent);
            }
            // Without this line, a reader would guess successors that the block does not have.
            let denies_successors = !has_successors
                && !self.is_canonical
                && function.implied_successors(block, next).next().is_some();
            if denies_successors {
                self.text(indent).text("  successors:\n");
            }
            self.block_live_ins(block, indent);
            let has_lines =
                has_successors || denies_successors || !function[block].live_ins.is_empty();
            if has_lines && !self.is_canonical && function[block].first().is_some() {
                self.text("\n");
            }
            self.block_instrs(block, indent);
        }
        self
    }

    /// LLVM rounds down the shares of edges that it infers, such as thirds. No line can say that.
    fn must_imply_successors(&self, block: BlockId, next: Option<BlockId>) -> bool {
        let edges = &self.function[block].successors;
        let implied = || IndexSet::<_>::from_iter(self.function.implied_successors(block, next));
        edges.len().count_ones() > 1
            && edges.iter().all(|edge| edge.probability.is_none())
            && implied().into_iter().eq(edges.iter().map(|edge| edge.block))
    }

    /// Writes a block's label and its `successors:` line, each after `indent`.
    pub fn block_header(&mut self, id: BlockId, indent: &str) -> &mut Self {
        self.block_label(id, indent).block_successors(id, indent)
    }

    fn block_label(&mut self, id: BlockId, indent: &str) -> &mut Self {
        let function = self.function;
        let block = &function[id];
        self.text(indent).text("bb.").block_name(id);
        let mut separator = " (";
        let ir_block = block.ir_block.filter(|_| function.name_of_block(id).is_none());
        if let Some(spelled) = ir_block.map(|name| &function[name]) {
            let is_number = spelled.bytes().all(|byte| byte.is_ascii_digit());
            match spelled.trim_matches('"') {
                name if !is_number && is_suffix(name) => self.text(".").text(name),
                _ => self.separate(&mut separator).text("%ir-block.").text(spelled),
            };
        }
        for word in (block.flags & BlockFlags::ADDRESS_TAKEN).words() {
            self.separate(&mut separator).text(word);
        }
        if let Some(name) = block.ir_address_taken {
            self.separate(&mut separator).text("ir-block-address-taken %ir-block.").symbol(name);
        }
        for word in (block.flags - BlockFlags::ADDRESS_TAKEN).words() {
            self.separate(&mut separator).text(word);
        }
        if let Some(handler) = function.handler(id) {
            self.separate(&mut separator).text("personality @").symbol(handler.personality);
            self.text("(").list(&handler.actions, Self::action).text(")");
        }
        if block.alignment_log2 > 0 {
            self.separate(&mut separator)
                .text("align ")
                .number(1u64 << block.alignment_log2.min(63));
        }
        if let Some(text) = block.verbatim {
            self.separate(&mut separator).symbol(text);
        }
        if block.call_frame_size > 0 {
            self.separate(&mut separator).text("call-frame-size ").number(block.call_frame_size);
        }
        self.text(if separator == ", " { "):\n" } else { ":\n" })
    }

    fn action(&mut self, action: &Action) -> &mut Self {
        match *action {
            Action::Catch(selector, ty) => {
                self.text("catch ").number(selector);
                ty.into_iter().fold(self, |writer, ty| writer.text(" @").symbol(ty))
            }
            Action::Filter(ref types) => self
                .text("filter(")
                .list(types, |writer, &ty| writer.text("@").symbol(ty))
                .text(")"),
            Action::Cleanup => self.text("cleanup"),
        }
    }

    fn block_successors(&mut self, id: BlockId, indent: &str) -> &mut Self {
        let block = &self.function[id];
        if block.successors.is_empty() {
            return self;
        }
        self.text(indent).text("  successors: ");
        let first = block.probabilities().next().map_or(0, |(_, probability)| probability.0);
        if self.is_canonical && block.probabilities().all(|(_, other)| other.0.abs_diff(first) <= 1)
        {
            return self
                .list(&block.successors, |writer, edge| writer.block(edge.block))
                .text("\n");
        }
        self.list(block.probabilities(), |writer, (successor, probability)| {
            writer.block(successor).display(format_args!("({:#010x})", probability.0))
        })
        .text("\n")
    }

    /// Writes a block's `liveins:` line after `indent`, if it has any.
    pub fn block_live_ins(&mut self, block: BlockId, indent: &str) -> &mut Self {
        let live_ins = &self.function[block].live_ins;
        if live_ins.is_empty() {
            return self;
        }
        self.text(indent).text("  liveins: ");
        self.list(live_ins, |writer, live_in| match live_in.lanes {
            u64::MAX => writer.reg(live_in.reg),
            lanes => writer.reg(live_in.reg).display(format_args!(":0x{lanes:016X}")),
        })
        .text("\n")
    }

    fn block_instrs(&mut self, block: BlockId, indent: &str) {
        let function = self.function;
        let is_bundled = |id: InstrId| function[id].flags.contains(InstrFlags::BUNDLED);
        for id in function.instrs(block) {
            let is_inside = is_bundled(id);
            self.text(indent).text(if is_inside { "    " } else { "  " }).instr(id);
            match (is_inside, function[id].next().is_some_and(is_bundled)) {
                (false, true) => self.text(" {\n"),
                (true, false) => self.text("\n").text(indent).text("  }\n"),
                _ => self.text("\n"),
            };
        }
    }
}
