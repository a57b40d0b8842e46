//! Rewrites the instructions of the body that name a stack object or move the stack pointer.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{Instr, InstrId, Operand, Position, RegFlags, StackObject};

use super::StackCursor;
use super::plan::Plan;
use super::stack_cursor::is_usable;
use crate::pseudos::is_lifetime_marker;
use crate::{Editor, FrameError};

pub(super) fn rewrite(
    editor: &mut Editor<'_>,
    plan: &Plan<'_>,
    id: InstrId,
) -> Result<(), FrameError> {
    let opcode = editor.function[id].opcode;
    match editor.function.machine().call_frame_opcodes() {
        Some((open, _)) if opcode == open => call_frame(editor, plan, id, -1),
        Some((_, close)) if opcode == close => call_frame(editor, plan, id, 1),
        _ if is_lifetime_marker(opcode) => editor.function.remove(id),
        _ => {
            for position in 0..editor.function.operands(id).len() {
                address(editor, plan, id, position)
                    .map_err(|why| FrameError::new(editor.function, Some(id), why))?;
            }
            if opcode == Opcode::COPY && plan.is_dynamic {
                probe_allocation(editor, plan, id);
            }
        }
    }
    Ok(())
}

fn call_frame(editor: &mut Editor<'_>, plan: &Plan<'_>, id: InstrId, sign: i64) {
    let bytes = editor.function.operands(id).iter().find_map(Operand::as_imm).unwrap_or(0) as u64;
    keep_defs(editor, plan, id);
    if plan.is_dynamic {
        // Steps need no temporary, and so no liveness.
        let mut rest = sign * bytes.next_multiple_of(plan.abi.alignment) as i64;
        let (pointer, page) = (plan.abi.stack_pointer, plan.page_size() as i64);
        editor.go_before(id);
        while rest != 0 {
            let step = plan.target.step(rest.max(-page / 2));
            plan.target.add_step(editor, pointer, pointer, step);
            rest -= step;
            if rest < 0 && plan.abi.page_size.is_some() {
                plan.target.probe(editor);
            }
        }
    }
    editor.function.remove(id);
}

/// What a call frame's pseudo claims to write holds nothing in particular, but may be read.
fn keep_defs(editor: &mut Editor<'_>, plan: &Plan<'_>, id: InstrId) {
    for position in 0..editor.function.operands(id).len() {
        if let Operand::Reg(def) = editor.function.operands(id)[position]
            && def.flags & (RegFlags::DEF | RegFlags::DEAD) == RegFlags::DEF
            && let Some(reg) = def.reg.phys().filter(|&reg| reg != plan.abi.stack_pointer)
            && editor.function.reserved_registers().all(|other| other != reg)
        {
            editor.position = Position::After(id);
            if editor.is_live(reg) {
                let undefined = Instr::new(Opcode::IMPLICIT_DEF);
                editor.function.insert(Position::After(id), undefined, &[Operand::def(reg)]);
            }
        }
    }
}

/// A copy to the stack pointer may allocate any amount, so the pages on the way are touched.
fn probe_allocation(editor: &mut Editor<'_>, plan: &Plan<'_>, id: InstrId) {
    let [Operand::Reg(to), Operand::Reg(from), ..] = *editor.function.operands(id) else { return };
    let Some(limit) = from.reg.phys().filter(|_| from.reads() && from.reg != to.reg) else {
        return;
    };
    editor.go_before(id);
    if to.reg == plan.abi.stack_pointer.into()
        && plan.abi.page_size.is_some()
        && !plan.abi.flags.is_some_and(|it| editor.is_live(it))
    {
        StackCursor::in_body(editor, plan).probe_down_to(limit);
        go_after(editor, id);
        plan.target.probe(editor);
    }
}

fn go_after(editor: &mut Editor<'_>, id: InstrId) {
    let instr = editor.function[id];
    let end = instr.block().map_or(Position::After(id), Position::End);
    editor.position = instr.next().map_or(end, Position::Before);
}

/// The registers that an object can be reached from, the better first, each with the distance.
fn bases(plan: &Plan<'_>, object: &StackObject) -> [Option<(PhysReg, i64)>; 2] {
    // Realignment puts a gap of unknown size between the two ends of the frame.
    let is_whole = plan.realignment.is_none();
    let bottom = plan.base_pointer.or(Some(plan.abi.stack_pointer).filter(|_| !plan.is_dynamic));
    let bottom = bottom.filter(|_| is_whole || !object.fixed);
    let top = plan.frame_pointer.filter(|_| is_whole || object.fixed);
    [(bottom, plan.depth), (top, plan.frame_pointer_depth())]
        .map(|(base, depth)| Some((base?, object.offset + depth as i64)))
}

fn address(
    editor: &mut Editor<'_>,
    plan: &Plan<'_>,
    id: InstrId,
    position: usize,
) -> Result<(), &'static str> {
    let Operand::Stack(slot) = editor.function.operands(id)[position] else { return Ok(()) };
    let (object, flags) = (&editor.function[slot], editor.function.descriptor(id).flags());
    if flags.contains(OpcodeFlags::RETURN) {
        let (is_fixed, offset) = (object.fixed, object.offset + plan.abi.entry_depth as i64);
        let pointer = plan.abi.stack_pointer;
        let is_done =
            is_fixed && plan.target.rebase(editor.function, id, position, pointer, offset);
        return if is_done { Ok(()) } else { Err("this reads a stack object after the epilogue") };
    }
    let mut bases = bases(plan, object).into_iter().flatten();
    let mut rebase =
        |(base, offset)| plan.target.rebase(editor.function, id, position, base, offset);
    if bases.clone().any(&mut rebase) {
        return Ok(());
    }
    let nearest = bases.by_ref().min_by_key(|(_, offset)| offset.unsigned_abs());
    let (base, offset) = nearest.ok_or("no register reaches this stack object")?;
    editor.go_before(id);
    let mut at = StackCursor::in_body(editor, plan);
    if let Some(via) = at.free_temporary() {
        return address_through(&mut at, plan, id, position, via, (base, offset));
    }
    // Every temporary holds a value, so one waits below the stack pointer.
    let (is_unnamed, pointer) =
        (|reg| is_usable(at.function, at.position, reg, |_| true), plan.abi.stack_pointer);
    let via = plan.abi.temporaries.iter().copied().find(|&reg| is_unnamed(reg));
    let is_simple = !flags.intersects(OpcodeFlags::TERMINATOR | OpcodeFlags::CALL)
        && !at.function.effects(id).uses().any(|reg| reg == pointer);
    let via =
        via.filter(|_| is_simple).ok_or("no register is free for this stack object's address")?;
    let earlier = at.function[id].previous();
    plan.target.push(&mut at, via);
    let pushed = if base == pointer { (at.depth - plan.depth) as i64 } else { 0 };
    address_through(&mut at, plan, id, position, via, (base, offset + pushed))?;
    go_after(at.editor, id);
    plan.target.pop(&mut at, via);
    // The push reads `via` as `undef`, which must not end its life.
    let first = earlier.and_then(|earlier| editor.function[earlier].next());
    editor.liveness.skip_back_to(first);
    Ok(())
}

/// Puts an address in `via`, or as much of it as the instruction cannot add itself.
fn address_through(
    at: &mut StackCursor<'_, '_>,
    plan: &Plan<'_>,
    id: InstrId,
    position: usize,
    via: PhysReg,
    (base, offset): (PhysReg, i64),
) -> Result<(), &'static str> {
    let step = plan.target.step(offset);
    let fits = |part: &i64| plan.target.rebase(at.function, id, position, via, offset - part);
    let part = [step, offset].into_iter().find(fits);
    if part.is_none() {
        let slot = at.function.descriptor(id).operands().get(position);
        let class = slot.and_then(|&slot| at.function.subtarget().slot_class(slot));
        if !class.is_some_and(|class| at.function.machine().class_contains(class, via))
            || slot.is_some_and(|slot| slot.tied_to().is_some())
        {
            return Err("this operand cannot hold the address of a stack object");
        }
        at.function.operands_mut(id)[position] = Operand::read(via);
    }
    at.add_offset(via, base, part.unwrap_or(offset));
    Ok(())
}
