//! Structured control flow. The operand stack holds values, and what a branch carries goes through
//! variables.
//!
//! Every block and jump costs time in each pass, so a block is made only when something goes to it
//! or into it, and falls through to the next where it can.

use std::collections::BTreeSet;

use dagmir::Variable;
use dagmir::prelude::{Block, Body, I1, I32, I64, IntPredicate::Ne, Opcode as G, Value};
use wasmparser::{BlockType, ConstExpr, FuncType, FunctionBody, Operator, Operator::*, ValType};

use crate::Result;
use crate::program::{Program, all, value_type};
use crate::space::Space;

pub(crate) struct Translator<'t, 'm, 'a> {
    pub(crate) f: &'t Body<'m, 'a>,
    pub(crate) program: &'t Program<'t>,
    pub(crate) locals: Vec<Variable>,
    /// Its address, which never changes.
    pub(crate) memory: Value,
    /// A comparison on top is an `i1`, until something needs it as a number.
    pub(crate) stack: Vec<Value>,
    frames: Vec<Frame>,
    /// Where the `br_if` goes that the current block ends in.
    branched_to: Option<Block>,
}

/// A block, a loop or an `if` that is open.
struct Frame {
    /// Where a branch goes, once there is one, and what it carries.
    label: Option<Block>,
    carried: Vec<Variable>,
    is_loop: bool,
    /// The second arm of an `if` with the values that it starts on, until it is reached.
    otherwise: Option<(Block, Vec<Value>)>,
    /// How many values lie below its own.
    height: usize,
}

impl<'t, 'm, 'a> Translator<'t, 'm, 'a> {
    pub(crate) fn new(f: &'t Body<'m, 'a>, program: &'t Program<'t>) -> Self {
        let memory = match program.memories.is_empty() {
            true => f.number(I64, 0),
            false => Space::Memory(0).address(f),
        };
        let (locals, stack, frames, branched_to) = Default::default();
        Translator { f, program, locals, memory, stack, frames, branched_to }
    }

    pub(crate) fn function(mut self, ty: &FuncType, body: &FunctionBody) -> Result<()> {
        let (f, mut initial) = (self.f, self.f.argument_list().to_vec());
        f.reserve(body.as_bytes().len() / 2);
        for (count, ty) in all(body.get_locals_reader()?)? {
            initial.extend(std::iter::repeat_n(f.number(value_type(&ty), 0), count as usize));
        }
        for value in initial {
            let local = f.var(f.type_of(value));
            f.set(local, value);
            self.locals.push(local);
        }
        self.push_frame(0, ty.results(), false);
        // How deep it is in code that follows a jump, or `None` outside of that.
        let (mut operators, mut skipping) = (body.get_operators_reader()?, None);
        while !self.frames.is_empty() {
            let operator = operators.read()?;
            self.prepare(&operator);
            skipping = match (&operator, skipping) {
                (Else, Some(0) | None) => {
                    self.second_arm(skipping.is_none());
                    None
                }
                (End, Some(0) | None) => (!self.close(skipping.is_none())).then_some(0),
                (Operator::Block { .. } | Loop { .. } | If { .. }, Some(depth)) => Some(depth + 1),
                (End, Some(depth)) => Some(depth - 1),
                (_, Some(depth)) => Some(depth),
                (_, None) => (!self.control(&operator)?).then_some(0),
            };
        }
        if skipping.is_none() {
            self.go_on();
            f.ret_all(&self.stack);
        }
        Ok(())
    }

    pub(crate) fn constant(mut self, expression: &ConstExpr) -> Result<Value> {
        self.state(&expression.get_operators_reader().read()?)?;
        Ok(self.stack[0])
    }

    pub(crate) fn pop<const N: usize>(&mut self) -> [Value; N] {
        let height = self.stack.len() - N;
        let top = std::array::from_fn(|position| self.stack[height + position]);
        self.stack.truncate(height);
        top
    }

    pub(crate) fn pop_all(&mut self, count: usize) -> Vec<Value> {
        self.stack.split_off(self.stack.len() - count)
    }

    pub(crate) fn condition(&mut self) -> Value {
        let (f, [top]) = (self.f, self.pop());
        if f.type_of(top) == I1 { top } else { f.icmp(Ne, top, 0) }
    }

    /// Does what the last operator has put off, unless this one needs none of it.
    fn prepare(&mut self, operator: &Operator) {
        if !matches!(operator, Br { .. } | End | Operator::Block { .. }) {
            self.go_on();
        }
        if !matches!(operator, BrIf { .. } | If { .. } | Select)
            && let Some(top) = self.stack.last_mut().filter(|top| self.f.type_of(**top) == I1)
        {
            *top = self.f.zext(I32, *top);
        }
    }

    /// Starts the block after a `br_if`.
    fn go_on(&mut self) {
        if self.branched_to.take().is_some() {
            self.f.switch_to(self.f.block());
        }
    }

    /// Gives whether control can go on after the operator.
    fn control(&mut self, operator: &Operator) -> Result<bool> {
        let f = self.f;
        match *operator {
            Operator::Block { blockty } => self.open(blockty, false),
            Loop { blockty } => {
                self.open(blockty, true);
                self.enter(true);
            }
            If { blockty } => {
                let (then, otherwise) = (f.block(), f.block());
                f.branch(self.condition(), then, otherwise);
                f.switch_to(then);
                self.open(blockty, false);
                let height = self.frame(0).height;
                self.frame(0).otherwise = Some((otherwise, self.stack[height..].to_vec()));
            }
            Br { relative_depth } => self.jump(relative_depth),
            BrIf { relative_depth } => {
                let (condition, to) = (self.condition(), self.carry(relative_depth));
                f.effect(G::G_BRCOND, (condition, to));
                self.branched_to = Some(to);
            }
            BrTable { ref targets } => {
                let ([index], depths) = (self.pop(), all(targets.targets())?);
                BTreeSet::from_iter(&depths).into_iter().for_each(|&depth| _ = self.carry(depth));
                let cases = Vec::from_iter((0..).zip(depths.iter().map(|&it| self.label(it))));
                f.switch(index, &cases, self.carry(targets.default()));
            }
            Return => f.ret_all(&self.pop_all(self.frames[0].carried.len())),
            Unreachable => f.trap(),
            _ => self.state(operator)?,
        }
        Ok(!matches!(operator, Br { .. } | BrTable { .. } | Return | Unreachable))
    }

    fn open(&mut self, ty: BlockType, is_loop: bool) {
        let (parameters, results) = match &ty {
            BlockType::Empty => (&[][..], &[][..]),
            BlockType::Type(result) => (&[][..], std::slice::from_ref(result)),
            BlockType::FuncType(index) => {
                let ty = &self.program.types[*index as usize];
                (ty.params(), ty.results())
            }
        };
        self.push_frame(parameters.len(), if is_loop { parameters } else { results }, is_loop);
    }

    fn push_frame(&mut self, parameters: usize, carried: &[ValType], is_loop: bool) {
        let carried = carried.iter().map(|ty| self.f.var(value_type(ty))).collect();
        let height = self.stack.len() - parameters;
        self.frames.push(Frame { label: None, carried, is_loop, otherwise: None, height });
    }

    /// Ends the first arm of the innermost frame, if it has two.
    fn second_arm(&mut self, is_reached: bool) {
        let Some((block, parameters)) = self.frame(0).otherwise.take() else { return };
        if is_reached {
            self.jump(0);
        }
        self.f.switch_to(block);
        let height = self.frame(0).height;
        self.stack.splice(height.., parameters);
    }

    /// Ends the innermost frame, and gives whether control can go on after it.
    fn close(&mut self, mut is_reached: bool) -> bool {
        let frame = self.frame(0);
        if frame.label.is_none() && frame.carried.is_empty() {
            frame.label = frame.otherwise.take().map(|arm| arm.0);
        } else if frame.otherwise.is_some() {
            self.second_arm(std::mem::replace(&mut is_reached, true));
        }
        if let Frame { label: Some(_), is_loop: false, .. } = self.frame(0) {
            self.enter(std::mem::replace(&mut is_reached, true));
        }
        self.frames.pop();
        is_reached
    }

    fn frame(&mut self, depth: u32) -> &mut Frame {
        let position = self.frames.len() - 1 - depth as usize;
        &mut self.frames[position]
    }

    fn label(&mut self, depth: u32) -> Block {
        let f = self.f;
        *self.frame(depth).label.get_or_insert_with(|| f.block())
    }

    /// Gives a label the values on top of the stack, for an edge from the current block.
    fn carry(&mut self, depth: u32) -> Block {
        let to = self.label(depth);
        if !self.frame(depth).carried.is_empty() || self.branched_to == Some(to) {
            self.go_on();
        }
        self.branched_to = None;
        let carried = &self.frames[self.frames.len() - 1 - depth as usize].carried;
        let pairs = carried.iter().rev().zip(self.stack.iter().rev());
        pairs.for_each(|(&variable, &value)| self.f.set(variable, value));
        to
    }

    fn jump(&mut self, depth: u32) {
        let to = self.carry(depth);
        self.f.effect(G::G_BR, to);
    }

    /// Goes on at the innermost label, which the current block may fall through to.
    fn enter(&mut self, is_reached: bool) {
        let (f, label) = (self.f, if is_reached { self.carry(0) } else { self.label(0) });
        f.switch_to(label);
        let Frame { carried, height, .. } = &self.frames[self.frames.len() - 1];
        self.stack.truncate(*height);
        self.stack.extend(carried.iter().map(|&variable| f.get(variable)));
    }
}
