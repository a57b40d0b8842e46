//! What building a frame asks of a target.

use dagmir_mir::machine::{PhysReg, Subtarget};
use dagmir_mir::{BlockId, Function, InstrId, Operand, RegFlags};

use super::StackCursor;
use crate::Cursor;

/// How a calling convention uses a stack that grows down.
///
/// A *depth* is a number of bytes below the stack pointer as it was before the call.
#[derive(Clone, Copy, Debug)]
pub struct StackAbi {
    /// The stack pointer.
    pub stack_pointer: PhysReg,
    /// The frame pointer and the base pointer, which are among `callee_saved`.
    pub pointers: [PhysReg; 2],
    /// The register that a call puts the return address in, if not on the stack.
    pub link_register: Option<PhysReg>,
    /// The registers that a function has to preserve, at most 64, in the order in which they lie
    /// from the top of its frame. Any link register and the frame pointer come first.
    pub callee_saved: &'static [PhysReg],
    /// Registers that can hold an address and need no saving, the most desirable first.
    pub temporaries: &'static [PhysReg],
    /// The register that [`Frames::branch_if_above`] overwrites, if there is one.
    pub flags: Option<PhysReg>,
    /// The alignment of the stack pointer at a call.
    pub alignment: u64,
    /// The depth of the stack pointer on entry.
    pub entry_depth: u64,
    /// How far the frame pointer points below the top of the saved registers.
    pub frame_pointer_depth: u64,
    /// The bytes below the stack pointer that no signal handler overwrites.
    pub red_zone: u64,
    /// The size of the smallest guard page, if the stack has any. Large frames are then probed.
    pub page_size: Option<u64>,
}

impl StackAbi {
    /// The stack of a machine whose calls leave the return address in a register, with no red zone and
    /// no guard page. `callee_saved` starts with that register, the frame pointer and the base pointer.
    ///
    /// # Panics
    /// If it has fewer than those three.
    pub const fn new(
        stack_pointer: PhysReg,
        callee_saved: &'static [PhysReg],
        temporaries: &'static [PhysReg],
    ) -> StackAbi {
        StackAbi {
            stack_pointer,
            pointers: [callee_saved[1], callee_saved[2]],
            link_register: Some(callee_saved[0]),
            callee_saved,
            temporaries,
            flags: None,
            alignment: 16,
            entry_depth: 0,
            frame_pointer_depth: 0,
            red_zone: 0,
            page_size: None,
        }
    }
}

/// The registers that a function saves, and where.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SaveArea<'a> {
    /// They are in the order of [`StackAbi::callee_saved`], and there may be none.
    pub registers: &'a [PhysReg],
    /// The depth below which they lie.
    pub top: u64,
    /// The depth of the stack pointer while they are saved and restored, as the target has chosen.
    pub depth: u64,
}

impl SaveArea<'_> {
    /// Each register with its offset from the stack pointer, if each takes eight bytes.
    fn slots(self) -> impl Iterator<Item = (PhysReg, u64)> {
        self.registers
            .iter()
            .zip(1..)
            .map(move |(&reg, count)| (reg, self.depth - self.top - 8 * count))
    }
}

/// A target's part in building frames. It may add copies, and pseudos that are expanded late.
///
/// The defaults suit a load/store machine, and build on [`Frames::access`] and [`Frames::add_step`].
/// A function that needs what a target has left out is refused.
pub trait Frames: Sync {
    /// The convention for this processor, if there is one.
    fn abi(&self, subtarget: &Subtarget) -> Option<&'static StackAbi>;

    /// Stores a register that is read, or loads one that is a def, this far above the stack pointer.
    fn access(&self, at: &mut Cursor<'_>, _register: Operand, _offset: u64) {
        at.lacking = Some("the target cannot save a register");
    }

    /// The bytes that these registers take when saved.
    fn save_size(&self, registers: &[PhysReg]) -> u64 {
        8 * registers.len() as u64
    }

    /// The depth of the stack pointer at which registers are saved: at least `least`, where they
    /// end, and at most `most`, which is aligned.
    fn save_depth(&self, least: u64, _most: u64) -> u64 {
        least
    }

    /// Takes the stack pointer from where it is on entry to `area.depth`, and stores the registers.
    fn save(&self, at: &mut StackCursor<'_, '_>, area: SaveArea<'_>) {
        at.move_to(area.depth);
        for (reg, offset) in area.slots() {
            self.access(at, Operand::read(reg), offset);
            at.stored(reg, offset);
        }
    }

    /// Loads the registers, starting at `area.depth`. The stack pointer may be left anywhere.
    fn restore(&self, at: &mut StackCursor<'_, '_>, area: SaveArea<'_>) {
        for (reg, offset) in area.slots() {
            self.access(at, Operand::def(reg), offset);
            at.loaded(reg);
        }
    }

    /// Stores a temporary below the stack pointer, which moves down over it.
    fn push(&self, at: &mut StackCursor<'_, '_>, reg: PhysReg) {
        at.step_down(1);
        self.access(at, Operand::reg(reg, RegFlags::UNDEF), 0);
    }

    /// The reverse of [`Frames::push`].
    fn pop(&self, at: &mut StackCursor<'_, '_>, reg: PhysReg) {
        self.access(at, Operand::def(reg), 0);
        at.step_down(-1);
    }

    /// As much of `offset` as one instruction can add. A part of an aligned offset is aligned.
    fn step(&self, offset: i64) -> i64;

    /// Sets `to` to `from` plus a [step](Frames::step), in one instruction. It may overwrite the
    /// flags only if both are the stack pointer.
    fn add_step(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, step: i64);

    /// Sets `to` to `from` plus any offset, which it may first put in `via`. It keeps the flags.
    fn add_far(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, offset: i64, via: PhysReg) {
        let (mut rest, mut from) = (offset, from);
        while self.step(rest) != rest {
            self.add_step(at, via, from, self.step(rest));
            (rest, from) = (rest - self.step(rest), via);
        }
        self.add_step(at, to, from, rest);
    }

    /// Rounds a temporary down to a multiple of a power of two, which is at most 2³¹.
    fn align_down(&self, at: &mut Cursor<'_>, _reg: PhysReg, _alignment: u64) {
        at.lacking = Some("the target cannot align an object to more than its stack");
    }

    /// Reads from the stack pointer's address. It may overwrite only the flags.
    fn probe(&self, at: &mut Cursor<'_>) {
        at.lacking = Some("the target has guard pages, and cannot probe them");
    }

    /// Branches if the stack pointer is above `limit`.
    fn branch_if_above(&self, at: &mut Cursor<'_>, _limit: PhysReg, _to: BlockId) {
        at.lacking = Some("the target has guard pages, and cannot probe them in a loop");
    }

    /// Puts `base` plus `offset` in the place of the stack object at `position`, or says that the
    /// instruction cannot hold that, and leaves it as it is.
    fn rebase(
        &self,
        function: &mut Function,
        id: InstrId,
        position: usize,
        base: PhysReg,
        offset: i64,
    ) -> bool;
}
