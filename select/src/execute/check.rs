//! The checks of a rule.

use dagmir_mir::machine::{Divergence, Opcode};
use dagmir_mir::{Element, MemOperand};

use super::routine::Frame;
use super::{Buffers, Executor};
use crate::native::Body;
use crate::subject::Node;
use crate::table::op::{Argument, FRAME, NativeId, Op};
use crate::{Arguments, Item};

impl Executor<'_> {
    /// For the checks that are too rare to lie in the loop over a routine.
    #[inline(never)]
    pub(super) fn holds(&self, op: &Op, frame: &Frame<'_>) -> bool {
        let subject = &self.own.subject;
        let item = |at| frame.item(subject, at);
        let info = |at| subject.info(item(at));
        match *op {
            Op::Operands { node, results, all } => {
                let node = frame.node(subject, node);
                node.results == results.into() && node.items.len() == all.into()
            }
            Op::Feature { feature } => self.shell.subtarget().has(feature),
            Op::Bank { at, bank } => info(at).is_some_and(|info| info.bank == Some(bank)),
            Op::Class { at, class } => info(at).is_some_and(|info| {
                let holder = self.table.header.holder(info.ty);
                let of_type = self.shell.subtarget().type_class(holder, Divergence::Uniform);
                info.class.or(of_type).is_some_and(|own| self.machine.is_subclass_eq(own, class))
            }),
            Op::Text { at, ref text } => match item(at) {
                Item::Leaf(_) => self.item_text(item(at)) == **text,
                _ => false,
            },
            Op::Same { at, other } => item(at) == item(other),
            Op::Aligned { node, bytes } => {
                self.alignment(frame.node(subject, node)) >= bytes.into()
            }
            Op::SafeToFold { node } => self.is_safe_to_fold(frame.record(node).node),
            Op::CanReplace { at, with } => self.can_replace(item(at), item(with)),
            _ => true,
        }
    }

    /// Calls a Rust function that is a condition.
    #[inline(never)]
    pub(super) fn test(&mut self, native: NativeId, given: &[Argument], frame: &Frame<'_>) -> bool {
        let Body::Predicate(body) = self.table.header.natives[native.0 as usize].body else {
            return false;
        };
        body(&self.arguments(given, frame))
    }

    /// Calls any, whose results go to the locals from `first` on.
    #[inline(never)]
    pub(super) fn bind(
        &mut self,
        (native, first): (NativeId, u8),
        given: &[Argument],
        frame: &Frame<'_>,
    ) -> Result<bool, &'static str> {
        let (native, mut results) =
            (&self.table.header.natives[native.0 as usize], [Item::Int(0); FRAME]);
        let (arguments, results) =
            (&self.arguments(given, frame), &mut results[..native.results.len()]);
        let holds = match native.body {
            Body::Predicate(body) => body(arguments),
            Body::Renderer(body) => {
                results[0] = Item::Int(body.call(arguments)?);
                true
            }
            Body::Complex(body) => body(arguments, results).is_some(),
        };
        frame.set_locals(&mut self.own.subject, first, results);
        Ok(holds)
    }

    #[inline(always)]
    fn arguments(&mut self, given: &[Argument], frame: &Frame<'_>) -> Arguments<'_> {
        let Buffers { subject, arguments, .. } = &mut *self.own;
        let items = &mut arguments[..given.len()];
        for (item, &argument) in items.iter_mut().zip(given) {
            *item = frame.argument(subject, argument);
        }
        Arguments { items, subject, subtarget: self.shell.subtarget() }
    }

    /// A plain load or store that describes no access moves the whole of its value.
    #[inline]
    pub(super) fn memory_bits(&self, node: &Node) -> Option<u32> {
        let subject = &self.own.subject;
        let low = match self.shell.memory(node.memory) {
            [] if matches!(node.opcode, Opcode::G_LOAD | Opcode::G_STORE) => {
                return subject.info(subject.items[node.items.range().start])?.ty.scalar_bits();
            }
            [only] => only.ty.filter(|low| !low.scalable)?,
            _ => return None,
        };
        let bits = match low.element {
            Element::Scalar(bits) => bits,
            Element::Pointer(_) => self.table.header.pointer.scalar_bits()?,
        };
        bits.checked_mul(low.lanes.map_or(1, u32::from))
    }

    pub(super) fn alignment(&self, node: &Node) -> u64 {
        let stated = self.shell.memory(node.memory).first().and_then(|access| access.align);
        stated.unwrap_or(self.memory_bits(node).map_or(1, |bits| bits / 8).into())
    }

    /// Whether a node's work can be done where the root is.
    fn is_safe_to_fold(&self, index: u32) -> bool {
        let node = &self.own.subject.nodes[index as usize];
        index == self.root
            || !node.is_root && (!node.loads || (index..=node.fold_limit).contains(&self.root))
    }

    #[inline]
    pub(super) fn can_replace(&self, item: Item, with: Item) -> bool {
        let (subject, header) = (&self.own.subject, &self.table.header);
        subject.info(item).zip(subject.info(with)).is_some_and(|(old, new)| {
            header.holder(old.ty) == header.holder(new.ty)
                && (old.class.is_none() || old.class == new.class)
        })
    }
}

/// The position in [`ORDERINGS`](crate::table::op::ORDERINGS) of the strongest among them.
#[inline]
pub(super) fn ordering(accesses: &[MemOperand]) -> usize {
    use dagmir_mir::AtomicOrdering::{Acquire, AcquireRelease, Release};
    let strongest = |access: &MemOperand| match (access.ordering, access.failure_ordering) {
        (Some(Release), Some(Acquire)) => Some(AcquireRelease),
        (success, failure) => success.max(failure),
    };
    accesses.iter().filter_map(strongest).max().map_or(0, |found| found as usize + 1)
}
