//! The operands of each virtual register, gathered in one place.

use dagmir_mir::machine::SubRegIndex;
use dagmir_mir::{BlockId, Function, InstrId, Operand, RegFlags, RegOperand, VReg};

use super::{Slot, SlotIndex, SlotIndexes};

/// One operand that names a virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mention {
    /// When it is read or written. A PHI reads at the end of a predecessor.
    pub(crate) at: SlotIndex,
    /// The block in which that happens.
    pub(crate) block: BlockId,
    pub(crate) reg: VReg,
    pub(crate) sub: Option<SubRegIndex>,
    pub(crate) reads: bool,
    pub(crate) writes: bool,
}

/// The mentions of all registers, those of each in the order of the text.
#[derive(Clone, Debug)]
pub(crate) struct Mentions {
    starts: Vec<u32>,
    all: Vec<Mention>,
}

impl Mentions {
    pub(crate) fn gather(function: &Function) -> (SlotIndexes, Mentions) {
        let mut found = Vec::with_capacity(3 * function.instr_count());
        let indexes = SlotIndexes::visiting(function, |block, id, index| {
            each_mention(function, block, id, index, |mention| found.push(mention));
        });
        let mut starts = vec![0; function.vregs.len() + 2];
        found.iter().for_each(|mention| starts[mention.reg.index() + 2] += 1);
        (1..starts.len()).for_each(|reg| starts[reg] += starts[reg - 1]);
        let mut all = found.clone();
        for mention in found {
            let next = &mut starts[mention.reg.index() + 1];
            all[*next as usize] = mention.resolved(&indexes);
            *next += 1;
        }
        (indexes, Mentions { starts, all })
    }

    #[inline]
    pub(crate) fn of(&self, reg: VReg) -> &[Mention] {
        &self.all[self.starts[reg.index()] as usize..self.starts[reg.index() + 1] as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }
}

impl Mention {
    /// A PHI's read waits at [`Slot::Block`] until the end of its predecessor is known.
    #[inline]
    pub(super) fn resolved(self, indexes: &SlotIndexes) -> Mention {
        match self.at.slot() {
            Slot::Block => Mention { at: indexes.of_block(self.block).end, ..self },
            _ => self,
        }
    }
}

#[inline]
pub(super) fn each_mention(
    function: &Function,
    block: BlockId,
    id: InstrId,
    index: SlotIndex,
    mut found: impl FnMut(Mention),
) {
    let (operands, is_phi) = (function.operands(id), function[id].is_phi());
    for (position, operand) in operands.iter().enumerate() {
        let Operand::Reg(operand) = operand else { continue };
        let Some(reg) = operand.reg.virt() else { continue };
        let from = operands.get(position + 1).filter(|_| is_phi).and_then(Operand::as_block);
        let at = if from.is_some() { index } else { index.at(slot_of(operands, operand)) };
        let (block, sub) = (from.unwrap_or(block), operand.sub);
        found(Mention { at, block, reg, sub, reads: operand.reads(), writes: operand.is_def() });
    }
}

/// A use that is tied to an early-clobber def must end before that def starts.
#[inline]
pub(crate) fn slot_of(operands: &[Operand], operand: &RegOperand) -> Slot {
    let def = operand.tied_def().and_then(|def| operands.get(def)?.as_reg()).unwrap_or(operand);
    if def.flags.contains(RegFlags::EARLY_CLOBBER) { Slot::EarlyClobber } else { Slot::Register }
}
