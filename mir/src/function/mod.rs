//! Machine functions: blocks of instructions, and the tables that their operands point into.

mod block;
mod body;
mod cfi;
mod debug;
mod draft;
mod expression;
mod frame;
mod handler;
mod ids;
mod inline_asm;
mod instr;
mod low_type;
mod memory;
mod operand;
mod pool;
mod properties;
mod registers;
mod stage;
mod verbatim;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use dagmir_core::debug::SourceLocation;
use dagmir_core::{Constant, Globals};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use slotmap::SlotMap;

pub use block::{Block, BlockFlags, BlockLiveIn, Probability, Successor};
pub use body::Position;
pub use cfi::Cfi;
pub use debug::{FrameBase, StackVariable};
pub use expression::{Expression, ExpressionOp};
pub use frame::{FieldValue, FrameInfo, StackId, StackKind, StackObject};
pub use handler::{Action, Handler, HandlerId};
pub use ids::{
    BlockId, InstrId, JumpTableId, Label, LabelKind, LocationId, Metadata, MetadataKind, PoolIndex,
    Reg, Run, StackSlot, Symbol, VReg, WideId,
};
pub use inline_asm::{AsmGroup, AsmRole};
pub use instr::{Attachments, CallSite, CalledGlobal, Instr, InstrFlags, Substitution};
pub use low_type::{Element, LowType};
pub use memory::{AtomicOrdering, MemFlags, MemOperand, Pointer, Region};
pub use operand::{AddressKind, Operand, RegFlags, RegOperand};
pub use pool::{JumpTableKind, JumpTables, PoolEntry};
pub use properties::Properties;
pub use registers::{VRegDetails, VRegs};
pub use stage::{Stage, WrongStage};
pub use verbatim::{Verbatim, VerbatimValue};

use crate::machine::{Machine, PhysReg, Subtarget};

/// A machine function. It displays as one document of LLVM 22's MIR.
///
/// Handles index it as they would a slice: `function[block]`, `function[instr]`, `function[slot]`
/// and `function[symbol]`. Like a slice, it panics on a handle that is not its own.
#[derive(Clone, Debug)]
pub struct Function {
    /// The yes-or-no facts about it.
    pub properties: Properties,
    /// Its virtual registers.
    pub vregs: VRegs,
    /// The physical registers that hold its arguments.
    pub live_ins: Vec<LiveIn>,
    /// Its constant pool, indexed by [`PoolIndex`].
    pub constants: Vec<PoolEntry>,
    /// Its jump tables.
    pub jump_tables: JumpTables,
    /// Where `dbg-instr-ref`s are redirected.
    pub substitutions: Vec<Substitution>,
    /// The sizes of its frame.
    pub frame: FrameInfo,
    subtarget: Subtarget,
    blocks: Vec<Block>,
    layout: Vec<BlockId>,
    next_block_number: u32,
    instrs: SlotMap<InstrId, Instr>,
    operands: Vec<Operand>,
    attachments: FxHashMap<InstrId, Attachments>,
    expressions: Vec<ExpressionOp>,
    tables: Arc<Tables>,
}

/// What emission never changes, so that a DAG and its MIR share one copy.
#[derive(Clone, Debug, Default)]
struct Tables {
    name: String,
    symbols: IndexSet<Box<str>, FxBuildHasher>,
    wide: IndexSet<Constant, FxBuildHasher>,
    locations: IndexSet<SourceLocation, FxBuildHasher>,
    debug: debug::DebugTables,
    handlers: IndexSet<Handler, FxBuildHasher>,
    memory: Vec<MemOperand>,
    stack: Vec<StackObject>,
    register_lists: Vec<PhysReg>,
    reserved: Vec<PhysReg>,
    verbatim: Vec<Verbatim>,
    /// By block. Only the copies that snapshots are written from have any.
    block_names: Vec<Option<Symbol>>,
    /// The keys of `machineFunctionInfo` that are `true`.
    target_facts: Vec<Box<str>>,
    /// The constants for which a file left the alignment to the data layout, each with our guess.
    guessed_alignments: FxHashMap<PoolIndex, u64>,
}

/// A physical register that holds a value when the function is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveIn {
    /// The register.
    pub reg: PhysReg,
    /// The virtual register that it is copied to.
    pub copy: Option<VReg>,
}

impl Function {
    /// A function with no blocks, in SSA form.
    pub fn new(name: impl Into<String>, subtarget: &Subtarget) -> Function {
        Function {
            properties: Properties::SSA | Properties::TRACKS_LIVENESS,
            vregs: VRegs::default(),
            live_ins: Vec::new(),
            constants: Vec::new(),
            jump_tables: JumpTables::default(),
            substitutions: Vec::new(),
            frame: FrameInfo::default(),
            subtarget: subtarget.clone(),
            blocks: Vec::new(),
            layout: Vec::new(),
            next_block_number: 0,
            instrs: SlotMap::with_key(),
            operands: Vec::new(),
            attachments: FxHashMap::default(),
            expressions: Vec::new(),
            tables: Arc::new(Tables { name: name.into(), ..Tables::default() }),
        }
    }

    /// A copy with room for this many more virtual registers, instructions and operands.
    pub fn with_room(&self, vregs: usize, instrs: usize, operands: usize) -> Function {
        let mut slots = SlotMap::with_capacity_and_key(self.instrs.len() + instrs);
        if !self.instrs.is_empty() {
            slots.clone_from(&self.instrs);
        }
        Function {
            properties: self.properties,
            vregs: self.vregs.with_room(vregs),
            live_ins: self.live_ins.clone(),
            constants: self.constants.clone(),
            jump_tables: self.jump_tables.clone(),
            substitutions: self.substitutions.clone(),
            frame: self.frame,
            subtarget: self.subtarget.clone(),
            blocks: block::copies(&self.blocks),
            layout: self.layout.clone(),
            next_block_number: self.next_block_number,
            instrs: slots,
            operands: with_room(&self.operands, operands),
            attachments: self.attachments.clone(),
            expressions: self.expressions.clone(),
            tables: self.tables.clone(),
        }
    }

    /// Makes room for so many more blocks and memory accesses.
    pub fn make_room(&mut self, blocks: usize, accesses: usize) {
        self.blocks.reserve(blocks);
        self.layout.reserve(blocks);
        self.tables().memory.reserve(accesses);
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.tables.name
    }

    /// The CPU and features that it is for.
    #[inline]
    pub fn subtarget(&self) -> &Subtarget {
        &self.subtarget
    }

    /// Makes it a function for another processor. If that is of another machine, it must hold no
    /// register, class or opcode of the old one.
    pub fn set_subtarget(&mut self, subtarget: &Subtarget) {
        self.subtarget = subtarget.clone();
    }

    /// The machine that it is for.
    #[inline]
    pub fn machine(&self) -> &'static Machine {
        self.subtarget.machine()
    }

    /// The registers that hold no allocated value in it: its machine's, and its own.
    pub fn reserved_registers(&self) -> impl Iterator<Item = PhysReg> {
        self.subtarget.reserved_registers().chain(self.own_reservations().iter().copied())
    }

    /// The registers that were given to [`Function::reserve`].
    pub fn own_reservations(&self) -> &[PhysReg] {
        &self.tables.reserved
    }

    /// Keeps `reg` from being allocated, and lets it be read without a def.
    pub fn reserve(&mut self, reg: PhysReg) {
        if !self.tables.reserved.contains(&reg) {
            self.tables().reserved.push(reg);
        }
    }

    /// Has its text call a block `bb.NAME`, which no reader takes.
    pub fn name_block(&mut self, block: BlockId, name: &str) {
        let (name, count) = (self.intern(name), self.blocks.len());
        let names = &mut self.tables().block_names;
        names.resize(count, None);
        names[block.index()] = Some(name);
    }

    #[inline]
    pub(crate) fn name_of_block(&self, block: BlockId) -> Option<Symbol> {
        *self.tables.block_names.get(block.index())?
    }

    /// Adds an empty block to the end of the layout, with a number that no other has.
    pub fn add_block(&mut self) -> BlockId {
        self.add_numbered_block(self.next_block_number)
    }

    pub(crate) fn add_numbered_block(&mut self, number: u32) -> BlockId {
        let id = BlockId::from_index(self.blocks.len());
        self.next_block_number = self.next_block_number.max(number + 1);
        self.blocks.push(Block { number, ..Block::default() });
        self.layout.push(id);
        id
    }

    /// One more than the largest block index, for dense side tables.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The blocks in the order of their addresses. The first is the entry.
    #[inline]
    pub fn layout(&self) -> &[BlockId] {
        &self.layout
    }

    /// Reorders the blocks. One that is left out is no longer part of the function.
    pub fn set_layout(&mut self, layout: Vec<BlockId>) {
        self.layout = layout;
    }

    /// The symbol for `text`, which must be spelled as MIR spells it.
    pub fn intern(&mut self, text: &str) -> Symbol {
        let found = self.tables.symbols.get_index_of(text);
        Symbol::from_index(
            found.unwrap_or_else(|| self.tables().symbols.insert_full(text.into()).0),
        )
    }

    /// The number of symbols.
    pub fn symbol_count(&self) -> usize {
        self.tables.symbols.len()
    }

    /// Gives it [`Properties::RETURNS_TWICE`] if it [names such a function](Function::names_returns_twice).
    pub fn mark_returns_twice(&mut self, globals: &Globals) {
        if self.names_returns_twice(globals) {
            self.properties |= Properties::RETURNS_TWICE;
        }
    }

    /// Whether it names `setjmp` or its like, which it may go on to call through any register. The
    /// second return is an edge that the control-flow graph lacks.
    pub fn names_returns_twice(&self, globals: &Globals) -> bool {
        self.tables.symbols.iter().any(|name| globals.returns_twice(name))
    }

    /// The operand that is this number, unless it is no number.
    pub fn immediate(&mut self, number: Constant) -> Option<Operand> {
        let (ty, bits) = (number.ty(), number.ty().scalar_bits()?);
        Some(match (number.signed().map(i64::try_from), number.bits()) {
            (Some(Ok(value)), _) => Operand::Int { bits, value },
            (None, Some(low)) if bits <= 64 => Operand::Float { ty, bits: low as u64 },
            _ => Operand::Wide(WideId::from_index(self.tables().wide.insert_full(number).0)),
        })
    }

    /// The number that an [`Operand::Wide`] stands for, if it is one of this function's.
    pub fn wide(&self, id: WideId) -> Option<&Constant> {
        self.tables.wide.get_index(id.index())
    }

    /// The metadata node for a place in the source.
    pub fn add_location(&mut self, location: SourceLocation) -> Metadata {
        Metadata::location(LocationId::from_index(self.tables().locations.insert_full(location).0))
    }

    /// A place in the source, if it is one of this function's.
    pub fn location(&self, id: LocationId) -> Option<SourceLocation> {
        self.tables.locations.get_index(id.index()).copied()
    }

    /// Adds memory accesses, for [`Instr::memory`].
    pub fn add_memory(&mut self, accesses: impl IntoIterator<Item = MemOperand>) -> Run {
        Run::append(&mut self.tables().memory, accesses)
    }

    /// The memory accesses in a run.
    #[inline]
    pub fn memory(&self, run: Run) -> &[MemOperand] {
        &self.tables.memory[run.range()]
    }

    /// Adds a list of registers, for [`Operand::CustomRegMask`].
    pub fn add_registers(&mut self, registers: impl IntoIterator<Item = PhysReg>) -> Run {
        Run::append(&mut self.tables().register_lists, registers)
    }

    /// The registers in a run.
    pub fn registers(&self, run: Run) -> &[PhysReg] {
        &self.tables.register_lists[run.range()]
    }

    /// Adds a debug expression.
    pub fn add_expression(&mut self, ops: impl IntoIterator<Item = ExpressionOp>) -> Expression {
        Expression(Run::append(&mut self.expressions, ops))
    }

    /// The operations of a debug expression.
    #[inline]
    pub fn expression(&self, expression: Expression) -> &[ExpressionOp] {
        &self.expressions[expression.0.range()]
    }

    /// Adds a stack object. Its id must differ from that of every other of its fixedness.
    pub fn add_stack_object(&mut self, object: StackObject) -> StackSlot {
        self.tables().stack.push(object);
        StackSlot::from_index(self.tables.stack.len() - 1)
    }

    /// The stack objects, indexed by [`StackSlot`].
    pub fn stack_objects(&self) -> &[StackObject] {
        &self.tables.stack
    }

    pub(crate) fn note_guessed_alignment(&mut self, index: PoolIndex) {
        let guess = self.constants[index.index()].alignment;
        self.tables().guessed_alignments.insert(index, guess);
    }

    /// The alignment of a constant, unless it is still only guessed.
    pub(crate) fn stated_alignment(&self, index: PoolIndex) -> Option<u64> {
        let alignment = self.constants[index.index()].alignment;
        (self.tables.guessed_alignments.get(&index) != Some(&alignment)).then_some(alignment)
    }

    fn tables(&mut self) -> &mut Tables {
        Arc::make_mut(&mut self.tables)
    }
}

fn with_room<T: Copy>(items: &[T], room: usize) -> Vec<T> {
    let mut copy = Vec::with_capacity(items.len() + room);
    copy.extend_from_slice(items);
    copy
}

impl Index<BlockId> for Function {
    type Output = Block;

    #[inline]
    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl IndexMut<BlockId> for Function {
    #[inline]
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}

impl Index<InstrId> for Function {
    type Output = Instr;

    #[inline]
    fn index(&self, id: InstrId) -> &Instr {
        &self.instrs[id]
    }
}

impl IndexMut<InstrId> for Function {
    #[inline]
    fn index_mut(&mut self, id: InstrId) -> &mut Instr {
        &mut self.instrs[id]
    }
}

impl Index<StackSlot> for Function {
    type Output = StackObject;

    fn index(&self, slot: StackSlot) -> &StackObject {
        &self.tables.stack[slot.index()]
    }
}

impl IndexMut<StackSlot> for Function {
    fn index_mut(&mut self, slot: StackSlot) -> &mut StackObject {
        &mut self.tables().stack[slot.index()]
    }
}

impl Index<Symbol> for Function {
    type Output = str;

    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        &self.tables.symbols[symbol.index()]
    }
}
