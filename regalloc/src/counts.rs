//! A measure of an allocation.

use dagmir_mir::{Function, MemFlags, Pointer, StackKind};

/// How often allocated code touches its spill slots. An instruction with a folded access counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpillCounts {
    /// The accesses that write a slot.
    pub spills: usize,
    /// Those that read one.
    pub reloads: usize,
}

impl SpillCounts {
    /// Counts the accesses of a function, whichever allocator made them.
    pub fn of(function: &Function) -> SpillCounts {
        let mut counts = SpillCounts::default();
        for access in function.all_instrs().flat_map(|id| function.memory(function[id].memory)) {
            if matches!(access.pointer, Pointer::Stack(slot) if function[slot].kind == StackKind::SpillSlot)
            {
                counts.spills += usize::from(access.flags.contains(MemFlags::STORE));
                counts.reloads += usize::from(access.flags.contains(MemFlags::LOAD));
            }
        }
        counts
    }
}
