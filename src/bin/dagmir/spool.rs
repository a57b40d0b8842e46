//! Holds output until it is known to be whole.
//!
//! Each thread has one growing buffer. A string for each function would settle in the holes that
//! the passes leave, which then have to fault in new pages: that made emission an eighth slower.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub(crate) struct Spool(Vec<Mutex<String>>);

/// Some text in a [`Spool`].
pub(crate) struct Piece {
    thread: usize,
    bytes: Range<usize>,
}

impl Spool {
    pub(crate) fn new() -> Spool {
        Spool((0..rayon::current_num_threads()).map(|_| Mutex::default()).collect())
    }

    pub(crate) fn add(&self, append: impl FnOnce(&mut String)) -> Piece {
        let thread = rayon::current_thread_index().unwrap_or(0);
        let mut text = self.0[thread].lock().unwrap_or_else(PoisonError::into_inner);
        let start = text.len();
        append(&mut text);
        Piece { thread, bytes: start..text.len() }
    }

    /// The text of each piece.
    pub(crate) fn read(
        &mut self,
        pieces: impl Iterator<Item = Piece>,
    ) -> impl Iterator<Item = &str> {
        let texts = self
            .0
            .iter_mut()
            .map(|text| text.get_mut().unwrap_or_else(PoisonError::into_inner).as_str());
        let texts: Vec<&str> = texts.collect();
        pieces.map(move |piece| &texts[piece.thread][piece.bytes])
    }
}
