//! What a function asks of its frame.

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{Function, Properties, StackKind};

use super::StackAbi;

/// Unwind rules count from the stack pointer in 32 bits, which larger frames may outgrow.
const HUGE: u64 = 1 << 30;

/// What decides whether a function needs a frame pointer or a base pointer. Allocation does not
/// change it, so the allocator and the prologue agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The options, or something that the function does, call for a frame pointer.
    pub keeps_pointer: bool,
    /// The stack pointer moves by amounts that are only known at run time.
    pub is_dynamic: bool,
    /// The largest alignment of anything on the stack, before spilling.
    pub alignment: u64,
    is_huge: bool,
}

impl Frame {
    /// That of a function, given whether a frame pointer is asked for.
    pub fn of(function: &Function, keeps_pointer: bool) -> Frame {
        let has = |properties| function.properties.intersects(properties);
        let objects = function.stack_objects();
        let walks_frame = Properties::FRAME_ADDRESS_TAKEN
            | Properties::CALLS_EH_RETURN
            | Properties::CALLS_UNWIND_INIT
            | Properties::HAS_STACK_MAP
            | Properties::HAS_PATCH_POINT;
        let variables = objects.iter().filter(|object| object.kind == StackKind::Default);
        Frame {
            keeps_pointer: keeps_pointer || has(walks_frame),
            is_dynamic: has(Properties::OPAQUE_STACK_ADJUSTMENT | Properties::HAS_EH_FUNCLETS)
                || objects.iter().any(|object| object.kind == StackKind::VariableSized),
            alignment: objects
                .iter()
                .map(|object| object.alignment)
                .chain(function.frame.max_alignment)
                .max()
                .unwrap_or(1),
            is_huge: variables.fold(0u64, |sum, object| sum.saturating_add(object.size)) > HUGE,
        }
    }

    /// The registers that address it beside the stack pointer: none, the frame pointer, or that and
    /// the base pointer.
    pub fn pointers(self, abi: &StackAbi) -> &[PhysReg] {
        let count = match (self.alignment > abi.alignment, self.is_dynamic) {
            (true, true) => 2,
            (false, false) => usize::from(self.keeps_pointer || self.is_huge),
            _ => 1,
        };
        &abi.pointers[..count]
    }
}
