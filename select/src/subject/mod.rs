//! A function in the one form that the executor reads, whether it is a graph or MIR.

pub(crate) mod graph;
pub(crate) mod mir;
mod write_graph;
mod write_mir;

use dagmir_core::Globals;
use dagmir_dag::Operand;
use dagmir_mir::machine::{
    Descriptor, Opcode, OpcodeFlags, PhysReg, RegClass, SubRegIndex, TargetFlags,
};
use dagmir_mir::{AddressKind, Element, Function, InstrFlags, Reg, Run, Type};

use crate::{Error, ErrorKind, Kind, Locality, Malformed};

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
    pub(crate) items: Run,
    pub(crate) flags: InstrFlags,
    pub(crate) memory: Run,
    /// The last node to which its load can be put off.
    pub(crate) fold_limit: u32,
}

impl Node {
    pub(crate) fn kept(opcode: Opcode, items: Run, is_root: bool) -> Node {
        Node {
            opcode,
            results: 0,
            is_generic: false,
            is_root,
            loads: false,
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
}

impl ValueData {
    #[inline]
    pub(crate) fn new(ty: Type) -> ValueData {
        ValueData { ty, class: None, bank: None, node: NONE, uses: 0 }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct LeafInfo {
    pub(crate) operand: Operand,
    pub(crate) symbol: Option<(Locality, i64)>,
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
const EFFECTS: OpcodeFlags = OpcodeFlags::MAY_STORE
    .union(OpcodeFlags::SIDE_EFFECTS)
    .union(OpcodeFlags::CALL)
    .union(OpcodeFlags::TERMINATOR)
    .union(OpcodeFlags::CONVERGENT);

impl Subject {
    /// Keeps these loads from being folded into anything after the newest node.
    #[inline]
    fn limit_loads(&mut self, loads: &mut Vec<u32>) {
        let newest = self.nodes.len().saturating_sub(1) as u32;
        loads.drain(..).for_each(|load| self.nodes[load as usize].fold_limit = newest);
    }

    fn clear(&mut self) {
        self.nodes.clear();
        self.items.clear();
        self.values.clear();
        self.leaves.clear();
    }

    #[inline]
    pub(crate) fn info(&self, item: Item) -> Option<&ValueData> {
        let Item::Value(value) = item else { return None };
        self.values.get(value.index())
    }

    /// The generic node whose first result this is.
    #[inline]
    pub(crate) fn definition(&self, item: Item) -> Option<u32> {
        let index = self.info(item)?.node;
        let node = self.nodes.get(index as usize).filter(|node| node.is_generic)?;
        (node.results == 1 || self.items[node.items.range().start] == item).then_some(index)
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

    /// Adds a generic node, if it is well formed. `operands` start with its results.
    #[inline(always)]
    fn add_generic(
        &mut self,
        (shell, globals): (&Function, &Globals),
        mut node: Node,
        descriptor: Descriptor<'_>,
        operands: impl ExactSizeIterator<Item = Operand>,
    ) -> Result<(), Malformed> {
        let (flags, results) = (descriptor.flags(), usize::from(node.results));
        let is_fixed = !flags.contains(OpcodeFlags::VARIADIC);
        let slots = if is_fixed { descriptor.operands() } else { &[] };
        if is_fixed && (operands.len(), results) != (slots.len(), descriptor.def_count()) {
            let (defs, given) = (descriptor.def_count(), operands.len() - results);
            return Err(match results == defs {
                true => Malformed::OperandCount { expected: slots.len() - defs, found: given },
                false => Malformed::ResultCount { expected: defs, found: results },
            });
        }
        let (first, mut groups) = (self.items.len(), [None; 8]);
        for (position, operand) in operands.enumerate() {
            let slot = slots.get(position).copied();
            let group = slot.and_then(|slot| slot.generic_type());
            let kind = slot.map_or(Kind::Any, |slot| Kind::of_slot(node.opcode, slot));
            let item = match operand {
                Operand::Value(value) if matches!(kind, Kind::Value | Kind::Any) => {
                    let info = &mut self.values[value.index()];
                    info.uses += u32::from(position >= results);
                    if let Some(group) = group {
                        let other = *groups[group % 8].get_or_insert(info.ty);
                        if other != info.ty {
                            return Err(Malformed::TypeMismatch(other, info.ty));
                        }
                    }
                    Item::Value(ValueRef(value.index() as u32))
                }
                _ if position < results => return Err(Malformed::ResultNotVirtual),
                _ => {
                    let operand = (position - results, operand);
                    self.leaf((shell, globals), node.opcode, kind, operand, groups[0])?
                }
            };
            self.items.push(item);
        }

        check_widths(shell, &node, groups[0], groups[1])?;
        (node.items, node.is_generic) = (Run::new(first..self.items.len()), true);
        node.loads = flags.contains(OpcodeFlags::MAY_LOAD);
        node.is_root = results == 0
            || flags.intersects(EFFECTS | OpcodeFlags::MAY_RAISE_FP_EXCEPTION)
            || node.loads && is_ordered(shell, node.memory);
        self.nodes.push(node);
        Ok(())
    }

    /// The item for an operand that is no value.
    #[inline]
    fn leaf(
        &mut self,
        (shell, globals): (&Function, &Globals),
        opcode: Opcode,
        kind: Kind,
        (position, operand): (usize, Operand),
        ty: Option<Type>,
    ) -> Result<Item, Malformed> {
        use dagmir_mir::Operand as Plain;
        let leaf = if let Operand::Leaf(leaf) = operand { Some(leaf) } else { None };
        let wrong = |expected| Malformed::Operand { position, expected };
        let of_type =
            |what: &str| wrong(format!("{what} that fits `{}`", ty.unwrap_or(Type::Untyped)));
        let bits = || ty.and_then(Type::scalar_bits).filter(|&bits| bits <= 64);
        let symbol = match (kind, leaf) {
            _ if opcode == Opcode::G_CONSTANT => {
                let found = operand.as_integer().and_then(|value| normal(value, bits()?));
                return found.map(Item::Int).ok_or_else(|| of_type("an integer"));
            }
            _ if opcode == Opcode::G_FCONSTANT => {
                let found = match leaf {
                    Some(Plain::Float { ty: own, bits: value }) if own.bits() == bits() => {
                        bits().and_then(|bits| normal(value as i64, bits))
                    }
                    _ => None,
                };
                return found.map(Item::Int).ok_or_else(|| of_type("a floating-point number"));
            }
            (Kind::Int | Kind::Any, Some(Plain::Imm(value) | Plain::Int { value, .. })) => {
                return Ok(Item::Int(value));
            }
            (Kind::IntPredicate, Some(Plain::IntPredicate(it))) => return Ok(Item::Int(it as i64)),
            (Kind::FloatPredicate, Some(Plain::FloatPredicate(it))) => {
                return Ok(Item::Int(it as i64));
            }
            (Kind::Symbol | Kind::Any, Some(Plain::Address { kind, name, offset, .. })) => {
                let locality = match kind {
                    AddressKind::Global => globals.locality(&shell[name]),
                    AddressKind::External => Locality::Preemptible,
                    _ => Locality::Local,
                };
                Some((locality, offset))
            }
            (Kind::Symbol, Some(Plain::Pool { .. } | Plain::JumpTable(..))) => {
                Some((Locality::Local, 0))
            }
            (Kind::Symbol, None) if matches!(operand, Operand::Constant { .. }) => {
                Some((Locality::Local, 0))
            }
            (Kind::Block, Some(Plain::Block(..))) | (Kind::Stack, Some(Plain::Stack(_))) => None,
            (Kind::Any, Some(leaf)) if leaf.as_reg().is_none() => None,
            _ => return Err(wrong(kind.to_string())),
        };
        self.leaves.push(LeafInfo { operand, symbol });
        Ok(Item::Leaf(Leaf { index: self.leaves.len() as u32 - 1, flags: TargetFlags(0) }))
    }

    /// An item that is no value and no hidden operand, as a DAG has it.
    #[inline]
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

/// Refuses the widths that make no sense for an opcode, given the first two of its types.
#[inline]
fn check_widths(
    shell: &Function,
    node: &Node,
    first: Option<Type>,
    second: Option<Type>,
) -> Result<(), Malformed> {
    let bits = |ty: Option<Type>| ty.and_then(Type::scalar_bits);
    let (small, large, complaint) = match node.opcode {
        Opcode::G_TRUNC => (bits(first), bits(second), Malformed::WideningTruncation),
        Opcode::G_SEXT | Opcode::G_ZEXT | Opcode::G_ANYEXT => {
            (bits(second), bits(first), Malformed::NarrowingExtension)
        }
        Opcode::G_LOAD | Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD | Opcode::G_STORE => {
            let low = shell.memory(node.memory).first().and_then(|access| access.ty);
            let Some(Element::Scalar(size)) = low.map(|low| low.element) else { return Ok(()) };
            (Some(size), bits(first), Malformed::WideAccess)
        }
        _ => return Ok(()),
    };
    if small.zip(large).is_some_and(|(small, large)| small > large) {
        Err(complaint)
    } else {
        Ok(())
    }
}

/// Whether an access is volatile or atomic.
#[inline]
fn is_ordered(shell: &Function, memory: Run) -> bool {
    shell.memory(memory).iter().any(|access| access.is_ordered())
}

/// A constant as [`Item::Int`] has it, if it fits as signed or as unsigned.
#[inline]
fn normal(value: i64, bits: u32) -> Option<i64> {
    let extended = value << (64 - bits) >> (64 - bits);
    let fits = extended == value || value >> bits == 0;
    fits.then_some(if bits == 1 { value & 1 } else { extended })
}
