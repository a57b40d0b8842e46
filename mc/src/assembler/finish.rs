//! Fills a buffer's gaps, and turns its positions into offsets.

use dagmir_core::Label;
use dagmir_mir::text::spell;
use dagmir_mir::{BlockId, Function, PoolEntry};

use super::exceptions::{self, CallSite, ExceptionTable};
use super::relax::{GapKind, UNPLACED, relax};
use super::{
    Assembler, Buffer, Code, Instruction, JumpTable, PoolConstant, Referent, Relocation, refuse,
};
use crate::{Error, Refusal};

/// No processor loads more at once.
const LARGEST_LOAD: u64 = 64;

impl Assembler {
    pub(super) fn finish(
        &mut self,
        function: &Function,
        alignment_log2: u8,
    ) -> Result<Code, Error> {
        let Buffer { bytes, gaps, marks, .. } = &mut self.buffer;
        relax(gaps, marks).map_err(|(instr, why)| Error::at(function, instr, why))?;
        let size = bytes.len() + gaps.last().map_or(0, |gap| gap.end);
        if i32::try_from(size).is_err() {
            return Err(refuse(function, "has more than 2 GiB of code"));
        }
        let gaps = &self.buffer.gaps;
        let rules = self.unwinding.rules.iter();
        let constants = function.constants.iter().map(|entry| constant(function, entry));
        let tables = function.jump_tables.tables.iter();
        Ok(Code {
            name: function.name().into(),
            subtarget: function.subtarget().clone(),
            bytes: self.fill(function, size)?,
            alignment_log2,
            relocations: self.relocations(function)?,
            constants: constants.collect::<Result<_, _>>()?,
            jump_tables: tables
                .map(|it| self.jump_table(function, it))
                .collect::<Result<_, _>>()?,
            labels: function.layout().iter().filter_map(|&it| self.label(function, it)).collect(),
            unwind: rules.map(|&(position, rule)| (position.among(gaps) as u32, rule)).collect(),
            exceptions: self.exceptions(function, size as u32)?,
            description: Default::default(),
            symbols: self.buffer.symbols.drain(..).collect(),
        })
    }

    fn exceptions(&self, function: &Function, size: u32) -> Result<Option<ExceptionTable>, Error> {
        let calls = self.invokes.iter().map(|&(start, end, pad)| {
            let [start, end] = [start, end].map(|it| it.among(&self.buffer.gaps) as u32);
            // The table has zero for no pad.
            let landing = self.offset_of(pad.index()).filter(|&offset| offset > 0)?;
            Some(CallSite { start, end, pad, landing })
        });
        let calls = calls.collect::<Option<Vec<_>>>();
        let calls = calls.ok_or("has a landing pad that is its entry, or that it lacks");
        let table = calls.and_then(|calls| exceptions::table(function, &calls, size));
        table.map_err(|why| refuse(function, why))
    }

    fn offset_of(&self, mark: usize) -> Option<u32> {
        Some(self.buffer.marks[mark]?.among(&self.buffer.gaps) as u32)
    }

    fn fill(&self, function: &Function, size: usize) -> Result<Vec<u8>, Error> {
        // A word is stored whole, whatever its size.
        let (mut out, mut copied) = (Vec::with_capacity(size + size_of::<u64>()), 0);
        for gap in &self.buffer.gaps {
            out.extend_from_slice(&self.buffer.bytes[copied..gap.offset]);
            copied = gap.offset;
            match gap.kind {
                GapKind::Padding { .. } => self.encoder.pad(gap.size, &mut out),
                GapKind::Branch { instr: id, destination, .. } => {
                    let written =
                        self.offset_of(destination.index()).ok_or(UNPLACED).and_then(|to| {
                            let distance = i64::from(to) - out.len() as i64;
                            let instr = Instruction::new(function, id);
                            self.encoder.encode_branch(instr, gap.size as u8, distance, &mut out)
                        });
                    written.map_err(|why| Error::at(function, id, why))?;
                }
            }
            if out.len() != gap.start() + gap.size {
                return Err(refuse(
                    function,
                    "has a branch or padding of another size than planned",
                ));
            }
        }
        out.extend_from_slice(&self.buffer.bytes[copied..]);
        Ok(out)
    }

    fn relocations(&self, function: &Function) -> Result<Vec<Relocation>, Error> {
        let mut all = Vec::with_capacity(self.buffer.relocations.len());
        for &(position, instr, mut relocation) in &self.buffer.relocations {
            relocation.offset = position.among(&self.buffer.gaps) as u32;
            if let Referent::Code(mark) = &mut relocation.referent {
                let offset = self.offset_of(*mark as usize);
                *mark = offset.ok_or_else(|| Error::at(function, instr, UNPLACED))?;
            }
            all.push(relocation);
        }
        Ok(all)
    }

    fn jump_table(&self, function: &Function, blocks: &[BlockId]) -> Result<JumpTable, Error> {
        let kind = function.jump_tables.kind;
        let entry = kind.and_then(|kind| self.encoder.jump_table_entry(kind)).ok_or_else(|| {
            let kind = kind.map_or("none".into(), |kind| kind.to_string());
            refuse(function, format!("has a jump table of a kind that its target lacks: `{kind}`"))
        })?;
        let offsets = blocks.iter().map(|block| self.offset_of(block.index()));
        let destinations = offsets.collect::<Option<_>>();
        let lost = || refuse(function, "has a jump table that names a block which it lacks");
        Ok(JumpTable { entry, destinations: destinations.ok_or_else(lost)? })
    }

    fn label(&self, function: &Function, block: BlockId) -> Option<(Label, u32)> {
        let name = &function[function[block].ir_address_taken?];
        Some((Label::block(&spell(function.name()), name), self.offset_of(block.index())?))
    }
}

fn constant(function: &Function, entry: &PoolEntry) -> Result<PoolConstant, Error> {
    let PoolEntry { constant, alignment } = entry;
    let alignment = *alignment.max(&1);
    let Some(mut bytes) = constant.bytes().map(Vec::from) else {
        let why = Refusal::Unsupported("a constant pool that holds more than numbers");
        return Err(refuse(function, format!("has the constant `{constant}`, and so {why}")));
    };
    // A `<3 x float>` is loaded as four.
    bytes.resize(bytes.len().next_multiple_of(alignment.min(LARGEST_LOAD) as usize), 0);
    Ok(PoolConstant { bytes, alignment })
}
