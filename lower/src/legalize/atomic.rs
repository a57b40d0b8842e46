//! Atomic operations that a target lacks, as loops around its compare-and-swap.

use dagmir_core::IntPredicate::{Eq, Ne, Uge, Ugt};
use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;
use dagmir_mir::{AtomicOrdering, LowType, MemFlags, MemOperand};

use super::number::{Emit, Num, Nums, integer, width};
use crate::driver::Lowering;
use crate::memory::Access;

/// C's `memory_order_seq_cst`, which the library's functions take.
const STRONGEST: i128 = 5;

/// A narrow integer within the aligned word that holds it.
#[derive(Clone, Copy)]
struct Field<'l> {
    word_address: Num<'l>,
    shift: Num<'l>,
    ty: Type,
}

impl<'l> Field<'l> {
    fn at(address: Num<'l>, ty: Type) -> Field<'l> {
        Field { word_address: address & -4, shift: (address.anyext(Type::I32) & 3) << 3, ty }
    }

    fn read(self, word: Num<'l>) -> Num<'l> {
        (word >> self.shift).anyext(self.ty)
    }

    fn written(self, word: Num<'l>, value: Num<'l>) -> Num<'l> {
        (word & !(word.ones(width(self.ty)) << self.shift)) | (value.zext(Type::I32) << self.shift)
    }
}

impl Lowering<'_, '_> {
    /// The results of an atomic operation, if it is one and its types suit it.
    pub(super) fn atomic<'l>(
        &'l self,
        opcode: G,
        results: &[Type],
        operands: &[Num<'l>],
        access: Option<Access>,
    ) -> Option<Nums<'l>> {
        let is_ordered = access.is_some_and(|access| access.get().ordering.is_some());
        let ty = results.first().copied().or(operands.first().map(|it| it.ty))?;
        let bits = integer(ty.bits().filter(|bits| matches!(bits, 8 | 16 | 32 | 64 | 128))?);
        let address =
            *operands.get(usize::from(opcode == G::G_STORE)).filter(|it| it.ty == Type::I64)?;
        let (access, order) = (access.unwrap_or(MemOperand::default().into()), || {
            address.constant(Type::I32, STRONGEST)
        });
        let is_wide = bits == Type::I128;
        let result = match (opcode, operands) {
            (G::G_LOAD | G::G_STORE, _) if !is_ordered || ty.is_integer() && !is_wide => {
                return None;
            }
            (G::G_LOAD, _) if is_wide => address.call("__atomic_load_16", bits, &[order()]),
            (G::G_LOAD, _) => self.load(bits, address, access),
            (G::G_STORE, &[x, _]) => {
                match is_wide {
                    true => {
                        _ = self.call_runtime(
                            "__atomic_store_16",
                            None,
                            &[address, x.bitcast(bits), order()],
                        )
                    }
                    false => self.store(x.bitcast(bits), address, access),
                }
                return Some(Nums::new());
            }
            (G::G_ATOMIC_CMPXCHG | G::G_ATOMIC_CMPXCHG_WITH_SUCCESS, &[_, expected, new]) => {
                let seen = self.compare_and_swap(
                    address,
                    expected.bitcast(bits),
                    new.bitcast(bits),
                    access,
                );
                let success = results
                    .get(1)
                    .filter(|ty| ty.is_integer())
                    .map(|&ty| seen.is(Eq, expected.bitcast(bits)).zext(ty));
                return Some([seen.bitcast(ty)].into_iter().chain(success).collect());
            }
            (_, &[_, x]) if is_update(opcode, ty) => self.update(opcode, address, x, access),
            _ => return None,
        };
        Some([result.bitcast(ty)].into_iter().collect())
    }

    /// The node, if the target has it.
    fn atomic_node<'l>(
        &'l self,
        opcode: G,
        address: Num<'l>,
        operands: &[Num<'l>],
        access: Access,
    ) -> Option<Num<'l>> {
        let ty = operands[0].ty;
        let access = access.map(|old| MemOperand {
            flags: old.flags | MemFlags::LOAD | MemFlags::STORE,
            ordering: Some(old.ordering.map_or(AtomicOrdering::SequentiallyConsistent, |it| {
                it.max(AtomicOrdering::Monotonic)
            })),
            ty: Some(LowType::scalar(width(ty))),
            align: None,
            ..old
        });
        let values = Vec::from_iter([address].iter().chain(operands).map(|it| it.value));
        (self.is_held(ty) && self.has_rule(opcode, ty))
            .then(|| self.number(self.f.node(opcode, values).memory(access).result(ty)))
    }

    /// Gives what was there.
    fn compare_and_swap<'l>(
        &'l self,
        address: Num<'l>,
        expected: Num<'l>,
        new: Num<'l>,
        access: Access,
    ) -> Num<'l> {
        if let Some(seen) = self.atomic_node(G::G_ATOMIC_CMPXCHG, address, &[expected, new], access)
        {
            return seen;
        }
        if expected.width() >= 32 {
            let (variable, order) =
                (self.temporary(16, 16), address.constant(Type::I32, STRONGEST));
            self.store(expected, variable, MemOperand::store(0).into());
            let name = format!("__atomic_compare_exchange_{}", expected.width() / 8);
            self.call_runtime(&name, None, &[address, variable, new, order, order]);
            return self.load(expected.ty, variable, MemOperand::load(0).into());
        }
        // It has failed only if the field was another, and not just its neighbours.
        let field = Field::at(address, expected.ty);
        let last = self.repeat(
            &[self.load(Type::I32, field.word_address, MemOperand::load(0).into())],
            &|word| {
                let guess = field.written(word[0], expected);
                let seen = self.compare_and_swap(
                    field.word_address,
                    guess,
                    field.written(word[0], new),
                    access,
                );
                (
                    [seen].into_iter().collect(),
                    seen.is(Ne, guess) & field.read(seen).is(Eq, expected),
                )
            },
        );
        field.read(last[0])
    }

    /// Gives the bits that were there.
    fn update<'l>(&'l self, opcode: G, address: Num<'l>, x: Num<'l>, access: Access) -> Num<'l> {
        let bits = integer(x.ty.bits().unwrap_or(8));
        let direct = match opcode {
            G::G_ATOMICRMW_XCHG => self.atomic_node(opcode, address, &[x.bitcast(bits)], access),
            G::G_ATOMICRMW_SUB if x.ty == bits => {
                self.atomic_node(G::G_ATOMICRMW_ADD, address, &[-x], access)
            }
            _ => self.atomic_node(opcode, address, &[x], access),
        };
        direct.unwrap_or_else(|| {
            let field = (width(bits) < 32 && !self.has_rule(G::G_ATOMIC_CMPXCHG, bits))
                .then(|| Field::at(address, bits));
            let (address, whole) =
                field.map_or((address, bits), |field| (field.word_address, Type::I32));
            let own = |word: Num<'l>| field.map_or(word, |field| field.read(word));
            let last =
                self.repeat(&[self.load(whole, address, MemOperand::load(0).into())], &|old| {
                    let new = updated(opcode, own(old[0]).bitcast(x.ty), x).bitcast(bits);
                    let seen = self.compare_and_swap(
                        address,
                        old[0],
                        field.map_or(new, |it| it.written(old[0], new)),
                        access,
                    );
                    ([seen].into_iter().collect(), seen.is(Ne, old[0]))
                });
            own(last[0])
        })
    }
}

fn is_update(opcode: G, ty: Type) -> bool {
    let is_within = |first: G, last: G| (first.index()..=last.index()).contains(&opcode.index());
    let is_for_floats = is_within(G::G_ATOMICRMW_FADD, G::G_ATOMICRMW_FMINIMUM);
    opcode == G::G_ATOMICRMW_XCHG
        || is_within(G::G_ATOMICRMW_ADD, G::G_ATOMICRMW_USUB_SAT)
            && is_for_floats == ty.element().is_float()
}

/// What an update puts in the place of `old`.
fn updated<'l>(opcode: G, old: Num<'l>, x: Num<'l>) -> Num<'l> {
    let plain = match opcode {
        G::G_ATOMICRMW_NAND => return !(old & x),
        G::G_ATOMICRMW_UINC_WRAP => return old.is(Uge, x).select(x.like(0), old + 1),
        G::G_ATOMICRMW_UDEC_WRAP => return (old.is(Eq, 0) | old.is(Ugt, x)).select(x, old - 1),
        G::G_ATOMICRMW_USUB_COND => return old.is(Uge, x).select(old - x, old),
        G::G_ATOMICRMW_USUB_SAT => G::G_USUBSAT,
        G::G_ATOMICRMW_ADD => G::G_ADD,
        G::G_ATOMICRMW_SUB => G::G_SUB,
        G::G_ATOMICRMW_AND => G::G_AND,
        G::G_ATOMICRMW_OR => G::G_OR,
        G::G_ATOMICRMW_XOR => G::G_XOR,
        G::G_ATOMICRMW_MAX => G::G_SMAX,
        G::G_ATOMICRMW_MIN => G::G_SMIN,
        G::G_ATOMICRMW_UMAX => G::G_UMAX,
        G::G_ATOMICRMW_UMIN => G::G_UMIN,
        G::G_ATOMICRMW_FADD => G::G_FADD,
        G::G_ATOMICRMW_FSUB => G::G_FSUB,
        G::G_ATOMICRMW_FMAX => G::G_FMAXNUM,
        G::G_ATOMICRMW_FMIN => G::G_FMINNUM,
        G::G_ATOMICRMW_FMAXIMUM => G::G_FMAXIMUM,
        G::G_ATOMICRMW_FMINIMUM => G::G_FMINIMUM,
        _ => return x,
    };
    old.binary(plain, x)
}
