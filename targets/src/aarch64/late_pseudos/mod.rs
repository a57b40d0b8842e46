//! The pseudo instructions of AArch64 that go after allocation.

#![allow(non_upper_case_globals)]

mod atomics;
mod constants;
mod copies;
mod peephole;

use dagmir_mir::machine::{Descriptor, Opcode, PhysReg, TargetFlags};
use dagmir_mir::{AddressKind, InstrId, Operand, Pointer, RegFlags};
use dagmir_passes::{Cursor, Editor, LatePseudos, UnexpandedKind};

use super::*;

pub(super) struct Expansion;

/// The number of the system register that points to the thread's own data.
const TPIDR_EL0: i64 = 0xde82;

impl LatePseudos for Expansion {
    fn copy(&self, at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> bool {
        copies::expand(at, id, to, from).is_some()
    }

    fn improve(&self, at: &mut Cursor<'_>, id: InstrId) {
        peephole::improve(at, id);
    }

    fn may_expand(&self, _: Opcode, _: Descriptor<'_>) -> bool {
        false
    }

    #[inline(never)]
    fn expand(&self, at: &mut Editor<'_>, id: InstrId) -> Result<(), UnexpandedKind> {
        let function = at.function();
        let (opcode, zero) = (function[id].opcode, Operand::Imm(0));
        match (opcode, function.operands(id), with_shift(opcode)) {
            (_, &[def, a, b, ..], Some(real)) => at.replace(id, real, &[def, a, b, zero]),
            (RET_ReallyLR, ..) => at.replace(id, RET, &[Operand::reg(LR, RegFlags::UNDEF)]),
            (MOVi32imm, &[def, Operand::Imm(value), ..], _) => {
                constants::expand(at, id, def, constants::WORD, value as u32 as u64);
            }
            (MOVi64imm, &[def, Operand::Imm(value), ..], _) => {
                constants::expand(at, id, def, constants::DOUBLEWORD, value as u64);
            }
            (
                MOVaddr | MOVaddrBA | MOVaddrCP | MOVaddrEXT | MOVaddrJT | MOVaddrTLS,
                &[def, page, low, ..],
                _,
            ) => {
                let partial = start_value(at, ADRP, def, &[page]);
                at.replace(id, ADDXri, &[def, partial, low, zero]);
            }
            (LOADgot, &[def, symbol, ..], _) => {
                let [page, low] = halves(symbol).ok_or(UnexpandedKind::Operand("a symbol"))?;
                let partial = start_value(at, ADRP, def, &[page]);
                at.replace(id, LDRXui, &[def, partial, low]);
            }
            (Opcode::LOAD_STACK_GUARD, &[def, ..], _) => load_stack_guard(at, id, def)?,
            (ADDlowTLS, &[def, base, low, ..], _) => {
                at.replace(id, ADDXri, &[def, base, low, zero])
            }
            (MOVbaseTLS, &[def, ..], _) => at.replace(id, MRS, &[def, Operand::Imm(TPIDR_EL0)]),
            (AESMCrrTied, &[def, input, ..], _) => at.replace(id, AESMCrr, &[def, input]),
            (AESIMCrrTied, &[def, input, ..], _) => at.replace(id, AESIMCrr, &[def, input]),
            (BSPv8i8, &[def, mask, set, clear, ..], _) => {
                select_bits(at, id, [BSLv8i8, BITv8i8, BIFv8i8, ORRv8i8], [def, mask, set, clear]);
            }
            (BSPv16i8, &[def, mask, set, clear, ..], _) => {
                select_bits(
                    at,
                    id,
                    [BSLv16i8, BITv16i8, BIFv16i8, ORRv16i8],
                    [def, mask, set, clear],
                );
            }
            (CMP_SWAP_8 | CMP_SWAP_16 | CMP_SWAP_32 | CMP_SWAP_64, ..) => {
                atomics::compare_and_swap(at, id)
                    .ok_or(UnexpandedKind::Operand("five registers"))?;
            }
            (TCRETURNdi | TCRETURNri | TCRETURNriALL, [_, Operand::Imm(bytes), ..], _)
                if *bytes != 0 =>
            {
                let why = "moves the stack pointer, so only `llc` can compile it";
                return Err(UnexpandedKind::Unsupported(why));
            }
            _ => {}
        }
        Ok(())
    }

    #[rustfmt::skip]
    fn is_encodable(&self, opcode: Opcode) -> bool {
        matches!(
            opcode,
            TCRETURNdi | TCRETURNri | TCRETURNriALL
                | JumpTableDest8 | JumpTableDest16 | JumpTableDest32
                | FMOVH0 | FMOVS0 | FMOVD0 | TLSDESC_CALLSEQ
                | MRS_FPCR | MSR_FPCR | MRS_FPSR | MSR_FPSR
        )
    }
}

/// The form that can shift its second input, for one that takes just two registers.
#[rustfmt::skip]
fn with_shift(pseudo: Opcode) -> Option<Opcode> {
    Some(match pseudo {
        ADDWrr => ADDWrs, ADDXrr => ADDXrs, ADDSWrr => ADDSWrs, ADDSXrr => ADDSXrs,
        SUBWrr => SUBWrs, SUBXrr => SUBXrs, SUBSWrr => SUBSWrs, SUBSXrr => SUBSXrs,
        ANDWrr => ANDWrs, ANDXrr => ANDXrs, ANDSWrr => ANDSWrs, ANDSXrr => ANDSXrs,
        BICWrr => BICWrs, BICXrr => BICXrs, BICSWrr => BICSWrs, BICSXrr => BICSXrs,
        EORWrr => EORWrs, EORXrr => EORXrs, EONWrr => EONWrs, EONXrr => EONXrs,
        ORRWrr => ORRWrs, ORRXrr => ORRXrs, ORNWrr => ORNWrs, ORNXrr => ORNXrs,
        _ => return None,
    })
}

/// Adds an instruction that writes the register of `def`, and gives the operand that reads it.
fn start_value(at: &mut Cursor<'_>, opcode: Opcode, def: Operand, inputs: &[Operand]) -> Operand {
    let reg = def.as_reg().map(|def| def.reg).unwrap_or_default();
    let mut operands = [Operand::def(reg); 4];
    operands[1..=inputs.len()].copy_from_slice(inputs);
    at.add(opcode, &operands[..=inputs.len()]);
    Operand::read(reg)
}

/// A symbol's page, and its offset in that.
fn halves(symbol: Operand) -> Option<[Operand; 2]> {
    let with = |more: TargetFlags| {
        let mut half = symbol;
        let (Operand::Address { flags, .. } | Operand::Pool { flags, .. }) = &mut half else {
            return None;
        };
        flags.0 |= more.0;
        Some(half)
    };
    Some([
        with(flag::AARCH64_PAGE.value())?,
        with((flag::AARCH64_PAGEOFF | flag::AARCH64_NC).value())?,
    ])
}

/// Only the pseudo's memory access names the guard.
fn load_stack_guard(at: &mut Cursor<'_>, id: InstrId, def: Operand) -> Result<(), UnexpandedKind> {
    let function = at.function();
    let (usual, name) =
        (function.intern("@__stack_chk_guard"), function.intern("__stack_chk_guard"));
    if !function.memory(function[id].memory).iter().any(|it| it.pointer == Pointer::Named(usual)) {
        return Err(UnexpandedKind::Operand("an access to `@__stack_chk_guard`"));
    }
    let flags = flag::AARCH64_GOT.value();
    let guard = Operand::Address { kind: AddressKind::Global, name, offset: 0, flags };
    let address = start_value(at, LOADgot, def, &[guard]);
    at.replace(id, LDRXui, &[def, address, Operand::Imm(0)]);
    Ok(())
}

/// Each real form overwrites one of the three inputs.
fn select_bits(
    at: &mut Cursor<'_>,
    id: InstrId,
    [select, insert_if_true, insert_if_false, or]: [Opcode; 4],
    [def, mask, set, clear]: [Operand; 4],
) {
    let is_def = |input: Operand| input.as_reg().map(|it| it.reg) == def.as_reg().map(|it| it.reg);
    if is_def(clear) {
        at.replace(id, insert_if_true, &[def, clear, set, mask]);
    } else if is_def(set) {
        at.replace(id, insert_if_false, &[def, set, clear, mask]);
    } else {
        let mask = if is_def(mask) { mask } else { start_value(at, or, def, &[mask, mask]) };
        at.replace(id, select, &[def, mask, set, clear]);
    }
}
