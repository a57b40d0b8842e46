//! Takes a generic node apart, checks it, and has it built anew.

use dagmir_core::Type;
use dagmir_dag::Opened;
use dagmir_mir::machine::{Opcode as G, OpcodeFlags};
use dagmir_mir::{Element, InstrFlags, MemFlags, MemOperand, Operand};

use super::number::{Emit, Num, Nums, Operation, width};
use super::operations::domains;
use super::{Bits, divide, float, integer, vector};
use crate::abi::leaf;
use crate::driver::{Lowering, Values};

impl Lowering<'_, '_> {
    /// What takes the places of the node's results. If there is nothing, it is left to selection,
    /// which says what is wrong with it.
    pub(crate) fn legalize(&self, opcode: G, node: &Opened) -> Option<Values> {
        let operands: Nums<'_> =
            node.operands.iter().filter_map(|it| Some(self.number(it.as_value()?))).collect();
        let mut types = node.results.iter().copied().chain(operands.iter().map(|it| it.ty));
        let results = (types.clone().all(|ty| ty.bits().is_some())
            && self.is_well_formed(opcode, node))
        .then(|| {
            self.atomic(opcode, &node.results, &operands, node.accesses.first().copied())
                .or_else(|| self.special(opcode, node, &operands))
                .or_else(|| self.lanewise(opcode, node, &operands))
        })
        .flatten();
        if let (None, Some(ty)) = (&results, types.find(|&ty| !self.held.contains(ty))) {
            let name = self.f.subtarget().machine().opcode_name(opcode);
            return self
                .refuse(format!("`{name}` with these operands is not supported for `{ty}`"));
        }
        let value = |&x: &Num<'_>| match self.held.needs_register(x.ty) {
            true => self.pack(x, x.ty)[0],
            false => x.value,
        };
        Some(results?.iter().map(value).collect())
    }

    /// Whether it has its opcode's operands, with one type for each that has to be alike.
    fn is_well_formed(&self, opcode: G, node: &Opened) -> bool {
        let descriptor = self.f.subtarget().machine().descriptor(opcode);
        if descriptor.flags().contains(OpcodeFlags::VARIADIC) {
            return node.operands.iter().all(|operand| operand.as_value().is_some());
        }
        let operands =
            node.operands.iter().map(|it| it.as_value().map(|value| self.f.type_of(value)));
        let (mut types, mut groups) =
            (node.results.iter().map(|&ty| Some(ty)).chain(operands), [None; 8]);
        let suits = |slot: &dagmir_mir::machine::Slot| match (slot.generic_type(), types.next()) {
            (Some(group), Some(Some(ty))) => *groups[group % 8].get_or_insert(ty) == ty,
            (group, ty) => group.is_none() && ty == Some(None),
        };
        node.results.len() == descriptor.def_count()
            && descriptor.operands().iter().all(suits)
            && types.next().is_none()
    }

    /// The operations that do not work on each lane by itself.
    fn special<'l>(&'l self, opcode: G, node: &Opened, operands: &[Num<'l>]) -> Option<Nums<'l>> {
        let number = node.operands.last().and_then(|it| it.as_operand()?.as_integer());
        let access = |plain: MemOperand| node.accesses.first().copied().unwrap_or(plain.into());
        // The width in memory, where that is stated and less than the value's.
        let narrower = |ty: Type| match node.accesses.first()?.get().ty? {
            low if let (Element::Scalar(bits), None) = (low.element, low.lanes) => {
                Type::integer(bits).filter(|_| ty.is_integer() && bits < width(ty))
            }
            _ => None,
        };
        let is_address = |x: &Num<'_>| x.ty == Type::I64;
        let result = match (opcode, &*node.results, operands) {
            (G::G_CONSTANT, &[ty], [])
                if ty.element().is_integer()
                    && let Some(number) = number =>
            {
                self.constant(ty, number.into())
            }
            (G::G_CONSTANT | G::G_FCONSTANT, &[ty], []) => {
                let number = self.f.number_of(*node.operands.last()?).filter(|it| it.ty() == ty)?;
                let mut bits = Bits::new(self);
                for word in number.bytes()?.chunks(8) {
                    bits.push(self.constant(
                        Type::I64,
                        word.iter().rev().fold(0, |high, &byte| high << 8 | i128::from(byte)),
                    ));
                }
                bits.take(ty)
            }
            (G::G_BITCAST, &[ty], &[x]) if ty.bits() == x.ty.bits() => {
                self.recast_packed(x, ty).unwrap_or_else(|| x.bitcast(ty))
            }
            (G::G_LOAD | G::G_ZEXTLOAD | G::G_SEXTLOAD, &[ty], &[at]) if is_address(&at) => {
                let loaded = self.load(narrower(ty).unwrap_or(ty), at, access(MemOperand::load(0)));
                if opcode == G::G_SEXTLOAD { loaded.sext(ty) } else { loaded.zext(ty) }
            }
            (G::G_DYN_STACKALLOC, [Type::I64], &[size]) if size.ty.is_integer() => self.allocate(
                size,
                number?.max(1).try_into().ok().filter(|bytes: &u64| bytes.is_power_of_two())?,
            ),
            (G::G_EXTRACT_SUBVECTOR, &[ty], &[x]) => vector::subvector(ty, x, number?)?,
            (G::G_STACKSAVE, [Type::I64], []) => self.stack_pointer(),
            (G::G_VAARG, &[ty], &[list]) if is_address(&list) => self.va_arg(list, ty)?,
            (G::G_MERGE_VALUES | G::G_UNMERGE_VALUES, results, _) => {
                let size = |types: &mut dyn Iterator<Item = Type>| {
                    types.map(|ty| ty.bits().map(u64::from)).sum::<Option<u64>>()
                };
                let mut bits = Bits::new(self);
                operands.iter().for_each(|&x| bits.push(x));
                let is_whole = size(&mut results.iter().copied())
                    == size(&mut operands.iter().map(|it| it.ty));
                return is_whole.then(|| results.iter().map(|&ty| bits.take(ty)).collect());
            }
            (_, &[ty], &[x]) if let Some(result) = self.reduce_packed(opcode, ty, x) => result,
            (_, &[ty], _) => vector::across_lanes(opcode, ty, operands)?,
            (G::G_STORE, [], &[x, at]) if is_address(&at) => {
                self.store(
                    x.zext(narrower(x.ty).unwrap_or(x.ty)),
                    at,
                    access(MemOperand::store(0)),
                );
                return Some(Nums::new());
            }
            (_, [], _) if operands.first().is_some_and(is_address) => {
                return self.effect(opcode, node, operands).map(|()| Nums::new());
            }
            _ => return None,
        };
        Some([result].into_iter().collect())
    }

    /// The operations on an address that have no result.
    fn effect<'l>(&'l self, opcode: G, node: &Opened, operands: &[Num<'l>]) -> Option<()> {
        let accesses = node.accesses.iter().map(|access| access.get());
        let alignment = accesses.clone().map(|access| access.align.unwrap_or(1)).min().unwrap_or(1);
        let flags = accesses.fold(MemFlags::empty(), |all, access| all | access.flags);
        match (opcode, operands) {
            (G::G_STACKRESTORE, &[to]) => self.set_stack_pointer(to),
            (G::G_VASTART, &[list]) => self.va_start(list)?,
            (G::G_PREFETCH, _) => {}
            (_, &[_, from, size]) if !size.ty.is_integer() || !from.ty.is_integer() => return None,
            (G::G_MEMSET, &[to, byte, size]) => {
                self.copy_or_fill(opcode, [to, byte, size], alignment, flags)
            }
            (_, &[_, from, _]) if from.ty != Type::I64 => return None,
            (G::G_MEMCPY | G::G_MEMMOVE, &[to, from, size]) => {
                self.copy_or_fill(opcode, [to, from, size], alignment, flags)
            }
            (G::G_MEMCPY_INLINE, &[to, from, size]) => {
                self.copy_inline([to, from], size.known()?.cast_unsigned(), alignment, flags)
            }
            _ => return None,
        }
        Some(())
    }

    fn lanewise<'l>(&'l self, opcode: G, node: &Opened, operands: &[Num<'l>]) -> Option<Nums<'l>> {
        let (domains, ty) = (domains(opcode)?, *node.results.first()?);
        let slots = self
            .f
            .subtarget()
            .machine()
            .descriptor(opcode)
            .operands()
            .iter()
            .filter_map(|it| it.generic_type());
        let types = node.results.iter().copied().chain(operands.iter().map(|it| it.ty));
        let serves_all = |group: usize| group == 1 && matches!(opcode, G::G_SELECT | G::G_FPOWI);
        let suits = |(group, other): (usize, Type)| {
            domains[group % 2].admits(other)
                && (ty.with_element(Type::I1) == other.with_element(Type::I1)
                    || serves_all(group) && !other.is_vector())
        };
        let first = operands.first().map_or(ty, |it| it.ty);
        let has_right_widths = match opcode {
            G::G_TRUNC => width(ty) <= width(first),
            G::G_SEXT | G::G_ZEXT | G::G_ANYEXT => width(ty) >= width(first),
            G::G_FPTRUNC => width(ty) < width(first),
            G::G_FPEXT => width(ty) > width(first),
            G::G_SELECT => width(first) == 1,
            G::G_BSWAP => width(ty).is_multiple_of(8),
            _ => true,
        };
        if !has_right_widths || !slots.zip(types).all(suits) {
            return None;
        }
        if !ty.is_vector() || matches!(opcode, G::G_IMPLICIT_DEF) {
            return self.scalar(opcode, node, &node.results, operands);
        }
        if let Some(result) = self.on_registers(opcode, node, operands) {
            return Some([result].into_iter().collect());
        }
        let types = Vec::from_iter(node.results.iter().map(|ty| ty.element()));
        let lanes: Vec<_> = vector::lanes(ty.lanes(), operands)
            .map(|lane| self.scalar(opcode, node, &types, &lane))
            .collect::<Option<_>>()?;
        let result = |(position, &ty): (usize, &Type)| {
            self.join(ty, &Nums::from_iter(lanes.iter().map(|lane| lane[position])))
        };
        Some(node.results.iter().enumerate().map(result).collect())
    }

    fn scalar<'l>(
        &'l self,
        opcode: G,
        node: &Opened,
        types: &[Type],
        operands: &[Num<'l>],
    ) -> Option<Nums<'l>> {
        let (ty, [first, last]) =
            (types[0], [node.operands.first(), node.operands.last()].map(|it| leaf(*it?)));
        let result = match (opcode, types, operands) {
            (_, &[_, flag], &[a, b]) => {
                let [result, overflows] = integer::with_overflow(opcode, a, b)?;
                return Some([result, overflows.zext(flag)].into_iter().collect());
            }
            (_, &[_, second], &[x]) => {
                return Some(float::with_two_results(opcode, second, x)?.into_iter().collect());
            }
            (G::G_ICMP, _, &[a, b]) if let Some(Operand::IntPredicate(predicate)) = first => {
                a.is(predicate, b).zext(ty)
            }
            (G::G_FCMP, _, &[a, b]) if let Some(Operand::FloatPredicate(predicate)) = first => {
                a.compare(predicate, b).zext(ty)
            }
            (G::G_ICMP | G::G_FCMP, ..) => return None,
            (G::G_IS_FPCLASS, _, &[x]) => float::is_in_class(x, last?.as_imm()?).zext(ty),
            (G::G_TRUNC | G::G_SEXT | G::G_ZEXT | G::G_ANYEXT, _, &[x]) => x.resize(opcode, ty),
            (G::G_FMAD, _, &[a, b, c]) if self.held.contains(ty) => {
                self.multiply_add([a, b, c], node.flags)
            }
            (G::G_UITOFP, _, &[x]) if node.flags.contains(InstrFlags::NON_NEGATIVE) => {
                x.convert(G::G_SITOFP, ty)
            }
            (_, _, &[a, b])
                if let Some(result) =
                    divide::by_constant(opcode, a, b, node.flags.contains(InstrFlags::EXACT)) =>
            {
                result
            }
            _ => self.apply(Operation::Plain(opcode), ty, operands),
        };
        Some([result].into_iter().collect())
    }

    /// It is fused where that is allowed and costs nothing. A negated term is subtracted.
    fn multiply_add<'l>(&'l self, [a, b, c]: [Num<'l>; 3], flags: InstrFlags) -> Num<'l> {
        let operand = |x: Num<'l>, opcode, at| {
            let value = self.f.operand_of(x.value, opcode, at)?.as_value()?;
            Some(self.number(value)).filter(|it| it.ty == x.ty)
        };
        let negated = |x| operand(x, G::G_FNEG, 0);
        let negated_product = |a: Num<'l>, b: Num<'l>| match negated(a) {
            Some(a) => Some(a.binary(G::G_FMUL, b)),
            None => Some(a.binary(G::G_FMUL, negated(b)?)),
        };
        let subtrahend = || {
            let factor = |at| operand(c, G::G_FMUL, at);
            negated(c).or_else(|| negated_product(factor(0)?, factor(1)?))
        };
        if flags.contains(InstrFlags::CONTRACT) && self.has_rule(G::G_FMA, a.ty) {
            let c = subtrahend().map_or(c, |it| it.unary(G::G_FNEG));
            self.apply(Operation::Plain(G::G_FMA), a.ty, &[a, b, c])
        } else if let Some(product) = negated_product(a, b) {
            c.binary(G::G_FSUB, product)
        } else if let Some(c) = subtrahend() {
            a.binary(G::G_FMUL, b).binary(G::G_FSUB, c)
        } else {
            self.apply(Operation::Plain(G::G_FMAD), a.ty, &[a, b, c])
        }
    }
}
