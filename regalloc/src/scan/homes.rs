//! The registers that the scan hands out, as the bits of one word.
//!
//! A *home* is a whole integer or floating-point register, such as `$rax`. A value takes all of its
//! home, whichever part it needs. Classes that do not fit this picture are left to the greedy allocator.

use dagmir_mir::Type;
use dagmir_mir::machine::{Divergence, Machine, PhysReg, RegClass, RegMaskId, Subtarget};

use crate::registers::Registers;

/// Homes are numbered from the most desirable.
pub(super) type Home = u8;
/// Its bit is in no set of homes that may be chosen.
pub(super) const NO_HOME: Home = 63;
pub(super) type HomeSet = u64;

#[inline(always)]
pub(super) fn bit(home: Home) -> HomeSet {
    1 << (home & NO_HOME)
}

/// The most desirable of a set, or [`NO_HOME`].
#[inline(always)]
pub(super) fn first(set: HomeSet) -> Home {
    (set | bit(NO_HOME)).trailing_zeros() as Home
}

#[inline(always)]
pub(super) fn each(mut set: HomeSet) -> impl Iterator<Item = Home> {
    std::iter::from_fn(move || {
        let home = (set != 0).then(|| set.trailing_zeros() as Home);
        set &= set.wrapping_sub(1);
        home
    })
}

/// Those of `set` that are also `preferred`, if there are any.
#[inline(always)]
pub(super) fn prefer(set: HomeSet, preferred: HomeSet) -> HomeSet {
    if set & preferred == 0 { set } else { set & preferred }
}

/// Where a physical register lies.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// In no home, as the flags and the stack pointer.
    Outside,
    /// In these units of one home.
    Within(Home, u16),
    /// In several, or on a stack of registers.
    Unusable,
}

pub(super) type KindId = u8;

/// A register class, seen as a set of homes.
pub(super) struct Kind {
    pub(super) class: RegClass,
    pub(super) homes: HomeSet,
    /// Those in which the function's calls preserve it.
    pub(super) preserved: HomeSet,
    /// The widest class of its shape. Values move and are spilled as that, so a narrow class only
    /// binds the instruction that names it.
    pub(super) carrier: KindId,
    /// 0 for the integer registers, 1 for the others.
    pub(super) bank: u8,
    pub(super) size: u32,
    registers: [Option<PhysReg>; 64],
}

impl Kind {
    #[inline(always)]
    pub(super) fn register(&self, home: Home) -> PhysReg {
        self.registers[usize::from(home & NO_HOME)].expect("the home is one of this kind")
    }

    #[inline(always)]
    pub(super) fn has(&self, home: Home) -> bool {
        self.homes & bit(home) != 0
    }
}

#[derive(Default)]
pub(super) struct Homes {
    /// Which [`Registers`] these are.
    pub(super) supply: usize,
    pub(super) banks: [HomeSet; 2],
    /// Those that cost a save and a restore when they are first used.
    pub(super) callee_saved: HomeSet,
    extents: Vec<Extent>,
    kinds: Vec<Kind>,
    /// By class, once it has been asked for.
    kind_of: Vec<Option<Option<KindId>>>,
    /// What [`Kind::preserved`] was worked out for.
    calls: Option<(Vec<RegMaskId>, HomeSet)>,
}

impl Homes {
    pub(super) fn new(registers: &Registers<'_>, subtarget: &Subtarget) -> Homes {
        let (machine, cells) = (registers.machine, registers.cells);
        let (mut of_cell, mut banks, mut count) = (vec![NO_HOME; cells.count], [0; 2], 0);
        for (bank, class) in banks.iter_mut().zip(base_classes(registers, subtarget)) {
            for &reg in class.map_or(&[][..], |class| registers.order(class)) {
                let own = || cells.of(reg).iter().map(|&cell| usize::from(cell));
                if count < NO_HOME && own().all(|cell| of_cell[cell] == NO_HOME) {
                    own().for_each(|cell| of_cell[cell] = count);
                    *bank |= bit(count);
                    count += 1;
                }
            }
        }
        let (mut lanes, mut lane_counts) = (vec![0u16; machine.unit_count()], [0; 64]);
        let mut extent = |reg: PhysReg| {
            let mut homes = cells.of(reg).iter().map(|&cell| of_cell[usize::from(cell)]);
            let home = homes.next().unwrap_or(NO_HOME);
            if homes.any(|other| other != home) {
                return Extent::Unusable;
            } else if home == NO_HOME {
                return Extent::Outside;
            }
            let mut all = 0;
            for unit in machine.units(reg) {
                let (lane, count) = (&mut lanes[unit.index()], &mut lane_counts[usize::from(home)]);
                if *lane == 0 {
                    *lane = 1u16.checked_shl(*count).unwrap_or(u16::MAX);
                    *count += 1;
                }
                all |= *lane;
            }
            Extent::Within(home, all)
        };
        let mut extents = vec![Extent::Outside; machine.register_count()];
        machine.registers().for_each(|reg| extents[reg.index()] = extent(reg));
        let stacked = registers.hooks.stacked_registers();
        stacked.iter().for_each(|reg| extents[reg.index()] = Extent::Unusable);
        let kind_of = vec![None; machine.class_count()];
        let mut homes =
            Homes { supply: registers.supply, banks, extents, kind_of, ..Homes::default() };
        homes.callee_saved = homes.set_of(machine.callee_saved());
        homes
    }

    #[inline(always)]
    pub(super) fn extent(&self, reg: PhysReg) -> Extent {
        self.extents[reg.index()]
    }

    #[inline(always)]
    pub(super) fn home_of(&self, reg: PhysReg) -> Home {
        if let Extent::Within(home, _) = self.extent(reg) { home } else { NO_HOME }
    }

    fn set_of(&self, registers: &[PhysReg]) -> HomeSet {
        registers.iter().fold(0, |set, &reg| set | bit(self.home_of(reg))) & !bit(NO_HOME)
    }

    #[inline(always)]
    pub(super) fn kind_of(&mut self, registers: &Registers<'_>, class: RegClass) -> Option<KindId> {
        self.kind_of[class.index()].unwrap_or_else(|| {
            let kind = self.add_kind(registers, class);
            *self.kind_of[class.index()].insert(kind)
        })
    }

    pub(super) fn known_kind(&self, class: RegClass) -> Option<KindId> {
        self.kind_of[class.index()].flatten()
    }

    #[cold]
    fn add_kind(&mut self, registers: &Registers<'_>, class: RegClass) -> Option<KindId> {
        let (machine, order) = (registers.machine, registers.order(class));
        let (homes, size) = (self.set_of(order), machine.spill_size(class));
        let bank = self.banks.iter().position(|bank| homes & !bank == 0)? as u8;
        if homes == 0 || !registers.is_spillable(class) {
            return None;
        }
        let mut own = [None; 64];
        order.iter().rev().for_each(|&reg| own[usize::from(self.home_of(reg))] = Some(reg));
        let wider = self.widest(machine, class, homes).and_then(|it| self.kind_of(registers, it));
        let agrees = |&wider: &KindId| {
            let theirs = &self[wider].registers;
            each(homes).map(usize::from).all(|home| theirs[home] == own[home])
        };
        let id = KindId::try_from(self.kinds.len()).ok()?;
        let carrier = wider.filter(agrees).map_or(id, |wider| self[wider].carrier);
        self.kinds.push(Kind { class, homes, preserved: 0, carrier, bank, size, registers: own });
        self.calls = None;
        Some(id)
    }

    /// The smallest superclass of the same size that has the most homes, if those are more.
    fn widest(&self, machine: &Machine, class: RegClass, homes: HomeSet) -> Option<RegClass> {
        let count = |class| self.set_of(machine.class_members(class)).count_ones();
        let least = count(class).max(homes.count_ones());
        let is_wider = |&other: &RegClass| {
            machine.is_subclass_eq(class, other)
                && machine.spill_size(other) == machine.spill_size(class)
                && machine.is_allocatable(other)
                && count(other) > least
        };
        let rank = |&other: &RegClass| (std::cmp::Reverse(count(other)), machine.class_len(other));
        machine.classes().filter(is_wider).min_by_key(rank)
    }

    /// Takes all of a function's calls as one, which has these masks and writes these homes.
    pub(super) fn expect_calls(&mut self, machine: &Machine, masks: &[RegMaskId], writes: HomeSet) {
        if self.calls.as_ref().is_some_and(|known| known.0 == masks && known.1 == writes) {
            return;
        }
        for kind in &mut self.kinds {
            let is_preserved = |&home: &Home| {
                masks.iter().all(|&mask| machine.reg_mask_preserves(mask, kind.register(home)))
            };
            let homes = each(kind.homes & !writes).filter(is_preserved);
            kind.preserved = homes.fold(0, |set, home| set | bit(home));
        }
        self.calls = Some((masks.to_vec(), writes));
    }
}

impl std::ops::Index<KindId> for Homes {
    type Output = Kind;

    #[inline(always)]
    fn index(&self, kind: KindId) -> &Kind {
        &self.kinds[usize::from(kind)]
    }
}

/// The classes of the widest integers and floats, or else the largest class that there is.
fn base_classes(registers: &Registers<'_>, subtarget: &Subtarget) -> [Option<RegClass>; 2] {
    let machine = registers.machine;
    let of = |types: [Type; 2]| {
        let class = types.into_iter().find_map(|ty| subtarget.type_class(ty, Divergence::Uniform));
        class.filter(|&class| !registers.is_stacked(class))
    };
    let largest = || {
        let classes = machine.classes().filter(|&class| machine.is_allocatable(class));
        classes.min_by_key(|&class| std::cmp::Reverse(machine.class_len(class)))
    };
    [of([Type::I64, Type::I32]).or_else(largest), of([Type::F64, Type::F32])]
}
