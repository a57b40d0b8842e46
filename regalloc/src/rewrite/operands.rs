//! Puts physical registers in the places of virtual ones, however they were chosen.

use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{Function, InstrId, Operand, Properties, RegFlags, RegOperand, VReg, VRegs};
use smallvec::SmallVec;

/// `choice` gives the register for an operand, and says whether that is dead afterwards.
#[inline]
pub(crate) fn substitute(
    function: &mut Function,
    id: InstrId,
    mut choice: impl FnMut(&Function, VReg, &RegOperand) -> (PhysReg, bool),
) {
    let (machine, flags) = (function.machine(), function.descriptor(id).flags());
    let mut wholes = SmallVec::<[Operand; 4]>::new();
    for position in 0..function.operands(id).len() {
        let Operand::Reg(mut operand) = function.operands(id)[position] else { continue };
        let Some(reg) = operand.reg.virt() else { continue };
        let (home, is_last) = choice(function, reg, &operand);
        if operand.is_def() && operand.sub.is_some() {
            operand.flags.set(RegFlags::DEAD, is_last);
            wholes.extend(whole_register(&operand, home));
        }
        put(machine, flags, &mut operand, home, is_last);
        function.operands_mut(id)[position] = Operand::Reg(operand);
    }
    if !wholes.is_empty() {
        let operands: SmallVec<[Operand; 12]> =
            function.operands(id).iter().copied().chain(wholes).collect();
        function.set_operands(id, &operands);
    }
}

/// Gives one operand, of an opcode with these flags, its register.
#[inline(always)]
pub(crate) fn put(
    machine: &Machine,
    flags: OpcodeFlags,
    operand: &mut RegOperand,
    home: PhysReg,
    is_last: bool,
) {
    let constraint = if operand.is_def() {
        operand.flags.set(RegFlags::DEAD, is_last);
        if operand.sub.is_some() {
            operand.flags -= RegFlags::UNDEF;
        }
        OpcodeFlags::CONSTRAINED_DEFS
    } else {
        let ends = is_last || operand.tied_def().is_some();
        operand.flags.set(RegFlags::KILL, ends && operand.reads() && operand.sub.is_none());
        OpcodeFlags::CONSTRAINED_SOURCES
    };
    let part = operand.sub.take().and_then(|index| machine.sub_register(home, index));
    operand.reg = part.unwrap_or(home).into();
    operand.flags.set(RegFlags::RENAMABLE, !flags.contains(constraint));
}

/// The implicit operands that show what a def of a part does to the whole register.
pub(crate) fn whole_register(
    def: &RegOperand,
    whole: PhysReg,
) -> impl Iterator<Item = Operand> + use<> {
    let read = def.reads().then(|| Operand::reg(whole, RegFlags::IMPLICIT | RegFlags::KILL));
    read.into_iter()
        .chain([Operand::reg(whole, RegFlags::IMPLICIT_DEF | (def.flags & RegFlags::DEAD))])
}

/// A copy of a register to itself goes, unless it says something about a wider register.
#[inline]
pub(crate) fn simplify_copy(function: &mut Function, id: InstrId) {
    if function[id].opcode == Opcode::COPY
        && let [Operand::Reg(def), Operand::Reg(source), rest @ ..] = function.operands(id)
        && def.reg == source.reg
    {
        match rest.is_empty() && source.reads() {
            true => function.remove(id),
            false => function[id].opcode = Opcode::KILL,
        }
    }
}

#[inline]
pub(crate) fn note_call_frame(function: &mut Function, id: InstrId) {
    if function.machine().call_frame_opcodes().is_some_and(|(open, _)| function[id].opcode == open)
    {
        function.properties |= Properties::ADJUSTS_STACK;
    }
}

pub(crate) fn forget_virtual_registers(function: &mut Function) {
    function.vregs = VRegs::default();
    function.live_ins.iter_mut().for_each(|live_in| live_in.copy = None);
    function.properties |=
        Properties::NO_VREGS | Properties::TRACKS_LIVENESS | Properties::TRACKS_DEBUG_VALUES;
}
