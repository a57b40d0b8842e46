//! What emission needs to know about an opcode on one subtarget, worked out when it is first met.

use std::cell::{Cell, OnceCell, RefCell};

use dagmir_dag::{Marks, Node, Op};
use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, RegClass, Subtarget};
use dagmir_mir::{Operand, RegFlags, Type};
use rustc_hash::FxHashMap;

use crate::Hooks;
use crate::demand::{Demand, ResultKey};
use crate::pattern::{Narrowings, Pattern, narrowings};
use crate::way::{self, Way};

pub(crate) struct Recipes {
    hooks: &'static dyn Hooks,
    subtarget: Subtarget,
    /// By [`Node::kind`].
    by_kind: Box<[OnceCell<Box<Recipe>>]>,
    /// By the class that is demanded.
    narrowings: RefCell<FxHashMap<Option<RegClass>, Narrowings>>,
    /// By register, whether it can be read without a def.
    is_reserved: Box<[bool]>,
    /// By class, after an entry for no class.
    is_allocatable: Box<[bool]>,
}

/// What a plain instruction reads comes first, so that it takes few cache lines.
#[repr(C, align(64))]
pub(crate) struct Recipe {
    pub(crate) way: Way,
    pub(crate) opcode: Opcode,
    /// The directions in which it cannot access memory.
    pub(crate) barred_accesses: Marks,
    pub(crate) frame_effect: Option<FrameEffect>,
    /// Whether its defs are exactly its first results, and it gains no operands by its opcode.
    pub(crate) is_regular: bool,
    /// The class of its last def, which the next is likely to share.
    pub(crate) last_class: Cell<(ResultKey, Option<RegClass>)>,
    pub(crate) flags: OpcodeFlags,
    /// That of `template`.
    pub(crate) len: u32,
    /// Its defs, and its implicit def if it has exactly one.
    pub(crate) most_plain_results: u32,
    pub(crate) def_footprint: u64,
    /// The implicit uses that need a def before them.
    pub(crate) unreserved_uses: Box<[PhysReg]>,
    /// For its first uses.
    pub(crate) patterns: [Pattern; LONG],
    /// The start of `template`, with anything after its end.
    pub(crate) blanks: [Operand; LONG],
    /// For its explicit operands.
    pub(crate) defs: Box<[Demand]>,
    pub(crate) uses: Box<[Demand]>,
    /// All its operands: the explicit ones blank, and the implicit defs dead.
    pub(crate) template: Box<[Operand]>,
    pub(crate) implicit_defs: &'static [PhysReg],
    /// The last type of a result that was found to stay in the first of those, as flags do.
    pub(crate) last_staying: Cell<Option<Type>>,
    pub(crate) implicit_uses: &'static [PhysReg],
}

/// The most operands of a short instruction, and of any plain one.
pub(crate) const SHORT: usize = 8;
pub(crate) const LONG: usize = 16;

/// What an opcode has to do with the frame of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameEffect {
    Opens,
    Closes,
    /// It returns, so none may be open.
    Leaves,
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
            let by_kind = (0..Op::Instr(Opcode::PHI).number() + machine.opcode_count())
                .map(|_| OnceCell::new())
                .collect();
            let of_classes = machine.classes().map(|class| machine.is_allocatable(class));
            let is_allocatable = [false].into_iter().chain(of_classes).collect();
            let (subtarget, narrowings) = (subtarget.clone(), RefCell::default());
            Recipes { hooks, subtarget, by_kind, narrowings, is_reserved, is_allocatable }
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

    /// Gives the recipe for a node. For one that is no bare instruction, only the way means anything.
    #[inline(always)]
    pub(crate) fn by_node<'r>(&'r self) -> impl Fn(&Node) -> &'r Recipe {
        let by_kind = &*self.by_kind;
        move |node| {
            by_kind[node.kind()]
                .get_or_init(|| self.work_out(Some(node.op).filter(|_| node.kind() > 0)))
        }
    }

    #[inline]
    pub(crate) fn get(&self, opcode: Opcode) -> &Recipe {
        let op = Op::Instr(opcode);
        self.by_kind[op.number()].get_or_init(|| self.work_out(Some(op)))
    }

    fn work_out(&self, op: Option<Op>) -> Box<Recipe> {
        let opcode = if let Some(Op::Instr(opcode)) = op { opcode } else { Opcode::PHI };
        let mut recipe = Box::new(Recipe::new(self, opcode));
        recipe.way = way::way_for(op, &recipe);
        recipe
    }
}

impl Recipe {
    fn new(all: &Recipes, opcode: Opcode) -> Recipe {
        let Recipes { subtarget, hooks, narrowings: known, is_reserved, .. } = all;
        let descriptor = subtarget.machine().descriptor(opcode);
        let (flags, def_count, slots) =
            (descriptor.flags(), descriptor.def_count(), descriptor.operands());
        let demand = |(position, &slot)| {
            let mut demand = Demand::new(subtarget, slot, position < def_count);
            if demand.takes_leaf {
                demand.accepted = hooks.accepted(subtarget, opcode, position);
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
        let is_regular = (!opcode.is_standard()
            || matches!(opcode, Opcode::LIFETIME_START | Opcode::LIFETIME_END))
            && !flags.contains(OpcodeFlags::VARIADIC_DEFS)
            && !slots[..def_count].iter().any(|slot| slot.is_optional_def());
        let mut barred_accesses = Marks::empty();
        barred_accesses.set(Marks::LOADS, !flags.contains(OpcodeFlags::MAY_LOAD));
        barred_accesses.set(Marks::STORES, !flags.contains(OpcodeFlags::MAY_STORE));
        let template: Box<[Operand]> = blanks.chain(defs).chain(uses).collect();
        let unreserved_uses: Box<[PhysReg]> =
            implicit_uses.iter().copied().filter(|&reg| !is_reserved[reg.index()]).collect();
        let frame_effect = match subtarget.machine().call_frame_opcodes() {
            Some((open, _)) if opcode == open => Some(FrameEffect::Opens),
            Some((_, close)) if opcode == close => Some(FrameEffect::Closes),
            _ => flags.contains(OpcodeFlags::RETURN).then_some(FrameEffect::Leaves),
        };
        let pattern = |at: usize| match demands.get(def_count + at) {
            Some(demand) => Pattern::of_use(demand, || {
                let new = || narrowings(subtarget.machine(), demand.class);
                known.borrow_mut().entry(demand.class).or_insert_with(new).clone()
            }),
            None => Pattern::fixed(),
        };
        Recipe {
            way: way::GENERAL,
            opcode,
            flags,
            is_regular,
            most_plain_results: def_count as u32 + u32::from(implicit_defs.len() == 1),
            blanks: std::array::from_fn(|at| template.get(at).copied().unwrap_or(Operand::Imm(0))),
            patterns: std::array::from_fn(pattern),
            last_class: Cell::default(),
            len: template.len() as u32,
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
