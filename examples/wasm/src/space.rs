//! Memories, tables and segments, which are all arrays whose bounds are checked.

use dagmir::prelude::{Body, Data, I8, I32, I64, IntPredicate::*, Module, Signature, Value};

use crate::Result;

pub(crate) const PAGE: u64 = 1 << 16;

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
        Ok(module.declare("realloc", Signature::values([I64, I64], [I64]))?)
    }

    /// Defines it as empty.
    pub(crate) fn define(self, module: &mut Module) -> Result<()> {
        let data = Data::new().zeros(16).mutable();
        let is_shared = matches!(self, Space::Memory(_));
        Ok(module.define_data(&self.name(), if is_shared { data.exported() } else { data })?)
    }

    pub(crate) fn length(self, f: &Body) -> Value {
        f.load(I64, (f.address(&self.name()), 8))
    }

    pub(crate) fn assign(self, f: &Body, address: Value, length: Value) {
        f.store(address, f.address(&self.name()));
        f.store(length, (f.address(&self.name()), 8));
    }

    pub(crate) fn clear(self, f: &Body) {
        f.store(f.number(I64, 0), (f.address(&self.name()), 8));
    }

    /// The address of the element at `start`. It traps unless there are `count` from there on.
    pub(crate) fn range(self, f: &Body, start: Value, count: Value) -> Value {
        let start = f.zext(I64, start);
        f.trap_if(f.icmp(Ugt, f.add(start, f.zext(I64, count)), self.length(f)));
        f.add(f.load(I64, f.address(&self.name())), self.bytes(f, start))
    }

    pub(crate) fn element(self, f: &Body, index: Value) -> Value {
        self.range(f, index, f.number(I64, 1))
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
        // A size of zero would free it.
        let size = f.or(self.bytes(f, new), 1);
        let address = f.call("realloc", &[f.load(I64, f.address(&self.name())), size]);
        f.branch(f.icmp(Ne, address, 0), granted, done);
        f.switch_to(granted);
        self.assign(f, address, new);
        self.fill(f, [old, value, added]);
        f.set(result, f.trunc(I32, f.udiv(old, unit)));
        f.switch_to(done);
        f.get(result)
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
