//! The move for each pair of registers.

use dagmir_mir::machine::{PhysReg, RegClass, SubRegIndex};
use dagmir_mir::{InstrId, Operand, RegFlags};
use dagmir_passes::Cursor;

use super::super::*;

/// The number of the system register that holds the flags.
const FLAGS: Operand = Operand::Imm(0xda10);

fn is(class: RegClass, reg: PhysReg) -> bool {
    machine().class_contains(class, reg)
}

/// The member of `class` that overlaps a register.
fn member(class: RegClass, reg: PhysReg) -> Option<PhysReg> {
    machine().class_members(class).iter().copied().find(|&it| machine().overlaps(it, reg))
}

pub(super) fn expand(at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> Option<()> {
    let between = |a, b| is(a, to) && is(b, from);
    let both = |class| between(class, class);
    let [def, source, ..] = *at.function().operands(id) else { return None };
    let zero = Operand::Imm(0);
    match () {
        () if both(class::GPR64) => {
            at.replace(id, ORRXrs, &[def, Operand::read(XZR), source, zero])
        }
        () if both(class::GPR32) => {
            at.replace(id, ORRWrs, &[def, Operand::read(WZR), source, zero])
        }
        () if both(class::GPR64SP) => at.replace(id, ADDXri, &[def, source, zero, zero]),
        () if both(class::GPR32SP) => at.replace(id, ADDWri, &[def, source, zero, zero]),
        () if both(class::FPR64) => at.replace(id, FMOVDr, &[def, source]),
        () if both(class::FPR32) => at.replace(id, FMOVSr, &[def, source]),
        () if both(class::FPR128) => at.replace(id, ORRv16i8, &[def, source, source]),
        () if between(class::FPR64, class::GPR64) => at.replace(id, FMOVXDr, &[def, source]),
        () if between(class::GPR64, class::FPR64) => at.replace(id, FMOVDXr, &[def, source]),
        () if between(class::FPR32, class::GPR32) => at.replace(id, FMOVWSr, &[def, source]),
        () if between(class::GPR32, class::FPR32) => at.replace(id, FMOVSWr, &[def, source]),
        () if both(class::FPR16) || both(class::FPR8) => {
            let (to, from) = member(class::FPR32, to).zip(member(class::FPR32, from))?;
            at.replace(id, FMOVSr, &[Operand::def(to), Operand::read(from)]);
        }
        () if to == NZCV && is(class::GPR64, from) => {
            at.replace(id, MSR, &[FLAGS, source, Operand::reg(NZCV, RegFlags::IMPLICIT_DEF)]);
        }
        () if from == NZCV && is(class::GPR64, to) => {
            // Its descriptor says that it writes the flags, which may still be needed.
            let flags =
                [RegFlags::IMPLICIT, RegFlags::IMPLICIT_DEF].map(|it| Operand::reg(NZCV, it));
            at.replace(id, MRS, &[def, FLAGS, flags[0], flags[1]]);
        }
        () => return tuple(at, id, to, from),
    }
    Some(())
}

/// Copies each part, in the order that overwrites none before it is read.
fn tuple(at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> Option<()> {
    use sub_reg::*;
    let kinds: [&[SubRegIndex]; 4] = [
        &[QSUB0, QSUB1, QSUB2, QSUB3],
        &[DSUB0, DSUB1, DSUB2, DSUB3],
        &[SUBE64, SUBO64],
        &[SUBE32, SUBO32],
    ];
    let parts_of = |reg, indices: &[SubRegIndex]| -> Vec<PhysReg> {
        indices.iter().filter_map(|&index| machine().sub_register(reg, index)).collect()
    };
    let mut all = kinds.into_iter().map(|indices| (parts_of(to, indices), parts_of(from, indices)));
    let (defs, sources) =
        all.find(|(defs, _)| defs.len() > 1).filter(|it| it.0.len() == it.1.len())?;
    let mut moves: Vec<_> = defs.iter().zip(&sources).collect();
    if sources.contains(&defs[0]) {
        moves.reverse();
    }
    for (&to, &from) in moves {
        at.add(
            dagmir_mir::machine::Opcode::COPY,
            &[Operand::def(to), Operand::reg(from, RegFlags::empty())],
        );
    }
    at.function().remove(id);
    Some(())
}
