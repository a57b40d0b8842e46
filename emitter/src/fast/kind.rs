//! A dense number for what a node does.

use dagmir_dag::Op;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Kind(u32);

impl Kind {
    pub(super) const COPY_TO_REG: Kind = Kind(1);
    const FIRST_OPCODE: u32 = 4;

    #[inline(always)]
    pub(super) fn of(op: Op) -> Kind {
        // Apart, these are a table and a select. One `match` would be a jump that cannot be predicted.
        let other = match op {
            Op::CopyToReg => Kind::COPY_TO_REG.0,
            Op::CopyFromReg => 2,
            Op::TokenFactor => 3,
            Op::Instr(_) | Op::MergeValues | Op::Abi(_) => 0,
        };
        let own =
            if let Op::Instr(opcode) = op { Kind::FIRST_OPCODE + opcode.index() as u32 } else { 0 };
        Kind(other + own)
    }

    #[inline(always)]
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}
