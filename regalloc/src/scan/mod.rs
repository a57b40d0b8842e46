//! The allocator that nearly all functions get: one scan over SSA form, with no live intervals.
//!
//! | Phase | Direction | Finds |
//! |---|---|---|
//! | [`flow`], [`gather`] | forwards | Blocks, values and steps, in flat tables |
//! | [`next_use`] | backwards | How far each value is from its next use, and which register it would like |
//! | [`assign`] | forwards | A register for each operand, and the copies, stores and reloads within blocks |
//! | [`edges`], [`slots`] | | Those between blocks, and the slots |
//! | [`rewrite`] | backwards | Nothing: it changes the function |
//!
//! Spilling is by Belady's rule, extended to a whole graph as by Braun and Hack (2009). Registers
//! are chosen by preference in the same walk.
//!
//! Each phase before the last may give up. The function is then still in SSA form, computes what it
//! did, and goes to the greedy allocator.

mod assign;
mod code;
mod edges;
mod flow;
mod gather;
mod next_use;
mod pregs;
mod rewrite;
mod slots;

use dagmir_mir::{Cfg, Function, Properties};

use crate::lower::empty_unreachable_blocks;
use crate::registers::{MOST_SUPPLIES, Registers};
use crate::rewrite::{SlotPool, operands};
use code::{Code, ValueId};
use pregs::RegFile;
use rewrite::Rewriter;

/// The tables, which live on between functions.
#[derive(Default)]
pub(crate) struct Scan {
    files: Vec<RegFile>,
    code: Code,
    gathering: gather::Buffers,
    live: Vec<(ValueId, u32)>,
    candidates: Vec<assign::Candidate>,
}

impl Scan {
    pub(crate) fn allocate(
        &mut self,
        function: &mut Function,
        registers: &Registers<'_>,
    ) -> Option<()> {
        if function.properties.contains(Properties::RETURNS_TWICE) || function.layout().is_empty() {
            return None;
        }
        let known = self.files.iter().position(|file| file.supply == registers.supply);
        let place = known.unwrap_or_else(|| {
            self.files.truncate(MOST_SUPPLIES - 1);
            self.files.insert(0, RegFile::new(registers, function.subtarget()));
            0
        });
        let (file, code, cfg) = (&mut self.files[place], &mut self.code, Cfg::new(function));
        code.clear();
        flow::outline(code, function, &cfg)?;
        let adjusts_stack = gather::gather(function, registers, file, code, &mut self.gathering)?;
        next_use::measure(code, &mut self.live)?;
        let paid = assign::assign(function, registers, file, code, &mut self.candidates)?;
        edges::find_moves(code)?;
        let mut pool = SlotPool::default();
        slots::give_slots(code, function, registers, file, &mut pool);
        edges::find_needed_pregs(code);
        edges::choose_sites(code, function, registers.hooks)?;

        empty_unreachable_blocks(function, &cfg);
        let (mut needless, scratch) = (std::mem::take(&mut code.needless), Vec::new());
        Rewriter { function, registers, file, code, needless: &mut needless, pool, paid, scratch }
            .run();
        code.needless = needless;
        operands::forget_virtual_registers(function);
        function.properties = (function.properties - Properties::SSA) | Properties::NO_PHIS;
        if adjusts_stack {
            function.properties |= Properties::ADJUSTS_STACK;
        }
        Some(())
    }
}
