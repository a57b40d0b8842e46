//! Debug instructions. Nothing here changes any other instruction, but for giving it a number.

mod anchors;
mod arguments;
mod dbg_instr_ref;
mod dbg_value;
mod expression;
mod place;

use dagmir_mir::{self as mir, Operand, Position, Properties};

use crate::small::reset;

#[derive(Default)]
pub(crate) struct State {
    /// Whether values name instructions rather than registers.
    uses_instr_refs: bool,
    /// The highest instruction number that has been handed out.
    last_number: u32,
    /// By block, how many of its `DBG_INSTR_REF`s still name a register, and the newest of those.
    open_refs: Vec<(u32, Option<mir::InstrId>)>,
    /// Whether instructions have come or gone that those counts leave out.
    pub(crate) has_lost_count: bool,
    first_argument: Option<mir::Expression>,
    /// By position in the DAG, whether a value has its instruction.
    is_placed: Vec<bool>,
    anchors: anchors::Anchors,
    /// The values that follow no node directly: the order, the position in the DAG and the place.
    remaining: Vec<(u32, u32, Position)>,
    /// By virtual register, what it refers to, once it has been traced.
    references: Vec<Option<Option<dbg_instr_ref::Reference>>>,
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
