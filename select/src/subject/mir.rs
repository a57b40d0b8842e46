//! Reads generic MIR. Values are its virtual registers, and nodes its instructions.

use dagmir_core::Globals;
use dagmir_dag::{self as dag};
use dagmir_mir::machine::{Opcode, OpcodeFlags};
use dagmir_mir::text::Writer;
use dagmir_mir::{Element, Function, InstrId, LowType, Operand, RegFlags, Run, Type, VReg};

use super::generic::{Draft, Groups, is_ordered};
pub(crate) use super::write_mir::write;
use super::{EFFECTS, Item, NONE, Node, Original, Subject, ValueData, ValueRef};
use crate::table::Header;
use crate::table::form::GROUPS;
use crate::{Error, ErrorKind, Malformed};

/// What ties a subject to its MIR.
#[derive(Default)]
pub(crate) struct Links {
    /// By node.
    pub(crate) instrs: Vec<InstrId>,
    /// The instructions for a debugger, which are no nodes.
    pub(super) debug: Vec<InstrId>,
    /// The loads since the last effect.
    loads: Vec<u32>,
    pub(super) has_kills: bool,
    pub(super) has_calls: bool,
    /// By value, once it is being written.
    pub(super) registers: Vec<Option<VReg>>,
    pub(super) operands: Vec<Operand>,
}

pub(crate) struct Mir<'a> {
    pub(crate) function: &'a Function,
    pub(crate) links: &'a Links,
}

impl Original for Mir<'_> {
    fn shell(&self) -> &Function {
        self.function
    }

    fn node_text(&self, node: u32) -> String {
        self.function.instr_text(self.links.instrs[node as usize])
    }

    fn value_name(&self, value: ValueRef) -> String {
        if value.index() >= self.function.vregs.len() {
            return "a temporary".into();
        }
        self.function.reg_text(VReg::from_index(value.index()))
    }

    fn leaf_text(&self, leaf: &dag::Operand) -> String {
        let mut text = String::new();
        if let dag::Operand::Leaf(leaf) = leaf {
            Writer::new(&mut text, self.function).operand(leaf);
        }
        text
    }

    fn error(&self, node: u32, kind: ErrorKind) -> Error {
        Error::at_instr(self.function, self.links.instrs[node as usize], kind)
    }
}

pub(crate) fn read(
    function: &Function,
    globals: &Globals,
    header: &Header,
    subject: &mut Subject,
    links: &mut Links,
) -> Result<(), Error> {
    subject.clear();
    links.instrs.clear();
    links.debug.clear();
    links.loads.clear();
    (links.has_kills, links.has_calls) = (false, false);
    read_registers(function, header, subject);
    let mut groups = [Type::Untyped; GROUPS];
    for &block in function.layout() {
        for id in function.instrs(block) {
            read_instr((function, globals), header, id, (subject, &mut groups), links)
                .map_err(|why| Error::at_instr(function, id, why))?;
        }
        subject.limit_loads(&mut links.loads);
    }
    for copy in function.live_ins.iter().filter_map(|live_in| live_in.copy) {
        if let Some(node) = subject.nodes.get_mut(subject.values[copy.index()].node as usize) {
            node.is_root = true;
        }
    }
    Ok(())
}

fn read_registers(function: &Function, header: &Header, subject: &mut Subject) {
    let machine = function.machine();
    let mut last_bank = (None, None);
    subject.values.extend(function.vregs.iter().map(|reg| {
        let (class, details) = (function.vregs.class(reg), function.vregs.details(reg));
        if last_bank.0 != details.bank {
            let name = details.bank.map_or("", |bank| &function[bank]);
            last_bank = (details.bank, header.banks.iter().position(|known| *known.0 == *name));
        }
        let of_class = class.and_then(|class| machine.class_types(class).next());
        let (bank, holds_floats) = match (details.bank, last_bank.1) {
            (None, _) => (None, Some(of_class.is_some_and(Type::is_float))),
            (_, bank) => (bank, bank.map(|bank| header.banks[bank].1)),
        };
        let ty = match details.ty {
            Some(low) => holds_floats.and_then(|floats| type_of(low, floats, header.pointer)),
            None => of_class,
        };
        let bank = bank.map(|bank| bank as u8);
        ValueData { class, bank, ..ValueData::new(ty.unwrap_or(Type::Untyped)) }
    }));
}

#[inline]
fn type_of(low: LowType, is_float: bool, pointer: Type) -> Option<Type> {
    let element = match (low.element, is_float) {
        (Element::Pointer(_), false) => pointer,
        (Element::Pointer(_), true) => Type::F64,
        (Element::Scalar(bits), false) => Type::integer(bits)?,
        (Element::Scalar(bits), true) => Type::float(bits)?,
    };
    let Some(lanes) = low.lanes else { return Some(element) };
    if low.scalable { element.scalable_vector(lanes.get()) } else { element.vector(lanes.get()) }
}

#[inline(always)]
fn read_instr(
    (function, globals): (&Function, &Globals),
    header: &Header,
    id: InstrId,
    (subject, groups): (&mut Subject, &mut Groups),
    links: &mut Links,
) -> Result<(), Malformed> {
    let (instr, operands) = (&function[id], function.operands(id));
    if instr.is_debug() {
        links.debug.push(id);
        return Ok(());
    }
    let descriptor = function.machine().descriptor(instr.opcode);
    let (flags, index) = (descriptor.flags(), subject.nodes.len() as u32);
    let define = |subject: &mut Subject, reg: VReg| match std::mem::replace(
        &mut subject.values[reg.index()].node,
        index,
    ) {
        NONE => Ok(()),
        _ => Err(Malformed::DefinedTwice),
    };
    links.instrs.push(id);

    let is_barrier;
    if let Some(form) = header.form(instr.opcode).filter(|_| !instr.is_phi()) {
        let mut results = 0;
        for def in operands.iter().map_while(|operand| operand.as_reg().filter(|reg| reg.is_def()))
        {
            results += 1;
            def.reg.virt().map_or(Ok(()), |reg| define(subject, reg))?;
        }
        let uses = operands.len() - results;
        let mut draft = Draft::new((subject, groups), (function, globals), form, results, uses)?;
        for (position, operand) in operands.iter().enumerate() {
            let is_result = position < results;
            match operand.as_reg().filter(|it| it.sub.is_none()).and_then(|it| it.reg.virt()) {
                Some(reg) => draft.value(reg.index(), is_result)?,
                None => draft.leaf(&dag::Operand::Leaf(*operand), is_result)?,
            }
        }
        draft.finish(instr.flags, instr.memory)?;
        is_barrier = subject.nodes[index as usize].is_root;
        if flags.contains(OpcodeFlags::MAY_LOAD) && !is_barrier {
            links.loads.push(index);
        }
    } else {
        let (first, mut defines) = (subject.items.len(), false);
        for operand in operands.iter().filter_map(Operand::as_reg) {
            let Some(reg) = operand.reg.virt() else { continue };
            if operand.is_def() {
                define(subject, reg)?;
                defines = true;
            } else {
                subject.values[reg.index()].uses += 1;
                subject.items.push(Item::Value(ValueRef(reg.index() as u32)));
                links.has_kills |= operand.flags.contains(RegFlags::KILL);
            }
        }
        let may_go = defines && (instr.is_phi() || instr.opcode == Opcode::COPY);
        subject.nodes.push(Node::kept(instr.opcode, Run::new(first..subject.items.len()), !may_go));
        let calls = flags & (OpcodeFlags::CALL | OpcodeFlags::RETURN) == OpcodeFlags::CALL;
        links.has_calls |= calls || aligns_stack(instr.is_inline_asm(), operands);
        is_barrier = flags.intersects(EFFECTS)
            || instr.opcode.is_standard() && instr.opcode != Opcode::COPY
            || is_ordered(function, instr.memory);
    }
    if is_barrier {
        subject.limit_loads(&mut links.loads);
    }
    Ok(())
}

/// Inline assembly that asks for an aligned stack may call.
#[inline]
fn aligns_stack(is_inline_asm: bool, operands: &[Operand]) -> bool {
    is_inline_asm && dagmir_mir::AsmGroup::aligns_stack(operands)
}
