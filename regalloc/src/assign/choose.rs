//! Finds a register for a piece: a hinted one, a free one, or one that lighter pieces must leave.

use dagmir_mir::machine::{Opcode, PhysReg, RegClass};
use dagmir_mir::{Function, InstrId, VReg};
use smallvec::SmallVec;

use super::problem::CopyPartner;
use super::{Assigner, Home, Piece, PieceId, Stage};
use crate::point::{Span, input, is_gap};

/// Registers that would save copies, each with the cost of those, the best first.
pub(super) type Hints = SmallVec<[(PhysReg, f32); 4]>;

impl<'a> Assigner<'a> {
    pub(super) fn hints(&self, piece: &Piece) -> Hints {
        let (problem, mut hints) = (self.problem, Hints::new());
        let mut add = |reg, cost| match hints.iter_mut().find(|(known, _)| *known == reg) {
            Some((_, total)) => *total += cost,
            None => hints.push((reg, cost)),
        };
        for access in self.accesses(piece).iter().map(|&access| &problem.accesses[access as usize])
        {
            let other = match access.partner {
                CopyPartner::Physical(reg) => Some(reg),
                CopyPartner::Access(other)
                    if let Home::Register(reg) = self.homes[other as usize] =>
                {
                    let sub = problem.accesses[other as usize].sub;
                    sub.map_or(Some(reg), |index| {
                        problem.registers.machine.sub_register(reg, index)
                    })
                }
                _ => None,
            };
            if let Some(reg) =
                other.and_then(|other| problem.registers.holder_of(piece.class, access.sub, other))
            {
                add(reg, problem.block_at(input(access.number)).cost);
            }
        }
        if piece.generation > 0 {
            let sides = self
                .spans(piece)
                .iter()
                .flat_map(|span| [(span.start, span.start.wrapping_sub(1)), (span.end, span.end)]);
            for (gap, beyond) in sides.filter(|&(gap, _)| is_gap(gap)) {
                if let Some(reg) = self.sibling_at(piece, beyond) {
                    add(reg, problem.block_at(gap).cost);
                }
            }
        }
        hints.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        hints
    }

    /// Where another piece of the same register is at `point`.
    pub(super) fn sibling_at(&self, piece: &Piece, point: u32) -> Option<PhysReg> {
        let (registers, mut found) = (self.problem.registers, None);
        for &reg in registers.order(piece.class) {
            self.matrix.all_owners(
                registers.cells.of(reg)[0],
                Span::new(point, point + 1),
                |owner| {
                    let owner = &self.pieces[owner as usize];
                    found = owner.home.filter(|_| owner.reg == piece.reg);
                    true
                },
            );
            if found.is_some() {
                break;
            }
        }
        found
    }

    /// The hinted registers and then the others, without those that the piece's calls clobber.
    fn candidates<'h>(
        &self,
        piece: &Piece,
        hints: &'h Hints,
    ) -> impl Iterator<Item = PhysReg> + use<'a, 'h> {
        let (problem, function, masks) = (self.problem, self.function, piece.masks);
        let order = problem.registers.order(piece.class).iter().copied();
        hints
            .iter()
            .map(|&(reg, _)| reg)
            .chain(order)
            .filter(move |&reg| !problem.clobbers(function, masks, reg))
    }

    pub(super) fn free_register(&self, piece: &Piece, hints: &Hints) -> Option<PhysReg> {
        let (cells, spans) = (self.problem.registers.cells, self.spans(piece));
        let is_free = |&cell| spans.iter().all(|&span| self.matrix.is_free(cell, span));
        self.candidates(piece, hints).find(|&reg| cells.of(reg).iter().all(is_free))
    }

    /// Clears the register whose heaviest occupant is lightest, if that is lighter than the piece.
    pub(super) fn evict_for(&mut self, id: PieceId, hints: &Hints) -> Option<PhysReg> {
        let piece = self.pieces[id as usize];
        let rank = if piece.rank == 0 { self.last_rank + 1 } else { piece.rank };
        let registers = self.problem.registers;
        // Among pieces that cannot shrink, the one with fewer registers to choose from wins.
        let has_more_choice =
            |other: &Piece| registers.order(other.class).len() > registers.order(piece.class).len();
        let (mut best, mut limit) = (None, piece.weight);
        for reg in self.candidates(&piece, hints) {
            let mut heaviest = 0.0f32;
            let may_evict = self.all_in_the_way(&piece, reg, |other| {
                let other = &self.pieces[other as usize];
                let weight = if other.stage == Stage::Minimal && has_more_choice(other) {
                    f32::MAX
                } else {
                    other.weight
                };
                heaviest = heaviest.max(weight);
                weight < limit && (piece.stage >= Stage::Lingering || other.rank < rank)
            });
            if may_evict {
                (best, limit) = (Some(reg), heaviest);
            }
        }
        let mut victims = SmallVec::<[PieceId; 16]>::new();
        self.all_in_the_way(&piece, best?, |other| {
            victims.push(other);
            true
        });
        (self.pieces[id as usize].rank, self.last_rank) = (rank, self.last_rank.max(rank));
        for victim in victims {
            if self.pieces[victim as usize].home.is_some() {
                self.vacate(victim);
                self.pieces[victim as usize].rank = self.pieces[victim as usize].rank.max(rank);
                self.enqueue(victim);
            }
        }
        best
    }

    /// The largest class that suits the piece's own instructions, if that is larger than its class.
    #[cold]
    pub(super) fn wider_class(&self, piece: &Piece) -> Option<RegClass> {
        let (problem, function, machine) = (self.problem, self.function, self.function.machine());
        let remat_defs = problem.remat_defs(function, piece.reg);
        let suits = |class: RegClass, access: u32| {
            let own = &problem.accesses[access as usize];
            let remat_def = problem
                .value_at(piece.reg, problem.moment(access))
                .and_then(|value| remat_defs[value as usize]);
            let made_in = remat_def.and_then(|id| {
                function.subtarget().slot_class(*function.descriptor(id).operands().first()?)
            });
            problem.instrs()[own.number as usize]
                .is_some_and(|id| accepts(function, id, piece.reg, class))
                && made_in.is_none_or(|made_in| machine.is_subclass_eq(class, made_in))
        };
        let is_alike = |&class: &RegClass| {
            machine.is_allocatable(class)
                && machine.is_subclass_eq(piece.class, class)
                && machine.spill_size(class) == machine.spill_size(piece.class)
                && self.accesses(piece).iter().all(|&access| suits(class, access))
        };
        let choice = |&class: &RegClass| problem.registers.order(class).len();
        machine
            .classes()
            .filter(is_alike)
            .max_by_key(choice)
            .filter(|wider| choice(wider) > choice(&piece.class))
    }

    #[inline]
    fn all_in_the_way(
        &self,
        piece: &Piece,
        reg: PhysReg,
        mut accept: impl FnMut(PieceId) -> bool,
    ) -> bool {
        let (cells, spans) = (self.problem.registers.cells.of(reg), self.spans(piece));
        cells
            .iter()
            .all(|&cell| spans.iter().all(|&span| self.matrix.all_owners(cell, span, &mut accept)))
    }
}

/// Whether an instruction would still be valid if `reg` had this class.
fn accepts(function: &Function, id: InstrId, reg: VReg, class: RegClass) -> bool {
    let (machine, slots) = (function.machine(), function.descriptor(id).operands());
    function.operands(id).iter().enumerate().all(|(position, operand)| {
        let Some(operand) = operand.as_reg().filter(|operand| operand.reg == reg.into()) else {
            return true;
        };
        let wanted = slots.get(position).and_then(|&slot| function.subtarget().slot_class(slot));
        match (wanted, operand.sub) {
            (Some(wanted), None) => machine.is_subclass_eq(class, wanted),
            (Some(wanted), Some(sub)) => {
                machine.matching_super_class(class, wanted, sub) == Some(class)
            }
            (None, _) if function[id].opcode != Opcode::COPY => false,
            (None, sub) => {
                sub.is_none_or(|sub| machine.with_sub_register(class, sub) == Some(class))
            }
        }
    })
}
