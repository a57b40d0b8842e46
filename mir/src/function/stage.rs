//! How far a function has come on its way to machine code.

use std::fmt;

use super::{BlockFlags, Function, InstrFlags, InstrId, Operand, Properties};
use crate::machine::OpcodeFlags;

/// How far a function has come. Stages compare in the order in which it passes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Stage {
    /// It has generic instructions, or registers that have no class.
    Generic,
    /// It has the machine's instructions, in SSA form. Emission and selection leave it so.
    Selected,
    /// It has virtual registers, and is no longer in SSA form.
    OutOfSsa,
    /// It has only physical registers, and no prologue.
    Allocated,
    /// Its frame is laid out, and it has its prologue and epilogues.
    Framed,
}

/// A function was given to a pass that does not work on its [`Stage`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the function is {found}, and has to be {}", alternatives(.accepted))]
pub struct WrongStage {
    /// Where it is.
    pub found: Stage,
    /// What the pass takes.
    pub accepted: &'static [Stage],
}

fn alternatives(stages: &[Stage]) -> String {
    stages.iter().map(Stage::to_string).collect::<Vec<_>>().join(", or ")
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stage::Generic => "generic",
            Stage::Selected => "selected and in SSA form",
            Stage::OutOfSsa => "out of SSA form with virtual registers left",
            Stage::Allocated => "allocated with no prologue yet",
            Stage::Framed => "past the insertion of its prologue",
        })
    }
}

impl Function {
    /// How far it has come. MIR has no key for this, so it follows from the properties and the code.
    pub fn stage(&self) -> Stage {
        let has = |property| self.properties.contains(property);
        let (mut has_virtual, mut has_prologue) = (false, has(Properties::CALLEE_SAVED_CHOSEN));
        let lacks_classes = self.vregs.classes().contains(&None);
        for id in self.all_instrs().filter(|&id| !self[id].is_debug()) {
            let named = self.operands(id).iter().filter_map(Operand::as_reg);
            let mut virtuals = named.filter_map(|operand| operand.reg.virt());
            has_virtual = has_virtual || virtuals.clone().next().is_some();
            has_prologue |= self[id].flags.contains(InstrFlags::FRAME_SETUP);
            if self.is_generic(id)
                || lacks_classes && virtuals.any(|reg| self.vregs.class(reg).is_none())
            {
                return Stage::Generic;
            }
        }
        match (has_virtual, has(Properties::SSA)) {
            _ if has(Properties::FAILED_ISEL) => Stage::Generic,
            (true, true) => Stage::Selected,
            (true, false) => Stage::OutOfSsa,
            _ if has_prologue => Stage::Framed,
            // A file need not state `isSSA`, which then holds for want of any virtual register.
            (false, true) if !(has(Properties::NO_VREGS) && self.passes_physical_registers()) => {
                Stage::Selected
            }
            (false, _) => Stage::Allocated,
        }
    }

    /// Its stage, if that is one that a pass accepts.
    pub fn expect_stage(&self, accepted: &'static [Stage]) -> Result<Stage, WrongStage> {
        let found = self.stage();
        if accepted.contains(&found) { Ok(found) } else { Err(WrongStage { found, accepted }) }
    }

    /// Its first instruction that has a `G_*` opcode.
    pub fn first_generic_instr(&self) -> Option<InstrId> {
        self.all_instrs().find(|&id| self.is_generic(id))
    }

    fn is_generic(&self, id: InstrId) -> bool {
        self.descriptor(id).flags().contains(OpcodeFlags::GENERIC)
    }

    /// Whether values go from block to block in registers that SSA form would leave to allocation.
    fn passes_physical_registers(&self) -> bool {
        let blocks = self.layout().iter().skip(1).map(|&block| &self[block]);
        let entered = blocks.filter(|block| !block.flags.intersects(BlockFlags::SIDE_ENTRY));
        let mut live_ins = entered.flat_map(|block| &block.live_ins);
        live_ins.any(|live_in| !self.machine().is_uncopyable_register(live_in.reg))
    }
}
