//! Turns the moves of one gap into instructions.
//!
//! They all happen at once: stores go first, since they change no register, then the copies in an
//! order in which none overwrites what another reads, and then what comes from outside.

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{Instr, Position, StackSlot, VReg};
use smallvec::SmallVec;

use super::resolve::{Move, MoveKind};
use super::{Rewriter, spill_code};
use crate::lower::class_of;
use crate::{Direction, Template};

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
                spill_code::copy(self.function, from, to, true, None, at);
            } else {
                let slot = self.slots.pool.create(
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

    fn insert_spill_code(
        &mut self,
        direction: Direction,
        home: PhysReg,
        reg: VReg,
        slot: StackSlot,
        at: Position,
    ) {
        let class = class_of(self.function, reg);
        spill_code::insert(
            self.function,
            self.problem.registers,
            direction,
            (home, class),
            slot,
            at,
        );
    }

    fn insert_remat(&mut self, home: PhysReg, template: &Template, mut like: Instr, at: Position) {
        let sub = template.operands()[0].as_reg().and_then(|def| def.sub);
        let part = sub.and_then(|index| self.problem.registers.machine.sub_register(home, index));
        like.debug_location = None;
        spill_code::remat(self.function, template.clone(), like, (home, part.unwrap_or(home)), at);
    }
}
