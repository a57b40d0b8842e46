//! The physical registers as the allocator sees them.

use std::cell::OnceCell;

use dagmir_mir::machine::{Machine, PhysReg, RegClass, RegUnit};
use dagmir_mir::{Function, InstrId, StackSlot};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::{Direction, Hooks, LiveIntervals, Transfer, ValueDef};

/// A piece of storage that is occupied as a whole.
pub(crate) type Cell = u16;

/// The register units that matter to allocation. A unit that is never allocated without some other
/// unit, such as the upper half of `eax`, counts as that one. Most registers are then one cell.
#[derive(Debug)]
pub(crate) struct Cells {
    of_unit: Vec<Option<Cell>>,
    of_register: Vec<SmallVec<[Cell; 4]>>,
    pub(crate) count: usize,
}

impl Cells {
    pub(crate) fn new(machine: &Machine) -> Cells {
        let mut holders =
            vec![FixedBitSet::with_capacity(machine.register_count()); machine.unit_count()];
        for class in machine.classes().filter(|&class| machine.is_allocatable(class)) {
            for &reg in machine.class_members(class) {
                machine
                    .units(reg)
                    .iter()
                    .for_each(|unit| holders[unit.index()].insert(reg.index()));
            }
        }
        let mut numbers = vec![None; machine.unit_count()];
        let mut count = 0;
        let cell_of = |own: &FixedBitSet| {
            let beside =
                machine.units(machine.register_at(own.minimum()?)?).iter().map(|u| u.index());
            let always_beside = beside.filter(|&other| own.is_subset(&holders[other]));
            let widest = always_beside.max_by_key(|&other| holders[other].count_ones(..))?;
            Some(*numbers[widest].get_or_insert_with(|| {
                count += 1;
                count - 1
            }))
        };
        let of_unit: Vec<Option<Cell>> = holders.iter().map(cell_of).collect();
        let cells_of = |reg| {
            let units = machine.units(reg).iter();
            let mut cells: SmallVec<_> = units.filter_map(|unit| of_unit[unit.index()]).collect();
            cells.sort_unstable();
            cells.dedup();
            cells
        };
        let of_register =
            [SmallVec::new()].into_iter().chain(machine.registers().map(cells_of)).collect();
        Cells { of_unit, of_register, count: count.into() }
    }

    #[inline]
    pub(crate) fn of(&self, reg: PhysReg) -> &[Cell] {
        &self.of_register[reg.index()]
    }

    #[inline]
    pub(crate) fn of_unit(&self, unit: RegUnit) -> Option<Cell> {
        self.of_unit[unit.index()]
    }
}

/// What all functions of a machine share.
pub(crate) struct RegisterInfo<'h> {
    pub(crate) machine: &'static Machine,
    pub(crate) hooks: &'h dyn Hooks,
    pub(crate) cells: Cells,
    /// What no function may use, beyond what its subtarget reserves.
    pub(crate) spared: Vec<PhysReg>,
    orders: Vec<OnceCell<Vec<PhysReg>>>,
}

impl<'h> RegisterInfo<'h> {
    pub(crate) fn new(machine: &'static Machine, hooks: &'h dyn Hooks) -> RegisterInfo<'h> {
        let orders = vec![OnceCell::new(); machine.class_count()];
        RegisterInfo { machine, hooks, cells: Cells::new(machine), spared: Vec::new(), orders }
    }
}

/// The registers that one function may use.
pub(crate) struct Registers<'b> {
    pub(crate) machine: &'static Machine,
    pub(crate) hooks: &'b dyn Hooks,
    pub(crate) cells: &'b Cells,
    info: &'b RegisterInfo<'b>,
    subtarget: dagmir_mir::machine::Subtarget,
    is_reserved: Vec<bool>,
    classes: Vec<OnceCell<Box<Class>>>,
}

#[derive(Clone)]
struct Class {
    order: Vec<PhysReg>,
    is_spillable: bool,
}

impl<'b> Registers<'b> {
    pub(crate) fn new(
        info: &'b RegisterInfo<'b>,
        function: &Function,
        pointers: &[PhysReg],
    ) -> Registers<'b> {
        let RegisterInfo { machine, hooks, ref cells, .. } = *info;
        let mut is_reserved = vec![false; cells.count];
        let pointers = pointers.iter().chain(&info.spared).copied();
        for reg in function.reserved_registers().chain(pointers) {
            cells.of(reg).iter().for_each(|&cell| is_reserved[usize::from(cell)] = true);
        }
        let (subtarget, classes) =
            (function.subtarget().clone(), vec![OnceCell::new(); machine.class_count()]);
        Registers { machine, hooks, cells, info, subtarget, is_reserved, classes }
    }

    #[inline]
    pub(crate) fn is_reserved(&self, cell: Cell) -> bool {
        self.is_reserved[usize::from(cell)]
    }

    #[inline]
    pub(crate) fn is_available(&self, reg: PhysReg) -> bool {
        !self.machine.is_constant(reg)
            && !self.cells.of(reg).iter().any(|&cell| self.is_reserved(cell))
    }

    #[inline]
    fn class(&self, class: RegClass) -> &Class {
        self.classes[class.index()].get_or_init(|| {
            let all = self.info.orders[class.index()]
                .get_or_init(|| self.hooks.allocation_order(self.machine, class));
            let order: Vec<_> = all.iter().copied().filter(|&reg| self.is_available(reg)).collect();
            let (slot, subtarget) = (StackSlot::from_index(0), &self.subtarget);
            let is_spillable = order.first().is_some_and(|&reg| {
                [Direction::Store, Direction::Load].into_iter().all(|direction| {
                    self.hooks
                        .transfer(&Transfer { direction, reg, class, slot, subtarget })
                        .is_some()
                })
            });
            Box::new(Class { order, is_spillable })
        })
    }

    /// The registers that a value of `class` may get, the most desirable first.
    #[inline]
    pub(crate) fn order(&self, class: RegClass) -> &[PhysReg] {
        &self.class(class).order
    }

    /// Whether any value so far has been of a class that holds `reg`.
    pub(crate) fn was_offered(&self, reg: PhysReg) -> bool {
        self.classes.iter().filter_map(OnceCell::get).any(|class| class.order.contains(&reg))
    }

    #[inline]
    pub(crate) fn is_spillable(&self, class: RegClass) -> bool {
        self.class(class).is_spillable
    }

    /// The instruction that defines `value`, if it can be rematerialised.
    pub(crate) fn remat_def(
        &self,
        function: &Function,
        live: &LiveIntervals,
        value: ValueDef,
    ) -> Option<InstrId> {
        let ValueDef::Def(at) = value else { return None };
        let id = live.indexes().instr_at(at)?;
        let def = function.operands(id).first()?.as_reg();
        let def = def.filter(|def| def.reg.virt().is_some() && !def.reads());
        def.and_then(|_| self.hooks.rematerialize(function, id)).map(|_| id)
    }

    /// Whether saving a copy is worth taking a value from class `old` down to `new`.
    #[inline]
    pub(crate) fn may_narrow(&self, old: RegClass, new: RegClass) -> bool {
        old == new
            || self.machine.is_allocatable(new) && 2 * self.order(new).len() > self.order(old).len()
    }

    /// The class for one register that holds the values of two.
    #[inline]
    pub(crate) fn shared_class(&self, a: RegClass, b: RegClass) -> Option<RegClass> {
        self.machine.meet(a, b).filter(|&meet| self.may_narrow(a, meet) && self.may_narrow(b, meet))
    }
}
