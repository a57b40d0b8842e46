//! Adds up the time that each pass takes, over all functions and threads.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

pub(crate) struct Clock {
    /// Whether its report is wanted, and has not been printed.
    is_due: AtomicBool,
    passes: Mutex<Vec<(&'static str, Duration)>>,
}

impl Clock {
    pub(crate) fn new(is_reported: bool) -> Clock {
        Clock { is_due: is_reported.into(), passes: Mutex::default() }
    }

    pub(crate) fn report(&self) {
        if self.is_due.swap(false, Ordering::Relaxed) {
            anstream::eprintln!("{self}");
        }
    }

    pub(crate) fn is_running(&self) -> bool {
        self.is_due.load(Ordering::Relaxed)
    }

    pub(crate) fn time<T>(&self, pass: &'static str, work: impl FnOnce() -> T) -> T {
        if !self.is_running() {
            return work();
        }
        let start = Instant::now();
        let result = work();
        self.add(pass, start.elapsed());
        result
    }

    pub(crate) fn add(&self, pass: &'static str, spent: Duration) {
        let mut passes = self.passes.lock().unwrap_or_else(PoisonError::into_inner);
        match passes.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, total)) => *total += spent,
            None => passes.push((pass, spent)),
        }
    }
}

impl fmt::Display for Clock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut passes = self.passes.lock().unwrap_or_else(PoisonError::into_inner);
        // The IR module is printed while the functions are still on their way.
        passes.sort_by_key(|&(pass, _)| (pass == "write", pass == "print"));
        let fields =
            passes.iter().map(|(pass, time)| format!("\"{pass}_ns\": {}", time.as_nanos()));
        write!(f, "{{{}}}", fields.collect::<Vec<_>>().join(", "))
    }
}
