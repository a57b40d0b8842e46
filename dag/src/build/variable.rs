//! Variables, which become values and `PHI`s once all of a function's edges are known.
//!
//! Within a block, a read gives the last value that was written. The first read of a block that
//! has written nothing gives a stand-in. In the end, each variable gets the `PHI`s of its iterated
//! dominance frontier that a read leads to, so no time goes to blocks that it only passes through.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{BlockId, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::frontier::{Frontiers, Nearest};
use super::{Builder, State, Term, Value};
use crate::graph::{PhiInput, Place};
use crate::{Effect, Error, ErrorKind, Graph, Node, Op, ValueId};

/// A variable that a [`Builder`] has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    tag: u32,
    index: u32,
}

/// What has been done with a function's variables.
#[derive(Default)]
pub(super) struct Variables {
    all: Vec<Accesses>,
    /// What a variable holds where a block has got to, and whether that block wrote it.
    current: FxHashMap<(u32, BlockId), (ValueId, bool)>,
    /// For how many nodes the builder has made room.
    pub(super) room: usize,
}

struct Accesses {
    ty: Type,
    writers: SmallVec<[BlockId; 8]>,
    /// The stand-ins for what it holds when their blocks start.
    reads: SmallVec<[ValueId; 8]>,
}

/// Variables.
impl Builder<'_> {
    /// A new variable, which any block can [`set`](Builder::set) and [`get`](Builder::get). It takes
    /// no memory: the builder adds the `PHI`s when the function is complete.
    #[track_caller]
    pub fn var(&self, ty: Type) -> Variable {
        if self.state.borrow().cursor.is_some() {
            self.fail("an editor has no variables: use a PHI");
        }
        let Variables { all, current, room } = &mut self.state.borrow_mut().variables;
        current.reserve(std::mem::take(room) / 4);
        all.push(Accesses { ty, writers: SmallVec::new(), reads: SmallVec::new() });
        Variable { tag: self.tag, index: all.len() as u32 - 1 }
    }

    /// Gives a variable a value, or a number, from here on.
    #[track_caller]
    pub fn set(&self, variable: Variable, value: impl Into<Term>) {
        if !self.is_own(variable.tag, "variable") {
            return;
        }
        let ty = self.state.borrow().variables.all[variable.index as usize].ty;
        let Some(value) = self.own(self.typed(ty, value.into(), "this variable")) else { return };
        let state = &mut *self.state.borrow_mut();
        let (block, variables) = (state.current, &mut state.variables);
        if !matches!(
            variables.current.insert((variable.index, block), (value, true)),
            Some((_, true))
        ) {
            variables.all[variable.index as usize].writers.push(block);
        }
        if state.blocks[block.index()].first_terminator.is_some() {
            let why = "a variable cannot be set after a branch: set it before, or in another block";
            state.fail(ErrorKind::Invalid(why.into()), self.place());
        }
    }

    /// What a variable holds here. That can be any value if control has come by a way on which
    /// nothing set it, and is an error if there is no other way.
    #[track_caller]
    pub fn get(&self, variable: Variable) -> Value {
        if !self.is_own(variable.tag, "variable") {
            return self.no_value();
        }
        let place = self.place();
        let State { graph, variables, current, .. } = &mut *self.state.borrow_mut();
        let &mut (id, _) =
            variables.current.entry((variable.index, *current)).or_insert_with(|| {
                let accesses = &mut variables.all[variable.index as usize];
                let stand_in = graph.add_register_value((*current, place), accesses.ty, None);
                accesses.reads.push(stand_in);
                (stand_in, false)
            });
        Value { tag: self.tag, id }
    }
}

impl Variables {
    /// Replaces every stand-in. The graph has its edges.
    pub(super) fn resolve(&self, graph: &mut Graph) -> Result<(), Error> {
        if self.all.iter().all(|accesses| accesses.reads.is_empty()) {
            return Ok(());
        }
        let mut construction = Construction {
            frontiers: Frontiers::new(graph.store()),
            joins: vec![None; graph.shell().block_count()],
            is_generic: graph.needs_selection(),
            graph,
            variables: self,
            undefined: FxHashMap::default(),
        };
        (0..self.all.len() as u32).try_for_each(|index| construction.resolve(index))
    }
}

struct Construction<'c> {
    graph: &'c mut Graph,
    variables: &'c Variables,
    frontiers: Frontiers,
    /// By block, the last variable whose values may meet there, with its `PHI` if that is needed.
    joins: Vec<Option<(u32, Option<ValueId>)>>,
    is_generic: bool,
    undefined: FxHashMap<Type, ValueId>,
}

/// The search for the values of one variable.
struct Search {
    index: u32,
    ty: Type,
    /// Among the writers and the joins.
    nearest: Nearest,
    /// The positions of the `PHI`s that have no inputs yet.
    unfed: SmallVec<[usize; 16]>,
}

impl Construction<'_> {
    fn resolve(&mut self, index: u32) -> Result<(), Error> {
        let Accesses { ty, writers, reads } = &self.variables.all[index as usize];
        if reads.is_empty() {
            return Ok(());
        }
        let readers = reads.iter().map(|&read| self.graph.home_of(read));
        let joins = self.frontiers.joins(writers, readers);
        let nearest = self.frontiers.nearest(writers.iter().chain(&joins).copied());
        joins.iter().for_each(|block| self.joins[block.index()] = Some((index, None)));
        let mut search = Search { index, ty: *ty, nearest, unfed: SmallVec::new() };
        for &stand_in in reads {
            let place = self.graph.place_of(self.graph.store[stand_in].node);
            let block = self.graph.home_of(stand_in);
            let found = self.at_start(&mut search, block, place);
            let value = match found.filter(|&value| self.graph.resolve(value) != stand_in) {
                Some(value) => value,
                None if !self.graph.store().cfg().is_reachable(block) => self.undefined(*ty, place),
                None => {
                    let kind =
                        ErrorKind::Invalid("nothing sets this variable before it is read".into());
                    return Err(self.graph.error_in(block, place, kind));
                }
            };
            self.graph.replace_uses(stand_in, value);
            self.feed(&mut search, place);
        }
        Ok(())
    }

    fn feed(&mut self, search: &mut Search, place: Place) {
        while let Some(phi) = search.unfed.pop() {
            let block = self.graph.home_of(self.graph.phis[phi].result);
            let count = self.graph.store().cfg().predecessors(block).len();
            self.graph.phis[phi].inputs.reserve_exact(count);
            for position in 0..count {
                let from = self.graph.store().cfg().predecessors(block)[position];
                let found = self.at_end(search, from, place);
                let value = found.unwrap_or_else(|| self.undefined(search.ty, place));
                self.graph.phis[phi].inputs.push(PhiInput { value, from, place });
            }
        }
    }

    fn at_start(&mut self, search: &mut Search, block: BlockId, place: Place) -> Option<ValueId> {
        let join = self.joins[block.index()].as_mut().filter(|join| join.0 == search.index);
        let Some((_, phi)) = join else {
            return self.at_end(search, self.frontiers.parent(block)?, place);
        };
        Some(*phi.get_or_insert_with(|| {
            search.unfed.push(self.graph.phis.len());
            self.graph.add_phi((block, place), search.ty)
        }))
    }

    fn at_end(&mut self, search: &mut Search, block: BlockId, place: Place) -> Option<ValueId> {
        let source = self.frontiers.find(&search.nearest, block)?;
        match self.variables.current.get(&(search.index, source)) {
            Some(&(value, true)) => Some(value),
            // It is a join, so this goes no deeper.
            _ => self.at_start(search, source, place),
        }
    }

    fn undefined(&mut self, ty: Type, place: Place) -> ValueId {
        let opcode = if self.is_generic { Opcode::G_IMPLICIT_DEF } else { Opcode::IMPLICIT_DEF };
        let graph = &mut *self.graph;
        *self.undefined.entry(ty).or_insert_with(|| {
            let (entry, node) = (graph.blocks()[0], Node::new(Op::Instr(opcode)));
            let first = graph.nodes(entry).next();
            let id = graph.append((entry, place), node, Effect::None, &[ty], &[]);
            first.into_iter().for_each(|first| graph.move_beside(id, first));
            ValueId::from_index(graph.store[id].results.range().start)
        })
    }
}
