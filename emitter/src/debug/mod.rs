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
    /// By block, how many of its `DBG_INSTR_REF`s still name a register.
    open_refs: Vec<u32>,
    /// Whether instructions have come or gone that those counts leave out.
    pub(crate) has_lost_count: bool,
    first_argument: Option<mir::Expression>,
    /// By position in the DAG, whether a value has its instruction.
    is_placed: Vec<bool>,
    /// Source orders, each with the instruction before the first that stands for it. Once the
    /// remaining values are placed, each has that first one instead.
    anchors: Vec<(u32, Option<InstrId>)>,
    /// The orders that nodes have anchored.
    anchored: Orders,
    /// The orders and positions of the values that follow no node directly.
    remaining: Vec<(u32, u32)>,
    operands: Vec<Operand>,
    expression: Vec<mir::ExpressionOp>,
}

impl State {
    pub(crate) fn reset(&mut self, function: &mir::Function) {
        self.uses_instr_refs = function.properties.contains(Properties::DEBUG_INSTR_REF);
        (self.last_number, self.first_argument, self.has_lost_count) = (0, None, false);
        let blocks = if self.uses_instr_refs { function.block_count() } else { 0 };
        reset(&mut self.open_refs, blocks);
    }
}

/// A set of source orders. It always has zero, which stands for no order.
#[derive(Default)]
struct Orders {
    /// A bit for each of the lowest, which are nearly all that real blocks have.
    low: [u64; 8],
    high: FxHashSet<u32>,
}

impl Orders {
    fn clear(&mut self) {
        self.low = [1, 0, 0, 0, 0, 0, 0, 0];
        if !self.high.is_empty() {
            self.high = FxHashSet::default();
        }
    }

    /// Says whether `order` is new, and adds it if it is `kept`.
    #[inline(always)]
    fn note(&mut self, order: u32, kept: bool) -> bool {
        let Some(word) = self.low.get_mut((order / u64::BITS) as usize) else {
            return if kept { self.high.insert(order) } else { !self.high.contains(&order) };
        };
        let is_new = *word >> (order % u64::BITS) & 1 == 0;
        *word |= u64::from(kept) << (order % u64::BITS);
        is_new
    }
}
