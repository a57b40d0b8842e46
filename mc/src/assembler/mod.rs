//! Makes the machine code of one function.

mod buffer;
mod code;
mod encoder;
mod exceptions;
mod finish;
mod listing;
mod relax;
mod stable;
mod unwind;

use dagmir_core::debug::DebugInfo;
use dagmir_mir::machine::Opcode;
use dagmir_mir::text::spell;
use dagmir_mir::{BlockFlags, BlockId, Function, Instr, InstrId, Operand, Properties, Stage};

pub use buffer::{Buffer, address_flags};
pub use code::{Code, JumpTable, Pointer, PoolConstant, Referent, Relocation, RelocationKind};
pub use encoder::{BranchForm, Encoder, EntryFrame, Instruction};
pub use exceptions::ExceptionTable;
pub(crate) use exceptions::INDIRECT;

use crate::{Error, Refusal};
use relax::Position;
use unwind::Unwinding;

const LARGEST_ALIGNMENT_LOG2: u8 = 16;

/// Makes machine code of functions. It keeps its buffers, so have one for each thread.
pub struct Assembler {
    encoder: &'static dyn Encoder,
    buffer: Buffer,
    unwinding: Unwinding,
    /// Where each call that has a landing pad starts and ends, and that pad.
    invokes: Vec<(Position, Position, BlockId)>,
}

impl Assembler {
    /// An assembler for the functions of this encoder's machine.
    pub fn new(encoder: &'static dyn Encoder) -> Assembler {
        let (buffer, unwinding, invokes) = Default::default();
        Assembler { encoder, buffer, unwinding, invokes }
    }

    /// The code of a function that verifies, and that has its frame and no pseudo instruction but
    /// those that its encoder knows. Debug instructions are skipped.
    pub fn assemble(&mut self, function: &Function) -> Result<Code, Error> {
        self.assemble_watched(function, |_, _| {})
    }

    /// The same, with its lines and the locations of its variables. The bytes do not differ.
    pub fn assemble_described(
        &mut self,
        function: &Function,
        info: &DebugInfo,
    ) -> Result<Code, Error> {
        let (mut code, instrs) = self.assemble_with_offsets(function)?;
        let size = code.bytes.len() as u32;
        code.description = crate::dwarf::describe(function, info, self.encoder, &instrs, size);
        Ok(code)
    }

    /// The code, and where each instruction starts.
    pub fn assemble_with_offsets(
        &mut self,
        function: &Function,
    ) -> Result<(Code, Vec<(InstrId, u32)>), Error> {
        let mut starts = Vec::new();
        let code = self.assemble_watched(function, |id, out| starts.push((id, out.position())))?;
        let offset = |(id, position): (_, Position)| (id, position.among(&self.buffer.gaps) as u32);
        Ok((code, starts.into_iter().map(offset).collect()))
    }

    /// Shows `watch` the buffer before each instruction.
    fn assemble_watched(
        &mut self,
        function: &Function,
        mut watch: impl FnMut(InstrId, &Buffer),
    ) -> Result<Code, Error> {
        // Without its prologue, it would silently overwrite its caller's registers.
        if !function.properties.contains(Properties::CALLEE_SAVED_CHOSEN)
            && let Err(wrong) = function.expect_stage(&[Stage::Framed])
        {
            return Err(refuse(function, format_args!("cannot be encoded: {wrong}")));
        }
        self.buffer.reset(function);
        self.unwinding.reset(self.encoder);
        self.invokes.clear();
        let mut alignment_log2 = self.encoder.function_alignment_log2(function.subtarget());
        let is_pad = |id| function[BlockId::from_index(id)].flags.contains(BlockFlags::LANDING_PAD);
        let has_pads = (0..function.block_count()).any(is_pad);
        for &id in function.layout() {
            let block = &function[id];
            if block.alignment_log2 > LARGEST_ALIGNMENT_LOG2 {
                return Err(refuse(function, "has a block that is aligned to more than 64 KiB"));
            } else if has_pads && function.landing_pads(id).nth(1).is_some() {
                return Err(refuse(function, "has a block with several landing pads"));
            } else if block.alignment_log2 > 0 {
                alignment_log2 = alignment_log2.max(block.alignment_log2);
                self.buffer.align(block.alignment_log2);
            }
            self.buffer.marks[id.index()] = Some(self.buffer.position());
            let pad = if has_pads { function.landing_pads(id).next() } else { None };
            let invoke = pad.and_then(|_| function.last_call(id));
            for (instr, data) in function.walk(id) {
                watch(instr, &self.buffer);
                let start = self.buffer.position();
                self.add(function, instr, data).map_err(|why| Error::at(function, instr, why))?;
                if Some(instr) == invoke {
                    self.invokes.extend(pad.map(|pad| (start, self.buffer.position(), pad)));
                }
            }
        }
        self.finish(function, alignment_log2)
    }

    #[inline(always)]
    fn add(&mut self, function: &Function, id: InstrId, instr: &Instr) -> Result<(), Refusal> {
        let attached = function.attachments(id);
        if let Some(attached) = attached {
            if attached.cfi_type.is_some()
                || attached.pc_sections.is_some()
                || attached.deactivation_symbol.is_some()
            {
                return Err(Refusal::Unsupported("a section that lists instructions"));
            }
            self.buffer.mark(function, attached.symbol_before);
        }
        let instr =
            Instruction { function, opcode: instr.opcode, operands: function.operands_of(instr) };
        if !instr.opcode.is_standard() || !self.add_standard(instr)? {
            self.buffer.current = id;
            self.encoder.encode(instr, &mut self.buffer)?;
        }
        self.buffer.mark(function, attached.and_then(|it| it.symbol_after));
        Ok(())
    }

    /// Whether it is one that has no code on any machine.
    #[inline(never)]
    fn add_standard(&mut self, instr: Instruction<'_>) -> Result<bool, Refusal> {
        match instr.opcode {
            Opcode::CFI_INSTRUCTION if self.encoder.entry_frame().is_none() => {}
            Opcode::CFI_INSTRUCTION => {
                self.unwinding.add(self.encoder, instr, self.buffer.position())?;
            }
            Opcode::INLINEASM | Opcode::INLINEASM_BR => match instr.operand(0)? {
                Operand::Address { name, .. } if matches!(&instr.function[name], "" | "\"\"") => {}
                _ => return Err(Refusal::Unsupported("a parser of assembly")),
            },
            // The edges to landing pads say what these would.
            Opcode::EH_LABEL
            | Opcode::KILL
            | Opcode::IMPLICIT_DEF
            | Opcode::BUNDLE
            | Opcode::MEMBARRIER
            | Opcode::ARITH_FENCE
            | Opcode::FAKE_USE
            | Opcode::LIFETIME_START
            | Opcode::LIFETIME_END
            | Opcode::JUMP_TABLE_DEBUG_INFO
            | Opcode::DBG_VALUE
            | Opcode::DBG_VALUE_LIST
            | Opcode::DBG_INSTR_REF
            | Opcode::DBG_PHI
            | Opcode::DBG_LABEL => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn refuse(function: &Function, why: impl ToString) -> Error {
    Error::about(&spell(function.name()), why)
}
