//! Decides what a frame holds, and where.

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{FrameBase, Function, StackSlot};
use smallvec::SmallVec;

use super::locals::{self, Near};
use super::survey::{Survey, saved_set};
use super::{Frame, FramePointer, Frames, SaveArea, StackAbi};
use crate::FrameError;

/// The shape of one function's frame. All depths are as in [`StackAbi`], before any realignment.
pub(super) struct Plan<'t> {
    pub(super) target: &'t dyn Frames,
    pub(super) abi: &'static StackAbi,
    pub(super) frame_pointer: Option<PhysReg>,
    pub(super) base_pointer: Option<PhysReg>,
    /// The alignment that the stack pointer has to be given.
    pub(super) realignment: Option<u64>,
    /// Whether the stack pointer moves in the body. If not, the prologue makes room for arguments.
    pub(super) is_dynamic: bool,
    /// Where the prologue leaves the stack pointer.
    pub(super) depth: u64,
    saved: SmallVec<[PhysReg; 32]>,
    save_top: u64,
    save_depth: u64,
}

impl<'t> Plan<'t> {
    /// Also sets the offset of each local, which counts from where those of fixed objects do.
    pub(super) fn new(
        function: &mut Function,
        target: &'t dyn Frames,
        abi: &'static StackAbi,
        survey: &Survey,
        asked: FramePointer,
    ) -> Result<Plan<'t>, FrameError> {
        let is_asked =
            asked == FramePointer::Kept || asked == FramePointer::NonLeaf && survey.has_calls;
        let frame = Frame::of(function, is_asked);
        let pointers = frame.pointers(abi);
        let saved = saved_registers(function, abi, survey, pointers)?;
        let realignment = Some(frame.alignment).filter(|&alignment| alignment > abi.alignment);

        let outgoing = if frame.is_dynamic { 0 } else { survey.outgoing };
        let near = if frame.is_dynamic && realignment.is_none() { Near::Top } else { Near::Bottom };
        let locals = locals::place(function, &survey.uses, outgoing, near)?;
        let fixed = function.stack_objects().iter().filter(|object| object.fixed);
        let save_top = match fixed.map(|object| -object.offset).fold(0, i64::max) as u64 {
            below if below > abi.entry_depth => below.next_multiple_of(abi.alignment),
            _ => abi.entry_depth,
        };
        let saves_end = save_top + target.save_size(&saved);
        // Locals may use the padding below the saved registers, unless they move away from it.
        let above = if realignment.is_some() {
            saves_end.next_multiple_of(abi.alignment)
        } else {
            saves_end
        };
        let size = (above + locals).next_multiple_of(abi.alignment);
        let most = if realignment.is_some() { above } else { size };
        let save_depth = target.save_depth(saves_end, most);

        let stays = !survey.has_calls && !frame.is_dynamic && realignment.is_none();
        let fits_red_zone = stays && abi.red_zone > 0 && size - save_depth <= abi.red_zone;
        let depth = if fits_red_zone { save_depth } else { size };
        // Unwind rules have 32 bits, and a push may add to the depth.
        if pointers.is_empty() && depth > i32::MAX as u64 / 4 * 3 || save_depth > i32::MAX as u64 {
            return Err(FrameError::new(
                function,
                None,
                "the arguments take too much of the stack",
            ));
        }
        for slot in (0..survey.uses.len()).map(StackSlot::from_index) {
            if locals::is_local(&function[slot]) {
                let is_placed =
                    survey.uses[slot.index()] > 0 || function[slot].local_offset.is_some();
                let object = &mut function[slot];
                object.offset = if is_placed { object.offset - size as i64 } else { 0 };
            }
        }
        Ok(Plan {
            target,
            abi,
            frame_pointer: pointers.first().copied(),
            base_pointer: pointers.get(1).copied(),
            realignment,
            is_dynamic: frame.is_dynamic,
            depth,
            saved,
            save_top,
            save_depth,
        })
    }

    /// Without guard pages, it is more than any frame.
    pub(super) fn page_size(&self) -> u64 {
        self.abi.page_size.unwrap_or(1 << 60)
    }

    pub(super) fn has_prologue(&self) -> bool {
        self.depth > self.abi.entry_depth
    }

    /// Realignment puts a gap of unknown size between the locals and the caller's frame.
    pub(super) fn locals_base(&self) -> FrameBase {
        let bottom = self.base_pointer.unwrap_or(self.abi.stack_pointer);
        self.realignment
            .map_or(FrameBase::Caller, |_| FrameBase::Register(bottom, self.depth as i64))
    }

    pub(super) fn save_area(&self) -> SaveArea<'_> {
        SaveArea { registers: &self.saved, top: self.save_top, depth: self.save_depth }
    }

    pub(super) fn frame_pointer_depth(&self) -> u64 {
        self.save_top + self.abi.frame_pointer_depth
    }
}

fn saved_registers(
    function: &Function,
    abi: &StackAbi,
    survey: &Survey,
    pointers: &[PhysReg],
) -> Result<SmallVec<[PhysReg; 32]>, FrameError> {
    let mut set = survey.written;
    if !pointers.is_empty() {
        let own = saved_set(abi, |reg| pointers.contains(&reg));
        if set & own != 0 {
            let why = "the function overwrites a register that has to point to its frame";
            let machine = function.machine();
            let is_pointer = |def| pointers.iter().any(|&reg| machine.overlaps(reg, def));
            let writer =
                function.all_instrs().find(|&id| function.effects(id).defs().any(is_pointer));
            return Err(FrameError::new(function, writer, why));
        }
        set |= own;
    }
    // The link register comes first.
    set |= u64::from(abi.link_register.is_some() && (survey.has_calls || !pointers.is_empty()));
    let numbered = abi.callee_saved.iter().enumerate();
    Ok(numbered.filter(|(position, _)| set >> position & 1 != 0).map(|(_, &reg)| reg).collect())
}
