//! Follows instructions through the passes over MIR, to their bytes.
//!
//! An instruction keeps its handle, and passes give its debug location to what they make of it. So
//! they are given a copy in which each location is a tag that names its instruction.

use std::collections::{HashMap, HashSet};

use dagmir_mir::machine::OpcodeFlags;
use dagmir_mir::{self as mir, Function, InstrFlags, InstrId, Metadata, MetadataKind, VReg};
use indexmap::IndexSet;

use super::History;
use crate::Error;
use crate::pipeline::{Context, Pass, Pipeline};
use crate::view::Column;
use crate::view::lineage::{Key, Lineage};

/// No module has this many metadata nodes.
const FIRST_TAG: u32 = 1 << 29;

/// The MIR of one column.
#[derive(Debug)]
pub(in crate::view) struct Stage {
    pub(in crate::view) column: Column,
    pub(in crate::view) function: Function,
    pub(in crate::view) code: Option<Encoded>,
    positions: HashMap<InstrId, usize>,
}

/// The code, and where each instruction starts.
type Encoded = (Vec<u8>, Vec<(InstrId, u32)>);

impl Stage {
    pub(super) fn new(column: Column, function: Function) -> Stage {
        let positions = function.all_instrs().zip(0..).collect();
        Stage { column, function, code: None, positions }
    }

    /// An instruction of another function gets a key that nothing else has.
    pub(in crate::view) fn key(&self, id: InstrId) -> Key {
        Key::instr(self.column, self.positions.get(&id).copied().unwrap_or(self.positions.len()))
    }

    pub(super) fn link_registers(&self, lineage: &mut Lineage) {
        for id in self.function.all_instrs() {
            let defined = defined_by(&self.function, id);
            defined.for_each(|reg| lineage.link(self.key(id), Key::register(reg)));
        }
    }

    fn tagged(&self) -> Function {
        let mut function = self.function.clone();
        for id in self.function.all_instrs().filter(|&id| !self.function[id].is_debug()) {
            let tag = Metadata::numbered(FIRST_TAG + self.positions[&id] as u32);
            function[id].debug_location = Some(tag);
        }
        function
    }

    /// Takes the tags off what passes have made of [`Stage::tagged`], and gives the parent of each
    /// instruction that has one.
    fn untag(&self, function: &mut Function) -> Vec<(InstrId, Option<Key>)> {
        let all = Vec::from_iter(function.all_instrs());
        let parent = |id: InstrId| {
            let instr = &mut function[id];
            let tag = match instr.debug_location.map(Metadata::kind) {
                Some(MetadataKind::Numbered(number)) => number.checked_sub(FIRST_TAG),
                _ => None,
            };
            instr.debug_location.take_if(|_| tag.is_some());
            // A prologue or an epilogue only borrows the location of its neighbour.
            let is_frame =
                instr.flags.intersects(InstrFlags::FRAME_SETUP | InstrFlags::FRAME_DESTROY);
            let tag = tag.filter(|_| !is_frame).map(|tag| tag as usize);
            let position = self.positions.get(&id).copied().or(tag);
            (id, position.map(|position| Key::instr(self.column, position)))
        };
        all.into_iter().map(parent).collect()
    }
}

impl History {
    /// Generic MIR is selected first, if it can be.
    pub(super) fn of_mir(
        pipeline: &mut Pipeline,
        function: Function,
        context: &dyn Context,
    ) -> History {
        if Pass::next_for(&function) != Pass::Select {
            return History::new(function, None);
        }
        let generic = Stage::new(Column::Input, function);
        let mut selected = generic.tagged();
        let verified = mir::verify(&generic.function).map_err(Error::from);
        let choices = verified.and_then(|()| {
            Ok(pipeline.selector()?.explain_mir(&mut selected, context.globals())?)
        });
        let choices = match choices {
            Ok(choices) => choices,
            Err(error) => {
                let failure = Some(untagged(&error));
                return History { failure, ..History::new(generic.function, None) };
            }
        };
        let parents = generic.untag(&mut selected);
        let mut history = History::new(selected, None);
        let mut made: HashMap<Key, Vec<Key>> = HashMap::new();
        for (id, parent) in parents.into_iter().filter_map(|(id, it)| Some((id, it?))) {
            history.lineage.link(parent, history.mir.key(id));
            made.entry(parent).or_default().push(history.mir.key(id));
        }
        for choice in &choices {
            let made = made.remove(&generic.key(choice.root)).unwrap_or_default();
            history.lineage.choice(choice, |id| generic.key(id), &made);
        }
        generic.link_registers(&mut history.lineage);
        History { generic: Some(generic), ..history }
    }

    /// Runs the passes after selection, as far as any column shows them.
    pub(super) fn finish(
        &mut self,
        pipeline: &mut Pipeline,
        context: &dyn Context,
    ) -> Result<(), String> {
        let wanted = |pass: Pass| Column::after(pass).filter(|it| self.columns.contains(it));
        let first = Pass::next_for(&self.mir.function).max(Pass::Pseudos);
        let Some(&last) = Pass::ALL.iter().rfind(|&&pass| wanted(pass).is_some()) else {
            return Ok(());
        };
        let mut function = self.mir.tagged();
        for &pass in Pass::ALL.iter().filter(|pass| (first..=last).contains(pass)) {
            let mut code = None;
            let outcome = match pass {
                Pass::Encode => pipeline.assembler().and_then(|assembler| {
                    let (made, starts) = assembler.assemble_with_offsets(&function)?;
                    code = Some((made.bytes, starts));
                    Ok(function)
                }),
                _ => (pipeline.run_toward(Pass::Encode, function.into(), pass..=pass, context))
                    .and_then(|form| Ok(form.into_mir()?)),
            };
            function = outcome.map_err(|error| untagged(&error))?;
            if pass == Pass::Regalloc {
                note_homes(&mut self.lineage, &self.mir.function, &function);
            }
            let Some(column) = wanted(pass) else { continue };
            let before = self.later.last().unwrap_or(&self.mir);
            let parents = before.untag(&mut function);
            let stage = Stage { code, ..Stage::new(column, function) };
            for (id, parent) in parents {
                match parent {
                    Some(parent) => self.lineage.link(parent, stage.key(id)),
                    None => self.lineage.note([stage.key(id)], purpose(&stage.function, id).into()),
                }
            }
            function = stage.tagged();
            self.later.push(stage);
        }
        Ok(())
    }
}

/// Names the physical registers that stand where a virtual one stood.
fn note_homes(lineage: &mut Lineage, before: &Function, after: &Function) {
    let kept: HashSet<InstrId> = after.all_instrs().collect();
    let mut homes = vec![IndexSet::new(); before.vregs.len()];
    for id in before.all_instrs().filter(|id| kept.contains(id) && !before[*id].is_debug()) {
        let (old, new) = (before.operands(id), after.operands(id));
        if before[id].opcode != after[id].opcode || old.len() != new.len() {
            continue;
        }
        // The allocator may have exchanged the inputs of a two-address instruction.
        let has_tie = old.iter().any(|it| it.as_reg().is_some_and(|reg| reg.tied_def().is_some()));
        let is_sure = |position: &usize| !(has_tie && (1..=2).contains(position));
        for position in (0..old.len()).filter(is_sure) {
            if let Some(old) = old[position].as_reg().filter(|it| it.sub.is_none())
                && let Some(reg) = old.reg.virt()
            {
                homes[reg.index()].extend(new[position].as_reg().and_then(|it| it.reg.phys()));
            }
        }
    }
    for (reg, homes) in before.vregs.iter().zip(homes).filter(|(_, homes)| !homes.is_empty()) {
        let names = Vec::from_iter(homes.into_iter().map(|home| after.reg_text(home)));
        let text =
            format!("After allocation, {} is in {}.", before.reg_text(reg), names.join(" or "));
        lineage.note([Key::register(reg)], text);
    }
}

/// Why there is an instruction that stands for no earlier one.
fn purpose(function: &Function, id: InstrId) -> &'static str {
    match function[id].flags {
        flags if flags.contains(InstrFlags::FRAME_SETUP) => "Part of the prologue.",
        flags if flags.contains(InstrFlags::FRAME_DESTROY) => "Part of an epilogue.",
        _ if function[id].is_debug() => "Added for a debugger.",
        _ if function.descriptor(id).flags().contains(OpcodeFlags::BRANCH) => {
            "A jump that a new block or the order of the blocks needs."
        }
        _ => "Added to bring a value to its register or its stack slot, or to adjust the frame.",
    }
}

/// An error's message, without the tags of the instructions that it shows.
fn untagged(error: &Error) -> String {
    let message = error.to_string();
    let mut pieces = message.split(" debug-location !");
    let first = pieces.next().unwrap_or_default();
    pieces.fold(first.into(), |text: String, piece| {
        text.trim_end_matches(',').to_owned() + piece.trim_start_matches(char::is_numeric)
    })
}

/// The virtual registers that an instruction defines.
pub(super) fn defined_by(function: &Function, id: InstrId) -> impl Iterator<Item = VReg> {
    let registers = function.operands(id).iter().filter_map(mir::Operand::as_reg);
    registers.filter(|it| it.is_def()).filter_map(|it| it.reg.virt())
}
