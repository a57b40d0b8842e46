//! What a function says about its source, beside its debug instructions.

use dagmir_core::debug::{DebugId, DebugInfo, SourceLocation};
use rustc_hash::FxHashMap;

use super::{
    Expression, ExpressionOp, Function, InstrId, Metadata, MetadataKind, Operand, Reg, RegFlags,
    StackKind, StackSlot, Symbol,
};
use crate::machine::PhysReg;

#[derive(Clone, Debug, Default)]
pub(super) struct DebugTables {
    stack_variables: Vec<StackVariable>,
    /// What the inline `!DILocation`s of a file say.
    inline_locations: FxHashMap<Symbol, SourceLocation>,
    locals_base: Option<FrameBase>,
}

/// A source variable that lives in a stack object throughout its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackVariable {
    /// The object.
    pub slot: StackSlot,
    /// The `DILocalVariable`.
    pub variable: Metadata,
    /// How to get the variable's address from the object's.
    pub expression: Expression,
    /// Where it is declared.
    pub location: Metadata,
}

/// What the offset of a stack object counts from, once the frame is built.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameBase {
    /// The stack pointer before the call, which is DWARF's canonical frame address.
    Caller,
    /// So many bytes above where a register points to.
    Register(PhysReg, i64),
}

impl Function {
    /// The variables that live in its stack objects.
    pub fn stack_variables(&self) -> &[StackVariable] {
        &self.tables.debug.stack_variables
    }

    /// Adds one. Text has room only for the first of each object.
    pub fn add_stack_variable(&mut self, new: StackVariable) {
        if self[new.slot].debug_info[0].is_empty() {
            let mut texts = <[String; 3]>::default();
            crate::text::Writer::new(&mut texts[0], self).metadata(new.variable);
            crate::text::Writer::new(&mut texts[1], self).expression(new.expression);
            crate::text::Writer::new(&mut texts[2], self).metadata(new.location);
            self[new.slot].debug_info = texts;
        }
        self.tables().debug.stack_variables.push(new);
    }

    /// Takes out its debug instructions, source locations and variables.
    pub fn remove_debug_info(&mut self) {
        for id in Vec::from_iter(self.all_instrs()) {
            (self[id].debug_location, self[id].number) = (None, None);
            if self[id].is_debug() {
                self.remove(id);
            }
        }
        for slot in (0..self.stack_objects().len()).map(StackSlot::from_index) {
            self[slot].debug_info = Default::default();
        }
        self.substitutions.clear();
        self.tables().debug.stack_variables.clear();
    }

    /// Takes in what the text of a stack object says of its variable.
    pub(crate) fn read_stack_variable(&mut self, slot: StackSlot) -> Option<()> {
        self[slot].debug_info[0].strip_prefix('!')?;
        let [variable, expression, location] = self[slot].debug_info.clone();
        let ops = ExpressionOp::parse_all(expression.strip_prefix("!DIExpression")?)?;
        let [variable, location] = [variable, location].map(|text| {
            let text = text.strip_prefix('!')?;
            Some(text.parse().map_or_else(|_| self.inline_metadata(text), Metadata::numbered))
        });
        let (variable, location, expression) = (variable?, location?, self.add_expression(ops));
        self.add_stack_variable(StackVariable { slot, variable, expression, location });
        Some(())
    }

    /// The node that a file writes in place, as this text after a `!`.
    pub(crate) fn inline_metadata(&mut self, text: &str) -> Metadata {
        let symbol = self.intern(text);
        if let Some(location) = parse_location(text) {
            self.tables().debug.inline_locations.insert(symbol, location);
        }
        Metadata::verbatim(symbol)
    }

    /// The place in the source that a node stands for, in the module that has this information.
    pub fn source_location(&self, node: Metadata, info: &DebugInfo) -> Option<SourceLocation> {
        match node.kind() {
            MetadataKind::Numbered(_) => info.location(node.debug_id()?),
            MetadataKind::Location(id) => self.location(id),
            MetadataKind::Verbatim(text) => self.tables.debug.inline_locations.get(&text).copied(),
        }
    }

    /// Says what the offsets of its own stack objects count from.
    pub fn set_locals_base(&mut self, base: FrameBase) {
        self.tables().debug.locals_base = Some(base);
    }

    /// Where a stack object lies, if the frame has been built and has room for it.
    pub fn stack_address(&self, slot: StackSlot) -> Option<(FrameBase, i64)> {
        let (base, object) = (self.tables.debug.locals_base?, &self[slot]);
        let is_placed = object.offset != 0 && object.kind != StackKind::VariableSized;
        match object.fixed {
            true => Some((FrameBase::Caller, object.offset)),
            false => is_placed.then_some((base, object.offset)),
        }
    }

    /// The debug instructions directly after `id` that read any part of `reg`.
    pub fn debug_readers(&self, id: InstrId, reg: PhysReg) -> Vec<InstrId> {
        let later = std::iter::successors(self[id].next(), |&id| self[id].next());
        let reads = |&id: &InstrId| {
            let mut named = self.operands(id).iter().filter_map(|it| it.as_reg()?.reg.phys());
            named.any(|other| self.machine().overlaps(other, reg))
        };
        later.take_while(|&id| self[id].is_debug()).filter(reads).collect()
    }

    /// Has [those](Function::debug_readers) say that their values are lost, for a pass that no
    /// longer has `id` write `reg`.
    pub fn forget_debug_reads(&mut self, id: InstrId, reg: PhysReg) {
        self.debug_readers(id, reg).into_iter().for_each(|id| self.forget_debug_value(id));
    }

    /// Has a debug instruction say that its value is lost.
    pub fn forget_debug_value(&mut self, id: InstrId) {
        use crate::machine::Opcode;
        let opcode = self[id].opcode;
        let operands = self.operands_mut(id);
        let locations = match opcode {
            Opcode::DBG_VALUE | Opcode::DBG_PHI => operands.get_mut(..1),
            _ => operands.get_mut(2..),
        };
        locations.unwrap_or_default().fill(Operand::reg(Reg::NONE, RegFlags::DEBUG));
    }
}

impl Metadata {
    /// The node of the module's [`DebugInfo`] that it is, if it has a number.
    pub fn debug_id(self) -> Option<DebugId> {
        match self.kind() {
            MetadataKind::Numbered(number) => Some(DebugId::from_index(number as usize)),
            _ => None,
        }
    }
}

fn parse_location(text: &str) -> Option<SourceLocation> {
    let fields = text.strip_prefix("DILocation(")?.strip_suffix(')')?;
    let (mut line, mut column, mut scope, mut inlined_at) = (0, 0, None, None);
    let node = |text: &str| Metadata::numbered(text.strip_prefix('!')?.parse().ok()?).debug_id();
    for field in fields.split(',') {
        let (key, value) = field.split_once(':')?;
        match (key.trim(), value.trim()) {
            ("line", value) => line = value.parse().ok()?,
            ("column", value) => column = value.parse().unwrap_or(0),
            ("scope", value) => scope = Some(node(value)?),
            ("inlinedAt", value) => inlined_at = Some(node(value)?),
            _ => {}
        }
    }
    Some(SourceLocation { line, column, scope: scope?, inlined_at })
}
