//! Threads, hash maps, and panics that are caught.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::{hint, panic, thread};

struct Loud(u32);

impl Drop for Loud {
    fn drop(&mut self) {
        println!("drop {}", self.0);
    }
}

fn descend(depth: u32) -> u32 {
    let _guard = Loud(depth);
    if depth == 0 { vec![1][hint::black_box(3)] } else { descend(depth - 1) + 1 }
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let (counts, go) = (Arc::new(Mutex::new(HashMap::new())), Arc::new(AtomicBool::new(false)));
    let (sender, receiver) = mpsc::channel();
    let spawn = |number: u64| {
        let (counts, go, sender) = (counts.clone(), go.clone(), sender.clone());
        thread::spawn(move || {
            while !go.load(Ordering::Acquire) {
                hint::spin_loop();
            }
            for step in 0..1000 {
                *counts.lock().unwrap().entry(format!("k{}", step % 3)).or_insert(0) += number;
            }
            sender.send(u128::from(number) << 100).unwrap();
            assert!(number != 3, "worker {number}");
        })
    };
    let workers: Vec<_> = (1..=4).map(spawn).collect();
    go.store(true, Ordering::Release);
    for failure in workers.into_iter().filter_map(|worker| worker.join().err()) {
        println!("{}", failure.downcast_ref::<String>().unwrap());
    }
    println!("{:?}", BTreeMap::from_iter(counts.lock().unwrap().drain()));
    let total: u128 = receiver.try_iter().sum();
    println!("{} {:.3}", total >> 100, (total as f64).log2());
    let caught = panic::catch_unwind(|| descend(2)).unwrap_err();
    println!("{}", caught.downcast_ref::<String>().unwrap());
}
