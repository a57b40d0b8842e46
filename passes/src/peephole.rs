//! What the targets' peephole optimisations share.

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{Function, InstrId, Operand, RegFlags};

/// How far back the same comparison is looked for.
const WINDOW: usize = 6;

/// The instructions before `id` in its block, the nearest first, without the debug ones.
pub fn instrs_before(function: &Function, id: InstrId) -> impl Iterator<Item = InstrId> {
    let earlier = std::iter::successors(function[id].previous(), |&id| function[id].previous());
    earlier.filter(|&id| !function[id].is_debug())
}

/// Removes a comparison of registers if `flags` still hold the outcome of the same one, as between
/// two selects on one condition.
pub fn drop_repeated_compare(function: &mut Function, id: InstrId, flags: PhysReg) -> Option<()> {
    let is_flags = |it: &&Operand| it.as_reg().is_some_and(|it| it.reg == flags.into());
    let reader = instrs_before(function, id)
        .take(WINDOW)
        .find(|&it| function.operands(it).iter().any(|it| is_flags(&it)))?;
    if function.effects(reader).has_def_of(flags) {
        return None;
    }
    let inputs = |id| {
        let read =
            function.operands(id).iter().filter(|it| !it.as_reg().is_some_and(|it| it.is_def()));
        read.map(|it| it.as_reg().map_or(*it, |it| Operand::read(it.reg)))
    };
    let changes_input = |other| {
        function
            .effects(other)
            .defs()
            .any(|def| function.effects(id).uses().any(|it| function.machine().overlaps(def, it)))
    };
    let window = instrs_before(function, id).take(WINDOW).take_while(|&it| !changes_input(it));
    let same = { window }.find(|&it| function.effects(it).has_def_of(flags))?;
    let mut results =
        function.operands(id).iter().filter(|it| !is_flags(it)).filter_map(Operand::as_reg);
    if function[same].opcode != function[id].opcode
        || !inputs(same).eq(inputs(id))
        || results.any(|it| it.is_def() && !it.flags.contains(RegFlags::DEAD))
    {
        return None;
    }
    let mut next = Some(same);
    while let Some(at) = next.filter(|&at| at != id) {
        let named = function.operands_mut(at).iter_mut().filter_map(Operand::as_reg_mut);
        named
            .filter(|it| it.reg == flags.into())
            .for_each(|it| it.flags -= RegFlags::KILL | RegFlags::DEAD);
        next = function[at].next();
    }
    function.remove(id);
    Some(())
}
