//! A function's code as the text of a snapshot.

use dagmir_mir::Function;
use dagmir_mir::text::{Writer, spell};

use super::Assembler;
use super::listing::{describe, hex};
use crate::Error;

impl Assembler {
    /// Like [`Assembler::listing`], with [stable names](Function::stable_text) and no offsets, so that
    /// a new instruction changes only the branches across it.
    pub fn stable_listing(&mut self, function: &Function) -> Result<String, Error> {
        let (code, starts) = self.assemble_with_offsets(function)?;
        let ends = starts.iter().skip(1).map(|start| start.1 as usize).chain([code.bytes.len()]);
        let mut spans = starts.iter().zip(ends).map(|(start, end)| start.1 as usize..end);
        let (named, mut text) = (function.with_stable_names(), String::new());
        let (mut out, mut relocations) =
            (Writer::new(&mut text, &named), code.relocations.iter().peekable());
        out.text("function @").text(&spell(function.name())).text("\n").tables();
        for &block in function.layout() {
            out.text("bb.").block_name(block).text(":\n");
            for (id, span) in function.instrs(block).zip(&mut spans) {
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
