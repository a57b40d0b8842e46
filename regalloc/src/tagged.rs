//! Spans that may overlap only where they hold the same value.

use crate::point::Span;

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
