//! Nodes, the values that they produce, and their operands.

use dagmir_core::dense_id;
use dagmir_mir::machine::{Divergence, Machine, Opcode, OpcodeFlags, RegClass, TargetFlags};
use dagmir_mir::{self as mir, InstrFlags, Metadata, Reg, Run, Type, VReg};

dense_id! {
    /// A node of one of a function's DAGs.
    pub NodeId
}
dense_id! {
    /// One result of a node. Chains and glue are edges between nodes, not values.
    pub ValueId
}
dense_id! {
    /// A constant that some node wants in the constant pool.
    pub ConstantId
}

dense_id! {
    /// The signature of a callee.
    pub SignatureId
}

/// What a node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An instruction of the machine, or one of the standard ones such as `REG_SEQUENCE`.
    Instr(Opcode),
    /// Puts its second operand in the register that is its first.
    CopyToReg,
    /// Gives the value of the register that is its operand.
    CopyFromReg,
    /// Joins chains.
    TokenFactor,
    /// Uses values without emitting anything.
    MergeValues,
    /// Something whose code depends on how programs call and link, and that lowering replaces.
    Abi(Abi),
}

/// An operation that means the same on every target, and that each does in its ABI's way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Abi {
    /// The function's argument at the position that is its operand.
    Argument,
    /// Calls its first operand, a symbol or a value, with the others.
    Call(SignatureId),
    /// The same, and ends the function.
    TailCall(SignatureId),
    /// The same where the convention allows it, and otherwise a call and a return of its results.
    SiblingCall(SignatureId),
    /// Returns, with its operands.
    Return,
    /// The address of a symbol or a stack object.
    Address,
    /// The floating-point number that a constant of the pool holds.
    LoadConstant,
    /// Goes to a block.
    Jump,
    /// Goes where a jump table, its second operand, says for its first.
    JumpThrough,
    /// Takes an integer, a block, and then pairs of a number and a block. Goes to the block whose
    /// number the integer is, or else to the first.
    Switch,
    /// Copies C's `va_list` at the address that is its second operand to its first.
    VaCopy,
    /// The address of the function's frame record.
    FrameAddress,
    /// The address that the function returns to.
    ReturnAddress,
    /// Starts a landing pad, and gives the exception and the selector, each as an `i64`.
    LandingPad,
    /// Has the function check a canary before it returns, if it allocates dynamically or has a local
    /// of at least as many bytes as its operand says. With zero, it always does.
    ProtectStack,
}

impl Abi {
    /// What it has in common with instructions.
    pub(crate) fn flags(self) -> OpcodeFlags {
        let ends = OpcodeFlags::TERMINATOR | OpcodeFlags::BARRIER;
        match self {
            Abi::Argument | Abi::Address | Abi::LoadConstant => OpcodeFlags::empty(),
            Abi::FrameAddress | Abi::ReturnAddress => OpcodeFlags::empty(),
            Abi::LandingPad | Abi::ProtectStack => OpcodeFlags::SIDE_EFFECTS,
            Abi::VaCopy => OpcodeFlags::MAY_LOAD | OpcodeFlags::MAY_STORE,
            Abi::Call(_) => OpcodeFlags::CALL,
            Abi::TailCall(_) | Abi::SiblingCall(_) => {
                ends | OpcodeFlags::CALL | OpcodeFlags::RETURN
            }
            Abi::Return => ends | OpcodeFlags::RETURN,
            Abi::Jump | Abi::Switch => ends | OpcodeFlags::BRANCH,
            Abi::JumpThrough => ends | OpcodeFlags::BRANCH | OpcodeFlags::INDIRECT_BRANCH,
        }
    }
}

impl Op {
    /// Those that are no instructions, with their words in text. A call's signature follows its word.
    pub(crate) const WORDS: [(Op, &str); 19] = [
        (Op::CopyToReg, "CopyToReg"),
        (Op::CopyFromReg, "CopyFromReg"),
        (Op::TokenFactor, "TokenFactor"),
        (Op::MergeValues, "MERGE_VALUES"),
        (Op::Abi(Abi::Argument), "Argument"),
        (Op::Abi(Abi::Call(SignatureId::from_index(0))), "Call"),
        (Op::Abi(Abi::TailCall(SignatureId::from_index(0))), "TailCall"),
        (Op::Abi(Abi::Return), "Return"),
        (Op::Abi(Abi::Address), "Address"),
        (Op::Abi(Abi::LoadConstant), "LoadConstant"),
        (Op::Abi(Abi::Jump), "Jump"),
        (Op::Abi(Abi::JumpThrough), "JumpThrough"),
        (Op::Abi(Abi::SiblingCall(SignatureId::from_index(0))), "SiblingCall"),
        (Op::Abi(Abi::Switch), "Switch"),
        (Op::Abi(Abi::VaCopy), "VaCopy"),
        (Op::Abi(Abi::FrameAddress), "FrameAddress"),
        (Op::Abi(Abi::ReturnAddress), "ReturnAddress"),
        (Op::Abi(Abi::LandingPad), "LandingPad"),
        (Op::Abi(Abi::ProtectStack), "ProtectStack"),
    ];

    /// The signature of the callee, if it is a call.
    pub(crate) fn signature_mut(&mut self) -> Option<&mut SignatureId> {
        match self {
            Op::Abi(
                Abi::Call(signature) | Abi::TailCall(signature) | Abi::SiblingCall(signature),
            ) => Some(signature),
            _ => None,
        }
    }

    /// What kind of instruction it is or becomes.
    #[inline]
    pub(crate) fn flags(self, machine: &Machine) -> OpcodeFlags {
        match self {
            Op::Instr(opcode) => machine.descriptor(opcode).flags(),
            Op::Abi(abi) => abi.flags(),
            _ => OpcodeFlags::empty(),
        }
    }
}

/// A node. Its operands and results are read through the [`Function`](crate::Function).
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// What may be assumed about it.
    pub flags: InstrFlags,
    /// Its other yes-or-no facts.
    pub marks: Marks,
    /// The node whose effects come before its own.
    pub chain: Option<NodeId>,
    /// The node that must come directly before it.
    pub glue: Option<NodeId>,
    /// The node that must come directly after it.
    pub glued_user: Option<NodeId>,
    /// Its rank in the source program, or zero. Debug values are placed by it.
    pub order: u32,
    /// The source location that it came from.
    pub debug_location: Option<Metadata>,
    /// Its memory accesses, in the function's [shell](crate::Function::shell).
    pub memory: Run,
    pub(crate) operands: Run,
    pub(crate) results: Run,
}

impl Node {
    /// A node with no flags, edges or place in the source.
    #[inline]
    pub fn new(op: Op) -> Node {
        Node {
            op,
            flags: InstrFlags::empty(),
            marks: Marks::empty(),
            chain: None,
            glue: None,
            glued_user: None,
            order: 0,
            debug_location: None,
            memory: Run::default(),
            operands: Run::default(),
            results: Run::default(),
        }
    }

    /// The number of its results.
    #[inline]
    pub fn result_count(&self) -> usize {
        self.results.len()
    }

    /// Its results, in order.
    #[inline]
    pub fn results(&self) -> impl ExactSizeIterator<Item = ValueId> + use<> {
        self.results.range().map(ValueId::from_index)
    }

    /// The indices of its results.
    #[inline]
    pub fn result_indices(&self) -> std::ops::Range<usize> {
        self.results.range()
    }

    /// Its result at `position`, if it has so many.
    #[inline]
    pub fn result(&self, position: usize) -> Option<ValueId> {
        self.results.range().nth(position).map(ValueId::from_index)
    }

    /// Whether its values differ between the threads of a wave.
    #[inline]
    pub fn divergence(&self) -> Divergence {
        match self.marks.contains(Marks::DIVERGENT) {
            true => Divergence::Divergent,
            false => Divergence::Uniform,
        }
    }
}

bitflags::bitflags! {
    /// Yes-or-no facts about a node that do not pass to its instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u16 {
        /// Other nodes can be chained after it.
        const CHAIN = 1;
        /// Another node can be glued after it.
        const GLUE = 1 << 1;
        /// Its values differ between the threads of a wave.
        const DIVERGENT = 1 << 2;
        /// It is never scheduled, but its operands still count as used.
        const DEAD = 1 << 3;
        /// Its schedule has it more than once.
        const CLONED = 1 << 4;
        /// It has [attachments](crate::Function::attachments).
        const ATTACHMENTS = 1 << 5;
        /// [Debug values](crate::Function::debug_values_after) wait for it.
        const DEBUG_VALUES = 1 << 6;
    }
}

/// An operand of a node. Leaves lie in place, and are not nodes of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The result of another node.
    Value(ValueId),
    /// An immediate, a register, an address or any other leaf that MIR has too.
    Leaf(mir::Operand),
    /// A virtual register that is copied first if the class of its type is not the one wanted.
    TypedReg(VReg, Type),
    /// The address of a constant, which gets its pool entry when it is first emitted.
    Constant {
        /// What it holds.
        id: ConstantId,
        /// Its alignment is two to this power, in bytes.
        alignment_log2: u8,
        /// Bytes from its start.
        offset: i32,
        /// How the target refers to it.
        flags: TargetFlags,
    },
    /// The class that a `COPY_TO_REGCLASS` or `REG_SEQUENCE` asks for.
    Class(RegClass),
    /// One of the chains that a `TokenFactor` joins.
    Chain(NodeId),
}

impl Operand {
    /// The register, if this is a register leaf.
    #[inline]
    pub fn as_reg(&self) -> Option<Reg> {
        match *self {
            Operand::Leaf(mir::Operand::Reg(operand)) => Some(operand.reg),
            Operand::TypedReg(reg, _) => Some(reg.into()),
            _ => None,
        }
    }

    /// The value, if this is the result of a node.
    #[inline]
    pub fn as_value(&self) -> Option<ValueId> {
        match *self {
            Operand::Value(value) => Some(value),
            _ => None,
        }
    }

    /// The block, if this is one.
    #[inline]
    pub fn as_block(&self) -> Option<mir::BlockId> {
        match *self {
            Operand::Leaf(mir::Operand::Block(block, _)) => Some(block),
            _ => None,
        }
    }

    /// The integer, sign-extended, if this is one of at most 64 bits.
    #[inline]
    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Operand::Leaf(mir::Operand::Imm(value) | mir::Operand::Int { value, .. }) => {
                Some(value)
            }
            _ => None,
        }
    }
}

/// What is known about one result of a node.
#[derive(Clone, Copy, Debug)]
pub struct ValueInfo {
    /// Its type.
    pub ty: Type,
    /// The node that produces it.
    pub node: NodeId,
    pub(crate) uses: Run,
}

impl ValueInfo {
    /// How many operands it fills. Debug values do not count.
    #[inline]
    pub fn use_count(&self) -> usize {
        self.uses.len()
    }

    #[inline(always)]
    pub(crate) fn count_use(&mut self) {
        self.uses = self.uses.longer();
    }
}

/// One operand that a value fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The node that has the operand.
    pub user: NodeId,
    /// Its position among that node's operands.
    pub position: u32,
}
