//! Debug instructions. Nothing here changes any other instruction, but for giving it a number.

mod arguments;
mod expression;
mod form;
mod place;
mod references;

use dagmir_mir::{self as mir, InstrId, Operand, Properties};
use rustc_hash::FxHashSet;

use crate::emission::reset;

#[derive(Default)]
pub(crate) struct State {
    /// Whether values name instructions rather than registers.
    uses_instr_refs: bool,
    /// The highest instruction number that has been handed out.
    last_number: u32,
    /// By block, whether it has a `DBG_INSTR_REF` that still names a register.
    has_open_refs: Vec<bool>,
    /// By position in the DAG, whether a value has its instruction.
    is_placed: Vec<bool>,
    /// Source orders, each with the first instruction that stands for it.
    anchors: Vec<(u32, InstrId)>,
    /// The orders that nodes have anchored: the highest, those that came rising, and the others.
    highest_anchored: u32,
    rising: Vec<u32>,
    stragglers: FxHashSet<u32>,
    /// The orders and positions of the values that follow no node directly.
    remaining: Vec<(u32, u32)>,
    operands: Vec<Operand>,
    expression: Vec<mir::ExpressionOp>,
}

impl State {
    pub(crate) fn reset(&mut self, function: &mir::Function) {
        self.uses_instr_refs = function.properties.contains(Properties::DEBUG_INSTR_REF);
        self.last_number = 0;
        let blocks = if self.uses_instr_refs { function.block_count() } else { 0 };
        reset(&mut self.has_open_refs, blocks);
    }

    fn is_anchored(&self, order: u32) -> bool {
        self.rising.binary_search(&order).is_ok() || self.stragglers.contains(&order)
    }

    #[inline]
    fn anchor(&mut self, order: u32) {
        if order > self.highest_anchored {
            self.highest_anchored = order;
            self.rising.push(order);
        } else {
            self.stragglers.insert(order);
        }
    }
}
