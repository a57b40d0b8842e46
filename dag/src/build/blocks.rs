//! A function's blocks and PHIs.

use dagmir_mir::{Probability, Successor, Type};

use super::{Block, BlockProgress, Builder, Value};
use crate::ErrorKind;
use crate::graph::PhiInput;

/// Blocks, and the values that depend on the way taken through them.
impl Builder<'_> {
    /// A new block. It gets its place in the layout when it first becomes the current block.
    pub fn block(&self) -> Block {
        let state = &mut *self.state.borrow_mut();
        state.blocks.push(BlockProgress::default());
        Block { tag: self.tag, id: state.graph.add_block() }
    }

    /// The block where the function starts.
    pub fn entry_block(&self) -> Block {
        Block { tag: self.tag, id: self.state.borrow().layout[0] }
    }

    /// The block that nodes go to. At first it is the entry.
    pub fn current_block(&self) -> Block {
        Block { tag: self.tag, id: self.state.borrow().current }
    }

    /// Whether a block has ever been the current one.
    pub fn is_placed(&self, block: Block) -> bool {
        block.tag == self.tag && self.state.borrow().blocks[block.id.index()].is_placed
    }

    /// Makes `block` the current block. A block that has no unconditional branch or return falls
    /// through to the next in the layout.
    #[track_caller]
    pub fn switch_to(&self, block: Block) {
        if self.is_own(block.tag, "block") {
            let state = &mut *self.state.borrow_mut();
            state.current = block.id;
            if !std::mem::replace(&mut state.blocks[block.id.index()].is_placed, true) {
                state.layout.push(block.id);
            }
        }
    }

    /// Lets data and other functions hold a block's address, which goes by this name as IR spells it.
    #[track_caller]
    pub fn export_block(&self, block: Block, name: &str) {
        if self.is_own(block.tag, "block") {
            let shell = &mut self.state.borrow_mut().graph.store.shell;
            shell[block.id].ir_address_taken = Some(shell.intern(name));
        }
    }

    /// Says that control never reaches the end of the current block.
    pub fn unreachable(&self) {
        let state = &mut *self.state.borrow_mut();
        state.blocks[state.current.index()].is_closed = true;
    }

    /// Says that the current block can go on to `to`, and perhaps how often it does. Branches and
    /// jump tables say the first by themselves.
    #[track_caller]
    pub fn successor(&self, to: Block, probability: Option<Probability>) {
        if self.is_own(to.tag, "block") {
            let state = &mut *self.state.borrow_mut();
            state.graph.shell_mut()[state.current]
                .successors
                .push(Successor { block: to.id, probability });
        }
    }

    /// A value of `block` that each of its predecessors has to [feed](Builder::feed).
    #[track_caller]
    pub fn phi(&self, block: Block, ty: Type) -> Value {
        let block = if self.is_own(block.tag, "block") { block } else { self.current_block() };
        let state = &mut *self.state.borrow_mut();
        let position = state.graph.phis.len();
        let id = state.graph.add_phi((block.id, self.place()), ty);
        state.phis.insert(id, position);
        Value { tag: self.tag, id }
    }

    /// Gives `phi` this value when control comes to its block from the current one.
    #[track_caller]
    pub fn feed(&self, phi: Value, value: Value) {
        let (Some(phi), Some(value)) = (self.own(phi), self.own(value)) else { return };
        let (place, state) = (self.place(), &mut *self.state.borrow_mut());
        let [wanted, found] = [phi, value].map(|id| state.graph.store[id].ty);
        let complaint = match state.phis.get(&phi) {
            Some(&phi) if wanted == found => {
                return state.graph.phis[phi].inputs.push(PhiInput {
                    value,
                    from: state.current,
                    place,
                });
            }
            Some(_) => format!("this PHI takes `{wanted}`, not `{found}`"),
            None => "only a PHI can be fed".into(),
        };
        state.fail(ErrorKind::BadPhi(complaint), place);
    }
}
