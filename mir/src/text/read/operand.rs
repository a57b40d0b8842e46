//! Operands of every kind.

use std::ops::Range;

use super::{Reader, number_and_suffix, small_number};
use crate::machine::TargetFlags;
use crate::text::{ParseError, Token, UnknownName};
use crate::{
    AddressKind, Constant, FloatPredicate, IntPredicate, Operand, RegFlags, StackSlot, Symbol, Type,
};

/// Operands of the form `word(...)` that are carried as text.
const VERBATIM_CALLS: [&str; 4] = ["intrinsic", "shufflemask", "liveout", "lanemask"];

impl Reader<'_> {
    /// Reads one operand.
    pub fn operand(&mut self) -> Result<Operand, ParseError> {
        let start = self.scan.offset();
        if self.scan.text() == "target-flags" && self.has_nameless_flags() {
            return self.nameless_flags_operand();
        }
        let flags = self.target_flags()?;
        let mut operand = self.unflagged_operand()?;
        match &mut operand {
            Operand::Block(_, slot)
            | Operand::JumpTable(_, slot)
            | Operand::Pool { flags: slot, .. }
            | Operand::Address { flags: slot, .. } => *slot = flags,
            _ if flags == TargetFlags::default() => {}
            Operand::Reg(_) => {
                return Err(self.scan.error_from(start, "a register takes no target flags"));
            }
            _ => operand = Operand::Verbatim(self.function.intern(self.scan.text_from(start))),
        }
        Ok(operand)
    }

    /// LLVM writes `<unknown target flag>` or the like for a flag that it has no name for.
    fn has_nameless_flags(&self) -> bool {
        let rest = &self.scan.source().as_bytes()[self.scan.offset()..];
        memchr::memchr3(b'<', b')', b'\n', rest)
            .is_some_and(|at| rest[at..].starts_with(b"<unknown"))
    }

    fn nameless_flags_operand(&mut self) -> Result<Operand, ParseError> {
        let start = self.scan.offset();
        self.scan.bump();
        self.scan.parenthesised(|scan| Ok(scan.balanced_until(|_| false)))?;
        self.unflagged_operand()?;
        Ok(Operand::Verbatim(self.function.intern(self.scan.text_from(start))))
    }

    /// Reads `target-flags(a, b)`, if it stands here.
    #[inline]
    pub fn target_flags(&mut self) -> Result<TargetFlags, ParseError> {
        let (machine, mut flags) = (self.machine, TargetFlags::default());
        if self.scan.eat_word("target-flags") {
            self.parenthesised_list(|reader| {
                let (span, name) = (reader.scan.span(), reader.scan.text());
                let flag = reader.scan.name("a target flag", |name| machine.target_flag(name))?;
                let (old, before) = (flags, machine.target_flag_names(flags).count());
                flags.0 |= flag.value().0;
                let is_listed = || machine.target_flag_names(old).any(|listed| listed == name);
                match machine.target_flag_names(flags).count() > before || is_listed() {
                    true => Ok(()),
                    false => Err(reader.scan.error(span, "this flag excludes an earlier one")),
                }
            })?;
        }
        Ok(flags)
    }

    /// Reads `+ N` or `- N`, if it stands here.
    #[inline]
    pub fn offset(&mut self) -> Result<i64, ParseError> {
        let start = self.scan.offset();
        let sign = match self.scan.peek() {
            Token::Plus => 1,
            Token::Minus => -1,
            _ => return Ok(0),
        };
        self.scan.bump();
        let offset = sign * i128::from(self.scan.integer::<u64>("an offset")?);
        offset.try_into().map_err(|_| self.scan.error_from(start, "this offset is too large"))
    }

    fn unflagged_operand(&mut self) -> Result<Operand, ParseError> {
        match self.scan.peek() {
            Token::Integer => self.immediate().map(Operand::Imm),
            Token::Dollar => self.reg_operand(RegFlags::empty()).map(Operand::Reg),
            Token::Percent => self.percent_operand(),
            Token::At => self.named_address(AddressKind::Global),
            Token::Ampersand => self.named_address(AddressKind::External),
            Token::Less => {
                let name = self.mc_symbol()?;
                self.address(AddressKind::McSymbol, name)
            }
            Token::Bang if self.scan.text() == "!DIExpression" => self.any_expression(),
            Token::Bang => self.metadata().map(Operand::Metadata),
            Token::Word => self.word_operand(),
            _ => Err(self.scan.unexpected("an operand")),
        }
    }

    /// Reads 64 bits, written as signed or as unsigned.
    fn immediate(&mut self) -> Result<i64, ParseError> {
        match self.scan.text().starts_with('-') {
            true => self.scan.integer("an immediate"),
            false => self.scan.integer("an immediate").map(u64::cast_signed),
        }
    }

    fn named_address(&mut self, kind: AddressKind) -> Result<Operand, ParseError> {
        let name = self.function.intern(&self.scan.bump()[1..]);
        self.address(kind, name)
    }

    fn address(&mut self, kind: AddressKind, name: Symbol) -> Result<Operand, ParseError> {
        Ok(Operand::Address { kind, name, offset: self.offset()?, flags: TargetFlags::default() })
    }

    /// Reads `<mcsymbol name>`.
    pub(crate) fn mc_symbol(&mut self) -> Result<Symbol, ParseError> {
        self.scan.expect_word("<")?;
        self.scan.expect_word("mcsymbol")?;
        let name = match self.scan.peek() {
            Token::String => self.scan.bump(),
            _ => self.scan.raw_until(b'>'),
        };
        self.scan.expect_word(">")?;
        Ok(self.function.intern(name))
    }

    fn percent_operand(&mut self) -> Result<Operand, ParseError> {
        let span = self.scan.span();
        let none = TargetFlags::default();
        let (kind, rest) = self.scan.text()[1..].split_once('.').unwrap_or_default();
        let number = small_number(rest);
        let operand = match kind {
            "bb" => return Ok(Operand::Block(self.block()?, none)),
            // A register may have either name, and a sub-register index after it.
            "stack" | "const" if self.is_sub_reg_index(rest) => {
                return self.reg_operand(RegFlags::empty()).map(Operand::Reg);
            }
            "stack" | "fixed-stack" => return self.stack_slot().map(Operand::Stack),
            "subreg" => match self.machine.sub_reg_index(rest) {
                Ok(index) => Operand::SubRegIndex(index),
                Err(unknown) => return Err(self.scan.error(span, unknown)),
            },
            "jump-table" => {
                let table = number.and_then(|number| self.jump_tables.get(&number));
                Operand::JumpTable(*table.ok_or_else(|| self.undeclared(span))?, none)
            }
            "const" => {
                let index = number.and_then(|number| self.constants.get(&number).copied());
                // Late passes copy entries into the code, under numbers that no pool declares.
                if index.is_none() && self.function.properties.contains(crate::Properties::NO_VREGS)
                {
                    let text = self.scan.bump();
                    return Ok(Operand::Verbatim(self.function.intern(text)));
                }
                let index = index.ok_or_else(|| self.undeclared(span))?;
                self.scan.bump();
                return Ok(Operand::Pool { index, offset: self.offset()?, flags: none });
            }
            _ => return self.reg_operand(RegFlags::empty()).map(Operand::Reg),
        };
        self.scan.bump();
        Ok(operand)
    }

    fn is_sub_reg_index(&self, name: &str) -> bool {
        !name.starts_with(|c: char| c.is_ascii_digit()) && self.machine.sub_reg_index(name).is_ok()
    }

    /// Reads `%stack.N` or `%fixed-stack.N`, with or without the object's name.
    pub fn stack_slot(&mut self) -> Result<StackSlot, ParseError> {
        let (span, text) = (self.scan.span(), self.scan.text());
        let key = self.stack_key()?;
        let slot = self.stack.get(&key).copied().ok_or_else(|| self.undeclared(span.clone()))?;
        // LLVM writes any name bare, even one that is no token.
        if let Some(suffix) = text.splitn(3, '.').nth(2) {
            let (name, start) = (&self.function[slot].name, span.end - suffix.len());
            if name.len() > suffix.len() && self.scan.source()[start..].starts_with(name) {
                self.scan.seek(start + name.len());
            }
        }
        Ok(slot)
    }

    /// Reads the same without looking it up, and returns whether it is fixed and its id.
    pub fn stack_key(&mut self) -> Result<(bool, u32), ParseError> {
        let text = self.scan.text();
        let local = text.strip_prefix("%stack.").map(|rest| (false, rest));
        let found = local.or_else(|| text.strip_prefix("%fixed-stack.").map(|rest| (true, rest)));
        let key = found.and_then(|(fixed, rest)| Some((fixed, number_and_suffix(rest)?.0)));
        let key = key.ok_or_else(|| self.scan.unexpected("`%stack.N` or `%fixed-stack.N`"))?;
        self.scan.bump();
        Ok(key)
    }

    fn undeclared(&self, span: Range<usize>) -> ParseError {
        self.scan.error(span, "this is not declared at the top of the function")
    }

    fn word_operand(&mut self) -> Result<Operand, ParseError> {
        let flags = self.reg_flags();
        if !flags.is_empty() || self.scan.text() == "_" {
            return self.reg_operand(flags).map(Operand::Reg);
        }
        let start = self.scan.offset();
        let word = self.scan.bump();
        if let Some(mask) = self.machine.find_reg_mask(word) {
            return Ok(Operand::RegMask(mask));
        }
        if let Some(bits) = word.strip_prefix('i').and_then(small_number).filter(|&bits| bits > 0) {
            return self.typed_integer(start, bits);
        }
        match word {
            "blockaddress" => self.call_address(AddressKind::BlockAddress),
            "target-index" => self.call_address(AddressKind::TargetIndex),
            "dbg-instr-ref" => self.scan.parenthesised(|scan| {
                let instr = scan.integer("an instruction number")?;
                scan.expect_word(",")?;
                Ok(Operand::InstrRef { instr, operand: scan.integer("a position")? })
            }),
            "CustomRegMask" => {
                let mut registers = Vec::new();
                self.parenthesised_list(|reader| reader.phys_reg().map(|reg| registers.push(reg)))?;
                Ok(Operand::CustomRegMask(self.function.add_registers(registers)))
            }
            "intpred" => self
                .predicate(IntPredicate::from_word, IntPredicate::WORDS)
                .map(Operand::IntPredicate),
            "floatpred" => self
                .predicate(FloatPredicate::from_word, FloatPredicate::WORDS)
                .map(Operand::FloatPredicate),
            _ if let Some(ty) = Type::from_ir_word(word) => self.float(start, ty, word),
            _ if VERBATIM_CALLS.contains(&word) => {
                self.scan.parenthesised(|scan| Ok(scan.balanced_until(|_| false)))?;
                Ok(Operand::Verbatim(self.function.intern(self.scan.text_from(start))))
            }
            // A target's own spelling of an immediate.
            _ if word.starts_with('.') => Ok(Operand::Verbatim(self.function.intern(word))),
            _ => self.machine.reg_mask(word).map(Operand::RegMask).map_err(|mut unknown| {
                unknown.what = "operand";
                self.scan.error_from(start, unknown)
            }),
        }
    }

    fn predicate<T>(
        &mut self,
        find: fn(&str) -> Option<T>,
        words: &[&str],
    ) -> Result<T, ParseError> {
        let known = |word| find(word).ok_or_else(|| UnknownName::new("predicate", word, words));
        self.scan.parenthesised(|scan| scan.name("a predicate", known))
    }

    fn call_address(&mut self, kind: AddressKind) -> Result<Operand, ParseError> {
        let name = self.scan.parenthesised(|scan| Ok(scan.balanced_until(|_| false)))?;
        let name = self.function.intern(name);
        self.address(kind, name)
    }

    fn typed_integer(&mut self, start: usize, bits: u32) -> Result<Operand, ParseError> {
        let literal = match self.scan.text() {
            "true" if bits == 1 => "1",
            "false" if bits == 1 => "0",
            text if self.scan.peek() == Token::Integer && !text.starts_with("0x") => text,
            _ => return Err(self.scan.unexpected("a decimal integer")),
        };
        self.scan.bump();
        let value = literal.parse::<i128>().ok();
        let fits = |value| (-(1 << (bits - 1))..1 << bits).contains(&value);
        let narrow = if bits > 64 {
            value.and_then(|value| i64::try_from(value).ok())
        } else if self.is_mir || value.is_some_and(fits) {
            Some(low_bits(literal) << (64 - bits) >> (64 - bits))
        } else {
            let message = format!("{literal} does not fit in {bits} bits");
            return Err(self.scan.error_from(start, message));
        };
        let wide =
            || self.function.immediate(Constant::from_literal(Type::integer(bits)?, literal)?);
        narrow.map(|value| Operand::Int { bits, value }).or_else(wide).ok_or_else(|| {
            self.scan.error_from(start, format!("an integer has at most {} bits", Type::MOST_BITS))
        })
    }

    fn float(&mut self, start: usize, ty: Type, word: &str) -> Result<Operand, ParseError> {
        // A literal such as `-1.5e+03` is several tokens with nothing between them.
        let literal_start = self.scan.offset();
        while self.scan.span_from(literal_start).end == self.scan.offset()
            && matches!(self.scan.peek(), Token::Integer | Token::Word | Token::Plus)
        {
            self.scan.bump();
        }
        let number = Constant::from_literal(ty, self.scan.text_from(literal_start));
        number.and_then(|number| self.function.immediate(number)).ok_or_else(|| {
            let message =
                format!("`{word}` needs an exact value, such as `1.5`, or its bits in hex");
            self.scan.error_from(start, message)
        })
    }
}

/// A decimal integer of any size, cut to 64 bits.
fn low_bits(literal: &str) -> i64 {
    let digits = literal.bytes().filter(u8::is_ascii_digit).map(|digit| i64::from(digit - b'0'));
    let size = digits.fold(0i64, |size, digit| size.wrapping_mul(10).wrapping_add(digit));
    if literal.starts_with('-') { size.wrapping_neg() } else { size }
}
