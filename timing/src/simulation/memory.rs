//! The order among loads and stores.
//!
//! No two accesses are taken to alias. So loads pass anything but a barrier, and a store only waits
//! until the store and the run of loads before it have issued. A barrier is waited for to its end.

use super::waits::{WaitList, Waits};
use super::{Cycle, Seq};
use crate::OperationFlags as Flags;

/// A store, a barrier, or a run of loads. They are numbered from 1.
pub(super) type BatchId = u32;

#[derive(Clone, Copy, Default)]
struct Batch {
    id: BatchId,
    unissued: u32,
    /// When its issued members will all have finished.
    end: Cycle,
    /// A delay of 1 stands for waiting to the end.
    waiters: WaitList,
}

pub(super) struct Memory {
    /// A ring. Every batch after an unfinished one is in the reorder buffer.
    batches: Vec<Batch>,
    newest: BatchId,
    last_load: BatchId,
    last_store: BatchId,
    load_barrier: BatchId,
    store_barrier: BatchId,
}

/// What an access must wait for.
pub(super) struct Admission {
    pub(super) batch: BatchId,
    /// How many batches will wake it.
    pub(super) waits: u32,
    pub(super) not_before: Cycle,
}

impl Memory {
    /// `ring` is a power of two, above the number of operations in flight.
    pub(super) fn new(ring: usize) -> Memory {
        let batches = vec![Batch::default(); ring];
        Memory {
            batches,
            newest: 0,
            last_load: 0,
            last_store: 0,
            load_barrier: 0,
            store_barrier: 0,
        }
    }

    #[inline]
    pub(super) fn admit(&mut self, seq: Seq, flags: Flags, waits: &mut Waits) -> Admission {
        let is_plain_load = !flags.intersects(Flags::STORE | Flags::LOAD_BARRIER);
        // Each with whether to wait for its end.
        let earlier = if flags.contains(Flags::STORE) {
            [(self.last_load, false), (self.last_store, false), (self.store_barrier, true)]
        } else {
            [
                (if is_plain_load { self.load_barrier } else { self.last_load }, true),
                (0, false),
                (0, false),
            ]
        };
        let mut admission = Admission { batch: self.last_load, waits: 0, not_before: 0 };
        for (id, to_end) in earlier {
            match self.find(id) {
                Some(batch) if batch.unissued > 0 => {
                    waits.push(&mut batch.waiters, seq, to_end.into());
                    admission.waits += 1;
                }
                Some(batch) if to_end => admission.not_before = batch.end,
                _ => {}
            }
        }

        let may_join = is_plain_load && self.last_load > self.last_store.max(self.load_barrier);
        if may_join && let Some(run) = self.find(self.last_load).filter(|run| run.unissued > 0) {
            run.unissued += 1;
        } else {
            admission.batch = self.open_batch(flags);
        }
        admission
    }

    fn open_batch(&mut self, flags: Flags) -> BatchId {
        self.newest += 1;
        let id = self.newest;
        *self.place_of(id) = Batch { id, unissued: 1, ..Batch::default() };
        for (latest, kind) in [
            (&mut self.last_load, Flags::LOAD),
            (&mut self.last_store, Flags::STORE),
            (&mut self.load_barrier, Flags::LOAD | Flags::LOAD_BARRIER),
            (&mut self.store_barrier, Flags::STORE | Flags::STORE_BARRIER),
        ] {
            if flags.contains(kind) {
                *latest = id;
            }
        }
        id
    }

    /// Notes that a member has issued. If it was the last, gives the batch's waiters and its end.
    #[inline]
    pub(super) fn issue(&mut self, id: BatchId, end: Cycle) -> Option<(WaitList, Cycle)> {
        let batch = self.place_of(id);
        batch.unissued -= 1;
        batch.end = batch.end.max(end);
        (batch.unissued == 0).then(|| (std::mem::take(&mut batch.waiters), batch.end))
    }

    #[inline]
    fn find(&mut self, id: BatchId) -> Option<&mut Batch> {
        Some(self.place_of(id)).filter(|batch| id != 0 && batch.id == id)
    }

    #[inline]
    fn place_of(&mut self, id: BatchId) -> &mut Batch {
        let mask = self.batches.len() - 1;
        &mut self.batches[id as usize & mask]
    }
}
