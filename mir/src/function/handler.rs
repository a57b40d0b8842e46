//! What landing pads catch.

use super::{BlockFlags, BlockId, Function, InstrId, Symbol};
use crate::machine::OpcodeFlags;

dagmir_core::dense_id! {
    /// One of a function's [`Handler`]s.
    pub HandlerId
}

/// The exceptions for which the unwinder enters a landing pad.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Handler {
    /// The function that reads the actions for the unwinder. All of a function's pads have the same.
    pub personality: Symbol,
    /// They are tried in order.
    pub actions: Vec<Action>,
}

/// One reason to enter a landing pad. A type is a symbol that the personality understands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// The exception has this type, or with `None` any. The pad gets the number as its selector.
    /// Within a function, a number is positive and stands for one type.
    Catch(u16, Option<Symbol>),
    /// It has none of these types. The selector is negative.
    Filter(Vec<Symbol>),
    /// It is on its way to a caller. The selector is zero.
    Cleanup,
}

impl Function {
    /// Makes a block a landing pad.
    pub fn set_handler(&mut self, block: BlockId, handler: Handler) {
        let id = HandlerId::from_index(self.tables().handlers.insert_full(handler).0);
        self[block].handler = Some(id);
        self[block].flags |= BlockFlags::LANDING_PAD;
    }

    /// What a landing pad catches. LLVM's own MIR does not say.
    pub fn handler(&self, block: BlockId) -> Option<&Handler> {
        self.tables.handlers.get_index(self[block].handler?.index())
    }

    /// The successors of a block that are landing pads.
    #[inline]
    pub fn landing_pads(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let successors = self[block].successors.iter().map(|edge| edge.block);
        successors.filter(|&to| self[to].flags.contains(BlockFlags::LANDING_PAD))
    }

    /// The last call of a block, which is the one that unwinds to its landing pad.
    pub fn last_call(&self, block: BlockId) -> Option<InstrId> {
        let is_call = |&id: &InstrId| self.descriptor(id).flags().contains(OpcodeFlags::CALL);
        self.instrs_backwards(block).find(is_call)
    }
}
