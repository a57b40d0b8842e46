//! The set of generic operations, and the types that each is for.

use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;

use crate::HasRule;

/// Whether the target has this operation, given that registers hold all its types. `ty` is the first
/// of those, and `last` the last of the others.
#[inline]
pub(crate) fn is_native(opcode: G, ty: Type, last: Option<Type>, has_rule: HasRule<'_>) -> bool {
    // That there is a rule for `ty` says nothing of an unusual second type.
    match opcode {
        _ if is_basic(opcode, ty, last) => true,
        G::G_ICMP | G::G_SHL | G::G_LSHR | G::G_ASHR | G::G_PTR_ADD | G::G_BITCAST => false,
        G::G_CTPOP
        | G::G_CTLZ
        | G::G_CTLZ_ZERO_UNDEF
        | G::G_CTTZ
        | G::G_CTTZ_ZERO_UNDEF
        | G::G_ROTL
        | G::G_ROTR
        | G::G_PTRMASK => last == Some(ty) && has_rule(opcode, ty),
        _ => has_rule(opcode, ty),
    }
}

/// Whether every target has it.
#[inline]
fn is_basic(opcode: G, ty: Type, last: Option<Type>) -> bool {
    let has_no_flag = ty != Type::I1 && last != Some(Type::I1);
    match opcode {
        G::G_ADD
        | G::G_SUB
        | G::G_MUL
        | G::G_SDIV
        | G::G_UDIV
        | G::G_SREM
        | G::G_UREM
        | G::G_SHL
        | G::G_LSHR
        | G::G_ASHR
        | G::G_LOAD
        | G::G_STORE
        | G::G_FPTOSI
        | G::G_FPTOUI => has_no_flag,
        G::G_ICMP => last != Some(Type::I1),
        G::G_PTR_ADD => last == Some(Type::I64),
        G::G_SMULH | G::G_UMULH => ty == Type::I64,
        G::G_BITCAST => last != Some(ty),
        G::G_CONSTANT
        | G::G_FCONSTANT
        | G::G_IMPLICIT_DEF
        | G::G_FREEZE
        | G::G_AND
        | G::G_OR
        | G::G_XOR
        | G::G_FADD
        | G::G_FSUB
        | G::G_FMUL
        | G::G_FDIV
        | G::G_FNEG
        | G::G_FABS
        | G::G_FSQRT
        | G::G_TRUNC
        | G::G_SEXT
        | G::G_ZEXT
        | G::G_ANYEXT
        | G::G_FPEXT
        | G::G_FPTRUNC
        | G::G_SITOFP
        | G::G_UITOFP
        | G::G_PTRTOINT
        | G::G_INTTOPTR
        | G::G_FCMP
        | G::G_SELECT
        | G::G_BRCOND
        | G::G_BRINDIRECT
        | G::G_FRAME_INDEX
        | G::G_GLOBAL_VALUE
        | G::G_SEXTLOAD
        | G::G_ZEXTLOAD => true,
        _ => false,
    }
}

/// What a type has to be, lane by lane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    Integer,
    Float,
    Either,
}

impl Domain {
    pub(super) fn admits(self, ty: Type) -> bool {
        let lane = ty.element();
        !ty.is_scalable()
            && (lane.is_integer() && self != Domain::Float
                || lane.is_float() && self != Domain::Integer)
    }
}

/// For an operation that works on each lane by itself, the domains of its first and second type.
pub(super) fn domains(opcode: G) -> Option<[Domain; 2]> {
    use Domain::*;
    Some(match opcode {
        G::G_ADD
        | G::G_SUB
        | G::G_MUL
        | G::G_SDIV
        | G::G_UDIV
        | G::G_SREM
        | G::G_UREM
        | G::G_AND
        | G::G_OR
        | G::G_XOR
        | G::G_SHL
        | G::G_LSHR
        | G::G_ASHR
        | G::G_ROTL
        | G::G_ROTR
        | G::G_FSHL
        | G::G_FSHR
        | G::G_SMULH
        | G::G_UMULH
        | G::G_SMIN
        | G::G_SMAX
        | G::G_UMIN
        | G::G_UMAX
        | G::G_ABS
        | G::G_CTPOP
        | G::G_CTLZ
        | G::G_CTLZ_ZERO_UNDEF
        | G::G_CTTZ
        | G::G_CTTZ_ZERO_UNDEF
        | G::G_BSWAP
        | G::G_BITREVERSE
        | G::G_UADDO
        | G::G_SADDO
        | G::G_USUBO
        | G::G_SSUBO
        | G::G_UMULO
        | G::G_SMULO
        | G::G_UADDSAT
        | G::G_SADDSAT
        | G::G_USUBSAT
        | G::G_SSUBSAT
        | G::G_USHLSAT
        | G::G_SSHLSAT
        | G::G_SCMP
        | G::G_UCMP
        | G::G_ICMP
        | G::G_TRUNC
        | G::G_SEXT
        | G::G_ZEXT
        | G::G_ANYEXT
        | G::G_PTRTOINT
        | G::G_INTTOPTR
        | G::G_PTR_ADD
        | G::G_PTRMASK => [Integer, Integer],
        G::G_FADD
        | G::G_FSUB
        | G::G_FMUL
        | G::G_FDIV
        | G::G_FNEG
        | G::G_FABS
        | G::G_FMAD
        | G::G_FCOPYSIGN
        | G::G_FCANONICALIZE
        | G::G_FMINNUM
        | G::G_FMAXNUM
        | G::G_FMINIMUM
        | G::G_FMAXIMUM
        | G::G_FMINIMUMNUM
        | G::G_FMAXIMUMNUM
        | G::G_FPEXT
        | G::G_FPTRUNC
        | G::G_FMODF
        | G::G_FSINCOS => [Float, Float],
        G::G_FPOWI | G::G_FLDEXP | G::G_FFREXP | G::G_SITOFP | G::G_UITOFP => [Float, Integer],
        G::G_FCMP
        | G::G_IS_FPCLASS
        | G::G_FPTOSI
        | G::G_FPTOUI
        | G::G_FPTOSI_SAT
        | G::G_FPTOUI_SAT
        | G::G_LROUND
        | G::G_LLROUND
        | G::G_INTRINSIC_LRINT
        | G::G_INTRINSIC_LLRINT => [Integer, Float],
        G::G_SELECT | G::G_FREEZE | G::G_IMPLICIT_DEF => [Either, Integer],
        _ => library_name(opcode).map(|_| [Float, Float])?,
    })
}

/// The function of C's library for `double` whose operands and result are those of an operation.
pub(super) fn library_name(opcode: G) -> Option<&'static str> {
    Some(match opcode {
        G::G_FSQRT => "sqrt",
        G::G_FMA => "fma",
        G::G_FREM => "fmod",
        G::G_FFLOOR => "floor",
        G::G_FCEIL => "ceil",
        G::G_INTRINSIC_TRUNC => "trunc",
        G::G_INTRINSIC_ROUND => "round",
        G::G_INTRINSIC_ROUNDEVEN => "roundeven",
        G::G_FRINT => "rint",
        G::G_FNEARBYINT => "nearbyint",
        G::G_FPOW => "pow",
        G::G_FEXP => "exp",
        G::G_FEXP2 => "exp2",
        G::G_FEXP10 => "exp10",
        G::G_FLOG => "log",
        G::G_FLOG2 => "log2",
        G::G_FLOG10 => "log10",
        G::G_FSIN => "sin",
        G::G_FCOS => "cos",
        G::G_FTAN => "tan",
        G::G_FASIN => "asin",
        G::G_FACOS => "acos",
        G::G_FATAN => "atan",
        G::G_FATAN2 => "atan2",
        G::G_FSINH => "sinh",
        G::G_FCOSH => "cosh",
        G::G_FTANH => "tanh",
        _ => return None,
    })
}
