//! Expands the pseudo instructions that outlive allocation.
//!
//! It needs a function with its frame, and leaves only instructions that an encoder takes.

use dagmir_mir::machine::{Descriptor, Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{BlockId, Function, InstrFlags, InstrId, Operand};

use crate::{Cursor, Editor, NoPseudos, Unexpanded, UnexpandedKind};

/// A target's part in expanding pseudo instructions after allocation.
///
/// What is then still marked `pseudo`, and neither `meta` nor [encodable](Self::is_encodable), is
/// refused by name.
pub trait LatePseudos: Sync {
    /// Turns the `COPY` `id` between two different registers into a move, or says that it cannot.
    fn copy(&self, _at: &mut Cursor<'_>, _id: InstrId, _to: PhysReg, _from: PhysReg) -> bool {
        false
    }

    /// Whether [`LatePseudos::expand`] has to see this opcode, which is not marked `pseudo`.
    fn may_expand(&self, _opcode: Opcode, _descriptor: Descriptor<'_>) -> bool {
        true
    }

    /// Expands `id` if it is one of the target's pseudos. `at` stands before it, and what is added
    /// there is expanded in turn.
    fn expand(&self, _at: &mut Editor<'_>, _id: InstrId) -> Result<(), UnexpandedKind> {
        Ok(())
    }

    /// Peephole optimisation of `id`, which is no pseudo, together with the instructions before it.
    /// Those are not yet expanded. `at` stands before `id`.
    fn improve(&self, _at: &mut Cursor<'_>, _id: InstrId) {}

    /// Whether the encoder takes this opcode, though it is marked `pseudo`.
    fn is_encodable(&self, _opcode: Opcode) -> bool {
        false
    }

    /// Takes a block backwards. Being a method has the loop compiled for each target, with the
    /// other methods inlined.
    #[doc(hidden)]
    fn expand_block(&self, at: &mut Editor<'_>, block: BlockId) -> Result<(), Unexpanded> {
        expand_block(at, block, self)
    }
}

impl LatePseudos for NoPseudos {}

/// Replaces each copy, and each pseudo instruction that no encoder takes.
pub fn expand_late_pseudos(
    function: &mut Function,
    target: &dyn LatePseudos,
) -> Result<(), Unexpanded> {
    Editor::edit(function, |at| {
        for place in 0..at.function.layout().len() {
            target.expand_block(at, at.function.layout()[place])?;
        }
        Ok(())
    })
}

#[inline(always)]
fn expand_block(
    at: &mut Editor<'_>,
    block: BlockId,
    target: &(impl LatePseudos + ?Sized),
) -> Result<(), Unexpanded> {
    let (machine, mut next) = (at.function.machine(), at.function[block].last());
    while let Some(id) = next {
        let instr = &at.function[id];
        let (opcode, following) = (instr.opcode, instr.next());
        let descriptor = machine.descriptor(opcode);
        // The instruction may go, and the rest of its block may move.
        let current = |function: &Function| match following.map(|id| &function[id]) {
            Some(following) if following.block() == Some(block) => following.previous(),
            _ => function[block].last(),
        };
        if descriptor.flags().contains(OpcodeFlags::PSEUDO)
            || opcode.is_standard()
            || instr.flags.contains(InstrFlags::BUNDLED)
            || target.may_expand(opcode, descriptor)
        {
            expand(at, id, opcode, target)
                .map_err(|kind| Unexpanded::new(at.function, id, kind))?;
            next = current(at.function);
            if next != Some(id) {
                continue;
            }
            refuse_if_pending(at.function, id, target)?;
            if at.function[id].opcode.is_standard() {
                next = at.function[id].previous();
                continue;
            }
        } else {
            at.go_before(id);
        }
        target.improve(at, id);
        next = current(at.function);
        if next == Some(id) {
            next = at.function[id].previous();
        }
    }
    Ok(())
}

#[inline(always)]
fn expand(
    at: &mut Editor<'_>,
    id: InstrId,
    opcode: Opcode,
    target: &(impl LatePseudos + ?Sized),
) -> Result<(), UnexpandedKind> {
    if opcode.is_standard() && !matches!(opcode, Opcode::COPY | Opcode::LOAD_STACK_GUARD) {
        return Ok(());
    }
    at.go_before(id);
    if opcode != Opcode::COPY {
        return target.expand(at, id);
    }
    let unsupported = UnexpandedKind::Unsupported("has no instruction for these two registers");
    let [Operand::Reg(def), Operand::Reg(source), rest @ ..] = at.function.operands(id) else {
        return Err(unsupported);
    };
    match def.reg.phys().zip(source.reg.phys()) {
        Some((to, from)) if to == from && rest.is_empty() && source.reads() => {
            at.function.remove(id)
        }
        // It only tells which registers hold values from here on.
        Some((to, from)) if to == from || !source.reads() => at.function[id].opcode = Opcode::KILL,
        Some((to, from)) if target.copy(at, id, to, from) => {}
        _ => return Err(unsupported),
    }
    Ok(())
}

#[inline(always)]
fn refuse_if_pending(
    function: &Function,
    id: InstrId,
    target: &(impl LatePseudos + ?Sized),
) -> Result<(), Unexpanded> {
    let (instr, flags) = (&function[id], function.descriptor(id).flags());
    let is_pseudo = flags & (OpcodeFlags::PSEUDO | OpcodeFlags::META) == OpcodeFlags::PSEUDO;
    if instr.flags.contains(InstrFlags::BUNDLED) {
        Err(Unexpanded::new(function, id, UnexpandedKind::Unsupported("is in a bundle")))
    } else if is_pseudo && !instr.is_inline_asm() && !target.is_encodable(instr.opcode) {
        Err(Unexpanded::new(function, id, UnexpandedKind::NoLateExpansion))
    } else {
        Ok(())
    }
}
