//! What emission needs to know about an opcode on one subtarget, worked out when it is first met.

use std::cell::{Cell, OnceCell};

use dagmir_mir::machine::{
    Divergence, Machine, Opcode, OpcodeFlags, PhysReg, RegClass, Slot, SlotKind, Subtarget,
};
use dagmir_mir::{MemFlags, Operand, Reg, RegFlags, RegOperand, Type};

use crate::{Accepted, Hooks};

pub(crate) struct Recipes {
    hooks: &'static dyn Hooks,
    subtarget: Subtarget,
    by_opcode: Box<[OnceCell<Box<Recipe>>]>,
    /// By register, whether it can be read without a def.
    is_reserved: Box<[bool]>,
    /// By class, after an entry for no class.
    is_allocatable: Box<[bool]>,
}

pub(crate) struct Recipe {
    pub(crate) flags: OpcodeFlags,
    /// Whether its defs are exactly its first results, and it gains no operands by its opcode.
    pub(crate) is_regular: bool,
    pub(crate) plain: Plain,
    /// Whether nothing has to follow its instruction: it has no implicit def, no use of an
    /// unreserved register, no hook, and no part in the flow of control.
    pub(crate) is_quiet: bool,
    /// The start of `template`, with anything after its end.
    pub(crate) padded: [Operand; LONG],
    /// For its explicit operands.
    pub(crate) defs: Box<[Demand]>,
    pub(crate) uses: Box<[Demand]>,
    /// All its operands: the explicit ones blank, and the implicit defs dead.
    pub(crate) template: Box<[Operand]>,
    pub(crate) implicit_defs: &'static [PhysReg],
    pub(crate) def_footprint: u64,
    /// The last type of a result that was found to stay in the first of those, as flags do.
    pub(crate) last_staying: Cell<Option<Type>>,
    pub(crate) implicit_uses: &'static [PhysReg],
    /// The implicit uses that need a def before them.
    pub(crate) unreserved_uses: Box<[PhysReg]>,
    pub(crate) frame_effect: Option<FrameEffect>,
    /// The directions in which it cannot access memory.
    pub(crate) barred_accesses: MemFlags,
}

/// The most operands of a short instruction, and of any plain one.
pub(crate) const SHORT: usize = 7;
pub(crate) const LONG: usize = 16;

/// Whether an opcode can take the short way, and then with what room and whether with a def.
#[derive(Clone, Copy)]
pub(crate) enum Plain {
    No,
    ShortEffect,
    ShortValue,
    LongEffect,
    LongValue,
}

/// What an opcode has to do with the frame of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameEffect {
    Opens,
    Closes,
    /// It returns, so none may be open.
    Leaves,
}

/// What an opcode demands of one explicit operand.
#[derive(Clone)]
pub(crate) struct Demand {
    pub(crate) machine: &'static Machine,
    pub(crate) kind: SlotKind,
    pub(crate) class: Option<RegClass>,
    /// The class for a register that is made for it.
    pub(crate) allocatable: Option<RegClass>,
    pub(crate) is_optional_def: bool,
    /// Whether an address or a number may stand here.
    pub(crate) takes_leaf: bool,
    pub(crate) accepted: Option<Accepted>,
    /// The least and the greatest of some numbers that are fine here.
    pub(crate) fine: (i64, i64),
    /// A register operand in this place, but for its register and its liveness.
    pub(crate) blank: RegOperand,
    /// What the last use of a value gets here: nothing where it is tied.
    pub(crate) kill: RegFlags,
    /// The class of the last value that was found to fit as it is.
    pub(crate) last_fit: Cell<Option<RegClass>>,
    /// The last reserved register that was found to be in its class.
    pub(crate) last_reserved: Cell<Reg>,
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
            // Lists of features are long, and functions mostly share one.
            let (known, features) = (old.subtarget.features(), subtarget.features());
            old.subtarget.cpu() == subtarget.cpu()
                && (std::ptr::eq(known, features) || known == features)
        };
        old.filter(is_same).unwrap_or_else(|| {
            let machine = subtarget.machine();
            let mut is_reserved: Box<[bool]> = vec![false; machine.register_count()].into();
            let reserved =
                subtarget.reserved_registers().chain(machine.frame_pointers().iter().copied());
            reserved
                .flat_map(|reg| machine.aliases(reg))
                .for_each(|reg| is_reserved[reg.index()] = true);
            machine
                .registers()
                .for_each(|reg| is_reserved[reg.index()] |= machine.is_constant(reg));
            let by_opcode = machine.opcodes().map(|_| OnceCell::new()).collect();
            let of_classes = machine.classes().map(|class| machine.is_allocatable(class));
            let is_allocatable = [false].into_iter().chain(of_classes).collect();
            Recipes { hooks, subtarget: subtarget.clone(), by_opcode, is_reserved, is_allocatable }
        })
    }

    #[inline(always)]
    pub(crate) fn is_reserved(&self, reg: PhysReg) -> bool {
        self.is_reserved[reg.index()]
    }

    pub(crate) fn are_allocatable(&self, classes: &[Option<RegClass>]) -> bool {
        let table = &*self.is_allocatable;
        classes
            .iter()
            .fold(true, |all, class| all & table[class.map_or(0, |class| class.index() + 1)])
    }

    #[inline(always)]
    pub(crate) fn get(&self, opcode: Opcode) -> &Recipe {
        self.by_opcode[opcode.index()].get_or_init(|| Box::new(Recipe::new(self, opcode)))
    }
}

impl Recipe {
    fn new(all: &Recipes, opcode: Opcode) -> Recipe {
        let Recipes { subtarget, hooks, .. } = all;
        let descriptor = subtarget.machine().descriptor(opcode);
        let (flags, def_count, slots) =
            (descriptor.flags(), descriptor.def_count(), descriptor.operands());
        let demand = |(position, &slot)| {
            let mut demand = Demand::new(subtarget, slot, position < def_count);
            if demand.takes_leaf {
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
        let demands: Vec<Demand> = slots.iter().enumerate().map(demand).collect();
        let blanks = demands.iter().map(|demand| Operand::Reg(demand.blank));
        let is_regular = !opcode.is_standard()
            && !flags.contains(OpcodeFlags::VARIADIC_DEFS)
            && !slots[..def_count].iter().any(|slot| slot.is_optional_def());
        let mut barred_accesses = MemFlags::empty();
        barred_accesses.set(MemFlags::LOAD, !flags.contains(OpcodeFlags::MAY_LOAD));
        barred_accesses.set(MemFlags::STORE, !flags.contains(OpcodeFlags::MAY_STORE));
        let template: Box<[Operand]> = blanks.chain(defs).chain(uses).collect();
        let unreserved_uses: Box<[PhysReg]> =
            implicit_uses.iter().copied().filter(|&reg| !all.is_reserved(reg)).collect();
        let frame_effect = match subtarget.machine().call_frame_opcodes() {
            Some((open, _)) if opcode == open => Some(FrameEffect::Opens),
            Some((_, close)) if opcode == close => Some(FrameEffect::Closes),
            _ => flags.contains(OpcodeFlags::RETURN).then_some(FrameEffect::Leaves),
        };
        Recipe {
            flags,
            is_regular,
            plain: match (def_count, template.len()) {
                _ if !is_regular || flags.intersects(OpcodeFlags::CALL | OpcodeFlags::GENERIC) => {
                    Plain::No
                }
                (0, ..=SHORT) => Plain::ShortEffect,
                (1, ..=SHORT) => Plain::ShortValue,
                (0, ..=LONG) => Plain::LongEffect,
                (1, ..=LONG) => Plain::LongValue,
                _ => Plain::No,
            },
            is_quiet: implicit_defs.is_empty()
                && unreserved_uses.is_empty()
                && frame_effect.is_none()
                && !flags.intersects(OpcodeFlags::TERMINATOR | OpcodeFlags::POST_ISEL_HOOK),
            padded: std::array::from_fn(|at| template.get(at).copied().unwrap_or(Operand::Imm(0))),
            template,
            defs: demands[..def_count].into(),
            uses: demands[def_count..].into(),
            implicit_defs,
            def_footprint: implicit_defs
                .iter()
                .fold(0, |all, &reg| all | subtarget.machine().footprint(reg)),
            last_staying: Cell::new(None),
            implicit_uses,
            unreserved_uses,
            frame_effect,
            barred_accesses,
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
            machine: subtarget.machine(),
            kind: slot.kind(),
            class,
            allocatable: class.and_then(|class| subtarget.machine().allocatable_subclass(class)),
            is_optional_def: slot.is_optional_def(),
            takes_leaf: slot.kind() != SlotKind::Register && slot.tied_to().is_none(),
            accepted: None,
            fine: NO_NUMBERS,
            blank,
            kill: if slot.tied_to().is_some() { RegFlags::empty() } else { RegFlags::KILL },
            last_fit: Cell::new(None),
            last_reserved: Cell::new(Reg::NONE),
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
