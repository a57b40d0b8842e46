//! Moves the stack pointer, and keeps the unwind rules right after each instruction.

use std::ops::{Deref, DerefMut};

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{Cfi, Function, Instr, Operand, Position, RegFlags};
use smallvec::SmallVec;

use super::plan::Plan;
use crate::liveness::instr_after;
use crate::{Cursor, Editor};

/// Up to this many pages are probed without a loop.
const UNROLLED_PAGES: u64 = 4;

/// A [`Cursor`] that knows how deep the stack pointer is. A target tells it what each instruction
/// that it adds has done, directly after adding it.
pub struct StackCursor<'a, 'f> {
    pub(super) editor: &'a mut Editor<'f>,
    plan: &'a Plan<'a>,
    pub(super) depth: u64,
    /// Whether the unwinder counts from the frame pointer.
    is_linked: bool,
    /// The rules for registers that are stored, and still hold their values.
    untold: SmallVec<[Cfi; 8]>,
    /// Whether a temporary was needed where none is free.
    pub(super) has_failed: bool,
}

impl<'a, 'f> StackCursor<'a, 'f> {
    pub(super) fn on_entry(editor: &'a mut Editor<'f>, plan: &'a Plan<'a>) -> Self {
        StackCursor { depth: plan.abi.entry_depth, is_linked: false, ..Self::in_body(editor, plan) }
    }

    pub(super) fn in_body(editor: &'a mut Editor<'f>, plan: &'a Plan<'a>) -> Self {
        let (depth, is_linked) = (plan.depth, plan.frame_pointer.is_some());
        StackCursor { editor, plan, depth, is_linked, untold: SmallVec::new(), has_failed: false }
    }

    /// Notes that the stack pointer has gone down by this many bytes.
    pub fn moved(&mut self, down: i64) {
        self.depth = self.depth.wrapping_add_signed(down);
        if !self.is_linked {
            self.tell(Cfi::DefCfaOffset(self.depth as i32));
        }
    }

    /// Notes that a callee-saved register now lies this far above the stack pointer.
    pub fn stored(&mut self, reg: PhysReg, offset: u64) {
        self.untold.push(Cfi::Offset(reg, (offset as i64 - self.depth as i64) as i32));
    }

    /// Notes that a callee-saved register has its caller's value again. If the same instruction has
    /// [moved](Self::moved) the stack pointer, that is noted first.
    pub fn loaded(&mut self, reg: PhysReg) {
        if Some(reg) == self.plan.frame_pointer {
            self.is_linked = false;
            self.tell(Cfi::DefCfa(self.plan.abi.stack_pointer, self.depth as i32));
        }
        // The saved value stays good in a red zone.
        if self.plan.save_area().depth > self.plan.abi.red_zone {
            self.tell(Cfi::Restore(reg));
        }
    }

    /// Sets up the frame pointer, if there is to be one, which must have been stored. That is done
    /// after [`Frames::save`](super::Frames::save), unless the target wants it sooner.
    pub fn link_frame(&mut self) {
        let Some(pointer) = self.plan.frame_pointer.filter(|_| !self.is_linked) else { return };
        self.tell_stores();
        let depth = self.plan.frame_pointer_depth();
        self.add_offset(pointer, self.plan.abi.stack_pointer, self.depth as i64 - depth as i64);
        self.is_linked = true;
        self.tell(Cfi::DefCfa(pointer, depth as i32));
    }

    /// Takes the stack pointer to a depth, with no probe.
    pub fn move_to(&mut self, depth: u64) {
        let (target, pointer) = (self.plan.target, self.plan.abi.stack_pointer);
        let distance = self.depth.wrapping_sub(depth) as i64;
        // At a call, every temporary may be taken. Enough steps go anywhere.
        if !self.is_near(distance)
            && let Some(via) = self.free_temporary()
        {
            target.add_far(self, pointer, pointer, distance, via);
            self.moved(-distance);
        }
        while self.depth != depth {
            let step = target.step(self.depth.wrapping_sub(depth) as i64);
            target.add_step(self, pointer, pointer, step);
            self.moved(-step);
        }
    }

    /// Moves the stack pointer down by so many times its alignment, in one instruction.
    pub(super) fn step_down(&mut self, count: i64) {
        let Plan { target, abi, .. } = *self.plan;
        target.add_step(self, abi.stack_pointer, abi.stack_pointer, -count * abi.alignment as i64);
        self.moved(count * abi.alignment as i64);
    }

    pub(super) fn tell(&mut self, rule: Cfi) {
        let mut instr = Instr::new(Opcode::CFI_INSTRUCTION);
        instr.flags = self.flags;
        let position = self.position;
        self.function.insert(position, instr, &[Operand::Cfi(rule)]);
    }

    pub(super) fn tell_stores(&mut self) {
        std::mem::take(&mut self.untold).into_iter().for_each(|rule| self.tell(rule));
    }

    /// Whether two steps make up `offset`.
    fn is_near(&self, offset: i64) -> bool {
        let rest = offset - self.plan.target.step(offset);
        self.plan.target.step(rest) == rest
    }

    /// Sets one register to another plus any offset. The stack pointer can only be given a step.
    pub(super) fn add_offset(&mut self, to: PhysReg, from: PhysReg, offset: i64) {
        let (target, step) = (self.plan.target, self.plan.target.step(offset));
        if offset == 0 {
            self.add(Opcode::COPY, &[Operand::def(to), Operand::read(from)]);
        } else if self.is_near(offset) {
            target.add_step(self, to, from, step);
            if step != offset {
                target.add_step(self, to, to, offset - step);
            }
        } else {
            target.add_far(self, to, from, offset, to);
        }
    }

    /// A temporary that can be overwritten here, and still be read by the next instruction.
    pub(super) fn free_temporary(&mut self) -> Option<PhysReg> {
        let mut temporaries = self.plan.abi.temporaries.iter().copied();
        temporaries.find(|&reg| {
            !self.editor.is_live(reg)
                && is_usable(self.function, self.position, reg, |flags| {
                    !flags.contains(RegFlags::DEF) || flags.contains(RegFlags::EARLY_CLOBBER)
                })
        })
    }

    /// Takes the stack pointer down to the bottom of the frame, and aligns it. No more than half a
    /// page is left untouched, so that with the next frame no guard page can be stepped over.
    pub(super) fn allocate(&mut self) {
        let Plan { target, abi, depth, realignment, .. } = *self.plan;
        if realignment.is_none() && depth - self.depth <= UNROLLED_PAGES * self.plan.page_size() {
            while self.depth < depth {
                let step = (depth - self.depth).min(self.plan.page_size() / 2);
                self.move_to(self.depth + step);
                if self.depth < depth {
                    target.probe(self);
                }
            }
            return;
        }
        let Some(limit) = self.free_temporary() else { return self.has_failed = true };
        let size = depth - self.depth;
        self.add_offset(limit, abi.stack_pointer, -(size as i64));
        realignment.into_iter().for_each(|alignment| target.align_down(self, limit, alignment));
        self.depth = depth;
        if !self.is_linked {
            self.tell(Cfi::DefCfa(limit, depth as i32));
        }
        let needs_probes = size + realignment.unwrap_or(0) > self.plan.page_size() / 2;
        if needs_probes {
            self.probe_down_to(limit);
        }
        self.add_offset(abi.stack_pointer, limit, 0);
        if !self.is_linked {
            self.tell(Cfi::DefCfaRegister(abi.stack_pointer));
        }
        if needs_probes {
            target.probe(self);
        }
    }

    /// Touches each page from the stack pointer down to `limit`, and leaves it at or below that.
    pub(super) fn probe_down_to(&mut self, limit: PhysReg) {
        let Plan { target, abi, .. } = *self.plan;
        let page = self.plan.page_size() as i64;
        self.editor.insert_blocks(&[limit], |at, [body, _]| {
            target.probe(at);
            let mut rest = -page;
            while rest != 0 {
                let step = target.step(rest);
                target.add_step(at, abi.stack_pointer, abi.stack_pointer, step);
                rest -= step;
            }
            target.branch_if_above(at, limit, body);
        });
    }
}

/// Whether `reg` is not reserved, and the instruction at `position` has it in no operand that
/// `is_in_the_way`.
pub(super) fn is_usable(
    function: &Function,
    position: Position,
    reg: PhysReg,
    is_in_the_way: impl Fn(RegFlags) -> bool,
) -> bool {
    let operands = instr_after(function, position).map_or(&[][..], |id| function.operands(id));
    let named = operands.iter().filter_map(Operand::as_reg).filter(|it| is_in_the_way(it.flags));
    let mut taken = named.filter_map(|it| it.reg.phys()).chain(function.reserved_registers());
    !taken.any(|other| function.machine().overlaps(reg, other))
}

impl<'f> Deref for StackCursor<'_, 'f> {
    type Target = Cursor<'f>;

    fn deref(&self) -> &Cursor<'f> {
        self.editor
    }
}

impl<'f> DerefMut for StackCursor<'_, 'f> {
    fn deref_mut(&mut self) -> &mut Cursor<'f> {
        self.editor
    }
}

impl std::fmt::Debug for StackCursor<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StackCursor").field("depth", &self.depth).finish_non_exhaustive()
    }
}
