//! What the rules need to know about an opcode on one subtarget, worked out when it is first met.

use std::cell::OnceCell;
use std::sync::Arc;

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, Subtarget};
use dagmir_mir::{Operand, RegFlags};

use crate::constraint::Constraint;
use crate::{Accepted, Hooks};

/// Says what an operand can be, where the hooks do not.
pub(crate) type Limits = Arc<dyn Fn(Opcode, usize) -> Option<Accepted> + Send + Sync>;

pub(crate) struct Opcodes {
    hooks: &'static dyn Hooks,
    limits: Option<Limits>,
    pub(crate) subtarget: Subtarget,
    /// A program has few of a machine's many opcodes, so most pages are never made.
    pages: Box<[OnceCell<Box<Page>>]>,
}

const PAGE_LEN: usize = 32;

type Page = [OnceCell<Box<OpcodeInfo>>; PAGE_LEN];

pub(crate) struct OpcodeInfo {
    pub(crate) flags: OpcodeFlags,
    /// Whether it exists in the processor's mode.
    pub(crate) is_in_mode: bool,
    /// Whether its defs are exactly its first results, and it gains no operands by its opcode.
    pub(crate) is_regular: bool,
    /// For its explicit operands.
    pub(crate) defs: Box<[Constraint]>,
    pub(crate) uses: Box<[Constraint]>,
    /// All its operands: the explicit ones without a register, and the implicit defs dead.
    pub(crate) blanks: Box<[Operand]>,
    pub(crate) implicit_defs: &'static [PhysReg],
    pub(crate) implicit_uses: &'static [PhysReg],
    /// That of all its implicit defs.
    pub(crate) def_footprint: u64,
}

impl Opcodes {
    pub(crate) fn new(
        subtarget: &Subtarget,
        hooks: &'static dyn Hooks,
        limits: Option<Limits>,
    ) -> Opcodes {
        let page_count = subtarget.machine().opcode_count().div_ceil(PAGE_LEN);
        let pages = (0..page_count).map(|_| OnceCell::new()).collect();
        Opcodes { hooks, limits, subtarget: subtarget.clone(), pages }
    }

    /// Whether they are for this processor and these features.
    pub(crate) fn are_for(&self, subtarget: &Subtarget) -> bool {
        // Lists of features are long, and functions mostly share one.
        let (known, features) = (self.subtarget.features(), subtarget.features());
        self.subtarget.cpu() == subtarget.cpu()
            && (std::ptr::eq(known, features) || known == features)
    }

    #[inline]
    pub(crate) fn get(&self, opcode: Opcode) -> &OpcodeInfo {
        let page = self.pages[opcode.index() / PAGE_LEN].get_or_init(Box::default);
        page[opcode.index() % PAGE_LEN].get_or_init(|| Box::new(self.describe(opcode)))
    }

    fn describe(&self, opcode: Opcode) -> OpcodeInfo {
        let (subtarget, machine) = (&self.subtarget, self.subtarget.machine());
        let descriptor = machine.descriptor(opcode);
        let (flags, def_count, slots) =
            (descriptor.flags(), descriptor.def_count(), descriptor.operands());
        let constraint = |position: usize| {
            let mut constraint = Constraint::new(subtarget, slots[position], position < def_count);
            if position >= def_count {
                let by_limits = || self.limits.as_ref()?(opcode, position);
                let accepted = self.hooks.accepted(subtarget, opcode, position).or_else(by_limits);
                constraint.accepted = accepted
                    .filter(|it| constraint.takes_leaf || matches!(it, Accepted::Register(_)));
            }
            constraint
        };
        let [defs, uses]: [Box<[Constraint]>; 2] = [0..def_count, def_count..slots.len()]
            .map(|positions| positions.map(constraint).collect());
        let (implicit_defs, implicit_uses) =
            (descriptor.implicit_defs(), descriptor.implicit_uses());
        let explicit = defs.iter().chain(&uses).map(|constraint| Operand::Reg(constraint.blank));
        let written = implicit_defs
            .iter()
            .map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT_DEF | RegFlags::DEAD));
        let read = implicit_uses.iter().map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT));
        OpcodeInfo {
            flags,
            is_in_mode: subtarget.is_in_mode(opcode),
            is_regular: (!opcode.is_standard()
                || matches!(opcode, Opcode::LIFETIME_START | Opcode::LIFETIME_END))
                && !flags.contains(OpcodeFlags::VARIADIC_DEFS)
                && !defs.iter().any(|def| def.is_optional_def),
            blanks: explicit.chain(written).chain(read).collect(),
            defs,
            uses,
            implicit_defs,
            implicit_uses,
            def_footprint: implicit_defs.iter().fold(0, |all, &reg| all | machine.footprint(reg)),
        }
    }
}
