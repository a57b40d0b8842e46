//! The physical registers as the allocator sees them.

use std::cell::OnceCell;

use dagmir_mir::machine::{Machine, PhysReg, RegClass, RegUnit, SubRegIndex, Subtarget};
use dagmir_mir::{Function, InstrId, StackSlot};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::{Direction, Hooks, LiveIntervals, Transfer, ValueDef};

/// A piece of storage that is occupied as a whole.
pub(crate) type Cell = u16;

/// Cells as bits. On a machine with more of them some share a bit, and then only seem to overlap.
pub(crate) type CellSet = u128;

/// The register units that matter to allocation. A unit that is never allocated without some other
/// unit, such as the upper half of `eax`, counts as that one. Most registers are then one cell.
#[derive(Debug)]
pub(crate) struct Cells {
    of_unit: Vec<Option<Cell>>,
    of_register: Vec<SmallVec<[Cell; 4]>>,
    sets: Vec<CellSet>,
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
        let of_register: Vec<SmallVec<_>> =
            [SmallVec::new()].into_iter().chain(machine.registers().map(cells_of)).collect();
        let add = |set: CellSet, &cell: &Cell| set | 1 << (u32::from(cell) % CellSet::BITS);
        let sets = of_register.iter().map(|cells| cells.iter().fold(0, add)).collect();
        Cells { of_unit, of_register, sets, count: count.into() }
    }

    #[inline]
    pub(crate) fn of(&self, reg: PhysReg) -> &[Cell] {
        &self.of_register[reg.index()]
    }

    #[inline]
    pub(crate) fn set_of(&self, reg: PhysReg) -> CellSet {
        self.sets[reg.index()]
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
    /// Those of the last few functions, as most that follow will have the same.
    recent: Vec<Supply>,
    supplies: usize,
}

/// So many are kept.
pub(crate) const MOST_SUPPLIES: usize = 8;

/// The registers that there are for one processor, when some are kept for other ends.
struct Supply {
    number: usize,
    subtarget: Subtarget,
    kept: Vec<PhysReg>,
    is_reserved: Vec<bool>,
    classes: Vec<OnceCell<Box<Class>>>,
}

impl<'h> RegisterInfo<'h> {
    pub(crate) fn new(machine: &'static Machine, hooks: &'h dyn Hooks) -> RegisterInfo<'h> {
        let (orders, (spared, recent)) =
            (vec![OnceCell::new(); machine.class_count()], Default::default());
        RegisterInfo {
            machine,
            hooks,
            cells: Cells::new(machine),
            spared,
            orders,
            recent,
            supplies: 0,
        }
    }

    /// The registers for a function that has these pointers to its frame.
    pub(crate) fn registers(&mut self, function: &Function, pointers: &[PhysReg]) -> Registers<'_> {
        let (machine, hooks, cells, subtarget) =
            (self.machine, self.hooks, &self.cells, function.subtarget());
        let kept = || function.own_reservations().iter().chain(pointers).chain(&self.spared);
        let known = self
            .recent
            .iter()
            .position(|it| it.subtarget == *subtarget && it.kept.iter().eq(kept()));
        let position = known.unwrap_or_else(|| {
            let mut is_reserved = vec![false; cells.count];
            for reg in subtarget.reserved_registers().chain(kept().copied()) {
                cells.of(reg).iter().for_each(|&cell| is_reserved[usize::from(cell)] = true);
            }
            let (kept, classes) =
                (kept().copied().collect(), vec![OnceCell::new(); machine.class_count()]);
            self.recent.truncate(MOST_SUPPLIES - 1);
            self.supplies += 1;
            self.recent.insert(
                0,
                Supply {
                    number: self.supplies,
                    subtarget: subtarget.clone(),
                    kept,
                    is_reserved,
                    classes,
                },
            );
            0
        });
        let Supply { number, subtarget, is_reserved, classes, .. } = &self.recent[position];
        Registers {
            supply: *number,
            machine,
            hooks,
            cells,
            orders: &self.orders,
            subtarget,
            is_reserved,
            classes,
        }
    }
}

/// The registers that one function may use.
pub(crate) struct Registers<'b> {
    /// The same for functions that have the same registers.
    pub(crate) supply: usize,
    pub(crate) machine: &'static Machine,
    pub(crate) hooks: &'b dyn Hooks,
    pub(crate) cells: &'b Cells,
    orders: &'b [OnceCell<Vec<PhysReg>>],
    subtarget: &'b Subtarget,
    is_reserved: &'b [bool],
    classes: &'b [OnceCell<Box<Class>>],
}

#[derive(Clone)]
struct Class {
    order: Vec<PhysReg>,
    is_spillable: bool,
    is_stacked: bool,
}

impl Registers<'_> {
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
            let all = self.orders[class.index()]
                .get_or_init(|| self.hooks.allocation_order(self.machine, class));
            let order: Vec<_> = all.iter().copied().filter(|&reg| self.is_available(reg)).collect();
            let (slot, subtarget) = (StackSlot::from_index(0), self.subtarget);
            let is_spillable = order.first().is_some_and(|&reg| {
                [Direction::Store, Direction::Load].into_iter().all(|direction| {
                    self.hooks
                        .transfer(&Transfer { direction, reg, class, slot, subtarget })
                        .is_some()
                })
            });
            let is_stacked = self.hooks.stacked_registers().iter().any(|reg| order.contains(reg));
            Box::new(Class { order, is_spillable, is_stacked })
        })
    }

    /// The registers that a value of `class` may get, the most desirable first.
    #[inline]
    pub(crate) fn order(&self, class: RegClass) -> &[PhysReg] {
        &self.class(class).order
    }

    /// Whether its registers are [turned into a stack](Hooks::stacked_registers).
    #[inline]
    pub(crate) fn is_stacked(&self, class: RegClass) -> bool {
        self.class(class).is_stacked
    }

    /// The register for a value of `class` whose part `sub` is `wanted`.
    #[inline]
    pub(crate) fn holder_of(
        &self,
        class: RegClass,
        sub: Option<SubRegIndex>,
        wanted: PhysReg,
    ) -> Option<PhysReg> {
        let order = self.order(class);
        let Some(index) = sub else { return order.contains(&wanted).then_some(wanted) };
        let cells = self.cells.set_of(wanted);
        let mut around = order.iter().copied().filter(|&reg| self.cells.set_of(reg) & cells != 0);
        around.find(|&reg| self.machine.sub_register(reg, index) == Some(wanted))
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
