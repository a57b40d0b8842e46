//! Keeps intervals true while the function changes.

use std::iter::successors;

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{BlockId, Function, InstrId, Operand, RegFlags, VReg};
use rustc_hash::FxHashMap;

use super::build::Context;
use super::occurrences::each_occurrence;
use super::{InstrPosition, LiveInterval, LiveIntervals, LiveRange, Segment, SlotIndex, ValueDef};
use crate::union_find::UnionFind;

/// What [`LiveIntervals::shrink_to_uses`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShrinkResult {
    /// The instructions that wrote the register, and that now do nothing that is needed.
    pub dead: Vec<InstrId>,
    /// The registers that took over the values which no longer meet the register's first.
    pub split_off: Vec<VReg>,
}

impl LiveIntervals {
    /// Gives an index to an instruction that has been added to a block. Intervals do not see its
    /// operands until they are [recomputed](LiveIntervals::recompute).
    ///
    /// Other indexes stay as they are. Only after about thirty insertions into one gap is the
    /// whole function numbered afresh, its intervals included.
    ///
    /// # Panics
    /// If the instruction is in no block.
    pub fn insert_instr(&mut self, function: &Function, id: InstrId) -> SlotIndex {
        let block = function[id].block().expect("the instruction is in a block");
        self.indexes.remove(id);
        loop {
            let mut earlier = successors(function[id].previous(), |&id| function[id].previous());
            let after = earlier.find_map(|id| self.indexes.of(id));
            let after = after.unwrap_or(self.indexes.of_block(block).start);
            if let Some(index) = self.indexes.insert(id, after) {
                return index;
            }
            let moved = self.indexes.respace();
            for range in self.intervals.iter_mut().flat_map(LiveInterval::ranges_mut) {
                for segment in &mut range.segments {
                    (segment.start, segment.end) = (moved(segment.start), moved(segment.end));
                }
                for value in &mut range.values {
                    *value =
                        value.start().map(&moved).map_or(ValueDef::Unused, ValueDef::defined_at);
                }
            }
        }
    }

    /// Forgets an instruction that is removed. Intervals keep their extent until they are
    /// [shrunk](LiveIntervals::shrink_to_uses).
    pub fn remove_instr(&mut self, id: InstrId) {
        self.indexes.remove(id);
    }

    /// Computes the interval of `reg` again, from the whole function. The register may be new.
    /// Values that still exist keep their numbers.
    pub fn recompute(&mut self, function: &Function, reg: VReg) {
        self.rebuild(function, reg, function.layout());
    }

    /// Cuts the interval of `reg` down to what its remaining operands need, in time that depends
    /// only on the blocks where it was live. Defs that nothing reads are marked `dead`.
    pub fn shrink_to_uses(&mut self, function: &mut Function, reg: VReg) -> ShrinkResult {
        let blocks = self.blocks_near(function, reg);
        self.rebuild(function, reg, &blocks);
        let mut dead = self.mark_dead_defs(function, reg);
        dead.retain(|&id| is_needless(function, id));
        ShrinkResult { dead, split_off: self.split_components(function, reg) }
    }

    /// Makes the changes to a function that LLVM's analysis makes: it clears the `killed` flags of
    /// virtual registers, marks `dead` defs, and splits the registers that have one.
    pub fn annotate(&mut self, function: &mut Function) {
        for id in self.indexes.numbered_instrs().iter().flatten() {
            let operands = function.operands_mut(*id).iter_mut().filter_map(Operand::as_reg_mut);
            operands.filter(|o| o.reg.virt().is_some()).for_each(|o| o.flags -= RegFlags::KILL);
        }
        for reg in function.vregs.iter() {
            if !self.mark_dead_defs(function, reg).is_empty() {
                self.split_components(function, reg);
            }
        }
    }

    /// The blocks where `reg` is live, and their successors, whose PHIs may read it.
    fn blocks_near(&self, function: &Function, reg: VReg) -> Vec<BlockId> {
        let mut blocks = Vec::new();
        for segment in &self[reg].range.segments {
            let later = self.indexes.blocks_from(segment.start).iter();
            for &block in
                later.take_while(|&&block| self.indexes.of_block(block).start < segment.end)
            {
                blocks.push(block);
                blocks.extend(function[block].successors.iter().map(|edge| edge.block));
            }
        }
        blocks.sort_unstable_by_key(|&block| self.indexes.of_block(block).start);
        blocks.dedup();
        blocks
    }

    fn rebuild(&mut self, function: &Function, reg: VReg, blocks: &[BlockId]) {
        let (indexes, mut occurrences) = (&self.indexes, Vec::new());
        for &block in blocks {
            for (id, index) in function.instrs(block).filter_map(|id| Some((id, indexes.of(id)?))) {
                each_occurrence(function, block, id, index, |occurrence| {
                    occurrences
                        .extend((occurrence.reg == reg).then(|| occurrence.resolved(indexes)));
                });
            }
        }
        let context = Context { function, flow: &self.flow, indexes };
        let mut fresh = self.builder.interval(context, &occurrences, self.lanes);
        self.intervals.resize(function.vregs.len(), LiveInterval::default());
        let old = &mut self.intervals[reg.index()];
        keep_numbers(&mut fresh.range, &old.range);
        for (lanes, range) in &mut fresh.parts {
            let same = old.parts.iter().find(|(other, _)| other == lanes);
            same.into_iter().for_each(|(_, old)| keep_numbers(range, old));
        }
        *old = fresh;
    }

    fn mark_dead_defs(&self, function: &mut Function, reg: VReg) -> Vec<InstrId> {
        let dead = self[reg].range.dead_defs().filter_map(|at| self.indexes.instr_at(at));
        let dead: Vec<_> = dead.collect();
        for &id in &dead {
            let operands = function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut);
            for def in operands.filter(|operand| operand.is_def() && operand.reg == reg.into()) {
                def.flags |= RegFlags::DEAD;
            }
        }
        dead
    }

    /// Values are connected when one flows into a PHI value or is redefined in place by another.
    fn components(&self, range: &LiveRange) -> Vec<usize> {
        let mut connected = UnionFind::new(range.values.len());
        for (number, value) in range.values.iter().enumerate() {
            let mut join =
                |end| range.value_before(end).map(|from| connected.join(number, from as usize));
            match *value {
                ValueDef::Def(at) => drop(join(at)),
                ValueDef::Phi(at) => {
                    let block = self.indexes.block_at(at);
                    for &from in block.map_or(&[][..], |block| self.flow.cfg.predecessors(block)) {
                        join(self.indexes.of_block(from).end);
                    }
                }
                ValueDef::Unused => {}
            }
        }
        let mut numbers = FxHashMap::default();
        let component = |(number, value): (usize, &ValueDef)| {
            let next = numbers.len();
            value.start().map_or(0, |_| *numbers.entry(connected.find(number)).or_insert(next))
        };
        range.values.iter().enumerate().map(component).collect()
    }

    fn split_components(&mut self, function: &mut Function, reg: VReg) -> Vec<VReg> {
        let components = self.components(&self[reg].range);
        let extra = components.iter().max().copied().unwrap_or(0);
        if extra == 0 {
            return Vec::new();
        }
        let blocks = self.blocks_near(function, reg);
        let class = function.vregs.class(reg);
        let split_off: Vec<_> = (0..extra).map(|_| function.vregs.create(class)).collect();
        let owner = |component: usize| component.checked_sub(1).map_or(reg, |at| split_off[at]);
        let whole = std::mem::take(&mut self.intervals[reg.index()]);
        for block in blocks {
            let mut index = self.indexes.of_block(block).start;
            for id in function.instrs(block).collect::<Vec<_>>() {
                // A debug instruction sees what the instruction before it leaves.
                let own = self.indexes.of(id);
                index = own.unwrap_or(index);
                let operands = function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut);
                for operand in operands.filter(|operand| operand.reg == reg.into()) {
                    let slot = if own.is_some() && operand.reads() {
                        InstrPosition::Block
                    } else {
                        InstrPosition::Register
                    };
                    if let Some(value) = whole.range.value_at(index.at(slot)) {
                        operand.reg = owner(components[value as usize]).into();
                    }
                }
            }
        }
        self.intervals.resize(function.vregs.len(), LiveInterval::default());
        let component_at =
            |at| whole.range.value_at(at).map_or(0, |value| components[value as usize]);
        for (component, range) in distribute(&whole.range, extra, component_at) {
            self.intervals[owner(component).index()].range = range;
        }
        for (lanes, part) in &whole.parts {
            for (component, range) in distribute(part, extra, component_at) {
                self.intervals[owner(component).index()].parts.push((*lanes, range));
            }
        }
        split_off
    }
}

/// The share of `range` that each component has, if any.
fn distribute(
    range: &LiveRange,
    extra: usize,
    component_at: impl Fn(SlotIndex) -> usize,
) -> impl Iterator<Item = (usize, LiveRange)> {
    let mut shares = vec![LiveRange::default(); extra + 1];
    let mut places = Vec::new();
    for &value in &range.values {
        let component = value.start().map_or(0, &component_at);
        places.push((component, shares[component].values.len() as u32));
        shares[component].values.push(value);
    }
    for &segment in &range.segments {
        let (component, value) = places[segment.value as usize];
        shares[component].segments.push(Segment { value, ..segment });
    }
    shares.into_iter().enumerate().filter(|(_, share)| !share.segments.is_empty())
}

fn keep_numbers(fresh: &mut LiveRange, old: &LiveRange) {
    let known: FxHashMap<_, _> = old.values.iter().map(|value| value.start()).zip(0..).collect();
    let mut values = smallvec::smallvec![ValueDef::Unused; old.values.len()];
    let mut numbers = Vec::new();
    for value in std::mem::replace(&mut fresh.values, values.clone()) {
        let number = known.get(&value.start()).copied().unwrap_or(values.len());
        values.resize(values.len().max(number + 1), ValueDef::Unused);
        values[number] = value;
        numbers.push(number as u32);
    }
    fresh.values = values;
    fresh.segments.iter_mut().for_each(|segment| segment.value = numbers[segment.value as usize]);
}

fn is_needless(function: &Function, id: InstrId) -> bool {
    let effects = OpcodeFlags::MAY_STORE
        | OpcodeFlags::SIDE_EFFECTS
        | OpcodeFlags::CALL
        | OpcodeFlags::TERMINATOR;
    let mut operands = function.operands(id).iter().filter_map(Operand::as_reg);
    operands.all(|operand| !operand.is_def() || operand.flags.contains(RegFlags::DEAD))
        && !function.descriptor(id).flags().intersects(effects)
        && !function[id].is_inline_asm()
        && !function.memory(function[id].memory).iter().any(dagmir_mir::MemOperand::is_ordered)
}
