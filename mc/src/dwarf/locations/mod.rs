//! Finds where each variable is, at each instruction of final code.
//!
//! A debug instruction says where a value is at one point. From there the value is followed through
//! copies, spills and reloads, until its last holder is overwritten. At the start of a block, only
//! what every predecessor agrees on still holds; see [`State`]. So no pass has to keep locations up
//! to date, and one that is found here is right whatever the passes have done to the code.

mod formula;
mod holders;
mod lists;
mod notes;
mod state;
mod steps;

use std::collections::BTreeSet;

use dagmir_mir::{BlockFlags, Cfg};

pub(super) use lists::List;

use super::{Assembled, Debugging, Instance};
use crate::Encodings;
use lists::Recorder;
use state::{Meeting, State};
use steps::Program;

/// The facts that may be carried through the blocks of one function. Beyond that, each block starts
/// with none.
const MOST_WORK: usize = 1 << 22;

pub(super) fn find(
    code: Assembled<'_>,
    encodings: &Encodings,
    target: Debugging,
) -> Vec<(Instance, List)> {
    let program = Program::read(code, encodings, target);
    let mut recorder = Recorder::new(&program);
    if !program.steps.is_empty() {
        let mut entries = entry_states(&program);
        for &block in code.function.layout() {
            let mut state = entries[block.index()].take().unwrap_or_default();
            let mut has_changed = true;
            for step in program.steps_of(block) {
                if step.runs() && std::mem::take(&mut has_changed) {
                    recorder.note(step.offset, &state);
                }
                has_changed |= program.apply(step, &mut state);
                // A backtrace looks a caller up at the last byte of its call, when the callee has
                // long overwritten the registers.
                if step.is_call && step.offset + 1 < code.size {
                    recorder.note(step.offset + 1, &state);
                }
            }
        }
    }
    recorder.finish()
}

/// By block, what holds whenever it starts. A state only ever loses facts, so this ends.
fn entry_states(program: &Program<'_>) -> Vec<Option<State>> {
    let function = program.code.function;
    let (cfg, mut entries) = (Cfg::new(function), vec![None; function.block_count()]);
    let order = cfg.reverse_postorder();
    let mut pending = BTreeSet::from_iter(order.first().map(|entry| {
        entries[entry.index()] = Some(State::default());
        0
    }));
    let (mut next, mut work) = (0, 0);
    let (mut state, mut meeting) = (State::default(), Meeting::default());
    while let Some(&rank) = pending.range(next..).next().or(pending.first()) {
        pending.remove(&rank);
        next = rank + 1;
        let block = order[rank as usize];
        state.copy(entries[block.index()].as_ref().unwrap_or(&State::default()));
        let mut unwound = None;
        let can_unwind = function.landing_pads(block).next().is_some();
        for step in program.steps_of(block) {
            program.apply(step, &mut state);
            if step.is_call && can_unwind {
                unwound = Some(state.clone());
            }
        }
        let unwound = unwound.unwrap_or_default();
        work += state.fact_count() * function[block].successors.len();
        if work > MOST_WORK {
            return vec![None; entries.len()];
        }
        for to in function[block].successors.iter().map(|edge| edge.block) {
            let is_side_entry = function[to].flags.intersects(BlockFlags::SIDE_ENTRY);
            let arriving = if is_side_entry { &unwound } else { &state };
            let has_changed = match &mut entries[to.index()] {
                Some(known) => known.meet(arriving, &mut meeting),
                first => first.replace(arriving.clone()).is_none(),
            };
            pending.extend(cfg.rank(to).filter(|_| has_changed));
        }
    }
    entries
}
