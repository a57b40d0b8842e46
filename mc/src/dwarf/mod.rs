//! Debug information as DWARF 5.
//!
//! [`describe`] reads a function's lines and the locations of its variables off its final MIR, on
//! the thread that has assembled it. [`write`](write::write) makes the sections of a module.

mod lines;
mod locations;
mod write;

use dagmir_core::debug::{DebugId, DebugInfo};
use dagmir_mir::machine::PhysReg;
use dagmir_mir::{Function, InstrId};
use object::elf::RelocationType;

pub(crate) use write::{Sections, Target, write};

use crate::{Encoder, Instruction};

/// A target's part in debug information.
#[derive(Clone, Copy, Debug)]
pub struct Debugging {
    /// The relocation for an address in 4 bytes.
    pub offset_relocation: RelocationType,
    /// The one for a thread-local variable's offset in its module's block, in 8 bytes. Without it,
    /// those variables have no location.
    pub thread_local_relocation: Option<RelocationType>,
    /// What an instruction moves, if that is all it does. A variable is followed only through these.
    pub as_move: fn(Instruction<'_>) -> Option<Move>,
}

/// An instruction that moves whole registers unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// From one register to another.
    Copy {
        /// The one that it writes.
        to: PhysReg,
        /// The one that it reads.
        from: PhysReg,
    },
    /// From memory, with a register for each of its accesses.
    Load(PhysReg, Option<PhysReg>),
    /// To memory, with a register for each of its accesses.
    Store(PhysReg, Option<PhysReg>),
}

/// What a debugger is told about the code of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Description {
    rows: Vec<lines::Row>,
    variables: Vec<(Instance, locations::List)>,
}

/// A variable or a scope, in one of the places where its function has been inlined or in none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Instance {
    node: DebugId,
    inlined_at: Option<DebugId>,
}

/// A function whose instructions have their addresses.
#[derive(Clone, Copy)]
struct Assembled<'a> {
    function: &'a Function,
    info: &'a DebugInfo,
    /// Every instruction with its offset, in the order of the layout.
    instrs: &'a [(InstrId, u32)],
    size: u32,
}

pub(crate) fn describe(
    function: &Function,
    info: &DebugInfo,
    encoder: &dyn Encoder,
    instrs: &[(InstrId, u32)],
    size: u32,
) -> Description {
    let Some(target) = encoder.debugging() else { return Description::default() };
    let code = Assembled { function, info, instrs, size };
    let variables = locations::find(code, encoder.encodings(), target);
    Description { rows: lines::rows(code), variables }
}
