//! Debug instructions. Nothing here changes any other instruction, but for giving it a number.

mod arguments;
mod expression;
mod form;
mod place;
mod references;

use dagmir_mir::{self as mir, InstrId, Operand, Properties};
use rustc_hash::FxHashMap;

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
    /// For each source order, the last DAG in which a node anchored it.
    anchored_in: FxHashMap<u32, u64>,
    /// Counts DAGs, so that `anchored_in` need not be emptied between them.
    serial: u64,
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
}
