//! Shares a list of tasks among the threads.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Result, progress};

/// Each thread takes the next task whenever it is free. The failure of the
/// earliest task wins, whatever the number of threads.
pub(crate) fn map<T: Send>(
    tasks: &[usize],
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, progress) = (AtomicUsize::new(0), progress::counting(tasks.len(), "functions"));
    let shares = rayon::broadcast(|_| {
        let mut done = Vec::new();
        loop {
            let place = next.fetch_add(1, Relaxed);
            let Some(&task) = tasks.get(place) else { return done };
            let result = work(task);
            done.push((place, result.inspect_err(|_| next.store(tasks.len(), Relaxed))));
            progress.inc(1);
        }
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}
