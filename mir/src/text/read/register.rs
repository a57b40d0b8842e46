//! Registers, with their flags, classes and types.

use std::num::NonZeroU32;
use std::ops::Range;

use super::Reader;
use crate::machine::{PhysReg, RegClass, SubRegIndex};
use crate::text::{ParseError, Token};
use crate::{Element, Label, LowType, Reg, RegFlags, RegOperand, VReg};

impl Reader<'_> {
    /// Reads `$name`.
    pub fn phys_reg(&mut self) -> Result<PhysReg, ParseError> {
        let span = self.scan.span();
        let name = self.scan.expect(Token::Dollar, "a physical register")?;
        self.machine.register(&name[1..]).map_err(|unknown| self.scan.error(span, unknown))
    }

    /// Reads `%name` or `%name:class`.
    pub fn vreg(&mut self) -> Result<VReg, ParseError> {
        let start = self.scan.offset();
        match self.vreg_and_index()? {
            (reg, None) => Ok(reg),
            (_, Some(_)) => Err(self.scan.error_from(start, "a whole register is needed here")),
        }
    }

    /// Reads `%name:class`, and the type in parentheses that may follow.
    pub fn typed_vreg(&mut self) -> Result<VReg, ParseError> {
        let reg = self.vreg()?;
        if self.scan.eat(Token::OpenParen) {
            self.function.vregs.details_mut(reg).ty = Some(self.low_type()?);
            self.scan.expect_word(")")?;
        }
        Ok(reg)
    }

    /// Reads a physical register, `$noreg` or a virtual register.
    pub fn reg(&mut self) -> Result<Reg, ParseError> {
        match self.scan.peek() {
            Token::Dollar if self.scan.eat_word("$noreg") => Ok(Reg::NONE),
            Token::Dollar => self.phys_reg().map(Reg::from),
            Token::Word if self.scan.eat_word("_") => Ok(Reg::NONE),
            Token::Percent => self.vreg().map(Reg::from),
            _ => Err(self.scan.unexpected("a register")),
        }
    }

    /// Reads the name of a register class.
    pub fn class(&mut self) -> Result<RegClass, ParseError> {
        let machine = self.machine;
        self.scan.name("a register class", |name| machine.class(name))
    }

    /// The virtual register that text calls `%name`, first mentioned at `span`.
    pub(crate) fn vreg_named(&mut self, name: &str, span: Range<usize>) -> VReg {
        let label = self.label(name);
        self.vreg_labelled(label, span)
    }

    #[inline]
    pub(crate) fn vreg_labelled(&mut self, label: Label, span: Range<usize>) -> VReg {
        *self.vregs.entry(label).or_insert_with(|| {
            self.vreg_labels.push(label);
            self.undeclared_vregs.push(Some(span));
            self.function.vregs.create(None)
        })
    }

    /// Gives `reg` the class called `name`. `_`, or a name that is no class but is followed by
    /// a type wherever the register is defined, makes it generic.
    pub(crate) fn declare_vreg(
        &mut self,
        reg: VReg,
        name: &str,
        may_be_generic: bool,
    ) -> Result<(), crate::text::ParseErrorKind> {
        let (old, class) = (self.function.vregs.class(reg), self.machine.find_class(name));
        if let Some(old) = old.filter(|&old| Some(old) != class) {
            let old = self.machine.class_name(old);
            return Err(format!("this register already has the class `{old}`").into());
        }
        let bank = self.function.vregs.details(reg).bank.map(|bank| &self.function[bank]);
        if let Some(bank) = bank.filter(|&bank| bank != name && name != "_") {
            return Err(format!("this register is already marked `{bank}`").into());
        }
        if class.is_some() || !may_be_generic {
            self.function.vregs.set_class(reg, class.map_or_else(|| self.machine.class(name), Ok)?);
        } else if name != "_" {
            self.function.vregs.details_mut(reg).bank = Some(self.function.intern(name));
        }
        self.undeclared_vregs[reg.index()] = None;
        Ok(())
    }

    fn vreg_and_index(&mut self) -> Result<(VReg, Option<SubRegIndex>), ParseError> {
        let span = self.scan.span();
        let text = &self.scan.expect(Token::Percent, "a virtual register")?[1..];
        let (name, index) = text.split_once('.').map_or((text, None), |(n, i)| (n, Some(i)));
        if name.is_empty() || name.contains('"') {
            return Err(self.scan.error(span, "a register's name is a number or a plain word"));
        }
        let index = index.map(|index| self.machine.sub_reg_index(index)).transpose();
        let index = index.map_err(|unknown| self.scan.error(span.clone(), unknown))?;
        let reg = self.vreg_named(name, span);
        if self.scan.eat(Token::Colon) {
            let span = self.scan.span();
            let class = self.scan.expect(Token::Word, "a register class")?;
            let was_declared = self.undeclared_vregs[reg.index()].is_none();
            let is_typed = self.scan.peek() == Token::OpenParen;
            self.declare_vreg(reg, class, self.is_mir || is_typed || class == "_")
                .map_err(|kind| self.scan.error(span.clone(), kind))?;
            // Its type may come at a later mention.
            let is_typed_later = self.is_mir || is_typed;
            if !was_declared && is_typed_later && self.function.vregs.class(reg).is_none() {
                self.undeclared_vregs[reg.index()] = Some(span);
            }
        }
        Ok((reg, index))
    }

    /// Reads the words before a register, such as `implicit-def dead`.
    pub(super) fn reg_flags(&mut self) -> RegFlags {
        let mut flags = RegFlags::empty();
        while let Some(flag) = reg_flag(self.scan.peek(), self.scan.text()) {
            flags |= flag;
            self.scan.bump();
        }
        flags
    }

    /// Reads the register that follows `flags`, with its sub-register index, tie and type.
    pub(super) fn reg_operand(&mut self, flags: RegFlags) -> Result<RegOperand, ParseError> {
        let mut operand = RegOperand::new(Reg::NONE, flags);
        if self.scan.peek() == Token::Percent {
            let (reg, index) = self.vreg_and_index()?;
            (operand.reg, operand.sub) = (reg.into(), index);
        } else {
            operand.reg = self.reg()?;
        }
        while self.scan.eat(Token::OpenParen) {
            let start = self.scan.offset();
            if self.scan.eat_word("tied-def") {
                let (span, position) = (self.scan.span(), self.scan.integer::<u16>("a position")?);
                if usize::from(position) > RegOperand::LAST_TIED {
                    return Err(self.scan.error(span, "nothing can be tied to so late a def"));
                }
                operand.set_tied_def(Some(position.into()));
            } else {
                let ty = self.low_type()?;
                let physical = || self.scan.error_from(start, "a physical register has no type");
                let reg = operand.reg.virt().ok_or_else(physical)?;
                let old = self.function.vregs.details_mut(reg).ty.replace(ty);
                if let Some(old) = old.filter(|&old| old != ty) {
                    let message = format!("this register already has the type `{old}`");
                    return Err(self.scan.error_from(start, message));
                }
                self.undeclared_vregs[reg.index()] = None;
            }
            self.scan.expect_word(")")?;
        }
        Ok(operand)
    }

    pub(super) fn low_type(&mut self) -> Result<LowType, ParseError> {
        if !self.scan.eat(Token::Less) {
            return Ok(LowType { element: self.element()?, lanes: None, scalable: false });
        }
        let scalable = self.scan.eat_word("vscale");
        if scalable {
            self.scan.expect_word("x")?;
        }
        let span = self.scan.span();
        let lanes = NonZeroU32::new(self.scan.integer("a number of lanes")?);
        let lanes = lanes.ok_or_else(|| self.scan.error(span, "a vector needs a lane"))?;
        self.scan.expect_word("x")?;
        let element = self.element()?;
        self.scan.expect_word(">")?;
        Ok(LowType { element, lanes: Some(lanes), scalable })
    }

    fn element(&mut self) -> Result<Element, ParseError> {
        let text = self.scan.text();
        let number = |letter| text.strip_prefix(letter)?.parse().ok();
        let element =
            number('s').map(Element::Scalar).or_else(|| number('p').map(Element::Pointer));
        let element =
            element.ok_or_else(|| self.scan.unexpected("a type such as `s32` or `p0`"))?;
        self.scan.bump();
        Ok(element)
    }
}

#[inline]
pub(super) fn reg_flag(token: Token, text: &str) -> Option<RegFlags> {
    match text {
        _ if token != Token::Word => None,
        "implicit" => Some(RegFlags::IMPLICIT),
        "implicit-def" => Some(RegFlags::IMPLICIT_DEF),
        "def" => Some(RegFlags::DEF),
        "debug-use" => Some(RegFlags::DEBUG),
        _ => RegFlags::MODIFIERS.iter().find(|(_, word)| *word == text).map(|(flag, _)| *flag),
    }
}
