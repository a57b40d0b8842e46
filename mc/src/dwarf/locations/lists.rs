//! Makes a location list for each variable, of the states along the code.

use std::ops::Range;

use gimli::write::Expression;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::formula::{Fragment, Place};
use super::holders::Holder;
use super::state::{Binding, MOST_VALUES, Positions, State};
use super::steps::Program;
use crate::dwarf::Instance;

/// Where a variable is in each stretch of the code, by rising offset.
pub(in crate::dwarf) type List = Vec<(Range<u32>, Expression)>;

/// A stretch of code in which a piece stays where it is.
#[derive(Clone, Copy, Default)]
struct Stay {
    piece: u32,
    formula: u32,
    start: u32,
    end: u32,
    /// The numbers of the first `count` hold its values.
    holders: [u32; MOST_VALUES],
    count: usize,
}

pub(super) struct Recorder<'p> {
    program: &'p Program<'p>,
    /// By piece, its latest stay, and the number of the last note at which that went on.
    latest: Vec<(Stay, u32)>,
    /// The pieces whose stays have not ended, and a buffer for the next such list.
    open: [Vec<u32>; 2],
    closed: Vec<Stay>,
    /// By holder.
    places: Vec<Option<Place>>,
    positions: Positions,
    notes: u32,
    offset: u32,
}

impl<'p> Recorder<'p> {
    pub(super) fn new(program: &'p Program<'p>) -> Recorder<'p> {
        let end = program.code.size;
        let home = |&(piece, formula): &(u32, u32)| Stay { piece, formula, end, ..Stay::default() };
        let place = |holder: &Holder| match *holder {
            Holder::Register(reg) => program.registers.number(reg).map(Place::Register),
            Holder::Slot(slot, _) => {
                Some(Place::Memory(program.address(slot)?, program.code.function[slot].size))
            }
            Holder::Numbered(..) => None,
        };
        Recorder {
            program,
            latest: vec![Default::default(); program.pieces.len()],
            open: Default::default(),
            closed: program.homes.iter().map(home).collect(),
            places: program.holders.iter().map(place).collect(),
            positions: Positions::default(),
            notes: 1,
            offset: 0,
        }
    }

    /// Notes that a state holds from this offset on. A piece moves only when it has to.
    pub(super) fn note(&mut self, offset: u32, state: &State) {
        let Recorder { program, latest, open: [old, new], closed, places, positions, .. } = self;
        let (last, now, offset) = (self.notes, self.notes + 1, self.offset.max(offset));
        (self.notes, self.offset) = (now, offset);
        let value_in = state.values(positions);
        let mut close = |stay: &Stay| {
            closed.extend((stay.start < offset).then_some(Stay { end: offset, ..*stay }));
        };
        for binding in &state.bindings {
            let (stay, seen) = &mut latest[binding.piece as usize];
            let mut values = binding.values().zip(&stay.holders);
            let goes_on = (*seen, stay.formula) == (last, binding.formula)
                && values.all(|(value, &holder)| value_in(holder) == Some(value));
            if !goes_on {
                let Some(next) = start(program, places, binding, state) else { continue };
                if *seen == last {
                    close(stay);
                }
                *stay = Stay { start: offset, ..next };
            }
            *seen = now;
            new.push(binding.piece);
        }
        let stays = old.drain(..).map(|piece| &latest[piece as usize]);
        stays.filter(|it| it.1 != now).for_each(|it| close(&it.0));
        std::mem::swap(old, new);
    }

    /// Every variable that the code speaks of, even if it is nowhere.
    pub(super) fn finish(mut self) -> Vec<(Instance, List)> {
        self.note(self.program.code.size, &State::default());
        self.closed.sort_by_key(|stay| stay.start);
        let pieces = &self.program.pieces;
        let mut variables: IndexMap<Instance, Vec<&Stay>, FxBuildHasher> =
            pieces.iter().map(|piece| (piece.0, Vec::new())).collect();
        self.closed.iter().for_each(|stay| variables[&pieces[stay.piece as usize].0].push(stay));
        variables.into_iter().map(|(variable, stays)| (variable, self.list(&stays))).collect()
    }

    /// Cuts the code wherever a piece comes or goes.
    fn list(&self, stays: &[&Stay]) -> List {
        let mut list = List::new();
        let mut add = |code: Range<u32>, present: &[&Stay]| {
            let expression = self.expression(present);
            match list.last_mut() {
                _ if present.is_empty() || code.is_empty() => {}
                Some((last, same)) if last.end == code.start && *same == expression => {
                    last.end = code.end
                }
                _ => list.push((code, expression)),
            }
        };
        // The stays of one piece do not overlap.
        if stays.iter().all(|stay| stay.piece == stays[0].piece) {
            stays.iter().for_each(|&stay| add(stay.start..stay.end, &[stay]));
            return list;
        }
        let mut cuts = Vec::from_iter(stays.iter().flat_map(|it| [it.start, it.end]));
        cuts.sort_unstable();
        cuts.dedup();
        let (mut coming, mut present) = (stays.iter().peekable(), Vec::<&Stay>::new());
        for cut in cuts.windows(2) {
            present.extend(std::iter::from_fn(|| coming.next_if(|it| it.start <= cut[0]).copied()));
            present.retain(|stay| stay.end > cut[0]);
            present.sort_by_key(|stay| self.fragment(stay));
            add(cut[0]..cut[1], &present);
        }
        list
    }

    fn fragment(&self, stay: &Stay) -> Option<Fragment> {
        self.program.pieces[stay.piece as usize].1
    }

    fn expression(&self, stays: &[&Stay]) -> Expression {
        let (mut out, mut end) = (Expression::new(), 0);
        for stay in stays {
            let mut places = SmallVec::<[Place; 2]>::new();
            let holders = stay.holders[..stay.count].iter();
            holders.filter_map(|&it| self.places[it as usize]).for_each(|it| places.push(it));
            let formula = &self.program.formulas[stay.formula as usize];
            let Some((start, bits)) = self.fragment(stay) else {
                formula.write(&places, &mut out);
                return out;
            };
            if let Some(gap) = start.checked_sub(end) {
                end_piece(&mut out, gap);
                formula.write(&places, &mut out);
                end_piece(&mut out, bits);
                end = start.saturating_add(bits);
            }
        }
        // A debugger would take the rest for zeros.
        let whole = stays.first().and_then(|it| {
            self.program.code.info.bits(self.program.pieces[it.piece as usize].0.node)
        });
        end_piece(&mut out, whole.unwrap_or(0).saturating_sub(end));
        out
    }
}

/// A stay in the oldest holders that a debugger can read.
fn start(
    program: &Program<'_>,
    places: &[Option<Place>],
    binding: &Binding,
    state: &State,
) -> Option<Stay> {
    let (variable, fragment) = program.pieces[binding.piece as usize];
    let bits = || fragment.map(|it| it.1).or_else(|| program.code.info.bits(variable.node));
    // A vector register may have been spilled for the sake of its first lane.
    let is_whole = |place: Place| match place {
        Place::Memory(_, bytes) => bits().is_none_or(|bits| bits <= 8 * bytes.max(8)),
        Place::Register(_) => true,
    };
    let mut stay = Stay { piece: binding.piece, formula: binding.formula, ..Stay::default() };
    for value in binding.values() {
        let mut holders = state.holders_of(value).map(|it| it.id);
        stay.holders[stay.count] = holders.find(|&it| places[it as usize].is_some_and(is_whole))?;
        stay.count += 1;
    }
    Some(stay)
}

fn end_piece(out: &mut Expression, bits: u64) {
    match bits {
        0 => {}
        _ if bits.is_multiple_of(8) => out.op_piece(bits / 8),
        _ => out.op_bit_piece(bits, 0),
    }
}
