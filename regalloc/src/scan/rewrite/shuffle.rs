//! Puts the moves of an edge, which happen all at once, in an order.

use dagmir_mir::{Position, StackSlot};
use smallvec::SmallVec;

use super::Rewriter;
use crate::Direction;
use crate::rewrite::spill_code;
use crate::scan::code::{Edge, ValueId};
use crate::scan::edges::useful_moves;
use crate::scan::pregs::{KindId, NO_PREG, PReg, PRegSet, bit, first, prefer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    PReg(PReg),
    Slot(StackSlot),
    Constant(ValueId),
}

impl Place {
    fn pregs(self) -> PRegSet {
        if let Place::PReg(preg) = self { bit(preg) } else { 0 }
    }
}

/// Each side has a kind of its own, since a PHI may take the low part of a value.
#[derive(Clone, Copy)]
struct ParallelMove {
    from: (Place, KindId),
    to: (Place, KindId),
}

impl Rewriter<'_> {
    pub(super) fn shuffle(&mut self, edge: &Edge, at: Position) {
        let code = self.code;
        let side = |value: ValueId, preg| match preg {
            NO_PREG if code[value].is_constant() => (Place::Constant(value), code[value].kind),
            NO_PREG => (Place::Slot(self.slot(value)), code[value].kind),
            preg => (Place::PReg(preg), code[value].kind),
        };
        let moves = useful_moves(code, edge).map(|one| ParallelMove {
            from: side(one.source.value, one.source.preg),
            to: side(one.value, one.to),
        });
        let mut moves: SmallVec<[ParallelMove; 8]> = moves.collect();
        // Stores set registers free, and loads fill them.
        moves.sort_by_key(|one| (one.to.0.pregs() != 0, one.from.0.pregs() == 0));
        // The register of a PHI whose input is undefined is never filled.
        let unfilled = code.moves[edge.moves.range()].iter().fold(0, |set, one| set | bit(one.to));
        let mut filled = edge.pinned | code.block(edge.to).needed & !unfilled;
        // Each waits for those that read what it overwrites.
        let readers =
            |own: &ParallelMove| moves.iter().filter(|other| other.from.0 == own.to.0).count();
        let mut left: SmallVec<[_; 8]> = moves.iter().map(|own| (*own, readers(own))).collect();
        while !left.is_empty() {
            let busy = left.iter().fold(filled, |set, (one, _)| set | one.from.0.pregs());
            let one = match left.iter().position(|&(_, readers)| readers == 0) {
                Some(ready) => left.remove(ready).0,
                // All that is left lies on cycles.
                None => {
                    let from @ (_, kind) = left[0].0.from;
                    let aside = match first(self.file[kind].pregs & self.paid & !busy) {
                        NO_PREG => Place::Slot(self.scratch_slot(kind, false)),
                        preg => Place::PReg(preg),
                    };
                    left[0].0.from.0 = aside;
                    ParallelMove { from, to: (aside, kind) }
                }
            };
            self.insert_move(edge, one, busy, at);
            filled |= one.to.0.pregs() & unfilled;
            left.iter_mut().filter(|it| it.0.to.0 == one.from.0).for_each(|it| it.1 -= 1);
        }
    }

    fn insert_move(
        &mut self,
        edge: &Edge,
        ParallelMove { from, to }: ParallelMove,
        busy: PRegSet,
        at: Position,
    ) {
        match (from.0, to.0) {
            (Place::PReg(source), Place::PReg(preg)) => {
                let [a, b] = [from.1, to.1].map(|kind| &self.file[kind]);
                let kind = if a.size < b.size { a } else { b };
                let [source, preg] = [source, preg].map(|preg| kind.register(preg));
                spill_code::copy(self.function, source, preg, false, None, at);
            }
            (Place::Slot(slot), Place::PReg(preg)) => {
                self.transfer_with(Direction::Load, from.1, preg, slot, at);
            }
            (Place::Constant(value), Place::PReg(preg)) => {
                _ = self.rematerialize(value, preg, None, at)
            }
            (Place::PReg(preg), Place::Slot(slot)) => {
                self.transfer_with(Direction::Store, to.1, preg, slot, at);
            }
            _ => self.move_through_preg(edge, ParallelMove { from, to }, busy, at),
        }
    }

    /// If every register is busy, one is borrowed.
    fn move_through_preg(
        &mut self,
        edge: &Edge,
        ParallelMove { from, to }: ParallelMove,
        busy: PRegSet,
        at: Position,
    ) {
        let (code, pregs) = (self.code, self.file[to.1].pregs);
        let lists = [edge.exit, code.block(edge.to).entry];
        let residents = || lists.iter().flat_map(|list| &code.residents[list.range()]);
        let held = residents().fold(0, |set, resident| set | bit(resident.preg));
        let preg = first(prefer(prefer(prefer(pregs, !busy), held | !busy), self.paid));
        let kinds = residents().filter(|it| it.preg == preg).map(|it| code[it.value].kind);
        let widest = kinds.chain([from.1, to.1]).max_by_key(|&kind| self.file[kind].size);
        let borrowed = widest
            .filter(|_| busy & bit(preg) != 0)
            .map(|kind| (kind, self.scratch_slot(kind, true)));
        if let Some((kind, slot)) = borrowed {
            self.transfer_with(Direction::Store, kind, preg, slot, at);
        }
        self.insert_move(edge, ParallelMove { from, to: (Place::PReg(preg), to.1) }, busy, at);
        self.insert_move(edge, ParallelMove { from: (Place::PReg(preg), to.1), to }, busy, at);
        if let Some((kind, slot)) = borrowed {
            self.transfer_with(Direction::Load, kind, preg, slot, at);
        }
    }

    fn scratch_slot(&mut self, kind: KindId, is_for_borrowing: bool) -> StackSlot {
        let known = self.scratch.iter().find(|it| (it.0, it.1) == (kind, is_for_borrowing));
        known.map(|it| it.2).unwrap_or_else(|| {
            let slot = self.pool.create(self.function, self.registers, self.file[kind].class);
            self.scratch.push((kind, is_for_borrowing, slot));
            slot
        })
    }
}
