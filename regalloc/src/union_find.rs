//! Union and find.

/// Numbers that are joined into groups.
#[derive(Clone, Debug, Default)]
pub(crate) struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    pub(crate) fn new(count: usize) -> UnionFind {
        UnionFind { parents: (0..count as u32).collect() }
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
