//! Which place in the source each stretch of a function's code comes from.

use dagmir_core::debug::SourceLocation;
use dagmir_mir::InstrFlags;

use super::Assembled;

/// The code from an offset on. What comes before a function's first row is its prologue.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) offset: u32,
    pub(super) location: SourceLocation,
}

/// An instruction with no location, such as a spill, counts with the one before it. At the start
/// of a block it counts with the one after it, as control need not come from the block before.
pub(super) fn rows(Assembled { function, info, instrs, size }: Assembled<'_>) -> Vec<Row> {
    let (mut located, mut last) = (Vec::with_capacity(instrs.len()), (None, None));
    for (position, &(id, offset)) in instrs.iter().enumerate() {
        if offset >= instrs.get(position + 1).map_or(size, |next| next.1) {
            continue;
        }
        let instr = &function[id];
        if instr.is_debug() || instr.flags.contains(InstrFlags::FRAME_SETUP) {
            continue;
        }
        if instr.debug_location != last.0 {
            let location = instr.debug_location.and_then(|it| function.source_location(it, info));
            last = (instr.debug_location, location);
        }
        located.push((instr.block(), offset, last.1));
    }
    let mut rows: Vec<Row> = Vec::new();
    for block in located.chunk_by(|a, b| a.0 == b.0) {
        let first = block.iter().find_map(|instr| instr.2);
        let nowhere = |last: &Row| SourceLocation { line: 0, column: 0, ..last.location };
        let opening = rows.last().map(|last| (block[0].1, first.unwrap_or(nowhere(last))));
        let own = block.iter().filter_map(|&(_, offset, location)| Some((offset, location?)));
        for (offset, location) in opening.into_iter().chain(own) {
            // The prologue takes in all that comes before a line.
            if rows.last().map_or(location.line > 0, |last| last.location != location) {
                rows.push(Row { offset, location });
            }
        }
    }
    rows
}
