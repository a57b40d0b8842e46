//! Whole instructions.

use std::num::NonZeroU32;

use smallvec::SmallVec;

use super::Reader;
use super::register::reg_flag;
use crate::machine::Opcode;
use crate::text::ParseErrorKind;
use crate::text::{ParseError, Scanner, Token};
use crate::{Attachments, Cfi, Instr, InstrFlags, InstrId, Operand, RegFlags, RegOperand};

type Operands = SmallVec<[Operand; 16]>;

impl Reader<'_> {
    /// Reads an instruction, up to the end of its line or a `{`. It is left detached.
    pub fn instr(&mut self) -> Result<InstrId, ParseError> {
        let start = self.scan.offset();
        let mut operands = self.leading_defs()?;
        let flags = self.instr_flags();
        let mut instr = Instr::new(self.opcode()?);
        instr.flags = flags;
        let mut attachments = Attachments::default();
        if instr.opcode == Opcode::CFI_INSTRUCTION {
            operands.push(self.cfi_directive());
        }
        let is_end = |scan: &Scanner<'_>| {
            scan.at_line_end() || matches!(scan.peek(), Token::DoubleColon | Token::OpenBrace)
        };
        self.loose_list(is_end, |reader| {
            if reader.scan.eat_word("debug-location") {
                instr.debug_location = Some(reader.metadata()?);
            } else if reader.scan.eat_word("debug-instr-number") {
                instr.number = NonZeroU32::new(reader.scan.integer("an instruction number")?);
            } else if !reader.attachment(&mut attachments)? {
                operands.push(reader.operand()?);
            }
            Ok(())
        })?;
        instr.memory = self.memory()?;
        self.complete_operands(instr, &mut operands).map_err(|e| self.scan.error_from(start, e))?;
        let id = self.function.create(instr, &operands);
        if attachments != Attachments::default() {
            *self.function.attachments_mut(id) = attachments;
        }
        Ok(id)
    }

    fn leading_defs(&mut self) -> Result<Operands, ParseError> {
        let mut defs = Operands::new();
        let token = self.scan.peek();
        if token != Token::Word || reg_flag(token, self.scan.text()).is_some() {
            self.list(|reader| {
                let flags = reader.reg_flags() | RegFlags::DEF;
                reader.reg_operand(flags).map(|def| defs.push(Operand::Reg(def)))
            })?;
            self.scan.expect_word("=")?;
        }
        Ok(defs)
    }

    /// Reads any flags that stand before an opcode, such as `nuw nsw`.
    #[inline]
    pub fn instr_flags(&mut self) -> InstrFlags {
        let mut flags = InstrFlags::empty();
        while let Some(flag) = InstrFlags::from_word(self.scan.text()) {
            flags |= flag;
            self.scan.bump();
        }
        flags
    }

    fn opcode(&mut self) -> Result<Opcode, ParseError> {
        let machine = self.machine;
        self.scan.name("an opcode", |name| machine.opcode(name))
    }

    /// A directive has commas of its own, so it runs up to the first comma before a keyword.
    fn cfi_directive(&mut self) -> Operand {
        let text = self.scan.balanced_until(|scan| {
            scan.peek() == Token::Comma && scan.peek_second() == Token::Word
        });
        self.scan.eat(Token::Comma);
        self.known_cfi(text)
            .map_or_else(|| Operand::Verbatim(self.function.intern(text)), Operand::Cfi)
    }

    /// The rarer directives, such as `escape`, are only carried.
    fn known_cfi(&self, text: &str) -> Option<Cfi> {
        let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty()).peekable();
        let (word, reg) = (words.next()?, words.next_if(|word| word.starts_with('$')));
        let reg = reg.map(|name| self.machine.register(&name[1..])).transpose().ok()?;
        let offset = words.next().map(str::parse).transpose().ok()?;
        Cfi::from_parts(word, reg, offset).filter(|_| words.next().is_none())
    }

    /// Reads one of the attachments that MIR writes after the operands, if one stands here.
    #[inline]
    pub fn attachment(&mut self, into: &mut Attachments) -> Result<bool, ParseError> {
        if self.scan.peek() != Token::Word {
            return Ok(false);
        }
        if self.scan.eat_word("pre-instr-symbol") {
            into.symbol_before = Some(self.mc_symbol()?);
        } else if self.scan.eat_word("post-instr-symbol") {
            into.symbol_after = Some(self.mc_symbol()?);
        } else if self.scan.eat_word("heap-alloc-marker") {
            into.heap_alloc_marker = Some(self.metadata()?);
        } else if self.scan.eat_word("pcsections") {
            into.pc_sections = Some(self.metadata()?);
        } else if self.scan.eat_word("mmra") {
            into.mmra = Some(self.metadata()?);
        } else if self.scan.eat_word("cfi-type") {
            into.cfi_type = NonZeroU32::new(self.scan.integer("a type hash")?);
        } else if self.scan.eat_word("deactivation-symbol") {
            let name = self.scan.expect(Token::At, "a global")?;
            into.deactivation_symbol = Some(self.function.intern(&name[1..]));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Adds what text leaves to the opcode: debug uses, ties and early clobbers. Implicit operands
    /// go last, wherever they were written.
    fn complete_operands(
        &self,
        instr: Instr,
        operands: &mut [Operand],
    ) -> Result<(), ParseErrorKind> {
        let is_implicit = |operand: &Operand| operand.as_reg().is_some_and(RegOperand::is_implicit);
        if !instr.is_inline_asm() && !operands.is_sorted_by_key(is_implicit) {
            operands.sort_by_key(is_implicit);
        }
        let slots = self.machine.descriptor(instr.opcode).operands();
        let is_def = |operands: &[Operand], position: usize| {
            operands.get(position).and_then(Operand::as_reg).is_some_and(|reg| reg.is_def())
        };
        let written = |operand: &Operand| operand.as_reg()?.tied_def();
        if let Some(position) = operands.iter().filter_map(written).find(|&p| !is_def(operands, p))
        {
            let why = format!("operand {position} is not a def, so nothing can be tied to it");
            return Err(ParseErrorKind::Invalid(why));
        }
        for position in 0..operands.len() {
            let slot = slots.get(position).filter(|_| !is_implicit(&operands[position]));
            let tie = slot.and_then(|slot| slot.tied_to()).filter(|&def| is_def(operands, def));
            let Some(reg) = operands[position].as_reg_mut() else { continue };
            if reg.is_def() {
                if slot.is_some_and(|slot| slot.is_early_clobber()) {
                    reg.flags |= RegFlags::EARLY_CLOBBER;
                }
                continue;
            }
            if instr.is_debug() {
                reg.flags |= RegFlags::DEBUG;
            }
            reg.set_tied_def(reg.tied_def().or(tie));
        }
        Ok(())
    }
}
