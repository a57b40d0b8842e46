//! The statements about register classes, and the rules that choose among them.

use logos::Span;

use super::Parser;
use super::cursor::{Result, Token, Word};
use crate::Type;
use crate::machine::classes::ClassEntry;
use crate::machine::names::Names;
use crate::machine::subtarget::Rule;
use crate::machine::table::{Stretch, unstamped};
use crate::machine::{RegClass, SubRegIndex};
use crate::text::ParseErrorKind;

const CLASS_LIMIT: usize = 2048;
/// Words that stand where a class could.
const RESERVED: &[&str] = &["none", "def", "reg", "imm", "any", "generic"];
/// Operand classes are numbered from here until it is known how many classes precede them.
const FIRST_OPERAND_CLASS: u16 = 0x8000;

#[derive(Default)]
pub(super) struct Pending {
    /// For each class, where its name stands.
    pub(super) spans: Vec<Span>,
    pub(super) with_sub_overrides: Vec<(RegClass, SubRegIndex, u16)>,
    /// Whether the description wants no further classes inferred.
    pub(super) are_complete: bool,
    operand_classes: Names,
}

impl Parser<'_> {
    pub(super) fn class(&mut self) -> Result<()> {
        let name = self.cursor.word("the class's name")?;
        self.cursor.check_identifier(&name, RESERVED)?;
        self.cursor.check_lower_case(&name)?;
        self.check_not_among(&name, &self.classes.operand_classes)?;
        self.cursor.define(
            &name,
            "register class",
            &mut self.machine.classes.names,
            CLASS_LIMIT,
        )?;

        let mut entry = self.class_properties()?;
        if entry.bits == 0 {
            let message = format!("class `{}` needs a width, such as `bits(32)`", name.text);
            return Err(self.cursor.error(name.span, message));
        }
        self.cursor.expect(Token::Colon, "`:` and the members")?;
        let members = self.register_list_or_none()?;
        let classes = &mut self.machine.classes;
        entry.members = Stretch::append(&mut classes.members, &unstamped(&members));
        classes.entries.to_mut().push(entry);
        self.classes.spans.push(name.span);
        Ok(())
    }

    pub(super) fn complete_classes(&mut self) -> Result<()> {
        self.classes.are_complete = true;
        Ok(())
    }

    fn class_properties(&mut self) -> Result<ClassEntry> {
        const PROPERTIES: [&str; 7] =
            ["bits", "spill", "types", "unallocatable", "uncopyable", "divergent", "artificial"];
        let mut entry = ClassEntry::default();
        let mut spill = None;
        while let Some(word) = self.cursor.next_word() {
            match word.text {
                "bits" => entry.bits = self.cursor.argument::<u16>()?.into(),
                "spill" => spill = Some(self.spill_slot()?),
                "types" => {
                    self.cursor.expect(Token::Open, "`(`")?;
                    let types = self.types()?;
                    self.cursor.expect(Token::Close, "a type or `)`")?;
                    entry.types = Stretch::append(&mut self.machine.classes.types, &types);
                }
                "unallocatable" => entry.flags |= ClassEntry::UNALLOCATABLE,
                "uncopyable" => entry.flags |= ClassEntry::UNCOPYABLE,
                "divergent" => entry.flags |= ClassEntry::DIVERGENT,
                "artificial" => entry.flags |= ClassEntry::ARTIFICIAL,
                _ => return Err(self.cursor.unknown(&word, "property", PROPERTIES)),
            }
        }
        let bytes = entry.bits.div_ceil(8);
        (entry.spill_bytes, entry.spill_alignment) =
            spill.unwrap_or((bytes, bytes.next_power_of_two()));
        Ok(entry)
    }

    fn spill_slot(&mut self) -> Result<(u32, u32)> {
        let cursor = &mut self.cursor;
        cursor.expect(Token::Open, "`(`")?;
        let size = cursor.number()?;
        cursor.expect(Token::Comma, "`,` and an alignment")?;
        let start = cursor.position();
        let alignment: u32 = cursor.number()?;
        if !alignment.is_power_of_two() {
            return Err(cursor.error(cursor.span_from(start), "an alignment is a power of two"));
        }
        cursor.expect(Token::Close, "`)`")?;
        Ok((size, alignment))
    }

    fn types(&mut self) -> Result<Vec<u16>> {
        let mut types = Vec::new();
        while let Some(word) = self.cursor.next_word() {
            let known = Type::LISTED.iter().map(|ty| ty.name());
            let ty = Type::listed(word.text);
            let ty = ty.ok_or_else(|| self.cursor.unknown(&word, "type", known))?.index() as u16;
            if !types.contains(&ty) {
                types.push(ty);
            }
        }
        Ok(types)
    }

    pub(super) fn with_sub(&mut self) -> Result<()> {
        let class = self.known_class()?;
        let index = self.cursor.known("sub-register index", &self.machine.registers.index_names)?;
        let answer = self.assigned_class()?;
        self.classes.with_sub_overrides.push((
            class,
            SubRegIndex::new(self.machine.stamp, index + 1),
            answer,
        ));
        Ok(())
    }

    pub(super) fn type_rule(&mut self) -> Result<()> {
        let types = self.types()?;
        if types.is_empty() {
            return Err(self.cursor.unexpected("a type"));
        }
        let class = self.assigned_class()?;
        let mut divergent_class = class;
        if class != 0 && self.cursor.eat_keyword("divergent") {
            self.cursor.expect(Token::Open, "`(`")?;
            divergent_class = self.known_class()?.raw();
            self.cursor.expect(Token::Close, "`)`")?;
        }
        let is_legal = (class != 0 && !self.cursor.eat_keyword("illegal")).into();
        let rule =
            Rule { class, divergent_class, is_legal, subject: 0, condition: self.condition()? };
        let rules = types.into_iter().map(|subject| Rule { subject, ..rule });
        self.machine.features.type_rules.to_mut().extend(rules);
        Ok(())
    }

    pub(super) fn cross_copy_rule(&mut self) -> Result<()> {
        let subject = self.known_class()?.index() as u16;
        let rule = Rule {
            subject,
            class: self.assigned_class()?,
            condition: self.condition()?,
            ..Rule::default()
        };
        self.machine.features.cross_copy_rules.to_mut().push(rule);
        Ok(())
    }

    pub(super) fn operand_class_rule(&mut self) -> Result<()> {
        let name = self.cursor.word("the operand class's name")?;
        if RESERVED.contains(&name.text) {
            return Err(self
                .cursor
                .error(name.span, format!("the name `{}` is reserved", name.text)));
        }
        self.check_not_among(&name, &self.machine.classes.names)?;
        let names = &mut self.classes.operand_classes;
        let number = match names.find(name.text) {
            Some(number) => number,
            None => self.cursor.define(&name, "operand class", names, CLASS_LIMIT)?,
        };
        let subject = FIRST_OPERAND_CLASS + number as u16;
        let rule = Rule {
            subject,
            class: self.assigned_class()?,
            condition: self.condition()?,
            ..Rule::default()
        };
        self.machine.features.operand_rules.to_mut().push(rule);
        Ok(())
    }

    /// A class or an operand class, as a slot holds it.
    pub(super) fn slot_class(&self, name: &Word) -> Result<u16> {
        let (fixed, varying) = (&self.machine.classes.names, &self.classes.operand_classes);
        let class = self.machine.find_class(name.text).map(RegClass::raw);
        let class = class.or_else(|| Some(FIRST_OPERAND_CLASS + varying.find(name.text)? as u16));
        class.ok_or_else(|| {
            let known = fixed.iter().chain(varying.iter()).chain(["reg", "imm", "any"]);
            self.cursor.unknown(name, "register class", known)
        })
    }

    /// Puts the operand classes right after the classes, so that one table serves both.
    pub(super) fn number_operand_classes(&mut self) {
        let first = self.machine.class_count() as u16 + 1;
        let features = &mut self.machine.features;
        features.operand_class_count = self.classes.operand_classes.len();
        let subjects = features.operand_rules.to_mut().iter_mut().map(|rule| &mut rule.subject);
        let slots = self.machine.opcodes.slots.to_mut().iter_mut().map(|slot| &mut slot.class);
        for class in subjects.chain(slots).filter(|class| **class >= FIRST_OPERAND_CLASS) {
            *class = *class - FIRST_OPERAND_CLASS + first;
        }
    }

    fn known_class(&mut self) -> Result<RegClass> {
        self.cursor
            .known("register class", &self.machine.classes.names)
            .map(|index| RegClass::new(self.machine.stamp, index))
    }

    /// `= CLASS` or `= none`, in raw form.
    fn assigned_class(&mut self) -> Result<u16> {
        self.cursor.expect(Token::Equals, "`=`")?;
        if self.cursor.eat_keyword("none") { Ok(0) } else { Ok(self.known_class()?.raw()) }
    }

    /// Classes and operand classes share their names.
    fn check_not_among(&self, name: &Word, others: &Names) -> Result<()> {
        if others.find(name.text).is_none() {
            return Ok(());
        }
        let kind = ParseErrorKind::Duplicate { what: "class", name: name.text.to_owned() };
        Err(self.cursor.error(name.span.clone(), kind))
    }
}
