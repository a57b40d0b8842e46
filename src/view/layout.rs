//! Lays a DAG out in rows, after Sugiyama, so that no edge passes behind a box.
//!
//! A wire that skips rows takes a place of its own in each, between the boxes. It then goes straight
//! down within a row, and only bends in the gap between two, where there is no box. All users of a
//! value share one wire, so a row has no more of those places than there are values alive.

use super::rows::Rows;
use super::vacancies::Vacancies;

/// The space that a box keeps free on each side, in pixels.
const MARGIN: f32 = 4.0;
/// No more boxes go in a row than fit in this width.
const WIDEST_ROW: f32 = 380.0;
/// A larger drawing would not be read, and could grow with the square of its DAG.
const MOST_PLACES: usize = 100_000;

/// Where a wire meets a box.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub(super) node: usize,
    /// From the middle of the box.
    pub(super) offset: f32,
}

/// The edges from one result, chain or glue.
pub(super) struct Wire {
    pub(super) source: Port,
    pub(super) users: Vec<Port>,
}

pub(super) struct Layout {
    /// By node, its row from the top and its middle.
    pub(super) boxes: Vec<(usize, f32)>,
    /// By wire, where it passes each row between its source and its last user.
    pub(super) passages: Vec<Vec<f32>>,
    pub(super) width: f32,
}

/// Each node must come after those that it uses. It gives nothing if the drawing is too large.
pub(super) fn lay_out(widths: &[f32], wires: &[Wire]) -> Option<Layout> {
    let row_of = assign_rows(widths, wires);
    let skipped = |wire: &Wire| {
        let last = wire.users.iter().map(|user| row_of[user.node]).max();
        row_of[wire.source.node] + 1..last.unwrap_or(0)
    };
    if widths.len() + wires.iter().map(|wire| skipped(wire).len()).sum::<usize>() > MOST_PLACES {
        return None;
    }
    let mut rows = Rows::default();
    for (&row, width) in row_of.iter().zip(widths) {
        rows.add(row, width + 2.0 * MARGIN);
    }
    let mut trunks = Vec::new();
    for wire in wires {
        let trunk: Vec<usize> = skipped(wire).map(|row| rows.add(row, 0.0)).collect();
        let bends = trunk.iter().map(|&place| (place, 0.0));
        let stops =
            Vec::from_iter([(wire.source.node, wire.source.offset)].into_iter().chain(bends));
        stops.windows(2).for_each(|pair| rows.join(pair[0], pair[1]));
        for user in &wire.users {
            let above = stops[row_of[user.node] - row_of[wire.source.node] - 1];
            rows.join(above, (user.node, user.offset));
        }
        trunks.push(trunk);
    }
    let (middles, width) = rows.arrange(&trunks);
    let passages = trunks.iter().map(|trunk| trunk.iter().map(|&at| middles[at]).collect());
    let passages = passages.collect();
    Some(Layout { boxes: row_of.into_iter().zip(middles).collect(), passages, width })
}

/// From the last node up, each goes as low as its users and the room in the rows allow.
fn assign_rows(widths: &[f32], wires: &[Wire]) -> Vec<usize> {
    let mut users = vec![Vec::new(); widths.len()];
    for wire in wires {
        users[wire.source.node].extend(wire.users.iter().map(|user| user.node));
    }
    let (mut heights, mut taken) = (vec![0; widths.len()], Vec::new());
    let mut roomy = Vacancies::default();
    for (node, width) in widths.iter().enumerate().rev() {
        let lowest = users[node].iter().map(|&user| heights[user] + 1).max();
        let mut row = roomy.first_from(lowest.unwrap_or(0));
        while taken.get(row).is_some_and(|taken| taken + width > WIDEST_ROW) {
            roomy.close(row);
            row = roomy.first_from(row);
        }
        taken.resize(taken.len().max(row + 1), 0.0);
        taken[row] += width + 2.0 * MARGIN;
        heights[node] = row;
    }
    heights.into_iter().map(|height| taken.len() - 1 - height).collect()
}
