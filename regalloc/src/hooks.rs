//! What the allocator asks of a target.

use dagmir_mir::machine::{Machine, Opcode, PhysReg, RegClass, Subtarget};
use dagmir_mir::{BlockId, Function, InstrId, Operand, StackSlot};
use dagmir_passes::{Frame, NoPseudos, Pseudos, Template};

use crate::{Lanes, trivial_remat};

/// A target's part in allocation. Only [`Hooks::transfer`] is needed for correct code under any
/// pressure; the other methods make the code better.
pub trait Hooks: Sync {
    /// The spill or the reload: the instruction that stores a register to a slot or loads it. It
    /// must change no other register. The allocator adds the memory operand.
    ///
    /// Values of a class without one stay in one register for all their life.
    fn transfer(&self, _request: &Transfer<'_>) -> Option<Template> {
        None
    }

    /// What expands the pseudo instructions that cannot be allocated as they are.
    fn pseudos(&self) -> &dyn Pseudos {
        &NoPseudos
    }

    /// The members of `class` that may be allocated, the most desirable first. Reserved registers
    /// are left out afterwards.
    fn allocation_order(&self, machine: &Machine, class: RegClass) -> Vec<PhysReg> {
        let mut order = machine.class_members(class).to_vec();
        let saved = machine.callee_saved();
        order.sort_by_cached_key(|&reg| saved.iter().any(|&saved| machine.overlaps(saved, reg)));
        order
    }

    /// Those of the machine's frame pointers that `llc` may set up in a function with this frame.
    /// [`Allocator::for_frames`](crate::Allocator::for_frames) does not ask.
    fn frame_pointers<'m>(&self, machine: &'m Machine, _frame: Frame) -> &'m [PhysReg] {
        machine.frame_pointers()
    }

    /// The alignment of the spill slots for `class`.
    fn spill_alignment(&self, machine: &Machine, class: RegClass) -> u32 {
        machine.spill_alignment(class)
    }

    /// An unconditional branch. Without one, critical edges are never split, and blocks keep their
    /// order.
    fn jump(&self, _to: BlockId) -> Option<Template> {
        None
    }

    /// An instruction that gives the same result as `id` wherever it stands, and that changes no
    /// other register. Its first operand, the def, is filled in later.
    fn rematerialize(&self, function: &Function, id: InstrId) -> Option<Template> {
        trivial_remat(function, id, &[])
    }

    /// Prepares a two-address instruction for the exchange of its operands 1 and 2, or says that
    /// they cannot be exchanged.
    fn commute(&self, _function: &mut Function, _id: InstrId) -> bool {
        false
    }

    /// The form of `id` that has `slot` in place of the operands at `positions`, which name one
    /// virtual register. Its other register operands keep their order.
    fn fold(
        &self,
        _function: &Function,
        _id: InstrId,
        _positions: &[usize],
        _slot: StackSlot,
    ) -> Option<Template> {
        None
    }

    /// For a load, a store or an addition whose first immediate is an offset from the operand before
    /// it, how many bytes each unit of that is. Only a target for which `llc` gives locals a
    /// `local-offset` needs this.
    fn offset_scale(&self, _opcode: Opcode) -> Option<i64> {
        None
    }

    /// The registers that a later pass turns into a stack, as for the x87: at most 64, and none
    /// with parts. Their live-ins and their `killed` and `dead` flags are made exact.
    fn stacked_registers(&self) -> &[PhysReg] {
        &[]
    }

    /// Peephole optimisation, where physical registers allow a better instruction.
    fn peephole(&self, _function: &mut Function) {}

    /// Why this function cannot be allocated, if it needs something that the allocator lacks.
    fn refusal(&self, _function: &Function) -> Option<&'static str> {
        None
    }

    /// Whether LLVM follows the lanes of registers on this subtarget.
    fn lanes(&self, _subtarget: &Subtarget) -> Lanes {
        Lanes::Whole
    }
}

/// The hooks of a target that has only a description.
#[derive(Clone, Copy, Debug)]
pub struct NoHooks;

impl Hooks for NoHooks {}

/// A request to spill a register to its slot, or to reload it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Transfer<'a> {
    /// Which way it goes.
    pub direction: Direction,
    /// The register.
    pub reg: PhysReg,
    /// The class of the value, which gives the size of the slot.
    pub class: RegClass,
    /// The slot.
    pub slot: StackSlot,
    /// The processor and its features.
    pub subtarget: &'a Subtarget,
}

/// The direction of a [`Transfer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the register to the slot.
    Store,
    /// From the slot to the register.
    Load,
}

impl Transfer<'_> {
    /// The register as an operand: a use for a store, and a def for a load.
    pub fn operand(&self) -> Operand {
        self.pick(Operand::read(self.reg), Operand::def(self.reg))
    }

    /// Whichever suits the direction.
    pub fn pick<T>(&self, store: T, load: T) -> T {
        if self.direction == Direction::Store { store } else { load }
    }
}
