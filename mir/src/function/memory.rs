//! What is known about an instruction's accesses to memory.

use super::instr::spelled_flags;
use super::{LowType, Metadata, StackSlot, Symbol};

/// One access to memory: `(load (s32) from %ir.p, align 8)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemOperand {
    /// The direction, and what may be assumed.
    pub flags: MemFlags,
    /// The target's own flags, as their quoted names.
    pub target_flags: Option<Symbol>,
    /// The quoted name of the scope that an atomic access synchronises with.
    pub sync_scope: Option<Symbol>,
    /// The ordering of an atomic access.
    pub ordering: Option<AtomicOrdering>,
    /// The ordering of a compare-and-swap that fails.
    pub failure_ordering: Option<AtomicOrdering>,
    /// What is accessed, if its size is known.
    pub ty: Option<LowType>,
    /// The object that is accessed.
    pub pointer: Pointer,
    /// Bytes from the start of that object.
    pub offset: i64,
    /// The alignment of the access in bytes, where it is not the size.
    pub align: Option<u64>,
    /// The alignment of the object in bytes, where it is not that of the access.
    pub base_align: Option<u64>,
    /// The nodes named by [`MemOperand::METADATA_KINDS`].
    pub metadata: [Option<Metadata>; 5],
    /// The address space.
    pub address_space: u32,
}

impl MemOperand {
    /// The kinds of metadata that an access can carry.
    pub const METADATA_KINDS: [&str; 5] =
        ["!tbaa", "!alias.scope", "!noalias", "!noalias.addrspace", "!range"];

    /// A naturally aligned load of `bits` bits from an unknown place.
    pub fn load(bits: u32) -> MemOperand {
        MemOperand { flags: MemFlags::LOAD, ty: Some(LowType::scalar(bits)), ..Default::default() }
    }

    /// A naturally aligned store of `bits` bits to an unknown place.
    pub fn store(bits: u32) -> MemOperand {
        MemOperand { flags: MemFlags::STORE, ..MemOperand::load(bits) }
    }

    /// A load of `bits` bits from a region that never changes.
    pub fn fixed_load(bits: u32, region: Region) -> MemOperand {
        let flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT;
        MemOperand { flags, pointer: Pointer::Region(region), ..MemOperand::load(bits) }
    }

    /// Whether it is volatile or atomic.
    #[inline]
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(MemFlags::VOLATILE) || self.ordering.is_some()
    }
}

spelled_flags! {
    /// The direction of an access, and what may be assumed about it.
    MemFlags {
        /// Must happen exactly as written.
        VOLATILE = 0 "volatile",
        /// Not worth caching.
        NON_TEMPORAL = 1 "non-temporal",
        /// Cannot trap.
        DEREFERENCEABLE = 2 "dereferenceable",
        /// Always gives the same value.
        INVARIANT = 3 "invariant",
        /// Reads memory.
        LOAD = 4 "load",
        /// Writes memory.
        STORE = 5 "store",
    }
}

/// The object that an access goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pointer {
    /// Anything.
    #[default]
    Unknown,
    /// A stack object.
    Stack(StackSlot),
    /// Memory that the compiler lays out.
    Region(Region),
    /// An IR value such as `%ir.p` or `@g`, carried as text.
    Named(Symbol),
}

/// Memory that the compiler lays out, and that never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    /// The global offset table.
    Got,
    /// The function's constant pool.
    ConstantPool,
    /// One of its jump tables.
    JumpTable,
}

impl Region {
    /// Each with its word in MIR and in rules. Match tables store the positions.
    pub const WORDS: [(Region, &str); 3] = [
        (Region::Got, "got"),
        (Region::ConstantPool, "constant-pool"),
        (Region::JumpTable, "jump-table"),
    ];
}

/// How an atomic access orders other accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AtomicOrdering {
    /// `unordered`
    Unordered,
    /// `monotonic`
    Monotonic,
    /// `acquire`
    Acquire,
    /// `release`
    Release,
    /// `acq_rel`
    AcquireRelease,
    /// `seq_cst`
    SequentiallyConsistent,
}

impl AtomicOrdering {
    /// The number by which a `G_FENCE` names it.
    pub fn number(self) -> i64 {
        match self {
            AtomicOrdering::Unordered => 1,
            AtomicOrdering::Monotonic => 2,
            AtomicOrdering::Acquire => 4,
            AtomicOrdering::Release => 5,
            AtomicOrdering::AcquireRelease => 6,
            AtomicOrdering::SequentiallyConsistent => 7,
        }
    }

    /// Each with its word in IR and MIR.
    pub const WORDS: [(AtomicOrdering, &str); 6] = [
        (AtomicOrdering::Unordered, "unordered"),
        (AtomicOrdering::Monotonic, "monotonic"),
        (AtomicOrdering::Acquire, "acquire"),
        (AtomicOrdering::Release, "release"),
        (AtomicOrdering::AcquireRelease, "acq_rel"),
        (AtomicOrdering::SequentiallyConsistent, "seq_cst"),
    ];
}
