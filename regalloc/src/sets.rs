//! Two kinds of set that several passes use.

use crate::point::Span;

/// Numbers that are joined into groups.
#[derive(Clone, Debug, Default)]
pub(crate) struct Partition {
    parents: Vec<u32>,
}

impl Partition {
    pub(crate) fn new(count: usize) -> Partition {
        Partition { parents: (0..count as u32).collect() }
    }

    /// A new number, alone in its group.
    pub(crate) fn add(&mut self) -> usize {
        self.parents.push(self.parents.len() as u32);
        self.parents.len() - 1
    }

    /// The number that stands for the group of `member`.
    #[inline]
    pub(crate) fn find(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    /// Afterwards, what stood for the group of `kept` stands for both.
    #[inline]
    pub(crate) fn join(&mut self, kept: usize, other: usize) {
        let (kept, other) = (self.find(kept), self.find(other));
        self.parents[other] = kept as u32;
    }
}

/// Disjoint spans in order, each with a tag. Spans with one tag may be added on top of each other.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tagged(pub(crate) smallvec::SmallVec<[(Span, u32); 2]>);

impl Tagged {
    /// Whether spans with different tags meet. This is quickest if `other` is the smaller.
    pub(crate) fn clashes(&self, other: &Tagged) -> bool {
        let mut rest = &self.0[..];
        other.0.iter().any(|&(span, tag)| {
            rest = &rest[rest.partition_point(|(own, _)| own.end <= span.start)..];
            rest.iter().take_while(|(own, _)| own.start < span.end).any(|&(_, own)| own != tag)
        })
    }

    /// Adds a set that does not clash.
    pub(crate) fn absorb(&mut self, other: &Tagged) {
        let (Some((first, _)), Some((last, _))) = (other.0.first(), other.0.last()) else { return };
        let from = self.0.partition_point(|(own, _)| own.end <= first.start);
        let to = self.0.partition_point(|(own, _)| own.start < last.end);
        let mut merged = smallvec::SmallVec::<[(Span, u32); 16]>::from_slice(&self.0[from..to]);
        merged.extend_from_slice(&other.0);
        if to > from {
            merged.sort_by_key(|(span, _)| span.start);
            merged.dedup_by(|(next, _), (kept, _)| {
                let overlaps = next.start < kept.end;
                kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
                overlaps
            });
            self.0.drain(from..to);
        }
        self.0.insert_from_slice(from, &merged);
    }
}
