//! Memories, tables and segments, which are all arrays whose bounds are checked.
//!
//! A memory also reserves all the addresses that a load or a store can name, which then need no check.

use dagmir::prelude::{
    Body, Data, I8, I32, I64, IntPredicate::*, Module, Opcode, Signature, Value,
};

use crate::Result;

pub(crate) const PAGE: u64 = 1 << 16;
/// The greatest index, offset and size of an access.
const REACH: u64 = (2 << 32) + PAGE;

// Linux's numbers, for `mmap` and `mprotect`.
const NO_ACCESS: i32 = 0;
const READ_WRITE: i32 = 3;
const PRIVATE_ANONYMOUS: i32 = 0x22;

/// The address of a symbol, in the form that selection folds into a load or a store.
pub(crate) fn address(f: &Body, name: &str) -> Value {
    f.op(Opcode::G_GLOBAL_VALUE, I64, f.global(name))
}

/// Each is data that holds an address, and then a count of elements.
#[derive(Clone, Copy)]
pub(crate) enum Space {
    Memory(u32),
    Table(u32),
    Bytes(u32),
    Elements(u32),
}

impl Space {
    pub(crate) fn declare_runtime(module: &mut Module) -> Result<()> {
        module.declare("mmap", Signature::values([I64, I64, I32, I32, I32, I64], [I64]))?;
        module.declare("mprotect", Signature::values([I64, I64, I32], [I32]))?;
        Ok(module.declare("realloc", Signature::values([I64, I64], [I64]))?)
    }

    /// Defines it as empty.
    pub(crate) fn define(self, module: &mut Module) -> Result<()> {
        let data = Data::new().zeros(16).mutable();
        let is_shared = matches!(self, Space::Memory(_));
        Ok(module.define_data(&self.name(), if is_shared { data.exported() } else { data })?)
    }

    /// Gives a memory its addresses, none of which can be used yet.
    pub(crate) fn reserve(self, f: &Body) {
        let [null, size] = [0, REACH].map(|it| f.number(I64, it));
        let [access, kind, file] = [NO_ACCESS, PRIVATE_ANONYMOUS, -1].map(|it| f.number(I32, it));
        let address = f.call("mmap", &[null, size, access, kind, file, null]);
        f.trap_if(f.icmp(Eq, address, -1));
        self.assign(f, address, null);
    }

    pub(crate) fn address(self, f: &Body) -> Value {
        f.load(I64, address(f, &self.name()))
    }

    pub(crate) fn length(self, f: &Body) -> Value {
        f.load(I64, (address(f, &self.name()), 8))
    }

    pub(crate) fn assign(self, f: &Body, start: Value, length: Value) {
        f.store(start, address(f, &self.name()));
        f.store(length, (address(f, &self.name()), 8));
    }

    pub(crate) fn clear(self, f: &Body) {
        f.store(f.number(I64, 0), (address(f, &self.name()), 8));
    }

    /// The address of the element at `start`. It traps unless there are `count` from there on.
    pub(crate) fn range(self, f: &Body, start: Value, count: Value) -> Value {
        let start = f.zext(I64, start);
        f.trap_if(f.icmp(Ugt, f.add(start, f.zext(I64, count)), self.length(f)));
        f.add(self.address(f), self.bytes(f, start))
    }

    pub(crate) fn element(self, f: &Body, index: Value) -> Value {
        let index = f.zext(I64, index);
        f.trap_if(f.icmp(Uge, index, self.length(f)));
        f.add(self.address(f), self.bytes(f, index))
    }

    pub(crate) fn copy_from(self, f: &Body, source: Space, [to, from, count]: [Value; 3]) {
        f.memmove(self.range(f, to, count), source.range(f, from, count), self.bytes(f, count));
    }

    pub(crate) fn fill(self, f: &Body, [start, value, count]: [Value; 3]) {
        let (start, size) = (self.range(f, start, count), self.bytes(f, count));
        if let Space::Memory(_) = self {
            return f.memset(start, f.trunc(I8, value), size);
        }
        let (offset, [test, body, done]) = (f.var(I64), [(); 3].map(|()| f.block()));
        f.set(offset, 0);
        f.switch_to(test);
        f.branch(f.icmp(Ult, f.get(offset), size), body, done);
        f.switch_to(body);
        f.store(value, f.add(start, f.get(offset)));
        f.set(offset, f.add(f.get(offset), 8));
        f.jump(test);
        f.switch_to(done);
    }

    /// Appends `count` units that are filled with `value`, where a memory's unit is a page. It
    /// gives how many there were, or -1 if there would be more than `most`, or there is no room.
    pub(crate) fn grow(self, f: &Body, count: Value, value: Value, most: u64) -> Value {
        let unit = if let Space::Memory(_) = self { PAGE } else { 1 };
        let (old, added) = (self.length(f), f.mul(f.zext(I64, count), unit));
        let (new, result) = (f.add(old, added), f.var(I32));
        let [allowed, granted, done] = [(); 3].map(|()| f.block());
        f.set(result, -1);
        f.branch(f.icmp(Ule, new, most * unit), allowed, done);
        f.switch_to(allowed);
        let (address, is_granted) = self.resize(f, new);
        f.branch(is_granted, granted, done);
        f.switch_to(granted);
        self.assign(f, address, new);
        if !matches!(self, Space::Memory(_)) {
            self.fill(f, [old, value, added]);
        }
        f.set(result, f.trunc(I32, f.udiv(old, unit)));
        f.switch_to(done);
        f.get(result)
    }

    /// Its address with room for `length` elements, and whether there was that. New pages are zeros.
    fn resize(self, f: &Body, length: Value) -> (Value, Value) {
        let (address, size) = (self.address(f), self.bytes(f, length));
        if let Space::Memory(_) = self {
            let failure = f.call("mprotect", &[address, size, f.number(I32, READ_WRITE)]);
            return (address, f.icmp(Eq, failure, 0));
        }
        // A size of zero would free it.
        let moved = f.call("realloc", &[address, f.or(size, 1)]);
        (moved, f.icmp(Ne, moved, 0))
    }

    fn bytes(self, f: &Body, count: Value) -> Value {
        match self {
            Space::Memory(_) | Space::Bytes(_) => f.zext(I64, count),
            Space::Table(_) | Space::Elements(_) => f.shl(f.zext(I64, count), 3),
        }
    }

    fn name(self) -> String {
        match self {
            Space::Memory(index) => format!("memory{index}"),
            Space::Table(index) => format!("table.{index}"),
            Space::Bytes(index) => format!("bytes.{index}"),
            Space::Elements(index) => format!("elements.{index}"),
        }
    }
}
