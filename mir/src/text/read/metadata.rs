//! Metadata nodes and debug expressions.

use smallvec::SmallVec;

use super::{Reader, small_number};
use crate::text::{ParseError, Token, UnknownName};
use crate::{Expression, ExpressionOp, Metadata, Operand};

impl Reader<'_> {
    /// Reads `!12`, or a node written in place such as `!DILocation(line: 0, scope: !4)`.
    #[inline]
    pub fn metadata(&mut self) -> Result<Metadata, ParseError> {
        let start = self.scan.offset();
        let name = &self.scan.expect(Token::Bang, "metadata such as `!12`")?[1..];
        if let Some(number) = small_number(name) {
            return Ok(Metadata::numbered(number));
        }
        let (open, close) = if name.is_empty() { ("{", "}") } else { ("(", ")") };
        self.scan.expect_word(open)?;
        self.scan.balanced_until(|_| false);
        self.scan.expect_word(close)?;
        Ok(self.function.inline_metadata(&self.scan.text_from(start)[1..]))
    }

    /// In MIR, an expression that is no list of operations we know is carried as text.
    pub(super) fn any_expression(&mut self) -> Result<Operand, ParseError> {
        let before = self.scan.clone();
        self.expression().map(Operand::Expression).or_else(|error| {
            if !self.is_mir {
                return Err(error);
            }
            self.scan = before;
            let start = self.scan.offset();
            self.scan.bump();
            self.scan.parenthesised(|scan| Ok(scan.balanced_until(|_| false)))?;
            Ok(Operand::Verbatim(self.function.intern(self.scan.text_from(start))))
        })
    }

    /// Reads `!DIExpression(...)`.
    pub fn expression(&mut self) -> Result<Expression, ParseError> {
        self.scan.expect_word("!DIExpression")?;
        let mut ops = SmallVec::<[ExpressionOp; 8]>::new();
        self.parenthesised_list(|reader| {
            let (code, count) = reader.scan.name("a `DW_OP_` operation", |name| {
                let unknown = || UnknownName::new("operation", name, ExpressionOp::names());
                ExpressionOp::lookup(name).ok_or_else(unknown)
            })?;
            let mut op = ExpressionOp::new(code);
            for argument in &mut op.arguments[..count] {
                reader.scan.expect(Token::Comma, "another argument")?;
                *argument = reader.expression_argument()?;
            }
            ops.push(op);
            Ok(())
        })?;
        Ok(self.function.add_expression(ops))
    }

    fn expression_argument(&mut self) -> Result<u64, ParseError> {
        match ExpressionOp::encoding(self.scan.text()) {
            Some(encoding) => {
                self.scan.bump();
                Ok(encoding)
            }
            None => self.scan.integer("an argument"),
        }
    }
}
