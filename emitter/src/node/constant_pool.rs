//! The constant pool, whose entries are made in the order of emission.

use dagmir_dag::ConstantId;
use dagmir_mir::{Constant, PoolEntry, PoolIndex};
use rustc_hash::FxHashMap;

use crate::emission::Emission;
use crate::small::reset;

/// The bytes of the largest constant that shares an entry with one of another type.
const LARGEST_SHARED: usize = 128;

#[derive(Default)]
pub(crate) struct ConstantPool {
    /// By constant.
    entry_of: Vec<Option<PoolIndex>>,
    /// The entries whose every byte is defined, which constants of other types can share.
    with_bytes: FxHashMap<Vec<u8>, Vec<PoolIndex>>,
}

impl ConstantPool {
    pub(crate) fn reset(&mut self, constants: usize) {
        reset(&mut self.entry_of, constants);
        self.with_bytes = FxHashMap::default();
    }
}

impl Emission<'_> {
    pub(crate) fn pool_entry(&mut self, id: ConstantId, alignment: u64) -> PoolIndex {
        let constant = &self.dag[id];
        // A target's own entry keeps the alignment that it was made with.
        let serves = |index: &PoolIndex| {
            !constant.is_target_specific()
                || self.out.constants[index.index()].alignment >= alignment
        };
        let known = self.buffers.pool.entry_of[id.index()].filter(serves);
        let index = known.unwrap_or_else(|| self.share_or_add(constant));
        self.buffers.pool.entry_of[id.index()].get_or_insert(index);
        let entry = &mut self.out.constants[index.index()];
        entry.alignment = entry.alignment.max(alignment);
        index
    }

    fn share_or_add(&mut self, constant: &Constant) -> PoolIndex {
        let entries = &mut self.out.constants;
        let new = PoolIndex::from_index(entries.len());
        let is_plain = constant.ty().element().scalar_bits().is_some_and(|bits| bits % 8 == 0);
        if let Some(bytes) =
            constant.bytes().filter(|bytes| is_plain && bytes.len() <= LARGEST_SHARED)
        {
            let alike = self.buffers.pool.with_bytes.entry(bytes.to_vec()).or_default();
            let has_other_type =
                |index: &&PoolIndex| entries[index.index()].constant.ty() != constant.ty();
            if let Some(&shared) = alike.iter().find(has_other_type) {
                return shared;
            }
            if !constant.has_undefined_lane() {
                alike.push(new);
            }
        }
        entries.push(PoolEntry { constant: constant.clone(), alignment: 1 });
        new
    }
}
