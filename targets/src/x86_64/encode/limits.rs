//! What each operand can be, by the role that its opcode's form gives it.

#![allow(non_upper_case_globals)]

use dagmir_emitter::{Accepted, Addresses, Registers};
use dagmir_mir::machine::{Numbers, Opcode, OpcodeFlags, Subtarget};

use super::form::{Form, Role};
use crate::operands::{SYMBOL, number};
use crate::x86_64::*;

/// `gr64` has `rip`, which only an address can name.
const REGISTER: Registers = Registers { barred: &[RIP], ..Registers::PLAIN };
const OPTIONAL: Registers = Registers { is_optional: true, ..REGISTER };
const BASE: Registers =
    Registers { is_optional: true, can_be_base: true, barred: &[], lone: Some((RIP, 2)) };
const CONDITION: Accepted = number(0, 15);

/// The place of the segment among the five operands of an address.
const SEGMENT: usize = 4;

pub(in crate::x86_64) fn accepted(
    subtarget: &Subtarget,
    opcode: Opcode,
    position: usize,
) -> Option<Accepted> {
    let Some(form) = Form::of(opcode) else { return of_pseudo(subtarget, opcode, position) };
    let mut start = 0;
    let &role = form.shape.roles.iter().find(|&&role| {
        start += if role == Role::Memory { SEGMENT + 1 } else { 1 };
        position < start
    })?;
    let descriptor = machine().descriptor(opcode);
    Some(match role {
        Role::Memory => of_address(subtarget, opcode, position, position + SEGMENT + 1 - start),
        Role::Segment => Accepted::Register(OPTIONAL),
        Role::Rel8 | Role::Rel16 | Role::Rel32 => {
            if descriptor.flags().contains(OpcodeFlags::BRANCH) { Accepted::Block } else { SYMBOL }
        }
        _ => of_immediate(role).unwrap_or(Accepted::Register(REGISTER)),
    })
}

fn of_immediate(role: Role) -> Option<Accepted> {
    let (least, greatest) = role.range()?;
    let holds_address = matches!(role, Role::Imm32 | Role::Signed32 | Role::Imm64);
    let addresses = if holds_address { Addresses::Symbols } else { Addresses::None };
    Some(Accepted::Immediate(Numbers::between(least, greatest), addresses))
}

/// `part` counts the base, the scale, the index, the displacement and the segment.
fn of_address(subtarget: &Subtarget, opcode: Opcode, position: usize, part: usize) -> Accepted {
    // A gather or a scatter has a vector there, and cannot do without it.
    let has_vector_index = || {
        let index = machine().descriptor(opcode).operands()[position + 2 - part];
        let members = subtarget.slot_class(index).map(|class| machine().class_members(class));
        members.is_some_and(|members| matches!(members, [XMM0 | YMM0 | ZMM0, ..]))
    };
    match part {
        0 => Accepted::Register(BASE),
        1 => {
            Accepted::Immediate(Numbers::among(&[(1, 1), (2, 2), (4, 4), (8, 8)]), Addresses::None)
        }
        2 if has_vector_index() => Accepted::Register(REGISTER),
        3 => Accepted::Immediate(
            Numbers::between(i32::MIN.into(), i32::MAX.into()),
            Addresses::Symbols,
        ),
        _ => Accepted::Register(OPTIONAL),
    }
}

fn of_pseudo(subtarget: &Subtarget, opcode: Opcode, position: usize) -> Option<Accepted> {
    let slots = machine().descriptor(opcode).operands();
    let is_segment = |part: &usize| {
        let slot = slots.get(position + SEGMENT - part).filter(|_| position >= *part);
        slot.is_some_and(|&slot| subtarget.slot_class(slot) == Some(class::SEGMENT_REG))
    };
    if let Some(part) = (0..=SEGMENT).find(is_segment) {
        return Some(of_address(subtarget, opcode, position, part));
    }
    match (opcode, position) {
        (MOV32ImmSExti8 | MOV64ImmSExti8, 1) => of_immediate(Role::Signed8),
        // It clears the upper half.
        (MOV32ri64, 1) => {
            Some(Accepted::Immediate(Numbers::between(0, u32::MAX.into()), Addresses::Symbols))
        }
        (SHLDROT32ri | SHLDROT64ri | SHRDROT32ri | SHRDROT64ri, 2) => of_immediate(Role::Imm8),
        (RET | IRET, 0) => Some(number(0, u16::MAX.into())),
        (TAILJMPd64 | TAILJMPd64_CC | TCRETURNdi64 | TCRETURNdi64cc, 0) => Some(SYMBOL),
        (TAILJMPd64_CC, 1) | (TCRETURNdi64cc, 2) => Some(CONDITION),
        (_, 3) if pseudos::is_select(opcode) => Some(CONDITION),
        _ => accepted(subtarget, late_pseudos::renamed(opcode)?, position),
    }
}
