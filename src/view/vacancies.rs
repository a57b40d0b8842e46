//! Finds the next place that still has room, without passing the full ones again and again.

/// Places that are numbered from zero, and that are all open at first.
#[derive(Default)]
pub(super) struct Vacancies {
    /// For a closed place a later one to try, and for an open one itself.
    next: Vec<usize>,
}

impl Vacancies {
    pub(super) fn close(&mut self, place: usize) {
        self.next.extend(self.next.len()..place + 2);
        self.next[place] = self.next[place].max(place + 1);
    }

    pub(super) fn first_from(&mut self, mut place: usize) -> usize {
        while let Some(&later) = self.next.get(place).filter(|&&later| later != place) {
            self.next[place] = self.next[later];
            place = later;
        }
        place
    }
}
