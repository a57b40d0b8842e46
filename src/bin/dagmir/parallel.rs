//! Shares a list of tasks among the threads.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Result, progress};

/// Each thread takes the largest task that is left whenever it is free, so that none is left to
/// work alone for long. The failure of the earliest task wins, whatever the number of threads.
pub(crate) fn map<T: Send>(
    tasks: &[usize],
    size: impl Fn(usize) -> usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, progress) = (AtomicUsize::new(0), progress::counting(tasks.len(), "functions"));
    let (mut places, first_failure) =
        (Vec::from_iter(0..tasks.len()), AtomicUsize::new(usize::MAX));
    if rayon::current_num_threads() > 1 {
        places.sort_by_key(|&place| Reverse(size(tasks[place])));
    }
    let shares = rayon::broadcast(|_| {
        let mut done = Vec::new();
        loop {
            let Some(&place) = places.get(next.fetch_add(1, Relaxed)) else { return done };
            if place < first_failure.load(Relaxed) {
                let result = work(tasks[place]);
                done.push((
                    place,
                    result.inspect_err(|_| _ = first_failure.fetch_min(place, Relaxed)),
                ));
            }
            progress.inc(1);
        }
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Does `work` in a pool of its own, whose threads are gone when this returns.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn on_brief_threads<T: Send>(
    threads: rayon::ThreadPoolBuilder,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    // A scope would wait for their closures, but not for the threads themselves.
    let mut handles = Vec::new();
    let threads = threads.spawn_handler(|own| {
        std::thread::Builder::new().spawn(|| own.run()).map(|handle| handles.push(handle))
    });
    let result = threads.build().map_err(crate::Failure::new)?.install(work);
    handles.into_iter().for_each(|handle| _ = handle.join());
    result
}
