//! Loops of reserved loads and conditional stores, which no spill may come between.
//!
//! A masked pseudo works on the bits of a word that its mask picks. Its other operands are in place
//! there already.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{BlockId, InstrId, Operand, Reg};
use dagmir_passes::{Cursor, Editor, UnexpandedKind};

use super::super::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Masked,
    Word,
    Doubleword,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    /// Combines the old value and the operand with this instruction.
    Binary(Opcode),
    Nand,
    Swap,
    /// Keeps the old value if this branch is taken for it and the operand.
    Max(Opcode),
    /// The same, for the operand and the old value.
    Min(Opcode),
    CompareAndSwap,
}

#[rustfmt::skip]
fn classify(pseudo: Opcode) -> Option<(Operation, Size)> {
    use {Operation::*, Size::*};
    Some(match pseudo {
        PseudoCmpXchg32 => (CompareAndSwap, Word),
        PseudoCmpXchg64 => (CompareAndSwap, Doubleword),
        PseudoAtomicLoadNand32 => (Nand, Word),
        PseudoAtomicLoadNand64 => (Nand, Doubleword),
        PseudoMaskedCmpXchg32 => (CompareAndSwap, Masked),
        PseudoMaskedAtomicSwap32 => (Swap, Masked),
        PseudoMaskedAtomicLoadAdd32 => (Binary(ADD), Masked),
        PseudoMaskedAtomicLoadSub32 => (Binary(SUB), Masked),
        PseudoMaskedAtomicLoadNand32 => (Nand, Masked),
        PseudoMaskedAtomicLoadMax32 => (Max(BGE), Masked),
        PseudoMaskedAtomicLoadMin32 => (Min(BGE), Masked),
        PseudoMaskedAtomicLoadUMax32 => (Max(BGEU), Masked),
        PseudoMaskedAtomicLoadUMin32 => (Min(BGEU), Masked),
        _ => return None,
    })
}

/// The load and the store for LLVM's number of an ordering.
fn accesses(size: Size, ordering: i64) -> Option<(Opcode, Opcode)> {
    let (loads, stores) = match size {
        Size::Doubleword => ([LR_D, LR_D_AQ, LR_D_AQRL], [SC_D, SC_D_RL]),
        _ => ([LR_W, LR_W_AQ, LR_W_AQRL], [SC_W, SC_W_RL]),
    };
    Some(match ordering {
        2 => (loads[0], stores[0]),
        4 => (loads[1], stores[0]),
        5 => (loads[0], stores[1]),
        6 => (loads[1], stores[1]),
        7 => (loads[2], stores[1]),
        _ => return None,
    })
}

pub(super) fn expand(at: &mut Editor<'_>, id: InstrId) -> Result<(), UnexpandedKind> {
    let function = at.function();
    let Some((operation, size)) = classify(function[id].opcode) else { return Ok(()) };
    let operands = &function.operands(id)[..function.descriptor(id).operands().len()];
    let registers: Vec<_> = operands.iter().filter_map(|it| Some(it.as_reg()?.reg)).collect();
    let ordering = operands.last().and_then(Operand::as_imm);
    let (load, store) = ordering
        .and_then(|ordering| accesses(size, ordering))
        .filter(|_| registers.len() + 1 == operands.len())
        .ok_or(UnexpandedKind::Operand("registers, and then an atomic ordering"))?;
    let (old, new) = (registers[0], registers[1]);
    let address = registers[function.descriptor(id).def_count()];
    let begin =
        |at: &mut Cursor<'_>| _ = at.add(load, &[Operand::def(old), Operand::read(address)]);
    let finish = |at: &mut Cursor<'_>, value, start| {
        compute(at, store, new, value, address);
        branch(at, BNE, new, X0.into(), start);
    };
    match (operation, &registers[2..]) {
        (Operation::CompareAndSwap, &[_, expected, value, ref mask @ ..]) => {
            at.replace_with_blocks(id, |at, [start, swap, done]| {
                begin(at);
                let seen = mask.first().map_or(old, |&mask| compute(at, AND, new, old, mask));
                branch(at, BNE, seen, expected, done);
                at.go_to(swap);
                let value = mask.first().map_or(value, |&mask| merge(at, new, old, value, mask));
                finish(at, value, start);
            });
        }
        (
            Operation::Max(keeps) | Operation::Min(keeps),
            &[field, _, value, mask, ref shift @ ..],
        ) => {
            at.replace_with_blocks(id, |at, [start, change, attempt, _]| {
                begin(at);
                compute(at, AND, field, old, mask);
                compute(at, OR, new, old, X0.into());
                // This extends the field's sign, where it lies.
                for &shift in shift {
                    compute(at, SLL, field, field, shift);
                    compute(at, SRA, field, field, shift);
                }
                let is_max = operation == Operation::Max(keeps);
                let (left, right) = if is_max { (field, value) } else { (value, field) };
                branch(at, keeps, left, right, attempt);
                at.go_to(change);
                merge(at, new, old, value, mask);
                at.go_to(attempt);
                finish(at, new, start);
            });
        }
        (_, &[_, operand, ref mask @ ..]) => at.replace_with_blocks(id, |at, [start, _]| {
            begin(at);
            let value = match operation {
                Operation::Binary(opcode) => compute(at, opcode, new, old, operand),
                Operation::Nand => {
                    compute(at, AND, new, old, operand);
                    at.add(XORI, &[Operand::def(new), Operand::read(new), Operand::Imm(-1)]);
                    new
                }
                _ => operand,
            };
            let value = mask.first().map_or(value, |&mask| merge(at, new, old, value, mask));
            finish(at, value, start);
        }),
        _ => return Err(UnexpandedKind::NoLateExpansion),
    }
    Ok(())
}

fn compute(at: &mut Cursor<'_>, opcode: Opcode, result: Reg, left: Reg, right: Reg) -> Reg {
    at.add(opcode, &[Operand::def(result), Operand::read(left), Operand::read(right)]);
    result
}

fn branch(at: &mut Cursor<'_>, opcode: Opcode, left: Reg, right: Reg, to: BlockId) {
    at.add(
        opcode,
        &[Operand::read(left), Operand::read(right), Operand::Block(to, Default::default())],
    );
}

/// The bits of `value` where the mask is set, and those of `old` elsewhere.
fn merge(at: &mut Cursor<'_>, result: Reg, old: Reg, value: Reg, mask: Reg) -> Reg {
    compute(at, XOR, result, old, value);
    compute(at, AND, result, result, mask);
    compute(at, XOR, result, old, result)
}
