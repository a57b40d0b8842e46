//! The tables of a function's document: registers, stack objects, constants and the like.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::scalar::Alignment;
use super::yaml::{Scalar, Yaml};
use crate::machine::{OpcodeFlags, PhysReg};
use crate::text::{ParseError, ParseErrorKind, Reader, Scanner, Token, spell};
use crate::{
    CallSite, CalledGlobal, Constant, Function, InstrId, Label, LiveIn, Operand, PoolEntry,
    StackObject, Substitution, Type, VReg,
};

/// Reads tables into a function, and keeps what can only be resolved once the body has been read.
pub(super) struct Tables<'s> {
    source: &'s str,
    pub(super) reader: Reader<'s>,
    /// Registers whose `class` is no class, and so must be a bank.
    banked: Vec<(VReg, Scalar<'s>)>,
    calls: Vec<Call>,
}

/// What a table says about the call at some place in the body.
#[derive(Default)]
struct Call {
    span: Range<usize>,
    block: u32,
    offset: usize,
    site: Option<CallSite>,
    global: Option<CalledGlobal>,
}

impl<'s> Tables<'s> {
    pub(super) fn new(source: &'s str, reader: Reader<'s>) -> Tables<'s> {
        Tables { source, reader, banked: Vec::new(), calls: Vec::new() }
    }

    /// Reads the value of `key`, if that is a table.
    pub(super) fn read(&mut self, yaml: &mut Yaml<'s>, key: &str) -> Result<bool, ParseError> {
        match key {
            "registers" => self.registers(yaml),
            "liveins" => yaml.sequence(|yaml| self.live_in(yaml)),
            "fixedStack" => yaml.sequence(|yaml| self.stack_object(yaml, true)),
            "stack" => yaml.sequence(|yaml| self.stack_object(yaml, false)),
            "constants" => yaml.sequence(|yaml| self.constant(yaml)),
            "jumpTable" => self.jump_tables(yaml),
            "callSites" => yaml.sequence(|yaml| self.call_site(yaml)),
            "calledGlobals" => yaml.sequence(|yaml| self.called_global(yaml)),
            "debugValueSubstitutions" => yaml.sequence(|yaml| self.substitution(yaml)),
            _ => return Ok(false),
        }?;
        Ok(true)
    }

    /// Reads a string that holds a piece of MIR, such as `'$eax'`.
    fn embedded<T>(
        &mut self,
        scalar: Scalar<'s>,
        read: impl FnOnce(&mut Reader<'s>) -> Result<T, ParseError>,
    ) -> Result<T, ParseError> {
        let Scalar { text, mut span } = scalar;
        // It may stand on a line of its own.
        if let Cow::Owned(text) = text
            && let Some(at) = self.source[span.clone()].find(text.trim())
        {
            span = span.start + at..span.start + at + text.trim().len();
        }
        self.reader.scan = Scanner::new(self.source, span);
        let value = read(&mut self.reader)?;
        self.reader.scan.expect(Token::End, "nothing more").map(|_| value)
    }

    fn registers(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        // Hints come last, so that one that points ahead does not disturb the registers' order.
        let mut hints = Vec::new();
        let mut is_listed = Vec::new();
        yaml.sequence(|yaml| {
            let (mut id, mut class, mut hint, mut flags) = (0, None, None, Vec::new());
            let span =
                yaml.record(&["id", "class", "preferred-register", "flags"], 2, |yaml, key| {
                    match key {
                        "id" => id = yaml.parsed()?,
                        "class" => class = Some(yaml.scalar()?),
                        "flags" => {
                            yaml.sequence(|yaml| yaml.scalar().map(|f| flags.push(f.text)))?
                        }
                        _ => hint = Some(yaml.scalar()?).filter(|hint| !hint.text.is_empty()),
                    }
                    Ok(())
                })?;
            let reg =
                self.reader.vreg_labelled(Label::number(small(yaml, id, &span)?), span.clone());
            is_listed.resize(is_listed.len().max(reg.index() + 1), false);
            if std::mem::replace(&mut is_listed[reg.index()], true) {
                let kind = ParseErrorKind::Duplicate { what: "register", name: format!("%{id}") };
                return Err(yaml.error(span, kind));
            }
            if let Some(class) = class {
                self.classify(reg, class)?;
            }
            if !flags.is_empty() {
                let function = &mut self.reader.function;
                function.vregs.details_mut(reg).target_flags =
                    Some(function.intern(&flags.join(", ")));
            }
            hints.extend(hint.map(|hint| (reg, hint)));
            Ok(())
        })?;
        for (reg, hint) in hints {
            let preferred = self.embedded(hint, Reader::reg)?;
            self.reader.function.vregs.details_mut(reg).preferred = preferred;
        }
        Ok(())
    }

    fn classify(&mut self, reg: VReg, class: Scalar<'s>) -> Result<(), ParseError> {
        let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
        let may_be_bank = class.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && class.text.bytes().all(is_word);
        let declared = self.reader.declare_vreg(reg, &class.text, may_be_bank);
        declared.map_err(|kind| ParseError::new(self.source, class.span.clone(), kind))?;
        if self.reader.function.vregs.class(reg).is_none() {
            self.banked.push((reg, class));
        }
        Ok(())
    }

    fn live_in(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let (mut reg, mut copy) = (None, None);
        yaml.record(&["reg", "virtual-reg"], 1, |yaml, key| {
            match (key, yaml.scalar()?) {
                ("reg", value) => reg = Some(self.embedded(value, Reader::phys_reg)?),
                (_, value) if value.text.is_empty() => {}
                (_, value) => copy = Some(self.embedded(value, Reader::vreg)?),
            }
            Ok(())
        })?;
        self.reader.function.live_ins.extend(reg.map(|reg| LiveIn { reg, copy }));
        Ok(())
    }

    fn stack_object(&mut self, yaml: &mut Yaml<'s>, fixed: bool) -> Result<(), ParseError> {
        let machine = self.reader.function.machine();
        let mut object = StackObject { fixed, ..StackObject::new(0, 0, 1) };
        let span = yaml.record(&StackObject::KEYS, 1, |yaml, key| {
            let span = yaml.clone().scalar()?.span;
            let text: Cow<str> = match key {
                "id" => return yaml.parsed().map(|id| object.id = id),
                "alignment" => yaml.parsed::<Alignment>()?.0.max(1).to_string().into(),
                "local-offset" if yaml.clone().scalar()?.text == "<none>" => {
                    return yaml.scalar().map(drop);
                }
                "offset" | "size" | "local-offset" => yaml.parsed::<i128>()?.to_string().into(),
                "isImmutable" | "isAliased" | "callee-saved-restored" => {
                    if yaml.parsed()? { "true" } else { "false" }.into()
                }
                "name" => yaml.scalar_with_commas()?,
                _ => yaml.scalar()?.text,
            };
            object.set_field(machine, key, &text).map_err(|kind| yaml.error(span, kind))
        })?;
        small(yaml, object.id, &span)?;
        self.reader.declare_stack_object(object).map_err(|kind| yaml.error(span, kind))
    }

    fn constant(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let (mut id, mut alignment, mut text, mut is_targets) = (0, 0u64, Cow::from(""), false);
        let span =
            yaml.record(&["id", "value", "alignment", "isTargetSpecific"], 2, |yaml, key| {
                match key {
                    "id" => id = yaml.parsed()?,
                    "value" => text = yaml.scalar()?.text,
                    "alignment" => alignment = yaml.parsed::<Alignment>()?.0,
                    _ => is_targets = yaml.parsed()?,
                }
                Ok(())
            })?;
        let constant =
            if is_targets { Constant::target_specific(&text) } else { Constant::ir(&text) };
        let is_guessed = alignment == 0;
        if is_guessed {
            alignment = ample_alignment(&constant, &text);
        } else if !alignment.is_power_of_two() {
            return Err(yaml.error(span, format!("alignment {alignment} is not a power of two")));
        }
        let entry = PoolEntry { constant, alignment };
        let index =
            self.reader.declare_constant(id, entry).map_err(|kind| yaml.error(span, kind))?;
        if is_guessed {
            self.reader.function.note_guessed_alignment(index);
        }
        Ok(())
    }

    fn jump_tables(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let read = yaml.record(&["kind", "entries"], 1, |yaml, key| match (key, yaml) {
            ("kind", yaml) => {
                let kind = yaml.scalar()?;
                let known = kind.text.parse().map_err(|unknown| yaml.error(kind.span, unknown))?;
                self.reader.function.jump_tables.kind = Some(known);
                Ok(())
            }
            (_, yaml) => yaml.sequence(|yaml| self.jump_table(yaml)),
        });
        read.map(drop)
    }

    fn jump_table(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let (mut id, mut blocks) = (0, Vec::new());
        let span = yaml.record(&["id", "blocks"], 1, |yaml, key| match key {
            "id" => yaml.parsed().map(|number| id = number),
            _ => yaml.sequence(|yaml| {
                self.embedded(yaml.scalar()?, Reader::block).map(|block| blocks.push(block))
            }),
        })?;
        self.reader.declare_jump_table(id, blocks).map_err(|kind| yaml.error(span, kind))
    }

    fn call_site(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let (mut call, mut site) = (Call::default(), CallSite::default());
        let keys = ["bb", "offset", "fwdArgRegs", "calleeTypeIds"];
        call.span = yaml.record(&keys, 2, |yaml, key| match key {
            "bb" => yaml.parsed().map(|block| call.block = block),
            "offset" => yaml.parsed().map(|offset| call.offset = offset),
            "fwdArgRegs" => yaml.sequence(|yaml| self.argument(yaml, &mut site.arguments)),
            _ => yaml.sequence(|yaml| yaml.parsed().map(|id| site.callee_types.push(id))),
        })?;
        self.calls.push(Call { site: Some(site), ..call });
        Ok(())
    }

    fn argument(
        &mut self,
        yaml: &mut Yaml<'s>,
        into: &mut Vec<(u16, PhysReg)>,
    ) -> Result<(), ParseError> {
        let (mut number, mut reg) = (0, None);
        yaml.record(&["arg", "reg"], 2, |yaml, key| match key {
            "arg" => yaml.parsed().map(|found| number = found),
            _ => self.embedded(yaml.scalar()?, Reader::phys_reg).map(|found| reg = Some(found)),
        })?;
        into.extend(reg.map(|reg| (number, reg)));
        Ok(())
    }

    fn called_global(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let (mut call, mut name, mut flags) = (Call::default(), "".into(), 0);
        call.span =
            yaml.record(&["bb", "offset", "callee", "flags"], 4, |yaml, key| match key {
                "bb" => yaml.parsed().map(|block| call.block = block),
                "offset" => yaml.parsed().map(|offset| call.offset = offset),
                "callee" => yaml.scalar().map(|found| name = found.text),
                _ => yaml.parsed().map(|found| flags = found),
            })?;
        let callee = self.reader.function.intern(&spell(&name));
        self.calls.push(Call { global: Some(CalledGlobal { callee, flags }), ..call });
        Ok(())
    }

    fn substitution(&mut self, yaml: &mut Yaml<'s>) -> Result<(), ParseError> {
        let (mut entry, mut sub) = (Substitution { from: (0, 0), to: (0, 0), sub: None }, 0);
        let keys = ["srcinst", "srcop", "dstinst", "dstop", "subreg"];
        let span = yaml.record(&keys, keys.len(), |yaml, key| {
            *match key {
                "srcinst" => &mut entry.from.0,
                "srcop" => &mut entry.from.1,
                "dstinst" => &mut entry.to.0,
                "dstop" => &mut entry.to.1,
                _ => &mut sub,
            } = yaml.parsed()?;
            Ok(())
        })?;
        entry.sub = self.reader.function.machine().sub_reg_index_at(sub as usize);
        if sub > 0 && entry.sub.is_none() {
            return Err(yaml.error(span, format!("there is no sub-register index {sub}")));
        }
        self.reader.function.substitutions.push(entry);
        Ok(())
    }

    /// Resolves what had to wait for the body.
    pub(super) fn finish(self) -> Result<Function, ParseError> {
        let mut function = self.reader.finish()?;
        if let Some(class) = first_mistyped(&function, &self.banked) {
            let kind: ParseErrorKind = match function.machine().class(&class.text) {
                Err(unknown) if class.text != "_" => unknown.into(),
                _ => "a generic register needs a type, as in `%0(s32)`".into(),
            };
            return Err(ParseError::new(self.source, class.span.clone(), kind));
        }
        attach_calls(self.source, &mut function, self.calls)?;
        Ok(function)
    }
}

/// An alignment that is enough under the usual data layouts.
fn ample_alignment(constant: &Constant, text: &str) -> u64 {
    const OF_ANY_SCALAR: u64 = 16;
    let vector_size = |text: &str| {
        let (count, element) = text.split_once('>')?.0.split_once(" x ")?;
        let bits = Type::from_ir_word(element).and_then(Type::bits).unwrap_or(64);
        count.parse::<u64>().ok()?.checked_mul(bits.div_ceil(8).into())?.checked_next_power_of_two()
    };
    match constant.ty().bits() {
        Some(bits) => bits.div_ceil(8).next_power_of_two().into(),
        None => text.split('<').skip(1).filter_map(vector_size).fold(OF_ANY_SCALAR, u64::max),
    }
}

/// Checks that operands will be able to name `id`.
fn small(yaml: &Yaml<'_>, id: u32, span: &Range<usize>) -> Result<u32, ParseError> {
    const LIMIT: u32 = 1_000_000_000;
    if id < LIMIT { Ok(id) } else { Err(yaml.error(span.clone(), "an id has at most nine digits")) }
}

/// Banks are not described, so only the lack of a type shows that one is a misspelled class.
fn first_mistyped<'a, 's>(
    function: &Function,
    banked: &'a [(VReg, Scalar<'s>)],
) -> Option<&'a Scalar<'s>> {
    let vregs = &function.vregs;
    let is_bare = |reg| vregs.class(reg).is_none() && vregs.details(reg).ty.is_none();
    if !banked.iter().any(|(reg, _)| is_bare(*reg)) {
        return None;
    }
    let operands = function.all_instrs().flat_map(|id| function.operands(id));
    let defs = operands.filter_map(Operand::as_reg).filter(|reg| reg.is_def());
    let bare = defs.filter_map(|def| def.reg.virt()).find(|&reg| is_bare(reg))?;
    banked.iter().find(|(reg, _)| *reg == bare).map(|(_, class)| class)
}

fn attach_calls(source: &str, function: &mut Function, calls: Vec<Call>) -> Result<(), ParseError> {
    if calls.is_empty() {
        return Ok(());
    }
    let layout = function.layout();
    let blocks: Vec<Vec<InstrId>> =
        layout.iter().map(|&id| function.instrs(id).collect()).collect();
    let positions: FxHashMap<u32, usize> =
        layout.iter().map(|&block| function[block].number).zip(0..).collect();
    let find = |call: &Call, position: Option<usize>| {
        let is_call = |id: &InstrId| function.descriptor(*id).flags().contains(OpcodeFlags::CALL);
        let found = position.and_then(|position| blocks.get(position)?.get(call.offset));
        found.copied().filter(is_call).ok_or_else(|| {
            let message =
                format!("instruction {} of `bb.{}` is not a call", call.offset, call.block);
            ParseError::new(source, call.span.clone(), message)
        })
    };
    // LLVM reads `bb` as a position in the layout, but writes the block's number.
    let by_position = calls.iter().map(|call| find(call, Some(call.block as usize)));
    let by_number = calls.iter().map(|call| find(call, positions.get(&call.block).copied()));
    let found = by_position.collect::<Result<Vec<_>, _>>().or_else(|_| by_number.collect())?;
    for (Call { site, global, .. }, id) in calls.into_iter().zip(found) {
        let attachments = function.attachments_mut(id);
        attachments.call_site = site.or(attachments.call_site.take());
        attachments.called_global = global.or(attachments.called_global);
    }
    Ok(())
}
