//! Memory operands.

use smallvec::SmallVec;

use super::Reader;
use crate::text::{ParseError, Scanner, Token};
use crate::{AtomicOrdering, LowType, MemFlags, MemOperand, Pointer, Region, Run};

impl Reader<'_> {
    /// Reads `:: (access), (access)`, if it stands here.
    pub fn memory(&mut self) -> Result<Run, ParseError> {
        if !self.scan.eat(Token::DoubleColon) {
            return Ok(Run::default());
        }
        let mut accesses = SmallVec::<[MemOperand; 2]>::new();
        self.loose_list(Scanner::at_line_end, |reader| {
            reader.access().map(|one| accesses.push(one))
        })?;
        Ok(self.function.add_memory(accesses))
    }

    fn access(&mut self) -> Result<MemOperand, ParseError> {
        let mut access = MemOperand::default();
        self.scan.expect_word("(")?;
        self.access_flags(&mut access)?;
        if self.scan.eat_word("syncscope") {
            let name = self.scan.parenthesised(|scan| scan.expect(Token::String, "a scope"))?;
            access.sync_scope = Some(self.function.intern(name));
        }
        access.ordering = self.ordering();
        access.failure_ordering = self.ordering();
        if self.scan.peek() == Token::Integer {
            let span = self.scan.span();
            let bits = self.scan.integer::<u32>("a size in bytes")?.checked_mul(8);
            let bits = bits.ok_or_else(|| self.scan.error(span, "no type is this large"))?;
            access.ty = Some(LowType::scalar(bits));
        } else if !self.scan.eat_word("unknown-size") {
            self.scan.expect(Token::OpenParen, "a type in parentheses, such as `(s32)`")?;
            access.ty = Some(self.low_type()?);
            self.scan.expect_word(")")?;
        }
        if ["from", "into", "on"].into_iter().any(|word| self.scan.eat_word(word)) {
            access.pointer = self.pointer()?;
        }
        access.offset = self.offset()?;
        while self.scan.eat(Token::Comma) {
            self.access_attribute(&mut access)?;
        }
        self.scan.expect_word(")")?;
        Ok(access)
    }

    fn access_flags(&mut self, access: &mut MemOperand) -> Result<(), ParseError> {
        loop {
            if self.scan.peek() == Token::String {
                let start = self.scan.offset();
                while self.scan.eat(Token::String) {}
                access.target_flags = Some(self.function.intern(self.scan.text_from(start)));
            }
            match MemFlags::from_word(self.scan.text()) {
                Some(flag) => access.flags |= flag,
                None if access.flags.intersects(MemFlags::LOAD | MemFlags::STORE) => return Ok(()),
                None => return Err(self.scan.unexpected("`load` or `store`")),
            }
            self.scan.bump();
        }
    }

    fn ordering(&mut self) -> Option<AtomicOrdering> {
        if self.scan.peek() != Token::Word {
            return None;
        }
        let found = AtomicOrdering::WORDS.into_iter().find(|(_, word)| self.scan.eat_word(word));
        found.map(|(ordering, _)| ordering)
    }

    fn pointer(&mut self) -> Result<Pointer, ParseError> {
        let (start, first) = (self.scan.offset(), self.scan.text());
        if first.starts_with("%stack.") || first.starts_with("%fixed-stack.") {
            return self.stack_slot().map(Pointer::Stack);
        }
        if self.scan.eat_word("unknown-address") {
            return Ok(Pointer::Unknown);
        }
        if self.scan.eat_word("`") {
            self.scan.raw_until(b'`');
            self.scan.expect_word("`")?;
        } else {
            self.scan.balanced_until(|scan| {
                matches!(scan.peek(), Token::Comma | Token::Plus | Token::Minus)
            });
        }
        match self.scan.text_from(start) {
            "" => Err(self.scan.unexpected("what is accessed")),
            text => Ok(match Region::WORDS.iter().find(|region| region.1 == text) {
                Some(region) => Pointer::Region(region.0),
                None => Pointer::Named(self.function.intern(text)),
            }),
        }
    }

    fn access_attribute(&mut self, access: &mut MemOperand) -> Result<(), ParseError> {
        if self.scan.eat_word("align") {
            (access.align, access.base_align) = (Some(self.alignment()?), None);
        } else if self.scan.eat_word("basealign") {
            access.base_align = Some(self.alignment()?);
        } else if self.scan.eat_word("addrspace") {
            access.address_space = self.scan.integer("an address space")?;
        } else {
            let kind = MemOperand::METADATA_KINDS.iter().position(|kind| self.scan.eat_word(kind));
            let expected = "`align`, `basealign`, `addrspace` or metadata such as `!tbaa`";
            let kind = kind.ok_or_else(|| self.scan.unexpected(expected))?;
            access.metadata[kind] = Some(self.metadata()?);
        }
        Ok(())
    }

    /// Reads a power of two.
    pub fn alignment(&mut self) -> Result<u64, ParseError> {
        let span = self.scan.span();
        match self.scan.integer::<u64>("an alignment")? {
            bytes if bytes.is_power_of_two() => Ok(bytes),
            bytes => Err(self.scan.error(span, format!("alignment {bytes} is not a power of two"))),
        }
    }
}
