//! LLVM's intrinsics that belong to no target.

use dagmir_core::Type;
use dagmir_dag::{Abi, Value};
use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{InstrFlags, MemFlags, MemOperand};

use super::call::Argument;
use super::{Held, NOTHING, Outcome, Reader, Values};
use crate::types::Ty;

/// The name of an intrinsic without the types that end it.
fn stem(mut name: &str) -> &str {
    let is_type = |part: &str| {
        matches!(
            part.as_bytes(),
            [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..] | b"bf16" | b"ppcf128"
        )
    };
    while let Some((rest, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = rest;
    }
    name
}

/// The generic opcode that has an intrinsic's operands and results.
fn opcode_of(stem: &str) -> Option<G> {
    Some(match stem {
        "smin" => G::G_SMIN,
        "smax" => G::G_SMAX,
        "umin" => G::G_UMIN,
        "umax" => G::G_UMAX,
        "scmp" => G::G_SCMP,
        "ucmp" => G::G_UCMP,
        "ctpop" => G::G_CTPOP,
        "bswap" => G::G_BSWAP,
        "bitreverse" => G::G_BITREVERSE,
        "fshl" => G::G_FSHL,
        "fshr" => G::G_FSHR,
        "sadd.with.overflow" => G::G_SADDO,
        "uadd.with.overflow" => G::G_UADDO,
        "ssub.with.overflow" => G::G_SSUBO,
        "usub.with.overflow" => G::G_USUBO,
        "smul.with.overflow" => G::G_SMULO,
        "umul.with.overflow" => G::G_UMULO,
        "sadd.sat" => G::G_SADDSAT,
        "uadd.sat" => G::G_UADDSAT,
        "ssub.sat" => G::G_SSUBSAT,
        "usub.sat" => G::G_USUBSAT,
        "sshl.sat" => G::G_SSHLSAT,
        "ushl.sat" => G::G_USHLSAT,
        "ptrmask" => G::G_PTRMASK,
        "fabs" => G::G_FABS,
        "sqrt" => G::G_FSQRT,
        "fma" => G::G_FMA,
        "copysign" => G::G_FCOPYSIGN,
        "canonicalize" => G::G_FCANONICALIZE,
        "floor" => G::G_FFLOOR,
        "ceil" => G::G_FCEIL,
        "trunc" => G::G_INTRINSIC_TRUNC,
        "round" => G::G_INTRINSIC_ROUND,
        "roundeven" => G::G_INTRINSIC_ROUNDEVEN,
        "rint" => G::G_FRINT,
        "nearbyint" => G::G_FNEARBYINT,
        "lround" => G::G_LROUND,
        "llround" => G::G_LLROUND,
        "lrint" => G::G_INTRINSIC_LRINT,
        "llrint" => G::G_INTRINSIC_LLRINT,
        "minnum" => G::G_FMINNUM,
        "maxnum" => G::G_FMAXNUM,
        "minimum" => G::G_FMINIMUM,
        "maximum" => G::G_FMAXIMUM,
        "minimumnum" => G::G_FMINIMUMNUM,
        "maximumnum" => G::G_FMAXIMUMNUM,
        "fptosi.sat" => G::G_FPTOSI_SAT,
        "fptoui.sat" => G::G_FPTOUI_SAT,
        "pow" => G::G_FPOW,
        "powi" => G::G_FPOWI,
        "exp" => G::G_FEXP,
        "exp2" => G::G_FEXP2,
        "exp10" => G::G_FEXP10,
        "log" => G::G_FLOG,
        "log2" => G::G_FLOG2,
        "log10" => G::G_FLOG10,
        "sin" => G::G_FSIN,
        "cos" => G::G_FCOS,
        "tan" => G::G_FTAN,
        "asin" => G::G_FASIN,
        "acos" => G::G_FACOS,
        "atan" => G::G_FATAN,
        "atan2" => G::G_FATAN2,
        "sinh" => G::G_FSINH,
        "cosh" => G::G_FCOSH,
        "tanh" => G::G_FTANH,
        "sincos" => G::G_FSINCOS,
        "ldexp" => G::G_FLDEXP,
        "frexp" => G::G_FFREXP,
        "modf" => G::G_FMODF,
        "vector.reduce.add" => G::G_VECREDUCE_ADD,
        "vector.reduce.mul" => G::G_VECREDUCE_MUL,
        "vector.reduce.and" => G::G_VECREDUCE_AND,
        "vector.reduce.or" => G::G_VECREDUCE_OR,
        "vector.reduce.xor" => G::G_VECREDUCE_XOR,
        "vector.reduce.smin" => G::G_VECREDUCE_SMIN,
        "vector.reduce.smax" => G::G_VECREDUCE_SMAX,
        "vector.reduce.umin" => G::G_VECREDUCE_UMIN,
        "vector.reduce.umax" => G::G_VECREDUCE_UMAX,
        "vector.reduce.fadd" => G::G_VECREDUCE_SEQ_FADD,
        "vector.reduce.fmul" => G::G_VECREDUCE_SEQ_FMUL,
        "vector.reduce.fmin" => G::G_VECREDUCE_FMIN,
        "vector.reduce.fmax" => G::G_VECREDUCE_FMAX,
        "vector.reduce.fminimum" => G::G_VECREDUCE_FMINIMUM,
        "vector.reduce.fmaximum" => G::G_VECREDUCE_FMAXIMUM,
        "stacksave" => G::G_STACKSAVE,
        "stackrestore" => G::G_STACKRESTORE,
        "va_start" => G::G_VASTART,
        "trap" => G::G_TRAP,
        "debugtrap" => G::G_DEBUGTRAP,
        _ => return None,
    })
}

/// Whether an intrinsic only tells the optimiser or a debugger something.
fn is_note(stem: &str) -> bool {
    stem.starts_with("dbg.")
        || matches!(
            stem,
            "assume"
                | "donothing"
                | "sideeffect"
                | "experimental.noalias.scope.decl"
                | "va_end"
                | "invariant.end"
                | "var.annotation"
                | "prefetch"
                | "fake.use"
                | "pseudoprobe"
        )
}

impl Reader<'_, '_, '_> {
    /// `name` is what follows `llvm.`.
    pub(super) fn intrinsic(&mut self, name: &str, ty: Ty) -> Outcome {
        let (f, stem) = (self.f, stem(name));
        if is_note(stem) && ty == Ty::Void {
            stem.strip_prefix("dbg.").into_iter().for_each(|kind| self.debug_record(kind));
            // Their arguments may be metadata, and a promise may have a bundle.
            self.p.lex.skip_brackets()?;
            self.p.function_attributes(false)?;
            return if self.p.lex.peek() == b'[' {
                self.p.lex.skip_brackets().map(|()| NOTHING)
            } else {
                Ok(NOTHING)
            };
        }
        if stem == "eh.typeid.for" {
            return self.type_id();
        }
        let refusal =
            |reader: &Self| reader.unsupported(format_args!("the intrinsic `llvm.{name}`"));
        // These have arguments that are no values.
        if stem.starts_with("experimental.") && stem != "experimental.cttz.elts"
            || stem.ends_with("_register")
        {
            return Err(refusal(self));
        }
        let is_pause = matches!(stem, "x86.sse2.pause" | "riscv.pause" | "aarch64.hint");
        if !is_pause && ["x86.", "aarch64.", "riscv."].iter().any(|target| stem.starts_with(target))
        {
            return self.refuse_if_reachable(refusal(self), ty);
        }
        let arguments = self.plain_arguments()?;
        let values: Values = arguments.iter().map(|argument| argument.value).collect();
        let result = match (stem, &*arguments, ty.value()) {
            ("lifetime.start" | "lifetime.end", &[.., object], None) => {
                if let Some(name) = object.name
                    && let Held::Slot(slot) = self.local(name, Ty::POINTER, self.start)?
                {
                    f.node(
                        if stem == "lifetime.start" { G::LIFETIME_START } else { G::LIFETIME_END },
                        slot,
                    )
                    .add();
                }
                None
            }
            (
                "memcpy" | "memcpy.inline" | "memmove" | "memset",
                &[to, from, size, volatile],
                None,
            ) => {
                self.copy_or_fill(stem, [to, from, size], volatile.number() != Some(0));
                None
            }
            ("memset.inline", &[to, byte, size, volatile], None) => {
                let size =
                    size.number().filter(|&size| size <= 1 << 20).ok_or_else(|| refusal(self))?;
                self.fill_inline(to.value, byte.value, size, volatile.number() != Some(0));
                None
            }
            ("va_copy", [_, _], None) => {
                f.abi(Abi::VaCopy, None, &*values);
                None
            }
            // The hints for spin loops, which a processor too may take as no instruction.
            // AArch64's hint 1 is `yield`.
            (_, hint, None) if is_pause && hint.iter().all(|it| it.number() == Some(1)) => {
                f.node(G::MEMBARRIER, ()).add();
                None
            }
            ("ubsantrap", [_], None) => {
                f.node(G::G_TRAP, ()).add();
                None
            }
            (_, &[x, ..], Some(value))
                if let Some(result) = self.with_first(stem, x, &arguments[1..], ty, value) =>
            {
                Some(result)
            }
            _ => {
                let opcode = opcode_of(stem).ok_or_else(|| refusal(self))?;
                let is_rotation = matches!(opcode, G::G_FSHL | G::G_FSHR)
                    && values.len() == 3
                    && values[0] == values[1];
                let node = match opcode {
                    G::G_FSHL if is_rotation => f.node(G::G_ROTL, &values[1..]),
                    G::G_FSHR if is_rotation => f.node(G::G_ROTR, &values[1..]),
                    _ => f.node(opcode, &*values),
                };
                return match *self.leaves(ty)? {
                    [] => {
                        node.add();
                        Ok(NOTHING)
                    }
                    [(_, only)] => Ok((ty, self.hold(ty, &[node.result(only)]))),
                    [(_, first), (_, second)] => {
                        Ok((ty, self.hold(ty, &node.results([first, second]))))
                    }
                    _ => Err(self.unsuitable(ty)),
                };
            }
        };
        Ok(result.map_or(NOTHING, |value| (ty, Held::Value(value))))
    }

    /// The intrinsics that have one result, and whose operands are not just an opcode's.
    fn with_first(
        &self,
        stem: &str,
        x: Argument<'_>,
        others: &[Argument<'_>],
        ty: Ty,
        value: Type,
    ) -> Option<Value> {
        let (f, flag) = (self.f, others.first().and_then(|it| it.number()));
        Some(match (stem, others) {
            ("abs", [_]) => f.op(G::G_ABS, value, x.value),
            ("ctlz", [_]) => {
                f.op(if flag? == 0 { G::G_CTLZ } else { G::G_CTLZ_ZERO_UNDEF }, value, x.value)
            }
            ("cttz", [_]) => {
                f.op(if flag? == 0 { G::G_CTTZ } else { G::G_CTTZ_ZERO_UNDEF }, value, x.value)
            }
            ("experimental.cttz.elts", [_]) if f.type_of(x.value).element() == Type::I1 => {
                let lanes = i64::from(f.type_of(x.value).lanes());
                (0..lanes).rev().fold(self.int(value, lanes), |later, lane| {
                    let index = self.int(Type::I64, lane);
                    let is_set = f.op(G::G_EXTRACT_VECTOR_ELT, Type::I1, (x.value, index));
                    f.op(G::G_SELECT, value, (is_set, self.int(value, lane), later))
                })
            }
            ("fmuladd", [y, z]) => f
                .node(G::G_FMAD, (x.value, y.value, z.value))
                .flags(InstrFlags::CONTRACT)
                .result(value),
            ("is.fpclass", [_]) => f.op(G::G_IS_FPCLASS, value, (x.value, flag?)),
            ("is.constant", []) if value == Type::I1 => {
                self.int(value, x.number().is_some().into())
            }
            // The size is unknown, which is said as the least or the most.
            ("objectsize", [_, ..]) if value.is_integer() => {
                self.int(value, if flag? == 0 { -1 } else { 0 })
            }
            ("invariant.start", [_]) => self.int(value, 0),
            ("frameaddress", []) if x.number()? == 0 => f.abi(Abi::FrameAddress, Some(value), ()),
            ("returnaddress", []) if x.number()? == 0 => f.abi(Abi::ReturnAddress, Some(value), ()),
            ("load.relative", [offset]) => {
                let offset = self.resize(G::G_SEXT, offset.value, offset.ty.value()?, Type::I64);
                let distance =
                    f.op(G::G_LOAD, Type::I32, f.op(G::G_PTR_ADD, Type::I64, (x.value, offset)));
                f.op(G::G_PTR_ADD, value, (x.value, f.op(G::G_SEXT, Type::I64, distance)))
            }
            (
                "expect"
                | "expect.with.probability"
                | "threadlocal.address"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "annotation"
                | "ptr.annotation"
                | "arithmetic.fence",
                _,
            ) if x.ty == ty => x.value,
            _ => return None,
        })
    }

    /// Fills memory in pieces so small that none is left to the C library.
    fn fill_inline(&self, to: Value, byte: Value, size: i64, is_volatile: bool) {
        let mut access = MemOperand { flags: MemFlags::STORE, ..MemOperand::default() };
        access.flags.set(MemFlags::VOLATILE, is_volatile);
        for start in (0..size).step_by(8) {
            let length = self.int(Type::I64, (size - start).min(8));
            self.f
                .node(G::G_MEMSET, (self.offset(to, start), byte, length, 0))
                .memory(access)
                .add();
        }
    }

    fn copy_or_fill(&self, stem: &str, [to, from, size]: [Argument<'_>; 3], is_volatile: bool) {
        let access = |mut flags: MemFlags, of: Argument<'_>| {
            flags.set(MemFlags::VOLATILE, is_volatile);
            MemOperand { flags, align: Some(of.alignment.unwrap_or(1)), ..MemOperand::default() }
        };
        let (values, is_fill) = ([to, from, size].map(|it| it.value), stem.starts_with("memset"));
        let node = match stem {
            "memcpy.inline" => self.f.node(G::G_MEMCPY_INLINE, values),
            "memcpy" => self.f.node(G::G_MEMCPY, (values, 0)),
            "memmove" => self.f.node(G::G_MEMMOVE, (values, 0)),
            _ => self.f.node(G::G_MEMSET, (values, 0)),
        };
        let node = node.memory(access(MemFlags::STORE, to));
        if is_fill { node } else { node.memory(access(MemFlags::LOAD, from)) }.add();
    }
}
