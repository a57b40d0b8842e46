//! Carries a plan out on MIR, and gives every register a class.

use dagmir_mir::machine::{Divergence, Machine, Opcode, PhysReg, RegClass, Subtarget};
use dagmir_mir::{
    Function, Instr, InstrId, Operand, Position, Properties, Reg, RegFlags, RegOperand, Type, VReg,
};

use super::mir::Links;
use super::{Item, Subject, ValueRef};
use crate::execute::{Output, Plan};
use crate::table::Header;
use crate::{Error, ErrorKind};

struct Rewriter<'a> {
    function: &'a mut Function,
    machine: &'static Machine,
    subtarget: Subtarget,
    header: &'a Header,
    subject: &'a Subject,
    plan: &'a Plan,
    links: &'a mut Links,
}

pub(crate) fn write(
    function: &mut Function,
    header: &Header,
    subject: &Subject,
    plan: &Plan,
    links: &mut Links,
) -> Result<(), Error> {
    let (machine, subtarget) = (function.machine(), function.subtarget().clone());
    let mut rewriter = Rewriter { function, machine, subtarget, header, subject, plan, links };
    rewriter.check_classes()?;
    rewriter.assign_registers();
    rewriter.debug_values();
    (0..subject.nodes.len()).for_each(|node| rewriter.node(node));
    function.properties |= Properties::SELECTED;
    if links.has_calls {
        function.properties |= Properties::HAS_CALLS;
    }
    Ok(())
}

impl Rewriter<'_> {
    #[inline]
    fn class_of(&self, ty: Type) -> Option<RegClass> {
        self.subtarget.type_class(self.header.holder(ty), Divergence::Uniform)
    }

    /// Finds the one fault that is left, before anything changes.
    fn check_classes(&self) -> Result<(), Error> {
        let mut last_good = None;
        for info in self.subject.values.iter().filter(|info| info.class.is_none()) {
            if last_good == Some(info.ty) || self.class_of(info.ty).is_some() {
                last_good = Some(info.ty);
            } else if self.plan.liveness.has(info.node as usize) {
                let kind = match info.ty {
                    Type::Untyped => ErrorKind::UnknownBank,
                    ty => ErrorKind::NoClass(ty),
                };
                return Err(Error::at_instr(
                    self.function,
                    self.links.instrs[info.node as usize],
                    kind,
                ));
            }
        }
        Ok(())
    }

    fn assign_registers(&mut self) {
        let (mut last, spare) = ((Type::Untyped, None), self.class_of(self.header.pointer));
        self.links.registers.clear();
        for (reg, info) in self.function.vregs.iter().zip(&self.subject.values) {
            if last.0 != info.ty {
                last = (info.ty, self.class_of(info.ty));
            }
            if let Some(class) = info.class.or(last.1).or(spare) {
                self.function.vregs.set_class(reg, class);
            }
            let details = self.function.vregs.details_mut(reg);
            (details.ty, details.bank) = (None, None);
            self.links.registers.push(Some(reg));
        }
        self.links.registers.resize(self.subject.values.len(), None);
    }

    /// A temporary gets its register when it is first named.
    #[inline]
    fn register(&mut self, value: ValueRef) -> VReg {
        let index = self.plan.resolve(value).index();
        if let Some(reg) = self.links.registers[index] {
            return reg;
        }
        let reg = self.function.vregs.create(self.class_of(self.subject.values[index].ty));
        self.links.registers[index] = Some(reg);
        reg
    }

    fn debug_values(&mut self) {
        for &id in &self.links.debug {
            for operand in self.function.operands_mut(id) {
                let Operand::Reg(read) = operand else { continue };
                let Some(reg) = read.reg.virt() else { continue };
                let value = ValueRef(reg.index() as u32);
                let node = self.subject.values[reg.index()].node as usize;
                if node >= self.subject.nodes.len() || self.plan.liveness.has(node) {
                    read.reg = VReg::from_index(self.plan.resolve(value).index()).into();
                } else if let Some(number) = self.subject.constant(value) {
                    *operand = Operand::Imm(number);
                } else {
                    (read.reg, read.sub) = (Reg::NONE, None);
                }
            }
        }
    }

    #[inline]
    fn node(&mut self, index: usize) {
        let (node, id, plan) = (&self.subject.nodes[index], self.links.instrs[index], self.plan);
        if !plan.liveness.has(index) {
            return self.function.remove(id);
        }
        if node.is_generic {
            let outputs = plan.outputs_of(index);
            let Some((last, earlier)) = outputs.split_last() else {
                return self.function.remove(id);
            };
            earlier.iter().for_each(|output| self.output(output, id, false));
            return self.output(last, id, true);
        }
        if node.opcode == Opcode::G_PHI {
            self.function[id].opcode = Opcode::PHI;
        }
        let mut values =
            self.subject.items[node.items.range()].iter().filter_map(|item| item.value());
        if self.links.has_kills || values.any(|value| plan.resolve(value) != value) {
            for operand in self.function.operands_mut(id).iter_mut().filter_map(Operand::as_reg_mut)
            {
                if let Some(reg) = operand.reg.virt() {
                    let value = plan.resolve(ValueRef(reg.index() as u32));
                    operand.reg = VReg::from_index(value.index()).into();
                    operand.flags -= RegFlags::KILL;
                }
            }
        }
    }

    fn copy(&mut self, at: Position, root: InstrId, to: impl Into<Reg>, from: impl Into<Reg>) {
        let copy = Instr::at(Opcode::COPY, self.function[root].debug_location);
        self.function.insert(at, copy, &[Operand::def(to), Operand::read(from)]);
    }

    /// Puts an instruction before `root`, or in its place if it is the last.
    #[inline(always)]
    fn output(&mut self, output: &Output, root: InstrId, is_last: bool) {
        let descriptor = self.machine.descriptor(output.opcode);
        let (slots, defs) = (descriptor.operands(), descriptor.def_count());
        let items = &self.plan.items[output.items.range()];
        let mut operands = std::mem::take(&mut self.links.operands);
        let (mut copies_after, mut has_hidden) = (Vec::new(), false);
        operands.clear();
        for &item in items {
            let position = operands.len();
            operands.push(match item {
                Item::Value(value) => {
                    let slot = slots.get(position).copied().unwrap_or_default();
                    let mut reg = self.register(value);
                    if let Some(class) = self.subtarget.slot_class(slot)
                        && !self.function.vregs.narrow(
                            self.machine,
                            reg,
                            class,
                            dagmir_mir::VRegs::NARROWING_FLOOR,
                        )
                    {
                        let class = self.machine.allocatable_subclass(class);
                        let own = std::mem::replace(&mut reg, self.function.vregs.create(class));
                        match position < defs {
                            true => copies_after.push((own, Reg::from(reg))),
                            false => self.copy(Position::Before(root), root, reg, own),
                        }
                    }
                    let mut operand = RegOperand::new(reg, RegFlags::empty());
                    operand.flags.set(RegFlags::DEF, position < defs);
                    operand.flags.set(RegFlags::EARLY_CLOBBER, slot.is_early_clobber());
                    operand.set_tied_def(slot.tied_to());
                    Operand::Reg(operand)
                }
                Item::Int(value) => Operand::Imm(value),
                _ => match self.subject.plain(item) {
                    Some(dagmir_dag::Operand::Leaf(leaf)) => leaf,
                    _ => {
                        has_hidden = true;
                        continue;
                    }
                },
            });
        }
        for &reg in descriptor.implicit_defs() {
            let mut flags = RegFlags::IMPLICIT_DEF;
            let taken = output.taken.filter(|taken| taken.0 == reg);
            let is_read = output.taken.is_some_and(|taken| self.machine.overlaps(taken.0, reg));
            flags.set(RegFlags::DEAD, !is_read);
            operands.push(Operand::reg(reg, flags));
            if let Some((_, value)) = taken.filter(|_| !self.machine.is_uncopyable_register(reg)) {
                copies_after.push((self.register(value), reg.into()));
            }
        }
        let implicit = |reg: PhysReg| Operand::reg(reg, RegFlags::IMPLICIT);
        operands.extend(descriptor.implicit_uses().iter().copied().map(implicit));
        for &item in items.iter().filter(|_| has_hidden) {
            if let Item::In(reg, value) = item
                && !self.machine.is_uncopyable_register(reg)
            {
                let from = self.register(value);
                self.copy(Position::Before(root), root, reg, from);
            }
            match item {
                Item::In(reg, _) | Item::ImplicitUse(reg) if !operands.contains(&implicit(reg)) => {
                    operands.push(implicit(reg))
                }
                Item::ImplicitDef(reg) => {
                    operands.push(Operand::reg(reg, RegFlags::IMPLICIT_DEF | RegFlags::DEAD))
                }
                _ => {}
            }
        }

        let mut opcode = output.opcode;
        if opcode.is_standard() {
            opcode = self.standard(opcode, items, &mut operands);
        }
        let memory = self.plan.known_memory(output);
        let memory =
            memory.unwrap_or_else(|| self.plan.add_memory(output, self.subject, self.function));
        let mut id = root;
        if is_last {
            self.function.set_operands(root, &operands);
        } else {
            let instr = Instr::at(opcode, self.function[root].debug_location);
            id = self.function.insert(Position::Before(root), instr, &operands);
        }
        let instr = &mut self.function[id];
        (instr.opcode, instr.flags, instr.memory) = (opcode, output.flags, memory);
        for (to, from) in copies_after {
            self.copy(Position::After(id), root, to, from);
        }
        self.links.operands = operands;
    }

    /// Completes one of the opcodes whose descriptors name no class, and gives its form in MIR.
    fn standard(&mut self, opcode: Opcode, items: &[Item], operands: &mut Vec<Operand>) -> Opcode {
        let whole = usize::from(opcode == Opcode::EXTRACT_SUBREG);
        match (opcode, items) {
            (Opcode::COPY_TO_REGCLASS, &[Item::Value(result), _, Item::Class(class)]) => {
                let reg = self.register(result);
                if !self.function.vregs.narrow(self.machine, reg, class, 0) {
                    self.function.vregs.set_class(reg, class);
                }
                Opcode::COPY
            }
            (
                Opcode::EXTRACT_SUBREG | Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG,
                &[.., Item::Index(index)],
            ) => {
                let reg = operands[whole].as_reg().and_then(|operand| operand.reg.virt());
                let class = reg.and_then(|reg| self.function.vregs.class(reg));
                let class = class.and_then(|class| self.machine.with_sub_register(class, index));
                if let Some((reg, class)) = reg.zip(class) {
                    self.function.vregs.set_class(reg, class);
                }
                let (Opcode::EXTRACT_SUBREG, Operand::Reg(source)) = (opcode, &mut operands[1])
                else {
                    return opcode;
                };
                match source.reg.phys() {
                    Some(reg) => {
                        source.reg = self.machine.sub_register(reg, index).unwrap_or(reg).into()
                    }
                    None => source.sub = Some(index),
                }
                operands.truncate(2);
                Opcode::COPY
            }
            _ => opcode,
        }
    }
}
