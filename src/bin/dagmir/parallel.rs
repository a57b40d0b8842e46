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
