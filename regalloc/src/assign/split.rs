//! Splits a piece in two: the region that gains most from some register, and the remainder.

use dagmir_mir::Run;
use smallvec::SmallVec;

use super::choose::Hints;
use super::region::{End, Region, Stretch};
use super::{Assigner, Piece, Stage};
use crate::point::{Point, Span};

/// Further splits gain little, and a limit bounds the work.
const MOST_GENERATIONS: u8 = 4;
/// How many blocks splitting may look at for each instruction of the function. After that, long
/// pieces go straight to memory, or `n` values that cross `n` blocks would take quadratic time.
pub(super) const EFFORT: usize = 64;

impl Assigner<'_> {
    /// Returns whether any register was worth it.
    pub(super) fn split_around_interference(&mut self, piece: &Piece, hints: &Hints) -> bool {
        let blocks: usize =
            self.spans(piece).iter().map(|&span| self.problem.blocks_in(span).len()).sum();
        if piece.generation >= MOST_GENERATIONS || blocks > self.effort.max(EFFORT) {
            return false;
        }
        self.effort = self.effort.saturating_sub(blocks);
        let mut region = std::mem::take(&mut self.region);
        self.describe(piece, &mut region);
        let (problem, function, matrix) = (self.problem, self.function, &self.matrix);
        let freedom = |reg| {
            let (cells, is_exposed) =
                (problem.registers.cells.of(reg), problem.clobbers(function, piece.masks, reg));
            move |span: Span| {
                cells.iter().all(|&cell| matrix.is_free(cell, span))
                    && !(is_exposed && problem.clobbers(function, problem.masks_in(span), reg))
            }
        };
        let hinted = hints.iter().map(|&(reg, _)| reg);
        let others = problem
            .registers
            .order(piece.class)
            .iter()
            .copied()
            .filter(|&reg| !hinted.clone().any(|hint| hint == reg));
        let (mut best, mut most, mut tried) = (None, 0.0, SmallVec::<[u64; 16]>::new());
        for reg in hinted.clone().chain(others) {
            // Registers that are free next to the same accesses seldom differ in their regions.
            let outline = region.survey(&freedom(reg));
            if tried.contains(&outline) {
                continue;
            }
            tried.push(outline);
            let gain = region.solve(&freedom(reg));
            if gain > most {
                (best, most) = (Some(reg), gain);
            }
        }
        let kept = best.map(|reg| {
            region.survey(&freedom(reg));
            region.solve(&freedom(reg));
            (reg, spans_of(&region))
        });
        self.region = region;
        let Some((home, inside)) = kept.filter(|(_, inside)| !inside.is_empty()) else {
            return false;
        };

        let outside = subtract(self.spans(piece), &inside);
        let is_inside = |&access: &u32| {
            crate::point::find(&inside, problem.moment(access), |&span| span).is_some()
        };
        let (within, without): (Vec<u32>, Vec<u32>) =
            self.accesses(piece).iter().copied().partition(is_inside);
        let mut add = |spans: Vec<Span>, accesses: Vec<u32>, stage| {
            let (spans, accesses) =
                (Run::append(&mut self.spans, spans), Run::append(&mut self.members, accesses));
            (!spans.is_empty())
                .then(|| self.add_piece(piece.reg, spans, accesses, stage, piece.generation + 1))
        };
        let (inside, outside) =
            (add(inside, within, Stage::Fresh), add(outside, without, Stage::Remainder));
        inside.into_iter().for_each(|id| self.occupy(id, home));
        outside.into_iter().for_each(|id| self.enqueue(id));
        true
    }

    /// Cuts the piece into stretches at its accesses and at the ends of blocks.
    fn describe(&self, piece: &Piece, region: &mut Region) {
        let problem = self.problem;
        region.clear(2 * self.function.block_count());
        region.store_cost = if problem.extent(piece.reg).is_constant { 0.0 } else { 1.0 };
        let mut accesses = self.accesses(piece).iter().copied().peekable();
        let has_sibling_at =
            |point: Point| piece.generation > 0 && self.sibling_at(piece, point).is_some();
        for (block, fragment) in self.spans(piece).iter().flat_map(|&span| problem.fragments(span))
        {
            let is_live_out = fragment.end == block.span.end;
            let last_gap = if is_live_out {
                problem.last_gap(self.function, block, piece.reg)
            } else {
                fragment.end
            };
            let stubs = [
                Span::new(fragment.start, block.head),
                Span::new(last_gap.max(fragment.start), fragment.end),
            ];
            let mut from = match fragment.start {
                start if start == block.span.start => {
                    Some((region.bundle(block.bundle_in), start, false))
                }
                start if crate::point::is_gap(start) && has_sibling_at(start - 1) => {
                    Some((End::Anchor, start, true))
                }
                _ => None,
            };
            let reach = |region: &mut Region, from: Option<(End, Point, bool)>, end, to| {
                let Some((first, start, starts_dirty)) = from else { return };
                let (span, ends) = (Span::new(start, to), [first, end]);
                region.stretches.push(Stretch {
                    span,
                    ends,
                    stubs,
                    cost: block.cost,
                    starts_dirty,
                });
            };
            while let Some(access) =
                accesses.next_if(|&access| problem.moment(access) < fragment.end)
            {
                let footprint = problem.footprint(access).meet(fragment);
                reach(region, from, End::Anchor, footprint.end);
                from =
                    Some((End::Anchor, footprint.start, problem.accesses[access as usize].writes));
            }
            if is_live_out {
                let end = region.bundle(block.bundle_out);
                // Even a tail that only a reload starts has to be decided with its bundle.
                reach(
                    region,
                    from.or(Some((End::Anchor, stubs[1].start, false))),
                    end,
                    fragment.end,
                );
            } else if crate::point::is_gap(fragment.end) && has_sibling_at(fragment.end) {
                reach(region, from, End::Anchor, fragment.end);
            } else if matches!(from, Some((End::Bundle(_), ..))) {
                // The head of the block has to be decided with its bundle too.
                reach(region, from, End::Memory, fragment.end);
            }
        }
        region.connect();
    }
}

/// What the register holds in the region's last solution. The tail of a block goes with its bundle,
/// whatever accesses it has, since no move can stand inside it.
fn spans_of(region: &Region) -> Vec<Span> {
    let (mut held, mut tails) = (Vec::new(), Vec::new());
    for (at, stretch) in region.stretches.iter().enumerate() {
        held.extend(region.holds(at).then_some(stretch.span));
        for (side, &end) in
            stretch.ends.iter().enumerate().filter(|(_, end)| matches!(end, End::Bundle(_)))
        {
            if region.is_in_register(end) {
                held.push(stretch.stubs[side]);
            } else if side == 1 {
                tails.push(stretch.stubs[side]);
            }
        }
    }
    held.sort_unstable();
    held.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        kept.end = if joins { kept.end.max(next.end) } else { kept.end };
        joins
    });
    subtract(&held, &tails)
}

/// Both lists are ordered and disjoint.
fn subtract(all: &[Span], holes: &[Span]) -> Vec<Span> {
    let (mut rest, mut holes) = (Vec::new(), holes);
    for &Span { mut start, end } in all {
        holes = &holes[holes.iter().take_while(|hole| hole.end <= start).count()..];
        for hole in holes.iter().take_while(|hole| hole.start < end) {
            rest.push(Span::new(start, hole.start));
            start = hole.end;
        }
        rest.push(Span::new(start, end));
    }
    rest.retain(|span| !span.is_empty());
    rest
}
