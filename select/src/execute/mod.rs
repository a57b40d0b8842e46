//! Runs a table on a subject.

mod act;
mod explain;
mod plan;

use dagmir_mir::machine::{Divergence, Machine, Opcode};
use dagmir_mir::text::spell;
use dagmir_mir::{Element, Function, MemOperand, Run};

use crate::native::Body;
use crate::subject::{NONE, Node, Original, Subject};
use crate::table::op::{Argument, FRAME, NativeId, Op, Place, Record};
use crate::table::{DEEPEST_CALLS, Routine, Table};
use crate::{Arguments, Error, Item, Rules};
use explain::Event;
pub(crate) use plan::{Output, Plan};

/// What one call of a routine has found so far.
#[derive(Clone, Copy)]
struct Frame {
    /// By record, the node and the first of its items.
    records: [(u32, u32); FRAME],
    locals: [Item; FRAME],
}

/// All that lives on between functions.
pub(crate) struct Buffers {
    pub(crate) subject: Subject,
    pub(crate) plan: Plan,
    /// By rule, whether it has been accepted.
    pub(crate) used: Vec<bool>,
    pub(crate) trace: Option<String>,
    /// Each node with each rule that it has been given, if anyone asks.
    pub(crate) accepted: Option<Vec<(u32, u32)>>,
    frames: Box<[Frame; DEEPEST_CALLS + 1]>,
    stack: Vec<Item>,
    /// The nodes that became live after their turn.
    pending: Vec<u32>,
}

impl Buffers {
    pub(crate) fn new(rule_count: usize) -> Buffers {
        let frame = Frame { records: [(0, 0); FRAME], locals: [Item::Int(0); FRAME] };
        Buffers {
            subject: Subject::default(),
            plan: Plan::default(),
            used: vec![false; rule_count],
            trace: None,
            accepted: None,
            frames: Box::new([frame; DEEPEST_CALLS + 1]),
            stack: Vec::new(),
            pending: Vec::new(),
        }
    }
}

/// Why a node was not selected.
enum Stop {
    /// Nothing in the routine that was entered last matches.
    NoRule,
    /// The rule that was accepted last cannot be carried out.
    Fault(&'static str),
    /// A condition of this rule, and perhaps of later ones, computes what has no value.
    Undefined(u32, &'static str),
}

struct Executor<'a> {
    rules: &'a Rules,
    table: &'a Table,
    machine: &'static Machine,
    shell: &'a Function,
    original: &'a dyn Original,
    own: &'a mut Buffers,
    root: u32,
    /// Where the root's outputs, folds and temporaries start.
    first_output: usize,
    first_fold: usize,
    first_temporary: usize,
    /// How many helpers have been called for the root.
    calls: usize,
    /// What has happened, if anyone is watching.
    events: Vec<Event>,
    is_watched: bool,
    /// Whether the events include the rules that fail, which takes far longer.
    notes_misses: bool,
}

/// Plans the selection of the subject in `own`.
///
/// Going backwards, it selects each node that has an effect or whose result a selected node reads.
/// What has been folded into all its users is thus never looked at.
pub(crate) fn run(rules: &Rules, original: &dyn Original, own: &mut Buffers) -> Result<(), Error> {
    own.plan.reset(&own.subject);
    own.pending.clear();
    let (table, shell) = (rules.table(), original.shell());
    if let Some(trace) = &mut own.trace {
        *trace += &format!("function @{}\n", spell(shell.name()));
    }
    let mut executor = Executor {
        rules,
        table,
        machine: table.machine(),
        shell,
        original,
        is_watched: own.trace.is_some() || own.accepted.is_some(),
        notes_misses: own.trace.is_some(),
        own,
        root: 0,
        first_output: 0,
        first_fold: 0,
        first_temporary: 0,
        calls: 0,
        events: Vec::new(),
    };
    for turn in (0..executor.own.subject.nodes.len() as u32).rev() {
        let mut next = executor.own.plan.is_live[turn as usize].then_some(turn);
        while let Some(node) = next {
            executor.visit(node, turn)?;
            next = executor.own.pending.pop();
        }
    }
    own.plan.flatten_aliases();
    Ok(())
}

impl Executor<'_> {
    #[inline(always)]
    fn visit(&mut self, index: u32, turn: u32) -> Result<(), Error> {
        let node = self.own.subject.nodes[index as usize];
        if !node.is_generic {
            for position in node.items.range() {
                self.need(self.own.subject.items[position], turn);
            }
            return Ok(());
        }
        let first_item = self.own.plan.items.len();
        let outcome = match self.is_watched {
            true => self.watched(index),
            false => self.select::<false>(index),
        };
        if outcome.is_err() {
            return Err(self.explain(index));
        }
        let plan = &mut self.own.plan;
        let outputs = Run::new(self.first_output..plan.outputs.len());
        plan.runs[index as usize] = (outputs, Run::new(self.first_fold..plan.folds.len()));
        for position in first_item..plan.items.len() {
            self.need(self.own.plan.items[position], turn);
        }
        Ok(())
    }

    #[inline(always)]
    fn need(&mut self, item: Item, turn: u32) {
        let Some(value) = item.value() else { return };
        let node = self.own.subject.values[value.index()].node;
        if node != NONE
            && !std::mem::replace(&mut self.own.plan.is_live[node as usize], true)
            && node > turn
        {
            self.own.pending.push(node);
        }
    }

    #[inline(always)]
    fn select<const WATCHED: bool>(&mut self, index: u32) -> Result<(), Stop> {
        let own = &mut *self.own;
        let node = &own.subject.nodes[index as usize];
        own.frames[0].records[0] = (index, node.items.range().start as u32);
        own.stack.clear();
        (self.root, self.first_temporary, self.calls) = (index, own.subject.values.len(), 0);
        (self.first_output, self.first_fold) = (own.plan.outputs.len(), own.plan.folds.len());
        let start = self.table.entries[node.opcode.index()];
        self.routine::<WATCHED>(self.table.main(), start, 0)
    }

    fn routine<const WATCHED: bool>(
        &mut self,
        routine: &Routine,
        mut position: u32,
        level: usize,
    ) -> Result<(), Stop> {
        while let Some(step) = routine.steps.get(position as usize) {
            let (subject, frame) = (&self.own.subject, &self.own.frames[level]);
            let to = match step.op {
                Op::Accept { rule } => {
                    self.own.used[rule as usize] = true;
                    if WATCHED {
                        self.events.push(Event::Accept { level, rule });
                    }
                    return self.act::<WATCHED>(&routine.steps[position as usize + 1..], level);
                }
                Op::SwitchOpcode { node, ref cases } => {
                    let opcode = frame.node(subject, node).opcode;
                    cases.iter().find(|case| case.0 == opcode).map(|case| case.1.0)
                }
                Op::SwitchType { at, ref cases } => {
                    let ty = subject.info(frame.item(subject, at)).map(|info| info.ty);
                    let case = ty.and_then(|ty| cases.iter().find(|case| case.0.contains(ty)));
                    case.map(|case| case.1.0)
                }
                Op::Bind { first, native, ref arguments } => {
                    let holds = self.call(native, arguments, level, first.into());
                    let holds =
                        holds.map_err(|why| Stop::Undefined(routine.rule_after(position), why))?;
                    (holds != step.is_negated).then_some(step.next)
                }
                _ => (self.holds(&step.op, level) != step.is_negated).then_some(step.next),
            };
            if WATCHED && self.notes_misses {
                self.note(routine, position, to, level);
            }
            position = to.unwrap_or(step.fail);
        }
        Err(Stop::NoRule)
    }

    #[inline(always)]
    fn holds(&mut self, op: &Op, level: usize) -> bool {
        let (subject, frame) = (&self.own.subject, &self.own.frames[level]);
        let item = |at| frame.item(subject, at);
        let info = |at| subject.info(item(at));
        let accesses = |node| self.shell.memory(frame.node(subject, node).memory);
        match *op {
            Op::Record { node, from } => {
                let Some(index) = subject.definition(item(from)) else { return false };
                let first = subject.nodes[index as usize].items.range().start as u32;
                self.own.frames[level].records[node.index()] = (index, first);
                true
            }
            Op::Opcode { node, opcode } => frame.node(subject, node).opcode == opcode,
            Op::Operands { node, results, all } => {
                let node = frame.node(subject, node);
                node.results == results.into() && node.items.len() == all.into()
            }
            Op::Test { native, ref arguments } => {
                self.call(native, arguments, level, 0) == Ok(true)
            }
            Op::Feature { feature } => self.shell.subtarget().has(feature),
            Op::Type { at, ref types } => info(at).is_some_and(|info| types.contains(info.ty)),
            Op::Bank { at, bank } => info(at).is_some_and(|info| info.bank == Some(bank)),
            Op::Class { at, class } => info(at).is_some_and(|info| {
                let holder = self.table.header.holder(info.ty);
                let of_type = self.shell.subtarget().type_class(holder, Divergence::Uniform);
                info.class.or(of_type).is_some_and(|own| self.machine.is_subclass_eq(own, class))
            }),
            Op::Int { at, value } => matches!(item(at), Item::Int(found) if found == value),
            Op::Among { at, bits } => {
                matches!(item(at), Item::Int(n @ 0..32) if bits >> n & 1 != 0)
            }
            Op::Text { at, ref text } => match item(at) {
                Item::Leaf(_) => self.item_text(item(at)) == **text,
                _ => false,
            },
            Op::Same { at, other } => item(at) == item(other),
            Op::OneUse { at } => info(at).is_some_and(|info| info.uses == 1),
            Op::MemoryBits { node, bits } => {
                self.memory_bits(frame.node(subject, node)) == Some(bits)
            }
            Op::Aligned { node, bytes } => {
                self.alignment(frame.node(subject, node)) >= bytes.into()
            }
            Op::Ordering { node, bits } => bits >> ordering(accesses(node)) & 1 != 0,
            Op::AddressSpace { node, space } => {
                accesses(node).first().map_or(0, |access| access.address_space) == space
            }
            Op::SafeToFold { node } => self.is_safe_to_fold(frame.records[node.index()].0),
            Op::CanReplace { at, with } => self.can_replace(item(at), item(with)),
            _ => true,
        }
    }

    /// Calls a Rust function, whose results go to the locals from `first` on.
    #[inline]
    fn call(
        &mut self,
        native: NativeId,
        given: &[Argument],
        level: usize,
        first: usize,
    ) -> Result<bool, &'static str> {
        let Buffers { subject, frames, stack, .. } = &mut *self.own;
        let (native, frame) = (&self.table.header.natives[native.0 as usize], &mut frames[level]);
        let height = stack.len();
        stack.extend(given.iter().map(|&argument| frame.argument(subject, argument)));
        let subtarget = self.shell.subtarget();
        let arguments = &Arguments { items: &stack[height..], subject, subtarget };
        let results = &mut frame.locals[first..first + native.results.len()];
        let holds = match native.body {
            Body::Predicate(body) => Ok(body(arguments)),
            Body::Renderer(body) => body.call(arguments).map(|number| {
                results[0] = Item::Int(number);
                true
            }),
            Body::Complex(body) => {
                results.fill(Item::Int(0));
                Ok(body(arguments, results).is_some())
            }
        };
        stack.truncate(height);
        holds
    }

    /// A plain load or store that describes no access moves the whole of its value.
    #[inline]
    fn memory_bits(&self, node: &Node) -> Option<u32> {
        let subject = &self.own.subject;
        let low = match self.shell.memory(node.memory) {
            [] if matches!(node.opcode, Opcode::G_LOAD | Opcode::G_STORE) => {
                return subject.info(subject.items[node.items.range().start])?.ty.scalar_bits();
            }
            [only] => only.ty.filter(|low| !low.scalable)?,
            _ => return None,
        };
        let bits = match low.element {
            Element::Scalar(bits) => bits,
            Element::Pointer(_) => self.table.header.pointer.scalar_bits()?,
        };
        bits.checked_mul(low.lanes.map_or(1, u32::from))
    }

    fn alignment(&self, node: &Node) -> u64 {
        let stated = self.shell.memory(node.memory).first().and_then(|access| access.align);
        stated.unwrap_or(self.memory_bits(node).map_or(1, |bits| bits / 8).into())
    }

    /// Whether a node's work can be done where the root is.
    fn is_safe_to_fold(&self, index: u32) -> bool {
        let node = &self.own.subject.nodes[index as usize];
        index == self.root
            || !node.is_root && (!node.loads || (index..=node.fold_limit).contains(&self.root))
    }

    #[inline]
    fn can_replace(&self, item: Item, with: Item) -> bool {
        let (subject, header) = (&self.own.subject, &self.table.header);
        subject.info(item).zip(subject.info(with)).is_some_and(|(old, new)| {
            header.holder(old.ty) == header.holder(new.ty)
                && (old.class.is_none() || old.class == new.class)
        })
    }
}

/// The position in [`ORDERINGS`](crate::table::op::ORDERINGS) of the strongest among them.
#[inline]
fn ordering(accesses: &[MemOperand]) -> usize {
    use dagmir_mir::AtomicOrdering::{Acquire, AcquireRelease, Release};
    let strongest = |access: &MemOperand| match (access.ordering, access.failure_ordering) {
        (Some(Release), Some(Acquire)) => Some(AcquireRelease),
        (success, failure) => success.max(failure),
    };
    accesses.iter().filter_map(strongest).max().map_or(0, |found| found as usize + 1)
}

impl Frame {
    #[inline(always)]
    fn node<'s>(&self, subject: &'s Subject, node: Record) -> &'s Node {
        &subject.nodes[self.records[node.index()].0 as usize]
    }

    #[inline(always)]
    fn item(&self, subject: &Subject, at: Place) -> Item {
        match at.node {
            Record::LOCALS => self.locals[usize::from(at.operand) % FRAME],
            node => subject.items[self.records[node.index()].1 as usize + usize::from(at.operand)],
        }
    }

    #[inline(always)]
    fn argument(&self, subject: &Subject, argument: Argument) -> Item {
        match argument {
            Argument::At(at) => self.item(subject, at),
            Argument::Int(value) => Item::Int(value),
        }
    }
}
