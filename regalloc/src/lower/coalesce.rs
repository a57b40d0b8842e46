//! Merges the registers on both sides of a copy, hottest copies first.
//!
//! Two registers may be live at once and still merge, if they then hold the same value. Each value
//! is tagged with the def that it was copied from, through any number of copies. That def dominates
//! the value, so where two values with one tag are live, both come from its latest execution.

use std::sync::Arc;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, Loops, Operand, Reg, RegFlags, VReg};

use super::{class_of, commute_keeping, side_exit};
use crate::liveness::Flow;
use crate::point::Span;
use crate::registers::Registers;
use crate::union_find::UnionFind;
use crate::value_spans::ValueSpans;
use crate::{Error, InstrPosition, LiveIntervals, SlotIndex};

struct Copy {
    id: InstrId,
    at: SlotIndex,
    def: VReg,
    source: VReg,
    depth: u32,
    /// It follows a call that may unwind. Writing a register here, even with the value that it has,
    /// would make the def that the landing pad needs look dead.
    is_late: bool,
}

pub(crate) fn coalesce(
    function: &mut Function,
    registers: &Registers<'_>,
    flow: &Arc<Flow>,
) -> Result<(), Error> {
    let (mut copies, has_debug) = gather_copies(function, flow);
    if copies.is_empty() && !has_debug {
        return Ok(());
    }
    let mut is_wanted = vec![has_debug; function.vregs.len()];
    for copy in &copies {
        // A commuted instruction brings its other input into the copy.
        let other =
            function[copy.id].next().and_then(|user| whole(function.operands(user).get(2)?));
        [copy.def, copy.source]
            .into_iter()
            .chain(other)
            .for_each(|reg| is_wanted[reg.index()] = true);
    }
    let (mut live, _) =
        LiveIntervals::with_occurrences(function, flow.clone(), |reg| is_wanted[reg.index()])?;
    if has_debug {
        forget_dead_debug_operands(function, &live);
    }
    for copy in &mut copies {
        copy.at = live.indexes().of(copy.id).unwrap_or_default().at(InstrPosition::Register);
        commute_if_better(function, registers, &mut live, copy);
    }
    let (mut groups, mut sets) =
        (UnionFind::new(function.vregs.len()), value_spans(function, &live, &copies));
    copies.sort_by_key(|copy| std::cmp::Reverse(copy.depth));
    for copy in &copies {
        let mut pair = [copy.def, copy.source].map(|reg| groups.find(reg.index()));
        pair.sort_by_key(|&group| sets[group].len());
        let [small, large] = pair;
        let [a, b] = pair.map(|group| class_of(function, VReg::from_index(group)));
        if small != large
            && let Some(class) = registers.shared_class(a, b)
            && !sets[large].clashes(&sets[small])
        {
            let absorbed = std::mem::take(&mut sets[small]);
            sets[large].absorb(&absorbed);
            groups.join(large, small);
            function.vregs.set_class(VReg::from_index(large), class);
        }
    }
    for copy in &copies {
        if groups.find(copy.def.index()) == groups.find(copy.source.index()) {
            function.remove(copy.id);
        }
    }
    for &block in flow.cfg.reverse_postorder() {
        let mut next = function[block].first();
        while let Some(id) = next {
            next = function[id].next();
            for operand in function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut) {
                if let Some(reg) = operand.reg.virt() {
                    operand.reg = VReg::from_index(groups.find(reg.index())).into();
                }
            }
        }
    }
    Ok(())
}

/// The copies between whole virtual registers in dominance order, and whether there are debug
/// instructions.
fn gather_copies(function: &Function, flow: &Flow) -> (Vec<Copy>, bool) {
    let loops = Loops::new(&flow.cfg, &flow.dominators);
    let (mut copies, mut has_debug) = (Vec::new(), false);
    for &block in flow.cfg.reverse_postorder() {
        let (exit, mut is_late) = (side_exit(function, block), false);
        for id in function.instrs(block) {
            is_late |= Some(id) == exit;
            has_debug |= function[id].is_debug();
            if let Some([def, source]) = whole_copy(function, id) {
                copies.push(Copy {
                    id,
                    at: SlotIndex::default(),
                    def,
                    source,
                    is_late,
                    depth: loops.depth(block),
                });
            }
        }
    }
    (copies, has_debug)
}

fn whole(operand: &Operand) -> Option<VReg> {
    let operand = operand.as_reg()?;
    operand.reg.virt().filter(|_| operand.sub.is_none() && !operand.flags.contains(RegFlags::UNDEF))
}

/// Where a register is dead, the one that it is merged with may hold something else.
fn forget_dead_debug_operands(function: &mut Function, live: &LiveIntervals) {
    for block in function.layout().to_vec() {
        let (mut index, mut next) = (live.indexes().of_block(block).start, function[block].first());
        while let Some(id) = next {
            next = function[id].next();
            if !function[id].is_debug() {
                index = live.indexes().of(id).unwrap_or(index);
                continue;
            }
            for operand in function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut) {
                let is_dead = |reg| {
                    live[reg as VReg].range.value_at(index.at(InstrPosition::Register)).is_none()
                };
                if operand.reg.virt().is_some_and(is_dead) {
                    *operand = dagmir_mir::RegOperand::new(Reg::NONE, RegFlags::DEBUG);
                }
            }
        }
    }
}

/// Brings the intervals in line if the copy's source changes.
fn commute_if_better(
    function: &mut Function,
    registers: &Registers<'_>,
    live: &mut LiveIntervals,
    copy: &mut Copy,
) {
    let Some(at) = function[copy.id].next().and_then(|user| live.indexes().of(user)) else {
        return;
    };
    let at = at.at(InstrPosition::Register);
    let survives = |reg: VReg| live[reg].range.value_at(at).is_some();
    if let Some(other) = commute_to_dying(function, registers, copy.id, survives) {
        copy.source = other;
        let segments = &mut live.intervals[other.index()].range.segments;
        let last_use = segments.partition_point(|segment| segment.end < at);
        segments[last_use].end = copy.at;
    }
}

/// In `%d = COPY %a; %d = OP %d, %b`, exchanges `%a` and `%b` if only `%b` dies, and then gives that.
#[inline]
pub(crate) fn commute_to_dying(
    function: &mut Function,
    registers: &Registers<'_>,
    copy: InstrId,
    survives: impl Fn(VReg) -> bool,
) -> Option<VReg> {
    let ([def, source], user) = (whole_copy(function, copy)?, function[copy].next()?);
    let [_, tied @ Operand::Reg(operand), other, rest @ ..] = function.operands(user) else {
        return None;
    };
    let other = whole(other)?;
    let is_better = operand.tied_def().is_some()
        && whole(tied) == Some(def)
        && survives(source)
        && !survives(other)
        && !rest.iter().filter_map(Operand::as_reg).any(|operand| operand.reg.virt().is_some())
        && registers.shared_class(class_of(function, other), class_of(function, def)).is_some();
    (is_better && commute_keeping(function, registers, user, source)).then(|| {
        function.operands_mut(user)[2] = Operand::read(source);
        function.operands_mut(copy)[1] = Operand::read(other);
        other
    })
}

/// The def and the source of a copy between whole virtual registers.
#[inline]
pub(crate) fn whole_copy(function: &Function, id: InstrId) -> Option<[VReg; 2]> {
    match (function[id].opcode, function.operands(id)) {
        (Opcode::COPY, [def, source]) => Some([whole(def)?, whole(source)?]),
        _ => None,
    }
}

/// For each register that a copy names, its segments with their tags.
fn value_spans(function: &Function, live: &LiveIntervals, copies: &[Copy]) -> Vec<ValueSpans> {
    let (machine, mut first_tag, mut tags) =
        (function.machine(), vec![None; function.vregs.len()], Vec::new());
    for copy in copies {
        let [def, source] = [copy.def, copy.source].map(|reg| {
            *first_tag[reg.index()].get_or_insert_with(|| {
                let first = tags.len() as u32;
                tags.extend(first..first + live[reg].range.values().len() as u32);
                first
            })
        });
        let [def_size, source_size] =
            [copy.def, copy.source].map(|reg| machine.spill_size(class_of(function, reg)));
        if def_size == source_size
            && !copy.is_late
            && let Some(written) = live[copy.def].range.value_at(copy.at)
            && let Some(read) = live[copy.source].range.value_before(copy.at)
        {
            tags[(def + written) as usize] = tags[(source + read) as usize];
        }
    }
    let set = |(first, interval): (&Option<u32>, &crate::LiveInterval)| {
        let Some(first) = first else { return ValueSpans::default() };
        let segments = interval.range.segments().iter();
        segments
            .map(|segment| (Span::of(segment), tags[(first + segment.value) as usize]))
            .collect()
    };
    first_tag.iter().zip(&live.intervals).map(set).collect()
}
