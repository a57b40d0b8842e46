//! What is known about which place holds which value.
//!
//! Registers overlap, so facts are about *cells*. A register has a cell for each of its parts, at
//! any depth, and one for the bits that those leave over. The part's name stands for the cell.

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{StackSlot, VReg};
use smallvec::SmallVec;

/// A cell's worth of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Name {
    Virtual(VReg, u16),
    /// What the original has in this cell now.
    Physical(PhysReg),
    Constant(u32, u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Cell(PhysReg),
    Slot(StackSlot, u16),
    /// The value is this constant, and so can be made anywhere.
    Constant(u32, u16),
    /// The value is undefined, so whatever a place holds will do.
    Anywhere,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Facts(Vec<(Place, Name)>);

impl Facts {
    pub(super) fn holds(&self, place: Place, name: Name) -> bool {
        self.0.iter().any(|&(at, held)| held == name && (at == place || at == Place::Anywhere))
    }

    pub(super) fn forget(&mut self, is_lost: impl Fn(Place) -> bool) {
        self.0.retain(|&(place, _)| !is_lost(place));
    }

    /// Overwrites places with new values.
    pub(super) fn write(&mut self, places: &[Place], names: impl IntoIterator<Item = Name>) {
        let slot = places
            .iter()
            .find_map(|place| if let Place::Slot(slot, _) = place { Some(*slot) } else { None });
        self.forget(|place| {
            places.contains(&place) || matches!(place, Place::Slot(other, _) if Some(other) == slot)
        });
        self.0.extend(places.iter().copied().zip(names));
    }

    /// Copies each source to the destination beside it.
    pub(super) fn transfer(&mut self, destinations: &[Place], sources: &[Place]) {
        let moved = self.0.iter().flat_map(|&(place, name)| {
            destinations
                .iter()
                .zip(sources)
                .filter(move |(_, from)| **from == place)
                .map(move |(&to, _)| (to, name))
        });
        let moved: SmallVec<[_; 16]> = moved.collect();
        self.write(destinations, []);
        self.0.extend(moved);
    }

    /// Puts a constant in places, under all its names.
    pub(super) fn make(&mut self, places: &[Place], number: u32) {
        let sources: SmallVec<[_; 8]> =
            (0..places.len() as u16).map(|cell| Place::Constant(number, cell)).collect();
        self.transfer(places, &sources);
        self.0.extend(
            places.iter().zip(0..).map(|(&place, cell)| (place, Name::Constant(number, cell))),
        );
    }

    /// Both functions get a new value in these cells.
    pub(super) fn arrive(&mut self, cells: &[PhysReg]) {
        self.outdate(cells);
        let places: SmallVec<[_; 8]> = cells.iter().copied().map(Place::Cell).collect();
        self.write(&places, cells.iter().copied().map(Name::Physical));
    }

    /// The original has overwritten these cells.
    pub(super) fn outdate(&mut self, cells: &[PhysReg]) {
        self.0.retain(|(_, name)| !matches!(name, Name::Physical(cell) if cells.contains(cell)));
    }

    /// Makes each first name stand for what the second did, or for nothing in particular.
    pub(super) fn rename(&mut self, renamings: &[(Name, Option<Name>)]) {
        let mut added = Vec::new();
        for &(new, old) in renamings {
            added.extend(
                self.0.iter().filter(|fact| Some(fact.1) == old).map(|&(place, _)| (place, new)),
            );
            match old {
                None => added.push((Place::Anywhere, new)),
                Some(Name::Constant(number, cell)) => {
                    added.push((Place::Constant(number, cell), new))
                }
                Some(_) => {}
            }
        }
        self.0.retain(|fact| renamings.iter().all(|&(new, _)| new != fact.1));
        self.0.extend(added);
    }

    /// Keeps in `known` what also holds in `other`, and returns whether that changes it.
    pub(super) fn meet_into(known: &mut Option<Facts>, Facts(mut other): Facts) -> bool {
        other.sort_unstable();
        other.dedup();
        let Some(Facts(own)) = known else {
            *known = Some(Facts(other));
            return true;
        };
        let has = |facts: &[(Place, Name)], fact| facts.binary_search(&fact).is_ok();
        let kept = own.iter().filter(|&&(place, name)| {
            has(&other, (place, name)) || has(&other, (Place::Anywhere, name))
        });
        let mut both: Vec<_> = kept
            .chain(other.iter().filter(|fact| has(own, (Place::Anywhere, fact.1))))
            .copied()
            .collect();
        both.sort_unstable();
        both.dedup();
        std::mem::replace(own, both) != *own
    }
}
