//! Sends a piece to memory, all but its accesses.
//!
//! Accesses that follow each other in a block, with no call between them, first try to share a
//! register. A lone one is dropped if it makes a value that can be rematerialised, folded if its
//! instruction can work on memory, and otherwise gets a register for just that instruction.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{InstrId, Run, StackSlot};

use super::{Assigner, Home, Piece, Stage};
use crate::point::{self, Span, input, output};
use crate::rewrite::fold;

/// Keeps a group of accesses that fails from being formed again and again.
const LAST_GROUPED_GENERATION: u8 = 5;

impl Assigner<'_> {
    pub(super) fn spill(&mut self, piece: &Piece) {
        let problem = self.problem;
        let remat_defs = problem.remat_defs(self.function, piece.reg);
        let (spans, accesses) = (self.spans(piece).to_vec(), self.accesses(piece).to_vec());
        let span_of = |access| {
            point::find(&spans, problem.moment(access), |&span| span).copied().unwrap_or_default()
        };
        let number = |access: u32| problem.accesses[access as usize].number;
        let is_close = |&a: &u32, &b: &u32| {
            let between = Span::new(output(number(a)), input(number(b)));
            between.end < span_of(a).end.min(problem.block_at(between.start).span.end)
                && problem.masks_in(between) == 0
        };
        let is_one_group = accesses.chunk_by(is_close).nth(1).is_none() && spans.len() == 1 && {
            let whole = accesses.first().zip(accesses.last());
            whole.is_some_and(|(&first, &last)| {
                problem.footprint(first).start <= spans[0].start
                    && spans[0].end <= problem.footprint(last).end
            })
        };
        let may_group = !is_one_group && piece.generation <= LAST_GROUPED_GENERATION;
        let are_terminators = |a: u32, b: u32| {
            problem.footprint(a) == problem.footprint(b) && span_of(a) == span_of(b)
        };
        let mut done = piece.accesses.range().start;
        for group in
            accesses.chunk_by(|a, b| are_terminators(*a, *b) || may_group && is_close(a, b))
        {
            let members = Run::new(done..done + group.len());
            done += group.len();
            let (first, last) = (group[0], group[group.len() - 1]);
            if let [access] = *group
                && let Some(home) = self.without_register(piece, access, &remat_defs)
            {
                self.homes[access as usize] = home;
                continue;
            }
            let own = span_of(first);
            let mut span =
                Span::new(problem.footprint(first).start, problem.footprint(last).end).meet(own);
            // A register that is only read is free for the result, unless the value is wanted next.
            let next = accesses.get(done - piece.accesses.range().start);
            let is_wanted = span.end == own.end
                || next.is_some_and(|&next| problem.footprint(next).start == span.end);
            let after = Span::new(output(number(last)), span.end);
            let is_exposed = problem.masks_in(after) != 0
                || input(number(last)) > problem.block_at(after.start).tail;
            let only_reads = !problem.accesses[last as usize].writes;
            if only_reads && (!is_wanted || is_exposed) {
                span.end = after.start;
            }
            let stage = match () {
                () if first != last && !are_terminators(first, last) => Stage::Fresh,
                () if only_reads && span.end > after.start => Stage::Lingering,
                () => Stage::Minimal,
            };
            let spans = Run::append(&mut self.spans, [span]);
            let id = self.add_piece(piece.reg, spans, members, stage, piece.generation + 1);
            self.enqueue(id);
        }
    }

    fn without_register(
        &mut self,
        piece: &Piece,
        access: u32,
        remat_defs: &[Option<InstrId>],
    ) -> Option<Home> {
        let (problem, function) = (self.problem, self.function);
        let own = problem.accesses[access as usize];
        let id = problem.instrs()[own.number as usize]?;
        let remat_def =
            |at| problem.value_at(piece.reg, at).and_then(|value| remat_defs[value as usize]);
        if own.writes
            && (remat_def(output(own.number)).is_some()
                || function[id].opcode == Opcode::IMPLICIT_DEF)
        {
            return Some(Home::Dropped);
        }
        // A constant stays recognisable, and a dead def needs no store.
        let is_apart = own.reads && remat_def(input(own.number)).is_some()
            || own.writes
                && (own.is_last || problem.registers.hooks.rematerialize(function, id).is_some());
        if is_apart || self.is_folded[own.number as usize] {
            return None;
        }
        fold(function, problem.registers, id, piece.reg, StackSlot::from_index(0))?;
        self.is_folded[own.number as usize] = true;
        Some(Home::Folded)
    }
}
