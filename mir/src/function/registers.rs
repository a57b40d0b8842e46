//! A function's virtual registers.

use std::sync::Arc;

use super::{Label, LabelKind, LowType, Reg, Symbol, VReg};
use crate::machine::{Machine, RegClass};

/// The virtual registers of a function.
#[derive(Clone, Debug, Default)]
pub struct VRegs {
    classes: Vec<Option<RegClass>>,
    /// Only as long as the last register that has any. A DAG and its MIR mostly share one copy.
    details: Arc<Vec<VRegDetails>>,
    /// Added to the index of an unlabelled register, so that it prints unlike any labelled one.
    number_offset: u32,
}

/// What most virtual registers do not have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VRegDetails {
    /// The type of a generic register.
    pub ty: Option<LowType>,
    /// The name of a generic register's bank.
    pub bank: Option<Symbol>,
    /// The register that allocation should try first.
    pub preferred: Reg,
    /// The target's own flags, as the text between MIR's brackets.
    pub target_flags: Option<Symbol>,
    label: Option<Label>,
}

impl VRegs {
    /// The usual floor of [`VRegs::narrow`]: classes with fewer registers are hard to allocate.
    pub const NARROWING_FLOOR: usize = 4;

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.classes.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    /// All of them, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = VReg> + use<> {
        (0..self.len()).map(VReg::from_index)
    }

    pub(super) fn with_room(&self, room: usize) -> VRegs {
        VRegs {
            classes: super::with_room(&self.classes, room),
            details: self.details.clone(),
            ..*self
        }
    }

    /// A new register. Only generic registers have no class.
    #[inline]
    pub fn create(&mut self, class: impl Into<Option<RegClass>>) -> VReg {
        self.classes.push(class.into());
        VReg::from_index(self.classes.len() - 1)
    }

    /// The same, unless that would take an allocation.
    #[inline(always)]
    pub fn create_within_capacity(&mut self, class: RegClass) -> Option<Reg> {
        let index = self.classes.len();
        (index < self.classes.capacity()).then(|| {
            self.classes.push(Some(class));
            Reg::from_virtual_index(index)
        })
    }

    /// How many there can be without an allocation.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.classes.capacity()
    }

    /// The class of `reg`, unless it is generic.
    #[inline]
    pub fn class(&self, reg: VReg) -> Option<RegClass> {
        self.classes[reg.index()]
    }

    /// The class of each, oldest first.
    #[inline]
    pub fn classes(&self) -> &[Option<RegClass>] {
        &self.classes
    }

    /// Changes the class of `reg`.
    #[inline]
    pub fn set_class(&mut self, reg: VReg, class: RegClass) {
        self.classes[reg.index()] = Some(class);
    }

    /// Makes `reg` fit `class`, unless that would take it down to fewer than `floor` registers.
    /// Returns whether it fits now.
    #[inline]
    pub fn narrow(&mut self, machine: &Machine, reg: VReg, class: RegClass, floor: usize) -> bool {
        let current = &mut self.classes[reg.index()];
        let old = *current.get_or_insert(class);
        machine.narrowed(old, class, floor).map(|new| *current = Some(new)).is_some()
    }

    /// The class of `reg`, to be changed, if it is one of these.
    #[inline(always)]
    pub fn class_mut(&mut self, reg: Reg) -> Option<&mut Option<RegClass>> {
        self.classes.get_mut(reg.virtual_index())
    }

    /// The type, bank and hints of `reg`.
    #[inline]
    pub fn details(&self, reg: VReg) -> VRegDetails {
        self.details.get(reg.index()).copied().unwrap_or_default()
    }

    /// Whether any has a type, as generic registers do.
    pub fn has_types(&self) -> bool {
        self.details.iter().any(|details| details.ty.is_some())
    }

    /// The same, to be changed.
    pub fn details_mut(&mut self, reg: VReg) -> &mut VRegDetails {
        &mut self.first_details(reg.index() + 1)[reg.index()]
    }

    /// Those of at least `count` registers, to be changed.
    fn first_details(&mut self, count: usize) -> &mut [VRegDetails] {
        let details = Arc::make_mut(&mut self.details);
        if details.len() < count {
            details.resize(count, VRegDetails::default());
        }
        details
    }

    /// What text calls `reg`, after the `%`.
    #[inline]
    pub fn label(&self, reg: VReg) -> Label {
        let given = self.details.get(reg.index()).and_then(|details| details.label);
        given.unwrap_or_else(|| Label::number(reg.index() as u32 + self.number_offset))
    }

    /// Gives `reg` a name. No two registers may have the same one.
    pub fn set_name(&mut self, reg: VReg, name: Symbol) {
        self.details_mut(reg).label = Some(Label::name(name));
    }

    /// Gives every register a new label, in order.
    pub(crate) fn relabel(&mut self, labels: impl Iterator<Item = Label>) {
        for (reg, label) in self.iter().zip(labels) {
            self.details_mut(reg).label = Some(label);
        }
    }

    /// Labels the registers as a file did, in order. Later registers get higher numbers.
    pub(crate) fn set_labels(&mut self, labels: &[Label]) {
        if labels.iter().zip(0..).all(|(label, index)| label.kind() == LabelKind::Number(index)) {
            return;
        }
        for (details, &label) in self.first_details(labels.len()).iter_mut().zip(labels) {
            details.label = Some(label);
        }
        for label in labels {
            if let LabelKind::Number(number) = label.kind() {
                let offset = (number + 1).saturating_sub(labels.len() as u32);
                self.number_offset = self.number_offset.max(offset);
            }
        }
    }
}
