//! Machine instructions, apart from their operands.

use std::num::NonZeroU32;

use super::{BlockId, InstrId, Metadata, Run, Symbol};
use crate::machine::{Opcode, PhysReg};

/// A machine instruction. Its operands are [`Function::operands`](super::Function::operands).
#[derive(Clone, Copy, Debug)]
pub struct Instr {
    /// What it does.
    pub opcode: Opcode,
    /// What may be assumed about it.
    pub flags: InstrFlags,
    /// The source location that it came from.
    pub debug_location: Option<Metadata>,
    /// Its memory accesses; see [`Function::memory`](super::Function::memory).
    pub memory: Run,
    /// The number by which `DBG_INSTR_REF` names it.
    pub number: Option<NonZeroU32>,
    pub(super) operands: Run,
    pub(super) block: Option<BlockId>,
    pub(super) previous: Option<InstrId>,
    pub(super) next: Option<InstrId>,
}

impl Instr {
    /// An instruction with no flags or location, to be added to a function.
    #[inline]
    pub fn new(opcode: Opcode) -> Instr {
        Instr {
            opcode,
            flags: InstrFlags::empty(),
            debug_location: None,
            memory: Run::default(),
            number: None,
            operands: Run::default(),
            block: None,
            previous: None,
            next: None,
        }
    }

    /// The same, at a source location.
    #[inline]
    pub fn at(opcode: Opcode, debug_location: Option<Metadata>) -> Instr {
        let mut instr = Instr::new(opcode);
        instr.debug_location = debug_location;
        instr
    }

    /// The block that holds it, unless it is detached.
    #[inline]
    pub fn block(&self) -> Option<BlockId> {
        self.block
    }

    /// The instruction before it in its block.
    #[inline]
    pub fn previous(&self) -> Option<InstrId> {
        self.previous
    }

    /// The instruction after it in its block.
    #[inline]
    pub fn next(&self) -> Option<InstrId> {
        self.next
    }

    /// Whether it is a `PHI`, generic or not.
    #[inline]
    pub fn is_phi(&self) -> bool {
        matches!(self.opcode, Opcode::PHI | Opcode::G_PHI)
    }

    /// Whether it is inline assembly.
    #[inline]
    pub fn is_inline_asm(&self) -> bool {
        matches!(self.opcode, Opcode::INLINEASM | Opcode::INLINEASM_BR)
    }

    /// Whether it only describes the program to a debugger.
    #[inline]
    pub fn is_debug(&self) -> bool {
        matches!(
            self.opcode,
            Opcode::DBG_VALUE
                | Opcode::DBG_VALUE_LIST
                | Opcode::DBG_INSTR_REF
                | Opcode::DBG_PHI
                | Opcode::DBG_LABEL
        )
    }
}

/// Declares flags together with the words that stand for them in text.
macro_rules! spelled_flags {
    ($(#[$attribute:meta])* $name:ident { $($(#[doc = $doc:literal])* $flag:ident = $bit:literal $word:literal,)* }) => {
        bitflags::bitflags! {
            $(#[$attribute])*
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: u32 {
                $($(#[doc = $doc])* const $flag = 1 << $bit;)*
            }
        }

        impl $name {
            /// Each flag with its word in text, in the order of printing.
            pub const WORDS: &[($name, &str)] = &[$(($name::$flag, $word)),*];

            /// The flag that `word` stands for.
            pub fn from_word(word: &str) -> Option<$name> {
                match word {
                    $($word => Some($name::$flag),)*
                    _ => None,
                }
            }

            /// The words of the flags that are set.
            pub fn words(self) -> impl Iterator<Item = &'static str> {
                Self::WORDS.iter().filter(move |(flag, _)| self.contains(*flag)).map(|(_, word)| *word)
            }
        }
    };
}
pub(super) use spelled_flags;

spelled_flags! {
    /// What may be assumed about an instruction or a DAG node.
    InstrFlags {
        /// Part of the prologue.
        FRAME_SETUP = 0 "frame-setup",
        /// Part of an epilogue.
        FRAME_DESTROY = 1 "frame-destroy",
        /// No NaN goes in or out.
        NO_NANS = 2 "nnan",
        /// No infinity goes in or out.
        NO_INFS = 3 "ninf",
        /// The sign of zero does not matter.
        NO_SIGNED_ZEROS = 4 "nsz",
        /// A division may use the reciprocal.
        RECIPROCAL = 5 "arcp",
        /// May be fused with its neighbours.
        CONTRACT = 6 "contract",
        /// May be approximated.
        APPROXIMATE = 7 "afn",
        /// May be reassociated.
        REASSOCIATE = 8 "reassoc",
        /// Does not overflow as unsigned.
        NO_UNSIGNED_WRAP = 9 "nuw",
        /// Does not overflow as signed.
        NO_SIGNED_WRAP = 10 "nsw",
        /// Discards no set bit.
        EXACT = 11 "exact",
        /// Raises no floating-point exception that matters.
        NO_FP_EXCEPT = 12 "nofpexcept",
        /// Must not be merged with its like.
        NO_MERGE = 13 "nomerge",
        /// The condition is hard to predict.
        UNPREDICTABLE = 14 "unpredictable",
        /// Not convergent, whatever its descriptor says.
        NOT_CONVERGENT = 15 "noconvergent",
        /// The input is not negative.
        NON_NEGATIVE = 16 "nneg",
        /// The inputs share no set bit.
        DISJOINT = 17 "disjoint",
        /// Address arithmetic that does not wrap.
        NO_POINTER_WRAP = 18 "nusw",
        /// The inputs have the same sign.
        SAME_SIGN = 19 "samesign",
        /// The address stays inside its object.
        IN_BOUNDS = 20 "inbounds",
        /// A copy made by splitting a live range.
        LIVE_RANGE_SPLIT = 21 "lr-split",
    }
}

impl InstrFlags {
    /// In one bundle with the instruction before it. Text shows this with braces.
    pub const BUNDLED: InstrFlags = InstrFlags::from_bits_retain(1 << 31);
}

/// What only a few instructions carry.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachments {
    /// An assembler symbol placed before the instruction.
    pub symbol_before: Option<Symbol>,
    /// An assembler symbol placed after it.
    pub symbol_after: Option<Symbol>,
    /// The type that a call allocates.
    pub heap_alloc_marker: Option<Metadata>,
    /// The sections that record its address.
    pub pc_sections: Option<Metadata>,
    /// Memory-model relaxations.
    pub mmra: Option<Metadata>,
    /// The type hash that an indirect call checks.
    pub cfi_type: Option<NonZeroU32>,
    /// The global that, when defined, turns the instruction into a no-op.
    pub deactivation_symbol: Option<Symbol>,
    /// What a call passes in registers.
    pub call_site: Option<CallSite>,
    /// The global that a call reaches.
    pub called_global: Option<CalledGlobal>,
}

/// What debug information and call graphs know about a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallSite {
    /// Argument numbers, with the registers that carry them.
    pub arguments: Vec<(u16, PhysReg)>,
    /// The type ids of an indirect call's possible callees.
    pub callee_types: Vec<u64>,
}

/// The global that a call reaches, for import-call tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CalledGlobal {
    /// Its name.
    pub callee: Symbol,
    /// The target flags of the reference, as a number.
    pub flags: u32,
}

/// Redirects a `dbg-instr-ref` to another instruction's operand, or to a part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Substitution {
    /// The instruction number and operand position that debug values name.
    pub from: (u32, u32),
    /// The ones that they mean.
    pub to: (u32, u32),
    /// The part of that operand, if not the whole.
    pub sub: Option<crate::machine::SubRegIndex>,
}
