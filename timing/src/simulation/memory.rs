//! The order among loads and stores.
//!
//! No two accesses are taken to alias. So loads pass anything but a barrier, and a store only waits
//! until the store and the run of loads before it have issued. A barrier is waited for to its end.

use super::waits::{WaitList, Waits};
use super::{Cycle, Seq};
use crate::OperationFlags as Flags;

/// A store, a barrier, or a run of loads. They are numbered from 1.
pub(super) type MemoryGroupId = u32;

#[derive(Clone, Copy, Default)]
struct MemoryGroup {
    id: MemoryGroupId,
    unissued: u32,
    /// When its issued members will all have finished.
    end: Cycle,
    /// A delay of 1 stands for waiting to the end.
    waiters: WaitList,
}

pub(super) struct Memory {
    /// A ring. Every group after an unfinished one is in the reorder buffer.
    groups: Vec<MemoryGroup>,
    newest: MemoryGroupId,
    last_load: MemoryGroupId,
    last_store: MemoryGroupId,
    load_barrier: MemoryGroupId,
    store_barrier: MemoryGroupId,
}

/// What an access must wait for.
pub(super) struct Admission {
    pub(super) group: MemoryGroupId,
    /// How many groups will wake it.
    pub(super) waits: u32,
    pub(super) not_before: Cycle,
}

impl Memory {
    /// `ring` is a power of two, above the number of operations in flight.
    pub(super) fn new(ring: usize) -> Memory {
        let groups = vec![MemoryGroup::default(); ring];
        Memory { groups, newest: 0, last_load: 0, last_store: 0, load_barrier: 0, store_barrier: 0 }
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
        let mut admission = Admission { group: self.last_load, waits: 0, not_before: 0 };
        for (id, to_end) in earlier {
            match self.find(id) {
                Some(group) if group.unissued > 0 => {
                    waits.push(&mut group.waiters, seq, to_end.into());
                    admission.waits += 1;
                }
                Some(group) if to_end => admission.not_before = group.end,
                _ => {}
            }
        }

        let may_join = is_plain_load && self.last_load > self.last_store.max(self.load_barrier);
        if may_join && let Some(run) = self.find(self.last_load).filter(|run| run.unissued > 0) {
            run.unissued += 1;
        } else {
            admission.group = self.open_group(flags);
        }
        admission
    }

    fn open_group(&mut self, flags: Flags) -> MemoryGroupId {
        self.newest += 1;
        let id = self.newest;
        *self.place_of(id) = MemoryGroup { id, unissued: 1, ..MemoryGroup::default() };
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

    /// Notes that a member has issued. If it was the last, gives the group's waiters and its end.
    #[inline]
    pub(super) fn issue(&mut self, id: MemoryGroupId, end: Cycle) -> Option<(WaitList, Cycle)> {
        let group = self.place_of(id);
        group.unissued -= 1;
        group.end = group.end.max(end);
        (group.unissued == 0).then(|| (std::mem::take(&mut group.waiters), group.end))
    }

    #[inline]
    fn find(&mut self, id: MemoryGroupId) -> Option<&mut MemoryGroup> {
        Some(self.place_of(id)).filter(|group| id != 0 && group.id == id)
    }

    #[inline]
    fn place_of(&mut self, id: MemoryGroupId) -> &mut MemoryGroup {
        let mask = self.groups.len() - 1;
        &mut self.groups[id as usize & mask]
    }
}
