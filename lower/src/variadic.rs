//! Functions that take a varying number of arguments.

use dagmir_core::{IntPredicate, Type};
use dagmir_dag::Slot;
use dagmir_mir::MemOperand;
use dagmir_mir::machine::PhysReg;

use crate::driver::Lowering;
use crate::legalize::Num;
use crate::{StackAddress, Taken};

/// What C's `va_list` is.
#[derive(Clone, Copy, Debug)]
pub enum VaList {
    /// The address of the next argument. The function stores those of these registers that no named
    /// argument has taken directly below the arguments on the stack.
    Pointer(&'static [PhysReg]),
    /// A structure that follows the integer registers, the floating-point registers and the stack
    /// apart.
    Record {
        /// Its size in bytes.
        size: u32,
        /// The offset of its field with the address of the next argument on the stack.
        stack_field: u32,
        /// The integer registers, and then the floating-point ones, which are stored in that order.
        areas: [SaveArea; 2],
    },
}

/// Where a [`VaList::Record`] finds the arguments that came in one kind of register.
#[derive(Clone, Copy, Debug)]
pub struct SaveArea {
    /// The registers.
    pub registers: &'static [PhysReg],
    /// The type that each is stored as.
    pub ty: Type,
    /// The offset of the field that has an address.
    pub address_field: u32,
    /// How far that address lies from the start of the first area.
    pub origin: u32,
    /// The offset of the `int` that says how far the next argument lies from that address.
    pub offset_field: u32,
}

/// What a function has set aside on entry.
pub(crate) struct Saved {
    /// At its first unnamed argument that a pointer walks over.
    next: Slot,
    registers: Option<Slot>,
    taken: Taken,
}

impl SaveArea {
    fn stride(self) -> i64 {
        (self.ty.bits().unwrap_or(64) / 8).into()
    }

    fn size(self) -> i64 {
        self.stride() * self.registers.len() as i64
    }
}

impl Lowering<'_, '_> {
    /// Stores the argument registers that the named arguments have left.
    pub(crate) fn save_arguments(&self, taken: Taken) -> Option<Saved> {
        let f = self.f;
        let areas = match self.va_list()? {
            VaList::Record { areas, .. } => areas,
            VaList::Pointer(registers) => {
                let left = registers.get(taken.integers..).unwrap_or_default();
                let start =
                    if left.is_empty() { taken.stack.into() } else { -8 * left.len() as i64 };
                let next = self.incoming_slot(start, 8 * left.len().max(1) as u64);
                for (&reg, offset) in left.iter().zip((0..).step_by(8)) {
                    let value = self.number(f.live_in(reg, Type::I64));
                    self.store(
                        value,
                        self.slot_address(next).at(offset),
                        MemOperand::store(0).into(),
                    );
                }
                return Some(Saved { next, registers: None, taken });
            }
        };
        let registers = f.stack_slot((areas[0].size() + areas[1].size()).cast_unsigned(), 16);
        for (area, (start, named)) in
            areas.into_iter().zip([(0, taken.integers), (areas[0].size(), taken.floats)])
        {
            for (&reg, position) in area.registers.iter().zip(0..).skip(named) {
                let offset = (start + position * area.stride()) as u32;
                self.sequences.store(
                    f,
                    f.live_in(reg, area.ty),
                    StackAddress::Within(registers, offset),
                );
            }
        }
        let next = self.incoming_slot(taken.stack.next_multiple_of(8).into(), 8);
        Some(Saved { next, registers: Some(registers), taken })
    }

    pub(crate) fn va_start<'l>(&'l self, list: Num<'l>) -> Option<()> {
        let unnamed =
            || self.refuse("only a function whose signature is `variadic` has unnamed arguments");
        let Saved { next, registers, taken } = self.own()?.saved.as_ref().or_else(unnamed)?;
        let set = |field: u32, value| {
            self.store(value, list.at(field.into()), MemOperand::store(0).into())
        };
        let VaList::Record { stack_field, areas, .. } = self.va_list()? else {
            set(0, self.slot_address(*next));
            return Some(());
        };
        set(stack_field, self.slot_address(*next));
        for (area, (start, named)) in
            areas.into_iter().zip([(0, taken.integers), (areas[0].size(), taken.floats)])
        {
            let offset = start + named.min(area.registers.len()) as i64 * area.stride()
                - i64::from(area.origin);
            set(area.address_field, self.slot_address((*registers)?).at(area.origin.into()));
            set(area.offset_field, list.constant(Type::I32, offset.into()));
        }
        Some(())
    }

    /// The next argument, which is a number of at most 64 bits.
    pub(crate) fn va_arg<'l>(&'l self, list: Num<'l>, ty: Type) -> Option<Num<'l>> {
        if ty.scalar_bits().is_none_or(|bits| bits > 64) {
            return self.refuse(format!("`G_VAARG` gives a number of at most 64 bits, not `{ty}`"));
        }
        let get = |field: u32, ty| self.load(ty, list.at(field.into()), MemOperand::load(0).into());
        let set = |field: u32, value| {
            self.store(value, list.at(field.into()), MemOperand::store(0).into())
        };
        let address = match self.va_list()? {
            VaList::Pointer(_) => {
                let next = get(0, Type::I64);
                set(0, next + 8);
                next
            }
            VaList::Record { stack_field, areas, .. } => {
                let (area, start) =
                    if ty.is_float() { (areas[1], areas[0].size()) } else { (areas[0], 0) };
                let (offset, on_stack) =
                    (get(area.offset_field, Type::I32), get(stack_field, Type::I64));
                let is_left = offset.is(
                    IntPredicate::Slt,
                    i128::from(start + area.size() - i64::from(area.origin)),
                );
                set(area.offset_field, is_left.select(offset + i128::from(area.stride()), offset));
                set(stack_field, is_left.select(on_stack, on_stack + 8));
                is_left
                    .select(get(area.address_field, Type::I64) + offset.sext(Type::I64), on_stack)
            }
        };
        Some(self.load(ty, address, MemOperand::load(0).into()))
    }

    pub(crate) fn va_copy<'l>(&'l self, to: Num<'l>, from: Num<'l>) -> Option<()> {
        let size = if let VaList::Record { size, .. } = self.va_list()? { size } else { 8 };
        self.copy_inline([to, from], size.into(), 8, Default::default());
        Some(())
    }

    fn va_list(&self) -> Option<VaList> {
        self.convention.va_list().or_else(|| self.refuse("this target has no `va_list`"))
    }
}
