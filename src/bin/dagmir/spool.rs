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

impl Piece {
    pub(crate) fn of(self, texts: &[String]) -> &str {
        &texts[self.thread][self.bytes]
    }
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

    /// Each thread's text.
    pub(crate) fn take(&self) -> Vec<String> {
        let texts = self.0.iter().map(|text| text.lock().unwrap_or_else(PoisonError::into_inner));
        texts.map(|mut text| std::mem::take(&mut *text)).collect()
    }
}
