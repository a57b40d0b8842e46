//! Decides where every value is at every point, without changing the function.
//!
//! The unit of work is a *piece*: some of the spans of one virtual register. Pieces leave a queue
//! long ones first, and take a free register or evict lighter pieces. One that can do neither
//! waits until the others are placed, and is then [split](split) around what is in its way. What
//! remains goes to [memory](spill), but for small pieces around its reads and writes.
//!
//! Pieces part only at gaps inside blocks, and a value is in one place on all edges of a
//! [bundle](blocks), so no move ever needs an edge of its own.

mod blocks;
mod choose;
mod matrix;
mod problem;
mod region;
mod spill;
mod split;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dagmir_mir::machine::{PhysReg, RegClass};
use dagmir_mir::{Function, Run, VReg};

pub(crate) use blocks::Block;
use matrix::Matrix;
use problem::Masks;
pub(crate) use problem::{Problem, RematDefs};

use crate::lower::class_of;
use crate::point::{Span, number_of, output};
use crate::{Error, ErrorKind};

/// Where an access finds its value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Home {
    #[default]
    Undecided,
    Register(PhysReg),
    /// In the spill slot, by another form of the instruction.
    Folded,
    /// Nowhere: the instruction goes, since its result is rematerialised where it is needed.
    Dropped,
}

/// A span in which a value is in a register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AssignedRange {
    pub(crate) span: Span,
    pub(crate) home: PhysReg,
}

/// The outcome. A value that is live outside all its assigned ranges is in memory, or can be
/// rematerialised.
pub(crate) struct Assignment {
    /// For each access.
    pub(crate) homes: Vec<Home>,
    /// For each virtual register, its assigned ranges in order.
    ranges_of: Vec<Run>,
    ranges: Vec<AssignedRange>,
    /// The registers that are not in one place throughout.
    pub(crate) split: Vec<VReg>,
}

impl Assignment {
    pub(crate) fn ranges(&self, reg: VReg) -> &[AssignedRange] {
        &self.ranges[self.ranges_of[reg.index()].range()]
    }
}

type PieceId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Fresh,
    /// It has failed once, and waits to see the interference that it must be split around.
    Deferred,
    /// What a split left over.
    Remainder,
    /// It serves one read, and keeps the register a moment longer for whatever comes next.
    Lingering,
    /// It cannot be made smaller.
    Minimal,
}

#[derive(Clone, Copy, Debug)]
struct Piece {
    reg: VReg,
    class: RegClass,
    spans: Run,
    /// In `Assigner::members`.
    accesses: Run,
    /// The cost of keeping it in memory, for each instruction that it covers.
    weight: f32,
    masks: Masks,
    stage: Stage,
    /// How many splits lie between it and the whole register.
    generation: u8,
    /// It only evicts pieces of a lower rank, which then get its own. So evictions cannot cycle.
    rank: u32,
    home: Option<PhysReg>,
}

struct Assigner<'a> {
    function: &'a Function,
    problem: &'a Problem<'a>,
    matrix: Matrix,
    pieces: Vec<Piece>,
    spans: Vec<Span>,
    /// Lists of accesses.
    members: Vec<u32>,
    homes: Vec<Home>,
    /// For each instruction, whether it has been given a memory operand.
    is_folded: Vec<bool>,
    queue: BinaryHeap<(u32, Reverse<PieceId>)>,
    last_rank: u32,
    split: Vec<VReg>,
    region: region::Region,
    /// How many more blocks the splitting of long pieces may look at.
    effort: usize,
}

pub(crate) fn assign(function: &Function, problem: &Problem<'_>) -> Result<Assignment, Error> {
    let mut matrix = Matrix::new(problem.registers.cells.count, problem.end());
    problem.fixed.iter().for_each(|&(cell, span)| matrix.fix(cell, span));
    let count = problem.accesses.len();
    let mut assigner = Assigner {
        function,
        problem,
        matrix,
        pieces: Vec::with_capacity(count / 2),
        spans: problem.spans.clone(),
        members: (0..count as u32).collect(),
        homes: vec![Home::Undecided; count],
        is_folded: vec![false; problem.instrs().len()],
        queue: BinaryHeap::with_capacity(count / 2),
        last_rank: 0,
        split: Vec::new(),
        region: region::Region::default(),
        effort: split::EFFORT * problem.instrs().len(),
    };
    for reg in function.vregs.iter() {
        let extent = problem.extent(reg);
        if !extent.spans.is_empty() {
            let stage = if extent.is_pinned { Stage::Minimal } else { Stage::Fresh };
            let id = assigner.add_piece(reg, extent.spans, extent.accesses, stage, 0);
            assigner.enqueue(id);
        }
    }
    while let Some((_, Reverse(id))) = assigner.queue.pop() {
        assigner.place(id)?;
    }
    Ok(assigner.finish())
}

impl Assigner<'_> {
    fn place(&mut self, id: PieceId) -> Result<(), Error> {
        let piece = self.pieces[id as usize];
        let hints = self.hints(&piece);
        let free = self.free_register(&piece, &hints);
        let found = free
            .or_else(|| (piece.stage != Stage::Deferred).then(|| self.evict_for(id, &hints))?);
        match (found, piece.stage) {
            (Some(home), _) => self.occupy(id, home),
            (None, Stage::Fresh) => {
                self.pieces[id as usize].stage = Stage::Deferred;
                self.enqueue(id);
            }
            (None, Stage::Lingering) => {
                let read = self.problem.moment(self.accesses(&piece)[0]);
                self.spans[piece.spans.range()][0].end = output(number_of(read));
                let id = self.add_piece(
                    piece.reg,
                    piece.spans,
                    piece.accesses,
                    Stage::Minimal,
                    piece.generation,
                );
                self.enqueue(id);
            }
            (None, Stage::Minimal) => {
                let wider =
                    self.wider_class(&piece).ok_or_else(|| self.out_of_registers(&piece))?;
                self.pieces[id as usize].class = wider;
                self.enqueue(id);
            }
            (None, Stage::Deferred | Stage::Remainder) => {
                if piece.generation == 0 {
                    self.split.push(piece.reg);
                }
                if !self.split_around_interference(&piece, &hints) {
                    self.spill(&piece);
                }
            }
        }
        Ok(())
    }

    fn add_piece(
        &mut self,
        reg: VReg,
        spans: Run,
        accesses: Run,
        stage: Stage,
        generation: u8,
    ) -> PieceId {
        /// Keeps a short piece from outweighing everything by its shortness alone.
        const LEAST_LENGTH: f32 = 25.0;
        let problem = self.problem;
        let own = &self.spans[spans.range()];
        let masks = own.iter().fold(0, |masks, &span| masks | problem.masks_in(span));
        let length: u32 = own.iter().map(|span| span.end - span.start).sum();
        let cost: f32 =
            self.members[accesses.range()].iter().map(|&access| problem.cost_of(access)).sum();
        let weight = match stage {
            Stage::Minimal => f32::INFINITY,
            Stage::Lingering => f32::MAX,
            _ => {
                cost / (LEAST_LENGTH + number_of(length) as f32)
                    * if problem.extent(reg).is_constant { 0.5 } else { 1.0 }
            }
        };
        let class = class_of(self.function, reg);
        self.pieces.push(Piece {
            reg,
            class,
            spans,
            accesses,
            weight,
            masks,
            stage,
            generation,
            rank: 0,
            home: None,
        });
        self.pieces.len() as PieceId - 1
    }

    /// Pieces that are copied to or from a physical register go first, then those that span blocks
    /// by falling length, then the others in the order of the code. Deferred ones go last.
    fn enqueue(&mut self, id: PieceId) {
        const LOW: u32 = (1 << 29) - 1;
        let (piece, problem) = (&self.pieces[id as usize], self.problem);
        let spans = self.spans(piece);
        let (start, end) = (spans[0].start, spans[spans.len() - 1].end);
        let length = spans.iter().map(|span| span.end - span.start).sum::<u32>().min(LOW);
        let is_local = end < problem.block_at(start).span.end && piece.generation == 0;
        let within = if is_local { LOW - start.min(LOW) } else { 1 << 29 | length };
        let is_hinted = self.accesses(piece).iter().any(|&access| problem.copies_physical(access));
        let priority = if piece.stage == Stage::Deferred {
            length
        } else {
            1 << 31 | u32::from(is_hinted) << 30 | within
        };
        self.queue.push((priority, Reverse(id)));
    }

    #[inline]
    fn spans(&self, piece: &Piece) -> &[Span] {
        &self.spans[piece.spans.range()]
    }

    #[inline]
    fn accesses(&self, piece: &Piece) -> &[u32] {
        &self.members[piece.accesses.range()]
    }

    fn occupy(&mut self, id: PieceId, home: PhysReg) {
        let piece = &mut self.pieces[id as usize];
        piece.home = Some(home);
        for &cell in self.problem.registers.cells.of(home) {
            self.spans[piece.spans.range()]
                .iter()
                .for_each(|&span| self.matrix.occupy(cell, span, id));
        }
        self.members[piece.accesses.range()]
            .iter()
            .for_each(|&access| self.homes[access as usize] = Home::Register(home));
    }

    fn vacate(&mut self, id: PieceId) {
        let piece = &mut self.pieces[id as usize];
        for &cell in piece.home.take().map_or(&[][..], |home| self.problem.registers.cells.of(home))
        {
            self.spans[piece.spans.range()].iter().for_each(|&span| self.matrix.vacate(cell, span));
        }
        self.members[piece.accesses.range()]
            .iter()
            .for_each(|&access| self.homes[access as usize] = Home::Undecided);
    }

    #[cold]
    fn out_of_registers(&self, piece: &Piece) -> Error {
        let first = self
            .accesses(piece)
            .first()
            .map(|&access| self.problem.accesses[access as usize].number);
        let class = self.function.machine().class_name(piece.class).to_owned();
        let is_whole =
            piece.generation == 0 && !self.problem.registers.order(piece.class).is_empty();
        let kind =
            if is_whole { ErrorKind::CannotSpill(class) } else { ErrorKind::OutOfRegisters(class) };
        Error::new(
            self.function,
            first.and_then(|number| self.problem.instrs()[number as usize]),
            kind,
        )
    }

    fn finish(mut self) -> Assignment {
        self.pieces.retain(|piece| piece.home.is_some());
        self.pieces.sort_by_key(|piece| piece.reg);
        let mut ranges_of = vec![Run::default(); self.function.vregs.len()];
        let mut ranges = Vec::with_capacity(self.spans.len());
        for pieces in self.pieces.chunk_by(|a, b| a.reg == b.reg) {
            let own = pieces.iter().filter_map(|piece| Some((self.spans(piece), piece.home?)));
            let run = Run::append(
                &mut ranges,
                own.flat_map(|(spans, home)| {
                    spans.iter().map(move |&span| AssignedRange { span, home })
                }),
            );
            if pieces.len() > 1 {
                ranges[run.range()].sort_unstable_by_key(|range| range.span.start);
            }
            ranges_of[pieces[0].reg.index()] = run;
        }
        Assignment { homes: self.homes, ranges_of, ranges, split: self.split }
    }
}
