//! A function's code while the sizes of its branches are still open.

use dagmir_core::Label;
use dagmir_mir::machine::TargetFlags;
use dagmir_mir::{AddressKind, BlockId, Function, InstrId, Operand, Symbol};

use super::relax::{Gap, GapKind, Position};
use super::{BranchForm, Instruction, Referent, Relocation, RelocationKind};
use crate::Refusal;

/// Where an [`Encoder`](super::Encoder) puts instructions.
#[derive(Default)]
pub struct Buffer {
    /// The code so far, to be appended to.
    pub bytes: Vec<u8>,
    /// What is left out of `bytes` until its size is known.
    pub(super) gaps: Vec<Gap>,
    /// For each block, and then for each symbol, the position that it marks.
    pub(super) marks: Vec<Option<Position>>,
    /// Until the end, a [`Referent::Code`] has the number of a mark.
    pub(super) relocations: Vec<(Position, InstrId, Relocation)>,
    pub(super) symbols: Vec<Label>,
    /// For each symbol of the function, its place in `symbols`.
    places: Vec<Option<u32>>,
    /// The instruction that is being encoded.
    pub(super) current: InstrId,
}

/// The target flags of an operand that stands for an address.
#[inline]
pub fn address_flags(operand: &Operand) -> Option<TargetFlags> {
    match *operand {
        Operand::Address { flags, .. }
        | Operand::Pool { flags, .. }
        | Operand::JumpTable(_, flags)
        | Operand::Block(_, flags) => Some(flags),
        _ => None,
    }
}

impl Buffer {
    /// Has the address at this position among the operands, plus `addend`, go into the bytes that
    /// are appended next.
    pub fn relocate(
        &mut self,
        kind: RelocationKind,
        instr: Instruction<'_>,
        position: usize,
        addend: i64,
    ) -> Result<(), Refusal> {
        let function = instr.function;
        let (referent, offset) = match instr.operand(position)? {
            Operand::Block(block, _) => (Referent::Code(block.index() as u32), 0),
            Operand::JumpTable(table, _) => (Referent::JumpTable(table.index() as u32), 0),
            Operand::Pool { index, offset, .. } => {
                (Referent::Constant(index.index() as u32), offset)
            }
            Operand::Address { kind, name, offset, .. } => match kind {
                AddressKind::McSymbol if self.is_own_symbol(function, name) => {
                    (Referent::Code(mark_of(function, name) as u32), offset)
                }
                AddressKind::TargetIndex => return Err(Refusal::NoRelocation(position)),
                AddressKind::BlockAddress => (self.symbol(function, name, Label::Block), offset),
                _ => (self.symbol(function, name, Label::Global), offset),
            },
            _ => return Err(Refusal::Misfit(position)),
        };
        self.add(kind, referent, offset.checked_add(addend).ok_or(Refusal::Misfit(position))?);
        Ok(())
    }

    /// The same for a function of the run-time library.
    pub fn relocate_to(&mut self, kind: RelocationKind, name: &str, addend: i64) {
        self.symbols.push(Label::Global(name.into()));
        self.add(kind, Referent::Symbol(self.symbols.len() as u32 - 1), addend);
    }

    /// Leaves room for a branch. [`Encoder::encode_branch`](super::Encoder::encode_branch) is then
    /// asked for the first of these forms that reaches. Each must be larger than the last.
    #[inline]
    pub fn branch(&mut self, destination: BlockId, forms: &'static [BranchForm]) {
        let kind = GapKind::Branch { instr: self.current, destination, forms };
        self.gaps.push(Gap { offset: self.bytes.len(), size: 0, end: 0, kind });
    }

    pub(super) fn reset(&mut self, function: &Function) {
        self.bytes.clear();
        self.gaps.clear();
        self.relocations.clear();
        self.symbols.clear();
        self.marks.clear();
        self.marks.resize(function.block_count() + function.symbol_count(), None);
        self.places.clear();
        self.places.resize(function.symbol_count(), None);
    }

    #[inline]
    pub(super) fn position(&self) -> Position {
        Position { offset: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    pub(super) fn align(&mut self, log2: u8) {
        let kind = GapKind::Padding { alignment: 1 << log2 };
        self.gaps.push(Gap { offset: self.bytes.len(), size: 0, end: 0, kind });
    }

    #[inline]
    pub(super) fn mark(&mut self, function: &Function, symbol: Option<Symbol>) {
        if let Some(symbol) = symbol {
            self.marks[mark_of(function, symbol)] = Some(self.position());
        }
    }

    fn add(&mut self, kind: RelocationKind, referent: Referent, addend: i64) {
        let relocation = Relocation { offset: 0, kind, referent, addend };
        self.relocations.push((self.position(), self.current, relocation));
    }

    /// LLVM's fast selector also names functions of the run-time library in this way.
    fn is_own_symbol(&self, function: &Function, name: Symbol) -> bool {
        let mut attached = function.all_instrs().filter_map(|id| function.attachments(id));
        self.marks[mark_of(function, name)].is_some()
            || function[name].starts_with(".L")
            || self.places[name.index()].is_none()
                && attached.any(|it| [it.symbol_before, it.symbol_after].contains(&Some(name)))
    }

    fn symbol(
        &mut self,
        function: &Function,
        name: Symbol,
        label: fn(Box<str>) -> Label,
    ) -> Referent {
        Referent::Symbol(*self.places[name.index()].get_or_insert_with(|| {
            self.symbols.push(label(function[name].into()));
            self.symbols.len() as u32 - 1
        }))
    }
}

fn mark_of(function: &Function, symbol: Symbol) -> usize {
    function.block_count() + symbol.index()
}
