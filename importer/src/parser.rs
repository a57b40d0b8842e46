//! What every kind of statement is read with, and the syntax of types.

use std::borrow::Cow;

use dagmir_core::{Globals, Type};
use dagmir_mir::text::{ParseError, UnknownName};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::attributes::Attributes;
use crate::lexer::Lexer;
use crate::types::{Aggregate, DEEPEST, Layout, Shape, Ty, Types};

/// What a module defines by name.
#[derive(Default)]
pub(crate) struct Scope<'s> {
    pub(crate) type_names: FxHashMap<&'s str, Ty>,
    pub(crate) types: Vec<Aggregate>,
    pub(crate) groups: FxHashMap<u32, Attributes<'s>>,
    pub(crate) globals: Globals,
    /// The COMDAT groups of which a linker keeps every copy.
    pub(crate) unmerged_groups: FxHashSet<Cow<'s, str>>,
}

pub(crate) struct Parser<'s, 'm> {
    pub(crate) lex: Lexer<'s>,
    pub(crate) scope: &'m Scope<'s>,
    pub(crate) types: Types<'m>,
    /// The result of the function type that was last read.
    pub(crate) function_result: Ty,
    depth: u32,
}

impl<'s, 'm> Parser<'s, 'm> {
    pub(crate) fn new(lex: Lexer<'s>, scope: &'m Scope<'s>) -> Parser<'s, 'm> {
        Parser { lex, scope, types: Types::new(&scope.types), function_result: Ty::Void, depth: 0 }
    }

    /// Reads a named type's body, while the module has no types yet.
    pub(crate) fn with_types<T>(
        lex: Lexer<'s>,
        scope: &'m Scope<'s>,
        types: &mut Types<'static>,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut parser = Parser::new(lex, scope);
        parser.types.swap_own(types);
        let result = read(&mut parser);
        parser.types.swap_own(types);
        result
    }

    /// Reads something that can hold its like.
    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == DEEPEST {
            return Err(self.lex.error_here(format!("this is nested more than {DEEPEST} deep")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads items with commas between them, and the mark that closes them.
    pub(crate) fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.lex.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.lex.eat(b',') {
                return self.lex.expect(close);
            }
        }
    }

    #[inline]
    pub(crate) fn ty(&mut self) -> Result<Ty> {
        let (ty, length) = match self.lex.rest().first_chunk() {
            Some([b'p', b't', b'r', _]) => (Ty::POINTER, 3),
            Some([b'i', b'3', b'2', _]) => (Ty::Number(Type::I32), 3),
            Some([b'i', b'6', b'4', _]) => (Ty::Number(Type::I64), 3),
            Some([b'i', b'1', b'6', _]) => (Ty::Number(Type::I16), 3),
            Some([b'i', b'8', ..]) => (Ty::Number(Type::I8), 2),
            Some([b'i', b'1', ..]) => (Ty::Number(Type::I1), 2),
            _ => return self.other_type(),
        };
        if !self.lex.eat_word_of(length) {
            return self.other_type();
        }
        self.with_suffixes(ty)
    }

    #[inline(never)]
    fn other_type(&mut self) -> Result<Ty> {
        let ty = match self.lex.peek() {
            b'v' if self.lex.eat_word("void") => Ty::Void,
            b'p' if self.lex.eat_word("ptr") => Ty::POINTER,
            b'd' if self.lex.eat_word("double") => Ty::Number(Type::F64),
            b'f' if self.lex.eat_word("float") => Ty::Number(Type::F32),
            _ => self.nested(Self::rare_type)?,
        };
        self.with_suffixes(ty)
    }

    #[inline(always)]
    fn with_suffixes(&mut self, ty: Ty) -> Result<Ty> {
        if matches!(self.lex.peek(), b'*' | b'(' | b'a') { self.suffixes(ty) } else { Ok(ty) }
    }

    fn rare_type(&mut self) -> Result<Ty> {
        let start = self.lex.offset();
        if self.lex.peek() == b'%' {
            let (name, known) = (self.lex.name(b'%')?, &self.scope.type_names);
            let unknown =
                || self.lex.error_from(start, UnknownName::new("type", name, known.keys()));
            return known.get(name).copied().ok_or_else(unknown);
        }
        if self.lex.eat(b'{') {
            return self.structure(false);
        }
        if self.lex.eat(b'[') {
            let (count, element) = self.repetition(b']')?;
            return Ok(self.types.add(Shape::Array(element, count)));
        }
        if self.lex.eat(b'<') {
            return if self.lex.eat(b'{') { self.structure(true) } else { self.vector(start) };
        }
        let word = self.lex.peek_word();
        let other = match word {
            "label" => Some(Ty::Label),
            "metadata" => Some(Ty::Metadata),
            "token" => Some(Ty::Token),
            _ => None,
        };
        let is_integer =
            word.strip_prefix('i').is_some_and(|bits| bits.parse().is_ok_and(|bits: u64| bits > 0));
        match Type::from_ir_word(word).map(Ty::Number).or(other) {
            Some(ty) => {
                self.lex.pass(word);
                Ok(ty)
            }
            None if is_integer => {
                Err(self.lex.error_here(format!("an integer has at most {} bits", Type::MOST_BITS)))
            }
            None if matches!(word, "x86_amx" | "x86_mmx" | "target") => {
                Err(self.lex.error_here(format!("the type `{word}` is not supported")))
            }
            None => Err(self.lex.unexpected("a type")),
        }
    }

    /// The stars of typed pointers, and the parameters of function types.
    #[inline(never)]
    fn suffixes(&mut self, mut ty: Ty) -> Result<Ty> {
        loop {
            self.address_space()?;
            if self.lex.eat(b'*') {
                ty = Ty::POINTER;
            } else if self.lex.eat(b'(') {
                let (mut named, mut is_variadic) = (0, false);
                self.list(b')', |parser| {
                    is_variadic = parser.lex.eat_word("...");
                    named += u32::from(!is_variadic);
                    if is_variadic { Ok(()) } else { parser.nested(Self::ty).map(drop) }
                })?;
                (self.function_result, ty) = (ty, Ty::Function { named, is_variadic });
            } else {
                return Ok(ty);
            }
        }
    }

    /// Passes `addrspace(0)`, and refuses any other.
    pub(crate) fn address_space(&mut self) -> Result<()> {
        let start = self.lex.offset();
        if self.lex.eat_word("addrspace") {
            self.lex.expect(b'(')?;
            let number: u32 = self.lex.number("the number of an address space")?;
            self.lex.expect(b')')?;
            if number != 0 {
                return Err(self.lex.unsupported(start, format_args!("address space {number}")));
            }
        }
        Ok(())
    }

    fn structure(&mut self, is_packed: bool) -> Result<Ty> {
        let mut fields = Vec::new();
        self.list(b'}', |parser| parser.ty().map(|field| fields.push(field)))?;
        if is_packed {
            self.lex.expect(b'>')?;
        }
        Ok(self.types.add(Shape::Structure { fields: fields.into(), is_packed }))
    }

    /// Reads `4 x i32`, and the mark after it.
    fn repetition(&mut self, close: u8) -> Result<(u64, Ty)> {
        let count = self.lex.number("a length")?;
        self.lex.expect_word("x")?;
        let element = self.ty()?;
        self.lex.expect(close).map(|()| (count, element))
    }

    fn vector(&mut self, start: usize) -> Result<Ty> {
        if self.lex.eat_word("vscale") {
            return Err(self.lex.unsupported(start, "a scalable vector"));
        }
        let (count, element) = self.repetition(b'>')?;
        let vector =
            element.value().zip(count.try_into().ok()).and_then(|(lane, count)| lane.vector(count));
        let why = || {
            self.lex.error_from(
                start,
                format!("a vector has 1 to {} numbers or pointers", Type::MOST_LANES),
            )
        };
        vector.map(if element == Ty::POINTER { Ty::Pointer } else { Ty::Number }).ok_or_else(why)
    }

    /// Reads a type that has a size.
    #[inline]
    pub(crate) fn sized_type(&mut self) -> Result<(Ty, Layout)> {
        let (start, ty) = (self.lex.offset(), self.ty()?);
        Ok((ty, self.layout(start, ty)?))
    }

    #[inline]
    pub(crate) fn layout(&self, start: usize, ty: Ty) -> Result<Layout> {
        self.types.layout(ty).ok_or_else(|| {
            let why = format!("this type has no size: it is no value's, is opaque, holds itself, is too large, or is over {DEEPEST} deep");
            self.lex.error_from(start, why)
        })
    }

    /// Reads a number of bytes that is a power of two.
    #[inline]
    pub(crate) fn alignment(&mut self) -> Result<u64> {
        let (start, bytes) = (self.lex.offset(), self.lex.number::<u64>("an alignment")?);
        let is_sound = bytes.is_power_of_two() && bytes <= 1 << 30;
        if is_sound {
            Ok(bytes)
        } else {
            Err(self.lex.error_from(start, "an alignment is a power of two up to 1 GiB"))
        }
    }

    #[cold]
    pub(crate) fn mistyped(&self, start: usize, found: Ty, wanted: Ty) -> ParseError {
        let [found, wanted] = [found, wanted].map(|ty| self.types.spelling(ty));
        let other = if found == wanted { " of another shape" } else { "" };
        self.lex.error_from(start, format!("this is {found}, where {wanted}{other} is needed"))
    }
}
