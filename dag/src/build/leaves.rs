//! The operands that are no values, and the tables that they name.

use dagmir_mir::text::spell;
use dagmir_mir::{
    self as mir, AddressKind, Constant, JumpTableId, JumpTableKind, Properties, StackObject,
};

use super::{Block, Builder, Input, Slot, Table};
use crate::Operand;

/// Leaves, and the function's tables.
impl Builder<'_> {
    /// The address of a function or variable of the IR module: `@name`.
    pub fn global(&self, name: &str) -> Input {
        self.address(AddressKind::Global, name)
    }

    /// The address of a symbol that the IR module does not declare: `&name`.
    pub fn external(&self, name: &str) -> Input {
        self.address(AddressKind::External, name)
    }

    fn address(&self, kind: AddressKind, name: &str) -> Input {
        let flags = Default::default();
        self.interned([&spell(name)], |[name]| mir::Operand::Address {
            kind,
            name,
            offset: 0,
            flags,
        })
        .into()
    }

    /// The address of a constant in the pool, aligned to this many bytes.
    #[track_caller]
    pub fn constant(&self, constant: impl Into<Constant>, alignment: u64) -> Input {
        self.check_alignment(alignment);
        let id = self.state.borrow_mut().graph.store.pools.add_constant(constant.into());
        let (alignment_log2, flags) = (alignment.max(1).ilog2() as u8, Default::default());
        Input::leaf(Some(self.tag), Operand::Constant { id, alignment_log2, offset: 0, flags })
    }

    /// A number that keeps its type, such as the operand of a `G_FCONSTANT`.
    #[track_caller]
    pub fn immediate(&self, number: impl Into<Constant>) -> Input {
        let leaf = self.state.borrow_mut().graph.store.shell.immediate(number.into());
        if leaf.is_none() {
            self.fail("an immediate is a single number");
        }
        Input::own(self.tag, Operand::Leaf(leaf.unwrap_or(mir::Operand::Imm(0))))
    }

    /// A local object on the stack, with its size and alignment in bytes.
    #[track_caller]
    pub fn stack_slot(&self, size: u64, alignment: u64) -> Slot {
        // LLVM takes a size of zero to mean that the size varies.
        self.stack_object(StackObject::new(0, size.max(1), alignment))
    }

    /// Any kind of object on the stack. It gets the next free id.
    #[track_caller]
    pub fn stack_object(&self, object: StackObject) -> Slot {
        self.check_alignment(object.alignment);
        if let Some(reg) = object.saved_register {
            self.operand(reg.into());
        }
        let state = &mut *self.state.borrow_mut();
        let count = &mut state.stack_ids[usize::from(object.fixed)];
        let id = std::mem::replace(count, count.saturating_add(1));
        Slot {
            tag: self.tag,
            id: state.graph.store.shell.add_stack_object(StackObject { id, ..object }),
        }
    }

    /// A jump table. `kind` is the same for all of a function's tables.
    #[track_caller]
    pub fn jump_table(&self, kind: JumpTableKind, destinations: &[Block]) -> Table {
        let own = destinations.iter().filter(|block| self.is_own(block.tag, "block"));
        let blocks = own.map(|block| block.id).collect();
        let mut state = self.state.borrow_mut();
        let all = &mut state.graph.shell_mut().jump_tables;
        let id = JumpTableId::from_index(all.tables.len());
        all.tables.push(blocks);
        let earlier = all.kind.replace(kind);
        drop(state);
        if destinations.is_empty() {
            self.fail("a jump table needs a destination");
        } else if let Some(earlier) = earlier.filter(|&earlier| earlier != kind) {
            self.fail(format!("this function's jump tables are `{earlier}`, not `{kind}`"));
        }
        Table { tag: self.tag, id }
    }

    /// Adds yes-or-no facts about the function.
    pub fn add_properties(&self, properties: Properties) {
        self.state.borrow_mut().graph.store.shell.properties |= properties;
    }

    /// Says that the function observes the floating-point environment. From here on, instructions
    /// that may raise an exception count as having an effect.
    pub fn strict_fp(&self) {
        self.state.borrow_mut().graph.store.frame.strict_fp = true;
    }
}
