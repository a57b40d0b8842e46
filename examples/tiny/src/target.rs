//! All that the description and the rules cannot say: a call, a return, a copy, and the stack.

use dagmir::Target;
use dagmir::convention::{Call, Callee, Convention, Sequences, StackAddress};
use dagmir::dag::{Builder, Draft, Input};
use dagmir::mc::Encodings;
use dagmir::mir::machine::{PhysReg, Subtarget};
use dagmir::mir::{Function, InstrId, Operand};
use dagmir::passes::{Cursor, Frames, LatePseudos, StackAbi};
use dagmir::prelude::*;
use dagmir::select::RuleSet;

use crate::allocation::Allocation;
use crate::tiny::*;

static ENCODINGS: Encodings = dagmir::mc::include_encodings!("tiny");
static RULES: RuleSet = RuleSet::new(machine, "tiny.rules", include_str!("../tiny.rules"), &[]);
static STACK: StackAbi = StackAbi::new(SP, &[LR, R11, R10, R9, R8], &[R4, R5, R6, R7]);

pub(crate) fn target() -> Target {
    let mut target = Target::new(machine());
    target.allocation = &Allocation;
    target.late_pseudos = &Tiny;
    target.convention = Some(&Tiny);
    target.frames = Some(&Tiny);
    target.rules = Some(&RULES);
    target.encoder = Some(&ENCODINGS);
    target
}

struct Tiny;

impl Convention for Tiny {
    fn word(&self) -> Type {
        I32
    }

    fn registers(&self, _: Type) -> &'static [PhysReg] {
        &[R0, R1, R2, R3]
    }

    fn stack_pointer(&self) -> PhysReg {
        SP
    }

    fn sequences(&self) -> &dyn Sequences {
        self
    }
}

impl Sequences for Tiny {
    fn call<'b, 'a>(&self, f: &'b Builder<'a>, call: Call) -> Draft<'b, 'a> {
        match call.callee {
            Callee::Named(name) if !call.is_tail => f.node(CALL, (name, mask::CSR)),
            _ => {
                f.fail("tiny has neither tail calls nor calls through pointers");
                f.node(NOP, ())
            }
        }
    }

    fn ret<'b, 'a>(&self, f: &'b Builder<'a>) -> Draft<'b, 'a> {
        f.node(RET, ())
    }

    fn store(&self, f: &Builder<'_>, value: Value, to: StackAddress) {
        let address: (Input, u32) = match to {
            StackAddress::Outgoing(offset) => (SP.into(), offset),
            StackAddress::Within(slot, offset) => (slot.into(), offset),
        };
        f.node(STW, (value, address)).memory(MemOperand::store(32)).add();
    }
}

impl Frames for Tiny {
    fn abi(&self, _: &Subtarget) -> Option<&'static StackAbi> {
        Some(&STACK)
    }

    fn access(&self, at: &mut Cursor<'_>, register: Operand, offset: u64) {
        let opcode = if register.as_reg().is_some_and(|it| it.is_def()) { LDW } else { STW };
        at.add(opcode, &[register, Operand::read(SP), Operand::Imm(offset as i64)]);
    }

    fn step(&self, offset: i64) -> i64 {
        offset.clamp(-0x7ff0, 0x7ff0)
    }

    fn add_step(&self, at: &mut Cursor<'_>, to: PhysReg, from: PhysReg, step: i64) {
        at.add(ADDI, &[Operand::def(to), Operand::read(from), Operand::Imm(step)]);
    }

    /// Wherever a stack object can stand, an offset follows it.
    fn rebase(
        &self,
        function: &mut Function,
        id: InstrId,
        position: usize,
        base: PhysReg,
        offset: i64,
    ) -> bool {
        match &mut function.operands_mut(id)[position..] {
            [object, Operand::Imm(own), ..] if i16::try_from(*own + offset).is_ok() => {
                (*object, *own) = (Operand::read(base), *own + offset);
                true
            }
            _ => false,
        }
    }
}

impl LatePseudos for Tiny {
    fn copy(&self, at: &mut Cursor<'_>, id: InstrId, to: PhysReg, from: PhysReg) -> bool {
        let part =
            |index| machine().sub_register(to, index).zip(machine().sub_register(from, index));
        if let Some((to, from)) = part(sub_reg::HI) {
            at.add(MOV, &[Operand::def(to), Operand::read(from)]);
        }
        let (to, from) = part(sub_reg::LO).unwrap_or((to, from));
        at.replace(id, MOV, &[Operand::def(to), Operand::read(from)]);
        to != FLAGS && from != FLAGS
    }
}
