//! What is known about values at one point of the code.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::holders::Tracked;

/// Stands for a value, within one state. Zero stands for none.
pub(super) type Class = u32;

/// A state drops its oldest holders and bindings beyond so many of each, which keeps the time for
/// an instruction constant.
const MOST_FACTS: usize = 512;

/// A piece that is made of more values has no location.
pub(super) const MOST_VALUES: usize = 6;

/// Holders that have the same class have the same bits. Each class that is named has a holder in
/// the machine.
#[derive(Clone, Default)]
pub(super) struct State {
    holders: Vec<(Tracked, Class)>,
    pub(super) bindings: Vec<Binding>,
    next_class: Class,
}

/// Says that a piece of a variable is what a formula makes of some values.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub(super) piece: u32,
    pub(super) formula: u32,
    values: [Class; MOST_VALUES],
}

/// Where in a list each key was last seen. An entry may be stale, so it is never cleared.
#[derive(Default)]
pub(super) struct Positions(Vec<u32>);

/// The buffers for [`State::meet`].
#[derive(Default)]
pub(super) struct Meeting {
    holders: Positions,
    pieces: Positions,
    /// Each class with the first that it meets, and so keeps its number for.
    pairs: Vec<(Class, Class)>,
    classes: Positions,
    /// The new class for each other pair.
    splits: FxHashMap<(Class, Class), Class>,
}

impl Binding {
    #[inline]
    pub(super) fn values(&self) -> impl Iterator<Item = Class> {
        self.values.iter().copied().take_while(|&class| class != 0)
    }
}

impl Positions {
    #[inline]
    fn set(&mut self, key: u32, position: usize) {
        if key as usize >= self.0.len() {
            self.0.resize(2 * key as usize + 16, 0);
        }
        self.0[key as usize] = position as u32;
    }

    #[inline]
    fn find<'l, T>(&self, key: u32, list: &'l [T], key_of: impl Fn(&T) -> u32) -> Option<&'l T> {
        list.get(*self.0.get(key as usize)? as usize).filter(|&it| key_of(it) == key)
    }
}

impl State {
    /// Becomes a copy of `other` in its own memory.
    pub(super) fn copy(&mut self, other: &State) {
        self.holders.clone_from(&other.holders);
        self.bindings.clone_from(&other.bindings);
        self.next_class = other.next_class;
    }

    /// The holders of a value that are in the machine, the oldest first.
    #[inline]
    pub(super) fn holders_of(&self, class: Class) -> impl Iterator<Item = Tracked> {
        let own = self.holders.iter().filter(move |it| it.1 == class && it.0.is_in_machine());
        own.map(|it| it.0)
    }

    /// Gives the value in the holder of each number, if that is known.
    #[inline]
    pub(super) fn values(&self, positions: &mut Positions) -> impl Fn(u32) -> Option<Class> {
        self.holders.iter().enumerate().for_each(|(at, it)| positions.set(it.0.id, at));
        |id| positions.find(id, &self.holders, |it| it.0.id).map(|it| it.1)
    }

    /// The value that a holder has. Only the machine's always have one.
    #[inline]
    fn value_in(&mut self, holder: Tracked) -> Option<Class> {
        let known = self.holders.iter().find(|it| it.0.id == holder.id).map(|it| it.1);
        known.or_else(|| {
            holder.is_in_machine().then(|| {
                self.next_class += 1;
                self.holders.push((holder, self.next_class));
                self.next_class
            })
        })
    }

    pub(super) fn fact_count(&self) -> usize {
        self.holders.len() + self.bindings.len()
    }

    #[inline]
    pub(super) fn unbind(&mut self, is_chosen: impl Fn(u32) -> bool) {
        self.bindings.retain(|binding| !is_chosen(binding.piece));
    }

    pub(super) fn bind(&mut self, piece: u32, formula: u32, holders: &[Tracked]) -> Option<()> {
        if self.bindings.len() == MOST_FACTS {
            self.bindings.remove(0);
        }
        let mut values = [0; MOST_VALUES];
        for (position, &holder) in holders.iter().enumerate() {
            *values.get_mut(position)? = self.value_in(holder)?;
        }
        self.bindings.push(Binding { piece, formula, values });
        Some(())
    }

    /// Overwrites holders, and gives the first of each pair what the second has had. Only those
    /// that share a bit with `footprint` are asked about. Says whether any value has lost a holder.
    #[inline]
    pub(super) fn write(
        &mut self,
        footprint: u64,
        is_overwritten: impl Fn(Tracked) -> bool,
        moves: &[(Tracked, Tracked)],
    ) -> bool {
        let is_near = |holder: Tracked| holder.footprint & footprint != 0;
        if moves.is_empty()
            && self.holders.len() <= MOST_FACTS
            && !self.holders.iter().any(|it| is_near(it.0))
        {
            return false;
        }
        let mut moved = SmallVec::<[_; 8]>::new();
        for &(to, from) in moves {
            self.value_in(from).into_iter().for_each(|class| moved.push((to, class)));
        }
        let mut lost = SmallVec::<[Class; 8]>::new();
        let (excess, mut kept) = (self.holders.len().saturating_sub(MOST_FACTS), 0);
        let holders = &mut self.holders[..];
        for position in 0..holders.len() {
            let (holder, class) = holders[position];
            if position < excess
                || is_near(holder) && is_overwritten(holder)
                || moves.iter().any(|it| it.0.id == holder.id)
            {
                lost.push(class);
            } else {
                holders[kept] = (holder, class);
                kept += 1;
            }
        }
        self.holders.truncate(kept);
        moved.iter().for_each(|&fact| self.holders.push(fact));
        lost.iter().for_each(|&class| self.forget_unless_held(class));
        !lost.is_empty()
    }

    fn forget_unless_held(&mut self, class: Class) {
        let mut own = self.holders.iter().filter(|it| it.1 == class).peekable();
        if own.peek().is_some() {
            if own.any(|it| it.0.is_in_machine()) {
                return;
            }
            self.holders.retain(|it| it.1 != class);
        }
        self.bindings.retain(|it| !it.values().any(|own| own == class));
    }

    /// Keeps what holds in both, and says whether that is less than it had. Two holders stay equal
    /// if they are so in each, and a variable stays where it is in each, whatever its values are.
    pub(super) fn meet(&mut self, other: &State, buffers: &mut Meeting) -> bool {
        let Meeting { holders, pieces, pairs, classes, splits } = buffers;
        let (before, theirs) = (self.fact_count(), other.values(holders));
        pairs.clear();
        splits.clear();
        for &(holder, class) in self.holders.iter().filter(|it| it.0.is_in_machine()) {
            let Some(other) = theirs(holder.id) else { continue };
            match classes.find(class, pairs, |it| it.0) {
                Some(first) if first.1 == other => {}
                Some(_) => {
                    splits.entry((class, other)).or_insert_with(|| {
                        self.next_class += 1;
                        self.next_class
                    });
                }
                None => {
                    classes.set(class, pairs.len());
                    pairs.push((class, other));
                }
            }
        }
        let merge = |class: &mut Class, other: Class| {
            classes.find(*class, pairs, |it| it.0).is_some_and(|first| first.1 == other)
                || splits.get(&(*class, other)).map(|&new| *class = new).is_some()
        };
        self.holders.retain_mut(|(holder, class)| {
            theirs(holder.id).is_some_and(|other| merge(class, other))
        });
        other.bindings.iter().enumerate().for_each(|(at, it)| pieces.set(it.piece, at));
        self.bindings.retain_mut(|own| {
            pieces.find(own.piece, &other.bindings, |it| it.piece).is_some_and(|other| {
                let mut values = other.values().zip(&mut own.values);
                own.formula == other.formula && values.all(|(other, class)| merge(class, other))
            })
        });
        self.fact_count() != before || !splits.is_empty()
    }
}
