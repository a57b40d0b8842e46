//! Constants and constant expressions.

use dagmir_core::{Constant, GlobalId, Label, Type};
use dagmir_mir::machine::Opcode;
use dagmir_mir::text::UnknownName;

use crate::Result;
use crate::parser::Parser;
use crate::types::{Shape, Ty};

/// A constant. Whoever holds one knows its type.
#[derive(Clone, Debug)]
pub(crate) enum Const {
    /// An integer or a pointer, sign-extended. Zero is of every type.
    Int(i64),
    Undefined,
    /// A floating-point number, or an integer that needs more than 64 bits.
    Number(Box<Constant>),
    /// An address, and bytes from there.
    Global(GlobalId, i64),
    Block(Box<Label>),
    /// The lanes, elements or fields.
    Members(Vec<Const>),
    Bytes(Vec<u8>),
    /// An operation on addresses, which only the linker or the program can do. A cast has one operand.
    Operation(Opcode, Vec<(Type, Const)>),
}

impl Parser<'_, '_> {
    pub(crate) fn typed_constant(&mut self) -> Result<(Ty, Const)> {
        let ty = self.ty()?;
        Ok((ty, self.constant(ty)?))
    }

    #[inline]
    pub(crate) fn constant(&mut self, ty: Ty) -> Result<Const> {
        if let Some(number) = self.small_integer(ty) {
            return Ok(Const::Int(number));
        }
        match (self.lex.peek(), ty) {
            (b'0'..=b'9' | b'-' | b'+', Ty::Number(number)) if number.is_scalar() => {
                self.literal(number)
            }
            (b'@', Ty::Pointer(Type::I64)) => Ok(Const::Global(self.global()?, 0)),
            _ => self.nested(|parser| parser.rare_constant(ty)),
        }
    }

    /// Reads the commonest kind of constant, if one stands here.
    #[inline]
    pub(crate) fn small_integer(&mut self, ty: Ty) -> Option<i64> {
        let Ty::Number(ty) = ty else { return None };
        ty.is_integer().then(|| self.lex.small_integer())?.map(|number| wrap(number, ty))
    }

    #[inline]
    pub(crate) fn global(&mut self) -> Result<GlobalId> {
        let (start, name) = (self.lex.offset(), self.lex.name(b'@')?);
        self.find_global(start, name)
    }

    /// The global whose name has just been read, from `start`.
    #[inline]
    pub(crate) fn find_global(&self, start: usize, name: &str) -> Result<GlobalId> {
        let globals = &self.scope.globals;
        globals.find(name).ok_or_else(|| {
            self.lex
                .error_from(start, UnknownName::new("global", name, globals.iter().map(|it| it.0)))
        })
    }

    fn literal(&mut self, ty: Type) -> Result<Const> {
        let (start, text) = (self.lex.offset(), self.lex.literal());
        if ty.is_integer()
            && let Ok(number) = text.parse::<i64>()
        {
            return Ok(Const::Int(wrap(number, ty)));
        }
        let number = Constant::from_literal(ty, text).ok_or_else(|| {
            let kind = if ty.is_float() {
                "an exact value, such as `1.5`, or its bits in hex"
            } else {
                "a decimal integer"
            };
            self.lex.error_from(start, format!("`{}` needs {kind}", ty.ir_word()))
        })?;
        Ok(number
            .signed()
            .and_then(|small| small.try_into().ok())
            .map_or_else(|| Const::Number(number.into()), Const::Int))
    }

    fn rare_constant(&mut self, ty: Ty) -> Result<Const> {
        let (before, start) = (self.lex, self.lex.offset());
        if matches!(self.lex.peek(), b'[' | b'{' | b'<') {
            return self.members(ty);
        }
        let word = self.lex.word();
        Ok(match (word, ty) {
            ("undef" | "poison", _) if ty != Ty::Void => Const::Undefined,
            ("zeroinitializer", _)
            | ("null", Ty::Pointer(Type::I64))
            | ("false", Ty::Number(Type::I1)) => Const::Int(0),
            ("true", Ty::Number(Type::I1)) => Const::Int(-1),
            ("c", _)
                if let Some(&Shape::Array(Ty::Number(Type::I8), length)) =
                    self.types.get(ty).map(|it| &it.shape) =>
            {
                let bytes = self.lex.bytes()?.into_owned();
                if bytes.len() as u64 != length {
                    return Err(self.lex.error_from(
                        start,
                        format!("this string has {} bytes, and its type {length}", bytes.len()),
                    ));
                }
                Const::Bytes(bytes)
            }
            ("dso_local_equivalent" | "no_cfi", Ty::Pointer(Type::I64)) => {
                Const::Global(self.global()?, 0)
            }
            ("blockaddress", Ty::Pointer(Type::I64)) => {
                let (function, block) = self.block_address()?;
                Const::Block(Label::block(self.scope.globals.name(function), block).into())
            }
            ("splat", _) if let Some((lane, count)) = lanes(ty) => {
                self.lex.expect(b'(')?;
                let lanes = vec![self.member(lane)?; count as usize];
                self.lex.expect(b')')?;
                Const::Members(lanes)
            }
            ("getelementptr", Ty::Pointer(Type::I64)) => self.element_address()?,
            (
                "bitcast" | "inttoptr" | "ptrtoint" | "ptrtoaddr" | "trunc" | "add" | "sub" | "xor",
                _,
            ) if let Some(value) = ty.value().filter(|value| value.is_scalar()) => {
                self.expression(word, ty, value)?
            }
            _ if !word.is_empty() && (self.lex.peek() == b'(' || word == "getelementptr") => {
                return Err(self.lex.unsupported(
                    start,
                    format_args!("a constant `{word}` of type {}", self.types.spelling(ty)),
                ));
            }
            _ => {
                return Err(
                    before.unexpected(&format!("a value of type {}", self.types.spelling(ty)))
                );
            }
        })
    }

    /// Reads a type that has to be `wanted`, and a constant.
    #[inline]
    fn member(&mut self, wanted: Ty) -> Result<Const> {
        let (start, ty) = (self.lex.offset(), self.ty()?);
        if !self.types.agree(ty, wanted) {
            return Err(self.mistyped(start, ty, wanted));
        }
        self.constant(wanted)
    }

    fn members(&mut self, ty: Ty) -> Result<Const> {
        let (start, vector) = (self.lex.offset(), lanes(ty));
        let (marks, length): (&[[u8; 2]], _) =
            match (self.types.get(ty).map(|it| &it.shape), vector) {
                (_, Some((_, count))) => (&[*b"<>"], count.into()),
                (Some(Shape::Array(_, count)), _) => (&[*b"[]"], *count),
                (Some(Shape::Structure { fields, is_packed: true }), _) => {
                    (&[*b"<>", *b"{}"], fields.len() as u64)
                }
                (Some(Shape::Structure { fields, .. }), _) => (&[*b"{}"], fields.len() as u64),
                _ => {
                    return Err(self
                        .lex
                        .unexpected(&format!("a value of type {}", self.types.spelling(ty))));
                }
            };
        marks.iter().try_for_each(|mark| self.lex.expect(mark[0]))?;
        let mut members = Vec::with_capacity(length.min(1 << 12) as usize);
        let uniform = match self.types.get(ty).map(|it| &it.shape) {
            Some(&Shape::Array(element, _)) => self.types.layout(element).and(Some(element)),
            _ => vector.map(|it| it.0),
        };
        self.list(marks[marks.len() - 1][1], |parser| {
            let wanted = uniform.or_else(|| Some(parser.types.member(ty, members.len() as u64)?.0));
            let wanted =
                wanted.ok_or_else(|| parser.lex.error_here("its type has no such field"))?;
            parser.member(wanted).map(|member| members.push(member))
        })?;
        marks.iter().rev().skip(1).try_for_each(|mark| self.lex.expect(mark[1]))?;
        if members.len() as u64 != length {
            return Err(self.lex.error_from(
                start,
                format!("this has {} members, and its type {length}", members.len()),
            ));
        }
        Ok(Const::Members(members))
    }

    /// Reads the parentheses after `getelementptr`.
    fn element_address(&mut self) -> Result<Const> {
        while ["inbounds", "nuw", "nusw"].iter().any(|word| self.lex.eat_word(word)) {}
        if self.lex.eat_word("inrange") {
            self.lex.skip_brackets()?;
        }
        self.lex.expect(b'(')?;
        let (mut ty, mut is_first) = (self.ty()?, true);
        self.lex.expect(b',')?;
        let mut address = self.member(Ty::POINTER)?;
        while self.lex.eat(b',') {
            self.lex.eat_word("inrange");
            let (start, (index_type, index)) = (self.lex.offset(), self.typed_constant()?);
            let known = if let Const::Int(index) = index { Some(index) } else { None };
            let offset = match self.step(start, &mut ty, std::mem::take(&mut is_first), known)? {
                bytes if known.is_some() => Const::Int(bytes),
                bytes if index_type == Ty::Number(Type::I64) => {
                    operate(Opcode::G_MUL, Type::I64, index, Const::Int(bytes))
                }
                _ => {
                    return Err(self.lex.unsupported(
                        start,
                        "a constant index that is neither a number nor an `i64`",
                    ));
                }
            };
            address = operate(Opcode::G_ADD, Type::I64, address, offset);
        }
        self.lex.expect(b')').map(|()| address)
    }

    /// Goes from `ty` to what an index of `getelementptr` picks. Gives the offset if the index is
    /// known, and otherwise the size that it counts in.
    #[inline]
    pub(crate) fn step(
        &self,
        start: usize,
        ty: &mut Ty,
        is_first: bool,
        known: Option<i64>,
    ) -> Result<i64> {
        let element = match self.types.get(*ty).map(|it| &it.shape) {
            _ if is_first => *ty,
            Some(Shape::Array(element, _)) => *element,
            Some(Shape::Structure { .. }) => {
                self.layout(start, *ty)?;
                let field = known.and_then(|index| self.types.member(*ty, index.cast_unsigned()));
                let (field, offset) = field.ok_or_else(|| {
                    self.lex.error_from(
                        start,
                        "this is not the number of one of its structure's fields",
                    )
                })?;
                *ty = field;
                return Ok(offset.cast_signed());
            }
            _ => {
                lanes(*ty)
                    .ok_or_else(|| self.lex.error_from(start, "there is nothing left to index"))?
                    .0
            }
        };
        *ty = element;
        Ok(self.layout(start, element)?.size.cast_signed().wrapping_mul(known.unwrap_or(1)))
    }

    fn expression(&mut self, word: &str, ty: Ty, value: Type) -> Result<Const> {
        while self.lex.eat_word("nuw") || self.lex.eat_word("nsw") {}
        self.lex.expect(b'(')?;
        let start = self.lex.offset();
        let operations = [("add", Opcode::G_ADD), ("sub", Opcode::G_SUB), ("xor", Opcode::G_XOR)];
        let result = if let Some(&(_, opcode)) =
            operations.iter().find(|it| it.0 == word && value.is_integer())
        {
            let first = self.member(ty)?;
            self.lex.expect(b',')?;
            operate(opcode, value, first, self.member(ty)?)
        } else {
            let (from, operand) = self.typed_constant()?;
            self.lex.expect_word("to")?;
            let to = self.ty()?;
            match from.value().filter(|_| to == ty) {
                Some(from) if from == value => operand,
                Some(from) if from.is_integer() && value.is_integer() => Const::Operation(
                    if from.bits() < value.bits() { Opcode::G_ZEXT } else { Opcode::G_TRUNC },
                    vec![(from, operand)],
                ),
                Some(from) if from.bits() == value.bits() => {
                    Const::Operation(Opcode::G_BITCAST, vec![(from, operand)])
                }
                _ => {
                    return Err(self.lex.error_from(
                        start,
                        format!("`{word}` cannot make {} of this", self.types.spelling(ty)),
                    ));
                }
            }
        };
        self.lex.expect(b')').map(|()| result)
    }
}

impl<'s> Parser<'s, '_> {
    /// Reads the parentheses after `blockaddress`.
    pub(crate) fn block_address(&mut self) -> Result<(GlobalId, &'s str)> {
        self.lex.expect(b'(')?;
        let function = self.global()?;
        self.lex.expect(b',')?;
        let block = self.lex.name(b'%')?;
        self.lex.expect(b')').map(|()| (function, block))
    }
}

/// The type of a vector's lanes, and their number.
pub(crate) fn lanes(ty: Ty) -> Option<(Ty, u32)> {
    let vector = ty.value().filter(|value| value.is_vector())?;
    Some((
        if matches!(ty, Ty::Pointer(_)) { Ty::POINTER } else { Ty::Number(vector.element()) },
        vector.lanes(),
    ))
}

#[inline]
fn wrap(number: i64, ty: Type) -> i64 {
    let spare = 64u32.saturating_sub(ty.scalar_bits().unwrap_or(64));
    number << spare >> spare
}

fn operate(opcode: Opcode, ty: Type, a: Const, b: Const) -> Const {
    match (opcode, a, b) {
        (Opcode::G_ADD, a, Const::Int(0)) => a,
        (Opcode::G_ADD, Const::Int(a), Const::Int(b)) if ty == Type::I64 => {
            Const::Int(a.wrapping_add(b))
        }
        (Opcode::G_ADD, Const::Global(global, a), Const::Int(b)) => {
            Const::Global(global, a.wrapping_add(b))
        }
        (_, a, b) => Const::Operation(opcode, vec![(ty, a), (ty, b)]),
    }
}
