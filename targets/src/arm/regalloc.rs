//! ARM has live intervals, and no allocation.

use dagmir_mir::Function;
use dagmir_mir::machine::Subtarget;
use dagmir_regalloc::{Hooks, Lanes};

use super::*;

pub(super) struct Allocation;

impl Hooks for Allocation {
    fn refusal(&self, _function: &Function) -> Option<&'static str> {
        Some("ARM has no spill code")
    }

    fn lanes(&self, subtarget: &Subtarget) -> Lanes {
        if subtarget.has(feature::MVE) { Lanes::Tracked } else { Lanes::Whole }
    }
}
