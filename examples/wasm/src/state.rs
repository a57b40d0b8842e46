//! Calls, locals, and what reads or writes the instance.

use dagmir::prelude::{I32, I64, IntPredicate::*};
use wasmparser::{Operator, Operator::*};

use crate::Result;
use crate::control::Translator;
use crate::program::{signature, value_type};
use crate::space::{PAGE, Space, address};

impl Translator<'_, '_, '_> {
    pub(crate) fn state(&mut self, operator: &Operator) -> Result<()> {
        let (f, program) = (self.f, self.program);
        let global = |index: u32| address(f, &format!("global.{index}"));
        match *operator {
            Call { function_index } => {
                let (name, ty) = program.function(function_index);
                let arguments = self.pop_all(ty.params().len());
                self.stack.extend(f.call_all(name, &arguments));
            }
            CallIndirect { type_index, table_index } => {
                let ([index], ty) = (self.pop(), &program.types[type_index as usize]);
                let callee = f.load(I64, Space::Table(table_index).element(f, index));
                // A null reference traps as it is read.
                f.trap_if(f.icmp(Ne, f.load(I64, (callee, 8)), program.type_id(ty)));
                let arguments = self.pop_all(ty.params().len());
                self.stack.extend(f.call_indirect_all(
                    f.load(I64, callee),
                    &signature(ty),
                    &arguments,
                ));
            }
            Nop => {}
            Drop => _ = self.pop::<1>(),
            Select | TypedSelect { .. } => {
                let (condition, [a, b]) = (self.condition(), self.pop());
                self.stack.push(f.select(condition, a, b));
            }
            LocalGet { local_index } => self.stack.push(f.get(self.locals[local_index as usize])),
            LocalSet { local_index } => {
                f.set(self.locals[local_index as usize], self.pop::<1>()[0])
            }
            LocalTee { local_index } => {
                f.set(self.locals[local_index as usize], self.stack[self.stack.len() - 1])
            }
            GlobalGet { global_index } => {
                let ty = value_type(&program.globals[global_index as usize].ty.content_type);
                self.stack.push(f.load(ty, global(global_index)));
            }
            GlobalSet { global_index } => f.store(self.pop::<1>()[0], global(global_index)),
            RefNull { .. } => self.stack.push(f.number(I64, 0)),
            RefFunc { function_index } => {
                self.stack.push(f.address(&format!("reference.{function_index}")))
            }

            MemorySize { mem } => {
                self.stack.push(f.trunc(I32, f.udiv(Space::Memory(mem).length(f), PAGE)))
            }
            MemoryGrow { mem } => {
                let ([count], most) =
                    (self.pop(), program.memories[mem as usize].maximum.unwrap_or(PAGE));
                self.stack.push(Space::Memory(mem).grow(f, count, f.number(I32, 0), most));
            }
            MemoryFill { mem } => Space::Memory(mem).fill(f, self.pop()),
            MemoryCopy { dst_mem, src_mem } => {
                Space::Memory(dst_mem).copy_from(f, Space::Memory(src_mem), self.pop())
            }
            MemoryInit { data_index, mem } => {
                Space::Memory(mem).copy_from(f, Space::Bytes(data_index), self.pop())
            }
            DataDrop { data_index } => Space::Bytes(data_index).clear(f),

            TableGet { table } => {
                let [index] = self.pop();
                self.stack.push(f.load(I64, Space::Table(table).element(f, index)));
            }
            TableSet { table } => {
                let [index, value] = self.pop();
                f.store(value, Space::Table(table).element(f, index));
            }
            TableSize { table } => self.stack.push(f.trunc(I32, Space::Table(table).length(f))),
            TableGrow { table } => {
                let ([value, count], most) =
                    (self.pop(), program.tables[table as usize].ty.maximum);
                self.stack.push(Space::Table(table).grow(
                    f,
                    count,
                    value,
                    most.unwrap_or(u32::MAX.into()),
                ));
            }
            TableFill { table } => Space::Table(table).fill(f, self.pop()),
            TableCopy { dst_table, src_table } => {
                Space::Table(dst_table).copy_from(f, Space::Table(src_table), self.pop())
            }
            TableInit { elem_index, table } => {
                Space::Table(table).copy_from(f, Space::Elements(elem_index), self.pop())
            }
            ElemDrop { elem_index } => Space::Elements(elem_index).clear(f),
            _ => self.numeric(operator)?,
        }
        Ok(())
    }
}
