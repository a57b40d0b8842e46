//! Adds a generic node to a subject, if it is well formed.

use dagmir_core::{Global, GlobalKind, Globals};
use dagmir_dag::Operand;
use dagmir_mir::machine::{Opcode, OpcodeFlags, TargetFlags};
use dagmir_mir::{AddressKind, Element, Function, InstrFlags, Operand as Plain, Run, Type};

use super::{EFFECTS, Item, Leaf, LeafInfo, Node, Subject, ValueRef};
use crate::table::form::{Form, GROUPS, Slot};
use crate::{Kind, Locality, Malformed};

/// By group, the type of its values in the node that was read last.
pub(super) type Groups = [Type; GROUPS];

/// A generic node that is given its results, and then its operands.
pub(super) struct Draft<'a> {
    subject: &'a mut Subject,
    groups: &'a mut Groups,
    shell: &'a Function,
    globals: &'a Globals,
    form: &'a Form,
    results: u16,
    /// Those that are left.
    slots: std::slice::Iter<'a, Slot>,
    first: usize,
}

impl<'a> Draft<'a> {
    #[inline(always)]
    pub(super) fn new(
        (subject, groups): (&'a mut Subject, &'a mut Groups),
        (shell, globals): (&'a Function, &'a Globals),
        form: &'a Form,
        results: usize,
        operands: usize,
    ) -> Result<Draft<'a>, Malformed> {
        let (defs, all) = (form.results, form.slots.len());
        if (results, results + operands) != (defs, all) {
            check_counts(form, results, operands)?;
        }
        let (results, first, slots) = (results as u16, subject.items.len(), form.slots.iter());
        Ok(Draft { subject, groups, shell, globals, form, results, slots, first })
    }

    /// Adds the value with this index.
    #[inline(always)]
    pub(super) fn value(&mut self, index: usize, is_result: bool) -> Result<(), Malformed> {
        let Subject { values, items, nodes, .. } = &mut *self.subject;
        let (info, slot) = (&mut values[index], self.slots.next().unwrap_or(&Slot::ANY));
        if !is_result {
            info.uses += 1;
        } else {
            info.node = nodes.len() as u32;
            if items.len() == self.first {
                info.generic = Some((self.form.opcode, self.first as u32));
            }
        }
        let other = std::mem::replace(&mut self.groups[usize::from(slot.group) % GROUPS], info.ty);
        if slot.repeats && other != info.ty {
            return Err(Malformed::TypeMismatch(other, info.ty));
        } else if !matches!(slot.kind, Kind::Value | Kind::Any) {
            return Err(self.complaint(slot.kind));
        }
        items.push(Item::Value(ValueRef(index as u32)));
        Ok(())
    }

    /// Adds an operand that is no value.
    #[inline(always)]
    pub(super) fn leaf(&mut self, operand: &Operand, is_result: bool) -> Result<(), Malformed> {
        let kind = self.slots.next().map_or(Kind::Any, |slot| slot.kind);
        let item = if is_result { None } else { self.item(kind, operand) };
        let Some(item) = item else { return Err(self.complaint(kind)) };
        self.subject.items.push(item);
        Ok(())
    }

    /// Says whether the node loads.
    #[inline(always)]
    pub(super) fn finish(self, flags: InstrFlags, memory: Run) -> Result<bool, Malformed> {
        let Draft { subject, groups, shell, form, results, first, .. } = self;
        check_widths(shell, form.opcode, memory, groups)?;
        let loads = form.flags.contains(OpcodeFlags::MAY_LOAD);
        let is_root = results == 0
            || form.flags.intersects(EFFECTS | OpcodeFlags::MAY_RAISE_FP_EXCEPTION)
            || loads && is_ordered(shell, memory);
        subject.nodes.push(Node {
            opcode: form.opcode,
            results,
            is_generic: true,
            is_root,
            loads,
            stores: form.flags.contains(OpcodeFlags::MAY_STORE),
            items: Run::new(first..subject.items.len()),
            flags,
            memory,
            fold_limit: 0,
        });
        Ok(loads)
    }

    #[inline(always)]
    fn item(&mut self, kind: Kind, operand: &Operand) -> Option<Item> {
        let leaf = if let Operand::Leaf(leaf) = operand { Some(leaf) } else { None };
        let bits = || self.groups[0].scalar_bits().filter(|&bits| bits <= 64);
        let mut alignment = 1;
        let symbol = match (kind, leaf) {
            _ if self.form.opcode == Opcode::G_CONSTANT => {
                return normal(operand.as_integer()?, bits()?).map(Item::Int);
            }
            _ if self.form.opcode == Opcode::G_FCONSTANT => {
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
                    AddressKind::Global => {
                        let global = self.globals.get(&self.shell[name]);
                        if let Some(GlobalKind::Data(Some(data))) = global.map(|it| &it.kind) {
                            alignment = data.alignment();
                        }
                        global.map(Global::locality).unwrap_or_default()
                    }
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
        leaves.push(LeafInfo { operand: *operand, symbol, alignment });
        Some(Item::Leaf(Leaf { index: leaves.len() as u32 - 1, flags: TargetFlags(0) }))
    }

    /// Why the next item cannot be added, where one of this kind is wanted.
    #[inline(always)]
    fn complaint(&self, kind: Kind) -> Malformed {
        let position = (self.subject.items.len() - self.first).checked_sub(self.results.into());
        misfit(self.form.opcode, position, kind, self.groups[0])
    }
}

#[cold]
fn check_counts(form: &Form, results: usize, operands: usize) -> Result<(), Malformed> {
    match results {
        _ if results > u16::MAX.into() => Err(Malformed::TooManyResults),
        _ if form.flags.contains(OpcodeFlags::VARIADIC) => Ok(()),
        found if found != form.results => {
            Err(Malformed::ResultCount { expected: form.results, found })
        }
        _ => Err(Malformed::OperandCount { expected: form.slots.len() - results, found: operands }),
    }
}

/// A result has no position.
#[cold]
fn misfit(opcode: Opcode, position: Option<usize>, kind: Kind, ty: Type) -> Malformed {
    let Some(position) = position else { return Malformed::ResultNotVirtual };
    let of_type = |what: &str| format!("{what} that fits `{ty}`");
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
    opcode: Opcode,
    memory: Run,
    &[first, second, ..]: &Groups,
) -> Result<(), Malformed> {
    let bits = Type::scalar_bits;
    let (small, large, complaint) = match opcode {
        Opcode::G_TRUNC => (bits(first), bits(second), Malformed::WideningTruncation),
        Opcode::G_SEXT | Opcode::G_ZEXT | Opcode::G_ANYEXT => {
            (bits(second), bits(first), Malformed::NarrowingExtension)
        }
        Opcode::G_LOAD | Opcode::G_SEXTLOAD | Opcode::G_ZEXTLOAD | Opcode::G_STORE => {
            let low = shell.memory(memory).first().and_then(|access| access.ty);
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
