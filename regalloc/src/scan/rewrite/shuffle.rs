//! Puts the moves of an edge, which happen all at once, in an order.

use dagmir_mir::{Position, StackSlot};
use smallvec::SmallVec;

use super::Rewriter;
use crate::Direction;
use crate::rewrite::spill_code;
use crate::scan::code::{Edge, ValueId};
use crate::scan::edges::useful_moves;
use crate::scan::homes::{Home, HomeSet, KindId, NO_HOME, bit, first, prefer};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Home(Home),
    Slot(StackSlot),
    Constant(ValueId),
}

impl Place {
    fn homes(self) -> HomeSet {
        if let Place::Home(home) = self { bit(home) } else { 0 }
    }
}

/// Each side has a kind of its own, since a PHI may take the low part of a value.
#[derive(Clone, Copy)]
struct Shift {
    from: (Place, KindId),
    to: (Place, KindId),
}

impl Rewriter<'_> {
    pub(super) fn shuffle(&mut self, edge: &Edge, at: Position) {
        let code = self.code;
        let side = |value: ValueId, home| match home {
            NO_HOME if code[value].is_constant() => (Place::Constant(value), code[value].kind),
            NO_HOME => (Place::Slot(self.slot(value)), code[value].kind),
            home => (Place::Home(home), code[value].kind),
        };
        let shifts = useful_moves(code, edge).map(|one| Shift {
            from: side(one.source.value, one.source.home),
            to: side(one.value, one.to),
        });
        let mut shifts: SmallVec<[Shift; 8]> = shifts.collect();
        // Stores set homes free, and loads fill them.
        shifts.sort_by_key(|shift| (shift.to.0.homes() != 0, shift.from.0.homes() == 0));
        // The home of a PHI whose input is undefined is never filled.
        let unfilled = code.moves[edge.moves.range()].iter().fold(0, |set, one| set | bit(one.to));
        let mut filled = edge.pinned | code.block(edge.to).needed & !unfilled;
        while !shifts.is_empty() {
            let busy = shifts.iter().fold(filled, |set, shift| set | shift.from.0.homes());
            let is_ready = |own: &Shift| shifts.iter().all(|other| other.from.0 != own.to.0);
            if let Some(ready) = shifts.iter().position(is_ready) {
                let shift = shifts.remove(ready);
                self.shift(edge, shift, busy, at);
                filled |= shift.to.0.homes();
                continue;
            }
            // All that is left lies on cycles.
            let from @ (_, kind) = shifts[0].from;
            let aside = match first(self.homes[kind].homes & self.paid & !busy) {
                NO_HOME => Place::Slot(self.scratch_slot(kind, false)),
                home => Place::Home(home),
            };
            self.shift(edge, Shift { from, to: (aside, kind) }, busy, at);
            shifts[0].from.0 = aside;
        }
    }

    fn shift(&mut self, edge: &Edge, Shift { from, to }: Shift, busy: HomeSet, at: Position) {
        match (from.0, to.0) {
            (Place::Home(source), Place::Home(home)) => {
                let [a, b] = [from.1, to.1].map(|kind| &self.homes[kind]);
                let kind = if a.size < b.size { a } else { b };
                let [source, home] = [source, home].map(|home| kind.register(home));
                spill_code::copy(self.function, source, home, false, None, at);
            }
            (Place::Slot(slot), Place::Home(home)) => {
                self.transfer_with(Direction::Load, from.1, home, slot, at);
            }
            (Place::Constant(value), Place::Home(home)) => _ = self.remake(value, home, None, at),
            (Place::Home(home), Place::Slot(slot)) => {
                self.transfer_with(Direction::Store, to.1, home, slot, at);
            }
            _ => self.shift_through_home(edge, Shift { from, to }, busy, at),
        }
    }

    /// If every home is busy, one is borrowed.
    fn shift_through_home(
        &mut self,
        edge: &Edge,
        Shift { from, to }: Shift,
        busy: HomeSet,
        at: Position,
    ) {
        let (code, homes) = (self.code, self.homes[to.1].homes);
        let lists = [edge.exit, code.block(edge.to).entry];
        let residents = || lists.iter().flat_map(|list| &code.residents[list.range()]);
        let held = residents().fold(0, |set, resident| set | bit(resident.home));
        let home = first(prefer(prefer(prefer(homes, !busy), held | !busy), self.paid));
        let kinds = residents().filter(|it| it.home == home).map(|it| code[it.value].kind);
        let widest = kinds.chain([from.1, to.1]).max_by_key(|&kind| self.homes[kind].size);
        let borrowed = widest
            .filter(|_| busy & bit(home) != 0)
            .map(|kind| (kind, self.scratch_slot(kind, true)));
        if let Some((kind, slot)) = borrowed {
            self.transfer_with(Direction::Store, kind, home, slot, at);
        }
        self.shift(edge, Shift { from, to: (Place::Home(home), to.1) }, busy, at);
        self.shift(edge, Shift { from: (Place::Home(home), to.1), to }, busy, at);
        if let Some((kind, slot)) = borrowed {
            self.transfer_with(Direction::Load, kind, home, slot, at);
        }
    }

    fn scratch_slot(&mut self, kind: KindId, is_for_borrowing: bool) -> StackSlot {
        let known = self.scratch.iter().find(|it| (it.0, it.1) == (kind, is_for_borrowing));
        known.map(|it| it.2).unwrap_or_else(|| {
            let slot = self.pool.create(self.function, self.registers, self.homes[kind].class);
            self.scratch.push((kind, is_for_borrowing, slot));
            slot
        })
    }
}
