//! Writes a function, or any piece of one, as LLVM 22's MIR.

mod block;
mod canonical;
mod document;
mod inline_asm;
mod instr;
mod memory;
mod operand;
mod stable;
mod yaml;

use std::fmt::{self, Write};

use crate::machine::Machine;
use crate::{Function, Label, LabelKind};

pub use document::write_ir_module;
pub use stable::{Line, StableNames};

/// Appends pieces of a function's text to a string. Each method returns the writer, for chaining.
#[derive(Debug)]
pub struct Writer<'a> {
    out: &'a mut String,
    function: &'a Function,
    machine: &'static Machine,
    /// Which virtual registers have a def to show their class on. Empty means that all have.
    has_def: Vec<bool>,
    /// Whether this is for a snapshot, which leaves out the numbers that words explain.
    is_canonical: bool,
    /// Whether this is a whole document, which LLVM may read.
    is_for_llvm: bool,
}

impl<'a> Writer<'a> {
    /// A writer of pieces of `function`.
    pub fn new(out: &'a mut String, function: &'a Function) -> Writer<'a> {
        Writer {
            out,
            function,
            machine: function.machine(),
            has_def: Vec::new(),
            is_canonical: false,
            is_for_llvm: false,
        }
    }

    /// Writes `text` as it is.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    /// Writes a number in decimal.
    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    /// Writes anything that displays.
    pub fn display(&mut self, value: impl fmt::Display) -> &mut Self {
        // Writing to a string cannot fail.
        let _ = write!(self.out, "{value}");
        self
    }

    /// Writes each item, with commas between them.
    #[inline]
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            write(self, item);
        }
        self
    }

    /// Writes each word, and a space after it.
    #[inline]
    pub fn words(&mut self, words: impl Iterator<Item = &'static str>) -> &mut Self {
        words.fold(self, |writer, word| writer.text(word).text(" "))
    }

    /// Writes a label's number or name.
    #[inline]
    pub fn label(&mut self, label: Label) -> &mut Self {
        match label.kind() {
            LabelKind::Number(number) => self.number(number),
            LabelKind::Name(name) => self.symbol(name),
        }
    }

    /// Writes a symbol's text.
    #[inline]
    pub fn symbol(&mut self, symbol: crate::Symbol) -> &mut Self {
        self.text(&self.function[symbol])
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        Writer::new(&mut text, self).document();
        f.write_str(&text)
    }
}

impl Function {
    /// The blocks and their instructions as MIR, without the YAML around them.
    pub fn body_text(&self) -> String {
        let mut text = String::new();
        Writer::new(&mut text, self).body("");
        text
    }

    /// One instruction as MIR.
    pub fn instr_text(&self, id: crate::InstrId) -> String {
        let mut text = String::new();
        Writer::new(&mut text, self).instr(id);
        text
    }

    /// One register as MIR.
    pub fn reg_text(&self, reg: impl Into<crate::Reg>) -> String {
        let mut text = String::new();
        Writer::new(&mut text, self).reg(reg);
        text
    }
}
