//! AMDGPU has live intervals, and no allocation.

use dagmir_mir::Function;
use dagmir_mir::machine::Subtarget;
use dagmir_regalloc::{Hooks, Lanes};

pub(super) struct Allocation;

impl Hooks for Allocation {
    fn refusal(&self, _function: &Function) -> Option<&'static str> {
        Some("AMDGPU's copies and spills depend on which threads are active")
    }

    fn lanes(&self, _subtarget: &Subtarget) -> Lanes {
        Lanes::Tracked
    }
}
