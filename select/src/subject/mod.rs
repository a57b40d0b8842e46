//! A function in the one form that the executor reads, whether it is a graph or MIR.

mod generic;
pub(crate) mod graph;
pub(crate) mod mir;
mod write_graph;
mod write_mir;

use dagmir_dag::Operand;
use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, RegClass, SubRegIndex, TargetFlags};
use dagmir_mir::{Function, InstrFlags, Reg, Run, Type};

use crate::table::DEEPEST_CALLS;
use crate::table::op::FRAME;
use crate::{Error, ErrorKind, Locality};

/// So many items come before those of any node: the locals of each call, and all that a
/// [`Place`](crate::table::op::Place) can name beyond them.
const LOCALS: usize = DEEPEST_CALLS * FRAME + 256;

/// Stands for no node.
pub(crate) const NONE: u32 = u32::MAX;

/// A value of the function that is being selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueRef(pub(crate) u32);

/// A block, a stack object or an address in the function that is being selected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub(crate) index: u32,
    /// Added to its own.
    pub(crate) flags: TargetFlags,
}

/// An operand, as rules see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Item {
    /// The result of an instruction.
    Value(ValueRef),
    /// A number, sign-extended from its type. A true `i1` is 1.
    Int(i64),
    /// A block, a stack object or an address.
    Leaf(Leaf),
    /// A physical register, or none.
    #[non_exhaustive]
    Register(Reg),
    /// A sub-register index.
    #[non_exhaustive]
    Index(SubRegIndex),
    /// A register class.
    #[non_exhaustive]
    Class(RegClass),
    /// A value that an instruction finds in a physical register.
    #[non_exhaustive]
    In(PhysReg, ValueRef),
    /// A physical register that an instruction also reads.
    #[non_exhaustive]
    ImplicitUse(PhysReg),
    /// A physical register that an instruction also overwrites.
    #[non_exhaustive]
    ImplicitDef(PhysReg),
}

impl ValueRef {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Item {
    /// The value that an instruction with this operand reads or defines.
    #[inline]
    pub(crate) fn value(self) -> Option<ValueRef> {
        match self {
            Item::Value(value) | Item::In(_, value) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub(crate) opcode: Opcode,
    /// How many of its items are results.
    pub(crate) results: u16,
    /// Any other node stays as it is, and its items are only the values that it reads.
    pub(crate) is_generic: bool,
    /// Whether it stays even if nothing reads its results.
    pub(crate) is_root: bool,
    pub(crate) loads: bool,
    pub(crate) stores: bool,
    pub(crate) items: Run,
    pub(crate) flags: InstrFlags,
    pub(crate) memory: Run,
    /// The last node to which its load can be put off.
    pub(crate) fold_limit: u32,
}

impl Node {
    #[inline]
    pub(crate) fn kept(opcode: Opcode, items: Run, is_root: bool) -> Node {
        Node {
            opcode,
            results: 0,
            is_generic: false,
            is_root,
            loads: false,
            stores: false,
            items,
            flags: InstrFlags::empty(),
            memory: Run::default(),
            fold_limit: 0,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ValueData {
    pub(crate) ty: Type,
    /// The class that it has before selection.
    pub(crate) class: Option<RegClass>,
    /// Among the table's.
    pub(crate) bank: Option<u8>,
    pub(crate) node: u32,
    /// Debug information does not count.
    pub(crate) uses: u32,
    /// If it is the first result of a generic node, that one's opcode and its first item.
    generic: Option<(Opcode, u32)>,
}

/// A generic node, with what patterns ask about it most.
#[derive(Clone, Copy)]
pub(crate) struct Definition {
    pub(crate) node: u32,
    /// The position of its first item.
    pub(crate) first: u32,
    pub(crate) opcode: Opcode,
}

impl ValueData {
    #[inline]
    pub(crate) fn new(ty: Type) -> ValueData {
        ValueData { ty, class: None, bank: None, node: NONE, uses: 0, generic: None }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LeafInfo {
    pub(crate) operand: Operand,
    pub(crate) symbol: Option<(Locality, i64)>,
    /// What its symbol is known to be a multiple of.
    pub(crate) alignment: u64,
}

/// A node comes after those whose results it reads, unless they are in another block.
#[derive(Default)]
pub(crate) struct Subject {
    pub(crate) nodes: Vec<Node>,
    pub(crate) items: Vec<Item>,
    pub(crate) values: Vec<ValueData>,
    pub(crate) leaves: Vec<LeafInfo>,
}

/// The function that a [`Subject`] was read from.
pub(crate) trait Original {
    fn shell(&self) -> &Function;
    fn node_text(&self, node: u32) -> String;
    fn value_name(&self, value: ValueRef) -> String;
    fn leaf_text(&self, leaf: &Operand) -> String;
    fn error(&self, node: u32, kind: ErrorKind) -> Error;
}

/// The flags of the opcodes that a load cannot be moved past.
pub(crate) const EFFECTS: OpcodeFlags = OpcodeFlags::MAY_STORE
    .union(OpcodeFlags::SIDE_EFFECTS)
    .union(OpcodeFlags::CALL)
    .union(OpcodeFlags::TERMINATOR)
    .union(OpcodeFlags::CONVERGENT);

impl Subject {
    /// Keeps these loads from being folded into anything after the newest node.
    #[inline]
    fn limit_loads(&mut self, loads: &mut Vec<u32>) {
        while let Some(load) = loads.pop() {
            let newest = self.nodes.len() as u32 - 1;
            self.nodes[load as usize].fold_limit = newest;
        }
    }

    fn clear(&mut self) {
        self.nodes.clear();
        self.items.resize(LOCALS, Item::Int(0));
        self.values.clear();
        self.leaves.clear();
    }

    /// Growing step by step would leave as much memory again behind.
    fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes + 1);
        self.items.reserve(3 * nodes);
        self.values.reserve(3 * nodes / 2);
    }

    #[inline]
    pub(crate) fn info(&self, item: Item) -> Option<&ValueData> {
        let Item::Value(value) = item else { return None };
        self.values.get(value.index())
    }

    /// The generic node whose first result this is.
    #[inline(always)]
    pub(crate) fn defined(&self, item: Item) -> Option<Definition> {
        let info = self.info(item)?;
        info.generic.map(|(opcode, first)| Definition { node: info.node, first, opcode })
    }

    /// Its number.
    #[inline]
    pub(crate) fn definition(&self, item: Item) -> Option<u32> {
        self.defined(item).map(|found| found.node)
    }

    /// The number that a value is, if it is a constant.
    #[inline]
    pub(crate) fn constant(&self, value: ValueRef) -> Option<i64> {
        let node = &self.nodes[self.definition(Item::Value(value))? as usize];
        match (node.opcode, &self.items[node.items.range()]) {
            (Opcode::G_CONSTANT, &[_, Item::Int(number)]) => Some(number),
            _ => None,
        }
    }

    /// An item that is no value and no hidden operand, as a DAG has it.
    #[inline(always)]
    fn plain(&self, item: Item) -> Option<Operand> {
        use dagmir_mir::Operand as Plain;
        Some(Operand::Leaf(match item {
            Item::Int(value) => Plain::Imm(value),
            Item::Register(reg) => Plain::read(reg),
            Item::Index(index) => Plain::SubRegIndex(index),
            Item::Class(class) => return Some(Operand::Class(class)),
            Item::Leaf(leaf) => {
                let mut operand = self.leaves[leaf.index as usize].operand;
                if let Operand::Constant { flags, .. }
                | Operand::Leaf(
                    Plain::Address { flags, .. }
                    | Plain::Pool { flags, .. }
                    | Plain::Block(_, flags)
                    | Plain::JumpTable(_, flags),
                ) = &mut operand
                {
                    flags.0 |= leaf.flags.0;
                }
                return Some(operand);
            }
            _ => return None,
        }))
    }
}
