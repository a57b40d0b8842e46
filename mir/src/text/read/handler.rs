//! What a landing pad catches: `personality @p(catch 1 @type, catch 2, filter(@type), cleanup)`.

use crate::text::{ParseError, Reader, Token};
use crate::{Action, Handler, Symbol};

impl Reader<'_> {
    /// Reads what follows the word `personality`.
    pub(super) fn handler(&mut self) -> Result<Handler, ParseError> {
        let (personality, mut actions) = (self.global_name()?, Vec::new());
        self.parenthesised_list(|reader| reader.action().map(|action| actions.push(action)))?;
        Ok(Handler { personality, actions })
    }

    fn action(&mut self) -> Result<Action, ParseError> {
        if self.scan.eat_word("catch") {
            let selector = self.scan.integer("a selector")?;
            let ty = (self.scan.peek() == Token::At).then(|| self.global_name());
            Ok(Action::Catch(selector, ty.transpose()?))
        } else if self.scan.eat_word("filter") {
            let mut types = Vec::new();
            self.parenthesised_list(|reader| reader.global_name().map(|ty| types.push(ty)))?;
            Ok(Action::Filter(types))
        } else if self.scan.eat_word("cleanup") {
            Ok(Action::Cleanup)
        } else {
            Err(self.scan.unexpected("`catch`, `filter` or `cleanup`"))
        }
    }

    fn global_name(&mut self) -> Result<Symbol, ParseError> {
        let name = self.scan.expect(Token::At, "a symbol such as `@name`")?;
        Ok(self.function.intern(&name[1..]))
    }
}
