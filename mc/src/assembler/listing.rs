//! Shows each instruction beside its bytes.

use dagmir_core::Label;
use dagmir_mir::Function;
use dagmir_mir::text::{Writer, spell};

use super::{Assembler, Code, Referent, Relocation, RelocationKind};
use crate::Error;

impl Assembler {
    /// The function's code as text: each instruction's offset, bytes, MIR and relocations, and then
    /// its data. Padding goes with the instruction before it.
    pub fn listing(&mut self, function: &Function) -> Result<String, Error> {
        let (code, starts) = self.assemble_with_offsets(function)?;
        let offsets = starts.iter().map(|start| start.1 as usize);
        let offsets: Vec<usize> = offsets.chain([code.bytes.len()]).collect();

        let mut text = format!("@{}:\n", spell(function.name()));
        let mut relocations = code.relocations.iter().peekable();
        for (&(id, _), span) in starts.iter().zip(offsets.windows(2)) {
            if let (Some(block), None) = (function[id].block(), function[id].previous()) {
                Writer::new(&mut text, function).block(block).text(":\n");
            }
            let (bytes, instr) = (hex(&code.bytes[span[0]..span[1]]), function.instr_text(id));
            text += &format!("{:6x}  {bytes:24}  {instr}\n", span[0]);
            while let Some(it) = relocations.next_if(|it| (it.offset as usize) < span[1]) {
                text += &format!("{:6x}  {:24}    {}\n", it.offset, "", describe(&code, it));
            }
        }
        for (number, constant) in code.constants.iter().enumerate() {
            text += &format!("%const.{number}: {}\n", hex(&constant.bytes));
        }
        for (number, table) in code.jump_tables.iter().enumerate() {
            text += &format!("%jump-table.{number}: {:x?}\n", table.destinations);
        }
        Ok(text)
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ")
}

pub(super) fn describe(code: &Code, relocation: &Relocation) -> String {
    let (RelocationKind::Direct(kind) | RelocationKind::Symbolic(kind)) = relocation.kind;
    let referent = match relocation.referent {
        Referent::Symbol(place) => match &code.symbols[place as usize] {
            Label::Global(name) => format!("@{name}"),
            Label::Block(block) => format!("blockaddress({block})"),
        },
        Referent::Code(offset) => format!("{offset:#x}"),
        Referent::Constant(number) => format!("%const.{number}"),
        Referent::JumpTable(number) => format!("%jump-table.{number}"),
    };
    format!("relocation {} to {referent}{:+}", kind.0, relocation.addend)
}
