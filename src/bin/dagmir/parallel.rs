//! Shares a list of tasks among the threads.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dagmir::pipeline::BATCH_NODES;

use crate::{Result, progress};

/// Each thread takes the largest task that is left whenever it is free, so that none is left to
/// work alone for long. The failure of the earliest task wins, whatever the number of threads.
pub(crate) fn map<T: Send>(
    tasks: &[usize],
    size: impl Fn(usize) -> usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let finish = |done: Vec<T>| done.into_iter().map(Ok).collect();
    map_batches(tasks, size, |task| Ok((work(task)?, BATCH_NODES)), finish)
}

/// The same for tasks in two parts. A thread starts them until they have the nodes for a batch, and
/// then finishes them together. Batches shrink towards the end, so that the threads end together.
pub(crate) fn map_batches<S, T: Send>(
    tasks: &[usize],
    size: impl Fn(usize) -> usize,
    start: impl Fn(usize) -> Result<(S, usize)> + Sync,
    finish: impl Fn(Vec<S>) -> Vec<Result<T>> + Sync,
) -> Result<Vec<T>> {
    let (next, progress) = (AtomicUsize::new(0), progress::counting(tasks.len(), "functions"));
    let (queue, first_failure) = (queue(tasks, size), AtomicUsize::new(usize::MAX));
    let others = rayon::current_num_threads() - 1;
    let shares = rayon::broadcast(|_| {
        let mut done = Vec::new();
        let mut record = |place: usize, result: Result<T>| {
            done.push((place, result.inspect_err(|_| _ = first_failure.fetch_min(place, Relaxed))));
            progress.inc(1);
        };
        while next.load(Relaxed) < queue.len() {
            let (mut places, mut batch, mut nodes, mut taken) = (Vec::new(), Vec::new(), 0, 0);
            while let Some(&Turn { place, size, left }) = queue.get(next.fetch_add(1, Relaxed)) {
                match (place < first_failure.load(Relaxed)).then(|| start(tasks[place])) {
                    Some(Ok((started, own_nodes))) => {
                        places.push(place);
                        batch.push(started);
                        (nodes, taken) = (nodes + own_nodes, taken + size);
                    }
                    Some(Err(failure)) => record(place, Err(failure)),
                    None => {}
                }
                if nodes >= BATCH_NODES || 2 * others * taken > left {
                    break;
                }
            }
            places.into_iter().zip(finish(batch)).for_each(|(place, result)| record(place, result));
        }
        done
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_by_key(|&(place, _)| place);
    results.into_iter().map(|(_, result)| result).collect()
}

struct Turn {
    /// Of the task, in their list.
    place: usize,
    size: usize,
    /// The size of all that comes after it.
    left: usize,
}

fn queue(tasks: &[usize], size: impl Fn(usize) -> usize) -> Vec<Turn> {
    let turn = |(place, &task)| Turn { place, size: size(task).max(1), left: 0 };
    let mut queue = Vec::from_iter(tasks.iter().enumerate().map(turn));
    if rayon::current_num_threads() > 1 {
        queue.sort_by_key(|turn| Reverse(turn.size));
    }
    let mut left = 0;
    for turn in queue.iter_mut().rev() {
        (turn.left, left) = (left, left + turn.size);
    }
    queue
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
