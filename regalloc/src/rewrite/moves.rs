//! Turns the moves of one gap into instructions.
//!
//! They all happen at once: stores go first, since they change no register, then the copies in an
//! order in which none overwrites what another reads, and then what comes from outside.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{
    Function, Instr, MemFlags, MemOperand, Operand, Pointer, Position, RegFlags, StackSlot, VReg,
};
use smallvec::SmallVec;

use super::Rewriter;
use super::resolve::{Move, MoveKind};
use crate::lower::class_of;
use crate::{Direction, Template, Transfer};

impl Rewriter<'_> {
    #[inline]
    pub(super) fn insert_moves(&mut self, moves: &[Move], at: Position) {
        if moves.is_empty() {
            return;
        }
        let mut copies = SmallVec::<[_; 4]>::new();
        for &Move { reg, ref kind, .. } in moves {
            match *kind {
                MoveKind::Store(from) => {
                    self.insert_spill_code(Direction::Store, from, reg, self.slots.of(reg), at)
                }
                MoveKind::Copy { from, to } => copies.push((reg, from, to)),
                _ => {}
            }
        }
        self.insert_copies(copies, at);
        for &Move { reg, ref kind, .. } in moves {
            match kind {
                MoveKind::Load(to) => {
                    self.insert_spill_code(Direction::Load, *to, reg, self.slots.of(reg), at)
                }
                MoveKind::Remat(to, remat) => self.insert_remat(*to, &remat.0, remat.1, at),
                _ => {}
            }
        }
    }

    /// A cycle is broken by sending one of its values through a slot of its own.
    fn insert_copies(&mut self, mut copies: SmallVec<[(VReg, PhysReg, PhysReg); 4]>, at: Position) {
        let (machine, mut parked) = (self.problem.registers.machine, Vec::new());
        while !copies.is_empty() {
            let is_safe = |&(reg, _, to): &(VReg, PhysReg, PhysReg)| {
                copies.iter().all(|&(other, from, _)| other == reg || !machine.overlaps(from, to))
            };
            let safe = copies.iter().position(is_safe);
            let (reg, from, to) = copies.remove(safe.unwrap_or(0));
            if safe.is_some() {
                let operands = [
                    Operand::reg(to, RegFlags::DEF | RegFlags::RENAMABLE),
                    Operand::reg(from, RegFlags::KILL | RegFlags::RENAMABLE),
                ];
                self.function.insert(at, Instr::new(Opcode::COPY), &operands);
            } else {
                let slot = self.slots.create(
                    self.function,
                    self.problem.registers,
                    class_of(self.function, reg),
                );
                self.insert_spill_code(Direction::Store, from, reg, slot, at);
                parked.push((reg, to, slot));
            }
        }
        parked
            .into_iter()
            .for_each(|(reg, to, slot)| self.insert_spill_code(Direction::Load, to, reg, slot, at));
    }

    pub(super) fn spill_code(
        &self,
        direction: Direction,
        home: PhysReg,
        reg: VReg,
        slot: StackSlot,
    ) -> Template {
        let (class, subtarget) = (class_of(self.function, reg), self.function.subtarget());
        let template = self.problem.registers.hooks.transfer(&Transfer {
            direction,
            reg: home,
            class,
            slot,
            subtarget,
        });
        template.expect("the hooks can spill all registers of a class, or none")
    }

    fn insert_spill_code(
        &mut self,
        direction: Direction,
        home: PhysReg,
        reg: VReg,
        slot: StackSlot,
        at: Position,
    ) {
        let template = self.spill_code(direction, home, reg, slot);
        let flags = if direction == Direction::Store { MemFlags::STORE } else { MemFlags::LOAD };
        let mut like = Instr::new(template.opcode());
        like.memory = self.function.add_memory([slot_access(self.function, slot, flags)]);
        let id = template.insert(self.function, at, like);
        let operands = self.function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut);
        operands
            .filter(|operand| operand.reg == home.into())
            .for_each(|operand| operand.flags |= RegFlags::RENAMABLE);
    }

    fn insert_remat(&mut self, home: PhysReg, template: &Template, mut like: Instr, at: Position) {
        let sub = template.operands()[0].as_reg().and_then(|def| def.sub);
        let part = sub.and_then(|index| self.problem.registers.machine.sub_register(home, index));
        let def = Operand::reg(part.unwrap_or(home), RegFlags::DEF | RegFlags::RENAMABLE);
        let whole = part.map(|_| Operand::reg(home, RegFlags::IMPLICIT_DEF));
        like.debug_location = None;
        template.clone().defining(def).with(whole).insert(self.function, at, like);
    }
}

pub(super) fn slot_access(function: &Function, slot: StackSlot, flags: MemFlags) -> MemOperand {
    let object = &function[slot];
    let align = Some(object.alignment).filter(|&alignment| alignment != object.size);
    MemOperand {
        flags,
        pointer: Pointer::Stack(slot),
        align,
        ..MemOperand::load(8 * object.size as u32)
    }
}
