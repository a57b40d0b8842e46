//! A machine with a choice of processor and features, and all that depends on that choice.

use std::fmt;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::image::stored;
use super::names::Names;
use super::table::{RegisterTable, Stretch, Table, as_registers};
use super::{Feature, Machine, PhysReg, RegClass, Slot};
use crate::Type;
use crate::text::UnknownName;

stored! {
    /// A `u16` that stands for a feature is its number.
    pub(super) struct Features {
        pub(super) names: Names,
        /// For each feature, those that it directly implies.
        pub(super) implied: Table<Stretch>,
        pub(super) cpu_names: Names,
        /// For each processor, its features. The first processor is the default.
        pub(super) cpus: Table<Stretch>,
        /// What every processor has.
        pub(super) baseline: Table<u16>,
        /// The starts of triples, or of their parts, that turn features on, and for each those features.
        pub(super) triple_starts: Names,
        pub(super) triples: Table<Stretch>,
        /// The pool of all stretches here.
        pub(super) lists: Table<u16>,
        pub(super) operand_class_count: usize,
        pub(super) type_rules: Table<Rule>,
        pub(super) operand_rules: Table<Rule>,
        pub(super) cross_copy_rules: Table<Rule>,
        pub(super) rounding_rules: Table<ListRule>,
        pub(super) rounding_lists: RegisterTable,
    }
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Condition {
    pub(super) required: Stretch,
    pub(super) forbidden: Stretch,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct ListRule {
    pub(super) condition: Condition,
    pub(super) registers: Stretch,
}

/// Gives a class to its subject. Of the rules whose condition holds, the last wins.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Rule {
    pub(super) condition: Condition,
    /// The index of a type or a class, or a slot's `class`.
    pub(super) subject: u16,
    pub(super) class: u16,
    pub(super) divergent_class: u16,
    pub(super) is_legal: u16,
}

/// Whether the threads of a wave may disagree on a value. Only GPUs have divergent values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Divergence {
    /// All threads hold the same value.
    #[default]
    Uniform,
    /// Each thread holds its own value.
    Divergent,
}

/// A machine with a choice of processor and features. Cheap to clone.
#[derive(Clone)]
pub struct Subtarget {
    machine: &'static Machine,
    resolved: Arc<Resolved>,
}

struct Resolved {
    cpu: &'static str,
    features: Box<str>,
    enabled: Box<[bool]>,
    types: [TypeEntry; Type::TABLE_LENGTH],
    slot_classes: Box<[Option<RegClass>]>,
    rounding_registers: &'static [PhysReg],
    reserved: Box<[PhysReg]>,
}

#[derive(Clone, Copy, Default)]
struct TypeEntry {
    /// By divergence.
    classes: [Option<RegClass>; 2],
    is_legal: bool,
}

impl Subtarget {
    /// Chooses a processor, or the machine's default with `""`, and then changes its features.
    ///
    /// `features` is a list such as `+avx2,-sse4a`, applied from left to right. Turning a feature
    /// on also turns on what it implies; turning it off also turns off what implies it.
    pub fn new(
        machine: &'static Machine,
        cpu: &str,
        features: &str,
    ) -> Result<Subtarget, UnknownName> {
        let tables = &machine.features;
        let cpu = if cpu.is_empty() { 0 } else { tables.cpu_names.look_up("processor", cpu)? };
        let mut enabled = vec![false; tables.names.len()].into_boxed_slice();
        tables.enable(&mut enabled, tables.cpus[cpu].of(&tables.lists));
        tables.enable(&mut enabled, &tables.baseline);
        for change in features.split(',').map(str::trim).filter(|change| !change.is_empty()) {
            if let Some(name) = change.strip_prefix('-') {
                tables.disable(&mut enabled, machine.feature(name)?.index());
            } else {
                let name = change.strip_prefix('+').unwrap_or(change);
                tables.enable(&mut enabled, &[machine.feature(name)?.index() as u16]);
            }
        }

        let class_of = |raw| RegClass::from_raw(machine.stamp, raw);
        let mut types = [TypeEntry::default(); Type::TABLE_LENGTH];
        for rule in tables.type_rules.iter().filter(|rule| tables.holds(rule.condition, &enabled)) {
            let classes = [rule.class, rule.divergent_class].map(class_of);
            types[usize::from(rule.subject)] = TypeEntry { classes, is_legal: rule.is_legal != 0 };
        }

        let mut slot_classes = vec![None];
        slot_classes.extend(machine.classes().map(Some));
        slot_classes.resize(slot_classes.len() + tables.operand_class_count, None);
        for rule in
            tables.operand_rules.iter().filter(|rule| tables.holds(rule.condition, &enabled))
        {
            slot_classes[usize::from(rule.subject)] = class_of(rule.class);
        }

        let rounding =
            tables.rounding_rules.iter().rfind(|rule| tables.holds(rule.condition, &enabled));
        let resolved = Resolved {
            cpu: tables.cpu_names.get(cpu),
            features: features.into(),
            reserved: machine.reservations.registers(|rule| tables.holds(rule, &enabled)),
            enabled,
            types,
            slot_classes: slot_classes.into(),
            rounding_registers: rounding
                .map_or(&[], |rule| as_registers(rule.registers.of(&tables.rounding_lists))),
        };
        Ok(Subtarget { machine, resolved: Arc::new(resolved) })
    }

    /// The architecture.
    #[inline]
    pub fn machine(&self) -> &'static Machine {
        self.machine
    }

    /// The processor's name, also when it is the default.
    pub fn cpu(&self) -> &str {
        self.resolved.cpu
    }

    /// The changes to the processor's features, as they were given.
    pub fn features(&self) -> &str {
        &self.resolved.features
    }

    /// Whether the feature is on. Another machine's never is.
    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.machine.has_feature(feature) && self.resolved.enabled[feature.index()]
    }

    /// The features that are on.
    pub fn enabled_features(&self) -> impl Iterator<Item = Feature> {
        let numbers = self.resolved.enabled.iter().enumerate().filter(|(_, is_on)| **is_on);
        numbers.map(|(number, _)| Feature::new(self.machine.stamp, number))
    }

    pub(super) fn satisfies(&self, condition: Condition) -> bool {
        self.machine.features.holds(condition, &self.resolved.enabled)
    }

    /// The features that keep a condition from holding, each with whether it should be on.
    #[inline]
    pub(super) fn unmet(&self, condition: Condition) -> impl Iterator<Item = (u16, bool)> {
        let wanted = |list: Stretch, is_on: bool| {
            list.of(&self.machine.features.lists).iter().map(move |&feature| (feature, is_on))
        };
        let all = wanted(condition.required, true).chain(wanted(condition.forbidden, false));
        all.filter(|&(feature, is_on)| self.resolved.enabled[usize::from(feature)] != is_on)
    }

    /// The registers that hold no allocated value in any function, such as the stack pointer.
    /// Whatever overlaps one of them is reserved too, as is every constant register.
    pub fn reserved_registers(&self) -> impl Iterator<Item = PhysReg> {
        self.resolved.reserved.iter().copied()
    }

    /// Whether values of this type live in registers as they are.
    #[inline]
    pub fn is_legal(&self, ty: Type) -> bool {
        self.resolved.types[ty.index()].is_legal
    }

    /// The class that holds values of this type. Every legal type has one.
    #[inline]
    pub fn type_class(&self, ty: Type, divergence: Divergence) -> Option<RegClass> {
        self.resolved.types[ty.index()].classes[divergence as usize]
    }

    /// The class that a register in this slot must have.
    #[inline]
    pub fn slot_class(&self, slot: Slot) -> Option<RegClass> {
        self.resolved.slot_classes[usize::from(slot.class)]
    }

    /// The registers that control rounding, which a call in a strict floating-point function sets.
    #[inline]
    pub fn rounding_registers(&self) -> &'static [PhysReg] {
        self.resolved.rounding_registers
    }

    /// The class through which a member of `class` is saved and restored: itself if it can be
    /// copied directly, and none if it cannot be saved at all.
    pub fn cross_copy_class(&self, class: RegClass) -> Option<RegClass> {
        let tables = &self.machine.features;
        let applies = |rule: &&Rule| {
            usize::from(rule.subject) == class.index() && self.satisfies(rule.condition)
        };
        let rule = tables.cross_copy_rules.iter().rfind(applies);
        rule.map_or(Some(class), |rule| RegClass::from_raw(self.machine.stamp, rule.class))
    }
}

/// Two are equal if they come to the same, however their features were spelled.
impl PartialEq for Subtarget {
    fn eq(&self, other: &Subtarget) -> bool {
        Arc::ptr_eq(&self.resolved, &other.resolved)
            || std::ptr::eq(self.machine, other.machine)
                && self.cpu() == other.cpu()
                && self.resolved.enabled == other.resolved.enabled
    }
}

impl fmt::Debug for Subtarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subtarget")
            .field("machine", &self.machine.name())
            .field("cpu", &self.cpu())
            .field("features", &self.features())
            .finish()
    }
}

impl Features {
    fn implied_by(&self, feature: usize) -> &[u16] {
        self.implied[feature].of(&self.lists)
    }

    fn enable(&self, enabled: &mut [bool], features: &[u16]) {
        let mut pending = features.to_vec();
        while let Some(feature) = pending.pop() {
            if !std::mem::replace(&mut enabled[usize::from(feature)], true) {
                pending.extend(self.implied_by(feature.into()));
            }
        }
    }

    /// A feature only implies earlier ones, so one pass finds all that lose their footing.
    fn disable(&self, enabled: &mut [bool], feature: usize) {
        if !std::mem::take(&mut enabled[feature]) {
            return;
        }
        for later in feature + 1..enabled.len() {
            enabled[later] &=
                self.implied_by(later).iter().all(|&implied| enabled[usize::from(implied)]);
        }
    }

    fn holds(&self, condition: Condition, enabled: &[bool]) -> bool {
        let is_on = |&feature: &u16| enabled[usize::from(feature)];
        condition.required.of(&self.lists).iter().all(is_on)
            && !condition.forbidden.of(&self.lists).iter().any(is_on)
    }
}

impl Machine {
    /// Whether it has a processor of this name.
    pub fn has_cpu(&self, name: &str) -> bool {
        self.features.cpu_names.find(name).is_some()
    }

    /// The changes in a list such as `+avx2,-sse4a` that are to features which it has. LLVM ignores
    /// the others in a function's attributes.
    pub fn known_changes<'l>(&self, list: &'l str) -> impl Iterator<Item = &'l str> {
        list.split(',').filter(|change| {
            self.features.names.find(change.trim_start_matches(['+', '-'])).is_some()
        })
    }

    /// The number of features.
    pub fn feature_count(&self) -> usize {
        self.features.names.len()
    }

    /// The name as a feature list spells it.
    pub fn feature_name(&self, feature: Feature) -> &str {
        self.features.names.get(feature.index())
    }

    /// The feature with this name.
    pub fn feature(&self, name: &str) -> Result<Feature, UnknownName> {
        self.features.names.look_up("feature", name).map(|index| Feature::new(self.stamp, index))
    }

    /// The names of the processors, the default first.
    pub fn cpus(&self) -> impl Iterator<Item = &str> {
        self.features.cpu_names.iter()
    }

    /// The features that a module turns on by having this triple.
    pub(crate) fn features_of_triple(&self, triple: &str) -> impl Iterator<Item = Feature> {
        let tables = &self.features;
        let all = tables.triple_starts.iter().zip(tables.triples.iter());
        let parts = move || std::iter::once(triple).chain(triple.split('-').skip(1));
        let matching = all.filter(move |(start, _)| parts().any(|part| part.starts_with(start)));
        let numbers = matching.flat_map(|(_, features)| features.of(&tables.lists));
        numbers.map(|&number| Feature::new(self.stamp, number.into()))
    }
}
