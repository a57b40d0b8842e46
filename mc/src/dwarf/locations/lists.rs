//! Makes a location list for each variable, of the states along the code.

use std::ops::Range;

use gimli::write::Expression;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::formula::{Fragment, Place};
use super::holders::Holder;
use super::state::{Binding, State};
use super::steps::Program;
use crate::dwarf::Instance;

/// Where a variable is in each stretch of the code, by rising offset.
pub(in crate::dwarf) type List = Vec<(Range<u32>, Expression)>;

/// A stretch of code in which a piece stays where it is.
#[derive(Clone)]
struct Stay {
    piece: usize,
    code: Range<u32>,
    formula: usize,
    places: SmallVec<[(Holder, Place); 1]>,
}

pub(super) struct Recorder<'p> {
    program: &'p Program<'p>,
    /// Those that have not ended.
    open: Vec<Stay>,
    closed: Vec<Stay>,
    /// By piece, its position among the open ones when it was last there.
    positions: Vec<usize>,
    places: FxHashMap<Holder, Option<Place>>,
    offset: u32,
}

impl<'p> Recorder<'p> {
    pub(super) fn new(program: &'p Program<'p>) -> Recorder<'p> {
        let home = |&(piece, formula): &(usize, usize)| Stay {
            piece,
            code: 0..program.code.size,
            formula,
            places: SmallVec::new(),
        };
        Recorder {
            program,
            open: Vec::new(),
            closed: program.homes.iter().map(home).collect(),
            positions: vec![0; program.pieces.len()],
            places: FxHashMap::default(),
            offset: 0,
        }
    }

    /// Notes that a state holds from this offset on. A piece moves only when it has to.
    pub(super) fn note(&mut self, offset: u32, state: &State) {
        self.offset = self.offset.max(offset);
        let mut old = Vec::from_iter(self.open.drain(..).map(Some));
        for binding in &state.bindings {
            let goes_on = |stay: &mut Stay| {
                let mut places = stay.places.iter().zip(&binding.values);
                (stay.piece, stay.formula) == (binding.piece, binding.formula)
                    && places.all(|(place, &value)| state.holders_of(value).any(|it| it == place.0))
            };
            let kept =
                old.get_mut(self.positions[binding.piece]).and_then(|it| it.take_if(goes_on));
            let stay = kept.or_else(|| self.start(binding, state));
            self.positions[binding.piece] = self.open.len();
            self.open.extend(stay);
        }
        let ended = old.into_iter().flatten().filter(|stay| stay.code.start < self.offset);
        self.closed.extend(ended.map(|stay| Stay { code: stay.code.start..self.offset, ..stay }));
    }

    fn start(&mut self, binding: &Binding, state: &State) -> Option<Stay> {
        let &Binding { piece, formula, ref values } = binding;
        let (variable, fragment) = self.program.pieces[piece];
        let bits = fragment.map(|it| it.1).or_else(|| self.program.code.info.bits(variable.node));
        // A vector register may have been spilled for the sake of its first lane.
        let is_whole = |place: &Place| match *place {
            Place::Memory(_, bytes) => bits.is_none_or(|bits| bits <= 8 * bytes.max(8)),
            Place::Register(_) => true,
        };
        let places = values.iter().map(|&value| {
            state.holders_of(value).find_map(|it| Some((it, self.place(it).filter(is_whole)?)))
        });
        let places = places.collect::<Option<_>>()?;
        Some(Stay { piece, code: self.offset..self.offset, formula, places })
    }

    fn place(&mut self, holder: Holder) -> Option<Place> {
        let program = self.program;
        *self.places.entry(holder).or_insert_with(|| match holder {
            Holder::Register(reg) => program.registers.number(reg).map(Place::Register),
            Holder::Slot(slot, _) => {
                Some(Place::Memory(program.address(slot)?, program.code.function[slot].size))
            }
            Holder::Numbered(..) => None,
        })
    }

    /// Every variable that the code speaks of, even if it is nowhere.
    pub(super) fn finish(mut self) -> Vec<(Instance, List)> {
        self.note(self.program.code.size, &State::default());
        self.closed.sort_by_key(|stay| stay.code.start);
        let pieces = &self.program.pieces;
        let mut variables: IndexMap<Instance, Vec<&Stay>, FxBuildHasher> =
            pieces.iter().map(|piece| (piece.0, Vec::new())).collect();
        self.closed.iter().for_each(|stay| variables[&pieces[stay.piece].0].push(stay));
        variables.into_iter().map(|(variable, stays)| (variable, self.list(&stays))).collect()
    }

    /// Cuts the code wherever a piece comes or goes.
    fn list(&self, stays: &[&Stay]) -> List {
        let mut cuts = Vec::from_iter(stays.iter().flat_map(|it| [it.code.start, it.code.end]));
        cuts.sort_unstable();
        cuts.dedup();
        let (mut coming, mut present, mut list) =
            (stays.iter().peekable(), Vec::new(), List::new());
        for cut in cuts.windows(2) {
            present.extend(std::iter::from_fn(|| {
                coming.next_if(|it| it.code.start <= cut[0]).copied()
            }));
            present.retain(|stay| stay.code.end > cut[0]);
            present.sort_by_key(|stay| self.fragment(stay));
            let expression = self.expression(&present);
            match list.last_mut() {
                _ if present.is_empty() => {}
                Some((code, same)) if code.end == cut[0] && *same == expression => {
                    code.end = cut[1]
                }
                _ => list.push((cut[0]..cut[1], expression)),
            }
        }
        list
    }

    fn fragment(&self, stay: &Stay) -> Option<Fragment> {
        self.program.pieces[stay.piece].1
    }

    fn expression(&self, stays: &[&Stay]) -> Expression {
        let (mut out, mut end) = (Expression::new(), 0);
        for stay in stays {
            let places: SmallVec<[Place; 2]> = stay.places.iter().map(|it| it.1).collect();
            let formula = &self.program.formulas[stay.formula];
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
        let whole = stays
            .first()
            .and_then(|it| self.program.code.info.bits(self.program.pieces[it.piece].0.node));
        end_piece(&mut out, whole.unwrap_or(0).saturating_sub(end));
        out
    }
}

fn end_piece(out: &mut Expression, bits: u64) {
    match bits {
        0 => {}
        _ if bits.is_multiple_of(8) => out.op_piece(bits / 8),
        _ => out.op_bit_piece(bits, 0),
    }
}
