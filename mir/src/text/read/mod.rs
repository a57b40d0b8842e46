//! Reads the pieces that MIR bodies and `.dag` files have in common into a function.

mod block;
mod body;
mod handler;
mod instr;
mod memory;
mod metadata;
mod operand;
mod register;

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{ParseError, ParseErrorKind, Scanner, Token};
use crate::machine::Machine;
use crate::{
    BlockId, Function, JumpTableId, Label, PoolEntry, PoolIndex, StackObject, StackSlot, VReg,
};

/// Builds a [`Function`] from text, and resolves the names that the text uses.
///
/// Registers and blocks may be mentioned before they are defined; [`Reader::finish`] checks that
/// all were. Stack objects, constants and jump tables are declared first.
#[derive(Debug)]
pub struct Reader<'s> {
    /// The tokens. A caller may replace them to read another part of the same source.
    pub scan: Scanner<'s>,
    /// The function so far.
    pub function: Function,
    machine: &'static Machine,
    /// Whether this is a MIR body, which is read as loosely as LLVM reads it.
    is_mir: bool,
    vregs: FxHashMap<Label, VReg>,
    vreg_labels: Vec<Label>,
    /// For each register, its first mention until it has been given a class or a type.
    undeclared_vregs: Vec<Option<Range<usize>>>,
    blocks: FxHashMap<u32, BlockId>,
    /// For each block, its first mention until it has been defined.
    undefined_blocks: Vec<Option<Range<usize>>>,
    defined_blocks: Vec<BlockId>,
    stack: FxHashMap<(bool, u32), StackSlot>,
    constants: FxHashMap<u32, PoolIndex>,
    jump_tables: FxHashMap<u32, JumpTableId>,
}

impl<'s> Reader<'s> {
    /// Starts to fill in `function`, which has no blocks or registers yet.
    pub fn new(scan: Scanner<'s>, function: Function) -> Reader<'s> {
        Reader {
            scan,
            machine: function.machine(),
            is_mir: false,
            function,
            vregs: FxHashMap::default(),
            vreg_labels: Vec::new(),
            undeclared_vregs: Vec::new(),
            blocks: FxHashMap::default(),
            undefined_blocks: Vec::new(),
            defined_blocks: Vec::new(),
            stack: FxHashMap::default(),
            constants: FxHashMap::default(),
            jump_tables: FxHashMap::default(),
        }
    }

    /// Makes `%stack.N` or `%fixed-stack.N` known.
    pub fn declare_stack_object(&mut self, object: StackObject) -> Result<(), ParseErrorKind> {
        let key = (object.fixed, object.id);
        let slot = self.function.add_stack_object(object);
        self.function.read_stack_variable(slot);
        refuse_second(self.stack.insert(key, slot), "stack object", key.1)
    }

    /// Makes `%const.N` known.
    pub(crate) fn declare_constant(
        &mut self,
        id: u32,
        entry: PoolEntry,
    ) -> Result<PoolIndex, ParseErrorKind> {
        let index = PoolIndex::from_index(self.function.constants.len());
        self.function.constants.push(entry);
        refuse_second(self.constants.insert(id, index), "constant", id).map(|()| index)
    }

    /// Makes `%jump-table.N` known.
    pub fn declare_jump_table(&mut self, id: u32, to: Vec<BlockId>) -> Result<(), ParseErrorKind> {
        let index = JumpTableId::from_index(self.function.jump_tables.tables.len());
        self.function.jump_tables.tables.push(to);
        refuse_second(self.jump_tables.insert(id, index), "jump table", id)
    }

    /// The label for a number or a name.
    #[inline]
    pub fn label(&mut self, text: &str) -> Label {
        match small_number(text) {
            Some(number) => Label::number(number),
            None => Label::name(self.function.intern(text)),
        }
    }

    /// Reads one or more items with commas between them.
    pub fn list(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        item(self)?;
        while self.scan.eat(Token::Comma) {
            item(self)?;
        }
        Ok(())
    }

    /// Like [`Reader::list`], but a comma may follow the last item where `is_end` holds after it.
    fn loose_list(
        &mut self,
        is_end: impl Fn(&Scanner<'s>) -> bool,
        mut item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        while !is_end(&self.scan) {
            item(self)?;
            if !self.scan.eat(Token::Comma) {
                break;
            }
        }
        Ok(())
    }

    /// Reads `(`, any number of items with commas between them, and `)`.
    pub fn parenthesised_list(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<(), ParseError>,
    ) -> Result<(), ParseError> {
        self.scan.expect_word("(")?;
        self.loose_list(|scan| scan.peek() == Token::CloseParen, item)?;
        self.scan.expect_word(")")
    }

    /// Checks that every name was defined, and lays the blocks out in the order of their headers.
    pub fn finish(mut self) -> Result<Function, ParseError> {
        if let Some((index, span)) = first_pending(&self.undefined_blocks) {
            let number = self.function[BlockId::from_index(index)].number;
            return Err(self.scan.error(span, format!("there is no block `bb.{number}`")));
        }
        if let Some((index, span)) = first_pending(&self.undeclared_vregs) {
            // Banks are not described, so only the lack of a type shows a misspelled class.
            let bank = self.function.vregs.details(VReg::from_index(index)).bank;
            return Err(
                match bank.and_then(|bank| self.machine.class(&self.function[bank]).err()) {
                    Some(unknown) => self.scan.error(span, unknown),
                    None => self
                        .scan
                        .error(span, "this register has no class: write it once as `%name:class`"),
                },
            );
        }
        self.function.vregs.set_labels(&self.vreg_labels);
        self.function.set_layout(self.defined_blocks);
        Ok(self.function)
    }
}

fn first_pending(mentions: &[Option<Range<usize>>]) -> Option<(usize, Range<usize>)> {
    mentions.iter().enumerate().find_map(|(index, span)| Some((index, span.clone()?)))
}

fn refuse_second<T>(earlier: Option<T>, what: &'static str, id: u32) -> Result<(), ParseErrorKind> {
    earlier.map_or(Ok(()), |_| Err(ParseErrorKind::Duplicate { what, name: id.to_string() }))
}

/// The value of `text` if it is all digits and fits a [`Label`].
#[inline]
fn small_number(text: &str) -> Option<u32> {
    let digit =
        |number: u32, byte: u8| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0'));
    (1..=9).contains(&text.len()).then(|| text.bytes().try_fold(0, digit))?
}

/// Splits `3.name` into its number and its name, which may be missing.
fn number_and_suffix(text: &str) -> Option<(u32, Option<&str>)> {
    match text.split_once('.') {
        Some((number, suffix)) => Some((small_number(number)?, Some(suffix))),
        None => Some((small_number(text)?, None)),
    }
}
