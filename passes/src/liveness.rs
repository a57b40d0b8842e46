//! Which physical registers hold a value, found on demand from the end of a block.

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{BlockId, Function, InstrId, Operand, Position};

/// Questions that go backwards through a block share one walk over it. An answer may list a
/// register that is never read.
#[derive(Debug, Default)]
pub(crate) struct Liveness {
    /// The instruction before which `live` holds.
    reached: Option<InstrId>,
    live: Vec<PhysReg>,
}

impl Liveness {
    /// To be called before a question about a later place, or after removing an instruction that
    /// was asked about.
    pub(crate) fn forget(&mut self) {
        self.reached = None;
    }

    /// Takes the latest answer to hold before `id` too, or with `None` starts afresh.
    pub(crate) fn skip_back_to(&mut self, id: Option<InstrId>) {
        self.reached = id;
    }

    /// The registers that are live at a place in `block`.
    pub(crate) fn at(&mut self, function: &Function, block: BlockId, at: Position) -> &[PhysReg] {
        let goal = instr_after(function, at);
        self.reached =
            self.reached.filter(|&id| goal.is_some() && function[id].block() == Some(block));
        if self.reached.is_none() {
            let successors = function[block].successors.iter();
            self.live.clear();
            self.live
                .extend(successors.flat_map(|to| &function[to.block].live_ins).map(|it| it.reg));
            self.live.sort_unstable();
            self.live.dedup();
        }
        while self.reached != goal {
            let earlier = self.reached.map_or(function[block].last(), |id| function[id].previous());
            let Some(id) = earlier else { break };
            self.step_over(function, id);
            self.reached = earlier;
        }
        &self.live
    }

    fn step_over(&mut self, function: &Function, id: InstrId) {
        if function[id].is_debug() {
            return;
        }
        let (machine, operands) = (function.machine(), function.operands(id));
        for operand in operands {
            match operand.as_reg().filter(|it| it.is_def()).and_then(|def| def.reg.phys()) {
                Some(def) => self.live.retain(|&reg| !machine.is_sub_register_eq(def, reg)),
                None if operand.is_reg_mask() => {
                    self.live.retain(|&reg| !function.mask_clobbers(operand, reg));
                }
                None => {}
            }
        }
        let reads = operands.iter().filter_map(Operand::as_reg).filter(|it| it.reads());
        for reg in reads.filter_map(|it| it.reg.phys()) {
            if !self.live.contains(&reg) {
                self.live.push(reg);
            }
        }
    }
}

pub(crate) fn instr_after(function: &Function, position: Position) -> Option<InstrId> {
    match position {
        Position::Start(block) => function[block].first(),
        Position::End(_) => None,
        Position::Before(id) => Some(id),
        Position::After(id) => function[id].next(),
    }
}
