//! Operands that are put together where they will lie.

use super::{Function, Operand, Run, VRegs};

/// `ROOM` operands at the end of a function's pool. Unless it is kept, nothing is added.
#[derive(Debug)]
pub struct DraftOperands<'f, const ROOM: usize> {
    function: &'f mut Function,
    /// How long the pool is to be afterwards.
    end: usize,
}

impl Function {
    /// Starts with copies of `blanks`, if the pool has room for them.
    #[inline(always)]
    pub fn draft<const ROOM: usize>(
        &mut self,
        blanks: &[Operand; ROOM],
    ) -> Option<DraftOperands<'_, ROOM>> {
        let end = self.operands.len();
        if self.operands.capacity() - end < ROOM {
            return None;
        }
        // Copying a fixed number takes no call and no branch.
        self.operands.extend_from_slice(blanks);
        Some(DraftOperands { function: self, end })
    }
}

impl<const ROOM: usize> DraftOperands<'_, ROOM> {
    /// Its operands, and the function's registers.
    #[inline(always)]
    pub fn parts(&mut self) -> (&mut [Operand; ROOM], &mut VRegs) {
        let operands = self.function.operands.last_chunk_mut();
        (operands.expect("a draft has added its operands"), &mut self.function.vregs)
    }

    /// Keeps the first `len`, for [`Function::append_drafted`].
    #[inline(always)]
    pub fn keep(mut self, len: usize) -> Run {
        let operands = Run::at(self.end, len);
        self.end += len;
        operands
    }
}

impl<const ROOM: usize> Drop for DraftOperands<'_, ROOM> {
    #[inline(always)]
    fn drop(&mut self) {
        self.function.operands.truncate(self.end);
    }
}
