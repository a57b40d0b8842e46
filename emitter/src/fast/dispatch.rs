//! Chooses the function that emits an opcode's nodes.
//!
//! Each shape of instruction has its own, without loops. After the one jump to it, a processor can
//! predict nearly every branch.

use dagmir_dag::Op;
use dagmir_mir::machine::{Opcode, OpcodeFlags};

use super::call::{call, ret};
use super::kind::Kind;
use super::operands::ANY;
use super::template::{Emit, LONG, MOST_DEFS, SHORT, Template, Templates};
use super::{copies, plain};
use crate::Addresses;
use crate::opcodes::{OpcodeInfo, Opcodes};

/// For each number of uses, the functions without a def and with one.
macro_rules! by_shape {
    ($emit:ident: $($uses:literal $room:tt $room_with_def:tt,)*) => {
        &[$([plain::$emit::<0, $uses, $room>, plain::$emit::<1, $uses, $room_with_def>]),*]
    };
}

const QUIET: &[[Emit; 2]] = by_shape!(quiet: 0 0 1, 1 1 2, 2 2 3, 3 3 4, 4 4 5, 5 5 6, 6 6 7,);
const ACCESSES: &[[Emit; 2]] = by_shape!(access: 0 0 1, 1 1 2, 2 2 3, 3 3 4, 4 4 5, 5 5 6, 6 6 7,);
const BUSY: &[[Emit; 2]] = by_shape!(
    busy: 0 SHORT SHORT, 1 SHORT SHORT, 2 SHORT SHORT, 3 SHORT SHORT, 4 SHORT SHORT, 5 SHORT SHORT, 6 SHORT SHORT,
);
const LONGER: [Emit; MOST_DEFS + 1] =
    [plain::busy::<0, ANY, LONG>, plain::busy::<1, ANY, LONG>, plain::busy::<2, ANY, LONG>];
const BRANCHES: &[Emit] =
    &[plain::branch::<0>, plain::branch::<1>, plain::branch::<2>, plain::branch::<3>];

const RETURNS: &[Emit] = &[ret::<0>, ret::<1>, ret::<2>];
const CALLS: &[Emit] = &[call::<0>, call::<1>, call::<2>, call::<3>, call::<4>, call::<5>];

/// Makes the template for `op`. Unless that is an instruction, only its function means anything.
#[cold]
pub(super) fn add_template(templates: &mut Templates, op: Op, opcodes: &Opcodes) {
    let opcode = if let Op::Instr(opcode) = op { opcode } else { Opcode::PHI };
    let mut template = templates.make(opcode, opcodes);
    let emit: Option<Emit> = match op {
        Op::Instr(Opcode::SUBREG_TO_REG) => Some(copies::subreg_to_reg),
        Op::Instr(_) => for_instruction(opcodes.get(opcode), &template),
        Op::CopyToReg => Some(copies::copy_to_reg),
        Op::CopyFromReg => Some(copies::copy_from_reg),
        Op::TokenFactor => Some(copies::token_factor),
        Op::MergeValues | Op::Abi(_) => None,
    };
    template.emit = emit.unwrap_or(template.emit);
    templates.add(Kind::of(op), template);
}

fn for_instruction(info: &OpcodeInfo, template: &Template) -> Option<Emit> {
    let (defs, uses, len) = (info.defs.len(), info.uses.len(), info.blanks.len());
    let has = |flags| template.flags.intersects(flags);
    if !info.is_regular || has(OpcodeFlags::GENERIC) || defs > MOST_DEFS || len > LONG {
        return None;
    }
    if has(OpcodeFlags::BRANCH) && !has(OpcodeFlags::TERMINATOR) || !info.is_in_mode {
        return None;
    }
    if has(OpcodeFlags::CALL) {
        let odd = OpcodeFlags::VARIADIC
            | OpcodeFlags::OPTIONAL_DEF
            | OpcodeFlags::POST_ISEL_HOOK
            | OpcodeFlags::TERMINATOR;
        let is_usual = defs == 0 && template.frame_effect.is_none() && !has(odd);
        return CALLS.get(uses).copied().filter(|_| is_usual);
    }
    if has(OpcodeFlags::RETURN) && len == uses && !has(OpcodeFlags::OPTIONAL_DEF) {
        return RETURNS.get(uses).copied();
    }
    let only_reads = template.implicit_defs.is_empty()
        && template.frame_effect.is_none()
        && !has(OpcodeFlags::POST_ISEL_HOOK);
    let short = match has(OpcodeFlags::TERMINATOR) {
        true if only_reads
            && (uses, len) == (1, 1)
            && info.uses[0].addresses() == Addresses::All =>
        {
            return Some(plain::jump);
        }
        true if only_reads && defs == 0 && len <= plain::BRANCH_ROOM => BRANCHES.get(uses),
        false if only_reads && len == defs + uses => {
            let shapes =
                if has(OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE) { ACCESSES } else { QUIET };
            shapes.get(uses).and_then(|both| both.get(defs))
        }
        _ => BUSY.get(uses).filter(|_| len <= SHORT).and_then(|both| both.get(defs)),
    };
    Some(*short.unwrap_or(&LONGER[defs]))
}
