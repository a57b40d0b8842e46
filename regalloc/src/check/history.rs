//! All that happens to each place and each name, block after block.
//!
//! Registers overlap, so events are about *cells*. A register has a cell for each of its parts, at
//! any depth, and one for the bits that those leave over. The part's name stands for the cell.

use std::cell::Cell;

use dagmir_mir::machine::PhysReg;
use dagmir_mir::{BlockId, Function, InstrId, StackSlot, VReg};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Events of one time all see what was before it. Time 0 is before the entry block.
pub(super) type Time = u32;

/// A cell's worth of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Name {
    Virtual(VReg, u16),
    /// What the original has in this cell now.
    Physical(PhysReg),
    Constant(u32, u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Cell(PhysReg),
    Slot(StackSlot, u16),
    /// It holds this constant for ever.
    Constant(u32, u16),
    /// It holds nothing, which only an undefined name can do with.
    Nowhere,
}

/// What an event puts in a place.
#[derive(Clone, Copy, Debug)]
pub(super) enum Content {
    Copy(Place),
    /// The same event defines this name.
    Result(Name),
}

pub(super) const LOST: Content = Content::Copy(Place::Nowhere);

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    /// When its PHIs are defined.
    pub(super) start: Time,
    /// When control leaves for a landing pad: just after the last call, or else at the end.
    pub(super) unwinds: Time,
    /// When it leaves for a target of inline assembly: just after that, or else at the end.
    pub(super) jumps: Time,
    pub(super) end: Time,
    /// The original's block that it speaks for. That is another if it lies on an edge.
    pub(super) origin: BlockId,
}

#[derive(Default)]
pub(super) struct History {
    /// The blocks that can be reached, in any order that starts with the entry.
    pub(super) order: Vec<BlockId>,
    /// For each block, its place in that.
    pub(super) ranks: Vec<Option<u32>>,
    pub(super) blocks: Vec<Block>,
    ranks_by_time: Vec<u32>,
    /// The instructions that are in both functions.
    pub(super) instrs: Vec<(InstrId, Time)>,
    cells: Vec<Events<Content>>,
    /// The cells of the constant registers, on which a write has no effect.
    constants: FixedBitSet,
    /// A store replaces all of a slot.
    pub(super) slots: Vec<Events<SmallVec<[Content; 2]>>>,
    /// When each of the original's virtual registers is defined, and each of its cells.
    virtual_defs: Vec<Time>,
    physical_defs: Vec<Events<()>>,
    /// The defs that only make a name stand for what another did, or for nothing in particular.
    pub(super) renamings: FxHashMap<(Time, Name), Option<Name>>,
    /// The same for a PHI, by the block that control comes from.
    pub(super) phi_inputs: FxHashMap<(BlockId, Name), Option<Name>>,
}

impl History {
    /// Nothing has happened yet.
    pub(super) fn new(original: &Function, allocated: &Function, order: Vec<BlockId>) -> History {
        let (count, mut ranks) =
            (original.machine().register_count(), vec![None; allocated.block_count()]);
        order.iter().zip(0..).for_each(|(block, rank)| ranks[block.index()] = Some(rank));
        let machine = original.machine();
        let constants = machine.registers().filter(|&reg| machine.is_constant(reg));
        let cells = |reg| machine.sub_registers(reg).map(|(_, part)| part).chain([reg]);
        History {
            order,
            ranks,
            constants: constants.flat_map(cells).map(PhysReg::index).collect(),
            cells: vec![Events::new(); count],
            slots: vec![Events::new(); allocated.stack_objects().len()],
            virtual_defs: vec![Time::MAX; original.vregs.len()],
            physical_defs: vec![Events::new(); count],
            ..History::default()
        }
    }

    pub(super) fn close(&mut self, block: Block) {
        self.ranks_by_time.resize(block.end as usize, self.blocks.len() as u32);
        self.blocks.push(block);
    }

    /// Overwrites the cells of one register or slot. Of several events at a time, the last counts.
    pub(super) fn write(
        &mut self,
        time: Time,
        places: &[Place],
        contents: impl IntoIterator<Item = Content>,
    ) {
        let mut contents = contents.into_iter().chain(std::iter::repeat(LOST));
        if let Some(Place::Slot(slot, _)) = places.first() {
            return self.slots[slot.index()]
                .list
                .push((time, contents.take(places.len()).collect()));
        }
        for (place, content) in places.iter().zip(&mut contents) {
            if let Place::Cell(cell) = place
                && !self.constants.contains(cell.index())
            {
                self.cells[cell.index()].list.push((time, content));
            }
        }
    }

    pub(super) fn define(&mut self, time: Time, name: Name) {
        match name {
            Name::Virtual(reg, _) => self.virtual_defs[reg.index()] = time,
            Name::Physical(cell) if self.constants.contains(cell.index()) => {}
            Name::Physical(cell) => self.physical_defs[cell.index()].list.push((time, ())),
            Name::Constant(..) => {}
        }
    }

    /// Gives a cell a new value from outside, which the original knows by the cell's own name.
    pub(super) fn leave_in(&mut self, time: Time, cell: PhysReg) {
        let name = Name::Physical(cell);
        self.define(time, name);
        self.write(time, &[Place::Cell(cell)], [Content::Result(name)]);
    }

    /// The last event before `time` that touched a place.
    pub(super) fn last_write(&self, place: Place, time: Time) -> Option<(Time, Content)> {
        match place {
            Place::Cell(cell) => self.cells[cell.index()].last_before(time).copied(),
            Place::Slot(slot, cell) => {
                let (at, contents) = self.slots[slot.index()].last_before(time)?;
                Some((*at, contents.get(usize::from(cell)).copied().unwrap_or(LOST)))
            }
            Place::Constant(..) | Place::Nowhere => None,
        }
    }

    /// The last def of a name before `time`.
    pub(super) fn last_def(&self, name: Name, time: Time) -> Option<Time> {
        match name {
            Name::Virtual(reg, _) => Some(self.virtual_defs[reg.index()]).filter(|&at| at < time),
            Name::Physical(cell) => {
                self.physical_defs[cell.index()].last_before(time).map(|def| def.0)
            }
            Name::Constant(..) => None,
        }
    }

    /// When either was last touched before `time`, or 0.
    pub(super) fn last_event(&self, place: Place, name: Name, time: Time) -> Time {
        self.last_write(place, time).map(|(at, _)| at).max(self.last_def(name, time)).unwrap_or(0)
    }

    pub(super) fn rank(&self, block: BlockId) -> Option<u32> {
        self.ranks[block.index()]
    }

    /// The rank of the block that holds `time`, which is not 0.
    pub(super) fn rank_at(&self, time: Time) -> usize {
        self.ranks_by_time[time as usize] as usize
    }
}

/// What happens to one place or name, in order.
#[derive(Clone)]
pub(super) struct Events<T> {
    list: Vec<(Time, T)>,
    /// Where the last search ended. The next mostly ends close by.
    finger: Cell<usize>,
}

impl<T> Events<T> {
    fn new() -> Events<T> {
        Events { list: Vec::new(), finger: Cell::new(0) }
    }

    pub(super) fn times(&self) -> impl DoubleEndedIterator<Item = Time> {
        self.list.iter().map(|event| event.0)
    }

    fn last_before(&self, time: Time) -> Option<&(Time, T)> {
        const NEAR: usize = 8;
        let (list, is_early) = (&self.list, |event: &(Time, T)| event.0 < time);
        let (from, to) =
            (self.finger.get().saturating_sub(NEAR), list.len().min(self.finger.get() + NEAR));
        let from = if list[..from].last().is_none_or(is_early) { from } else { 0 };
        let to = if list.get(to).is_some_and(is_early) { list.len() } else { to };
        self.finger.set(from + list[from..to].partition_point(is_early));
        list[..self.finger.get()].last()
    }
}
