//! What emission asks of a target beyond its description.

use dagmir_dag as dag;
use dagmir_mir::machine::{Opcode, OpcodeFlags, SubRegIndex, Subtarget};
use dagmir_mir::{BlockId, Function, InstrId, Operand, RegOperand};

use crate::Accepted;

/// A target's part in emission. Every method has a default.
pub trait Hooks: Sync {
    /// Finishes an instruction whose opcode has [`OpcodeFlags::POST_ISEL_HOOK`]. It may change the
    /// instruction, and add registers and instructions before it. An error is shown with the node.
    /// What it leaves must pass the verifier: emission takes its word for that.
    fn adjust(&self, emitted: Emitted<'_>) -> Result<(), dag::ErrorKind> {
        let _ = emitted;
        Err(dag::ErrorKind::NoHook)
    }

    /// What an opcode's explicit operand can encode, counting its defs. Anything else is an error,
    /// where an assembler might cut it short. It is asked once for each operand of an opcode.
    fn accepted(&self, subtarget: &Subtarget, opcode: Opcode, position: usize) -> Option<Accepted> {
        let _ = (subtarget, opcode, position);
        None
    }

    /// Says whether `instr` only widens a register. Taking the narrow part of its result then reads
    /// the input instead.
    fn extension(&self, function: &Function, instr: InstrId) -> Option<Extension> {
        let _ = (function, instr);
        None
    }

    /// The register that `instr` copies to its first operand, if that is all it does. Debug
    /// references look through such moves. By default, it goes by [`OpcodeFlags::MOVE_REG`].
    fn move_source(&self, function: &Function, instr: InstrId) -> Option<RegOperand> {
        let is_move = function.descriptor(instr).flags().contains(OpcodeFlags::MOVE_REG);
        function.operands(instr).get(1).and_then(Operand::as_reg).copied().filter(|_| is_move)
    }

    /// Adds an instruction that does nothing to the end of `block`, if the target has one.
    fn append_no_op(&self, function: &mut Function, block: BlockId) -> Option<InstrId> {
        let _ = (function, block);
        None
    }

    /// Whether values end up in physical registers. Where they do not, as on a stack machine, an
    /// opcode with [`OpcodeFlags::VARIADIC_DEFS`] gets a virtual register for every result.
    fn has_physical_values(&self) -> bool {
        true
    }
}

/// The hooks of a target whose description says everything.
#[derive(Clone, Copy, Debug)]
pub struct NoHooks;

impl Hooks for NoHooks {}

/// An instruction that has just been emitted, for [`Hooks::adjust`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Emitted<'a> {
    /// The function so far.
    pub function: &'a mut Function,
    /// The instruction.
    pub instr: InstrId,
    /// The DAGs that are being emitted.
    pub dag: &'a dag::Function,
    /// The node that it came from.
    pub node: &'a dag::Node,
}

/// An instruction that widens a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extension {
    /// The position of the operand that it widens.
    pub input: usize,
    /// The part of the result that equals that operand.
    pub part: SubRegIndex,
}
