//! Structured control flow, calls and state. The operand stack holds values, and what a branch
//! carries goes through variables.

use std::collections::BTreeSet;

use dagmir::Variable;
use dagmir::prelude::{Block, Body, I32, I64, IntPredicate::*, Type, Value};
use wasmparser::{BlockType, ConstExpr, FuncType, FunctionBody, Operator, Operator::*};

use crate::Result;
use crate::program::{Program, all, signature, value_type};
use crate::space::{PAGE, Space};

pub(crate) struct Translator<'t, 'm, 'a> {
    pub(crate) f: &'t Body<'m, 'a>,
    program: &'t Program<'t>,
    locals: Vec<Variable>,
    /// Its address, which never changes.
    pub(crate) memory: Value,
    pub(crate) stack: Vec<Value>,
    frames: Vec<Frame>,
}

/// A block, a loop or an `if` that is open.
struct Frame {
    /// Where a branch goes.
    label: Label,
    end: Label,
    /// The second arm of an `if` with the values that it starts on, until it is reached.
    otherwise: Option<(Block, Vec<Value>)>,
    /// How many values lie below its own.
    height: usize,
}

#[derive(Clone)]
struct Label {
    block: Block,
    carried: Vec<Variable>,
}

impl<'t, 'm, 'a> Translator<'t, 'm, 'a> {
    pub(crate) fn new(f: &'t Body<'m, 'a>, program: &'t Program<'t>) -> Self {
        let memory = match program.memories.is_empty() {
            true => f.number(I64, 0),
            false => Space::Memory(0).address(f),
        };
        Translator { f, program, locals: Vec::new(), memory, stack: Vec::new(), frames: Vec::new() }
    }

    pub(crate) fn function(mut self, ty: &FuncType, body: &FunctionBody) -> Result<()> {
        let (f, mut initial) = (self.f, self.f.argument_list().to_vec());
        f.reserve(body.as_bytes().len() / 2);
        for (count, ty) in all(body.get_locals_reader()?)? {
            initial.extend((0..count).map(|_| f.number(value_type(&ty), 0)));
        }
        for value in initial {
            let local = f.var(f.type_of(value));
            f.set(local, value);
            self.locals.push(local);
        }
        let end = self.label(ty.results().iter().map(value_type));
        self.frames.push(Frame { label: end.clone(), end, otherwise: None, height: 0 });
        // How deep it is in code that follows a jump, or `None` outside of that.
        let mut skipping = None;
        for operator in body.get_operators_reader()? {
            skipping = match (operator?, skipping) {
                (operator @ (Else | End), Some(0) | None) => {
                    self.close(operator == End, skipping.is_none());
                    None
                }
                (Operator::Block { .. } | Loop { .. } | If { .. }, Some(depth)) => Some(depth + 1),
                (End, Some(depth)) => Some(depth - 1),
                (_, Some(depth)) => Some(depth),
                (operator, None) => (!self.control(operator)?).then_some(0),
            };
        }
        f.ret_all(&self.stack);
        Ok(())
    }

    pub(crate) fn constant(mut self, expression: &ConstExpr) -> Result<Value> {
        self.state(expression.get_operators_reader().read()?)?;
        Ok(self.stack[0])
    }

    pub(crate) fn pop<const N: usize>(&mut self) -> [Value; N] {
        let height = self.stack.len() - N;
        let top = std::array::from_fn(|position| self.stack[height + position]);
        self.stack.truncate(height);
        top
    }

    fn pop_all(&mut self, count: usize) -> Vec<Value> {
        self.stack.split_off(self.stack.len() - count)
    }

    fn condition(&mut self) -> Value {
        let [number] = self.pop();
        self.f.icmp(Ne, number, 0)
    }

    /// Gives whether control can go on after the operator.
    fn control(&mut self, operator: Operator) -> Result<bool> {
        let (f, goes_on) =
            (self.f, !matches!(operator, Br { .. } | BrTable { .. } | Return | Unreachable));
        match operator {
            Operator::Block { blockty } => _ = self.open(blockty),
            Loop { blockty } => {
                let types = self.open(blockty).into_iter().map(|value| f.type_of(value));
                let head = self.label(types);
                f.jump(self.carry(&head));
                self.pop_all(head.carried.len());
                self.enter(&head);
                self.frame(0).label = head;
            }
            If { blockty } => {
                let (then, otherwise) = (f.block(), f.block());
                f.branch(self.condition(), then, otherwise);
                f.switch_to(then);
                let parameters = self.open(blockty);
                self.frame(0).otherwise = Some((otherwise, parameters));
            }
            Br { relative_depth } => f.jump(self.carry_out(relative_depth)),
            BrIf { relative_depth } => {
                let (condition, next) = (self.condition(), f.block());
                f.branch(condition, self.carry_out(relative_depth), next);
                f.switch_to(next);
            }
            BrTable { targets } => {
                let ([index], depths) = (self.pop(), all(targets.targets())?);
                BTreeSet::from_iter(&depths)
                    .into_iter()
                    .for_each(|&depth| _ = self.carry_out(depth));
                let cases =
                    Vec::from_iter((0..).zip(depths.iter().map(|&it| self.frame(it).label.block)));
                f.switch(index, &cases, self.carry_out(targets.default()));
            }
            Return => f.ret_all(&self.pop_all(self.frames[0].end.carried.len())),
            Unreachable => f.trap(),
            other => self.state(other)?,
        }
        Ok(goes_on)
    }

    /// Opens a frame, and gives its parameters.
    fn open(&mut self, ty: BlockType) -> Vec<Value> {
        let (count, results) = match &ty {
            BlockType::Empty => (0, &[][..]),
            BlockType::Type(result) => (0, std::slice::from_ref(result)),
            BlockType::FuncType(index) => {
                let ty = &self.program.types[*index as usize];
                (ty.params().len(), ty.results())
            }
        };
        let (end, height) = (self.label(results.iter().map(value_type)), self.stack.len() - count);
        self.frames.push(Frame { label: end.clone(), end, otherwise: None, height });
        self.stack[height..].to_vec()
    }

    /// Ends an arm of the innermost frame, or all of it.
    fn close(&mut self, is_end: bool, is_reached: bool) {
        let frame = self.frame(0);
        let (end, height, otherwise) = (frame.end.clone(), frame.height, frame.otherwise.take());
        if is_reached {
            self.f.jump(self.carry(&end));
        }
        self.stack.truncate(height);
        if let Some((block, parameters)) = otherwise {
            self.f.switch_to(block);
            self.stack.extend(parameters);
            if is_end {
                self.close(true, true);
            }
        } else {
            self.frames.pop();
            self.enter(&end);
        }
    }

    fn frame(&mut self, depth: u32) -> &mut Frame {
        let position = self.frames.len() - 1 - depth as usize;
        &mut self.frames[position]
    }

    fn label(&self, types: impl Iterator<Item = Type>) -> Label {
        Label { block: self.f.block(), carried: types.map(|ty| self.f.var(ty)).collect() }
    }

    /// Gives a label the values on top of the stack.
    fn carry(&self, to: &Label) -> Block {
        let pairs = to.carried.iter().rev().zip(self.stack.iter().rev());
        pairs.for_each(|(&variable, &value)| self.f.set(variable, value));
        to.block
    }

    fn carry_out(&self, depth: u32) -> Block {
        self.carry(&self.frames[self.frames.len() - 1 - depth as usize].label)
    }

    fn enter(&mut self, label: &Label) {
        self.f.switch_to(label.block);
        self.stack.extend(label.carried.iter().map(|&variable| self.f.get(variable)));
    }

    /// Calls, and what reads or writes the instance.
    fn state(&mut self, operator: Operator) -> Result<()> {
        let (f, program) = (self.f, self.program);
        let global = |index: u32| f.address(&format!("global.{index}"));
        match operator {
            Call { function_index } => {
                let (name, ty) = program.function(function_index);
                let arguments = self.pop_all(ty.params().len());
                self.stack.extend(f.call_all(name, &arguments));
            }
            CallIndirect { type_index, table_index } => {
                let ([index], ty) = (self.pop(), &program.types[type_index as usize]);
                let callee = f.load(I64, Space::Table(table_index).element(f, index));
                f.trap_if(f.icmp(Eq, callee, 0));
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
            other => self.numeric(other)?,
        }
        Ok(())
    }
}
