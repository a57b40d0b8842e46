//! Turns the pushes of a call's arguments back into stores.
//!
//! A function that pushes cannot set room for arguments aside in its prologue. LLVM remembers that
//! outside MIR, so whatever reads the MIR would set room aside, and lose the stack pointer.

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Function, InstrId, MemFlags, Operand, Reg};
use dagmir_passes::{Cursor, Unexpanded, UnexpandedKind};

use super::super::*;

/// The operand of `ADJCALLSTACKDOWN64` that says how many of its bytes are pushed.
const PUSHED: usize = 2;

pub(in super::super) fn opens_frame_of_pushes(function: &Function, id: InstrId) -> bool {
    function[id].opcode == ADJCALLSTACKDOWN64
        && function.operands(id).get(PUSHED).is_some_and(|bytes| *bytes != Operand::Imm(0))
}

pub(super) fn expand(function: &mut Function, opening: InstrId) -> Result<(), Unexpanded> {
    let mut offset = function.operands(opening)[PUSHED].as_imm().unwrap_or(-1);
    let following = std::iter::successors(function[opening].next(), |&id| function[id].next());
    let is_call = |id| function.descriptor(id).flags().contains(OpcodeFlags::CALL);
    let mut follows_push = false;
    for id in following.take_while(|&id| !is_call(id)).collect::<Vec<_>>() {
        let opcode = function[id].opcode;
        let is_push = matches!(opcode, PUSH64r | PUSH64i8 | PUSH64i32 | PUSH64rmm);
        if is_push {
            offset = offset.saturating_sub(8);
            store(function, id, offset);
        }
        // The unwinder is told of each push directly after it.
        if is_push || follows_push && opcode == Opcode::CFI_INSTRUCTION {
            function.remove(id);
        }
        follows_push = is_push;
    }
    if offset != 0 {
        let why = "says that its call pushes other bytes than its block does";
        return Err(Unexpanded::new(function, opening, UnexpandedKind::Unsupported(why)));
    }
    function.operands_mut(opening)[PUSHED] = Operand::Imm(0);
    Ok(())
}

fn store(function: &mut Function, push: InstrId, offset: i64) {
    let (opcode, accesses) =
        (function[push].opcode, function.memory(function[push].memory).to_vec());
    let source = function.operands(push)[..function.descriptor(push).operands().len()].to_vec();
    let add = |function: &mut Function, opcode, operands: &[Operand], kind: MemFlags| {
        let id = Cursor::before(function, push).add(opcode, operands);
        let own = accesses.iter().filter(|access| access.flags.contains(kind));
        function[id].memory = function.add_memory(own.copied());
    };
    let none = Operand::read(Reg::NONE);
    let address = [Operand::read(RSP), Operand::Imm(1), none, Operand::Imm(offset), none];
    let (store, value) = match opcode {
        PUSH64r => (MOV64mr, source[0]),
        PUSH64rmm => {
            let loaded = function.vregs.create(class::GR64);
            add(
                function,
                MOV64rm,
                &[&[Operand::def(loaded)], &source[..]].concat(),
                MemFlags::LOAD,
            );
            (MOV64mr, Operand::read(loaded))
        }
        _ => (MOV64mi32, source[0]),
    };
    add(function, store, &[&address[..], &[value]].concat(), MemFlags::STORE);
}
