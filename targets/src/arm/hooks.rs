//! ARM's part in emission.

use dagmir_dag::ErrorKind;
use dagmir_emitter::{Emitted, Hooks};
use dagmir_mir::Operand::{Imm, Reg};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{BlockId, Function, Instr, InstrId, Operand, RegFlags, RegOperand};

use super::*;

pub(super) struct Emission;

/// The predicate of an instruction that always runs.
fn always() -> [Operand; 2] {
    [Imm(14), Operand::read(dagmir_mir::Reg::NONE)]
}

/// As many registers as one `ldm` can fill.
const MOST_COPY_REGISTERS: i64 = 16;

impl Hooks for Emission {
    fn adjust(&self, emitted: Emitted<'_>) -> Result<(), ErrorKind> {
        if emitted.function[emitted.instr].opcode == MEMCPY {
            return finish_memory_copy(emitted);
        }
        make_flags_explicit(emitted.function, emitted.instr)
    }

    fn move_source(&self, function: &Function, instr: InstrId) -> Option<RegOperand> {
        let is_move = function.descriptor(instr).flags().contains(OpcodeFlags::MOVE_REG);
        match *function.operands(instr) {
            [_, Reg(left), Reg(right), ..] if function[instr].opcode == VORRq => {
                (left.reg == right.reg).then_some(left)
            }
            [_, Reg(source), ..] if is_move => Some(source),
            _ => None,
        }
    }

    fn append_no_op(&self, function: &mut Function, block: BlockId) -> Option<InstrId> {
        let opcode = if function.subtarget().has(feature::THUMB_MODE) { tHINT } else { HINT };
        let [condition, flags] = always();
        Some(function.append(block, Instr::new(opcode), &[Imm(0), condition, flags]))
    }
}

/// A copy becomes a load and a store of several words, and needs a register for each word.
fn finish_memory_copy(
    Emitted { function, instr, dag, node, .. }: Emitted<'_>,
) -> Result<(), ErrorKind> {
    let mut operands = function.operands(instr).to_vec();
    let Some(words @ 0..=MOST_COPY_REGISTERS) = operands[4].as_imm() else {
        return Err(ErrorKind::Invalid(format!(
            "`MEMCPY` copies at most {MOST_COPY_REGISTERS} words"
        )));
    };
    let advanced = operands[..2].iter_mut().filter_map(Operand::as_reg_mut);
    for (pointer, value) in advanced.zip(node.results()) {
        pointer.flags.set(RegFlags::DEAD, dag[value].use_count() == 0);
    }
    let subtarget = function.subtarget();
    let is_thumb1 = subtarget.has(feature::THUMB_MODE) && !subtarget.has(feature::THUMB2);
    let class = if is_thumb1 { class::TGPR } else { class::GPR };
    let scratch = |_| Operand::reg(function.vregs.create(class), RegFlags::DEF | RegFlags::DEAD);
    operands.extend((0..words).map(scratch));
    function.set_operands(instr, &operands);
    Ok(())
}

/// Selection sees the flags as an implicit def. The real instructions have an operand that says
/// whether they set them.
fn make_flags_explicit(function: &mut Function, instr: InstrId) -> Result<(), ErrorKind> {
    let real = real_opcode(function[instr].opcode);
    let slots = function.machine().descriptor(real.unwrap_or(function[instr].opcode)).operands();
    let Some(position) = slots.iter().position(|slot| slot.is_optional_def()) else {
        return Ok(());
    };
    // Only Thumb-1 has the operand among its defs. It cannot leave the flags alone.
    let is_thumb1 = position + 1 < slots.len();

    let mut operands = function.operands(instr).to_vec();
    if let Some(real) = real {
        function[instr].opcode = real;
        operands.insert(position, Operand::def(dagmir_mir::Reg::NONE));
        if is_thumb1 {
            operands.splice(slots.len() - 2..slots.len() - 2, always());
            for (operand, slot) in operands.iter_mut().zip(slots) {
                if let Reg(reg) = operand {
                    reg.set_tied_def(slot.tied_to());
                } else if slot.tied_to().is_some() {
                    return Err(ErrorKind::Invalid(
                        "operand 0 is overwritten, so it must be a value or a register".into(),
                    ));
                }
            }
        }
    }
    let implicit = operands.iter().enumerate().skip(slots.len()).find_map(|(at, operand)| {
        operand.as_reg().filter(|reg| reg.is_def() && reg.reg == CPSR.into()).map(|reg| (at, *reg))
    });
    if let Some((at, flags)) = implicit {
        operands.remove(at);
        if is_thumb1 || !flags.flags.contains(RegFlags::DEAD) {
            operands[position] = Operand::def(CPSR);
        }
    }
    function.set_operands(instr, &operands);
    Ok(())
}

/// The instruction that a flag-setting pseudo stands for.
#[allow(non_upper_case_globals)]
fn real_opcode(pseudo: Opcode) -> Option<Opcode> {
    Some(match pseudo {
        ADDSri => ADDri,
        ADDSrr => ADDrr,
        ADDSrsi => ADDrsi,
        ADDSrsr => ADDrsr,
        RSBSri => RSBri,
        RSBSrsi => RSBrsi,
        RSBSrsr => RSBrsr,
        SUBSri => SUBri,
        SUBSrr => SUBrr,
        SUBSrsi => SUBrsi,
        SUBSrsr => SUBrsr,
        t2ADDSri => t2ADDri,
        t2ADDSrr => t2ADDrr,
        t2ADDSrs => t2ADDrs,
        t2RSBSri => t2RSBri,
        t2RSBSrs => t2RSBrs,
        t2SUBSri => t2SUBri,
        t2SUBSrr => t2SUBrr,
        t2SUBSrs => t2SUBrs,
        tADCS => tADC,
        tADDSi3 => tADDi3,
        tADDSi8 => tADDi8,
        tADDSrr => tADDrr,
        tLSLSri => tLSLri,
        tRSBS => tRSB,
        tSBCS => tSBC,
        tSUBSi3 => tSUBi3,
        tSUBSi8 => tSUBi8,
        tSUBSrr => tSUBrr,
        _ => return None,
    })
}
