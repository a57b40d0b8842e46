//! Which instructions can be rematerialised in place of a reload.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{Function, InstrId, MemFlags, MemOperand, Operand, Pointer};

use crate::Template;

/// A copy of `id`, if its opcode is rematerializable and its result depends on nothing that can
/// change. It may read constant registers and those in `invariant`, such as the program counter.
pub fn trivial_remat(function: &Function, id: InstrId, invariant: &[PhysReg]) -> Option<Template> {
    let (instr, flags) = (&function[id], function.descriptor(id).flags());
    let effects = OpcodeFlags::MAY_STORE | OpcodeFlags::SIDE_EFFECTS | OpcodeFlags::NOT_DUPLICABLE;
    let is_candidate = flags.contains(OpcodeFlags::REMATERIALIZABLE) && !flags.intersects(effects);
    if !is_candidate && instr.opcode != Opcode::COPY {
        return None;
    }
    let (def, inputs) = function.operands(id).split_first()?;
    let is_invariant = |reg| function.machine().is_constant(reg) || invariant.contains(&reg);
    let accesses = function.memory(instr.memory);
    // After allocation, a def of a part also names the whole register.
    let is_whole = |operand: &Operand| {
        let pair = operand
            .as_reg()
            .filter(|whole| whole.is_implicit())
            .and_then(|whole| whole.reg.phys())
            .zip(def.as_reg().and_then(|part| part.reg.phys()));
        pair.is_some_and(|(whole, part)| {
            function.machine().sub_reg_index_between(whole, part).is_some()
        })
    };
    let inputs = inputs.iter().filter(|operand| !is_whole(operand));
    let is_trivial = def.as_reg()?.is_def()
        && inputs.clone().filter_map(Operand::as_reg).all(|input| {
            !input.is_def() && (input.reg.is_none() || input.reg.phys().is_some_and(is_invariant))
        })
        && (!flags.contains(OpcodeFlags::MAY_LOAD) || !accesses.is_empty())
        && accesses.iter().all(|access| never_changes(function, access));
    is_trivial.then(|| Template::new(instr.opcode, [def].into_iter().chain(inputs).copied()))
}

fn never_changes(function: &Function, access: &MemOperand) -> bool {
    let is_constant = match access.pointer {
        Pointer::Stack(slot) => function[slot].immutable,
        Pointer::Region(_) => true,
        Pointer::Named(_) | Pointer::Unknown => false,
    };
    !access.is_ordered()
        && (is_constant || access.flags.contains(MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE))
}
