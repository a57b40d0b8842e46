//! Expands the pseudo instructions that need virtual registers or blocks of their own.
//!
//! It needs a verified function in SSA form, and leaves one in which every instruction either has
//! an encoding or is expanded after allocation.

use std::borrow::Cow;

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Function, InstrId, Operand, Properties};

use crate::select::{Select, expand_selects};
use crate::{Unexpanded, UnexpandedKind};

/// A target's part in expanding pseudo instructions before allocation.
///
/// Opcodes that its description marks `custom-inserter` are pending without a word from it. What is
/// still pending after [`Pseudos::expand`], and is no [`Pseudos::select`], is refused by name.
pub trait Pseudos: Sync {
    /// Whether an instruction cannot be allocated as it is, though its opcode has no such mark.
    fn is_pending(&self, _function: &Function, _id: InstrId) -> bool {
        false
    }

    /// Whether an opcode can be allocated as it is, though it has that mark.
    fn is_ready(&self, _opcode: Opcode) -> bool {
        false
    }

    /// Replaces those of the pending instructions that need no branch. They come in layout order.
    fn expand(&self, _function: &mut Function, _pending: &[InstrId]) -> Result<(), Unexpanded> {
        Ok(())
    }

    /// How to branch for `id`, if it chooses between two values.
    fn select(&self, _function: &Function, _id: InstrId) -> Option<Select> {
        None
    }

    /// The pending instructions. Being a method has the walk compiled for each target, with
    /// [`Pseudos::is_pending`] inlined.
    #[doc(hidden)]
    fn all_pending(&self, function: &Function) -> Vec<InstrId> {
        pending(function, self)
    }
}

/// The part of a target that expands nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoPseudos;

impl Pseudos for NoPseudos {}

/// The function with no pseudo that has to go before allocation. It must verify, and be at
/// [`Stage::Selected`](dagmir_mir::Stage::Selected). Other instructions keep their handles, and the
/// same function always gives the same new ones.
pub fn expand_pseudos<'f>(
    function: &'f Function,
    target: &dyn Pseudos,
) -> Result<Cow<'f, Function>, Unexpanded> {
    let found = target.all_pending(function);
    if found.is_empty() {
        return Ok(Cow::Borrowed(function));
    }
    let mut function = function.clone();
    expand_found(&mut function, target, found).map(|()| Cow::Owned(function))
}

/// The same without a copy. If it fails, the function is half done.
pub fn expand_pseudos_in_place(
    function: &mut Function,
    target: &dyn Pseudos,
) -> Result<(), Unexpanded> {
    let found = target.all_pending(function);
    if found.is_empty() { Ok(()) } else { expand_found(function, target, found) }
}

fn expand_found(
    function: &mut Function,
    target: &dyn Pseudos,
    found: Vec<InstrId>,
) -> Result<(), Unexpanded> {
    function.properties -= Properties::NO_PHIS | Properties::NO_VREGS;
    let mut targets_own = Vec::new();
    for id in found {
        match function[id].opcode {
            // Its object then lives throughout the function.
            opcode if is_lifetime_marker(opcode) => function.remove(id),
            // Its block has no predecessor.
            Opcode::PHI => function[id].opcode = Opcode::IMPLICIT_DEF,
            _ => targets_own.push(id),
        }
    }
    if targets_own.is_empty() {
        return Ok(());
    }
    target.expand(function, &targets_own)?;
    let rest = target.all_pending(function);
    if rest.is_empty() {
        return Ok(());
    }
    expand_selects(function, target, &rest)?;
    let refuse = |&id| Err(Unexpanded::new(function, id, UnexpandedKind::NoExpansion));
    target.all_pending(function).first().map_or(Ok(()), refuse)
}

/// Fails on a function that is past [`expand_pseudos`], and still has something for it to do. An
/// assembler would leave that out.
pub fn refuse_pseudos(function: &Function, target: &dyn Pseudos) -> Result<(), Unexpanded> {
    let refuse = |&id| Err(Unexpanded::new(function, id, UnexpandedKind::TooLate));
    target.all_pending(function).first().map_or(Ok(()), refuse)
}

fn pending(function: &Function, target: &(impl Pseudos + ?Sized)) -> Vec<InstrId> {
    let (machine, mut found) = (function.machine(), Vec::new());
    for &block in function.layout() {
        for (id, instr) in function.walk(block) {
            let (opcode, operands) = (instr.opcode, || function.operands_of(instr));
            let is_marked =
                machine.descriptor(opcode).flags().contains(OpcodeFlags::CUSTOM_INSERTER);
            if is_marked && !target.is_ready(opcode) && !outlives_insertion(opcode, operands())
                || is_lifetime_marker(opcode)
                || opcode == Opcode::PHI && operands().len() == 1
                || target.is_pending(function, id)
            {
                found.push(id);
            }
        }
    }
    found
}

#[inline]
pub(crate) fn is_lifetime_marker(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::LIFETIME_START | Opcode::LIFETIME_END)
}

/// Whether an instruction has the mark `custom-inserter`, and yet is ready for allocation.
fn outlives_insertion(opcode: Opcode, operands: &[Operand]) -> bool {
    let defs = operands.iter().take_while(|it| it.as_reg().is_some_and(|it| it.is_def())).count();
    // The values that a stack map records follow a header, and the arguments of any call.
    let after_call = |header: usize, count: usize| {
        let arguments = usize::try_from(operands.get(defs + count)?.as_imm()?).ok()?;
        operands.get(arguments.checked_add(defs + header)?..)
    };
    let recorded = match opcode {
        Opcode::STACKMAP => operands.get(2..),
        Opcode::PATCHPOINT => after_call(5, 3),
        Opcode::STATEPOINT => after_call(4, 2),
        Opcode::FENTRY_CALL
        | Opcode::FAULTING_OP
        | Opcode::PATCHABLE_OP
        | Opcode::PATCHABLE_FUNCTION_ENTER
        | Opcode::PATCHABLE_FUNCTION_EXIT
        | Opcode::PATCHABLE_RET
        | Opcode::PATCHABLE_TAIL_CALL
        | Opcode::PATCHABLE_EVENT_CALL
        | Opcode::PATCHABLE_TYPED_EVENT_CALL => return true,
        _ => None,
    };
    recorded.is_some_and(|recorded| !has_bare_stack_object(recorded))
}

/// Whether a stack map names a stack object without saying how it is to be recorded.
fn has_bare_stack_object(mut recorded: &[Operand]) -> bool {
    const DIRECT: i64 = 0;
    const INDIRECT: i64 = 1;
    const CONSTANT: i64 = 2;
    while let Some(first) = recorded.first() {
        let length = match *first {
            Operand::Stack(_) => return true,
            Operand::Imm(DIRECT) => 3,
            Operand::Imm(INDIRECT) => 4,
            Operand::Imm(CONSTANT) => 2,
            _ => 1,
        };
        recorded = recorded.get(length..).unwrap_or_default();
    }
    false
}
