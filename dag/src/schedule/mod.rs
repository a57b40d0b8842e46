//! A list scheduler.
//!
//! It works from the end of a block to its start, on *units*: runs of glued nodes. A unit is ready
//! once all its users are placed, and the ready unit of highest priority is placed next.
//!
//! Going backwards, a value that stays in a physical register is *live* from its last reader up to
//! its producer. A unit that would overwrite it is set aside until then. When nothing else can be
//! placed, [`conflict`] makes room. Call sequences likewise never interleave.

mod conflict;
mod priority;
mod registers;
mod written;

use std::collections::BinaryHeap;

use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags};

use crate::function::Pools;
use crate::pools::Flaw;
use crate::{Dag, Error, ErrorKind, Function, Item, Marks, Node, NodeId, Op, Step};

/// What a [`Scheduler`] goes by where dependences leave it a choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The nodes' [source order](Node::order), and then the order in which they were written.
    #[default]
    Source,
    /// Keeping few values alive at once.
    Pressure,
}

/// Schedules DAGs. Keep it between functions, and it keeps its buffers.
#[derive(Debug)]
pub struct Scheduler {
    order: Order,
    state: State,
}

/// A unit is known by the position of its last node in the DAG.
type UnitId = u32;

#[derive(Clone, Copy, Debug, Default)]
struct Unit {
    /// How many edges lead to units that are not placed yet.
    users_left: u32,
    /// Higher is placed sooner, and so later in the block.
    rank: u32,
    traits: Traits,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default)]
    struct Traits: u8 {
        const PLACED = 1;
        /// A terminator, or something that needs one.
        const ENDS_BLOCK = 1 << 1;
        const OPENS_FRAME = 1 << 2;
        const CLOSES_FRAME = 1 << 3;
        /// It copies a value to a physical register.
        const FILLS_REGISTER = 1 << 4;
        /// [`conflict::Repairs`] has something to do when it is placed.
        const REPAIRED = 1 << 5;
    }
}

/// A ready unit: whether it is urgent, its rank, what breaks a tie, and which it is.
type Candidate = (u64, UnitId);

#[derive(Debug, Default)]
struct State {
    /// By node.
    unit_of: Vec<UnitId>,
    units: Vec<Unit>,
    ready: BinaryHeap<Candidate>,
    /// The ready units that end a call sequence.
    ready_calls: BinaryHeap<Candidate>,
    /// The ready units that would overwrite a live register.
    set_aside: Vec<Candidate>,
    live: registers::LiveSet,
    open_frames: u32,
    /// The units so far, last in the block first.
    placed: Vec<UnitId>,
    /// Their steps, likewise.
    steps: Vec<Step>,
    repairs: conflict::Repairs,
    /// For [`written`]: the nodes so far, and a run of glued ones that has not ended.
    written: Vec<NodeId>,
    glued: Vec<NodeId>,
}

/// The scheduling of one DAG.
struct Pass<'a> {
    pools: &'a Pools,
    machine: &'static Machine,
    shell: &'a dagmir_mir::Function,
    /// The index of the DAG's first node.
    first: usize,
    order: Order,
    /// The opcodes that open and close the frame of a call.
    call_frame: Option<(Opcode, Opcode)>,
    state: &'a mut State,
}

/// Which DAGs are scheduled, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    Missing,
    MissingForEmission,
    All,
}

/// Looking further for a unit that fits would be quadratic.
const MOST_SET_ASIDE: usize = 32;

impl Scheduler {
    /// A scheduler for the functions of any target.
    pub fn new(order: Order) -> Scheduler {
        Scheduler { order, state: State::default() }
    }

    /// Gives a schedule to each DAG that has none.
    pub fn schedule(&mut self, function: &mut Function) -> Result<(), Error> {
        self.run(function, Task::Missing)
    }

    /// The same in less time. Emission gives the same instructions, but the nodes that emit nothing
    /// may come elsewhere.
    pub fn schedule_for_emission(&mut self, function: &mut Function) -> Result<(), Error> {
        let is_by_source = self.order == Order::Source;
        self.run(function, if is_by_source { Task::MissingForEmission } else { Task::Missing })
    }

    /// Gives every DAG a new schedule.
    pub fn reschedule(&mut self, function: &mut Function) -> Result<(), Error> {
        self.run(function, Task::All)
    }

    fn run(&mut self, function: &mut Function, task: Task) -> Result<(), Error> {
        for position in 0..function.items.len() {
            let Item::Dag(dag) = &mut function.items[position] else { continue };
            if dag.schedule.is_some() && task != Task::All {
                continue;
            }
            let mut pass = Pass {
                pools: &function.pools,
                machine: function.shell.machine(),
                shell: &function.shell,
                first: dag.nodes.range().start,
                order: self.order,
                call_frame: function.shell.machine().call_frame_opcodes(),
                state: &mut self.state,
            };
            if task == Task::MissingForEmission && pass.follow_writing(dag).is_some() {
                debug_assert!(pass.run(dag).is_ok() && pass.agrees_with_writing());
                function.pools.set_order(dag, &self.state.written);
                continue;
            }
            if let Err((kind, node, other)) = pass.run(dag) {
                let block = dag.block;
                return Err(Error::at_nodes(
                    function,
                    block,
                    [node].into_iter().chain(other),
                    kind,
                ));
            }
            function.pools.set_schedule(dag, self.state.steps.iter().rev().copied());
        }
        Ok(())
    }
}

impl<'a> Pass<'a> {
    #[inline(never)]
    fn run(&mut self, dag: &Dag) -> Result<(), Flaw> {
        let count = self.form_units(dag)?;
        self.rank_units();
        for unit in self.units() {
            if self.state.units[unit as usize].users_left == 0 {
                self.make_ready(unit);
            }
        }
        while self.state.placed.len() < count {
            let Some(candidate) = self.next_candidate() else {
                self.resolve_conflict()?;
                continue;
            };
            let unit = self.state.units[candidate.1 as usize];
            // Taking placements back leaves stale candidates.
            if unit.users_left > 0 || unit.traits.contains(Traits::PLACED) {
                continue;
            }
            match self.conflict_of(candidate.1) {
                None => self.place(candidate.1),
                Some(_) => self.state.set_aside.push(candidate),
            }
        }
        Ok(())
    }

    /// Groups the nodes, counts each unit's users, and returns the number of units.
    fn form_units(&mut self, dag: &Dag) -> Result<usize, Flaw> {
        let state = &mut *self.state;
        state.unit_of.clear();
        state.unit_of.resize(dag.nodes.len(), UnitId::MAX);
        state.units.clear();
        state.units.resize(dag.nodes.len(), Unit::default());
        state.ready.clear();
        state.ready_calls.clear();
        state.set_aside.clear();
        state.live.clear();
        state.open_frames = 0;
        state.placed.clear();
        state.steps.clear();
        state.repairs.reset(dag.nodes.len());

        let nodes = &self.pools.nodes[dag.nodes.range()];
        let mut count = 0;
        for (last, unit) in nodes.iter().zip(0..) {
            if last.glued_user.is_none() && !last.marks.contains(Marks::DEAD) {
                count += 1;
                for (id, node) in self.members(unit) {
                    self.state.unit_of[id.index() - self.first] = unit;
                    let traits = self.traits_of(node);
                    self.state.units[unit as usize].traits |= traits;
                }
            }
        }
        for (id, node) in dag.nodes().zip(nodes).filter(|(_, n)| !n.marks.contains(Marks::DEAD)) {
            let own = self.unit_of(id);
            for earlier in self.pools.predecessors(node) {
                if self.pools.nodes[earlier.index()].marks.contains(Marks::DEAD) {
                    return Err((ErrorKind::UseBeforeProducer, id, Some(earlier)));
                }
                let unit = self.unit_of(earlier);
                self.state.units[unit as usize].users_left += u32::from(unit != own);
            }
        }
        Ok(count)
    }

    #[inline]
    fn traits_of(&self, node: &Node) -> Traits {
        let mut traits = Traits::empty();
        traits
            .set(Traits::ENDS_BLOCK, node.op.flags(self.machine).contains(OpcodeFlags::TERMINATOR));
        match node.op {
            Op::Instr(opcode) => {
                if let Some((open, close)) = self.call_frame {
                    traits.set(Traits::OPENS_FRAME, opcode == open);
                    traits.set(Traits::CLOSES_FRAME, opcode == close);
                }
            }
            Op::CopyToReg => {
                traits.set(Traits::FILLS_REGISTER, self.filled_register(node).is_some())
            }
            _ => {}
        }
        traits
    }

    fn units(&self) -> impl Iterator<Item = UnitId> + use<'a> {
        let nodes = self.pools.nodes[self.first..][..self.state.units.len()].iter().zip(0..);
        nodes
            .filter(|(node, _)| node.glued_user.is_none() && !node.marks.contains(Marks::DEAD))
            .map(|(_, unit)| unit)
    }

    #[inline]
    fn unit_of(&self, node: NodeId) -> UnitId {
        self.state.unit_of[node.index() - self.first]
    }

    #[inline]
    fn last_node(&self, unit: UnitId) -> NodeId {
        NodeId::from_index(self.first + unit as usize)
    }

    /// A unit's nodes, last first.
    #[inline]
    fn members(&self, unit: UnitId) -> impl Iterator<Item = (NodeId, &'a Node)> + use<'a> {
        let nodes = &self.pools.nodes;
        let with_node = move |id: NodeId| (id, &nodes[id.index()]);
        std::iter::successors(Some(with_node(self.last_node(unit))), move |(_, node)| {
            node.glue.map(with_node)
        })
    }

    /// Calls `visit` for each edge from `unit` to another.
    #[inline]
    fn for_each_input(&mut self, unit: UnitId, mut visit: impl FnMut(&mut Self, UnitId)) {
        for (_, node) in self.members(unit) {
            self.pools.predecessors(node).for_each(|earlier| {
                let input = self.unit_of(earlier);
                if input != unit {
                    visit(self, input);
                }
            });
        }
        if self.state.units[unit as usize].traits.contains(Traits::REPAIRED) {
            self.state.repairs.added_inputs(unit).into_iter().for_each(|input| visit(self, input));
        }
    }

    #[inline]
    fn make_ready(&mut self, unit: UnitId) {
        let candidate = (self.priority(unit), unit);
        match self.state.units[unit as usize].traits.contains(Traits::CLOSES_FRAME) {
            true => self.state.ready_calls.push(candidate),
            false => self.state.ready.push(candidate),
        }
    }

    #[inline]
    fn next_candidate(&mut self) -> Option<Candidate> {
        let State { ready, ready_calls, set_aside, open_frames, .. } = &mut *self.state;
        // One sequence goes inside another only if nothing else can be done.
        let may_call = *open_frames == 0 || ready.is_empty() && set_aside.is_empty();
        if set_aside.len() >= MOST_SET_ASIDE {
            None
        } else if may_call && ready_calls.peek() > ready.peek() {
            ready_calls.pop()
        } else {
            ready.pop()
        }
    }

    #[inline]
    fn place(&mut self, unit: UnitId) {
        let traits = self.state.units[unit as usize].traits;
        self.state.units[unit as usize].traits |= Traits::PLACED;
        if !self.state.live.is_empty() || traits.contains(Traits::FILLS_REGISTER) {
            self.update_live(unit);
        }
        if traits.contains(Traits::REPAIRED) {
            self.add_saves(unit);
        }
        self.state.placed.push(unit);
        let members = self.members(unit);
        self.state.steps.extend(members.map(|(id, _)| Step::Node(id)));
        let open = self.state.open_frames + u32::from(traits.contains(Traits::CLOSES_FRAME));
        self.state.open_frames = open.saturating_sub(traits.contains(Traits::OPENS_FRAME).into());
        self.for_each_input(unit, |pass, input| {
            pass.state.units[input as usize].users_left -= 1;
            if pass.state.units[input as usize].users_left == 0 {
                pass.make_ready(input);
            }
        });
    }

    fn reconsider_set_aside(&mut self) {
        while let Some((_, unit)) = self.state.set_aside.pop() {
            self.make_ready(unit);
        }
    }
}
