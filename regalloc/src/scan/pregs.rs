//! The registers that the scan hands out, as the bits of one word.
//!
//! A [`PReg`] is a whole integer or floating-point register, such as `$rax`. A value takes all of it,
//! whichever part it needs. Classes that do not fit this picture are left to the greedy allocator.

use dagmir_mir::Type;
use dagmir_mir::machine::{Divergence, Machine, PhysReg, RegClass, RegMaskId, Subtarget};

use crate::registers::Registers;

/// Registers are numbered from the most desirable.
pub(super) type PReg = u8;
/// Its bit is in no set of registers that may be chosen.
pub(super) const NO_PREG: PReg = 63;
pub(super) type PRegSet = u64;

#[inline(always)]
pub(super) fn bit(preg: PReg) -> PRegSet {
    1 << (preg & NO_PREG)
}

/// The most desirable of a set, or [`NO_PREG`].
#[inline(always)]
pub(super) fn first(set: PRegSet) -> PReg {
    (set | bit(NO_PREG)).trailing_zeros() as PReg
}

#[inline(always)]
pub(super) fn each(mut set: PRegSet) -> impl Iterator<Item = PReg> {
    std::iter::from_fn(move || {
        let preg = (set != 0).then(|| set.trailing_zeros() as PReg);
        set &= set.wrapping_sub(1);
        preg
    })
}

/// Those of `set` that are also `preferred`, if there are any.
#[inline(always)]
pub(super) fn prefer(set: PRegSet, preferred: PRegSet) -> PRegSet {
    if set & preferred == 0 { set } else { set & preferred }
}

/// Where a physical register lies.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// In no register, as the flags and the stack pointer.
    Outside,
    /// In these units of one register.
    Within(PReg, u16),
    /// On a stack of registers, as the x87's.
    Stacked,
    /// In several registers.
    Spread,
}

pub(super) type KindId = u8;

/// A register class, seen as a set of registers.
pub(super) struct Kind {
    pub(super) class: RegClass,
    pub(super) pregs: PRegSet,
    /// Those in which the function's calls preserve it.
    pub(super) preserved: PRegSet,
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
    pub(super) fn register(&self, preg: PReg) -> PhysReg {
        self.registers[usize::from(preg & NO_PREG)].expect("the register is one of this kind")
    }

    #[inline(always)]
    pub(super) fn has(&self, preg: PReg) -> bool {
        self.pregs & bit(preg) != 0
    }
}

#[derive(Default)]
pub(super) struct RegFile {
    /// Which [`Registers`] these are.
    pub(super) supply: usize,
    pub(super) banks: [PRegSet; 2],
    /// Those that cost a save and a restore when they are first used.
    pub(super) callee_saved: PRegSet,
    extents: Vec<Extent>,
    kinds: Vec<Kind>,
    /// By class, once it has been asked for.
    kind_of: Vec<Option<Option<KindId>>>,
    /// What [`Kind::preserved`] was worked out for.
    calls: Option<(Vec<RegMaskId>, PRegSet)>,
}

impl RegFile {
    pub(super) fn new(registers: &Registers<'_>, subtarget: &Subtarget) -> RegFile {
        let (machine, cells) = (registers.machine, registers.cells);
        let (mut of_cell, mut banks, mut count) = (vec![NO_PREG; cells.count], [0; 2], 0);
        for (bank, class) in banks.iter_mut().zip(base_classes(registers, subtarget)) {
            for &reg in class.map_or(&[][..], |class| registers.order(class)) {
                let own = || cells.of(reg).iter().map(|&cell| usize::from(cell));
                if count < NO_PREG && own().all(|cell| of_cell[cell] == NO_PREG) {
                    own().for_each(|cell| of_cell[cell] = count);
                    *bank |= bit(count);
                    count += 1;
                }
            }
        }
        let (mut lanes, mut lane_counts) = (vec![0u16; machine.unit_count()], [0; 64]);
        let mut extent = |reg: PhysReg| {
            let mut pregs = cells.of(reg).iter().map(|&cell| of_cell[usize::from(cell)]);
            let preg = pregs.next().unwrap_or(NO_PREG);
            if pregs.any(|other| other != preg) {
                return Extent::Spread;
            } else if preg == NO_PREG {
                return Extent::Outside;
            }
            let mut all = 0;
            for unit in machine.units(reg) {
                let (lane, count) = (&mut lanes[unit.index()], &mut lane_counts[usize::from(preg)]);
                if *lane == 0 {
                    *lane = 1u16.checked_shl(*count).unwrap_or(u16::MAX);
                    *count += 1;
                }
                all |= *lane;
            }
            Extent::Within(preg, all)
        };
        let mut extents = vec![Extent::Outside; machine.register_count()];
        machine.registers().for_each(|reg| extents[reg.index()] = extent(reg));
        let stacked = registers.hooks.stacked_registers();
        stacked.iter().for_each(|reg| extents[reg.index()] = Extent::Stacked);
        let kind_of = vec![None; machine.class_count()];
        let mut pregs =
            RegFile { supply: registers.supply, banks, extents, kind_of, ..RegFile::default() };
        pregs.callee_saved = pregs.set_of(machine.callee_saved());
        pregs
    }

    #[inline(always)]
    pub(super) fn extent(&self, reg: PhysReg) -> Extent {
        self.extents[reg.index()]
    }

    #[inline(always)]
    pub(super) fn preg_of(&self, reg: PhysReg) -> PReg {
        if let Extent::Within(preg, _) = self.extent(reg) { preg } else { NO_PREG }
    }

    pub(super) fn set_of(&self, registers: &[PhysReg]) -> PRegSet {
        registers.iter().fold(0, |set, &reg| set | bit(self.preg_of(reg))) & !bit(NO_PREG)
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
        let (pregs, size) = (self.set_of(order), machine.spill_size(class));
        let bank = self.banks.iter().position(|bank| pregs & !bank == 0)? as u8;
        if pregs == 0 || !registers.is_spillable(class) {
            return None;
        }
        let mut own = [None; 64];
        order.iter().rev().for_each(|&reg| own[usize::from(self.preg_of(reg))] = Some(reg));
        let wider = self.widest(machine, class, pregs).and_then(|it| self.kind_of(registers, it));
        let agrees = |&wider: &KindId| {
            let theirs = &self[wider].registers;
            each(pregs).map(usize::from).all(|preg| theirs[preg] == own[preg])
        };
        let id = KindId::try_from(self.kinds.len()).ok()?;
        let carrier = wider.filter(agrees).map_or(id, |wider| self[wider].carrier);
        self.kinds.push(Kind { class, pregs, preserved: 0, carrier, bank, size, registers: own });
        self.calls = None;
        Some(id)
    }

    /// The smallest superclass of the same size that has the most registers, if those are more.
    fn widest(&self, machine: &Machine, class: RegClass, pregs: PRegSet) -> Option<RegClass> {
        let count = |class| self.set_of(machine.class_members(class)).count_ones();
        let least = count(class).max(pregs.count_ones());
        let is_wider = |&other: &RegClass| {
            machine.is_subclass_eq(class, other)
                && machine.spill_size(other) == machine.spill_size(class)
                && machine.is_allocatable(other)
                && count(other) > least
        };
        let rank = |&other: &RegClass| (std::cmp::Reverse(count(other)), machine.class_len(other));
        machine.classes().filter(is_wider).min_by_key(rank)
    }

    /// Takes all of a function's calls as one, which has these masks and writes these registers.
    pub(super) fn expect_calls(&mut self, machine: &Machine, masks: &[RegMaskId], writes: PRegSet) {
        if self.calls.as_ref().is_some_and(|known| known.0 == masks && known.1 == writes) {
            return;
        }
        for kind in &mut self.kinds {
            let is_preserved = |&preg: &PReg| {
                masks.iter().all(|&mask| machine.reg_mask_preserves(mask, kind.register(preg)))
            };
            let pregs = each(kind.pregs & !writes).filter(is_preserved);
            kind.preserved = pregs.fold(0, |set, preg| set | bit(preg));
        }
        self.calls = Some((masks.to_vec(), writes));
    }
}

impl std::ops::Index<KindId> for RegFile {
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
