//! Adds the classes that narrowing needs, and puts every class before its subclasses.
//!
//! A class is narrowed to the members that it shares with another, that have some part, or whose
//! part lies in another class. Narrowing by an inferred class is a series of narrowings by declared
//! ones, so only those need be tried.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::Parser;
use super::cursor::Result;
use crate::machine::classes::ClassEntry;
use crate::machine::names::Names;
use crate::machine::table::{BitRows, Stretch, unstamped};
use crate::machine::{RegClass, SubRegIndex};

/// The number of classes can grow exponentially, so both it and the work are bounded.
const CLASS_LIMIT: usize = 1024;
const STEP_LIMIT: usize = 1 << 27;

/// Width, spill size and spill alignment. No subclass has less of any.
type Measures = [u32; 3];

fn measures(entry: &ClassEntry) -> Measures {
    [entry.bits, entry.spill_bytes, entry.spill_alignment]
}

struct Inference {
    /// For each declared class, its members.
    declared: BitRows,
    known: FxHashSet<(Measures, Vec<u16>)>,
    steps: usize,
}

impl Inference {
    fn is_new(&mut self, entry: &ClassEntry, members: &[u16]) -> bool {
        let mut sorted = members.to_vec();
        sorted.sort_unstable();
        self.known.insert((measures(entry), sorted))
    }
}

impl Parser<'_> {
    pub(super) fn infer_classes(&mut self) -> Result<()> {
        let classes = &self.machine.classes;
        let declared = BitRows::new(classes.entries.len(), self.machine.register_count());
        let mut state = Inference { declared, known: FxHashSet::default(), steps: 0 };
        for (class, entry) in classes.entries.iter().enumerate() {
            let members = self.members(entry);
            members.iter().for_each(|&member| state.declared.set(class, member.into()));
            state.is_new(entry, &members);
        }
        let mut class = 0;
        while class < self.machine.class_count() {
            self.narrow_by_classes(class, &mut state)?;
            self.narrow_by_parts(class, &mut state)?;
            class += 1;
        }
        self.sort_classes();
        Ok(())
    }

    fn narrow_by_classes(&mut self, class: usize, state: &mut Inference) -> Result<()> {
        let own = self.machine.classes.entries[class];
        let members = self.members(&own);
        for other in (0..state.declared.len()).filter(|&other| other != class) {
            let theirs = self.machine.classes.entries[other];
            let covers = |a, b| measures(a).iter().zip(measures(b)).all(|(&a, b)| a >= b);
            let mut entry = match (covers(&own, &theirs), covers(&theirs, &own)) {
                (true, _) => own,
                (_, true) => theirs,
                _ => continue,
            };
            // What may be allocated as either class may be allocated as both.
            entry.flags &= own.flags & theirs.flags | !ClassEntry::UNALLOCATABLE;
            let mut shared = members.clone();
            shared.retain(|&member| state.declared.get(other, member.into()));
            let suffix = format!("and_{}", self.machine.classes.names.get(other));
            self.propose(class, &suffix, entry, &shared, state)?;
        }
        Ok(())
    }

    fn narrow_by_parts(&mut self, class: usize, state: &mut Inference) -> Result<()> {
        let entry = self.machine.classes.entries[class];
        // For each index, the members that have it, with their parts.
        let mut pairs = vec![Vec::new(); self.machine.sub_reg_index_count()];
        for member in self.members(&entry) {
            for part in self.registers.parts_of(member) {
                pairs[usize::from(part.index)].push((member, part.register));
            }
        }
        for (index, pairs) in pairs.iter().enumerate().filter(|(_, pairs)| !pairs.is_empty()) {
            let index =
                self.machine.sub_reg_index_name(SubRegIndex::new(self.machine.stamp, index));
            let with = format!("with_{}", index.to_ascii_lowercase());
            let having: Vec<u16> = pairs.iter().map(|pair| pair.0).collect();
            self.propose(class, &with, entry, &having, state)?;
            for inner in 0..state.declared.len() {
                let inside = pairs.iter().filter(|pair| state.declared.get(inner, pair.1.into()));
                let inside: Vec<u16> = inside.map(|pair| pair.0).collect();
                let suffix = format!("{with}_in_{}", self.machine.classes.names.get(inner));
                self.propose(class, &suffix, entry, &inside, state)?;
            }
        }
        Ok(())
    }

    /// Adds a class that narrows `parent`, unless it is empty or exists.
    fn propose(
        &mut self,
        parent: usize,
        suffix: &str,
        entry: ClassEntry,
        members: &[u16],
        state: &mut Inference,
    ) -> Result<()> {
        const STEPS_FOR_A_NAME: usize = 16;
        let classes = &mut self.machine.classes;
        let span = self.classes.spans[parent].clone();
        state.steps += classes.entries[parent].members.len() + suffix.len() + STEPS_FOR_A_NAME;
        if state.steps > STEP_LIMIT || classes.names.len() > CLASS_LIMIT {
            let message = "the classes overlap in too many ways to infer their subclasses: \
                 declare those that matter, and say `complete-classes`";
            return Err(self.cursor.error(span, message));
        }
        if !members.is_empty() && state.is_new(&entry, members) {
            let mut name = format!("{}_{suffix}", classes.names.get(parent));
            while classes.names.find(&name).is_some() {
                name.push('_');
            }
            classes.names.push(&name);
            let members = Stretch::append(&mut classes.members, &unstamped(members));
            classes.entries.to_mut().push(ClassEntry { members, ..entry });
            self.classes.spans.push(span);
        }
        Ok(())
    }

    fn members(&self, entry: &ClassEntry) -> Vec<u16> {
        entry.members.of(&self.machine.classes.members).iter().map(|&bits| bits as u16).collect()
    }

    fn sort_classes(&mut self) {
        let stamp = self.machine.stamp;
        let classes = &mut self.machine.classes;
        let mut order: Vec<usize> = (0..classes.entries.len()).collect();
        order.sort_by_key(|&old| {
            let entry = &classes.entries[old];
            (Reverse(entry.members.len()), measures(entry))
        });
        let mut names = Names::default();
        let mut new_of = vec![0; order.len()];
        for &old in &order {
            new_of[old] = names.push(classes.names.get(old));
        }
        classes.names = names;
        classes.entries = order.iter().map(|&old| classes.entries[old]).collect();
        self.classes.spans = order.iter().map(|&old| self.classes.spans[old].clone()).collect();

        // Operand classes lie beyond the classes, and stay as they are.
        let renumber = |raw: &mut u16| {
            if let Some(&new) =
                RegClass::from_raw(stamp, *raw).and_then(|old| new_of.get(old.index()))
            {
                *raw = RegClass::new(stamp, new).raw();
            }
        };
        let features = &mut self.machine.features;
        for rule in features.cross_copy_rules.to_mut() {
            rule.subject = new_of[usize::from(rule.subject)] as u16;
        }
        let tables =
            [&mut features.type_rules, &mut features.operand_rules, &mut features.cross_copy_rules];
        for rule in tables.into_iter().flat_map(|rules| rules.to_mut()) {
            renumber(&mut rule.class);
            renumber(&mut rule.divergent_class);
        }
        self.machine.opcodes.slots.to_mut().iter_mut().for_each(|slot| renumber(&mut slot.class));
        for (class, _, answer) in &mut self.classes.with_sub_overrides {
            *class = RegClass::new(stamp, new_of[class.index()]);
            renumber(answer);
        }
    }
}
