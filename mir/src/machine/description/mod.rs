//! Reads a target description. The format is in `docs/target-descriptions.md`.
//!
//! Statements fill the machine's tables as they come, so a name is defined before it is used. What
//! follows from several statements, units and the class lattice, is derived at the end. Until
//! then, ids have the default stamp.

mod classes;
#[allow(missing_docs, reason = "public only to dagmir's own crates")]
pub(super) mod cursor;
mod features;
mod inference;
mod lattice;
mod lists;
mod opcodes;
mod parts;
mod registers;
mod reserved;
mod stamp;
mod usage;

use self::cursor::{Cursor, Result, Token};
use super::Machine;
use super::image::Stored;
use crate::text::ParseError;

const VERSION: u64 = 1;
const STANDARD_OPCODES: &str = include_str!("standard.target");

struct Parser<'s> {
    cursor: Cursor<'s>,
    machine: Machine,
    registers: registers::Pending,
    classes: classes::Pending,
    opcodes: opcodes::Pending,
}

type Statement = fn(&mut Parser) -> Result<()>;

const STATEMENTS: &[(&str, Statement)] = &[
    ("opcode", |parser| parser.opcode()),
    ("feature", |parser| parser.feature()),
    ("baseline", |parser| parser.baseline()),
    ("triple", |parser| parser.triple()),
    ("cpu", |parser| parser.cpu()),
    ("registers", |parser| parser.declare_registers()),
    ("constant", |parser| parser.constant()),
    ("rounding", |parser| parser.rounding()),
    ("scratch", |parser| parser.scratch()),
    ("callee-saved", |parser| parser.callee_saved()),
    ("live-out", |parser| parser.live_out()),
    ("reserved", |parser| parser.reserved()),
    ("reserved-by", |parser| parser.reserved_by()),
    ("frame-pointers", |parser| parser.frame_pointers()),
    ("call-frame", |parser| parser.call_frame()),
    ("alias", |parser| parser.alias()),
    ("index", |parser| parser.index()),
    ("parts", |parser| parser.parts()),
    ("mask", |parser| parser.mask()),
    ("class", |parser| parser.class()),
    ("complete-classes", |parser| parser.complete_classes()),
    ("with-sub", |parser| parser.with_sub()),
    ("type", |parser| parser.type_rule()),
    ("cross-copy", |parser| parser.cross_copy_rule()),
    ("operand-class", |parser| parser.operand_class_rule()),
    ("flag", |parser| parser.target_flag()),
    ("mode", |parser| parser.mode()),
    ("available", |parser| parser.available()),
    ("offset", |parser| parser.offset()),
    ("register", |parser| parser.encoding()),
    ("encode", |parser| parser.encoding()),
];

impl Machine {
    /// Reads a target description.
    ///
    /// ```
    /// use dagmir_mir::machine::Machine;
    ///
    /// let machine = Machine::parse(
    ///     "dagmir-target 1
    ///      machine tiny
    ///      registers r{0..7}
    ///      class gpr bits(32) types(i32): r0..r7
    ///      type i32 = gpr
    ///      opcode ADD (def gpr, gpr, gpr) commutable",
    /// )?;
    /// assert_eq!(machine.descriptor(machine.opcode("ADD")?).def_count(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn parse(description: &str) -> std::result::Result<Machine, ParseError> {
        let mut parser = Parser {
            cursor: Cursor::new(STANDARD_OPCODES),
            machine: Machine::empty(),
            registers: Default::default(),
            classes: Default::default(),
            opcodes: Default::default(),
        };
        parser.statements()?;
        parser.cursor = Cursor::new(description);
        parser.header()?;
        parser.statements()?;

        parser.derive_registers()?;
        if !parser.classes.are_complete {
            parser.infer_classes()?;
        }
        parser.derive_lattice()?;
        parser.number_operand_classes();
        parser.supply_default_cpu();
        parser.machine.stamp_ids();
        Ok(parser.machine)
    }
}

impl Parser<'_> {
    fn header(&mut self) -> Result<()> {
        let cursor = &mut self.cursor;
        cursor.format_line("dagmir-target", VERSION)?;
        if !cursor.eat_keyword("machine") {
            return Err(cursor.unexpected("`machine NAME`"));
        }
        let name = cursor.word("the machine's name")?;
        cursor.check_identifier(&name, &[])?;
        self.machine.name = name.text.as_bytes().to_vec().into();
        cursor.end_line()
    }

    /// `dagmir_mc::Encodings` reads these lines.
    fn encoding(&mut self) -> Result<()> {
        while !self.cursor.at(Token::LineEnd) && !self.cursor.at(Token::FileEnd) {
            self.cursor.advance();
        }
        Ok(())
    }

    fn statements(&mut self) -> Result<()> {
        while self.cursor.eat(Token::LineEnd) {}
        while !self.cursor.at(Token::FileEnd) {
            let keyword = self.cursor.word("a statement")?;
            let Some((_, statement)) = STATEMENTS.iter().find(|known| known.0 == keyword.text)
            else {
                let known = STATEMENTS.iter().map(|known| known.0);
                return Err(self.cursor.unknown(&keyword, "statement", known));
            };
            statement(self)?;
            self.cursor.end_line()?;
        }
        Ok(())
    }
}
