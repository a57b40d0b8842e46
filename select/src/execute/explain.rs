//! Says in words why checks fail, for the trace and for a node that cannot be selected.

use std::fmt::Write;

use super::check::ordering;
use super::routine::{Frame, Frames};
use super::{Executor, Stop};
use crate::kind::TypeSet;
use crate::table::Routine;
use crate::table::op::{Argument, NativeId, ORDERINGS, Op, Place, Record};
use crate::{Error, ErrorKind, FloatPredicate, IntPredicate, Item, NearMiss, NoMatch};

const MOST_SHOWN: usize = 5;

pub(super) enum Event {
    Miss { level: usize, rule: u32, progress: u32, reason: String },
    Accept { level: usize, rule: u32 },
    Call { level: usize, helper: u32, arguments: Vec<Item> },
    Return,
}

impl<'a> Executor<'a> {
    /// Selects a node, and tells those who watch what was tried.
    #[cold]
    pub(super) fn watched(&mut self, frames: &mut Frames<'a>, node: u32) -> Result<(), Stop> {
        self.events.clear();
        let outcome = self.select::<true>(frames, node);
        if let Some(accepted) = &mut self.own.accepted {
            accepted.extend(self.events.iter().filter_map(|event| match *event {
                Event::Accept { rule, .. } => Some((node, rule)),
                _ => None,
            }));
        }
        if self.own.trace.is_some() {
            self.trace(node);
        }
        outcome
    }

    fn trace(&mut self, node: u32) {
        let mut text = self.original.node_text(node) + "\n";
        let rule = |rule: u32| &self.rules.all()[rule as usize];
        for event in &self.events {
            let (level, line) = match *event {
                Event::Miss { level, rule: missed, ref reason, .. } => {
                    (2 * level, format!("not {}: {reason}", rule(missed).place()))
                }
                Event::Accept { level, rule: taken } => (2 * level, format!("by {}", rule(taken))),
                Event::Call { level, helper, ref arguments } => {
                    (2 * level - 1, self.call_text(helper, arguments))
                }
                Event::Return => continue,
            };
            let _ = writeln!(text, "{:1$}{line}", "", 2 + 2 * level);
        }
        self.own.trace.get_or_insert_default().push_str(&text);
    }

    /// Tries a node again, watching, to find out why it fails.
    #[cold]
    pub(super) fn explain(&mut self, frames: &mut Frames<'a>, node: u32) -> Error {
        self.events.clear();
        self.notes_misses = true;
        let stop = self.select::<true>(frames, node).err();
        // The rules that are being carried out, and the call that has not come back.
        let (mut accepted, mut call, mut misses) = (Vec::new(), None, Vec::new());
        for event in &self.events {
            match event {
                Event::Miss { rule, progress, reason, .. } => misses.push((progress, rule, reason)),
                Event::Accept { rule, .. } => accepted.push(&self.rules.all()[*rule as usize]),
                Event::Call { helper, arguments, .. } => {
                    call = Some(self.call_text(*helper, arguments));
                    misses.clear();
                }
                Event::Return => _ = accepted.pop(),
            }
        }
        let opcode = self.machine.opcode_name(self.own.subject.nodes[node as usize].opcode);
        let place = accepted.last().map(|rule| rule.place()).unwrap_or_default();
        let cause = match (stop, call) {
            (Some(Stop::Fault(why)), _) => {
                misses.clear();
                NoMatch::FaultyRule { rule: place, why }
            }
            (Some(Stop::Undefined(rule, why)), _) => {
                misses.clear();
                let rule = self.rules.all().get(rule as usize);
                NoMatch::FaultyRule { rule: rule.map(|rule| rule.place()).unwrap_or_default(), why }
            }
            (_, Some(call)) => NoMatch::Helper { rule: place, call },
            _ if misses.is_empty() => NoMatch::Opcode,
            _ => NoMatch::Checks,
        };
        let mut error = self.original.error(node, ErrorKind::CannotSelect { opcode, cause });
        misses.sort_by_key(|&(&progress, &rule, _)| (std::cmp::Reverse(progress), rule));
        error.0.nearest.extend(misses.into_iter().take(MOST_SHOWN).map(|(_, &rule, reason)| {
            NearMiss { rule: self.rules.all()[rule as usize].clone(), reason: reason.clone() }
        }));
        error
    }

    /// Notes the rules that the step at `position` has ruled out by going on `to` another, if any.
    #[cold]
    pub(super) fn note(&mut self, frame: &Frame<'_>, position: u32, to: u32, level: usize) {
        let routine = frame.routine;
        let to = Some(to).filter(|&to| to != routine.steps[position as usize].fail);
        let step = &routine.steps[position as usize];
        let failed: Vec<(u32, Op)> = match step.op {
            Op::SwitchOpcode { node, ref cases } => {
                cases.iter().map(|&(opcode, jump)| (jump.0, Op::Opcode { node, opcode })).collect()
            }
            Op::SwitchType { at, ref cases } => {
                let check = |types: TypeSet| Op::Type { at, types: types.into() };
                cases.iter().map(|&(types, jump)| (jump.0, check(types))).collect()
            }
            _ if to.is_none() => vec![(position, step.op.clone())],
            _ => Vec::new(),
        };
        let progress = routine.scopes[position as usize].progress;
        for (start, check) in failed.into_iter().filter(|(start, _)| Some(*start) != to) {
            if level == 0 && matches!(check, Op::Opcode { node: Record::ROOT, .. }) {
                continue;
            }
            let reason = self.reason(&check, step.is_negated, frame);
            for step in &routine.steps[start as usize..routine.scopes[start as usize].end as usize]
            {
                if let Op::Accept { rule } = step.op {
                    self.events.push(Event::Miss { level, rule, progress, reason: reason.clone() });
                }
            }
        }
    }

    pub(super) fn item_text(&self, item: Item) -> String {
        match item {
            Item::Int(value) => value.to_string(),
            Item::Value(value) | Item::In(_, value) => self.original.value_name(value),
            Item::Leaf(leaf) => {
                self.original.leaf_text(&self.own.subject.leaves[leaf.index as usize].operand)
            }
            _ => "a register".into(),
        }
    }

    fn applied(&self, name: &str, arguments: impl Iterator<Item = Item>) -> String {
        let arguments: Vec<String> = arguments.map(|item| self.item_text(item)).collect();
        format!("{name}({})", arguments.join(", "))
    }

    fn call_text(&self, helper: u32, arguments: &[Item]) -> String {
        let name = &self.table.routines[helper as usize].signature.name;
        self.applied(name, arguments.iter().copied())
    }

    fn reason(&self, check: &Op, is_negated: bool, frame: &Frame<'_>) -> String {
        let subject = &self.own.subject;
        let item = |at: Place| frame.item(subject, at);
        let name = |at: Place| self.item_text(item(at));
        let node = |node: Record| frame.node(subject, node);
        let opcode = |of: Record| self.machine.opcode_name(node(of).opcode);
        let call = |native: NativeId, arguments: &[Argument]| {
            let items = arguments.iter().map(|&argument| frame.argument(subject, argument));
            self.applied(self.table.header.natives[native.0 as usize].name, items)
        };
        let is = if is_negated { "is" } else { "is not" };
        let contrast = |what: String, found: String, wanted: String| match is_negated {
            true => format!("{what} is {found}"),
            false => format!("{what} is {found}, not {wanted}"),
        };
        let words = |words: &[&str], bits: u32| {
            let chosen = words.iter().zip(0..).filter(|(_, bit)| bits >> bit & 1 != 0);
            chosen.map(|(word, _)| *word).collect::<Vec<_>>().join("|")
        };
        match *check {
            Op::Record { from, .. } => {
                format!(
                    "{} does not come from a generic instruction that can be seen here",
                    name(from)
                )
            }
            Op::Opcode { node: of, opcode: wanted } => {
                let (found, wanted) = (opcode(of), self.machine.opcode_name(wanted));
                format!("{} comes from {found}, not {wanted}", name(of.operand(0)))
            }
            Op::Operands { node, .. } => {
                format!("the {} has another number of operands or results", opcode(node))
            }
            Op::Bind { native, ref arguments, .. } => {
                format!("{} declines", call(native, arguments))
            }
            Op::Test { native, ref arguments } => {
                format!("{} is {is_negated}", call(native, arguments))
            }
            Op::Feature { feature } => {
                let has = if is_negated { "has" } else { "lacks" };
                format!("the processor {has} the feature `{}`", self.machine.feature_name(feature))
            }
            Op::Type { at, ref types } => {
                let found = subject.info(item(at)).map_or("no value".into(), |info| info.ty.name());
                contrast(name(at), found.into(), types.to_string())
            }
            Op::Bank { at, bank } => {
                let bank = &self.table.header.banks[usize::from(bank)].0;
                format!("{} {is} in the bank `{bank}`", name(at))
            }
            Op::Class { at, class } => {
                format!("{} {is} in the class `{}`", name(at), self.machine.class_name(class))
            }
            Op::Int { at, value } => contrast("the number".into(), name(at), value.to_string()),
            Op::Among { at, bits } => {
                // The top bit of the set marks those of `G_FCMP`.
                let all = if bits >> 31 == 0 { IntPredicate::WORDS } else { FloatPredicate::WORDS };
                let found = if let Item::Int(number @ 0..31) = item(at) { 1 << number } else { 0 };
                contrast("the predicate".into(), words(all, found), words(all, bits))
            }
            Op::Text { at, ref text } => contrast("the operand".into(), name(at), text.to_string()),
            Op::Same { at, other } => format!("{} {is} the same as {}", name(at), name(other)),
            Op::OneUse { at } => {
                let uses = subject.info(item(at)).map_or(0, |info| info.uses);
                contrast(
                    format!("the number of uses of {}", name(at)),
                    uses.to_string(),
                    "1".into(),
                )
            }
            Op::MemoryBits { node: of, bits } => {
                let found = self.memory_bits(node(of));
                let found = found.map_or("unknown".into(), |bits| format!("{bits} bits"));
                contrast(format!("the size of the {}", opcode(of)), found, bits.to_string())
            }
            Op::Aligned { node: of, bytes } => {
                let found = self.alignment(node(of)).to_string();
                contrast(format!("the alignment of the {}", opcode(of)), found, bytes.to_string())
            }
            Op::Ordering { node: of, bits } => {
                let found = ORDERINGS[ordering(self.shell.memory(node(of).memory))];
                contrast(format!("the {}", opcode(of)), found.into(), words(&ORDERINGS, bits))
            }
            Op::AddressSpace { node, space } => {
                format!("the {} {is} in address space {space}", opcode(node))
            }
            Op::SafeToFold { node } => format!(
                "the {} {is} safe to fold, which needs it in this block, with no effect of its own \
                 and none in between",
                opcode(node)
            ),
            Op::CanReplace { at, with } => {
                format!("{} {is} fit to replace {}", name(with), name(at))
            }
            _ => check.show(&self.table.header),
        }
    }
}

impl Routine {
    /// The first rule that depends on the step at `position`.
    #[cold]
    pub(super) fn rule_after(&self, position: u32) -> u32 {
        let rule = self.steps[position as usize..].iter().find_map(|step| match step.op {
            Op::Accept { rule } => Some(rule),
            _ => None,
        });
        rule.unwrap_or(u32::MAX)
    }
}
