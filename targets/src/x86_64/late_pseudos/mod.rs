//! The pseudo instructions of x86-64 that go after allocation.

#![allow(non_upper_case_globals)]

mod constants;
mod copies;
mod peephole;
mod transfers;

use dagmir_mir::machine::{Descriptor, Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{Function, InstrId, Operand, RegFlags};
use dagmir_passes::{Cursor, Editor, LatePseudos, UnexpandedKind};

use super::*;

pub(super) struct Expansion;

impl LatePseudos for Expansion {
    fn copy(&self, at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> bool {
        copies::expand(at, id, to, from).is_some()
    }

    fn improve(&self, at: &mut Cursor<'_>, id: InstrId) {
        peephole::improve(at, id);
    }

    #[inline]
    fn may_expand(&self, opcode: Opcode, descriptor: Descriptor<'_>) -> bool {
        descriptor.flags().intersects(OpcodeFlags::CALL | OpcodeFlags::RETURN)
            || descriptor.implicit_defs().contains(&FPSW)
            || matches!(
                opcode,
                MASKPAIR16LOAD | MASKPAIR16STORE | STACKALLOC_W_PROBING | VASTART_SAVE_XMM_REGS
            )
    }

    #[inline(never)]
    fn expand(&self, at: &mut Editor<'_>, id: InstrId) -> Result<(), UnexpandedKind> {
        let function = at.function();
        if uses_x87_stack(function, id) {
            return Err(UnexpandedKind::Unsupported("uses the x87, so only `llc` can compile it"));
        }
        let opcode = function[id].opcode;
        if let Some(real) = renamed(opcode) {
            function[id].opcode = real;
            return Ok(());
        }
        match (opcode, function.operands(id)) {
            (RET, &[Operand::Imm(0), ..]) => at.replace(id, RET64, &[]),
            (RET, &[bytes @ Operand::Imm(0..=0xffff), ..]) => at.replace(id, RETI64, &[bytes]),
            (TCRETURNdi64, &[callee, Operand::Imm(0), ..]) => at.replace(id, TAILJMPd64, &[callee]),
            (TCRETURNri64, &[callee, Operand::Imm(0), ..]) => at.replace(id, TAILJMPr64, &[callee]),
            (TCRETURNmi64, &[a, b, c, d, e, Operand::Imm(0), ..]) => {
                at.replace(id, TAILJMPm64, &[a, b, c, d, e]);
            }
            (SETB_C32r, _) => from_itself(at, id, SBB32rr),
            (SETB_C64r, _) => from_itself(at, id, SBB64rr),
            (SHLDROT32ri, &[def, value, count, ..]) => {
                rotate(at, id, SHLD32rri8, [def, value, count])
            }
            (SHLDROT64ri, &[def, value, count, ..]) => {
                rotate(at, id, SHLD64rri8, [def, value, count])
            }
            (SHRDROT32ri, &[def, value, count, ..]) => {
                rotate(at, id, SHRD32rri8, [def, value, count])
            }
            (SHRDROT64ri, &[def, value, count, ..]) => {
                rotate(at, id, SHRD64rri8, [def, value, count])
            }
            (VASTART_SAVE_XMM_REGS, _) => return save_vector_arguments(at, id),
            // These lack the mark `pseudo`.
            (
                RET | TCRETURNdi64 | TCRETURNri64 | TCRETURNmi64 | TCRETURNdi64cc | EH_RETURN64
                | STACKALLOC_W_PROBING | IRET,
                _,
            ) => return Err(UnexpandedKind::NoLateExpansion),
            _ => _ = transfers::expand(at, id).or_else(|| constants::expand(at, id)),
        }
        Ok(())
    }
}

/// The instruction for a pseudo that has the same operands.
pub(super) fn renamed(pseudo: Opcode) -> Option<Opcode> {
    Some(match pseudo {
        ADD8rr_DB => OR8rr,
        ADD16rr_DB => OR16rr,
        ADD32rr_DB => OR32rr,
        ADD64rr_DB => OR64rr,
        ADD8ri_DB => OR8ri,
        ADD16ri_DB => OR16ri,
        ADD32ri_DB => OR32ri,
        ADD64ri32_DB => OR64ri32,
        MOV32ImmSExti8 => MOV32ri,
        MOV64ImmSExti8 => MOV64ri32,
        _ => return None,
    })
}

fn uses_x87_stack(function: &Function, id: InstrId) -> bool {
    let descriptor = function.descriptor(id);
    let registers = || function.operands(id).iter().filter_map(|it| it.as_reg()?.reg.phys());
    (descriptor.flags().intersects(OpcodeFlags::CALL | OpcodeFlags::RETURN)
        || descriptor.implicit_defs().contains(&FPSW))
        && registers().any(|reg| (FP0..=FP7).contains(&reg))
}

/// Makes `id` an operation on its own register, whose value does not matter to the result.
fn from_itself(at: &mut Cursor<'_>, id: InstrId, opcode: Opcode) {
    let def = at.function().operands(id)[0];
    let input = def.as_reg().map_or(def, |def| Operand::reg(def.reg, RegFlags::UNDEF));
    at.replace(id, opcode, &[def, input, input]);
}

fn rotate(at: &mut Cursor<'_>, id: InstrId, opcode: Opcode, [def, value, count]: [Operand; 3]) {
    at.replace(id, opcode, &[def, value, value, count]);
}

/// A variadic function's caller says in `al` whether it passes anything in vector registers.
fn save_vector_arguments(at: &mut Editor<'_>, id: InstrId) -> Result<(), UnexpandedKind> {
    let operands = at.function().operands(id).to_vec();
    let [
        count,
        base,
        scale,
        index,
        Operand::Imm(area),
        segment,
        Operand::Imm(offset),
        ref rest @ ..,
    ] = operands[..]
    else {
        return Err(UnexpandedKind::Operand("a count, an address, an offset and registers"));
    };
    let start = area.saturating_add(offset);
    if i32::try_from(start).is_err() || i32::try_from(start + 16 * rest.len() as i64).is_err() {
        return Err(UnexpandedKind::Operand("an address whose displacement has 32 bits"));
    }
    let store = if at.function().subtarget().has(feature::AVX) { VMOVAPSmr } else { MOVAPSmr };
    let vectors = rest.iter().filter(|it| it.as_reg().is_some_and(|it| !it.is_implicit()));
    at.replace_with_blocks(id, |at, [_, stores, done]| {
        at.add(TEST8rr, &[count, count]);
        at.add(JCC_1, &[Operand::Block(done, Default::default()), Operand::Imm(cond::E.into())]);
        at.go_to(stores);
        for (&vector, place) in vectors.zip((start..).step_by(16)) {
            at.add(store, &[base, scale, index, Operand::Imm(place), segment, vector]);
        }
    });
    Ok(())
}
