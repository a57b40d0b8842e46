//! A function's code as the text of a snapshot.

use dagmir_mir::Function;
use dagmir_mir::text::{Writer, spell};

use super::Assembler;
use super::listing::{describe, hex};
use super::relax::{Gap, GapKind};
use crate::Error;

impl Assembler {
    /// Like [`Assembler::listing`], with [stable names](Function::stable_text) and no offsets or
    /// padding, so that a new instruction changes only the branches across it.
    pub fn stable_listing(&mut self, function: &Function) -> Result<String, Error> {
        let (code, starts) = self.assemble_with_offsets(function)?;
        let ends = starts.iter().skip(1).map(|start| start.1 as usize).chain([code.bytes.len()]);
        let is_padding = |gap: &&Gap| matches!(gap.kind, GapKind::Padding { .. }) && gap.size > 0;
        let mut paddings = self.buffer.gaps.iter().filter(is_padding).map(Gap::start).peekable();
        let mut spans = starts.iter().zip(ends).map(|(start, end)| {
            let after = std::iter::from_fn(|| paddings.next_if(|&at| at < end));
            start.1 as usize..after.min().unwrap_or(end)
        });
        let (named, mut text) = (function.with_stable_names(), String::new());
        let (mut out, mut relocations) =
            (Writer::new(&mut text, &named), code.relocations.iter().peekable());
        out.text("function @").text(&spell(function.name())).text("\n").tables();
        for &block in function.layout() {
            out.text("bb.").block_name(block).text(":\n");
            let instrs = function.instrs(block).zip(&mut spans);
            for (id, span) in instrs.filter(|it| !function[it.0].is_debug()) {
                out.display(format_args!("  {:24}  ", hex(&code.bytes[span.clone()]))).instr(id);
                while let Some(it) = relocations.next_if(|it| (it.offset as usize) < span.end) {
                    out.text(" ; ").text(&describe(&code, it));
                }
                out.text("\n");
            }
        }
        Ok(text)
    }
}
