//! What register allocation needs beyond the description: how to spill, and how to jump.

use dagmir::mir::{BlockId, Operand};
use dagmir::regalloc::{Hooks, Template, Transfer};

use crate::tiny::*;

pub(crate) struct Allocation;

impl Hooks for Allocation {
    fn transfer(&self, request: &Transfer<'_>) -> Option<Template> {
        let opcode = match machine().class_bits(request.class) {
            16 => request.pick(STH, LDH),
            32 => request.pick(STW, LDW),
            _ => request.pick(STD, LDD),
        };
        Some(Template::new(
            opcode,
            [request.operand(), Operand::Stack(request.slot), Operand::Imm(0)],
        ))
    }

    fn jump(&self, to: BlockId) -> Option<Template> {
        Some(Template::new(B, [Operand::Block(to, Default::default())]))
    }
}
