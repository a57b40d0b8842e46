//! Lets stack objects share their bytes if their lifetime markers keep them apart.
//!
//! An object may be live wherever a path from one of its starts has met no end. Two objects that
//! are ever live together are so from the start of one, which is where conflicts are noted.

use std::cmp::Reverse;

use dagmir_mir::machine::Opcode;
use dagmir_mir::{BlockId, Function, InstrId, Operand, Properties, StackId, StackKind, StackSlot};

use crate::pseudos::is_lifetime_marker;

/// A set of the objects that take part. Only the largest do, which keeps the time linear.
type Set = u128;

struct Marker {
    block: BlockId,
    slot: StackSlot,
    starts: bool,
}

/// Removes the lifetime markers of a function in SSA form. Objects that can share get overlapping
/// [`local_offset`](dagmir_mir::StackObject::local_offset)s, which a
/// [`FrameBuilder`](crate::FrameBuilder) keeps and `llc` does not.
pub fn share_slots(function: &mut Function) {
    if function.stack_objects().is_empty() {
        return;
    }
    let mut ids = Vec::new();
    for &block in function.layout() {
        let markers = function.walk(block).filter(|(_, instr)| is_lifetime_marker(instr.opcode));
        markers.for_each(|(id, _)| ids.push(id));
    }
    let markers: Vec<_> = ids.iter().filter_map(|&id| marker(function, id)).collect();
    ids.into_iter().for_each(|id| function.remove(id));

    let candidates = candidates(function, &markers);
    // After `setjmp` returns again, an object may be live that had ended.
    if candidates.len() > 1
        && !function.properties.contains(Properties::RETURNS_TWICE)
        && function.stack_objects().iter().all(|object| object.local_offset.is_none())
    {
        let conflicts = conflicts(function, &markers, &candidates);
        place(function, &candidates, &conflicts);
    }
}

fn marker(function: &Function, id: InstrId) -> Option<Marker> {
    let &[Operand::Stack(slot), ..] = function.operands(id) else { return None };
    let starts = function[id].opcode == Opcode::LIFETIME_START;
    Some(Marker { block: function[id].block()?, slot, starts })
}

/// The objects that take part, the largest first.
fn candidates(function: &Function, markers: &[Marker]) -> Vec<StackSlot> {
    let mut slots: Vec<_> = markers.iter().filter(|it| it.starts).map(|it| it.slot).collect();
    slots.retain(|&slot| {
        let object = &function[slot];
        (object.fixed, object.kind, object.stack) == (false, StackKind::Default, StackId::Default)
            && object.size.max(object.alignment) <= u32::MAX.into()
    });
    slots.sort_unstable_by_key(|&slot| (Reverse(function[slot].size), slot));
    slots.dedup();
    slots.truncate(Set::BITS as usize);
    slots
}

/// For each candidate, those that may be live where it starts.
fn conflicts(function: &Function, markers: &[Marker], candidates: &[StackSlot]) -> Vec<Set> {
    let mut numbers = vec![None; function.stack_objects().len()];
    for (number, slot) in candidates.iter().enumerate() {
        numbers[slot.index()] = Some(number);
    }
    let mut of_block: Vec<&[Marker]> = vec![&[]; function.block_count()];
    markers
        .chunk_by(|a, b| a.block == b.block)
        .for_each(|run| of_block[run[0].block.index()] = run);

    let mut conflicts: Vec<Set> = vec![0; candidates.len()];
    let mut live_in: Vec<Set> = vec![0; function.block_count()];
    let mut is_pending = vec![true; function.block_count()];
    let mut pending: Vec<_> = function.layout().iter().rev().copied().collect();
    while let Some(block) = pending.pop() {
        is_pending[block.index()] = false;
        let mut live = live_in[block.index()];
        for marker in of_block[block.index()] {
            let Some(number) = numbers[marker.slot.index()] else { continue };
            live &= !(1 << number);
            if marker.starts {
                conflicts[number] |= live;
                live |= 1 << number;
            }
        }
        for to in function[block].successors.iter().map(|edge| edge.block) {
            if live & !live_in[to.index()] != 0 {
                live_in[to.index()] |= live;
                if !std::mem::replace(&mut is_pending[to.index()], true) {
                    pending.push(to);
                }
            }
        }
    }
    conflicts
}

/// Puts each object in the first group that it has no conflict with, and lays out the groups that
/// have several, the smallest lowest.
fn place(function: &mut Function, candidates: &[StackSlot], conflicts: &[Set]) {
    let mut groups: Vec<(Set, Set)> = Vec::new();
    for (number, &own) in conflicts.iter().enumerate() {
        let fits = |&&mut (members, theirs): &&mut (Set, Set)| {
            members & own == 0 && theirs >> number & 1 == 0
        };
        match groups.iter_mut().find(fits) {
            Some(group) => *group = (group.0 | 1 << number, group.1 | own),
            None => groups.push((1 << number, own)),
        }
    }
    let mut end = 0u64;
    for &(members, _) in groups.iter().rev().filter(|group| group.0.count_ones() > 1) {
        let numbered = candidates.iter().enumerate();
        let slots =
            numbered.filter(|(number, _)| members >> number & 1 != 0).map(|(_, &slot)| slot);
        let alignment = slots.clone().map(|slot| function[slot].alignment).fold(1, u64::max);
        let start = end.next_multiple_of(alignment);
        for slot in slots {
            function[slot].local_offset = Some(start as i64);
            end = end.max(start + function[slot].size);
        }
    }
}
