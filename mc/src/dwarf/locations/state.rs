//! What is known about values at one point of the code.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::holders::Holder;

/// Stands for a value, within one state.
type Class = u32;

/// A state drops its oldest holders and bindings beyond so many of each, which keeps the time for
/// an instruction constant.
const MOST_FACTS: usize = 512;

/// Holders that have the same class have the same bits. Each class that is named has a holder in
/// the machine.
#[derive(Clone, Default)]
pub(super) struct State {
    holders: Vec<(Holder, Class)>,
    pub(super) bindings: Vec<Binding>,
    next_class: Class,
}

/// Says that a piece of a variable is what a formula makes of some values.
#[derive(Clone)]
pub(super) struct Binding {
    pub(super) piece: usize,
    pub(super) formula: usize,
    pub(super) values: SmallVec<[Class; 2]>,
}

impl State {
    /// The holders of a value that are in the machine, the oldest first.
    pub(super) fn holders_of(&self, class: Class) -> impl Iterator<Item = Holder> + Clone {
        let own = self.holders.iter().filter(move |it| it.1 == class && it.0.is_in_machine());
        own.map(|it| it.0)
    }

    /// The value that a holder has. Only the machine's always have one.
    fn value_in(&mut self, holder: Holder) -> Option<Class> {
        let known = self.holders.iter().find(|it| it.0 == holder).map(|it| it.1);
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

    pub(super) fn unbind(&mut self, is_chosen: impl Fn(usize) -> bool) {
        self.bindings.retain(|binding| !is_chosen(binding.piece));
    }

    pub(super) fn bind(&mut self, piece: usize, formula: usize, holders: &[Holder]) {
        if self.bindings.len() == MOST_FACTS {
            self.bindings.remove(0);
        }
        let values = holders.iter().map(|&holder| self.value_in(holder)).collect::<Option<_>>();
        self.bindings.extend(values.map(|values| Binding { piece, formula, values }));
    }

    /// Overwrites holders, and gives the first of each pair what the second has had. Says whether
    /// any value has lost a holder.
    pub(super) fn write(
        &mut self,
        is_overwritten: impl Fn(Holder) -> bool,
        moves: &[(Holder, Holder)],
    ) -> bool {
        let moved = moves.iter().filter_map(|&(to, from)| Some((to, self.value_in(from)?)));
        let moved: SmallVec<[_; 8]> = moved.collect();
        let mut lost = SmallVec::<[Class; 8]>::new();
        let mut excess = self.holders.len().saturating_sub(MOST_FACTS);
        self.holders.retain(|&(holder, class)| {
            let goes =
                excess > 0 || is_overwritten(holder) || moves.iter().any(|it| it.0 == holder);
            excess = excess.saturating_sub(1);
            lost.extend(goes.then_some(class));
            !goes
        });
        self.holders.extend(moved);
        let has_changed = !lost.is_empty();
        lost.retain(|class| self.holders_of(*class).next().is_none());
        self.forget(&lost);
        has_changed
    }

    fn forget(&mut self, lost: &[Class]) {
        if !lost.is_empty() {
            self.holders.retain(|(_, class)| !lost.contains(class));
            self.bindings.retain(|it| !it.values.iter().any(|class| lost.contains(class)));
        }
    }

    /// Keeps what holds in both, and says whether that is less than it had. Two holders stay equal
    /// if they are so in each, and a variable stays where it is in each, whatever its values are.
    pub(super) fn meet(&mut self, other: &State) -> bool {
        let before = self.size();
        let theirs = FxHashMap::from_iter(other.holders.iter().copied());
        let mut pairs = FxHashMap::default();
        for &(holder, class) in self.holders.iter().filter(|it| it.0.is_in_machine()) {
            let next = pairs.len() as Class;
            theirs.get(&holder).map(|&other| pairs.entry((class, other)).or_insert(next));
        }
        let merge = |class: &mut Class, other: Class| {
            pairs.get(&(*class, other)).map(|&both| *class = both).is_some()
        };
        self.holders.retain_mut(|(holder, class)| {
            theirs.get(holder).is_some_and(|&other| merge(class, other))
        });
        let theirs = FxHashMap::from_iter(other.bindings.iter().map(|it| (it.piece, it)));
        self.bindings.retain_mut(|own| {
            theirs.get(&own.piece).is_some_and(|other| {
                let mut values = own.values.iter_mut().zip(&other.values);
                own.formula == other.formula && values.all(|(class, &other)| merge(class, other))
            })
        });
        self.next_class = pairs.len() as Class;
        self.size() != before
    }

    fn size(&self) -> [usize; 3] {
        let mut classes = Vec::from_iter(self.holders.iter().map(|it| it.1));
        classes.sort_unstable();
        classes.dedup();
        [self.holders.len(), classes.len(), self.bindings.len()]
    }
}
