//! Saves and restores `$eflags`, which no cheap instruction copies.
//!
//! The save becomes a `SETCCr` for each condition that is later asked for. The restore goes, and
//! each of its readers gets flags of its own, made from the byte of its condition.

use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::{Function, InstrId, Operand, Reg, SavedFlags, VReg};
use dagmir_passes::{Cursor, Unexpanded, UnexpandedKind};
use rustc_hash::FxHashMap;

use super::super::*;

pub(super) fn is_copied_by(function: &Function, copy: InstrId) -> bool {
    let mut regs = function.operands(copy).iter().take(2).filter_map(Operand::as_reg);
    regs.any(|operand| operand.reg == EFLAGS.into())
}

/// What an instruction wants of the flags.
#[derive(Clone, Copy)]
enum Reading {
    /// The condition that its operand at this position names.
    Condition(usize, i64),
    Carry,
    Overflow,
}

/// `copies` are all those to and from `$eflags`.
pub(super) fn expand(function: &mut Function, copies: &[InstrId]) -> Result<(), Unexpanded> {
    let saved = SavedFlags::of(function)
        .map_err(|(id, misuse)| Unexpanded::new(function, id, UnexpandedKind::Flags(misuse)))?;
    let mut bytes = Bytes::default();
    for &copy in copies {
        let source = function.operands(copy)[1].as_reg();
        if let Some(save) = source.and_then(|source| saved.save_of(source.reg)) {
            restore(function, copy, save, &mut bytes)?;
        }
    }
    for id in function.all_instrs().collect::<Vec<_>>() {
        let is_saved = |operand: &Operand| {
            operand.as_reg().is_some_and(|operand| saved.save_of(operand.reg).is_some())
        };
        if function[id].is_debug() {
            let lost = function.operands_mut(id).iter_mut().filter(|operand| is_saved(operand));
            lost.for_each(|operand| *operand = Operand::read(Reg::NONE));
        } else if function[id].opcode == Opcode::COPY && function.operands(id).iter().any(is_saved)
        {
            function.remove(id);
        }
    }
    Ok(())
}

/// For a save and a condition, the register that is 1 if the condition held there, and else 0.
#[derive(Default)]
struct Bytes(FxHashMap<(InstrId, i64), VReg>);

impl Bytes {
    fn of(&mut self, function: &mut Function, save: InstrId, condition: i64) -> Operand {
        Operand::read(*self.0.entry((save, condition)).or_insert_with(|| {
            Cursor::before(function, save).compute(SETCCr, class::GR8, &[Operand::Imm(condition)])
        }))
    }
}

fn restore(
    function: &mut Function,
    copy: InstrId,
    save: InstrId,
    bytes: &mut Bytes,
) -> Result<(), Unexpanded> {
    let (mut branches, mut tested) = (Vec::new(), None);
    for (id, reading) in readers(function, copy)? {
        // Adding to a byte that is 0 or 1 carries or overflows just if it is 1.
        let (condition, addend) = match reading {
            Reading::Carry => (cond::B, -1),
            Reading::Overflow => (cond::O, 127),
            Reading::Condition(position, condition) => {
                let byte = bytes.of(function, save, condition);
                function.operands_mut(id)[position] = Operand::Imm(cond::NE.into());
                if function.descriptor(id).flags().contains(OpcodeFlags::TERMINATOR) {
                    branches.push((id, position, byte));
                } else if tested.replace(byte) != Some(byte) {
                    Cursor::before(function, id).add(TEST8rr, &[byte, byte]);
                }
                continue;
            }
        };
        let (byte, sum) =
            (bytes.of(function, save, condition.into()), function.vregs.create(class::GR8));
        Cursor::before(function, id).add(ADD8ri, &[Operand::def(sum), byte, Operand::Imm(addend)]);
    }

    // Nothing can stand between two branches, so one instruction has to serve both.
    match branches[..] {
        [] => {}
        [(only, _, byte)] => _ = Cursor::before(function, only).add(TEST8rr, &[byte, byte]),
        [(first, position, low), (_, _, high)] => {
            function.operands_mut(first)[position] = Operand::Imm(cond::B.into());
            let shifted = Operand::def(function.vregs.create(class::GR8));
            let mut at = Cursor::before(function, first);
            let doubled = at.compute(ADD8rr, class::GR8, &[high, high]);
            let both = at.compute(OR8rr, class::GR8, &[Operand::read(doubled), low]);
            at.add(SHR8ri, &[shifted, Operand::read(both), Operand::Imm(1)]);
        }
        [_, _, (third, ..), ..] => {
            let why = "is the third branch on flags that were saved, and two are the most";
            return Err(Unexpanded::new(function, third, UnexpandedKind::Unsupported(why)));
        }
    }
    Ok(())
}

/// The instructions that read the flags which `copy` restores.
fn readers(function: &Function, copy: InstrId) -> Result<Vec<(InstrId, Reading)>, Unexpanded> {
    let mut found = Vec::new();
    for id in std::iter::successors(function[copy].next(), |&id| function[id].next()) {
        let effects = function.effects(id);
        let writes = effects.has_def_of(EFLAGS);
        if effects.has_use_of(EFLAGS) {
            let why = "reads flags that were saved, and more of them than one condition";
            let reading = reading_of(function, id, writes);
            found.push((
                id,
                reading.ok_or_else(|| {
                    Unexpanded::new(function, id, UnexpandedKind::Unsupported(why))
                })?,
            ));
        }
        if writes {
            return Ok(found);
        }
    }
    let successors = function[copy].block().into_iter().flat_map(|it| &function[it].successors);
    let mut live_ins = successors.flat_map(|edge| &function[edge.block].live_ins);
    match live_ins.any(|live_in| live_in.reg == EFLAGS) {
        true => Err(Unexpanded::new(
            function,
            copy,
            UnexpandedKind::Unsupported("restores flags for another block: restore them there"),
        )),
        false => Ok(found),
    }
}

fn reading_of(function: &Function, id: InstrId, writes_flags: bool) -> Option<Reading> {
    // Opcodes are numbered in the order of their names, so the forms of one mnemonic lie together.
    let opcode = function[id].opcode;
    let is_in = |runs: &[(Opcode, Opcode)]| {
        runs.iter().any(|run| (run.0.index()..=run.1.index()).contains(&opcode.index()))
    };
    let carry = [
        (ADC16i16, ADCX64rr_ND),
        (SBB16i16, SBB8rr_REV),
        (SETB_C32r, SETB_C64r),
        (RCL16m1, RCL8ri_ND),
        (RCR16m1, RCR8ri_ND),
        (CMC, CMC),
    ];
    match () {
        () if is_in(&carry) => Some(Reading::Carry),
        () if is_in(&[(ADOX32rm, ADOX64rr_ND)]) => Some(Reading::Overflow),
        () if writes_flags && !is_in(&[(CCMP16mi, CCMP8rr_REV), (CTEST16mi, CTEST8rr)]) => None,
        _ => {
            let last = function.descriptor(id).operands().len().checked_sub(1)?;
            let is_described = function.descriptor(id).implicit_uses().contains(&EFLAGS);
            let condition = function.operands(id)[last].as_imm().filter(|_| is_described)?;
            Some(Reading::Condition(last, condition))
        }
    }
}
