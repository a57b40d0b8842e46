//! Finds the nodes that a target cannot take as they are, and has each replaced.

use std::cell::{Cell, OnceCell};

use dagmir_core::{Constant, Globals, Type};
use dagmir_dag::{Abi, Editor, Error, Graph, NodeId, Op, Operand, Slot, Value, ValueId};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{BlockId, InstrFlags, MemOperand, Region};
use smallvec::SmallVec;

use crate::call::Incoming;
use crate::legalize::{HeldTypes, is_compound, is_native};
use crate::{Convention, Sequences};

/// Says whether a target's rules select an opcode whose result has a type.
pub type HasRule<'r> = &'r dyn Fn(Opcode, Type) -> bool;

/// Which calls get the pseudo instructions that open and close a call frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallFrames {
    /// All, as `llc` needs.
    Always,
    /// Those that have arguments on the stack. Each pass until the frame's pays for the others.
    IfUsed,
}

pub(crate) type Values = SmallVec<[Value; 4]>;

/// The state of [`lower`] for one function.
pub(crate) struct Lowering<'f, 'a> {
    pub(crate) f: &'f Editor<'f, 'a>,
    pub(crate) convention: &'f dyn Convention,
    pub(crate) sequences: &'f dyn Sequences,
    pub(crate) globals: &'f Globals,
    pub(crate) has_rule: HasRule<'f>,
    pub(crate) call_frames: CallFrames,
    pub(crate) held: HeldTypes,
    pub(crate) incoming: Option<Incoming>,
    /// What has been read from the link register.
    pub(crate) return_address: Cell<Option<Value>>,
    /// Through which numbers go to and from the target's stack of them.
    pub(crate) float_slot: OnceCell<Slot>,
    /// Whether control can get to the node that is being replaced.
    pub(crate) is_reachable: Cell<bool>,
}

/// Replaces a function's [`Abi`](dagmir_dag::Abi) nodes with its target's instructions, and its
/// generic nodes with those that the target has.
///
/// Every target is taken to have the basic operations on `i8` to `i64`, `f32` and `f64`. Any other
/// that it has no rule for is promoted, split, expanded, or called from the C runtime.
pub fn lower(
    mut graph: Graph,
    convention: &dyn Convention,
    globals: &Globals,
    has_rule: HasRule<'_>,
    call_frames: CallFrames,
) -> Result<Graph, Error> {
    let held = HeldTypes::of(&graph, has_rule);
    let incoming = graph.take_signature().map(|signature| Incoming::new(convention, signature));
    let ((work, reachable), splits_values) =
        (work(&graph, convention, &held, has_rule), !held.are_all());
    let mut graph = graph.edit(|f| {
        let (sequences, (return_address, float_slot)) =
            (convention.sequences(), Default::default());
        let is_reachable = Cell::new(true);
        Lowering {
            f,
            convention,
            sequences,
            globals,
            has_rule,
            call_frames,
            held,
            incoming,
            return_address,
            float_slot,
            is_reachable,
        }
        .run(&work, reachable);
    })?;
    graph.fold_branches();
    graph.salvage_debug_values();
    if splits_values {
        graph.remove_dead_nodes();
    }
    Ok(graph)
}

/// The nodes to replace. One that reads a value which has to be split comes after that value's, among
/// the first so many.
fn work(
    graph: &Graph,
    convention: &dyn Convention,
    held: &HeldTypes,
    has_rule: HasRule<'_>,
) -> (Vec<NodeId>, usize) {
    let store = graph.store();
    let is_due = |&id: &NodeId| match store[id].op {
        Op::Abi(_) => true,
        Op::Instr(Opcode::G_BRCOND) if is_compound(graph, id) => {
            convention.sequences().splits_branches()
        }
        Op::Instr(Opcode::G_FCONSTANT) if pooled(graph, id, convention.sequences()).is_some() => {
            true
        }
        Op::Instr(opcode)
            if store.machine().descriptor(opcode).flags().contains(OpcodeFlags::GENERIC) =>
        {
            !is_legal(graph, id, opcode, held, has_rule)
        }
        _ => false,
    };
    if held.are_all() {
        // In the order of their making, so that stack objects get their numbers in that order.
        let mut work = Vec::with_capacity(store.node_count() / 8);
        for id in (0..store.node_count()).map(NodeId::from_index) {
            if graph.is_linked(id) && is_due(&id) {
                work.push(id);
            }
        }
        return (work, usize::MAX);
    }
    let (cfg, due) = (store.cfg(), |&block: &BlockId| graph.nodes(block).filter(is_due));
    let mut work = Vec::from_iter(cfg.reverse_postorder().iter().flat_map(due));
    let reachable = work.len();
    work.extend(graph.blocks().iter().filter(|&&block| !cfg.is_reachable(block)).flat_map(due));
    (work, reachable)
}

/// The number of a `G_FCONSTANT` that is better loaded from the constant pool.
fn pooled(graph: &Graph, id: NodeId, sequences: &dyn Sequences) -> Option<Constant> {
    let (store, node) = (graph.store(), &graph.store()[id]);
    let (Op::Instr(Opcode::G_FCONSTANT), &[Operand::Leaf(dagmir_mir::Operand::Float { ty, bits })]) =
        (node.op, store.operands(node))
    else {
        return None;
    };
    let is_usual =
        matches!(ty, Type::F32 | Type::F64) && node.results().map(|it| store[it].ty).eq([ty]);
    Constant::scalar(ty, bits.into()).filter(|_| is_usual && !sequences.is_cheap_float(ty, bits))
}

/// Whether a generic node is left to selection, which also reports one that is malformed.
#[inline]
fn is_legal(
    graph: &Graph,
    id: NodeId,
    opcode: Opcode,
    held: &HeldTypes,
    has_rule: HasRule<'_>,
) -> bool {
    let store = graph.store();
    let (results, mut inputs) = (
        store.results(&store[id]),
        store.operands(&store[id]).iter().filter_map(Operand::as_value),
    );
    let type_of = |value: ValueId| store[graph.resolve(value)].ty;
    if !held.are_usual() {
        let mut types = results.iter().map(|it| it.ty).chain(inputs.clone().map(type_of));
        if !types.clone().all(HeldTypes::is_everywhere) {
            return types.all(|ty| held.contains(ty));
        }
    }
    let first = results.first().map(|it| it.ty).or_else(|| inputs.next().map(type_of));
    let last_input = inputs.next_back().map(|value| graph.resolve(value));
    let last =
        last_input.map(|value| store[value].ty).or_else(|| Some(results.get(1..)?.last()?.ty));
    let Some(ty) = first else { return true };
    let is_constant = |value: ValueId| store[store[value].node].op == Op::Instr(Opcode::G_CONSTANT);
    match opcode {
        Opcode::G_SDIV | Opcode::G_UDIV | Opcode::G_SREM | Opcode::G_UREM
            if last_input.is_some_and(is_constant) =>
        {
            false
        }
        Opcode::G_UITOFP if store[id].flags.contains(InstrFlags::NON_NEGATIVE) => false,
        Opcode::G_LOAD | Opcode::G_STORE if ty.is_float() => {
            graph.shell().memory(store[id].memory).iter().all(|access| access.ordering.is_none())
        }
        _ => is_native(opcode, ty, last, has_rule),
    }
}

impl Lowering<'_, '_> {
    fn run(mut self, work: &[NodeId], reachable: usize) {
        let f = self.f;
        let mut phis = if self.held.are_all() {
            Vec::new()
        } else {
            f.take_phis(|ty| !self.held.contains(ty))
        };
        for phi in &mut phis {
            f.switch_to(phi.block);
            let new = self.phi(phi.block, f.type_of(phi.result)).value;
            f.replace_value(std::mem::replace(&mut phi.result, new), new);
        }
        self.enter(work);
        let (canary, mut constants) = (self.store_canary(work), Vec::new());
        for (position, &id) in work.iter().enumerate().take_while(|_| !f.has_failed()) {
            // Until the end, other nodes may want to know its number.
            if let Some(number) = pooled(&f.graph(), id, self.sequences) {
                constants.push((id, number));
                continue;
            }
            self.is_reachable.set(position < reachable);
            let node = f.open(id);
            if let Op::Abi(Abi::Return | Abi::TailCall(_) | Abi::SiblingCall(_)) = node.op {
                canary.into_iter().for_each(|slot| self.check_canary(slot));
            }
            let results = match node.op {
                Op::Abi(op) => self.abi(op, &node),
                Op::Instr(Opcode::G_BRCOND) if self.split_branch(&node).is_some() => {
                    Some(Values::new())
                }
                Op::Instr(opcode) => self.legalize(opcode, &node),
                _ => None,
            };
            results.into_iter().for_each(|results| f.replace(&results));
        }
        self.is_reachable.set(true);
        for phi in phis.iter().take_while(|_| !f.has_failed()) {
            for &(value, from) in &phi.inputs {
                let input = self.as_phi_input(self.number(value));
                f.switch_to(from);
                self.feed(self.number(phi.result), input);
            }
        }
        for (id, number) in constants {
            let ty = f.open(id).results[0];
            f.replace(&[self.load_from_pool(number, ty)]);
        }
    }

    /// If rules can select the load, they may also fold it, and it can leave a loop.
    pub(crate) fn load_from_pool(&self, number: Constant, ty: Type) -> Value {
        let (f, bits) = (self.f, ty.bits().unwrap_or(8));
        let entry = f.constant(number, (bits / 8).into());
        if !(self.has_rule)(Opcode::G_CONSTANT_POOL, Type::I64) {
            return self.sequences.load_constant(f, entry, ty);
        }
        let load = f.node(Opcode::G_LOAD, f.op(Opcode::G_CONSTANT_POOL, Type::I64, entry));
        load.memory(MemOperand::fixed_load(bits, Region::ConstantPool)).result(ty)
    }

    /// Fails, and gives nothing.
    #[cold]
    pub(crate) fn refuse<T>(&self, why: impl Into<String>) -> Option<T> {
        self.f.fail(why);
        None
    }
}
