//! The actions of an accepted rule, which add to the plan.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg};
use dagmir_mir::{InstrFlags, Run, Type};

use super::routine::Frame;
use super::{Buffers, Executor, Output, Plan, Stop};
use crate::native::Body;
use crate::subject::{EFFECTS, NONE, ValueData};
use crate::table::op::Op;
use crate::{Arguments, Item, ValueRef};

/// The flags that hold only for an instruction that computes just what the root does.
const EXACT_FLAGS: InstrFlags = InstrFlags::NO_UNSIGNED_WRAP
    .union(InstrFlags::NO_SIGNED_WRAP)
    .union(InstrFlags::EXACT)
    .union(InstrFlags::NON_NEGATIVE)
    .union(InstrFlags::DISJOINT)
    .union(InstrFlags::NO_POINTER_WRAP)
    .union(InstrFlags::SAME_SIGN)
    .union(InstrFlags::IN_BOUNDS);

impl Executor<'_> {
    /// For the actions that are too rare to lie in the loop over a routine.
    #[inline(never)]
    pub(super) fn act(&mut self, op: &Op, frame: &Frame<'_>) -> Result<(), Stop> {
        let Buffers { subject, plan, stack, .. } = &mut *self.own;
        let top = stack.len().wrapping_sub(1);
        let pushed = match *op {
            Op::CopyOrZero { from, zero } => {
                let item = frame.item(subject, from);
                let is_zero = item.value().and_then(|value| subject.constant(value)) == Some(0);
                if is_zero { Item::Register(zero.into()) } else { item }
            }
            Op::Index { index } => Item::Index(index),
            Op::ClassOperand { class } => Item::Class(class),
            Op::ImplicitUse { reg } => Item::ImplicitUse(reg),
            Op::ImplicitDef { reg } => Item::ImplicitDef(reg),
            Op::Temporary { ty } => Item::Value(self.temporary(ty)),
            Op::TakeFrom { reg, ty } => Item::Value(self.take_from(reg, ty)?),
            Op::Render { native } => {
                let native = &self.table.header.natives[native.0 as usize];
                let Body::Renderer(body) = native.body else { return Ok(()) };
                let (first, subtarget) =
                    (stack.len() - native.parameters.len(), self.shell.subtarget());
                let arguments = Arguments { items: &stack[first..], subject, subtarget };
                let number = body.call(&arguments).map_err(Stop::Fault)?;
                stack.truncate(first);
                Item::Int(number)
            }
            _ => {
                match *op {
                    Op::Mutate { opcode } => self.mutate(opcode)?,
                    Op::Replace { result } => self.replace(result)?,
                    Op::Fold { node } => plan.folds.push(frame.record(node).node),
                    Op::Store { first, count } => {
                        let from = stack.len() - usize::from(count);
                        frame.set_locals(subject, first, &stack[from..]);
                        stack.truncate(from);
                    }
                    Op::PassIn { reg } => match stack[top] {
                        Item::Value(value) => stack[top] = Item::In(reg, value),
                        _ => return Err(Stop::Fault("passes what is no value in a register")),
                    },
                    Op::Relocate { flags } => match &mut stack[top] {
                        Item::Leaf(leaf) => leaf.flags.0 |= flags.0,
                        _ => return Err(Stop::Fault("relocates what is no address")),
                    },
                    Op::Require { depth, ref types } => {
                        let info = subject.info(stack[top - usize::from(depth)]);
                        if info.is_some_and(|info| !types.contains(info.ty)) {
                            return Err(Stop::Fault("gives an operand of the wrong type"));
                        }
                    }
                    Op::AddFlags { flags } => self.last_output().flags |= flags,
                    Op::FixedLoad { region } => self.last_output().region = Some(region),
                    _ => {}
                }
                return Ok(());
            }
        };
        self.own.stack.push(pushed);
        Ok(())
    }

    fn last_output(&mut self) -> &mut Output {
        let outputs = &mut self.own.plan.outputs;
        let last = outputs.len() - 1;
        &mut outputs[last]
    }

    #[inline]
    fn temporary(&mut self, ty: Type) -> ValueRef {
        let value = ValueRef(self.own.subject.values.len() as u32);
        self.own.subject.values.push(ValueData::new(ty));
        self.own.plan.aliases.push(value);
        value
    }

    fn take_from(&mut self, reg: PhysReg, ty: Type) -> Result<ValueRef, Stop> {
        let (value, machine) = (self.temporary(ty), self.machine);
        let output = self.last_output();
        if !machine.descriptor(output.opcode).implicit_defs().contains(&reg) {
            return Err(Stop::Fault("takes a result from a register that is not written"));
        }
        output.taken = Some((reg, value));
        Ok(value)
    }

    #[inline(never)]
    pub(super) fn build(&mut self, opcode: Opcode, count: u8, keep: bool) -> Result<(), Stop> {
        let Buffers { plan, stack, .. } = &mut *self.own;
        let (first, start) = (stack.len() - usize::from(count), plan.items.len());
        plan.items.extend_from_slice(&stack[first..]);
        stack.truncate(first + usize::from(keep));
        self.add_output(opcode, start, EXACT_FLAGS)
    }

    fn mutate(&mut self, opcode: Opcode) -> Result<(), Stop> {
        let Buffers { subject, plan, .. } = &mut *self.own;
        let (root, start) = (&subject.nodes[self.root as usize], plan.items.len());
        let items = &subject.items[root.items.range()];
        plan.items.extend_from_slice(items);
        // The unused bits of a narrow value may overflow, whatever its own do.
        let ty = items.first().and_then(|&item| subject.info(item)).map(|info| info.ty);
        let is_narrow = ty.is_some_and(|ty| self.table.header.holder(ty) != ty);
        self.add_output(opcode, start, if is_narrow { EXACT_FLAGS } else { InstrFlags::empty() })
    }

    /// Makes an instruction of the plan's items from `start` on, with most of the root's flags.
    #[inline(always)]
    fn add_output(
        &mut self,
        opcode: Opcode,
        start: usize,
        dropped: InstrFlags,
    ) -> Result<(), Stop> {
        let descriptor = self.machine.descriptor(opcode);
        let (first_use, end) = (start + descriptor.def_count(), self.own.plan.items.len());
        let is_new = |def: &Item| match *def {
            Item::Value(value) => {
                value.index() >= self.first_temporary
                    || self.own.subject.values[value.index()].node == self.root
            }
            _ => false,
        };
        if !self.own.plan.items[start..first_use].iter().all(is_new) {
            return Err(Stop::Fault("defines what is neither a temporary nor the root's result"));
        }
        let Buffers { subject, plan, .. } = &mut *self.own;
        let (Plan { items, liveness, .. }, mut is_passed_any) = (plan, false);
        for item in &items[first_use..] {
            let (Item::Value(value) | Item::In(_, value)) = item else { continue };
            let node = subject.values[value.index()].node;
            if node == self.root {
                return Err(SELF_USE);
            }
            liveness.need(node);
            is_passed_any |= matches!(item, Item::In(..));
        }
        if is_passed_any {
            for item in &self.own.plan.items[first_use..] {
                if let Item::In(reg, value) = *item {
                    self.check_passed(reg, value)?;
                }
            }
        }
        let root = &self.own.subject.nodes[self.root as usize];
        let mut flags = root.flags - dropped;
        let may_raise = OpcodeFlags::MAY_RAISE_FP_EXCEPTION;
        if descriptor.flags().contains(may_raise)
            && !self.machine.descriptor(root.opcode).flags().contains(may_raise)
        {
            flags |= InstrFlags::NO_FP_EXCEPT;
        }
        let (items, accesses) = (Run::new(start..end), Run::default());
        let can_have_effect =
            descriptor.flags().intersects(EFFECTS | OpcodeFlags::MAY_LOAD | may_raise);
        let defs = descriptor.def_count() as u8;
        let output = Output {
            opcode,
            items,
            defs,
            can_have_effect,
            flags,
            accesses,
            region: None,
            taken: None,
        };
        self.own.plan.outputs.push(output);
        Ok(())
    }

    /// Flags cannot be copied, so they must be in their register still.
    fn check_passed(&self, reg: PhysReg, value: ValueRef) -> Result<(), Stop> {
        let machine = self.machine;
        let writes = |output: &&Output| {
            let defs = machine.descriptor(output.opcode).implicit_defs();
            defs.iter().any(|&def| machine.overlaps(def, reg))
        };
        let writer = self.own.plan.outputs[self.first_output..].iter().rfind(writes);
        let stays = machine.is_uncopyable_register(reg);
        match stays && writer.and_then(|output| output.taken) != Some((reg, value)) {
            true => Err(Stop::Fault("overwrites flags before it reads them")),
            false => Ok(()),
        }
    }

    /// Gives the last output those accesses of the root and the folded loads that it can make.
    #[inline(never)]
    pub(super) fn merge_memory(&mut self) {
        let Buffers { subject, plan, .. } = &mut *self.own;
        let (last, first) = (plan.outputs.len() - 1, plan.accesses.len());
        let possible = self.machine.descriptor(plan.outputs[last].opcode).flags();
        let (can_load, can_store) =
            (possible.contains(OpcodeFlags::MAY_LOAD), possible.contains(OpcodeFlags::MAY_STORE));
        for position in self.first_fold..plan.folds.len() + 1 {
            let node = &subject.nodes[*plan.folds.get(position).unwrap_or(&self.root) as usize];
            if !(node.loads | node.stores) || node.loads & !can_load || node.stores & !can_store {
                continue;
            }
            // To describe only some of the accesses would promise that there are no others.
            if node.memory.is_empty() {
                return plan.accesses.truncate(first);
            }
            plan.accesses.push(node.memory);
        }
        plan.outputs[last].accesses = Run::new(first..plan.accesses.len());
    }

    /// Has the top of the stack stand for a result of the root: by renaming, or else by a copy.
    #[inline]
    fn replace(&mut self, result: u8) -> Result<(), Stop> {
        let Buffers { subject, plan, stack, .. } = &mut *self.own;
        let root = &subject.nodes[self.root as usize];
        let old = subject.items[root.items.range().start + usize::from(result)];
        let (Item::Value(own), Some(new), true) = (old, stack.pop(), root.results > result.into())
        else {
            return Err(Stop::Fault("replaces what is no result"));
        };
        let start = plan.items.len();
        if let Item::Value(value) = new {
            let holder =
                |value: ValueRef| self.table.header.holder(subject.values[value.index()].ty);
            if holder(own) != holder(value) {
                return Err(Stop::Fault("gives a result of the wrong type"));
            }
            let (found, node) = (plan.find(value), subject.values[value.index()].node);
            if found == own || node == self.root {
                return Err(SELF_USE);
            }
            if node == NONE && value.index() >= self.first_temporary && found == value {
                plan.aliases[value.index()] = own;
                return Ok(());
            }
            if self.can_replace(old, new) {
                self.own.plan.aliases[own.index()] = value;
                self.own.plan.liveness.need(node);
                return Ok(());
            }
        } else if !matches!(new, Item::Register(reg) if !reg.is_none()) {
            return Err(Stop::Fault("gives a result that is no value"));
        }
        self.own.plan.items.extend([old, new]);
        self.add_output(Opcode::COPY, start, InstrFlags::all())
    }
}

const SELF_USE: Stop = Stop::Fault("computes the result from itself");
