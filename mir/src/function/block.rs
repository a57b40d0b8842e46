//! Basic blocks and the edges between them.

use smallvec::SmallVec;

use super::instr::spelled_flags;
use super::{BlockId, HandlerId, InstrId, Symbol};
use crate::machine::PhysReg;

/// A basic block. Its instructions are [`Function::instrs`](super::Function::instrs).
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The `N` of `bb.N`. It need not follow the layout.
    pub number: u32,
    /// The IR block that it came from, as spelled after `%ir-block.`.
    pub ir_block: Option<Symbol>,
    /// How control can reach it, other than by a branch.
    pub flags: BlockFlags,
    /// The IR block whose address stands for this block.
    pub ir_address_taken: Option<Symbol>,
    /// Its address is a multiple of two to this power.
    pub alignment_log2: u8,
    /// The bytes of an outgoing call's arguments that are on the stack on entry.
    pub call_frame_size: u32,
    /// Further attributes, carried as text: `bbsections Cold`.
    pub verbatim: Option<Symbol>,
    /// Where control can go next.
    pub successors: SmallVec<[Successor; 2]>,
    /// The physical registers that hold a value on entry.
    pub live_ins: Vec<BlockLiveIn>,
    pub(super) handler: Option<HandlerId>,
    pub(super) first: Option<InstrId>,
    pub(super) last: Option<InstrId>,
}

/// What `to_vec` gives, for emission, which copies every block. `SmallVec`'s `clone` has a loop that
/// cannot be predicted, and moving its result waits for the stores that made it.
pub(super) fn copies(blocks: &[Block]) -> Vec<Block> {
    const BLANK: Successor = Successor { block: BlockId::from_index(0), probability: None };
    let blank = |block: &Block| {
        let successors = SmallVec::from_buf_and_len([BLANK; 2], block.successors.len().min(2));
        Block { successors, live_ins: Vec::new(), ..*block }
    };
    let mut copies: Vec<Block> = blocks.iter().map(blank).collect();
    for (copy, block) in copies.iter_mut().zip(blocks) {
        match (&mut *copy.successors, &*block.successors) {
            (own, edges @ ([_] | [_, _])) => {
                let last = edges.len() - 1;
                (own[0], own[last]) = (edges[0], edges[last]);
            }
            (_, edges) => copy.successors = SmallVec::from_slice(edges),
        }
        if !block.live_ins.is_empty() {
            copy.live_ins.clone_from(&block.live_ins);
        }
    }
    copies
}

impl Block {
    /// Its first instruction.
    #[inline]
    pub fn first(&self) -> Option<InstrId> {
        self.first
    }

    /// Its last instruction.
    #[inline]
    pub fn last(&self) -> Option<InstrId> {
        self.last
    }

    /// Whether control can go from here to `block`.
    pub fn has_successor(&self, block: BlockId) -> bool {
        self.successors.iter().any(|successor| successor.block == block)
    }

    /// Each successor with its probability. Those that state none share what the others leave.
    #[inline]
    pub fn probabilities(&self) -> impl Iterator<Item = (BlockId, Probability)> {
        let share = match &*self.successors {
            [_] => Probability::CERTAIN,
            [a, b] if a.probability.and(b.probability).is_some() => Probability(0),
            _ => self.unstated_probability(),
        };
        self.successors.iter().map(move |edge| (edge.block, edge.probability.unwrap_or(share)))
    }

    fn unstated_probability(&self) -> Probability {
        let stated = self.successors.iter().filter_map(|successor| successor.probability);
        let (count, sum) = stated.fold((0, 0), |(count, sum), p| (count + 1, sum + u64::from(p.0)));
        let unstated = (self.successors.len() as u64 - count).max(1);
        let rest = u64::from(Probability::CERTAIN.0).saturating_sub(sum);
        Probability(((rest + unstated / 2) / unstated) as u32)
    }
}

spelled_flags! {
    /// How control can reach a block, other than by a branch.
    BlockFlags {
        /// An instruction takes its address.
        ADDRESS_TAKEN = 0 "machine-block-address-taken",
        /// The unwinder enters it.
        LANDING_PAD = 1 "landing-pad",
        /// Inline assembly jumps to it.
        INLINE_ASM_TARGET = 2 "inlineasm-br-indirect-target",
        /// It starts a funclet.
        FUNCLET_ENTRY = 3 "ehfunclet-entry",
        /// It starts an exception scope.
        SCOPE_ENTRY = 4 "ehscope-entry",
    }
}

impl BlockFlags {
    /// The flags of blocks that control enters from the middle of another.
    pub const SIDE_ENTRY: BlockFlags = BlockFlags::LANDING_PAD.union(BlockFlags::INLINE_ASM_TARGET);
}

/// An edge of the control-flow graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Successor {
    /// Where it leads.
    pub block: BlockId,
    /// How often it is taken, if that is known.
    pub probability: Option<Probability>,
}

/// A probability, in units of 2⁻³¹.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probability(pub u32);

impl Probability {
    /// Always.
    pub const CERTAIN: Probability = Probability(1 << 31);

    /// `times` out of `total`, and at most [`Probability::CERTAIN`].
    pub fn ratio(times: u32, total: u32) -> Probability {
        Probability::of_weights(times.into(), total.into())
    }

    /// The same for sums of branch weights, which may not fit 32 bits.
    pub fn of_weights(weight: u64, total: u64) -> Probability {
        let total = u128::from(total.max(weight).max(1));
        Probability((((u128::from(weight) << 31) + total / 2) / total) as u32)
    }

    /// As a number from 0 to 1.
    #[inline]
    pub fn as_f32(self) -> f32 {
        self.0 as f32 / Probability::CERTAIN.0 as f32
    }
}

/// A physical register that holds a value when a block is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockLiveIn {
    /// The register.
    pub reg: PhysReg,
    /// The lanes that hold a value.
    pub lanes: u64,
}

impl From<PhysReg> for BlockLiveIn {
    fn from(reg: PhysReg) -> BlockLiveIn {
        BlockLiveIn { reg, lanes: u64::MAX }
    }
}
