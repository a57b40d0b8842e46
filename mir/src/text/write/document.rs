//! The YAML document around a function's body. Keys at their default value are left out.

use super::Writer;
use crate::{
    Attachments, FieldValue, LabelKind, PoolIndex, Properties, Reg, Verbatim, VerbatimValue,
};

/// Appends the document that holds an IR module.
pub fn write_ir_module(out: &mut String, ir: &str) {
    out.push_str("--- |\n");
    for line in crate::text::lines::of(ir) {
        out.push_str("  ");
        out.push_str(line);
        out.push('\n');
    }
    out.push_str("...\n");
}

/// An instruction with attachments, by the position of its block and its own in that.
type Placed<'a> = (usize, usize, &'a Attachments);

impl<'a> Writer<'a> {
    /// Writes the whole function, from `---` to `...`.
    pub fn document(&mut self) -> &mut Self {
        let function = self.function;
        self.is_for_llvm = true;
        let verbatim = function.verbatim();
        let carried = |key: &'static str| verbatim.iter().filter(move |v| v.key == key);
        self.text("---\n").key("name").scalar(function.name(), false).text("\n");
        carried("alignment").fold(&mut *self, Self::verbatim);
        self.properties().registers().live_ins();

        let frame = function.properties & Properties::FRAME;
        if !frame.is_empty() || carried("frameInfo").next().is_some() {
            self.text("frameInfo:\n");
            for word in frame.words() {
                self.key(&format!("  {word}")).text("true\n");
            }
            carried("frameInfo").fold(&mut *self, |writer, more| writer.lines(&more.value));
        }
        self.stack("fixedStack", true).stack("stack", false);
        let placed = self.placed_attachments();
        self.call_sites(&placed).substitutions().constants();
        let others = verbatim.iter().filter(|v| v.key != "alignment" && v.key != "frameInfo");
        others.fold(&mut *self, Self::verbatim);
        self.jump_tables().called_globals(&placed);
        self.text("body:             |\n").body("  ").text("...\n")
    }

    /// Writes the body and then the tables that it refers to.
    pub(crate) fn compared_parts(&mut self) -> &mut Self {
        let placed = self.placed_attachments();
        self.body("").live_ins().stack("fixedStack", true).stack("stack", false).constants();
        self.jump_tables().call_sites(&placed).called_globals(&placed).substitutions()
    }

    fn verbatim(&mut self, verbatim: &Verbatim) -> &mut Self {
        match &verbatim.value {
            VerbatimValue::Inline(text) => self.key(&verbatim.key).text(text).text("\n"),
            lines => self.text(&verbatim.key).text(":\n").lines(lines),
        }
    }

    fn lines(&mut self, value: &VerbatimValue) -> &mut Self {
        let VerbatimValue::Lines(lines) = value else { return self };
        lines.iter().fold(self, |writer, line| writer.text("  ").text(line).text("\n"))
    }

    fn properties(&mut self) -> &mut Self {
        // Left out, these would be worked out from the body, which may give another answer.
        let always = Properties::NO_PHIS | Properties::SSA | Properties::NO_VREGS;
        let set = self.function.properties - Properties::FRAME;
        for &(flag, word) in
            Properties::WORDS.iter().filter(|(flag, _)| (set | always).contains(*flag))
        {
            self.key(word).display(set.contains(flag)).text("\n");
        }
        self
    }

    /// Writes `key:` and one `- ` entry for each item, unless there are none.
    fn table<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            if position == 0 {
                self.text(key).text(":\n");
            }
            write(self.text("  - "), item).text("\n");
        }
        self
    }

    fn quoted_reg(&mut self, reg: impl Into<Reg>) -> &mut Self {
        self.text("'").reg(reg).text("'")
    }

    fn registers(&mut self) -> &mut Self {
        let vregs = &self.function.vregs;
        let numbered = vregs.iter().filter_map(|reg| match vregs.label(reg).kind() {
            LabelKind::Number(number) => Some((reg, number)),
            LabelKind::Name(_) => None,
        });
        self.table("registers", numbered, |writer, (reg, number)| {
            writer.text("{ id: ").number(number).text(", class: ").class_of(reg);
            let details = vregs.details(reg);
            if !details.preferred.is_none() {
                writer.text(", preferred-register: ").quoted_reg(details.preferred);
            }
            if let Some(flags) = details.target_flags {
                writer.text(", flags: [ ").symbol(flags).text(" ]");
            }
            writer.text(" }")
        })
    }

    fn live_ins(&mut self) -> &mut Self {
        self.table("liveins", &self.function.live_ins, |writer, live_in| {
            writer.text("{ reg: ").quoted_reg(live_in.reg);
            // LLVM takes only a number here.
            let vregs = &writer.function.vregs;
            let is_numbered = |&copy: &_| matches!(vregs.label(copy).kind(), LabelKind::Number(_));
            if let Some(copy) = live_in.copy.filter(is_numbered) {
                writer.text(", virtual-reg: ").quoted_reg(copy);
            }
            writer.text(" }")
        })
    }

    fn stack(&mut self, key: &str, fixed: bool) -> &mut Self {
        let objects = self.function.stack_objects().iter().filter(|object| object.fixed == fixed);
        self.table(key, objects, |writer, object| {
            writer.text("{ id: ").number(object.id);
            for (key, value) in object.fields(writer.machine) {
                writer.text(", ").text(key).text(": ");
                match value {
                    FieldValue::Plain(text) => writer.text(&text),
                    FieldValue::Text(text) => writer.scalar(&text, true),
                };
            }
            writer.text(" }")
        })
    }

    fn placed_attachments(&self) -> Vec<Placed<'a>> {
        let function = self.function;
        if !function.has_attachments() {
            return Vec::new();
        }
        let in_block = |(position, &block)| {
            let instrs = function.instrs(block).enumerate();
            instrs
                .filter_map(move |(offset, id)| Some((position, offset, function.attachments(id)?)))
        };
        function.layout().iter().enumerate().flat_map(in_block).collect()
    }

    fn place(&mut self, block: usize, offset: usize) -> &mut Self {
        self.text("{ bb: ").number(block).text(", offset: ").number(offset)
    }

    fn call_sites(&mut self, placed: &[Placed<'_>]) -> &mut Self {
        let sites = placed.iter().filter_map(|&(b, o, all)| Some((b, o, all.call_site.as_ref()?)));
        self.table("callSites", sites, |writer, (block, offset, site)| {
            writer.place(block, offset);
            if !site.arguments.is_empty() {
                writer.text(", fwdArgRegs:");
            }
            for &(argument, reg) in &site.arguments {
                writer
                    .text("\n      - { arg: ")
                    .number(argument)
                    .text(", reg: ")
                    .quoted_reg(reg)
                    .text(" }");
            }
            if !site.callee_types.is_empty() {
                writer.text(", calleeTypeIds: \n      [ ");
                writer.list(&site.callee_types, |writer, &id| writer.number(id)).text(" ]");
            }
            writer.text(" }")
        })
    }

    fn called_globals(&mut self, placed: &[Placed<'_>]) -> &mut Self {
        let function = self.function;
        let calls = placed.iter().filter_map(|&(b, o, all)| Some((b, o, all.called_global?)));
        self.table("calledGlobals", calls, |writer, (block, offset, global)| {
            let spelled = &function[global.callee];
            let name = crate::text::unquote(spelled).unwrap_or(spelled.into());
            writer.place(block, offset).text(", callee: ").scalar(&name, true);
            writer.text(", flags: ").number(global.flags).text(" }")
        })
    }

    fn substitutions(&mut self) -> &mut Self {
        self.table("debugValueSubstitutions", &self.function.substitutions, |writer, entry| {
            writer.text("{ srcinst: ").number(entry.from.0).text(", srcop: ").number(entry.from.1);
            writer.text(", dstinst: ").number(entry.to.0).text(", dstop: ").number(entry.to.1);
            writer.text(", subreg: ").number(entry.sub.map_or(0, |index| index.index())).text(" }")
        })
    }

    fn constants(&mut self) -> &mut Self {
        self.table(
            "constants",
            self.function.constants.iter().enumerate(),
            |writer, (id, entry)| {
                writer.key("id").number(id).text("\n");
                writer.key("    value").scalar(&entry.constant.to_string(), false);
                if let Some(bytes) = writer.function.stated_alignment(PoolIndex::from_index(id)) {
                    writer.text("\n").key("    alignment").number(bytes);
                }
                match entry.constant.is_target_specific() {
                    true => writer.text("\n    isTargetSpecific: true"),
                    false => writer,
                }
            },
        )
    }

    fn jump_tables(&mut self) -> &mut Self {
        let all = &self.function.jump_tables;
        let Some(kind) = all.kind else { return self };
        self.text("jumpTable:\n").key("  kind").display(kind).text("\n");
        self.table("  entries", all.tables.iter().enumerate(), |writer, (id, blocks)| {
            writer.key("id").number(id).text("\n").key("    blocks").text("[ ");
            writer.list(blocks, |writer, &block| writer.text("'").block(block).text("'")).text(" ]")
        })
    }
}
