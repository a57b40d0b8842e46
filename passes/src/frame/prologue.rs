//! Prologues and epilogues.

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{Cfi, Function, InstrFlags, InstrId, Position, Successor};

use super::StackCursor;
use super::plan::Plan;
use crate::{Editor, FrameError};

/// Gives the function an entry that nothing branches back to.
pub(super) fn separate_entry(function: &mut Function) {
    let Some(&old) = function.layout().first() else { return };
    if function.layout().iter().any(|&block| function[block].has_successor(old)) {
        let new = function.add_block();
        function[new].live_ins = function[old].live_ins.clone();
        function[new].successors.push(Successor { block: old, probability: None });
        let mut layout = function.layout().to_vec();
        layout.rotate_right(1);
        function.set_layout(layout);
    }
}

/// The first `frameless` blocks run before the prologue.
pub(super) fn insert(
    editor: &mut Editor<'_>,
    plan: &Plan<'_>,
    returns: &[InstrId],
    frameless: usize,
) -> Result<(), FrameError> {
    let Some(&entry) = editor.function.layout().get(frameless).filter(|_| plan.has_prologue())
    else {
        return Ok(());
    };
    let early = editor.function.layout()[..frameless].to_vec();
    for &id in returns {
        if editor.function[id].block().is_none_or(|block| !early.contains(&block)) {
            epilogue(editor, plan, id)?;
        }
    }
    editor.liveness.forget();
    editor.position = editor.function[entry].first().map_or(Position::End(entry), Position::Before);
    (editor.location, editor.flags) = (None, InstrFlags::FRAME_SETUP);
    let area = plan.save_area();
    for block in early.into_iter().chain([entry]) {
        let live_ins = &mut editor.function[block].live_ins;
        live_ins.retain(|live_in| !area.registers.contains(&live_in.reg));
        live_ins.extend(area.registers.iter().map(|&reg| dagmir_mir::BlockLiveIn::from(reg)));
    }

    let mut at = StackCursor::on_entry(editor, plan);
    plan.target.save(&mut at, area);
    at.link_frame();
    at.tell_stores();
    at.allocate();
    plan.base_pointer.into_iter().for_each(|base| at.add_offset(base, plan.abi.stack_pointer, 0));
    if at.has_failed {
        return Err(FrameError::new(editor.function, None, "no register is free for the prologue"));
    }
    Ok(())
}

fn epilogue(editor: &mut Editor<'_>, plan: &Plan<'_>, id: InstrId) -> Result<(), FrameError> {
    let function = &*editor.function;
    let block = function[id].block().filter(|&block| function.first_terminator(block) == Some(id));
    let is_barrier = function.descriptor(id).flags().contains(OpcodeFlags::BARRIER);
    let Some(block) = block.filter(|_| is_barrier) else {
        let why = "a return that depends on a condition cannot have an epilogue";
        return Err(FrameError::new(function, Some(id), why));
    };
    let next = editor.block_after(block);
    editor.liveness.forget();
    editor.go_before(id);
    editor.flags = InstrFlags::FRAME_DESTROY;

    let (mut at, area) = (StackCursor::in_body(editor, plan), plan.save_area());
    if next.is_some() {
        at.tell(Cfi::RememberState);
    }
    match plan.frame_pointer.filter(|_| plan.is_dynamic || plan.realignment.is_some()) {
        Some(pointer) => {
            let distance = plan.frame_pointer_depth() as i64 - area.depth as i64;
            at.add_offset(plan.abi.stack_pointer, pointer, distance);
            at.depth = area.depth;
        }
        None => at.move_to(area.depth),
    }
    plan.target.restore(&mut at, area);
    at.move_to(plan.abi.entry_depth);
    // Rules hold in the order of addresses, and the next block has its frame.
    if let Some(next) = next {
        (at.position, at.flags) = (Position::Start(next), InstrFlags::empty());
        at.tell(Cfi::RestoreState);
    }
    Ok(())
}
