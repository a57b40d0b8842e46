//! Drops comparisons, results and extensions that their neighbours make needless, and breaks false
//! dependences.

use dagmir_mir::machine::Opcode;
use dagmir_mir::{Function, InstrId, Operand, RegFlags};
use dagmir_passes::{Cursor, drop_repeated_compare, instrs_before};
use smallvec::SmallVec;

use super::super::*;

pub(super) fn improve(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    match at.function()[id].opcode {
        TEST8rr | TEST16rr | TEST32rr | TEST64rr => {
            reuse_flags(at.function(), id).or_else(|| drop_repeated(at.function(), id))
        }
        CMP32rr | CMP64rr | CMP32ri | CMP64ri32 | CMP8rr | CMP8ri | UCOMISSrr | UCOMISDrr => {
            drop_repeated(at.function(), id)
        }
        MOV32rr => drop_extension(at.function(), id),
        CVTSI2SSrr | CVTSI2SDrr | CVTSI642SSrr | CVTSI642SDrr | CVTSS2SDrr | CVTSD2SSrr
        | SQRTSSr | SQRTSDr | ROUNDSSri | ROUNDSDri => break_dependence(at, id),
        opcode => drop_result(at, id, without_result(opcode)?),
    }
}

#[rustfmt::skip]
fn without_result(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        SUB8rr => CMP8rr, SUB16rr => CMP16rr, SUB32rr => CMP32rr, SUB64rr => CMP64rr,
        SUB8ri => CMP8ri, SUB16ri => CMP16ri, SUB32ri => CMP32ri, SUB64ri32 => CMP64ri32,
        SUB8rm => CMP8rm, SUB16rm => CMP16rm, SUB32rm => CMP32rm, SUB64rm => CMP64rm,
        _ => return None,
    })
}

/// An instruction that writes only the first lane would wait for whatever wrote its register last.
fn break_dependence(at: &mut Cursor<'_>, id: InstrId) -> Option<()> {
    let &[Operand::Reg(def), Operand::Reg(source), ..] = at.function().operands(id) else {
        return None;
    };
    let any = Operand::reg(def.reg, RegFlags::UNDEF);
    (def.reg != source.reg).then(|| _ = at.add(XORPSrr, &[Operand::def(def.reg), any, any]))
}

fn previous(function: &Function, id: InstrId) -> Option<InstrId> {
    instrs_before(function, id).next()
}

fn drop_repeated(function: &mut Function, id: InstrId) -> Option<()> {
    drop_repeated_compare(function, id, EFLAGS)
}

/// A subtraction whose result is dead only compares, and needs no copy of its first input.
fn drop_result(at: &mut Cursor<'_>, id: InstrId, compare: Opcode) -> Option<()> {
    let function = at.function();
    let count = function.descriptor(id).operands().len();
    let (def, rest) = function.operands(id).split_first()?;
    let def = def.as_reg().filter(|def| def.flags.contains(RegFlags::DEAD))?.reg.phys()?;
    // More operands than the flags speak of a wider register.
    let mut inputs = SmallVec::<[Operand; 6]>::from_slice(rest.get(..count - 1)?);
    if rest.len() != count {
        return None;
    }
    let is_clear_of = |reg| {
        let mut others = inputs[1..].iter().filter_map(|it| it.as_reg()?.reg.phys());
        others.all(|other| !machine().overlaps(reg, other))
    };
    if let Some(copy) = previous(function, id).filter(|&id| function[id].opcode == Opcode::COPY)
        && let &[Operand::Reg(to), source @ Operand::Reg(from)] = function.operands(copy)
        && let Some(from) = from.reg.phys()
        && to.reg == def.into()
        && is_clear_of(def)
        && function.subtarget().slot_class(machine().descriptor(compare).operands()[0]).is_some_and(
            |class| {
                machine().class_contains(class, from)
                    && !machine().class_contains(class::GR8_ABCD_H, from)
            },
        )
    {
        inputs[0] = source;
        function.forget_debug_reads(copy, def);
        function.remove(copy);
    }
    function.forget_debug_reads(id, def);
    at.replace(id, compare, &inputs);
    Some(())
}

/// A test of a result is needless if the instruction that made it has set the flags that are read.
fn reuse_flags(function: &mut Function, test: InstrId) -> Option<()> {
    let &[Operand::Reg(left), Operand::Reg(right), _] = function.operands(test) else {
        return None;
    };
    let maker = previous(function, test)?;
    let result = function.operands(maker).first()?.as_reg()?;
    if left.reg != right.reg || result.reg != left.reg || !result.is_def() {
        return None;
    }
    #[rustfmt::skip]
    let is_alike = match function[maker].opcode {
        AND8rr | AND16rr | AND32rr | AND64rr | AND8ri | AND16ri | AND32ri | AND64ri32
        | OR8rr | OR16rr | OR32rr | OR64rr | XOR8rr | XOR16rr | XOR32rr | XOR64rr
        | AND32rm | AND64rm | OR32rm | OR64rm | XOR32rm | XOR64rm => true,
        ADD32rr | ADD64rr | ADD32ri | ADD64ri32 | ADD32rm | ADD64rm
        | SUB32rr | SUB64rr | SUB32ri | SUB64ri32 | SUB32rm | SUB64rm
        | INC32r | INC64r | DEC32r | DEC64r | NEG32r | NEG64r => only_zero_or_sign_is_read(function, test),
        _ => false,
    };
    if !is_alike {
        return None;
    }
    let mut operands = function.operands_mut(maker).iter_mut().filter_map(Operand::as_reg_mut);
    operands.find(|it| it.reg == EFLAGS.into() && it.is_def())?.flags -= RegFlags::DEAD;
    function.remove(test);
    Some(())
}

/// Whether the flags go only to branches on zero or on the sign.
fn only_zero_or_sign_is_read(function: &Function, test: InstrId) -> bool {
    let later = std::iter::successors(function[test].next(), |&id| function[id].next());
    let is_harmless = |id: InstrId| match (function[id].opcode, function.operands(id)) {
        (JCC_1, &[_, Operand::Imm(code), ..]) => {
            [cond::E, cond::NE, cond::S, cond::NS].map(i64::from).contains(&code)
        }
        (opcode, _) => {
            matches!(opcode, JMP_1 | MOV32rr | MOV64rr | MOVAPSrr) || function[id].is_debug()
        }
    };
    let successors =
        function[test].block().into_iter().flat_map(|block| &function[block].successors);
    let mut live_outs = successors.flat_map(|edge| &function[edge.block].live_ins);
    { later }.all(is_harmless) && live_outs.all(|it| it.reg != EFLAGS)
}

/// A move of a word to its own register only clears the upper half, as making the word has done.
fn drop_extension(function: &mut Function, id: InstrId) -> Option<()> {
    let &[Operand::Reg(to), Operand::Reg(from), whole] = function.operands(id) else { return None };
    let maker = previous(function, id).filter(|_| to.reg == from.reg)?;
    let made = function.operands(maker).first()?.as_reg().filter(|it| it.is_def())?;
    #[rustfmt::skip]
    let clears = matches!(
        function[maker].opcode,
        MOV32rm | MOV32ri | MOVZX32rr8 | MOVZX32rm8 | MOVZX32rr16 | MOVZX32rm16 | LEA64_32r
            | AND32ri | AND32rr | AND32rm | OR32ri | OR32rr | XOR32ri | XOR32rr | NOT32r | NEG32r
            | ADD32ri | ADD32rr | SUB32ri | SUB32rr | INC32r | DEC32r | IMUL32rr | IMUL32rri
            | SHL32ri | SHR32ri | SAR32ri | CMOV32rr
    );
    if clears && made.reg == to.reg && whole.as_reg()?.is_def() {
        let mut operands = SmallVec::<[Operand; 10]>::from_slice(function.operands(maker));
        operands.push(whole);
        function.set_operands(maker, &operands);
        function.remove(id);
    }
    Some(())
}
