//! The allocator that nearly all functions get: one scan over SSA form, with no live intervals.
//!
//! | Phase | Direction | Finds |
//! |---|---|---|
//! | [`flow`], [`gather`] | forwards | Blocks, values and steps, in flat tables |
//! | [`next_use`] | backwards | How far each value is from its next use, and which home it would like |
//! | [`assign`] | forwards | A home for each operand, and the copies, stores and reloads within blocks |
//! | [`edges`], [`slots`] | | Those between blocks, and the slots |
//! | [`rewrite`] | backwards | Nothing: it changes the function |
//!
//! Each phase before the last may give up. The function is then still in SSA form, computes what it
//! did, and goes to the greedy allocator.

mod assign;
mod code;
mod edges;
mod flow;
mod gather;
mod homes;
mod next_use;
mod rewrite;
mod slots;

use dagmir_mir::{Cfg, Function, Properties};

use crate::lower::empty_unreachable_blocks;
use crate::registers::{MOST_SUPPLIES, Registers};
use crate::rewrite::{SlotPool, operands};
use code::{Code, ValueId};
use homes::Homes;
use rewrite::Rewriter;

/// The tables, which live on between functions.
#[derive(Default)]
pub(crate) struct Scan {
    homes: Vec<Homes>,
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
        let known = self.homes.iter().position(|homes| homes.supply == registers.supply);
        let place = known.unwrap_or_else(|| {
            self.homes.truncate(MOST_SUPPLIES - 1);
            self.homes.insert(0, Homes::new(registers, function.subtarget()));
            0
        });
        let (homes, code, cfg) = (&mut self.homes[place], &mut self.code, Cfg::new(function));
        code.clear();
        flow::outline(code, function, &cfg)?;
        let adjusts_stack = gather::gather(function, registers, homes, code, &mut self.gathering)?;
        next_use::measure(code, &mut self.live)?;
        let paid = assign::assign(function, registers, homes, code, &mut self.candidates)?;
        edges::find_moves(code)?;
        let mut pool = SlotPool::default();
        slots::give_slots(code, function, registers, homes, &mut pool);
        edges::find_needed_homes(code);
        edges::choose_sites(code, function, registers.hooks)?;

        empty_unreachable_blocks(function, &cfg);
        let (mut needless, scratch) = (std::mem::take(&mut code.needless), Vec::new());
        Rewriter { function, registers, homes, code, needless: &mut needless, pool, paid, scratch }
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
