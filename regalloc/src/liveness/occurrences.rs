//! The operands of each virtual register, gathered in one place.

use dagmir_mir::machine::SubRegIndex;
use dagmir_mir::{BlockId, Function, InstrId, Operand, RegFlags, RegOperand, VReg};

use super::{InstrPosition, SlotIndex, SlotIndexes};

/// One operand that names a virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Occurrence {
    /// When it is read or written. A PHI reads at the end of a predecessor.
    pub(crate) at: SlotIndex,
    /// The block in which that happens.
    pub(crate) block: BlockId,
    pub(crate) reg: VReg,
    pub(crate) sub: Option<SubRegIndex>,
    pub(crate) reads: bool,
    pub(crate) writes: bool,
}

/// The occurrences of all registers, those of each in the order of the text.
#[derive(Clone, Debug)]
pub(crate) struct Occurrences {
    starts: Vec<u32>,
    all: Vec<Occurrence>,
}

impl Occurrences {
    pub(crate) fn gather(function: &Function) -> (SlotIndexes, Occurrences) {
        let mut found = Vec::with_capacity(3 * function.instr_count());
        let indexes = SlotIndexes::visiting(function, |block, id, index| {
            each_occurrence(function, block, id, index, |occurrence| found.push(occurrence));
        });
        let mut starts = vec![0; function.vregs.len() + 2];
        found.iter().for_each(|occurrence| starts[occurrence.reg.index() + 2] += 1);
        (1..starts.len()).for_each(|reg| starts[reg] += starts[reg - 1]);
        let mut all = found.clone();
        for occurrence in found {
            let next = &mut starts[occurrence.reg.index() + 1];
            all[*next as usize] = occurrence.resolved(&indexes);
            *next += 1;
        }
        (indexes, Occurrences { starts, all })
    }

    #[inline]
    pub(crate) fn of(&self, reg: VReg) -> &[Occurrence] {
        &self.all[self.starts[reg.index()] as usize..self.starts[reg.index() + 1] as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}

impl Occurrence {
    /// A PHI's read waits at [`InstrPosition::Block`] until the end of its predecessor is known.
    #[inline]
    pub(super) fn resolved(self, indexes: &SlotIndexes) -> Occurrence {
        match self.at.position() {
            InstrPosition::Block => Occurrence { at: indexes.of_block(self.block).end, ..self },
            _ => self,
        }
    }
}

#[inline]
pub(super) fn each_occurrence(
    function: &Function,
    block: BlockId,
    id: InstrId,
    index: SlotIndex,
    mut found: impl FnMut(Occurrence),
) {
    let (operands, is_phi) = (function.operands(id), function[id].is_phi());
    for (position, operand) in operands.iter().enumerate() {
        let Operand::Reg(operand) = operand else { continue };
        let Some(reg) = operand.reg.virt() else { continue };
        let from = operands.get(position + 1).filter(|_| is_phi).and_then(Operand::as_block);
        let at = if from.is_some() { index } else { index.at(position_of(operands, operand)) };
        let (block, sub) = (from.unwrap_or(block), operand.sub);
        found(Occurrence { at, block, reg, sub, reads: operand.reads(), writes: operand.is_def() });
    }
}

/// A use that is tied to an early-clobber def must end before that def starts.
#[inline]
pub(crate) fn position_of(operands: &[Operand], operand: &RegOperand) -> InstrPosition {
    let def = operand.tied_def().and_then(|def| operands.get(def)?.as_reg()).unwrap_or(operand);
    if def.flags.contains(RegFlags::EARLY_CLOBBER) {
        InstrPosition::EarlyClobber
    } else {
        InstrPosition::Register
    }
}
