//! All that assignment needs to know about a function, in dense tables.

use std::cell::OnceCell;
use std::sync::Arc;

use dagmir_mir::machine::{Opcode, PhysReg, SubRegIndex};
use dagmir_mir::{BlockFlags, Function, InstrId, Operand, Run, VReg};
use smallvec::SmallVec;

use super::blocks::{Block, blocks};
use crate::liveness::{Flow, Occurrence, Occurrences, position_of};
use crate::lower::class_of;
use crate::point::{self, Point, Span, gap_after, input, number_of, output};
use crate::registers::{Cell, Registers};
use crate::{Error, InstrPosition, LiveIntervals, Segment, ValueDef, ValueNumber};

/// A set of the function's register masks. The last bit stands for all that have none of their own.
pub(super) type Masks = u32;

/// Beyond this many calls, it is quicker to look for each mask.
const MOST_CALLS_PASSED: usize = 32;

/// For each value of a register, the instruction that can make it again.
pub(crate) type RematDefs = SmallVec<[Option<InstrId>; 4]>;

/// All that one instruction does with one virtual register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub(crate) number: u32,
    pub(crate) reads: bool,
    pub(crate) writes: bool,
    /// Whether the register is dead afterwards.
    pub(crate) is_last: bool,
    pub(super) sub: Option<SubRegIndex>,
    /// The other side, if the instruction is a copy.
    pub(super) partner: CopyPartner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CopyPartner {
    None,
    Physical(PhysReg),
    Access(u32),
}

/// A virtual register's share of the tables.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    pub(crate) spans: Run,
    pub(crate) accesses: Run,
    /// It has one value, which can be rematerialised.
    pub(super) is_constant: bool,
    /// It cannot be stored: its class has no store, or there is no room for one after a def.
    pub(super) is_pinned: bool,
}

pub(crate) struct Problem<'a> {
    pub(crate) registers: &'a Registers<'a>,
    pub(crate) live: LiveIntervals,
    pub(crate) flow: Arc<Flow>,
    pub(crate) blocks: Vec<Block>,
    /// For each number, the place of its block in `blocks`.
    places: Vec<u32>,
    extents: Vec<Extent>,
    pub(crate) spans: Vec<Span>,
    pub(crate) accesses: Vec<Access>,
    /// Where the function itself uses physical registers.
    pub(super) fixed: Vec<(Cell, Span)>,
    /// The moment and the mask of each call, and a last entry that is past the end.
    calls: Vec<(Point, Masks)>,
    /// For each number, how many calls come before it.
    calls_before: Vec<u32>,
    masks: Vec<Operand>,
    /// The calls again, by mask and then by moment, once a span has had many.
    calls_by_mask: OnceCell<Vec<(Masks, Point)>>,
    /// Where the blocks start that are entered from the middle of another.
    side_entries: Vec<Point>,
}

impl<'a> Problem<'a> {
    pub(crate) fn new(
        function: &Function,
        registers: &'a Registers<'a>,
        flow: Arc<Flow>,
    ) -> Result<Problem<'a>, Error> {
        let (live, occurrences) =
            LiveIntervals::with_occurrences(function, flow.clone(), |_| true)?;
        let blocks = blocks(function, &flow, live.indexes());
        let length = |block: &Block| number_of(block.span.end - block.span.start) as usize;
        let places = blocks
            .iter()
            .zip(0..)
            .flat_map(|(block, place)| std::iter::repeat_n(place, length(block)))
            .collect();
        let side_entries = blocks
            .iter()
            .filter(|block| block.is_side_entry)
            .map(|block| block.span.start)
            .collect();
        let mut problem = Problem {
            registers,
            live,
            flow,
            blocks,
            places,
            extents: Vec::with_capacity(function.vregs.len()),
            spans: Vec::with_capacity(occurrences.len() / 2),
            accesses: Vec::with_capacity(occurrences.len()),
            fixed: Vec::new(),
            calls: Vec::new(),
            calls_before: Vec::new(),
            masks: Vec::new(),
            calls_by_mask: OnceCell::new(),
            side_entries,
        };
        let partners = problem.scan_instrs(function);
        problem.add_registers(function, &occurrences, partners);
        Ok(problem)
    }

    /// Finds the fixed spans and the calls. Returns the copies, with their physical sides.
    fn scan_instrs(&mut self, function: &Function) -> Vec<Option<CopyPartner>> {
        let Problem { registers, live, blocks, fixed, calls, masks, .. } = self;
        let (machine, instrs) = (registers.machine, live.indexes().numbered_instrs());
        let mut partners = vec![None; instrs.len()];
        let units = |reg| {
            let with_cell = machine
                .units(reg)
                .iter()
                .filter_map(|&unit| Some((unit, registers.cells.of_unit(unit)?)));
            with_cell.filter(|&(_, cell)| !registers.is_reserved(cell))
        };
        // The units that are needed further down, with the point up to which.
        let mut open = Vec::new();
        for block in blocks.iter().rev() {
            let successors = function[block.id].successors.iter().map(|edge| &function[edge.block]);
            // What the unwinder writes is lost at the block's last call, which may unwind.
            let mut pads =
                Some(successors.clone().filter(|to| to.flags.contains(BlockFlags::LANDING_PAD)));
            let needed = successors
                .filter(|to| !to.flags.contains(BlockFlags::LANDING_PAD))
                .flat_map(|to| &to.live_ins);
            open.extend(
                needed.flat_map(|live_in| units(live_in.reg)).map(|unit| (unit, block.span.end)),
            );
            for number in (number_of(block.span.start)..number_of(block.span.end)).rev() {
                let Some(id) = instrs[number as usize] else { continue };
                let (operands, before) = (function.operands(id), open.len());
                let mut ended = SmallVec::<[_; 8]>::new();
                if function[id].opcode == Opcode::COPY {
                    let physical =
                        operands.iter().take(2).find_map(|operand| operand.as_reg()?.reg.phys());
                    partners[number as usize] =
                        Some(physical.map_or(CopyPartner::None, CopyPartner::Physical));
                }
                for operand in operands {
                    if operand.is_reg_mask() {
                        let is_same = |mask: &Operand| match (*mask, *operand) {
                            (Operand::CustomRegMask(one), Operand::CustomRegMask(other)) => {
                                function.registers(one) == function.registers(other)
                            }
                            _ => mask == operand,
                        };
                        let known = masks.iter().position(is_same).unwrap_or(masks.len());
                        masks.extend((known == masks.len()).then_some(*operand));
                        calls.push((output(number), mask_bit(known)));
                        let written = pads.take().into_iter().flatten().flat_map(|to| &to.live_ins);
                        let span = Span::new(output(number), gap_after(number));
                        fixed.extend(
                            written.flat_map(|it| units(it.reg)).map(|(_, cell)| (cell, span)),
                        );
                    }
                    let Some((operand, reg)) =
                        operand.as_reg().and_then(|o| Some((o, o.reg.phys()?)))
                    else {
                        continue;
                    };
                    let at = input(number) + position_of(operands, operand) as u32;
                    for unit @ (_, cell) in units(reg) {
                        if operand.is_def() {
                            let needed = open[..before].iter().filter(|(other, _)| *other == unit);
                            let end =
                                needed.map(|&(_, end)| end).max().unwrap_or(gap_after(number));
                            fixed.push((cell, Span::new(at, end)));
                            ended.push(unit);
                        } else if operand.reads() {
                            open.push((unit, at));
                        }
                    }
                }
                if !ended.is_empty() {
                    open.retain(|(unit, end)| *end <= output(number) || !ended.contains(unit));
                }
                if open.len() > 64 {
                    open.sort_unstable_by_key(|&(unit, end)| (unit, std::cmp::Reverse(end)));
                    open.dedup_by_key(|(unit, _)| *unit);
                }
            }
            // The unwinder writes these, even if nothing reads them.
            if function[block.id].flags.contains(BlockFlags::LANDING_PAD) {
                let written = function[block.id].live_ins.iter().flat_map(|it| units(it.reg));
                open.extend(written.map(|unit| (unit, gap_after(number_of(block.span.start)))));
            }
            fixed.extend(
                open.drain(..).map(|((_, cell), end)| (cell, Span::new(block.span.start, end))),
            );
        }
        calls.reverse();
        calls.push((Point::MAX, 0));
        let mut passed = 0;
        let before = |number| {
            passed += calls[passed..].iter().take_while(|call| call.0 < input(number)).count();
            passed as u32
        };
        self.calls_before = (0..instrs.len() as u32).map(before).collect();
        partners
    }

    fn add_registers(
        &mut self,
        function: &Function,
        occurrences: &Occurrences,
        mut partners: Vec<Option<CopyPartner>>,
    ) {
        for reg in function.vregs.iter() {
            let range = &self.live.intervals[reg.index()].range;
            if range.segments().is_empty() {
                self.extents.push(Extent::default());
                continue;
            }
            let joined = range.segments().chunk_by(|a, b| a.end == b.start);
            let span = |run: &[Segment]| {
                Span::new(point::point(run[0].start), point::point(run[run.len() - 1].end))
            };
            let spans = Run::append(&mut self.spans, joined.map(span));
            let (first, mut is_pinned) =
                (self.accesses.len(), !self.registers.is_spillable(class_of(function, reg)));
            let mut rest = &self.spans[spans.range()];
            for same in occurrences.of(reg).chunk_by(|a, b| a.at.number() == b.at.number()) {
                let has = |role: fn(&Occurrence) -> bool| same.iter().any(role);
                let (number, reads, writes) =
                    (same[0].at.number(), has(|m| m.reads), has(|m| m.writes));
                if !reads && !writes {
                    continue;
                }
                while rest.len() > 1 && rest[0].end <= input(number) {
                    rest = &rest[1..];
                }
                let is_last = rest[0].end <= gap_after(number);
                let own = self.accesses.len() as u32;
                let partner = partners[number as usize].unwrap_or(CopyPartner::None);
                match (partner, &mut partners[number as usize]) {
                    (CopyPartner::Access(other), _) => {
                        self.accesses[other as usize].partner = CopyPartner::Access(own)
                    }
                    (CopyPartner::None, Some(waiting)) => *waiting = CopyPartner::Access(own),
                    _ => {}
                }
                self.accesses.push(Access {
                    number,
                    reads,
                    writes,
                    is_last,
                    sub: same[0].sub,
                    partner,
                });
                let block = &self.blocks[self.places[number as usize] as usize];
                let jumps = || {
                    self.instrs()[number as usize]
                        .is_some_and(|id| function[id].opcode == Opcode::INLINEASM_BR)
                };
                is_pinned |= writes
                    && !is_last
                    && (input(number) > block.tail || block.side_exit.is_some() && jumps());
            }
            let is_constant = matches!(range.values(), [value] if self.registers.remat_def(function, &self.live, *value).is_some());
            self.extents.push(Extent {
                spans,
                accesses: Run::new(first..self.accesses.len()),
                is_constant,
                is_pinned,
            });
        }
    }

    /// A value that goes on as another has none, since it has to be somewhere on the way.
    pub(crate) fn remat_defs(&self, function: &Function, reg: VReg) -> RematDefs {
        let values = self.live[reg].range.values();
        let mut remat_defs: SmallVec<_> = values
            .iter()
            .map(|&value| self.registers.remat_def(function, &self.live, value))
            .collect();
        if remat_defs.iter().any(Option::is_some) {
            let merged = values.iter().flat_map(|&value| self.inputs_of(function, reg, value));
            merged.for_each(|input| remat_defs[input as usize] = None);
        }
        remat_defs
    }

    /// The values that go on as this one. Those of a PHI value end its predecessors. A def after a
    /// call that may unwind is not reached on that way, so the landing pad gets the value before it.
    pub(crate) fn inputs_of(
        &self,
        function: &Function,
        reg: VReg,
        value: ValueDef,
    ) -> impl Iterator<Item = ValueNumber> {
        let start = value.start().filter(|start| start.position() == InstrPosition::Block);
        let from = start.map_or(&[][..], |start| {
            self.flow.cfg.predecessors(self.block_at(point::point(start)).id)
        });
        let unwound = value.start().map(point::point).and_then(|at| {
            let block = self.block_at(at);
            let exit = block.side_exit.filter(|&exit| exit < at)?;
            self.value_at(reg, exit).filter(|_| self.last_gap(function, block, reg) <= exit)
        });
        let merged = from.iter().filter_map(move |&from| {
            self.live[reg].range.value_before(self.live.indexes().of_block(from).end)
        });
        merged.chain(unwound)
    }

    pub(crate) fn value_at(&self, reg: VReg, at: Point) -> Option<ValueNumber> {
        point::find(self.live[reg].range.segments(), at, Span::of).map(|segment| segment.value)
    }

    #[inline]
    pub(crate) fn extent(&self, reg: VReg) -> Extent {
        self.extents[reg.index()]
    }

    /// The instruction that has each number.
    #[inline]
    pub(crate) fn instrs(&self) -> &[Option<InstrId>] {
        self.live.indexes().numbered_instrs()
    }

    pub(super) fn end(&self) -> Point {
        input(self.places.len() as u32)
    }

    #[inline]
    pub(crate) fn block_at(&self, at: Point) -> &Block {
        &self.blocks[self.places[number_of(at) as usize] as usize]
    }

    #[inline]
    pub(super) fn blocks_in(&self, span: Span) -> &[Block] {
        let [first, last] =
            [span.start, span.end - 1].map(|at| self.places[number_of(at) as usize] as usize);
        &self.blocks[first..=last]
    }

    /// The blocks that a span touches, each with its share of the span.
    #[inline]
    pub(crate) fn fragments(&self, span: Span) -> impl Iterator<Item = (&Block, Span)> {
        self.blocks_in(span).iter().map(move |block| (block, block.span.meet(span)))
    }

    /// Whether `reg` is live into a landing pad, or a block that inline assembly jumps to.
    pub(crate) fn reaches_side_entry(&self, reg: VReg) -> bool {
        self.spans[self.extent(reg).spans.range()].iter().any(|span| {
            let next = self.side_entries.partition_point(|&start| start < span.start);
            self.side_entries.get(next).is_some_and(|&start| start < span.end)
        })
    }

    /// The last gap of `block` at which `reg` can move, and be found by all successors.
    pub(super) fn last_gap(&self, function: &Function, block: &Block, reg: VReg) -> Point {
        let enters = |edge: &dagmir_mir::Successor| {
            let start = point::point(self.live.indexes().of_block(edge.block).start);
            self.block_at(start).is_side_entry && self.value_at(reg, start).is_some()
        };
        let early = block.side_exit.filter(|_| function[block.id].successors.iter().any(enters));
        early.map_or(block.tail, |early| early.min(block.tail))
    }

    /// The masks of the calls that clobber registers within `span`.
    #[inline]
    pub(super) fn masks_in(&self, span: Span) -> Masks {
        let all = Masks::MAX >> Masks::BITS.saturating_sub(self.masks.len().max(1) as u32);
        let (calls, mut found) =
            (&self.calls[self.calls_before[number_of(span.start) as usize] as usize..], 0);
        for &(at, mask) in calls.iter().take(MOST_CALLS_PASSED) {
            if at >= span.end || found == all {
                return found;
            }
            found |= if at >= span.start { mask } else { 0 };
        }
        self.masks_among_many(span)
    }

    #[cold]
    fn masks_among_many(&self, span: Span) -> Masks {
        let calls = self.calls_by_mask.get_or_init(|| {
            let mut calls: Vec<_> = self.calls.iter().map(|&(at, mask)| (mask, at)).collect();
            calls.sort_unstable();
            calls
        });
        let occurs = |&mask: &Masks| {
            let next = calls.get(calls.partition_point(|&call| call < (mask, span.start)));
            next.is_some_and(|&call| call < (mask, span.end))
        };
        (0..self.masks.len().min(Masks::BITS as usize)).map(mask_bit).filter(occurs).sum()
    }

    /// Whether one of these masks clobbers `reg`.
    #[inline]
    pub(super) fn clobbers(&self, function: &Function, masks: Masks, reg: PhysReg) -> bool {
        let mut all = self.masks.iter().enumerate();
        masks != 0
            && all.any(|(place, mask)| {
                masks & mask_bit(place) != 0 && function.mask_clobbers(mask, reg)
            })
    }

    /// The price of making an access go to memory.
    #[inline]
    pub(super) fn cost_of(&self, access: u32) -> f32 {
        let Access { number, reads, writes, .. } = self.accesses[access as usize];
        self.block_at(input(number)).cost * if reads && writes { 2.0 } else { 1.0 }
    }

    #[inline]
    pub(super) fn copies_physical(&self, access: u32) -> bool {
        matches!(self.accesses[access as usize].partner, CopyPartner::Physical(_))
    }

    /// The points between the gaps around an access. Terminators have no gaps between them.
    #[inline]
    pub(super) fn footprint(&self, access: u32) -> Span {
        let number = self.accesses[access as usize].number;
        match self.block_at(input(number)) {
            block if input(number) > block.tail => Span::new(block.tail, block.span.end),
            _ => Span::new(point::gap_before(number), gap_after(number)),
        }
    }

    /// A point at which the register of an access is live.
    #[inline]
    pub(super) fn moment(&self, access: u32) -> Point {
        let Access { number, writes, .. } = self.accesses[access as usize];
        if writes { output(number) } else { input(number) }
    }
}

#[inline]
fn mask_bit(place: usize) -> Masks {
    1 << place.min(Masks::BITS as usize - 1)
}
