//! What reading a generic node has to know about its opcode, worked out once.

use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags};

use crate::Kind;

#[derive(Clone)]
pub(crate) struct Form {
    pub(crate) opcode: Opcode,
    pub(crate) flags: OpcodeFlags,
    pub(crate) results: usize,
    /// Those of its results come first. A variadic opcode has none.
    pub(crate) slots: Box<[Slot]>,
}

#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) kind: Kind,
    /// The values of one group have the same type.
    pub(crate) group: u8,
    /// Whether an earlier slot is of its group.
    pub(crate) repeats: bool,
}

/// There are so many groups. The last is for the slots that are in none.
pub(crate) const GROUPS: usize = 16;

impl Slot {
    pub(crate) const ANY: Slot = Slot { kind: Kind::Any, group: GROUPS as u8 - 1, repeats: false };
}

/// By opcode, up to the last generic one.
pub(super) fn forms(machine: &Machine) -> Vec<Option<Form>> {
    let mut forms = Vec::new();
    for opcode in machine.opcodes() {
        let descriptor = machine.descriptor(opcode);
        let (flags, results, mut seen) = (descriptor.flags(), descriptor.def_count(), 0u32);
        if !flags.contains(OpcodeFlags::GENERIC) {
            continue;
        }
        let slots = if flags.contains(OpcodeFlags::VARIADIC) { &[] } else { descriptor.operands() };
        let slots = slots.iter().map(|&slot| {
            let kind = Kind::of_slot(opcode, slot);
            let Some(group) = slot.generic_type().map(|group| (group % 8) as u8) else {
                return Slot { kind, ..Slot::ANY };
            };
            let repeats = seen >> group & 1 != 0;
            seen |= 1 << group;
            Slot { kind, group, repeats }
        });
        forms.resize(opcode.index(), None);
        forms.push(Some(Form { opcode, flags, results, slots: slots.collect() }));
    }
    forms
}
