//! The statements about opcodes and target flags.

use std::sync::LazyLock;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Parser;
use super::cursor::{Result, Token, Word};
use crate::machine::descriptor::DescriptorEntry;
use crate::machine::names::Names;
use crate::machine::table::{Interner, Stretch, unstamped};
use crate::machine::{Opcode, OpcodeFlags, Slot, SlotKind};

const OPERAND_LIMIT: usize = 255;
const FLAG_LIMIT: usize = 1024;

/// The flags by their spelling here: `MAY_LOAD` is `may-load`.
static FLAGS: LazyLock<IndexMap<String, OpcodeFlags, FxBuildHasher>> = LazyLock::new(|| {
    let spell = |name: &str| name.to_ascii_lowercase().replace('_', "-");
    OpcodeFlags::all().iter_names().map(|(name, flag)| (spell(name), flag)).collect()
});

#[derive(Default)]
pub(super) struct Pending {
    restated: FxHashSet<Opcode>,
    entries: Interner<DescriptorEntry>,
    slots: Interner<Slot>,
    implicit: Interner<u32>,
    tags: Interner<u16>,
}

#[derive(Default)]
struct Operands {
    slots: Vec<Slot>,
    def_count: usize,
}

impl Parser<'_> {
    pub(super) fn opcode(&mut self) -> Result<()> {
        let name = self.cursor.word("the opcode's name")?;
        self.cursor.check_identifier(&name, &[])?;
        let operands = self.operands()?;

        let mut entry = DescriptorEntry {
            def_count: operands.def_count as u64,
            slots: self.opcodes.slots.intern(&mut self.machine.opcodes.slots, &operands.slots),
            ..DescriptorEntry::default()
        };
        if operands.slots.iter().any(|slot| slot.is_optional_def()) {
            entry.flags = OpcodeFlags::OPTIONAL_DEF.bits();
        }
        while let Some(word) = self.cursor.next_word() {
            self.opcode_property(&word, &mut entry)?;
        }

        let restated = self.machine.find_opcode(name.text);
        let restated = restated.filter(|&op| op.is_standard() && self.opcodes.restated.insert(op));
        if restated.is_some_and(|opcode| !self.only_adds_classes(opcode, &operands, &entry)) {
            let message = format!(
                "`{}` is a standard opcode: its `reg` operands may get classes, but nothing else may change",
                name.text
            );
            return Err(self.cursor.error(name.span, message));
        }
        let tables = &mut self.machine.opcodes;
        let place = self.opcodes.entries.intern(&mut tables.entries, &[entry]).start();
        if let Some(opcode) = restated {
            tables.entry_of.to_mut()[opcode.index()] = place;
        } else {
            self.cursor.define(&name, "opcode", &mut tables.names, Names::LIMIT)?;
            tables.entry_of.to_mut().push(place);
        }
        Ok(())
    }

    /// Every stage relies on what the standard opcodes take and do.
    fn only_adds_classes(&self, opcode: Opcode, new: &Operands, entry: &DescriptorEntry) -> bool {
        let old = self.machine.descriptor(opcode);
        let shape = |slot: &Slot| match slot.kind() {
            SlotKind::Register => Slot { class: 0, ..*slot },
            _ => *slot,
        };
        old.def_count() == new.def_count
            && old.operands().iter().map(shape).eq(new.slots.iter().map(shape))
            && old.flags().bits() == entry.flags
            && entry.implicit_defs.len() + entry.implicit_uses.len() == 0
    }

    fn opcode_property(&mut self, word: &Word, entry: &mut DescriptorEntry) -> Result<()> {
        let list = match word.text {
            "defs" => &mut entry.implicit_defs,
            "uses" => &mut entry.implicit_uses,
            "tags" => &mut entry.tags,
            flag => {
                let known = FLAGS.keys().map(String::as_str).chain(["defs", "uses", "tags"]);
                let unknown = || self.cursor.unknown(word, "property", known);
                entry.flags |= FLAGS.get(flag).ok_or_else(unknown)?.bits();
                return Ok(());
            }
        };
        if list.len() > 0 {
            return Err(self
                .cursor
                .error(word.span.clone(), format!("`{}` is given twice", word.text)));
        }
        self.cursor.expect(Token::Open, "`(`")?;
        *list = if word.text == "tags" { self.tags()? } else { self.implicit_registers()? };
        self.cursor.expect(Token::Close, "`)`")
    }

    fn implicit_registers(&mut self) -> Result<Stretch> {
        let list = self.register_list()?;
        Ok(self.opcodes.implicit.intern(&mut self.machine.opcodes.implicit, &unstamped(&list)))
    }

    fn tags(&mut self) -> Result<Stretch> {
        let mut tags = Vec::new();
        while let Some(tag) = self.cursor.next_word() {
            tags.push(self.label(&tag)?);
        }
        Ok(self.opcodes.tags.intern(&mut self.machine.opcodes.tags, &tags))
    }

    fn label(&mut self, word: &Word) -> Result<u16> {
        let labels = &mut self.machine.opcodes.labels;
        let number = match labels.find(word.text) {
            Some(number) => number,
            None => self.cursor.define(word, "tag or operand name", labels, Names::LIMIT)?,
        };
        Ok(number as u16 + 1)
    }

    fn operands(&mut self) -> Result<Operands> {
        if self.cursor.eat_keyword("like") {
            let other = self.cursor.known("opcode", &self.machine.opcodes.names)?;
            let other = self.machine.descriptor(Opcode::new(self.machine.stamp, other));
            return Ok(Operands { slots: other.operands().to_vec(), def_count: other.def_count() });
        }
        let mut operands = Operands::default();
        self.cursor.expect(Token::Open, "`(` or `like`")?;
        while !self.cursor.eat(Token::Close) {
            if !operands.slots.is_empty() {
                self.cursor.expect(Token::Comma, "`,` or `)`")?;
            }
            let start = self.cursor.position();
            let is_def = self.cursor.eat_keyword("def");
            let slot = self.slot()?;
            let pushed = if is_def { operands.push_def(slot) } else { operands.push_use(slot) };
            pushed
                .map_err(|bad| self.cursor.error(self.cursor.span_from(start), bad.to_string()))?;
        }
        Ok(operands)
    }

    fn slot(&mut self) -> Result<Slot> {
        let mut slot = Slot::default();
        let mut word = self.cursor.word("an operand")?;
        if self.cursor.eat(Token::Colon) {
            slot.name = self.label(&word)?;
            word = self.cursor.word("a register class, `reg`, `imm` or `any`")?;
        }
        let kind = match word.text {
            "reg" => SlotKind::Register,
            "imm" => SlotKind::Immediate,
            "any" => {
                if self.cursor.at(Token::Open) {
                    let class = self.word_argument("a register class")?;
                    slot.class = self.slot_class(&class)?;
                }
                SlotKind::Any
            }
            "generic" => {
                slot.generic_type = self.operand_number_plus_one()?;
                if slot.generic_type > 8 {
                    return Err(self
                        .cursor
                        .error(word.span.clone(), "generic types are numbered from 0 to 7"));
                }
                SlotKind::Any
            }
            _ => {
                slot.class = self.slot_class(&word)?;
                SlotKind::Register
            }
        };
        slot.kind = kind as u8;
        while let Some(word) = self.cursor.next_word() {
            self.slot_property(&word, &mut slot)?;
        }
        Ok(slot)
    }

    fn slot_property(&mut self, word: &Word, slot: &mut Slot) -> Result<()> {
        const PROPERTIES: [&str; 5] = ["tied", "early-clobber", "optional-def", "predicate", "tag"];
        match word.text {
            "tied" => slot.tied_to = self.operand_number_plus_one()?,
            "early-clobber" => slot.flags |= Slot::EARLY_CLOBBER,
            "optional-def" => slot.flags |= Slot::OPTIONAL_DEF,
            "predicate" => slot.flags |= Slot::PREDICATE,
            "tag" => {
                let tag = self.word_argument("a tag")?;
                slot.tag = self.label(&tag)?;
            }
            _ => return Err(self.cursor.unknown(word, "operand property", PROPERTIES)),
        }
        Ok(())
    }

    fn operand_number_plus_one(&mut self) -> Result<u8> {
        let start = self.cursor.position();
        let number = self.cursor.argument::<u8>()?.checked_add(1);
        number
            .ok_or_else(|| self.cursor.error(self.cursor.span_from(start), "255 is too large here"))
    }

    pub(super) fn target_flag(&mut self) -> Result<()> {
        let (cursor, flags) = (&mut self.cursor, &mut self.machine.flags);
        let name = cursor.word("the flag's name")?;
        cursor.define(&name, "target flag", &mut flags.names, FLAG_LIMIT)?;
        cursor.expect(Token::Equals, "`=`")?;
        let start = cursor.position();
        let value: u16 = cursor.number()?;
        let span = cursor.span_from(start);
        let is_bitmask = cursor.eat_keyword("bitmask");

        if value == 0 {
            return Err(cursor.error(span, "0 stands for no flag"));
        }
        let bitmask_bits = flags.bitmask_bits as u16;
        let clashes = |&other: &u16| {
            let either_is_bitmask = is_bitmask || other & bitmask_bits != 0;
            other == value || either_is_bitmask && other & value != 0
        };
        if let Some(other) = flags.values.iter().position(clashes) {
            let other = flags.names.get(other);
            return Err(cursor.error(span, format!("this value could not be told from `{other}`")));
        }
        flags.values.to_mut().push(value);
        if is_bitmask {
            flags.bitmask_bits |= usize::from(value);
        }
        Ok(())
    }
}

impl<'s> Parser<'s> {
    fn word_argument(&mut self, expected: &str) -> Result<Word<'s>> {
        self.cursor.expect(Token::Open, "`(`")?;
        let word = self.cursor.word(expected)?;
        self.cursor.expect(Token::Close, "`)`")?;
        Ok(word)
    }
}

/// Why an opcode cannot have one more operand.
#[derive(Debug, thiserror::Error)]
enum BadSlot {
    #[error("defs must come before all other operands")]
    LateDef,
    #[error("`tied` belongs on the use, not on the def")]
    TiedDef,
    #[error("an immediate cannot be a def")]
    ImmediateDef,
    #[error("only a def can be an early clobber")]
    EarlyUse,
    #[error("this is tied to operand {0}, which is not a def")]
    TiedToUse(usize),
    #[error("an immediate cannot be tied")]
    TiedImmediate,
    #[error("another use is already tied to operand {0}")]
    TiedTwice(usize),
    #[error("another operand already has this name")]
    SameName,
    #[error("too many operands: the limit is {OPERAND_LIMIT}")]
    TooMany,
}

impl Operands {
    fn push_def(&mut self, slot: Slot) -> std::result::Result<(), BadSlot> {
        if self.def_count < self.slots.len() {
            return Err(BadSlot::LateDef);
        }
        if slot.tied_to().is_some() {
            return Err(BadSlot::TiedDef);
        }
        if slot.kind() == SlotKind::Immediate {
            return Err(BadSlot::ImmediateDef);
        }
        self.def_count += 1;
        self.push(slot)
    }

    fn push_use(&mut self, slot: Slot) -> std::result::Result<(), BadSlot> {
        if slot.is_early_clobber() {
            return Err(BadSlot::EarlyUse);
        }
        if let Some(def) = slot.tied_to() {
            if def >= self.def_count {
                return Err(BadSlot::TiedToUse(def));
            }
            if slot.kind() == SlotKind::Immediate {
                return Err(BadSlot::TiedImmediate);
            }
            if self.slots.iter().any(|other| other.tied_to == slot.tied_to) {
                return Err(BadSlot::TiedTwice(def));
            }
        }
        self.push(slot)
    }

    fn push(&mut self, slot: Slot) -> std::result::Result<(), BadSlot> {
        if slot.name != 0 && self.slots.iter().any(|other| other.name == slot.name) {
            return Err(BadSlot::SameName);
        }
        if self.slots.len() == OPERAND_LIMIT {
            return Err(BadSlot::TooMany);
        }
        self.slots.push(slot);
        Ok(())
    }
}
