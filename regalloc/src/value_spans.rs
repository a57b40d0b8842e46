//! Spans that may overlap only where they hold the same value.

use smallvec::SmallVec;

use crate::point::Span;

/// Spans, each with a tag. Those with one tag may be added on top of each other.
#[derive(Clone, Debug, Default)]
pub(crate) struct ValueSpans {
    settled: Sorted,
    /// What a large set has gained lately. Putting each in its place at once would be quadratic.
    recent: Option<Box<Sorted>>,
}

/// Below this size, making room in the middle costs less than keeping two lists.
const LARGE: usize = 1024;

/// The spans must be disjoint, and come in order.
impl FromIterator<(Span, u32)> for ValueSpans {
    fn from_iter<I: IntoIterator<Item = (Span, u32)>>(spans: I) -> ValueSpans {
        ValueSpans { settled: Sorted(spans.into_iter().collect()), recent: None }
    }
}

impl ValueSpans {
    pub(crate) fn len(&self) -> usize {
        self.lists().map(|list| list.0.len()).sum()
    }

    /// Whether spans with different tags meet. This is quickest if `other` is the smaller.
    pub(crate) fn clashes(&self, other: &ValueSpans) -> bool {
        self.lists().any(|own| other.lists().any(|theirs| own.clashes(theirs)))
    }

    /// Adds a set that does not clash.
    pub(crate) fn absorb(&mut self, other: &ValueSpans) {
        let size = self.settled.0.len();
        let list =
            if size < LARGE { &mut self.settled } else { self.recent.get_or_insert_default() };
        other.lists().for_each(|theirs| list.absorb(theirs));
        if let Some(recent) = self.recent.take_if(|recent| recent.0.len() > 4 * size.isqrt()) {
            self.settled.absorb(&recent);
        }
    }

    fn lists(&self) -> impl Iterator<Item = &Sorted> {
        [&self.settled].into_iter().chain(self.recent.as_deref())
    }
}

/// Disjoint spans in order.
#[derive(Clone, Debug, Default)]
struct Sorted(SmallVec<[(Span, u32); 2]>);

impl Sorted {
    fn clashes(&self, other: &Sorted) -> bool {
        let mut rest = &self.0[..];
        other.0.iter().any(|&(span, tag)| {
            rest = &rest[rest.partition_point(|(own, _)| own.end <= span.start)..];
            rest.iter().take_while(|(own, _)| own.start < span.end).any(|&(_, own)| own != tag)
        })
    }

    fn absorb(&mut self, other: &Sorted) {
        let (Some((first, _)), Some((last, _))) = (other.0.first(), other.0.last()) else { return };
        let from = self.0.partition_point(|(own, _)| own.end <= first.start);
        let to = self.0.partition_point(|(own, _)| own.start < last.end);
        let mut merged = SmallVec::<[(Span, u32); 16]>::from_slice(&self.0[from..to]);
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
