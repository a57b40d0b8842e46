//! Builds a function's [`Graph`] from Rust.

mod abi;
mod add;
mod arithmetic;
mod blocks;
mod check;
mod debug;
mod draft;
mod edit;
mod flow;
mod fold;
mod frontier;
mod generic;
mod input;
mod interned;
mod leaves;
mod memory;
mod shared;
mod unwind;
mod variable;

use std::cell::{Cell, RefCell};
use std::panic::Location;
use std::sync::atomic::{AtomicU32, Ordering};

use dagmir_core::Globals;
use dagmir_mir::machine::{Divergence, Opcode, OpcodeFlags, PhysReg, Subtarget};
use dagmir_mir::{self as mir, BlockId, InstrFlags, LiveIn, Metadata, Run, Symbol, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use typed_arena::Arena;

pub use arithmetic::Term;
pub use draft::Draft;
pub use edit::{Editor, Opened, OpenedPhi};
pub use input::{Block, Input, Inputs, NodeRef, Slot, Table, Value};
pub use interned::Interned;
pub use memory::Access;
pub use unwind::Clause;
pub use variable::Variable;

use crate::graph::Place;
use crate::{
    Effect, Error, ErrorKind, Function, Graph, Node, NodeId, Op, Operand, Order, Scheduler, ValueId,
};

/// Room for so many nodes saves a small function from growing its pools.
const SMALL_FUNCTION: usize = 56;

type Caller = &'static Location<'static>;

/// Builds one function; see [`Function::build`].
///
/// Nodes go to the *current block*. They are shared where they are equal and have no effect, and
/// dropped where nothing needs them. Those with effects keep the order in which they were added. A
/// value can be used in any block that its own dominates.
///
/// No method fails. The first mistake is kept, and [`Function::build`] returns it.
pub struct Builder<'a> {
    /// Tells its handles from those of other builders.
    tag: u32,
    subtarget: Subtarget,
    /// Holds the operands of drafts, which are so small enough to be passed by value.
    arena: &'a Arena<Operand>,
    /// The call that errors point at, if not the one into the builder.
    blamed: Cell<Option<Caller>>,
    /// The line of a file that errors point at instead, or zero.
    line: Cell<u32>,
    state: RefCell<State>,
}

struct State {
    graph: Graph,
    shared: shared::Shared,
    blocks: Vec<BlockProgress>,
    layout: Vec<BlockId>,
    current: BlockId,
    /// While it replaces a node, new ones go before that, and not to the end of the block.
    cursor: Option<edit::Cursor>,
    last_order: u32,
    /// For each PHI, its position in the graph's list.
    phis: FxHashMap<ValueId, usize>,
    /// The placeholders that have been made.
    placeholders: Vec<ValueId>,
    variables: variable::Variables,
    /// The block that `trap_if` goes to, with its node.
    trap: Option<(Block, NodeId)>,
    location: Option<Metadata>,
    /// The names that are taken, each with the last suffix that it was tried with.
    names: FxHashMap<String, usize>,
    /// The next ids for stack objects that are not fixed, and that are.
    stack_ids: [u32; 2],
    unwinding: unwind::Unwinding,
    /// Registers that have been found to be reserved.
    reserved: Vec<PhysReg>,
    /// The first kinds of access to memory, each of which the function holds once.
    accesses: SmallVec<[Run; 12]>,
    error: Option<Error>,
}

#[derive(Clone, Default)]
struct BlockProgress {
    is_placed: bool,
    first_terminator: Option<NodeId>,
    /// Whether a node with no effect can still go before that.
    is_open_ended: bool,
    /// Whether control cannot get past what it has so far.
    is_closed: bool,
}

impl BlockProgress {
    #[inline]
    fn terminate(&mut self, node: NodeId, flags: OpcodeFlags, has_results: bool) {
        self.is_open_ended =
            !has_results && (self.is_open_ended || self.first_terminator.is_none());
        self.first_terminator.get_or_insert(node);
        self.is_closed |= flags.contains(OpcodeFlags::BARRIER);
    }
}

impl Graph {
    /// Builds a function. What no effect needs is dropped.
    pub fn build(
        name: &str,
        subtarget: &Subtarget,
        body: impl FnOnce(&Builder<'_>),
    ) -> Result<Graph, Error> {
        let arena = Arena::new();
        let builder = Builder::new(Graph::new(mir::Function::new(name, subtarget)), &arena);
        builder.reserve(SMALL_FUNCTION);
        builder.switch_to(builder.block());
        body(&builder);
        let mut state = builder.state.into_inner();
        state.error.take().map_or(Ok(()), Err)?;
        state.link_blocks()?;
        state.check_pads()?;
        let mut graph = state.graph;
        if let Some(&open) = state.placeholders.iter().find(|&&value| graph.resolve(value) == value)
        {
            let kind = ErrorKind::Invalid("nothing has taken the place of this placeholder".into());
            return Err(graph.error_at(graph.store[open].node, kind));
        }
        state.variables.resolve(&mut graph)?;
        graph.store.shell.mark_returns_twice(&Globals::new());
        graph.salvage_debug_values();
        let reads = graph.sweep();
        graph.hoist_above_invokes();
        graph.verify_reads(&reads).map(|()| graph)
    }
}

impl Function {
    /// Builds a function, with its DAGs scheduled in the order in which `body` adds their nodes.
    pub fn build(
        name: &str,
        subtarget: &Subtarget,
        body: impl FnOnce(&Builder<'_>),
    ) -> Result<Function, Error> {
        let mut function = Graph::build(name, subtarget, body)?.freeze()?;
        Scheduler::new(Order::Source).schedule(&mut function)?;
        Ok(function)
    }
}

impl<'a> Builder<'a> {
    fn new(graph: Graph, arena: &'a Arena<Operand>) -> Builder<'a> {
        static NEXT_TAG: AtomicU32 = AtomicU32::new(0);
        let mut stack_ids = [0; 2];
        for object in graph.shell().stack_objects() {
            let next = &mut stack_ids[usize::from(object.fixed)];
            *next = object.id.saturating_add(1).max(*next);
        }
        Builder {
            tag: NEXT_TAG.fetch_add(1, Ordering::Relaxed),
            subtarget: graph.shell().subtarget().clone(),
            arena,
            blamed: Cell::new(None),
            line: Cell::new(0),
            state: RefCell::new(State {
                blocks: vec![BlockProgress::default(); graph.shell().block_count()],
                layout: graph.shell().layout().to_vec(),
                graph,
                shared: Default::default(),
                current: BlockId::from_index(0),
                cursor: None,
                last_order: 0,
                phis: FxHashMap::default(),
                placeholders: Vec::new(),
                variables: Default::default(),
                trap: None,
                location: None,
                names: FxHashMap::default(),
                stack_ids,
                unwinding: Default::default(),
                reserved: Vec::new(),
                accesses: SmallVec::new(),
                error: None,
            }),
        }
    }
}

/// Nodes and values.
impl<'a> Builder<'a> {
    /// Adds an instruction that has one result.
    #[inline]
    #[track_caller]
    pub fn op(&self, opcode: Opcode, ty: Type, operands: impl Inputs) -> Value {
        self.op_with_flags(opcode, InstrFlags::empty(), ty, operands)
    }

    /// The same, and says what may be assumed about it.
    #[track_caller]
    pub fn op_with_flags(
        &self,
        opcode: Opcode,
        flags: InstrFlags,
        ty: Type,
        operands: impl Inputs,
    ) -> Value {
        let (opcode, mut all) = (self.own_opcode(opcode), input::Operands::new());
        self.gather(operands, &mut all);
        self.add_plain(opcode, ty, &all, (flags - InstrFlags::BUNDLED, Run::default()))
    }

    /// Adds an instruction that has no result.
    #[inline]
    #[track_caller]
    pub fn effect(&self, opcode: Opcode, operands: impl Inputs) {
        let (opcode, mut all) = (self.own_opcode(opcode), input::Operands::new());
        self.gather(operands, &mut all);
        self.add_effect(opcode, &all, Run::default());
    }

    /// Starts on an instruction, for what [`Builder::op`] cannot say.
    #[track_caller]
    pub fn node(&self, opcode: Opcode, operands: impl Inputs) -> Draft<'_, 'a> {
        let (opcode, mut all) = (self.own_opcode(opcode), input::Operands::new());
        self.gather(operands, &mut all);
        Draft::new(self, opcode, &all)
    }

    /// What a physical register holds directly after `node`, or after all that is glued to it.
    #[track_caller]
    pub fn read_after(&self, node: NodeRef, reg: PhysReg, ty: Type) -> Value {
        let copy = Node { glue: self.end_of_run(node), ..Node::new(Op::CopyFromReg) };
        let copy = self.add_with_effect(copy, Effect::None, &[self.operand(reg.into())], &[ty]);
        self.result(copy, 0)
    }

    /// What a physical register holds when the function is entered.
    #[track_caller]
    pub fn live_in(&self, reg: PhysReg, ty: Type) -> Value {
        self.operand(reg.into());
        let machine = self.subtarget.machine();
        if machine.has_register(reg) && machine.minimal_class(reg, Some(ty)).is_none() {
            self.fail(format!("`${}` cannot hold `{ty}`", machine.register_name(reg)));
        }
        let State { graph, layout, .. } = &mut *self.state.borrow_mut();
        let shell = &mut graph.store.shell;
        let copy = shell.vregs.create(self.subtarget.type_class(ty, Divergence::Uniform));
        shell.live_ins.push(LiveIn { reg, copy: Some(copy) });
        Value {
            tag: self.tag,
            id: graph.add_register_value((layout[0], self.place()), ty, Some(copy)),
        }
    }

    /// What a reserved register, such as the stack pointer, holds after the effects so far.
    #[track_caller]
    pub fn read_register(&self, reg: PhysReg, ty: Type) -> Value {
        let (node, operands) = (Node::new(Op::CopyFromReg), [self.operand(reg.into())]);
        self.result(self.add_with_effect(node, Effect::Writes, &operands, &[ty]), 0)
    }

    /// Puts a value in a reserved register.
    #[track_caller]
    pub fn write_register(&self, reg: PhysReg, value: Value) {
        let operands = [self.operand(reg.into()), self.operand(value.into())];
        self.add_with_effect(Node::new(Op::CopyToReg), Effect::Writes, &operands, &[]);
    }

    /// The results of a node.
    #[track_caller]
    pub fn results_of(&self, node: NodeRef) -> impl ExactSizeIterator<Item = Value> + use<> {
        let own = self.is_own(node.tag, "node").then(|| self.state.borrow().graph.store[node.id]);
        let tag = self.tag;
        own.unwrap_or(Node::new(Op::MergeValues)).results().map(move |id| Value { tag, id })
    }

    /// Stands for a value that is yet to be built, until it is given to [`Builder::resolve`].
    #[track_caller]
    pub fn placeholder(&self, ty: Type) -> Value {
        let state = &mut *self.state.borrow_mut();
        let id = state.graph.add_register_value((state.current, self.place()), ty, None);
        state.placeholders.push(id);
        Value { tag: self.tag, id }
    }

    /// Has all that reads a placeholder read `value`.
    #[track_caller]
    pub fn resolve(&self, placeholder: Value, value: Value) {
        let (Some(old), Some(new)) = (self.own(placeholder), self.own(value)) else { return };
        let state = &mut *self.state.borrow_mut();
        let is_open =
            state.placeholders.binary_search(&old).is_ok() && state.graph.resolve(old) == old;
        if is_open && state.graph.store[old].ty == state.graph.store[new].ty {
            return state.graph.replace_uses(old, new);
        }
        let why = "only a placeholder can be resolved, once, and to a value of its type";
        state.fail(ErrorKind::Invalid(why.into()), self.place());
    }

    /// Has errors about the nodes from here on point at this line of the frontend's input, and not
    /// at the frontend. Zero stands for no line.
    #[inline]
    pub fn set_line(&self, line: u32) {
        self.line.set(line);
    }

    /// The line that was last [set](Builder::set_line).
    #[inline]
    pub fn line(&self) -> u32 {
        self.line.get()
    }

    /// The type of a value.
    #[inline]
    #[track_caller]
    pub fn type_of(&self, value: Value) -> Type {
        self.own(value).map_or(Type::Untyped, |id| self.state.borrow().graph.store[id].ty)
    }

    /// The opcode of the instruction that gives a value, unless it comes from a register or a PHI.
    #[track_caller]
    pub fn opcode_of(&self, value: Value) -> Option<Opcode> {
        let (id, graph) = (self.own(value)?, &self.state.borrow().graph);
        match graph.store[graph.store[graph.resolve(id)].node].op {
            Op::Instr(opcode) => Some(opcode),
            _ => None,
        }
    }

    /// Names a value in MIR and in `.dag` text, and returns it. Characters that those cannot have
    /// in a name become `_`, and a name that is taken gets a number.
    #[track_caller]
    pub fn name(&self, name: &str, value: Value) -> Value {
        let Some(id) = self.own(value) else { return value };
        let state = &mut *self.state.borrow_mut();
        let (name, graph) = (state.free_name(name), &mut state.graph);
        // A node may be shared, and then keeps its first name.
        if graph.name_of(id).is_none()
            || !matches!(graph.store[graph.store[id].node].op, Op::Instr(_))
        {
            graph.store.pools.set_name(id, name);
        }
        value
    }

    /// Makes room for about so many more nodes, which saves copying them as they grow.
    pub fn reserve(&self, nodes: usize) {
        let state = &mut *self.state.borrow_mut();
        // Selection adds about as many again.
        state.graph.reserve(2 * nodes);
        // A block has some eight nodes, of which two are accesses.
        state.graph.reserve_blocks(nodes / 8);
        state.graph.store.shell.make_room(nodes / 8, nodes / 4);
        state.blocks.reserve(nodes / 8);
        state.layout.reserve(nodes / 8);
        state.shared.reserve(nodes / 2);
        state.variables.room = nodes;
    }

    /// The CPU and features that the function is for.
    pub fn subtarget(&self) -> &Subtarget {
        &self.subtarget
    }

    /// Stands in where there is no value to give. Using it is an error.
    #[inline]
    pub fn no_value(&self) -> Value {
        Value { tag: self.tag, id: ValueId::from_index(u32::MAX as usize) }
    }

    /// Runs `work`, with errors about its nodes pointing at the caller. A helper that is marked
    /// `#[track_caller]` can so pass the blame on through closures and other functions.
    #[track_caller]
    pub fn blame_caller<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = self.blamed.replace(Some(self.caller()));
        let result = work();
        self.blamed.set(outer);
        result
    }

    /// Makes building fail with this message, unless it has failed already.
    #[cold]
    #[track_caller]
    pub fn fail(&self, message: impl Into<String>) {
        self.fail_with(ErrorKind::Invalid(message.into()));
    }
}

impl Builder<'_> {
    #[inline]
    #[track_caller]
    fn caller(&self) -> Caller {
        self.blamed.get().unwrap_or(Location::caller())
    }

    #[inline]
    #[track_caller]
    fn place(&self) -> Place {
        Place { line: self.line.get(), caller: Some(self.caller()) }
    }

    #[cold]
    #[track_caller]
    fn fail_with(&self, kind: ErrorKind) {
        self.state.borrow_mut().fail(kind, self.place());
    }

    #[inline]
    #[track_caller]
    fn is_own(&self, tag: u32, what: &'static str) -> bool {
        if tag != self.tag {
            self.fail_with(ErrorKind::Foreign(what));
        }
        tag == self.tag
    }

    /// The opcode, unless it is another target's.
    #[inline]
    #[track_caller]
    fn own_opcode(&self, opcode: Opcode) -> Opcode {
        if self.subtarget.machine().has_opcode(opcode) {
            return opcode;
        }
        self.fail_with_stranger("opcode");
        Opcode::KILL
    }

    #[inline]
    #[track_caller]
    fn is_own_register(&self, reg: PhysReg) -> bool {
        let is_own = self.subtarget.machine().has_register(reg);
        if !is_own {
            self.fail_with_stranger("register");
        }
        is_own
    }

    #[cold]
    #[track_caller]
    fn fail_with_stranger(&self, what: &'static str) {
        self.fail_with(ErrorKind::OtherTarget(what, self.subtarget.machine().name().into()));
    }

    /// The id of a value, unless it is another builder's or is no value.
    #[inline]
    #[track_caller]
    fn own(&self, value: Value) -> Option<ValueId> {
        if value == self.no_value() {
            self.fail("this is no value: what gave it has no result");
            return None;
        }
        self.is_own(value.tag, "value").then_some(value.id)
    }

    #[track_caller]
    fn check_alignment(&self, alignment: u64) {
        if !alignment.is_power_of_two() || alignment > 1 << 31 {
            self.fail(format!(
                "an alignment is a power of two up to 2 GiB, which {alignment} is not"
            ));
        }
    }
}

impl State {
    #[cold]
    fn fail(&mut self, kind: ErrorKind, place: Place) {
        self.error.get_or_insert_with(|| match &self.cursor {
            Some(cursor) => self.graph.error_at(cursor.node, kind),
            None => self.graph.error_in(self.current, place, kind),
        });
    }

    /// A name that is not taken, and that `.dag` text does not read as something else.
    fn free_name(&mut self, wish: &str) -> Symbol {
        let mut stem = wish.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        if !stem.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
            stem.insert(0, '_');
        }
        let machine = self.graph.store.machine();
        if stem.strip_prefix('t').is_some_and(|rest| rest.parse::<u64>().is_ok())
            || ["mir", "split", "continue", "schedule", "lost", "function", "successors", "liveins"]
                .contains(&&*stem)
            || machine.find_class(&stem).is_some()
            || machine.find_reg_mask(&stem).is_some()
        {
            stem.push('_');
        }
        let mut name = stem.clone();
        while self.names.contains_key(&name) {
            let suffix = self.names.entry(stem.clone()).or_default();
            *suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        let symbol = self.graph.store.shell.intern(&name);
        self.names.insert(name, 0);
        symbol
    }
}

impl std::fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Builder").field(&self.state.borrow().graph.shell().name()).finish()
    }
}
