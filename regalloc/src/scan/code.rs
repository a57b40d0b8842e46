//! A function as the scan sees it: flat tables in reverse postorder, with no copies between values.

use std::ops::Range;

use dagmir_mir::machine::SubRegIndex;
use dagmir_mir::{BlockId, InstrId, JumpTableId, StackSlot};

use super::pregs::{KindId, NO_PREG, PReg, PRegSet};

/// Counts the instructions, with a call as [`CALL_TIME`] of them.
pub(super) type Time = u32;
pub(super) const NEVER: Time = Time::MAX;
pub(super) const CALL_TIME: Time = 32;

pub(super) type ValueId = u32;
/// What `IMPLICIT_DEF` gives. It is never live, and so also stands for no value at all.
pub(super) const UNDEFINED: ValueId = 0;

/// A block's place in reverse postorder.
pub(super) type Rank = u32;
pub(super) const NO_LOOP: Rank = Rank::MAX;

/// A part of one of the tables.
#[derive(Clone, Copy, Default)]
pub(super) struct Slice(u32, u32);

impl Slice {
    #[inline(always)]
    pub(super) fn new(start: usize, end: usize) -> Slice {
        Slice(start as u32, end as u32)
    }

    #[inline(always)]
    pub(super) fn range(self) -> Range<usize> {
        self.0 as usize..self.1 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Computed,
    Phi,
    /// It is made again, and never stored.
    Constant,
    /// The same, and that costs no more than a copy.
    CheapConstant,
}

/// An SSA value, with all the virtual registers that copy it or its low part.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub(super) def: Option<InstrId>,
    pub(super) origin: Origin,
    /// How it is moved and spilled, and what its def writes.
    pub(super) kind: KindId,
    pub(super) def_kind: KindId,
    pub(super) bank: u8,
    pub(super) born: Time,
    /// How often its def runs.
    pub(super) frequency: f32,

    /// How often it lives across a call.
    pub(super) crossings: f32,
    /// The registers that it would have to leave.
    pub(super) avoid: PRegSet,
    /// The physical register, or else the PHI or the tied def, in which it most often ends.
    pub(super) hint: PReg,
    pub(super) affinity: ValueId,
    /// How often that is.
    pub(super) affinity_weight: f32,
    /// The register that it has at its def or at the head of its loop, where others will look for it.
    pub(super) usual: PReg,
    /// That loop.
    pub(super) anchor: Rank,

    /// Where it is, and when it is read next, at the point that a walk has got to.
    pub(super) preg: PReg,
    pub(super) next_use: Time,
    /// Its index among the live values, and the urgency of its uses beyond the block.
    pub(super) place: u32,
    pub(super) urgency: f32,

    /// The mark of the last block that it was found live into. There: how often it arrives in a
    /// register, which it gets, and whether its slot may be stale.
    pub(super) mark: u32,
    pub(super) share: f32,
    pub(super) entry_preg: PReg,
    pub(super) is_dirty: bool,
    /// The mark of the last edge on which it was seen in a register, and how.
    pub(super) seen: u32,
    pub(super) seen_in: PReg,
    pub(super) was_clean: bool,

    /// How often it is stored, if that is done wherever it leaves its register.
    pub(super) stores: f32,
    pub(super) is_stored_at_def: bool,
    pub(super) spill_index: u32,
    pub(super) slot: Option<StackSlot>,
}

impl Value {
    #[inline(always)]
    pub(super) fn new(def: Option<InstrId>, origin: Origin) -> Value {
        Value {
            def,
            origin,
            kind: 0,
            def_kind: 0,
            bank: 0,
            born: 0,
            frequency: 0.0,
            crossings: 0.0,
            avoid: 0,
            hint: NO_PREG,
            affinity: UNDEFINED,
            affinity_weight: 0.0,
            usual: NO_PREG,
            anchor: NO_LOOP,
            preg: NO_PREG,
            next_use: NEVER,
            mark: 0,
            place: 0,
            urgency: 0.0,
            share: 0.0,
            entry_preg: NO_PREG,
            is_dirty: false,
            seen: 0,
            seen_in: NO_PREG,
            was_clean: false,
            stores: 0.0,
            is_stored_at_def: false,
            spill_index: 0,
            slot: None,
        }
    }

    #[inline(always)]
    pub(super) fn is_constant(&self) -> bool {
        matches!(self.origin, Origin::Constant | Origin::CheapConstant)
    }

    /// Each store also counts a little for its size.
    #[inline]
    pub(super) fn count_store(&mut self, frequency: f32) {
        self.stores += frequency + self.frequency / 16.0;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Read,
    /// It is read from the register of a def.
    Tied,
    /// Any register will do.
    Undefined,
    Def,
    EarlyDef,
    Debug,
}

pub(super) const UNTIED: u8 = u8::MAX;

/// An operand that is a virtual register.
#[derive(Clone, Copy)]
pub(super) struct Op {
    pub(super) value: ValueId,
    /// When the value is read next, after this instruction.
    pub(super) next_use: Time,
    pub(super) position: u16,
    pub(super) kind: KindId,
    pub(super) role: Role,
    /// The def that it is tied to, among the ops of its step.
    pub(super) tie: u8,
    /// A cheap constant that would be copied here is made again, and so need not live until then.
    pub(super) is_remat: bool,
    /// The result: its register, or none if it is folded or lost.
    pub(super) preg: PReg,
    /// For a debug operand, whether the value is in its slot.
    pub(super) is_stored: bool,
}

impl Op {
    #[inline(always)]
    pub(super) fn new(role: Role, position: u16, kind: KindId) -> Op {
        let (value, next_use, tie, preg) = (UNDEFINED, NEVER, UNTIED, NO_PREG);
        Op { value, next_use, position, kind, role, tie, is_remat: false, preg, is_stored: false }
    }

    #[inline(always)]
    pub(super) fn is_def(&self) -> bool {
        matches!(self.role, Role::Def | Role::EarlyDef)
    }

    /// Whether the value has to live until here.
    #[inline(always)]
    pub(super) fn is_use(&self) -> bool {
        matches!(self.role, Role::Read | Role::Tied) && !self.is_remat
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Plain,
    /// It has a tied operand.
    TwoAddress,
    Call,
    /// `$register = COPY %value`.
    CopyTo(PReg),
    /// `%value = COPY $register`, or any other copy if there is no register.
    CopyFrom(PReg),
    /// `INSERT_SUBREG`, or `SUBREG_TO_REG`.
    Insert(SubRegIndex),
    Constant,
    Debug,
}

/// An instruction that has a virtual register or touches a register.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) instr: InstrId,
    pub(super) ops: Slice,
    pub(super) form: Form,
    pub(super) time: Time,
    /// The time of the block's next call, which may be this.
    pub(super) next_call: Time,
    /// The registers that it writes by name.
    pub(super) writes: PRegSet,
    /// Those that are live by name afterwards.
    pub(super) fixed: PRegSet,
}

#[derive(Clone, Copy)]
pub(super) struct Phi {
    pub(super) value: ValueId,
    /// From the start of its block to its first use.
    pub(super) distance: Time,
    pub(super) preg: PReg,
    /// The register that its own affinity has, and how many more moves that one would take.
    pub(super) rival: PReg,
    pub(super) lead: f32,
}

/// What a block asks of the registers. A loop's header speaks for all the loop's busy blocks.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// By bank, the most values that are live at once, and the most across one call.
    pub(super) pressure: [u32; 2],
    pub(super) across_calls: [u32; 2],
    /// How often it calls.
    pub(super) calls: f32,
    /// The registers that it writes by name.
    pub(super) writes: PRegSet,
}

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) id: BlockId,
    pub(super) frequency: f32,
    /// The header of its innermost loop, and for a header that of the loop around.
    pub(super) header: Rank,
    pub(super) outer: Rank,
    pub(super) is_pad: bool,
    /// Whether an edge leads back to it.
    pub(super) is_reentered: bool,
    pub(super) start: Time,
    pub(super) end: Time,
    pub(super) steps: Slice,
    pub(super) phis: Slice,
    pub(super) edges: Slice,
    /// In [`Code::incoming`].
    pub(super) incoming: Slice,
    /// The step from which control goes to its landing pads.
    pub(super) invoke: Option<u32>,
    /// The step of its first terminator, if that has one.
    pub(super) terminator: Option<u32>,
    /// The registers that are live into it by name, or that the unwinder writes.
    pub(super) fixed: PRegSet,

    /// In [`Code::distances`], what is live into it other than its PHIs.
    pub(super) live_in: Slice,
    pub(super) demand: Demand,

    /// In [`Code::residents`], what has a register at its start. Some of it may be dead.
    pub(super) entry: Slice,
    pub(super) entry_pregs: PRegSet,
    pub(super) edits: Slice,
    /// The registers that it reads before it writes them, and those that it or a later block does.
    pub(super) exposed: PRegSet,
    pub(super) needed: PRegSet,
}

impl Block {
    /// Whether it has a choice of registers of its own, rather than its predecessor's.
    #[inline(always)]
    pub(super) fn is_join(&self) -> bool {
        self.incoming.range().len() > 1 || !self.phis.range().is_empty() || self.is_pad
    }
}

/// Where the moves of an edge go.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Site {
    /// Before the terminators, or the call that may unwind.
    #[default]
    Source,
    /// In a new block that branches lead to.
    Split,
    /// In one that a jump table leads to, or else that takes over the destination's address.
    IndirectSplit(Option<JumpTableId>),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Edge {
    pub(super) from: Rank,
    pub(super) to: Rank,
    pub(super) frequency: f32,
    /// How much a use beyond it matters before it: its probability, or less if it leaves a loop.
    pub(super) weight: f32,
    /// Where [`Code::inputs`] has those for the PHIs.
    pub(super) inputs: u32,

    /// In [`Code::residents`], what has a register when control takes it.
    pub(super) exit: Slice,
    /// The registers that its block has written by then.
    pub(super) written: PRegSet,
    /// Those that moves must leave alone if they stay in that block.
    pub(super) pinned: PRegSet,
    pub(super) moves: Slice,
    pub(super) site: Site,
    /// The registers that are read by its moves or after them.
    pub(super) needed: PRegSet,
}

/// A value in its register.
#[derive(Clone, Copy)]
pub(super) struct Resident {
    pub(super) value: ValueId,
    pub(super) preg: PReg,
    /// Whether it could leave without a store.
    pub(super) is_clean: bool,
}

/// A copy before a step. With no register on one side it is a store, or a reload or the like.
#[derive(Clone, Copy)]
pub(super) struct Edit {
    pub(super) step: u32,
    pub(super) value: ValueId,
    pub(super) kind: KindId,
    pub(super) from: PReg,
    pub(super) to: PReg,
    /// Whether `from` has held the value since the start of the block.
    pub(super) is_exposed: bool,
}

/// The same on an edge, where all happen at once, and one value may become another.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub(super) source: Resident,
    pub(super) value: ValueId,
    pub(super) to: PReg,
}

#[derive(Default)]
pub(super) struct Code {
    pub(super) values: Vec<Value>,
    pub(super) ops: Vec<Op>,
    pub(super) steps: Vec<Step>,
    pub(super) phis: Vec<Phi>,
    pub(super) inputs: Vec<ValueId>,
    pub(super) blocks: Vec<Block>,
    pub(super) edges: Vec<Edge>,
    /// The edges, by the block that they lead to.
    pub(super) incoming: Vec<u32>,
    /// Whether some cycle is no natural loop.
    pub(super) is_irreducible: bool,
    /// The instructions that allocation makes needless.
    pub(super) needless: Vec<InstrId>,
    /// Live values, each with the time from a block's start to its next use.
    pub(super) distances: Vec<(ValueId, Time)>,
    pub(super) residents: Vec<Resident>,
    pub(super) edits: Vec<Edit>,
    pub(super) moves: Vec<Move>,
    /// The last that was given out for [`Value::mark`].
    marks: u32,
}

impl Code {
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.values.push(Value::new(None, Origin::Computed));
        self.ops.clear();
        self.steps.clear();
        self.phis.clear();
        self.inputs.clear();
        self.blocks.clear();
        self.edges.clear();
        self.incoming.clear();
        self.needless.clear();
        self.distances.clear();
        self.residents.clear();
        self.edits.clear();
        self.moves.clear();
        (self.is_irreducible, self.marks) = (false, 0);
    }

    #[inline(always)]
    pub(super) fn new_mark(&mut self) -> u32 {
        self.marks += 1;
        self.marks
    }

    #[inline(always)]
    pub(super) fn block(&self, rank: Rank) -> &Block {
        &self.blocks[rank as usize]
    }

    /// What `edge` gives to one of [`Code::phis`].
    #[inline(always)]
    pub(super) fn input(&self, edge: &Edge, phi: usize) -> ValueId {
        self.inputs[edge.inputs as usize + phi - self.block(edge.to).phis.range().start]
    }
}

impl std::ops::Index<ValueId> for Code {
    type Output = Value;

    #[inline(always)]
    fn index(&self, value: ValueId) -> &Value {
        &self.values[value as usize]
    }
}

impl std::ops::IndexMut<ValueId> for Code {
    #[inline(always)]
    fn index_mut(&mut self, value: ValueId) -> &mut Value {
        &mut self.values[value as usize]
    }
}
