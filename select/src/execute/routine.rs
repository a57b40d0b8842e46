//! The loop over the steps of the main routine, and of the helpers that it calls.

use dagmir_mir::machine::Opcode;

use super::check::ordering;
use super::explain::Event;
use super::{Buffers, Executor, Stop};
use crate::Item;
use crate::subject::{Definition, Node, Subject};
use crate::table::op::{Argument, FRAME, Op, Place, Record};
use crate::table::{DEEPEST_CALLS, Routine};

/// Bounds the work for one node, which helpers that call others twice could make exponential.
const MOST_CALLS: usize = 1000;

/// One call of a routine.
pub(super) struct Frame<'a> {
    /// What it has found so far. Its locals lie among the subject's items too.
    records: [Definition; FRAME],
    pub(super) routine: &'a Routine,
    /// Where it goes on once the helper that it has called returns.
    resume: u32,
}

/// By the depth of the call.
pub(super) type Frames<'a> = [Frame<'a>; DEEPEST_CALLS + 1];

pub(super) fn frames(main: &Routine) -> Frames<'_> {
    std::array::from_fn(|level| {
        let locals = Definition { node: 0, first: (level * FRAME) as u32, opcode: Opcode::PHI };
        Frame { records: [locals; FRAME], routine: main, resume: 0 }
    })
}

impl<'a> Executor<'a> {
    /// Adds to the plan what the first rule that matches makes of a node.
    #[inline(always)]
    pub(super) fn select<const WATCHED: bool>(
        &mut self,
        frames: &mut Frames<'a>,
        index: u32,
    ) -> Result<(), Stop> {
        let (own, table) = (&mut *self.own, self.table);
        let Node { opcode, items, .. } = own.subject.nodes[index as usize];
        own.stack.clear();
        (self.root, self.first_temporary) = (index, own.subject.values.len());
        (self.first_output, self.first_fold) = (own.plan.outputs.len(), own.plan.folds.len());
        let (mut frame, mut level, mut calls) = (&mut frames[0], 0, 0);
        frame.records[0] = Definition { node: index, first: items.range().start as u32, opcode };
        let (mut steps, mut position) = (&frame.routine.steps[..], table.entries[opcode.index()]);
        loop {
            let Some(step) = steps.get(position as usize) else { return Err(Stop::NoRule) };
            let Buffers { subject, stack, .. } = &mut *self.own;
            let accesses = |node| self.shell.memory(frame.node(subject, node).memory);
            macro_rules! go {
                ($to:expr) => {{
                    let to = $to;
                    if WATCHED && self.notes_misses {
                        self.note(frame, position, to, level);
                    }
                    position = to;
                    continue;
                }};
            }
            macro_rules! check {
                ($holds:expr) => {
                    go!(if $holds { step.if_true } else { step.if_false })
                };
            }
            match step.op {
                Op::Record { node, from } => {
                    let Some(found) = subject.defined(frame.item(subject, from)) else {
                        go!(step.fail)
                    };
                    frame.records[node.index()] = found;
                    go!(match step.wanted.filter(|_| !WATCHED) {
                        Some((opcode, next)) if opcode == found.opcode => next,
                        Some(_) => step.fail,
                        None => step.next,
                    })
                }
                Op::SwitchOpcode { node, ref cases } => {
                    let opcode = frame.record(node).opcode;
                    go!(cases.iter().find(|case| case.0 == opcode).map_or(step.fail, |it| it.1.0))
                }
                Op::SwitchType { at, ref cases } => {
                    let Some(info) = subject.info(frame.item(subject, at)) else { go!(step.fail) };
                    let case = cases.iter().find(|case| case.0.contains(info.ty));
                    go!(case.map_or(step.fail, |case| case.1.0))
                }
                Op::Try { .. } => go!(step.next),
                Op::Opcode { node, opcode } => check!(frame.record(node).opcode == opcode),
                Op::Type { at, ref types } => {
                    check!(
                        subject
                            .info(frame.item(subject, at))
                            .is_some_and(|it| types.contains(it.ty))
                    )
                }
                Op::OneUse { at } => {
                    check!(subject.info(frame.item(subject, at)).is_some_and(|it| it.uses == 1))
                }
                Op::Int { at, value } => {
                    check!(matches!(frame.item(subject, at), Item::Int(found) if found == value))
                }
                Op::Among { at, bits } => {
                    check!(
                        matches!(frame.item(subject, at), Item::Int(n @ 0..32) if bits >> n & 1 != 0)
                    )
                }
                Op::MemoryBits { node, bits } => {
                    check!(self.memory_bits(frame.node(&self.own.subject, node)) == Some(bits))
                }
                Op::Ordering { node, bits } => check!(bits >> ordering(accesses(node)) & 1 != 0),
                Op::AddressSpace { node, space } => {
                    check!(accesses(node).first().map_or(0, |it| it.address_space) == space)
                }
                Op::Test { native, ref arguments } => check!(self.test(native, arguments, frame)),
                Op::Bind { first, native, ref arguments } => {
                    let undefined = |why| Stop::Undefined(frame.routine.rule_after(position), why);
                    check!(self.bind((native, first), arguments, frame).map_err(undefined)?)
                }
                Op::Accept { rule } => {
                    self.own.used[rule as usize] = true;
                    if WATCHED {
                        self.events.push(Event::Accept { level, rule });
                    }
                }
                Op::Copy { from } => stack.push(frame.item(subject, from)),
                Op::Immediate { value } => stack.push(Item::Int(value)),
                Op::Register { reg } => stack.push(Item::Register(reg)),
                Op::Build { opcode, count, keep } => self.build(opcode, count, keep)?,
                Op::MergeMemory {} => self.merge_memory(),
                Op::Call { helper } => {
                    calls += 1;
                    if calls > MOST_CALLS {
                        return Err(Stop::Fault("calls helpers more than 1,000 times"));
                    }
                    let routine = &table.routines[helper as usize];
                    let first = stack.len() - usize::from(routine.signature.parameters);
                    (frame.resume, level) = (position + 1, level + 1);
                    frame = &mut frames[level];
                    frame.routine = routine;
                    frame.set_locals(subject, 0, &stack[first..]);
                    if WATCHED {
                        let arguments = stack[first..].to_vec();
                        self.events.push(Event::Call { level, helper, arguments });
                    }
                    stack.truncate(first);
                    (steps, position) = (&routine.steps, routine.start);
                    continue;
                }
                Op::Return {} => {
                    if WATCHED {
                        self.events.push(Event::Return);
                    }
                    level -= 1;
                    frame = &mut frames[level];
                    (steps, position) = (&frame.routine.steps, frame.resume);
                    continue;
                }
                Op::Erase {} => return Ok(()),
                ref op if op.is_action() => self.act(op, frame)?,
                ref op => check!(self.holds(op, frame)),
            }
            position += 1;
        }
    }
}

impl Frame<'_> {
    #[inline(always)]
    pub(super) fn record(&self, node: Record) -> &Definition {
        &self.records[node.index()]
    }

    #[inline(always)]
    pub(super) fn node<'s>(&self, subject: &'s Subject, node: Record) -> &'s Node {
        &subject.nodes[self.record(node).node as usize]
    }

    #[inline(always)]
    pub(super) fn item(&self, subject: &Subject, at: Place) -> Item {
        subject.items[self.record(at.node).first as usize + usize::from(at.operand)]
    }

    #[inline(always)]
    pub(super) fn argument(&self, subject: &Subject, argument: Argument) -> Item {
        match argument {
            Argument::At(at) => self.item(subject, at),
            Argument::Int(value) => Item::Int(value),
        }
    }

    #[inline(always)]
    pub(super) fn set_locals(&self, subject: &mut Subject, first: u8, items: &[Item]) {
        let start = self.record(Record::LOCALS).first as usize + usize::from(first);
        match *items {
            [only] => subject.items[start] = only,
            _ => subject.items[start..][..items.len()].copy_from_slice(items),
        }
    }
}
