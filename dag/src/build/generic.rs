//! Short ways to add the generic nodes whose operands are more than values.

use dagmir_core::{Constant, Type};
use dagmir_mir::Probability;
use dagmir_mir::machine::Opcode;

use super::{Block, Builder, Input, Value};
use crate::Abi;

impl Builder<'_> {
    /// A `G_FCONSTANT`, which is a `float` or a `double` as its number is.
    #[track_caller]
    pub fn fconstant(&self, number: impl Into<Constant>) -> Value {
        let number = number.into();
        self.op(Opcode::G_FCONSTANT, number.ty(), self.immediate(number))
    }

    /// Ends the current block with a `G_BRCOND` on an `i1`, and a `G_BR`.
    #[track_caller]
    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        self.effect(Opcode::G_BRCOND, (condition, then));
        self.effect(Opcode::G_BR, otherwise);
    }

    /// Ends the current block, and the program, with an illegal instruction or a breakpoint.
    #[track_caller]
    pub fn trap(&self) {
        self.node(Opcode::G_TRAP, ()).add();
        self.unreachable();
    }

    /// [Traps](Builder::trap) if an `i1` is true, which is taken to be rare. What follows goes to a
    /// new block, so [feed](Builder::feed) a PHI only after this.
    #[track_caller]
    pub fn trap_if(&self, condition: Value) {
        let (from, rest) = (self.current_block(), self.block());
        let state = self.state.borrow();
        let known = state.trap;
        let (placed, is_editor) = (state.layout.len(), state.cursor.is_some());
        drop(state);
        if is_editor {
            return self.fail("an editor cannot end a block with `trap_if`");
        }
        let trap = known.map_or_else(|| self.block(), |known| known.0);
        self.successor(trap, Some(Probability(0)));
        self.successor(rest, Some(Probability::CERTAIN));
        self.branch(self.typed(Type::I1, condition.into(), "a condition"), trap, rest);
        let node = match known {
            Some((_, node)) => node,
            None => {
                self.switch_to(trap);
                let node = self.node(Opcode::G_TRAP, ()).add();
                self.unreachable();
                node.id
            }
        };
        self.switch_to(rest);
        let state = &mut *self.state.borrow_mut();
        state.trap = Some((trap, node));
        // A trap that several lines share belongs to none.
        let location = &mut state.graph.store.pools.nodes[node.index()].debug_location;
        location.take_if(|own| Some(*own) != state.location);
        // The rest falls through to what the block would have.
        let next =
            state.layout.iter().rposition(|&block| block == from.id).map_or(placed, |at| at + 1);
        state.layout[next..].rotate_left(placed - next);
    }

    /// Ends the current block by going to the case whose number an integer is, or else to `default`.
    /// Lowering chooses among jump tables, comparisons and bit tests.
    #[track_caller]
    pub fn switch(&self, on: Value, cases: &[(i64, Block)], default: Block) {
        let cases =
            Vec::from_iter(cases.iter().map(|&(number, to)| [Input::from(number), to.into()]));
        self.abi(Abi::Switch, None, (on, default, cases));
    }
}
