//! The stack pointer, and addresses in the frame.

use dagmir_core::Type;
use dagmir_dag::{Slot, Value};
use dagmir_mir::machine::Opcode;
use dagmir_mir::{MemOperand, Properties, StackKind, StackObject};

use crate::FloatStack;
use crate::driver::Lowering;
use crate::legalize::Num;

const STACK_ALIGNMENT: u64 = 16;

impl Lowering<'_, '_> {
    pub(crate) fn slot_address(&self, slot: Slot) -> Num<'_> {
        self.number(self.f.op(Opcode::G_FRAME_INDEX, Type::I64, slot))
    }

    /// The address of a new stack object.
    pub(crate) fn temporary(&self, size: u64, alignment: u64) -> Num<'_> {
        self.slot_address(self.f.stack_slot(size, alignment.max(1)))
    }

    pub(crate) fn stack_pointer(&self) -> Num<'_> {
        self.number(self.f.read_register(self.convention.stack_pointer(), Type::I64))
    }

    /// From here on, the frame has no fixed size.
    pub(crate) fn set_stack_pointer(&self, to: Num<'_>) {
        self.f.stack_object(StackObject {
            kind: StackKind::VariableSized,
            ..StackObject::new(0, 0, 1)
        });
        self.f.write_register(self.convention.stack_pointer(), to.value);
    }

    /// Takes bytes off the stack, and gives their address.
    pub(crate) fn allocate<'l>(&'l self, size: Num<'l>, alignment: u64) -> Num<'l> {
        let start = (self.stack_pointer() - size.zext(Type::I64))
            & -i128::from(alignment.max(STACK_ALIGNMENT));
        self.set_stack_pointer(start);
        start
    }

    pub(crate) fn push_float<'l>(&'l self, stack: &dyn FloatStack, x: Num<'l>) {
        let slot = *self.float_slot.get_or_init(|| self.f.stack_slot(16, 16));
        self.store(x, self.slot_address(slot), MemOperand::store(0).into());
        stack.push(self.f, slot, x.ty);
    }

    pub(crate) fn pop_float(&self, stack: &dyn FloatStack, ty: Type) -> Num<'_> {
        let slot = *self.float_slot.get_or_init(|| self.f.stack_slot(16, 16));
        stack.pop(self.f, slot, ty);
        self.load(ty, self.slot_address(slot), MemOperand::load(0).into())
    }

    pub(crate) fn frame_address(&self) -> Option<Value> {
        let reg = self
            .sequences
            .frame_pointer()
            .or_else(|| self.refuse("this target has no frame pointer"))?;
        self.f.add_properties(Properties::FRAME_ADDRESS_TAKEN);
        Some(self.f.read_register(reg, Type::I64))
    }

    pub(crate) fn return_address(&self) -> Value {
        self.f.add_properties(Properties::RETURN_ADDRESS_TAKEN);
        let Some(reg) = self.sequences.link_register() else {
            return self.sequences.load(self.f, self.incoming_slot(-8, 8), Type::I64);
        };
        let address = self.return_address.get().unwrap_or_else(|| self.f.live_in(reg, Type::I64));
        self.return_address.set(Some(address));
        address
    }
}
