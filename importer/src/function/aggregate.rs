//! Instructions on the members of aggregates and vectors.

use std::ops::Range;

use dagmir_core::Type;
use dagmir_dag::Value;
use dagmir_mir::machine::Opcode as G;

use super::{Held, Outcome, Reader, Values};
use crate::Result;
use crate::constant::{Const, lanes};
use crate::types::{Shape, Ty};

impl Reader<'_, '_, '_> {
    /// Reads indices, and gives the type of the member that they pick and its place among the values.
    fn member(&mut self, mut ty: Ty) -> Result<(Ty, Range<usize>)> {
        self.p.lex.expect(b',')?;
        let mut first = 0;
        loop {
            let (start, index) = (self.p.lex.offset(), self.p.lex.number::<u64>("an index")?);
            let types = &self.p.types;
            let count = |ty: Ty| types.layout(ty).map_or(0, |it| it.leaves as usize);
            let member = types.member(ty, index).filter(|_| Some(index) < types.length(ty));
            let (member, _) =
                member.ok_or_else(|| self.p.lex.error_from(start, "there is no such member"))?;
            first += match types.get(ty).map(|it| &it.shape) {
                Some(Shape::Structure { fields, .. }) => {
                    fields[..index as usize].iter().copied().map(count).sum()
                }
                _ => index as usize * count(member),
            };
            ty = member;
            if !self.p.lex.eat_comma() {
                return Ok((ty, first..first + count(ty)));
            }
        }
    }

    pub(super) fn extract_value(&mut self) -> Outcome {
        let (whole, values) = self.typed_values()?;
        let (ty, range) = self.member(whole)?;
        Ok((ty, self.hold(ty, &values[range])))
    }

    pub(super) fn insert_value(&mut self) -> Outcome {
        let (whole, mut values) = self.typed_values()?;
        self.p.lex.expect(b',')?;
        let (start, (given, new)) = (self.p.lex.offset(), self.typed_values()?);
        let (ty, range) = self.member(whole)?;
        if !self.p.types.agree(given, ty) {
            return Err(self.p.mistyped(start, given, ty));
        }
        values[range].copy_from_slice(&new);
        Ok((whole, self.hold(whole, &values)))
    }

    /// Reads a vector and a comma. Gives its type, that of its lanes, and itself.
    fn vector(&mut self) -> Result<(Ty, Ty, Value)> {
        let (ty, _, vector) = self.typed_value()?;
        let (lane, _) = lanes(ty).ok_or_else(|| self.unsuitable(ty))?;
        self.p.lex.expect(b',').map(|()| (ty, lane, vector))
    }

    fn lane_index(&mut self) -> Result<Value> {
        let (ty, value, index) = self.typed_value()?;
        if ty == Ty::Number(value) && value.is_integer() {
            Ok(index)
        } else {
            Err(self.unsuitable(ty))
        }
    }

    pub(super) fn extract_element(&mut self) -> Outcome {
        let ((_, lane, vector), index) = (self.vector()?, self.lane_index()?);
        Ok((
            lane,
            Held::Value(self.f.op(
                G::G_EXTRACT_VECTOR_ELT,
                self.f.type_of(vector).element(),
                (vector, index),
            )),
        ))
    }

    pub(super) fn insert_element(&mut self) -> Outcome {
        let (ty, lane, vector) = self.vector()?;
        let new = self.value_of_type(lane)?;
        self.p.lex.expect(b',')?;
        let index = self.lane_index()?;
        Ok((
            ty,
            Held::Value(self.f.op(
                G::G_INSERT_VECTOR_ELT,
                self.f.type_of(vector),
                (vector, new, index),
            )),
        ))
    }

    pub(super) fn shuffle(&mut self) -> Outcome {
        let (ty, lane, first) = self.vector()?;
        let sources = [first, self.value_of_type(ty)?];
        self.p.lex.expect(b',')?;
        let ((mask_type, mask), old) = (self.p.typed_constant()?, self.f.type_of(first));
        let (_, count) = lanes(mask_type).ok_or_else(|| self.unsuitable(mask_type))?;
        let (element, length) = (old.element(), i64::from(old.lanes()));
        let pick = |position: u32| match if let Const::Members(all) = &mask {
            &all[position as usize]
        } else {
            &mask
        } {
            Const::Undefined => Ok(self.f.op(G::G_IMPLICIT_DEF, element, ())),
            Const::Int(index) if (0..2 * length).contains(index) => Ok(self.f.op(
                G::G_EXTRACT_VECTOR_ELT,
                element,
                (sources[usize::from(*index >= length)], self.int(Type::I64, index % length)),
            )),
            _ => Err(self.invalid("the mask names a lane that neither vector has")),
        };
        let (picked, new): (Values, _) =
            ((0..count).map(pick).collect::<Result<_>>()?, element.vector(count).unwrap_or(old));
        let result = if lane == Ty::POINTER { Ty::Pointer(new) } else { Ty::Number(new) };
        Ok((result, Held::Value(self.f.op(G::G_BUILD_VECTOR, new, &*picked))))
    }
}
