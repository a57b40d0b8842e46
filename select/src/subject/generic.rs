//! Adds a generic node to a subject, if it is well formed.

use dagmir_core::Globals;
use dagmir_dag::Operand;
use dagmir_mir::machine::{Descriptor, Opcode, OpcodeFlags, Slot, TargetFlags};
use dagmir_mir::{AddressKind, Element, Function, Operand as Plain, Run, Type};

use super::{EFFECTS, Item, Leaf, LeafInfo, Node, Subject, ValueRef};
use crate::{Kind, Locality, Malformed};

/// A generic node that is given its results, and then its operands.
pub(super) struct Draft<'a> {
    subject: &'a mut Subject,
    shell: &'a Function,
    globals: &'a Globals,
    node: Node,
    flags: OpcodeFlags,
    /// Those that are left. A variadic opcode has none.
    slots: std::slice::Iter<'a, Slot>,
    first: usize,
    /// The types that its slots share.
    groups: [Option<Type>; 8],
}

impl<'a> Draft<'a> {
    /// `count` is that of its results and operands together.
    #[inline(always)]
    pub(super) fn new(
        subject: &'a mut Subject,
        (shell, globals): (&'a Function, &'a Globals),
        node: Node,
        descriptor: Descriptor<'a>,
        count: usize,
    ) -> Result<Draft<'a>, Malformed> {
        let (flags, results) = (descriptor.flags(), usize::from(node.results));
        let is_fixed = !flags.contains(OpcodeFlags::VARIADIC);
        let slots = if is_fixed { descriptor.operands() } else { &[] };
        if is_fixed && (count, results) != (slots.len(), descriptor.def_count()) {
            let (defs, given) = (descriptor.def_count(), count - results);
            return Err(match results == defs {
                true => Malformed::OperandCount { expected: slots.len() - defs, found: given },
                false => Malformed::ResultCount { expected: defs, found: results },
            });
        }
        let (first, slots) = (subject.items.len(), slots.iter());
        Ok(Draft { subject, shell, globals, node, flags, slots, first, groups: [None; 8] })
    }

    /// Adds the value with this index.
    #[inline(always)]
    pub(super) fn value(&mut self, index: usize, is_result: bool) -> Result<(), Malformed> {
        let info = &mut self.subject.values[index];
        info.uses += u32::from(!is_result);
        if let Some(&slot) = self.slots.next() {
            if let Some(group) = slot.generic_type() {
                let other = *self.groups[group % 8].get_or_insert(info.ty);
                if other != info.ty {
                    return Err(Malformed::TypeMismatch(other, info.ty));
                }
            } else if let kind = Kind::of_slot(self.node.opcode, slot)
                && kind != Kind::Any
            {
                return Err(self.complaint(kind));
            }
        }
        self.subject.items.push(Item::Value(ValueRef(index as u32)));
        Ok(())
    }

    /// Adds an operand that is no value.
    #[inline(always)]
    pub(super) fn leaf(&mut self, operand: &Operand, is_result: bool) -> Result<(), Malformed> {
        let kind = self.slots.next().map_or(Kind::Any, |&it| Kind::of_slot(self.node.opcode, it));
        let item = if is_result { None } else { self.item(kind, operand) };
        let Some(item) = item else { return Err(self.complaint(kind)) };
        self.subject.items.push(item);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn finish(self) -> Result<(), Malformed> {
        let Draft { subject, shell, mut node, flags, first, groups, .. } = self;
        check_widths(shell, &node, groups[0], groups[1])?;
        (node.items, node.is_generic) = (Run::new(first..subject.items.len()), true);
        node.loads = flags.contains(OpcodeFlags::MAY_LOAD);
        node.stores = flags.contains(OpcodeFlags::MAY_STORE);
        node.is_root = node.results == 0
            || flags.intersects(EFFECTS | OpcodeFlags::MAY_RAISE_FP_EXCEPTION)
            || node.loads && is_ordered(shell, node.memory);
        if node.results > 0
            && let Item::Value(result) = subject.items[first]
        {
            subject.values[result.index()].generic = Some((node.opcode, first as u32));
        }
        subject.nodes.push(node);
        Ok(())
    }

    #[inline(always)]
    fn item(&mut self, kind: Kind, operand: &Operand) -> Option<Item> {
        let leaf = if let Operand::Leaf(leaf) = operand { Some(leaf) } else { None };
        let bits = || self.groups[0].and_then(Type::scalar_bits).filter(|&bits| bits <= 64);
        let symbol = match (kind, leaf) {
            _ if self.node.opcode == Opcode::G_CONSTANT => {
                return normal(operand.as_integer()?, bits()?).map(Item::Int);
            }
            _ if self.node.opcode == Opcode::G_FCONSTANT => {
                let &Plain::Float { ty, bits: value } = leaf? else { return None };
                let bits = bits().filter(|&bits| ty.bits() == Some(bits))?;
                return normal(value as i64, bits).map(Item::Int);
            }
            (Kind::Int | Kind::Any, Some(&(Plain::Imm(value) | Plain::Int { value, .. }))) => {
                return Some(Item::Int(value));
            }
            (Kind::IntPredicate, Some(&Plain::IntPredicate(it))) => {
                return Some(Item::Int(it as i64));
            }
            (Kind::FloatPredicate, Some(&Plain::FloatPredicate(it))) => {
                return Some(Item::Int(it as i64));
            }
            (Kind::Symbol | Kind::Any, Some(&Plain::Address { kind, name, offset, .. })) => {
                let locality = match kind {
                    AddressKind::Global => self.globals.locality(&self.shell[name]),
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
            _ => return None,
        };
        let leaves = &mut self.subject.leaves;
        leaves.push(LeafInfo { operand: *operand, symbol });
        Some(Item::Leaf(Leaf { index: leaves.len() as u32 - 1, flags: TargetFlags(0) }))
    }

    /// Why the next item cannot be added, where one of this kind is wanted.
    #[inline(always)]
    fn complaint(&self, kind: Kind) -> Malformed {
        let position =
            (self.subject.items.len() - self.first).checked_sub(self.node.results.into());
        misfit(self.node.opcode, position, kind, self.groups[0])
    }
}

/// A result has no position.
#[cold]
fn misfit(opcode: Opcode, position: Option<usize>, kind: Kind, ty: Option<Type>) -> Malformed {
    let Some(position) = position else { return Malformed::ResultNotVirtual };
    let of_type = |what: &str| format!("{what} that fits `{}`", ty.unwrap_or(Type::Untyped));
    let expected = match opcode {
        Opcode::G_CONSTANT => of_type("an integer"),
        Opcode::G_FCONSTANT => of_type("a floating-point number"),
        _ => kind.to_string(),
    };
    Malformed::Operand { position, expected }
}

/// Refuses the widths that make no sense for an opcode, given the first two of its types.
#[inline(always)]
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
pub(super) fn is_ordered(shell: &Function, memory: Run) -> bool {
    shell.memory(memory).iter().any(|access| access.is_ordered())
}

/// A constant as [`Item::Int`] has it, if it fits as signed or as unsigned.
#[inline]
fn normal(value: i64, bits: u32) -> Option<i64> {
    let extended = value << (64 - bits) >> (64 - bits);
    let fits = extended == value || value >> bits == 0;
    fits.then_some(if bits == 1 { value & 1 } else { extended })
}
