//! Memory operands.

use super::Writer;
use crate::{AtomicOrdering, MemFlags, MemOperand, Pointer, Run};

impl Writer<'_> {
    /// Writes ` :: (access), (access)`, unless there are none.
    #[inline]
    pub fn memory(&mut self, accesses: Run) -> &mut Self {
        if accesses.is_empty() {
            return self;
        }
        let accesses = self.function.memory(accesses);
        self.text(" :: ").list(accesses, Self::access)
    }

    fn access(&mut self, access: &MemOperand) -> &mut Self {
        let direction = access.flags & (MemFlags::LOAD | MemFlags::STORE);
        self.text("(");
        self.words((access.flags - direction).words());
        if let Some(flags) = access.target_flags {
            self.symbol(flags).text(" ");
        }
        self.words(direction.words());
        if let Some(scope) = access.sync_scope {
            self.text("syncscope(").symbol(scope).text(") ");
        }
        for ordering in [access.ordering, access.failure_ordering].into_iter().flatten() {
            self.text(AtomicOrdering::WORDS[ordering as usize].1).text(" ");
        }
        match access.ty {
            Some(ty) => self.text("(").display(ty).text(")"),
            None => self.text("unknown-size"),
        };
        let preposition = match direction {
            MemFlags::LOAD => " from ",
            MemFlags::STORE => " into ",
            _ => " on ",
        };
        match access.pointer {
            Pointer::Stack(slot) => self.text(preposition).stack_slot(slot),
            Pointer::Region(region) => {
                self.text(preposition).text(crate::Region::WORDS[region as usize].1)
            }
            Pointer::Named(name) => self.text(preposition).symbol(name),
            Pointer::Unknown if access.offset != 0 => {
                self.text(preposition).text("unknown-address")
            }
            Pointer::Unknown => self,
        };
        self.offset(access.offset);
        for (key, bytes) in [(", align ", access.align), (", basealign ", access.base_align)] {
            if let Some(bytes) = bytes {
                self.text(key).number(bytes);
            }
        }
        for (kind, node) in MemOperand::METADATA_KINDS.into_iter().zip(access.metadata) {
            if let Some(node) = node {
                self.text(", ").text(kind).text(" ").metadata(node);
            }
        }
        if access.address_space != 0 {
            self.text(", addrspace ").number(access.address_space);
        }
        self.text(")")
    }
}
