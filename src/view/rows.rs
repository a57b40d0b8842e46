//! Orders and spaces the places in each row of a drawing, so that wires are short and rarely cross.

/// The space between two places, in pixels.
const GAP: f32 = 7.0;
/// The room beyond what the fullest row needs, in which wires can straighten.
const SLACK: f32 = 40.0;
const SORTING_ROUNDS: usize = 3;
const SMOOTHING_ROUNDS: usize = 4;

#[derive(Default)]
pub(super) struct Rows {
    places: Vec<Place>,
    /// The places of each row, from left to right.
    rows: Vec<Vec<usize>>,
    width: f32,
}

/// A box, or with no width a wire that passes.
struct Place {
    row: usize,
    width: f32,
    middle: f32,
    /// Those that it is joined to in the row above and in the row below, each with the distance to
    /// their middle at which the wire would be vertical.
    ties: [Vec<(usize, f32)>; 2],
}

const ABOVE: usize = 0;
const BELOW: usize = 1;

impl Rows {
    /// Places are numbered as they are added.
    pub(super) fn add(&mut self, row: usize, width: f32) -> usize {
        self.rows.resize(self.rows.len().max(row + 1), Vec::new());
        self.rows[row].push(self.places.len());
        self.places.push(Place { row, width, middle: 0.0, ties: Default::default() });
        self.places.len() - 1
    }

    /// Has a wire go between two places in neighbouring rows, at an offset from each one's middle.
    pub(super) fn join(&mut self, upper: (usize, f32), lower: (usize, f32)) {
        self.places[upper.0].ties[BELOW].push((lower.0, lower.1 - upper.1));
        self.places[lower.0].ties[ABOVE].push((upper.0, upper.1 - lower.1));
    }

    /// The middle of each place, and the width of all. A trunk lists the places of one wire.
    pub(super) fn arrange(mut self, trunks: &[Vec<usize>]) -> (Vec<f32>, f32) {
        let needed = |row: &Vec<usize>| row.iter().map(|&at| self.places[at].width + GAP).sum();
        self.width = self.rows.iter().map(needed).fold(0.0, f32::max) + SLACK;
        self.places.iter_mut().for_each(|place| place.middle = self.width / 2.0);
        let all = 0..self.rows.len();
        all.clone().rev().for_each(|row| self.settle(row, &[BELOW]));
        for round in 0..SORTING_ROUNDS + SMOOTHING_ROUNDS {
            let [down, up]: [&[usize]; 2] =
                if round < SORTING_ROUNDS { [&[ABOVE], &[BELOW]] } else { [&[ABOVE, BELOW]; 2] };
            all.clone().for_each(|row| self.settle(row, down));
            all.clone().rev().for_each(|row| self.settle(row, up));
        }
        self.straighten(trunks);
        let reach = |it: &Place, side: f32| it.middle + side * (it.width + GAP) / 2.0;
        let left = self.places.iter().map(|it| reach(it, -1.0)).fold(self.width, f32::min);
        let right = self.places.iter().map(|it| reach(it, 1.0)).fold(left, f32::max);
        (self.places.iter().map(|place| place.middle - left).collect(), right - left)
    }

    /// Moves a row's places towards their ties on some sides. With one side, they may change order.
    fn settle(&mut self, row: usize, sides: &[usize]) {
        let wish = |&at: &usize| (at, self.wish(at, sides));
        let mut wishes: Vec<(usize, (f32, f32))> = self.rows[row].iter().map(wish).collect();
        if sides.len() == 1 {
            wishes.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
        }
        // Pools of adjacent violators: places that would overlap move as one, to the weighted mean
        // of their wishes. Each pool has its shift, its weight and its length.
        let (mut pools, mut packed, mut taken) = (Vec::<(f32, f32, usize)>::new(), Vec::new(), 0.0);
        for &(at, (middle, weight)) in &wishes {
            let room = self.places[at].width + GAP;
            packed.push(taken + room / 2.0);
            let mut pool = (middle - taken - room / 2.0, weight, 1);
            while let Some((shift, weight, count)) = pools.pop_if(|last| last.0 > pool.0) {
                let sum = weight + pool.1;
                pool = ((shift * weight + pool.0 * pool.1) / sum, sum, count + pool.2);
            }
            pools.push(pool);
            taken += room;
        }
        let shifts = pools.iter().flat_map(|&(shift, _, count)| std::iter::repeat_n(shift, count));
        for (((at, _), packed), shift) in wishes.iter().zip(packed).zip(shifts) {
            self.places[*at].middle = packed + shift.min(self.width - taken).max(0.0);
        }
        self.rows[row] = wishes.into_iter().map(|(at, _)| at).collect();
    }

    /// Where a place would like to be, and how much. A long wire pulls hardest to stay straight.
    fn wish(&self, at: usize, sides: &[usize]) -> (f32, f32) {
        let place = &self.places[at];
        let (mut sum, mut total) = (0.01 * place.middle, 0.01);
        for &(other, distance) in sides.iter().flat_map(|&side| &place.ties[side]) {
            let other = &self.places[other];
            let weight = if place.width + other.width == 0.0 { 4.0 } else { 1.0 };
            (sum, total) = (sum + weight * (other.middle + distance), total + weight);
        }
        (sum / total, total)
    }

    /// Makes each stretch of a trunk vertical, as far as its neighbours leave room.
    fn straighten(&mut self, trunks: &[Vec<usize>]) {
        let mut positions = vec![0; self.places.len()];
        for row in &self.rows {
            row.iter().enumerate().for_each(|(position, &at)| positions[at] = position);
        }
        for mut rest in trunks.iter().chain(trunks).map(Vec::as_slice) {
            while !rest.is_empty() {
                let (mut low, mut high, mut count) = (0.0, self.width, 0);
                for &at in rest {
                    let (left, right) = self.room(at, positions[at]);
                    if count > 0 && left.max(low) > right.min(high) {
                        break;
                    }
                    (low, high, count) = (left.max(low), right.min(high), count + 1);
                }
                let stretch = rest.split_off(..count).unwrap_or_default();
                let sum: f32 = stretch.iter().map(|&at| self.places[at].middle).sum();
                let middle = (sum / count as f32).max(low).min(high);
                stretch.iter().for_each(|&at| self.places[at].middle = middle);
            }
        }
    }

    /// How far a wire can move to the left and to the right.
    fn room(&self, at: usize, position: usize) -> (f32, f32) {
        let row = &self.rows[self.places[at].row];
        let edge = |position: usize, side: f32| {
            let other = &self.places[*row.get(position)?];
            Some(other.middle + side * (other.width / 2.0 + GAP))
        };
        let left = edge(position.wrapping_sub(1), 1.0).unwrap_or(0.0);
        (left, edge(position + 1, -1.0).unwrap_or(self.width))
    }
}
