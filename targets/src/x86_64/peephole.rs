//! Better instructions, once registers are known and it is clear where the flags are dead.

#![allow(non_upper_case_globals)]

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{Function, InstrId, Operand, Reg, RegFlags, RegOperand};

use super::*;

pub(super) fn run(function: &mut Function) {
    for position in 0..function.layout().len() {
        let block = function.layout()[position];
        let mut live_ins =
            function[block].successors.iter().flat_map(|edge| &function[edge.block].live_ins);
        let mut flags = Flags { before: None, are_live: live_ins.any(|it| it.reg == EFLAGS) };
        let mut next = function[block].last();
        while let Some(id) = next {
            let instr = &function[id];
            next = instr.previous();
            if instr.opcode == MOV32ri {
                zero_by_xor(function, id, &mut flags);
            } else if add_by_lea(function, id, instr.opcode, &mut flags).is_some() {
                next = function[id].previous();
            }
        }
    }
}

/// Whether the flags are live before an instruction, or else at the end of its block.
struct Flags {
    before: Option<InstrId>,
    are_live: bool,
}

impl Flags {
    /// Questions go backwards through a block, so that no instruction is looked at twice.
    fn are_dead_after(&mut self, function: &Function, id: InstrId) -> bool {
        let known = std::mem::replace(&mut self.before, function[id].next());
        let later = std::iter::successors(self.before, |&id| function[id].next());
        for id in later.take_while(|&id| Some(id) != known) {
            let registers = function.operands(id).iter().filter_map(Operand::as_reg);
            let mut own = registers.filter(|it| it.reg == EFLAGS.into());
            let is_read = own.clone().any(RegOperand::reads);
            if is_read || own.any(RegOperand::is_def) {
                self.are_live = is_read;
                break;
            }
        }
        !self.are_live
    }
}

fn zero_by_xor(function: &mut Function, id: InstrId, flags: &mut Flags) {
    if let [_, Operand::Imm(0), ..] = function.operands(id)
        && flags.are_dead_after(function, id)
    {
        function[id].opcode = MOV32r0;
        function.operands_mut(id)[1] =
            Operand::reg(EFLAGS, RegFlags::IMPLICIT_DEF | RegFlags::DEAD);
    }
}

/// `$a = COPY $b` and `$a = ADD $a, x` become `$a = LEA $b, x`.
#[inline(always)]
fn add_by_lea(
    function: &mut Function,
    id: InstrId,
    opcode: Opcode,
    flags: &mut Flags,
) -> Option<()> {
    let number = || function.operands(id)[2].as_imm().and_then(|it| i32::try_from(it).ok());
    let (is_wide, addend) = match opcode {
        ADD32rr | ADD32rr_DB => (false, None),
        ADD64rr | ADD64rr_DB => (true, None),
        ADD32ri | ADD32ri_DB => (false, Some(number()?)),
        ADD64ri32 | ADD64ri32_DB => (true, Some(number()?)),
        INC32r => (false, Some(1)),
        INC64r => (true, Some(1)),
        DEC32r => (false, Some(-1)),
        DEC64r => (true, Some(-1)),
        _ => return None,
    };
    let (operands, none) = (function.operands(id), Reg::NONE);
    let mut earlier = std::iter::successors(function[id].previous(), |&id| function[id].previous());
    let copy = earlier
        .find(|&id| !function[id].is_debug())
        .filter(|&copy| function[copy].opcode == Opcode::COPY)?;
    let [Operand::Reg(copied), Operand::Reg(source)] = function.operands(copy) else { return None };
    let (def, physical) = (*operands[0].as_reg()?, |operand: &RegOperand| {
        operand.reg.phys().filter(|_| operand.reads())
    });
    let base = widened(physical(source)?, is_wide)?;
    let index = match addend {
        Some(_) => none,
        None => {
            let index = operands[2].as_reg().filter(|index| index.reg != def.reg)?;
            widened(physical(index)?, is_wide).filter(|&index| index != RSP)?.into()
        }
    };
    if copied.reg != def.reg
        || operands.iter().filter_map(Operand::as_reg).filter(|o| o.is_def()).count() != 2
        || !flags.are_dead_after(function, id)
    {
        return None;
    }
    let displacement = Operand::Imm(addend.unwrap_or(0).into());
    let operands = [
        Operand::Reg(def),
        Operand::read(base),
        Operand::Imm(1),
        Operand::read(index),
        displacement,
        Operand::read(none),
    ];
    function.forget_debug_reads(copy, def.reg.phys()?);
    function[id].opcode = if is_wide { LEA64r } else { LEA64_32r };
    function.set_operands(id, &operands);
    function.remove(copy);
    Some(())
}

/// The 64-bit register that holds `reg`, if that is an integer register of the expected width.
fn widened(reg: PhysReg, is_wide: bool) -> Option<PhysReg> {
    let part = |whole| {
        if is_wide { Some(whole) } else { machine().sub_register(whole, sub_reg::SUB_32BIT) }
    };
    machine()
        .class_members(class::GR64)
        .iter()
        .copied()
        .find(|&whole| part(whole) == Some(reg) && whole != RIP)
}
