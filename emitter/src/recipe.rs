//! What emission needs to know about an opcode on one subtarget, worked out when it is first met.

use std::cell::{Cell, OnceCell};

use dagmir_mir::machine::{
    Divergence, Opcode, OpcodeFlags, PhysReg, RegClass, Slot, SlotKind, Subtarget,
};
use dagmir_mir::{Operand, Reg, RegFlags, RegOperand, Type};

use crate::{Accepted, Hooks};

pub(crate) struct Recipes {
    hooks: &'static dyn Hooks,
    subtarget: Subtarget,
    by_opcode: Box<[OnceCell<Box<Recipe>>]>,
}

pub(crate) struct Recipe {
    pub(crate) flags: OpcodeFlags,
    /// Whether its defs are exactly its first results, and it gains no operands by its opcode.
    pub(crate) is_regular: bool,
    pub(crate) def_count: usize,
    /// For its explicit operands, defs first.
    pub(crate) demands: Box<[Demand]>,
    /// All its operands: the explicit ones blank, and the implicit defs dead.
    pub(crate) template: Box<[Operand]>,
    pub(crate) implicit_defs: &'static [PhysReg],
    pub(crate) implicit_uses: &'static [PhysReg],
}

/// What an opcode demands of one explicit operand.
#[derive(Clone)]
pub(crate) struct Demand {
    pub(crate) kind: SlotKind,
    pub(crate) class: Option<RegClass>,
    /// The class for a register that is made for it.
    pub(crate) allocatable: Option<RegClass>,
    pub(crate) is_optional_def: bool,
    pub(crate) accepted: Option<Accepted>,
    /// The least and the greatest of some numbers that are fine here.
    pub(crate) fine: (i64, i64),
    /// A register operand in this place, but for its register and its liveness.
    pub(crate) blank: RegOperand,
    /// What the last use of a value gets here: nothing where it is tied.
    pub(crate) kill: RegFlags,
    /// The class of the last value that was found to fit as it is.
    pub(crate) last_fit: Cell<Option<RegClass>>,
    /// For a def, the class of the last result, which the next is likely to share.
    pub(crate) last_class: Cell<Option<((Type, Divergence), RegClass)>>,
}

impl Recipes {
    /// `old`, if it is for the same processor and features.
    pub(crate) fn for_subtarget(
        subtarget: &Subtarget,
        hooks: &'static dyn Hooks,
        old: Option<Recipes>,
    ) -> Recipes {
        let is_same = |old: &Recipes| {
            old.subtarget.cpu() == subtarget.cpu()
                && old.subtarget.features() == subtarget.features()
        };
        old.filter(is_same).unwrap_or_else(|| Recipes {
            hooks,
            subtarget: subtarget.clone(),
            by_opcode: subtarget.machine().opcodes().map(|_| OnceCell::new()).collect(),
        })
    }

    #[inline(always)]
    pub(crate) fn get(&self, opcode: Opcode) -> &Recipe {
        self.by_opcode[opcode.index()]
            .get_or_init(|| Box::new(Recipe::new(&self.subtarget, self.hooks, opcode)))
    }
}

impl Recipe {
    fn new(subtarget: &Subtarget, hooks: &dyn Hooks, opcode: Opcode) -> Recipe {
        let descriptor = subtarget.machine().descriptor(opcode);
        let (flags, def_count, slots) =
            (descriptor.flags(), descriptor.def_count(), descriptor.operands());
        let demand = |(position, &slot)| {
            let mut demand = Demand::new(subtarget, slot, position < def_count);
            if demand.kind != SlotKind::Register {
                demand.accept(hooks.accepted(subtarget, opcode, position));
            }
            demand
        };
        let (implicit_defs, implicit_uses) =
            (descriptor.implicit_defs(), descriptor.implicit_uses());
        let defs = implicit_defs
            .iter()
            .map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT_DEF | RegFlags::DEAD));
        let uses = implicit_uses.iter().map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT));
        let demands: Box<[Demand]> = slots.iter().enumerate().map(demand).collect();
        let blanks = demands.iter().map(|demand| Operand::Reg(demand.blank));
        Recipe {
            flags,
            is_regular: !opcode.is_standard()
                && !flags.contains(OpcodeFlags::VARIADIC_DEFS)
                && !slots[..def_count].iter().any(|slot| slot.is_optional_def()),
            def_count,
            template: blanks.chain(defs).chain(uses).collect(),
            demands,
            implicit_defs,
            implicit_uses,
        }
    }
}

const NO_NUMBERS: (i64, i64) = (1, 0);

impl Demand {
    pub(crate) fn new(subtarget: &Subtarget, slot: Slot, is_def: bool) -> Demand {
        let class = subtarget.slot_class(slot);
        let mut blank = RegOperand::new(Reg::NONE, RegFlags::empty());
        blank.flags.set(RegFlags::DEF, is_def);
        blank.flags.set(RegFlags::EARLY_CLOBBER, is_def && slot.is_early_clobber());
        blank.set_tied_def(slot.tied_to().filter(|_| !is_def));
        Demand {
            kind: slot.kind(),
            class,
            allocatable: class.and_then(|class| subtarget.machine().allocatable_subclass(class)),
            is_optional_def: slot.is_optional_def(),
            accepted: None,
            fine: NO_NUMBERS,
            blank,
            kill: if slot.tied_to().is_some() { RegFlags::empty() } else { RegFlags::KILL },
            last_fit: Cell::new(None),
            last_class: Cell::new(None),
        }
    }

    fn accept(&mut self, accepted: Option<Accepted>) {
        self.accepted = accepted;
        self.fine = match accepted {
            None => (i64::MIN, i64::MAX),
            Some(Accepted::Between(least, greatest)) => (least, greatest),
            Some(Accepted::OneOf(&[first, ..])) => (first, first),
            Some(_) => NO_NUMBERS,
        };
    }

    /// What should stand here instead of `number`, if that cannot.
    pub(crate) fn instead_of(&self, number: i64) -> Option<String> {
        match self.accepted? {
            Accepted::Block => Some("a block".into()),
            Accepted::Between(least, greatest) => (!(least..=greatest).contains(&number))
                .then(|| format!("between {least} and {greatest}")),
            Accepted::OneOf(numbers) => {
                (!numbers.contains(&number)).then(|| format!("one of {numbers:?}"))
            }
        }
    }

    #[inline(always)]
    pub(crate) fn operand(&self, reg: Reg, flags: RegFlags) -> Operand {
        let mut operand = self.blank;
        (operand.reg, operand.flags) = (reg, operand.flags | flags);
        Operand::Reg(operand)
    }
}
