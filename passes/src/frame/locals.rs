//! Places a function's own stack objects.

use dagmir_mir::{Function, StackId, StackKind, StackObject, StackSlot};

use crate::FrameError;

/// No address space is larger, and sums of such sizes stay far from overflowing.
const LARGEST: u64 = 1 << 47;
const MOST_ALIGNED: u64 = 1 << 31;

/// The end of the locals that their base register is at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Near {
    Bottom,
    Top,
}

pub(super) fn is_local(object: &StackObject) -> bool {
    !object.fixed && object.kind != StackKind::VariableSized && object.stack == StackId::Default
}

/// Sets each local's offset to its height above the stack pointer, from `start` up, and returns
/// where they end. Those with the most uses for their size get the shortest offsets.
pub(super) fn place(
    function: &mut Function,
    uses: &[u32],
    start: u64,
    near: Near,
) -> Result<u64, FrameError> {
    if let Some(why) = obstacle(function) {
        return Err(FrameError::new(function, None, why));
    }
    let slots =
        (0..uses.len()).map(StackSlot::from_index).filter(|&slot| is_local(&function[slot]));
    let (bound, mut free): (Vec<_>, Vec<_>) =
        slots.partition(|&slot| function[slot].local_offset.is_some());
    free.retain(|slot| uses[slot.index()] > 0);
    let density = |slot: StackSlot| uses[slot.index()] as f32 / function[slot].size.max(1) as f32;
    free.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
    let is_canary = |&slot: &StackSlot| Some(function[slot].id) == function.frame.canary;
    let canary = free.iter().position(is_canary).map(|place| free.remove(place));

    let mut end = start;
    if near == Near::Top {
        free.reverse();
        end = place_bound(function, &bound, end);
    }
    end = free.iter().fold(end, |end, &slot| place_one(&mut function[slot], end));
    if near == Near::Bottom {
        end = place_bound(function, &bound, end);
    }
    Ok(canary.map_or(end, |slot| place_one(&mut function[slot], end)))
}

fn place_one(object: &mut StackObject, end: u64) -> u64 {
    let start = end.next_multiple_of(object.alignment);
    object.offset = start as i64;
    start + object.size
}

/// Places the objects that have a `local_offset`, which keep their distances.
fn place_bound(function: &mut Function, slots: &[StackSlot], mut end: u64) -> u64 {
    let lowest = slots.iter().filter_map(|&slot| function[slot].local_offset).fold(0, i64::min);
    let alignment = slots.iter().map(|&slot| function[slot].alignment).fold(1, u64::max);
    let origin = (end + lowest.unsigned_abs()).next_multiple_of(alignment) as i64;
    for &slot in slots {
        let object = &mut function[slot];
        object.offset = origin + object.local_offset.unwrap_or(0);
        end = end.max(object.offset as u64 + object.size);
    }
    end
}

fn obstacle(function: &Function) -> Option<&'static str> {
    let objects = function.stack_objects();
    let extent = |object: &StackObject| {
        let offset = if object.fixed { object.offset } else { object.local_offset.unwrap_or(0) };
        u128::from(object.size) + u128::from(object.alignment) + u128::from(offset.unsigned_abs())
    };
    let alignments = objects.iter().map(|it| it.alignment).chain(function.frame.max_alignment);
    if objects.iter().any(|it| !matches!(it.stack, StackId::Default | StackId::NoAlloc)) {
        Some(
            "only `llc` can lay out objects that are scalable, or on another stack: see `--via-llc`",
        )
    } else if objects.iter().map(extent).sum::<u128>() > LARGEST.into() {
        Some("the frame is larger than the address space")
    } else if { alignments }.any(|it| it > MOST_ALIGNED || !it.is_power_of_two()) {
        Some("an alignment on the stack must be a power of two, and at most 2 GiB")
    } else {
        None
    }
}
