//! The layout of an inline assembly instruction's operands.
//!
//! The text and a word of options come first. Then come groups: a word that says what follows, and
//! that many operands.

use super::Operand;

/// What a group of operands is for, by its number in the group's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsmRole {
    /// Registers that are read.
    Use = 1,
    /// Registers that are written.
    Def,
    /// Registers that are written before the inputs are read.
    EarlyDef,
    /// Registers that are destroyed.
    Clobber,
    /// A constant.
    Immediate,
    /// The address of memory.
    Memory,
    /// The address of a function.
    Function,
}

/// The word that starts a group of operands of inline assembly.
#[derive(Clone, Copy, Debug)]
pub struct AsmGroup(u32);

impl From<u32> for AsmGroup {
    fn from(word: u32) -> AsmGroup {
        AsmGroup(word)
    }
}

impl AsmGroup {
    /// Whether inline assembly with these operands asks for an aligned stack, as a call would.
    #[inline]
    pub fn aligns_stack(operands: &[Operand]) -> bool {
        matches!(operands, [_, Operand::Imm(options), ..] if options & 2 != 0)
    }

    /// Each group of an instruction, with the position of its word.
    pub(crate) fn all(operands: &[Operand]) -> impl Iterator<Item = (usize, AsmGroup)> {
        let at =
            |position: usize| Some((position, AsmGroup(operands.get(position)?.as_imm()? as u32)));
        std::iter::successors(at(2), move |&(position, group)| at(position + 1 + group.len()))
    }

    /// What the group is for, unless the word is malformed.
    pub fn role(self) -> Option<AsmRole> {
        use AsmRole::*;
        let roles = [Use, Def, EarlyDef, Clobber, Immediate, Memory, Function];
        roles.into_iter().find(|&role| role as u32 == self.0 & 7)
    }

    /// The number of operands after the word.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(self) -> usize {
        (self.0 >> 3 & 0x1fff) as usize
    }

    /// The number of the group that must get the same registers.
    pub fn tied_group(self) -> Option<u32> {
        (self.0 >> 31 != 0).then_some(self.constraint())
    }

    /// For a group of registers, the number of their class.
    pub(crate) fn class_number(self) -> Option<usize> {
        (self.constraint() as usize & 0x3fff).checked_sub(1).filter(|_| self.tied_group().is_none())
    }

    /// For a group of registers, whether memory would do as well.
    pub(crate) fn is_foldable(self) -> bool {
        self.0 >> 30 == 1
    }

    /// For a memory group, the number of its constraint letter.
    pub(crate) fn constraint(self) -> u32 {
        self.0 >> 16 & 0x7fff
    }
}
