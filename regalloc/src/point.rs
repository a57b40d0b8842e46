//! Slot indexes as dense numbers, for a function into which nothing has been inserted.
//!
//! Instruction `n` has the points `4n` to `4n + 3`. The last of those is also the *gap* after it,
//! where moves can be inserted. The start of a block has a number, and so a gap, of its own.

use crate::liveness::{Segment, SlotIndex};

pub(crate) type Point = u32;

/// The points from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Span {
    pub(crate) start: Point,
    pub(crate) end: Point,
}

impl Span {
    #[inline]
    pub(crate) fn new(start: Point, end: Point) -> Span {
        Span { start, end }
    }

    #[inline]
    pub(crate) fn of(segment: &Segment) -> Span {
        Span::new(point(segment.start), point(segment.end))
    }

    #[inline]
    pub(crate) fn meet(self, other: Span) -> Span {
        Span::new(self.start.max(other.start), self.end.min(other.end))
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.start >= self.end
    }
}

#[inline]
pub(crate) fn point(index: SlotIndex) -> Point {
    index.number() * 4 + index.position() as u32
}

/// Where instruction `number` has its inputs.
#[inline]
pub(crate) fn input(number: u32) -> Point {
    number * 4
}

/// Where it has its outputs, and no longer needs its inputs.
#[inline]
pub(crate) fn output(number: u32) -> Point {
    number * 4 + 2
}

#[inline]
pub(crate) fn gap_before(number: u32) -> Point {
    number * 4 - 1
}

#[inline]
pub(crate) fn gap_after(number: u32) -> Point {
    number * 4 + 3
}

#[inline]
pub(crate) fn number_of(point: Point) -> u32 {
    point / 4
}

#[inline]
pub(crate) fn is_gap(point: Point) -> bool {
    point % 4 == 3
}

/// The one of these disjoint, ordered spans that holds `point`.
#[inline]
pub(crate) fn find<T>(items: &[T], point: Point, span: impl Fn(&T) -> Span) -> Option<&T> {
    let first = items.partition_point(|item| span(item).end <= point);
    items.get(first).filter(|item| span(item).start <= point)
}
