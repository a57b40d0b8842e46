//! What a function asks of its frame.

use dagmir_mir::{Function, Properties, StackKind};

/// What decides whether a function needs a frame pointer or a base pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The options, or something that the function does, call for a frame pointer.
    pub keeps_pointer: bool,
    /// The stack pointer moves by amounts that are only known at run time.
    pub is_dynamic: bool,
    /// The largest alignment of anything on the stack, before spilling.
    pub alignment: u64,
}

impl Frame {
    pub(crate) fn of(function: &Function, keeps_pointer: bool) -> Frame {
        let has = |properties| function.properties.intersects(properties);
        let objects = function.stack_objects();
        let walks_frame = Properties::FRAME_ADDRESS_TAKEN
            | Properties::CALLS_EH_RETURN
            | Properties::CALLS_UNWIND_INIT
            | Properties::HAS_STACK_MAP
            | Properties::HAS_PATCH_POINT;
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
        }
    }
}
