//! The pseudo instructions of RISC-V that go before allocation.

#![allow(non_upper_case_globals)]

use std::collections::BTreeMap;

use dagmir_mir::machine::{Opcode, TargetFlag};
use dagmir_mir::text::spell;
use dagmir_mir::{AddressKind, Function, InstrId, Operand, VReg};
use dagmir_passes::{Cursor, Pseudos, Select, Unexpanded, UnexpandedKind};

use super::*;

pub(super) struct Expansion;

/// By the number of a select's condition.
const BRANCHES: [Opcode; 6] = [BEQ, BNE, BLT, BGE, BLTU, BGEU];

impl Pseudos for Expansion {
    #[inline]
    fn is_pending(&self, function: &Function, id: InstrId) -> bool {
        let opcode = function[id].opcode;
        address_pair(opcode).is_some() || opcode == PseudoLA_TLSDESC
    }

    fn expand(&self, function: &mut Function, pending: &[InstrId]) -> Result<(), Unexpanded> {
        let mut is_base = only_bases(function, pending);
        for (number, &id) in pending.iter().enumerate() {
            if let Some((relocation, second)) = address_pair(function[id].opcode) {
                expand_address(function, id, number, relocation, second)?;
                if let Some(readers) = result(function, id).and_then(|reg| is_base.remove(&reg)) {
                    fold_low_half(function, id, &readers);
                }
            } else if matches!(function[id].opcode, PseudoFROUND_S | PseudoFROUND_D) {
                expand_rounding(function, id);
            }
        }
        Ok(())
    }

    #[rustfmt::skip]
    fn select(&self, function: &Function, id: InstrId) -> Option<Select> {
        let (
            Select_GPR_Using_CC_GPR
            | Select_FPR16_Using_CC_GPR | Select_FPR16INX_Using_CC_GPR
            | Select_FPR32_Using_CC_GPR | Select_FPR32INX_Using_CC_GPR
            | Select_FPR64_Using_CC_GPR | Select_FPR64INX_Using_CC_GPR,
            &[_, left, right, Operand::Imm(code), ..],
        ) = (function[id].opcode, function.operands(id)) else {
            return None;
        };
        let branch = *BRANCHES.get(usize::try_from(code).ok()?)?;
        Some(Select { branch, condition: vec![left, right], destination: 2, taken: 4, otherwise: 5 })
    }
}

/// The relocation of the `AUIPC` that starts an address, and the instruction that completes it.
fn address_pair(pseudo: Opcode) -> Option<(TargetFlag, Opcode)> {
    Some(match pseudo {
        PseudoLLA => (flag::RISCV_PCREL_HI, ADDI),
        PseudoLGA => (flag::RISCV_GOT_HI, LD),
        PseudoLA_TLS_IE => (flag::RISCV_TLS_GOT_HI, LD),
        PseudoLA_TLS_GD => (flag::RISCV_TLS_GD_HI, ADDI),
        _ => return None,
    })
}

/// The low half is relative to the `AUIPC`, and so names a label on that, not the symbol.
fn expand_address(
    function: &mut Function,
    id: InstrId,
    number: usize,
    relocation: TargetFlag,
    second: Opcode,
) -> Result<(), Unexpanded> {
    let (result, mut symbol) = (function.operands(id)[0], function.operands(id)[1]);
    let (Operand::Address { flags, .. }
    | Operand::Pool { flags, .. }
    | Operand::JumpTable(_, flags)
    | Operand::Block(_, flags)) = &mut symbol
    else {
        let kind = UnexpandedKind::Operand("a symbol, a constant or a jump table");
        return Err(Unexpanded::new(function, id, kind));
    };
    *flags = relocation.value();
    // Functions are expanded apart, and their labels meet in one object file.
    let label = spell(&format!(".Lpcrel_hi{number}.{}", function.name())).into_owned();
    let (name, high) = (function.intern(&label), function.vregs.create(class::GPR));
    let first = Cursor::before(function, id).add(AUIPC, &[Operand::def(high), symbol]);
    function.attachments_mut(first).symbol_before = Some(name);

    let flags = flag::RISCV_PCREL_LO.value();
    let low = Operand::Address { kind: AddressKind::McSymbol, name, offset: 0, flags };
    function[id].opcode = second;
    function.set_operands(id, &[result, Operand::read(high), low]);
    Ok(())
}

fn result(function: &Function, id: InstrId) -> Option<VReg> {
    function.operands(id).first()?.as_reg()?.reg.virt()
}

/// The local addresses that only loads and stores with no offset read, with those and their debug values.
fn only_bases(function: &Function, pending: &[InstrId]) -> BTreeMap<VReg, Vec<InstrId>> {
    let local = pending.iter().filter(|&&id| function[id].opcode == PseudoLLA);
    let mut readers =
        BTreeMap::from_iter(local.filter_map(|&id| Some((result(function, id)?, Vec::new()))));
    if readers.is_empty() {
        return readers;
    }
    let mut is_candidate = vec![false; function.vregs.len()];
    readers.keys().for_each(|reg| is_candidate[reg.index()] = true);
    for id in function.all_instrs() {
        for (position, operand) in function.operands(id).iter().enumerate() {
            let read = operand.as_reg().filter(|it| !it.is_def()).and_then(|it| it.reg.virt());
            let Some(reg) = read.filter(|reg| is_candidate[reg.index()]) else { continue };
            let is_base = matches!(
                function[id].opcode,
                LB | LBU | LH | LHU | LW | LWU | LD | FLW | FLD | SB | SH | SW | SD | FSW | FSD
            ) && (position, function.operands(id).get(2))
                == (1, Some(&Operand::Imm(0)));
            match is_base || function[id].is_debug() {
                true => readers.get_mut(&reg).into_iter().for_each(|all| all.push(id)),
                false => _ = readers.remove(&reg),
            }
        }
    }
    readers
}

/// Has accesses add the low half of their address themselves, in place of the `ADDI` `id`.
fn fold_low_half(function: &mut Function, id: InstrId, readers: &[InstrId]) {
    let [_, high, low, ..] = *function.operands(id) else { return };
    for &reader in readers {
        match function[reader].is_debug() {
            true => function.forget_debug_value(reader),
            false => function.operands_mut(reader)[1..3].copy_from_slice(&[high, low]),
        }
    }
    function.remove(id);
}

/// Rounds by way of an integer. From the pseudo's limit on, every number is whole already.
fn expand_rounding(function: &mut Function, id: InstrId) {
    let [result, value, limit, mode, ..] = *function.operands(id) else { return };
    let (floats, [magnitude, sign, min, less, to_integer, from_integer, select]) =
        match function[id].opcode {
            PseudoFROUND_S => (
                class::FPR32,
                [FSGNJX_S, FSGNJ_S, FMIN_S, FLT_S, FCVT_W_S, FCVT_S_W, Select_FPR32_Using_CC_GPR],
            ),
            _ => (
                class::FPR64,
                [FSGNJX_D, FSGNJ_D, FMIN_D, FLT_D, FCVT_L_D, FCVT_D_L, Select_FPR64_Using_CC_GPR],
            ),
        };
    let mut at = Cursor::before(function, id);
    let mut compute = |opcode, class, a, b| Operand::read(at.compute(opcode, class, &[a, b]));
    let size = compute(magnitude, floats, value, value);
    // Converting a larger number would raise an exception.
    let size = compute(min, floats, size, limit);
    let clamped = compute(sign, floats, size, value);
    let integer = compute(to_integer, class::GPR, clamped, mode);
    let whole = compute(from_integer, floats, integer, Operand::Imm(rounding::RTZ.into()));
    let rounded = compute(sign, floats, whole, value);
    let is_small = compute(less, class::GPR, size, limit);
    let if_unequal = Operand::Imm(1);
    at.add(select, &[result, is_small, Operand::read(X0), if_unequal, rounded, value]);
    function.remove(id);
}
