//! Instructions that compute.

use dagmir_core::{FloatPredicate, IntPredicate, Type};
use dagmir_mir::InstrFlags;
use dagmir_mir::machine::Opcode as G;

use super::{Held, Outcome, Reader, Values};
use crate::types::Ty;

/// The opcode of an instruction with two operands, and whether those are floating-point.
pub(super) fn binary_opcode(word: &str) -> Option<(G, bool)> {
    let opcode = match word {
        "add" => G::G_ADD,
        "sub" => G::G_SUB,
        "mul" => G::G_MUL,
        "and" => G::G_AND,
        "or" => G::G_OR,
        "xor" => G::G_XOR,
        "shl" => G::G_SHL,
        "lshr" => G::G_LSHR,
        "ashr" => G::G_ASHR,
        "udiv" => G::G_UDIV,
        "sdiv" => G::G_SDIV,
        "urem" => G::G_UREM,
        "srem" => G::G_SREM,
        "fadd" => G::G_FADD,
        "fsub" => G::G_FSUB,
        "fmul" => G::G_FMUL,
        "fdiv" => G::G_FDIV,
        "frem" => G::G_FREM,
        _ => return None,
    };
    Some((opcode, word.starts_with('f')))
}

pub(super) fn cast_opcode(word: &str) -> Option<G> {
    Some(match word {
        "trunc" => G::G_TRUNC,
        "zext" => G::G_ZEXT,
        "sext" => G::G_SEXT,
        "ptrtoint" | "ptrtoaddr" => G::G_PTRTOINT,
        "inttoptr" => G::G_INTTOPTR,
        "bitcast" => G::G_BITCAST,
        "fpext" => G::G_FPEXT,
        "fptrunc" => G::G_FPTRUNC,
        "sitofp" => G::G_SITOFP,
        "uitofp" => G::G_UITOFP,
        "fptosi" => G::G_FPTOSI,
        "fptoui" => G::G_FPTOUI,
        _ => return None,
    })
}

#[inline]
pub(super) fn is_integer(ty: Ty) -> bool {
    matches!(ty, Ty::Number(value) if value.is_integer() || value.element().is_integer())
}

fn is_float(ty: Ty) -> bool {
    matches!(ty, Ty::Number(value) if value.element().is_float())
}

impl Reader<'_, '_, '_> {
    /// Reads what may be assumed about an instruction. Those of fast math are passed over, so that a
    /// program computes the same on every target.
    pub(super) fn flags(&mut self) -> InstrFlags {
        let mut flags = InstrFlags::empty();
        loop {
            let lex = &mut self.p.lex;
            // The first letters tell most of them from what follows, which is a type or a predicate.
            flags |= match lex.rest() {
                [b'i', b'n', ..] if lex.eat_word("inbounds") => InstrFlags::empty(),
                [b'n', ..] if lex.eat_word("nuw") => InstrFlags::NO_UNSIGNED_WRAP,
                [b'n', ..] if lex.eat_word("nsw") => InstrFlags::NO_SIGNED_WRAP,
                [b'n', ..] if lex.eat_word("nneg") => InstrFlags::NON_NEGATIVE,
                [b'e', b'x', ..] if lex.eat_word("exact") => InstrFlags::EXACT,
                [b'd', b'i', ..] if lex.eat_word("disjoint") => InstrFlags::DISJOINT,
                [b'a' | b'c' | b'r', ..]
                | [b'f' | b's', b'a', ..]
                | [b'n', b'i' | b'n' | b's' | b'u', ..]
                    if let word @ ("nusw" | "samesign" | "fast" | "nnan" | "ninf" | "nsz"
                    | "arcp" | "contract" | "afn" | "reassoc") = lex.peek_word() =>
                {
                    lex.pass(word);
                    InstrFlags::empty()
                }
                _ => return flags,
            };
        }
    }

    pub(super) fn binary(&mut self, opcode: G, wants_float: bool) -> Outcome {
        let (flags, (ty, value, a)) = (self.flags(), self.typed_value()?);
        self.p.lex.expect(b',')?;
        let b = self.value(ty, value)?;
        if !(if wants_float { is_float(ty) } else { is_integer(ty) }) {
            return Err(self.unsuitable(ty));
        }
        Ok((ty, Held::Value(self.f.op_with_flags(opcode, flags, value, (a, b)))))
    }

    pub(super) fn negate(&mut self) -> Outcome {
        self.flags();
        let (ty, value, a) = self.typed_value()?;
        if is_float(ty) {
            Ok((ty, Held::Value(self.f.op(G::G_FNEG, value, a))))
        } else {
            Err(self.unsuitable(ty))
        }
    }

    pub(super) fn compare(&mut self, opcode: G) -> Outcome {
        self.flags();
        let word = self.p.lex.peek_word();
        let predicate = match opcode {
            G::G_ICMP => IntPredicate::from_word(word).map(dagmir_dag::Input::from),
            _ => FloatPredicate::from_word(word).map(dagmir_dag::Input::from),
        };
        let predicate = predicate.ok_or_else(|| self.p.lex.unexpected("a predicate"))?;
        self.p.lex.pass(word);
        let (ty, value, a) = self.typed_value()?;
        self.p.lex.expect(b',')?;
        let (b, result) = (self.value(ty, value)?, value.with_element(Type::I1));
        if is_float(ty) != (opcode == G::G_FCMP) {
            return Err(self.unsuitable(ty));
        }
        Ok((Ty::Number(result), Held::Value(self.f.op(opcode, result, (predicate, a, b)))))
    }

    pub(super) fn cast(&mut self, opcode: G) -> Outcome {
        let (flags, (from, old, x)) = (self.flags(), self.typed_value()?);
        self.p.lex.expect_word("to")?;
        let (to, new) = self.value_type()?;
        let (is_pointer, grows) = (|ty| matches!(ty, Ty::Pointer(_)), old.bits().cmp(&new.bits()));
        let has_same_lanes = old.with_element(Type::I1) == new.with_element(Type::I1);
        let is_sound = match opcode {
            G::G_BITCAST => grows.is_eq() && is_pointer(from) == is_pointer(to),
            _ if !has_same_lanes => false,
            G::G_TRUNC => is_integer(from) && is_integer(to) && grows.is_gt(),
            G::G_ZEXT | G::G_SEXT => is_integer(from) && is_integer(to) && grows.is_lt(),
            G::G_PTRTOINT => is_pointer(from) && is_integer(to),
            G::G_INTTOPTR => is_integer(from) && is_pointer(to),
            G::G_FPEXT => is_float(from) && is_float(to) && grows.is_lt(),
            G::G_FPTRUNC => is_float(from) && is_float(to) && grows.is_gt(),
            G::G_SITOFP | G::G_UITOFP => is_integer(from) && is_float(to),
            _ => is_float(from) && is_integer(to),
        };
        let value = match opcode {
            _ if !is_sound => {
                let [from, to] = [from, to].map(|ty| self.p.types.spelling(ty));
                return Err(self.invalid(format!("this cast cannot make {to} of {from}")));
            }
            _ if old == new => x,
            G::G_PTRTOINT | G::G_INTTOPTR => self.resize(G::G_ZEXT, x, old, new),
            _ => self.f.op_with_flags(opcode, flags, new, x),
        };
        Ok((to, Held::Value(value)))
    }

    pub(super) fn select(&mut self) -> Outcome {
        self.flags();
        let (condition_type, flags, condition) = self.typed_value()?;
        self.p.lex.expect(b',')?;
        let (ty, then, is_or) = self.choice("true")?;
        self.p.lex.expect(b',')?;
        let (start, (other, otherwise, is_and)) = (self.p.lex.offset(), self.choice("false")?);
        if !self.p.types.agree(ty, other) {
            return Err(self.p.mistyped(start, other, ty));
        }
        if flags != Type::I1 && Some(flags) != ty.value().map(|value| value.with_element(Type::I1))
        {
            return Err(self.unsuitable(condition_type));
        }
        // IR writes these as selects only to keep poison out, which machines do not have.
        let choose = |(a, b)| match (is_or, is_and) {
            (true, _) => self.f.op(G::G_OR, Type::I1, (condition, b)),
            (_, true) => self.f.op(G::G_AND, Type::I1, (condition, a)),
            _ => self.f.op(G::G_SELECT, self.f.type_of(a), (condition, a, b)),
        };
        let values: Values = then.into_iter().zip(otherwise).map(choose).collect();
        Ok((ty, self.hold(ty, &values)))
    }

    /// Reads an arm of a `select`, and says whether it is this word.
    fn choice(&mut self, word: &str) -> crate::Result<(Ty, Values, bool)> {
        let (ty, mut values) = (self.p.sized_type()?.0, Values::new());
        let is_word = self.p.lex.peek_word() == word;
        self.values(ty, &mut values).map(|()| (ty, values, is_word))
    }

    pub(super) fn freeze(&mut self) -> Outcome {
        let (ty, values) = self.typed_values()?;
        let frozen: Values =
            values.into_iter().map(|x| self.f.op(G::G_FREEZE, self.f.type_of(x), x)).collect();
        Ok((ty, self.hold(ty, &frozen)))
    }

    #[cold]
    pub(super) fn unsuitable(&self, ty: Ty) -> dagmir_mir::text::ParseError {
        self.invalid(format!("this instruction does not take {}", self.p.types.spelling(ty)))
    }
}
