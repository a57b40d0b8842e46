//! The statements about opcodes, `time` and `lower`, and the conditions that they may have.

use std::ops::RangeInclusive;

use dagmir_mir::Reg;
use dagmir_mir::machine::syntax::Token;
use dagmir_mir::machine::{Machine, Opcode, PhysReg, RegClass, SubRegIndex};

use super::parse::{Parser, Result};
use crate::{Argument, Form, OperationFlags};

/// Bounds the work of describing one instruction.
const RULES_FOR_AN_OPCODE: usize = 256;
const LONGEST_EXPANSION: usize = 16;
const LONGEST_CONDITION: usize = 16;

/// What an opcode costs, and how the processor treats it, when a condition holds.
#[derive(Debug, Default)]
pub(crate) struct TimeRule {
    condition: Vec<Test>,
    /// None if the processor cannot run it.
    pub(crate) cost: Option<usize>,
    pub(crate) flags: OperationFlags,
    /// The reads, by index, that wait for nothing. An empty set stands for all explicit ones.
    pub(crate) independent: Option<u64>,
    /// The explicit and then implicit defs, by number, that clear the rest of their registers.
    pub(crate) clears: u64,
    /// Defs that the processor works out before execution.
    pub(crate) untracked: Vec<PhysReg>,
}

/// The instructions that stand for another in the assembled code.
#[derive(Clone, Debug)]
pub(crate) struct Lowering {
    condition: Vec<Test>,
    /// Without a list of sources, an instruction keeps the operands that it had.
    expansion: Vec<(Opcode, Option<Vec<Source>>)>,
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Operand(usize),
    Part(usize, SubRegIndex),
    Fixed(Argument),
}

#[derive(Clone, Debug)]
struct Test {
    question: Question,
    answer: bool,
}

#[derive(Clone, Debug)]
enum Question {
    Same(usize, usize),
    Is(usize, Vec<Pattern>),
    Repeated(usize),
    /// About the number of operands beyond the fixed ones.
    Extra(Vec<Pattern>),
}

#[derive(Clone, Debug)]
enum Pattern {
    Register(Reg),
    Member(RegClass),
    Number(RangeInclusive<i64>),
}

impl TimeRule {
    pub(super) fn holds(&self, form: &Form, machine: &Machine) -> bool {
        self.condition.iter().all(|test| test.holds(form, machine))
    }
}

impl Lowering {
    pub(super) fn holds(&self, form: &Form, machine: &Machine) -> bool {
        self.condition.iter().all(|test| test.holds(form, machine))
    }

    pub(crate) fn apply(&self, form: &Form, machine: &Machine) -> impl Iterator<Item = Form> {
        let fetch = |source: &Source| match *source {
            Source::Operand(position) => form.argument(position),
            Source::Part(position, index) => {
                let whole = form.register(position).and_then(Reg::phys);
                let part = whole.and_then(|whole| machine.sub_register(whole, index));
                part.map_or(form.argument(position), |part| Argument::Reg(part.into()))
            }
            Source::Fixed(argument) => argument,
        };
        self.expansion.iter().map(move |(opcode, sources)| match sources {
            Some(sources) => Form::new(*opcode, sources.iter().map(fetch)),
            None => Form::new(*opcode, form.arguments().iter().copied()),
        })
    }
}

impl Test {
    fn holds(&self, form: &Form, machine: &Machine) -> bool {
        let any = |patterns: &[Pattern], argument| {
            patterns.iter().any(|pattern| pattern.matches(argument, machine))
        };
        let answer = match &self.question {
            &Question::Same(a, b) => {
                form.argument(a) == form.argument(b) && form.argument(a) != Argument::Other
            }
            &Question::Repeated(position) => form
                .register(position)
                .is_some_and(|reg| form.arguments()[position + 1..].contains(&Argument::Reg(reg))),
            Question::Is(position, patterns) => any(patterns, form.argument(*position)),
            Question::Extra(patterns) => {
                let fixed = machine.descriptor(form.opcode).operands().len();
                any(patterns, Argument::Imm(form.arguments().len() as i64 - fixed as i64))
            }
        };
        answer == self.answer
    }
}

impl Pattern {
    fn matches(&self, argument: Argument, machine: &Machine) -> bool {
        match (self, argument) {
            (Pattern::Register(wanted), Argument::Reg(reg)) => reg == *wanted,
            (Pattern::Member(class), Argument::Reg(reg)) => {
                reg.phys().is_some_and(|register| machine.class_contains(*class, register))
            }
            (Pattern::Number(range), Argument::Imm(value)) => range.contains(&value),
            _ => false,
        }
    }
}

impl Parser<'_> {
    pub(super) fn time_rule(&mut self) -> Result<()> {
        let mut rule = TimeRule::default();
        if !self.cursor.eat_keyword("none") {
            rule.cost = Some(self.known("cost", |model| &model.costs)?);
        }
        while self.cursor.at(Token::Word) && !self.cursor.at_keyword("if") {
            self.time_property(&mut rule)?;
        }
        rule.condition = self.condition()?;
        let number = self.model.rules.len() as u32;
        self.model.rules.push(rule);

        self.cursor.expect(Token::Colon, "`:` and opcodes")?;
        loop {
            let start = self.cursor.position();
            let opcode = self.opcode()?;
            let model = &mut self.model;
            let last = &mut model.last_link[opcode.index()];
            let earlier = |&link: &u32| Some(model.links[(link as usize).checked_sub(1)?].1);
            if std::iter::successors(Some(*last), earlier).count() > RULES_FOR_AN_OPCODE {
                return Err(self.too_many_rules(start));
            }
            model.links.push((number, *last));
            *last = model.links.len() as u32;
            if !self.cursor.at(Token::Word) {
                return Ok(());
            }
        }
    }

    fn time_property(&mut self, rule: &mut TimeRule) -> Result<()> {
        const PROPERTIES: &str =
            "independent zero-idiom move call clears untracked load-barrier store-barrier";
        let word = self.cursor.advance();
        match word.text {
            "independent" | "zero-idiom" => {
                if word.text == "zero-idiom" {
                    rule.flags |= OperationFlags::ZERO_IDIOM;
                }
                let has_list = self.cursor.at(Token::Open);
                rule.independent = Some(if has_list { self.small_set()? } else { 0 });
            }
            "move" => rule.flags |= OperationFlags::MOVE,
            "call" => rule.flags |= OperationFlags::CALL,
            "load-barrier" => rule.flags |= OperationFlags::LOAD_BARRIER,
            "store-barrier" => rule.flags |= OperationFlags::STORE_BARRIER,
            "clears" => rule.clears = self.small_set()?,
            "untracked" => rule.untracked = self.list(Parser::register)?,
            _ => return Err(self.cursor.unknown(&word, "property", PROPERTIES.split(' '))),
        }
        Ok(())
    }

    pub(super) fn lowering(&mut self) -> Result<()> {
        let start = self.cursor.position();
        let mut opcodes = vec![self.opcode()?];
        while self.cursor.at(Token::Word) && opcodes.len() < RULES_FOR_AN_OPCODE {
            opcodes.push(self.opcode()?);
        }
        self.cursor.expect(Token::Equals, "`=`")?;
        let mut expansion = Vec::new();
        let mut goes_on = !self.cursor.eat_keyword("none");
        while goes_on {
            let opcode = self.opcode()?;
            let has_list = self.cursor.at(Token::Open);
            expansion.push((opcode, has_list.then(|| self.list(Parser::source)).transpose()?));
            goes_on = expansion.len() < LONGEST_EXPANSION && self.cursor.eat(Token::Comma);
        }
        let lowering = Lowering { expansion, condition: self.condition()? };
        for opcode in opcodes {
            let known = self.model.lowerings.entry(opcode).or_default();
            known.push(lowering.clone());
            if known.len() > RULES_FOR_AN_OPCODE {
                return Err(self.too_many_rules(start));
            }
        }
        Ok(())
    }

    fn too_many_rules(&self, start: usize) -> dagmir_mir::text::ParseError {
        let message = format!("an opcode has at most {RULES_FOR_AN_OPCODE} rules of a kind");
        self.cursor.error(self.cursor.span_from(start), message)
    }

    fn source(&mut self) -> Result<Source> {
        if self.cursor.eat(Token::Percent) {
            let position = self.cursor.number()?;
            if !self.cursor.eat(Token::Colon) {
                return Ok(Source::Operand(position));
            }
            let name = self.name("sub-register index")?;
            let index = self.model.machine.sub_reg_index(name.text);
            return Ok(Source::Part(
                position,
                index.map_err(|it| self.cursor.error(name.span, it))?,
            ));
        }
        let is_number = self.at_number();
        let fixed =
            if is_number { Argument::Imm(self.integer()?) } else { Argument::Reg(self.reg()?) };
        Ok(Source::Fixed(fixed))
    }

    /// The `if` clause, if there is one.
    fn condition(&mut self) -> Result<Vec<Test>> {
        let mut tests = Vec::new();
        let mut goes_on = self.cursor.eat_keyword("if");
        while goes_on && tests.len() < LONGEST_CONDITION {
            let answer = !self.cursor.eat(Token::Not);
            tests.push(Test { answer, question: self.question()? });
            goes_on = self.cursor.at(Token::Word) || self.cursor.at(Token::Not);
        }
        Ok(tests)
    }

    fn question(&mut self) -> Result<Question> {
        let word = self.cursor.word("a test, such as `same(1 2)`")?;
        match word.text {
            "same" => match self.list(|parser| parser.cursor.number())?[..] {
                [a, b] => Ok(Question::Same(a, b)),
                _ => Err(self.cursor.error(word.span, "`same` takes two operand numbers")),
            },
            "is" => {
                self.cursor.expect(Token::Open, "`(`")?;
                let position = self.cursor.number()?;
                self.cursor.expect(Token::Colon, "`:`")?;
                Ok(Question::Is(position, self.rest_of_list(Parser::pattern)?))
            }
            "repeated" => Ok(Question::Repeated(self.cursor.argument()?)),
            "extra" => Ok(Question::Extra(self.list(Parser::pattern)?)),
            _ => Err(self.cursor.unknown(&word, "test", ["same", "is", "repeated", "extra"])),
        }
    }

    fn pattern(&mut self) -> Result<Pattern> {
        if self.at_number() {
            let first = self.integer()?;
            let last = if self.cursor.eat(Token::Range) { self.integer()? } else { first };
            return Ok(Pattern::Number(first..=last));
        }
        // A class may share its name with its one register, so either reading will do.
        let Some(class) = self.model.machine.find_class(self.cursor.peek()) else {
            return self.reg().map(Pattern::Register);
        };
        self.cursor.advance();
        Ok(Pattern::Member(class))
    }

    fn small_set(&mut self) -> Result<u64> {
        Ok(self.list(|parser| parser.number(0..=63))?.iter().fold(0, |set, bit| set | 1 << bit))
    }

    fn at_number(&self) -> bool {
        self.cursor.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit())
    }

    fn integer(&mut self) -> Result<i64> {
        let sign = if self.cursor.eat(Token::Minus) { -1 } else { 1 };
        Ok(sign * self.cursor.number::<i64>()?)
    }

    fn reg(&mut self) -> Result<Reg> {
        if self.cursor.eat_keyword("noreg") { Ok(Reg::NONE) } else { Ok(self.register()?.into()) }
    }

    fn register(&mut self) -> Result<PhysReg> {
        let name = self.name("register")?;
        self.model.machine.register(name.text).map_err(|it| self.cursor.error(name.span, it))
    }

    fn opcode(&mut self) -> Result<Opcode> {
        let name = self.name("opcode")?;
        self.model.machine.opcode(name.text).map_err(|it| self.cursor.error(name.span, it))
    }
}
