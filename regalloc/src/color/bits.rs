//! Rows of bits in one allocation.

#[derive(Default)]
pub(super) struct BitMatrix {
    words: Vec<u64>,
    /// The words of a row.
    width: usize,
}

/// Goes through the bits of a row, of a matrix that may change on the way.
pub(super) struct Cursor {
    first: usize,
    at: usize,
    end: usize,
    rest: u64,
}

impl BitMatrix {
    pub(super) fn reset(&mut self, rows: usize, columns: usize) {
        self.width = columns.div_ceil(64).max(1);
        self.words.clear();
        self.words.resize(rows * self.width, 0);
    }

    #[inline]
    pub(super) fn get(&self, row: usize, column: usize) -> bool {
        self.words[row * self.width + column / 64] >> (column % 64) & 1 != 0
    }

    #[inline]
    pub(super) fn set(&mut self, row: usize, column: usize) {
        self.words[row * self.width + column / 64] |= 1 << (column % 64);
    }

    #[inline]
    pub(super) fn clear(&mut self, row: usize, column: usize) {
        self.words[row * self.width + column / 64] &= !(1 << (column % 64));
    }

    #[inline]
    pub(super) fn words(&self, row: usize) -> &[u64] {
        &self.words[row * self.width..][..self.width]
    }

    #[inline]
    pub(super) fn words_mut(&mut self, row: usize) -> &mut [u64] {
        &mut self.words[row * self.width..][..self.width]
    }

    /// Sets the bits of `row` that are set in these words.
    #[inline]
    pub(super) fn add(&mut self, row: usize, words: &[u64]) {
        self.words_mut(row).iter_mut().zip(words).for_each(|(own, other)| *own |= other);
    }

    #[inline]
    pub(super) fn cursor(&self, row: usize) -> Cursor {
        let first = row * self.width;
        Cursor { first, at: first, end: first + self.width, rest: self.words[first] }
    }

    /// The columns that are set in a row.
    #[inline]
    pub(super) fn row(&self, row: usize) -> impl Iterator<Item = usize> {
        let mut cursor = self.cursor(row);
        std::iter::from_fn(move || cursor.next(self))
    }
}

impl Cursor {
    #[inline]
    pub(super) fn next(&mut self, matrix: &BitMatrix) -> Option<usize> {
        while self.rest == 0 {
            self.at += 1;
            self.rest = *matrix.words[..self.end].get(self.at)?;
        }
        let bit = self.rest.trailing_zeros() as usize;
        self.rest &= self.rest - 1;
        Some(64 * (self.at - self.first) + bit)
    }
}
