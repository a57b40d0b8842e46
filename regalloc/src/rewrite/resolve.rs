//! Works out the stores, copies and reloads that take a split register from piece to piece.
//!
//! Outside its assigned ranges, a value must be in its slot. Ranges that run into each other form a
//! *web*, which is entered by defs and reloads, and left at *exits*. The slot is right at every
//! exit if each exit stores, and also if each def that can reach one does. Each web takes the
//! cheaper way.

use dagmir_mir::machine::{Opcode, PhysReg};
use dagmir_mir::{Function, Instr, InstrId, Properties, VReg};
use rustc_hash::FxHashMap;

use crate::assign::{AssignedRange, Assignment, Home, Problem};
use crate::point::{self, Point, gap_after, gap_before, is_gap, number_of, output};
use crate::union_find::UnionFind;
use crate::{Template, ValueNumber};

pub(super) struct Move {
    pub(super) gap: Point,
    pub(super) reg: VReg,
    pub(super) kind: MoveKind,
}

pub(super) enum MoveKind {
    Store(PhysReg),
    Copy {
        from: PhysReg,
        to: PhysReg,
    },
    Load(PhysReg),
    /// The template still has the def of the instruction that it repeats.
    Remat(PhysReg, Box<(Template, Instr)>),
}

/// The moves in the order of their gaps, and the registers that need a slot.
pub(super) fn transitions(
    function: &Function,
    problem: &Problem<'_>,
    assignment: &Assignment,
) -> (Vec<Move>, Vec<VReg>) {
    let (mut moves, mut spilled) = (Vec::new(), Vec::new());
    for &reg in &assignment.split {
        let (first, remat_defs) = (moves.len(), problem.remat_defs(function, reg));
        let mut planner = Planner {
            function,
            problem,
            assignment,
            reg,
            remat_defs: &remat_defs,
            moves: &mut moves,
        };
        let webs = planner.follow_ranges();
        planner.place_stores(webs);
        let homes = &assignment.homes[problem.extent(reg).accesses.range()];
        let uses_slot = |one: &Move| matches!(one.kind, MoveKind::Store(_) | MoveKind::Load(_));
        if homes.contains(&Home::Folded) || moves[first..].iter().any(uses_slot) {
            spilled.push(reg);
        }
    }
    moves.sort_by_key(|one| one.gap);
    (moves, spilled)
}

struct Planner<'a> {
    function: &'a Function,
    problem: &'a Problem<'a>,
    assignment: &'a Assignment,
    reg: VReg,
    remat_defs: &'a [Option<InstrId>],
    moves: &'a mut Vec<Move>,
}

/// A store that might be made, with the part of a web that it belongs to.
struct Candidate {
    part: usize,
    gap: Point,
    from: PhysReg,
    value: ValueNumber,
}

#[derive(Default)]
struct Webs {
    parts: UnionFind,
    defs: Vec<Candidate>,
    exits: Vec<Candidate>,
}

impl Planner<'_> {
    fn add(&mut self, gap: Point, kind: MoveKind) {
        self.moves.push(Move { gap, reg: self.reg, kind });
    }

    /// Adds the copies and reloads, and finds the webs.
    fn follow_ranges(&mut self) -> Webs {
        let (problem, ranges) = (self.problem, self.assignment.ranges(self.reg));
        let (mut webs, mut at_bundle) = (Webs::default(), FxHashMap::default());
        let mut accesses =
            problem.accesses[problem.extent(self.reg).accesses.range()].iter().peekable();
        let (mut part, mut previous) = (0, None::<AssignedRange>);
        for (place, &range) in ranges.iter().enumerate() {
            let AssignedRange { span, home } = range;
            let adjacent = previous.replace(range).filter(|before| before.span.end == span.start);
            match adjacent.map(|before| before.home) {
                _ if !is_gap(span.start) => part = webs.parts.add(),
                Some(from) if from != home => {
                    self.add(span.start, MoveKind::Copy { from, to: home })
                }
                Some(_) => {}
                None => {
                    part = webs.parts.add();
                    self.bring_back(span.start, home);
                }
            }
            for (block, fragment) in problem.fragments(span) {
                if fragment.start == block.span.start {
                    part = *at_bundle.entry(block.bundle_in).or_insert_with(|| webs.parts.add());
                }
                while let Some(access) =
                    accesses.next_if(|access| output(access.number) < fragment.end)
                {
                    let is_made = problem.instrs()[access.number as usize]
                        .is_some_and(|id| self.function[id].opcode != Opcode::IMPLICIT_DEF);
                    if access.writes && is_made && output(access.number) >= fragment.start {
                        webs.defs.extend(self.candidate(
                            part,
                            gap_after(access.number),
                            home,
                            output(access.number),
                        ));
                    }
                }
                if fragment.end == block.span.end {
                    let shared = *at_bundle.entry(block.bundle_out).or_insert(part);
                    webs.parts.join(shared, part);
                }
            }
            let block = problem.block_at(span.end - 1);
            if span.end < block.span.end
                && ranges.get(place + 1).is_none_or(|next| next.span.start != span.end)
            {
                // A range that ends within an instruction only reads there, and can store before
                // it.
                let gap = if is_gap(span.end) { span.end } else { gap_before(number_of(span.end)) }
                    .min(block.tail);
                let from = point::find(ranges, gap - 1, |range| range.span)
                    .map_or(home, |range| range.home);
                webs.exits.extend(self.candidate(part, gap, from, span.end));
            }
        }
        webs
    }

    /// Nothing if the register is dead at `at`, or holds a value that can be rematerialised.
    fn candidate(&self, part: usize, gap: Point, from: PhysReg, at: Point) -> Option<Candidate> {
        let value = self
            .problem
            .value_at(self.reg, at)
            .filter(|&value| self.remat_defs[value as usize].is_none())?;
        Some(Candidate { part, gap, from, value })
    }

    fn bring_back(&mut self, gap: Point, home: PhysReg) {
        let remat_def =
            self.problem.value_at(self.reg, gap).and_then(|value| self.remat_defs[value as usize]);
        let remat = remat_def.and_then(|id| {
            Some((
                self.problem.registers.hooks.rematerialize(self.function, id)?,
                self.function[id],
            ))
        });
        self.add(
            gap,
            remat.map_or(MoveKind::Load(home), |remat| MoveKind::Remat(home, remat.into())),
        );
    }

    fn place_stores(&mut self, Webs { mut parts, mut defs, mut exits }: Webs) {
        let (problem, reg) = (self.problem, self.reg);
        let values = problem.live[reg].range.values();
        let (mut is_needed, mut pending) =
            (vec![false; values.len()], exits.iter().map(|exit| exit.value).collect::<Vec<_>>());
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut is_needed[value as usize], true) {
                pending.extend(problem.inputs_of(self.function, reg, values[value as usize]));
            }
        }
        defs.retain(|def| is_needed[def.value as usize]);
        // For each web, the price of storing at its defs and at its exits.
        let mut prices = FxHashMap::<usize, [f32; 2]>::default();
        for (way, candidates) in [&mut defs, &mut exits].into_iter().enumerate() {
            for candidate in candidates {
                candidate.part = parts.find(candidate.part);
                prices.entry(candidate.part).or_default()[way] +=
                    problem.block_at(candidate.gap).cost;
            }
        }
        // An exit may come too late for a landing pad, or between the two returns of a call.
        let is_forced = problem.reaches_side_entry(reg)
            || self.function.properties.contains(Properties::RETURNS_TWICE);
        let at_defs = |part| {
            let [defs, exits] = prices[&part];
            exits > 0.0 && (is_forced || defs <= exits)
        };
        let (defs, exits) = (
            defs.iter().filter(|def| at_defs(def.part)),
            exits.iter().filter(|exit| !at_defs(exit.part)),
        );
        defs.chain(exits).for_each(|store| self.add(store.gap, MoveKind::Store(store.from)));
    }
}
