//! The names of what each of the original's virtual registers holds.
//!
//! In SSA form, a copy of a register holds the same for ever, so it simply has the same names.

use dagmir_mir::machine::{Machine, Opcode, PhysReg, RegClass, SubRegIndex};
use dagmir_mir::{Cfg, Function, InstrId, Operand, Reg, RegOperand};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::history::Name;
use crate::{Hooks, Template};

pub(super) type Cells = SmallVec<[PhysReg; 8]>;
/// A source, and the part of a register that it goes into.
type Part = (RegOperand, Option<SubRegIndex>);
/// What decides the cells of a register: its class, or else the physical register itself.
type Shape = (Option<RegClass>, Option<PhysReg>);
type Positions = SmallVec<[usize; 8]>;
/// A name for each cell, or none where that is undefined.
pub(super) type Contents = SmallVec<[Option<Name>; 6]>;

pub(super) struct Names {
    machine: &'static Machine,
    contents: Vec<Contents>,
    cells: FxHashMap<PhysReg, Cells>,
    positions: FxHashMap<(Shape, Option<SubRegIndex>), Positions>,
    constants: FxHashMap<Template, u32>,
    /// The instructions that do more than copy or make a constant.
    real: FxHashSet<InstrId>,
}

/// What it takes to ask the target whether an instruction is a constant.
struct Oracle<'a> {
    hooks: &'a dyn Hooks,
    /// The allocated function's instructions that are none.
    varying: FxHashSet<InstrId>,
    /// A copy of the original, in which to try other operands.
    scratch: Option<Function>,
}

impl Names {
    pub(super) fn new(function: &Function, allocated: &Function, hooks: &dyn Hooks) -> Names {
        let (machine, contents) = (function.machine(), vec![Contents::new(); function.vregs.len()]);
        let (cells, positions, constants, real) = Default::default();
        let mut names = Names { machine, contents, cells, positions, constants, real };
        let stays = |&id: &InstrId| hooks.rematerialize(allocated, id).is_none();
        let varying = allocated.all_instrs().filter(stays).collect();
        let (cfg, mut oracle) = (Cfg::new(function), Oracle { hooks, varying, scratch: None });
        for id in cfg.reverse_postorder().iter().flat_map(|&block| function.instrs(block)) {
            names.define(function, id, &mut oracle);
        }
        names
    }

    pub(super) fn is_real(&self, id: InstrId) -> bool {
        self.real.contains(&id)
    }

    /// The cells of a register, in an order that is the same for all registers of its shape.
    pub(super) fn cells(&mut self, reg: PhysReg) -> Cells {
        let machine = self.machine;
        let list = || {
            let mut parts: Vec<_> = machine.sub_registers(reg).collect();
            parts.sort_by_key(|&(index, _)| {
                (machine.sub_reg_lanes(index), machine.sub_reg_bits(index), index)
            });
            let mut seen = FxHashSet::default();
            parts
                .into_iter()
                .map(|(_, part)| part)
                .filter(|&part| seen.insert(part))
                .chain([reg])
                .collect()
        };
        self.cells.entry(reg).or_insert_with(list).clone()
    }

    /// The number of a constant, whichever register it is put in.
    pub(super) fn constant(&mut self, template: Template) -> u32 {
        let next = self.constants.len() as u32;
        *self.constants.entry(template.defining(Operand::Imm(0))).or_insert(next)
    }

    /// The positions among a register's cells of those of one part.
    fn positions(&mut self, function: &Function, reg: Reg, sub: Option<SubRegIndex>) -> Positions {
        let (class, own) = (reg.virt().and_then(|reg| function.vregs.class(reg)), reg.phys());
        if let Some(known) = self.positions.get(&((class, own), sub)) {
            return known.clone();
        }
        let machine = self.machine;
        let members = class.map_or(own.as_slice(), |class| machine.class_members(class));
        let with_part = |&whole: &PhysReg| {
            Some((whole, sub.map_or(Some(whole), |sub| machine.sub_register(whole, sub))?))
        };
        let Some((whole, part)) = members.iter().find_map(with_part) else {
            return SmallVec::new();
        };
        let all = self.cells(whole);
        let position = |cell| all.iter().position(|&other| other == cell);
        let found = self.cells(part).into_iter().filter_map(position).collect();
        self.positions.entry(((class, own), sub)).or_insert(found).clone()
    }

    /// What an operand of the original holds.
    pub(super) fn of(&mut self, function: &Function, operand: &RegOperand) -> Contents {
        let positions = self.positions(function, operand.reg, operand.sub).into_iter();
        let all: Contents = match (operand.reg.virt(), operand.reg.phys()) {
            (Some(reg), _) => {
                positions.map(|at| self.contents[reg.index()].get(at).copied().flatten()).collect()
            }
            (_, Some(reg)) => {
                let cells = self.cells(reg);
                positions.map(|at| Some(Name::Physical(cells[at]))).collect()
            }
            _ => Contents::new(),
        };
        all.into_iter().map(|name| name.filter(|_| operand.is_def() || operand.reads())).collect()
    }

    /// The renamings that give `def` the value of `source`.
    pub(super) fn assignment(
        &mut self,
        function: &Function,
        def: &RegOperand,
        source: &RegOperand,
    ) -> Vec<(Name, Option<Name>)> {
        let (new, old) = (self.of(function, def), self.of(function, source));
        let old = adapt(&old, new.len());
        new.into_iter().zip(old).filter_map(|(new, old)| Some((new?, old))).collect()
    }

    /// What `id` does to names, if it passes values to or from a physical register.
    pub(super) fn renamings(
        &mut self,
        function: &Function,
        id: InstrId,
    ) -> Option<Vec<(Name, Option<Name>)>> {
        let (def, parts) =
            parts(function, id).filter(|(def, parts)| varies(function, def, parts))?;
        let (new, old) = (self.of(function, &def), self.assembled(function, def.reg, &parts));
        Some(new.into_iter().zip(old).filter_map(|(new, old)| Some((new?, old))).collect())
    }

    fn define(&mut self, function: &Function, id: InstrId, oracle: &mut Oracle<'_>) {
        let (instr, parts) = (&function[id], parts(function, id));
        let defs = function.operands(id).iter().filter_map(Operand::as_reg).filter(|o| o.is_def());
        let mut constant = None;
        if let Some((def, parts)) =
            parts.as_ref().filter(|(def, parts)| !varies(function, def, parts))
        {
            let contents = self.assembled(function, def.reg, parts);
            def.reg
                .virt()
                .into_iter()
                .for_each(|reg| self.contents[reg.index()] = contents.clone());
            return;
        } else if parts.is_none() && !instr.is_phi() && !instr.is_debug() {
            let is_virtual = defs.clone().next().is_some_and(|def| def.reg.virt().is_some());
            let plain = || oracle.hooks.rematerialize(function, id);
            let template = is_virtual
                .then(plain)
                .and_then(|it| it.or_else(|| self.through_copies(function, id, oracle)));
            constant = template.map(|template| self.constant(template));
            self.real.extend(constant.is_none().then_some(id));
        }
        for reg in defs.filter_map(|def| def.reg.virt()) {
            let count = self.positions(function, reg.into(), None).len() as u16;
            let name =
                |cell| constant.map_or(Name::Virtual(reg, cell), |it| Name::Constant(it, cell));
            self.contents[reg.index()] = (0..count).map(name).map(Some).collect();
        }
    }

    /// What `reg` holds when it is put together from these parts.
    fn assembled(&mut self, function: &Function, reg: Reg, parts: &[Part]) -> Contents {
        let mut contents = Contents::from_elem(None, self.positions(function, reg, None).len());
        for (source, sub) in parts {
            let (positions, names) =
                (self.positions(function, reg, *sub), self.of(function, source));
            positions
                .iter()
                .zip(adapt(&names, positions.len()))
                .for_each(|(&at, name)| contents[at] = name);
        }
        contents
    }

    /// The constant that `id` makes if it reads registers such as `$xzr` in place of their copies.
    /// An allocator need not put them there, and then the instruction is one like any other.
    fn through_copies(
        &mut self,
        function: &Function,
        id: InstrId,
        oracle: &mut Oracle<'_>,
    ) -> Option<Template> {
        if oracle.varying.contains(&id) {
            return None;
        }
        let (machine, mut operands) = (self.machine, function.operands(id).to_vec());
        for (operand, &slot) in operands.iter_mut().zip(function.descriptor(id).operands()) {
            let Some(&read) = operand.as_reg().filter(|o| o.reads() && o.reg.virt().is_some())
            else {
                continue;
            };
            let held = self.of(function, &read);
            let members = machine.class_members(function.subtarget().slot_class(slot)?).iter();
            let copied = members.copied().filter(|&reg| machine.is_constant(reg)).find(|&reg| {
                let cells = adapt(&self.cells(reg), held.len());
                cells.into_iter().map(|cell| Some(Name::Physical(cell))).eq(held.iter().copied())
            })?;
            *operand = Operand::read(copied);
        }
        let scratch = oracle.scratch.get_or_insert_with(|| function.clone());
        scratch.set_operands(id, &operands);
        oracle.hooks.rematerialize(scratch, id)
    }
}

/// The def and the parts that go into it, if `id` only passes on other values.
fn parts(function: &Function, id: InstrId) -> Option<(RegOperand, SmallVec<[Part; 2]>)> {
    let operands = function.operands(id);
    let index = |at: usize| match operands[at] {
        Operand::SubRegIndex(index) => Some(index),
        other => function.machine().sub_reg_index_at(other.as_imm()? as usize),
    };
    let register = |at: usize| operands.get(at)?.as_reg().copied();
    let part = |at: usize| Some((register(at)?, index(at + 1)));
    let parts = match function[id].opcode {
        Opcode::IMPLICIT_DEF => SmallVec::new(),
        Opcode::COPY | Opcode::COPY_TO_REGCLASS => smallvec![(register(1)?, None)],
        Opcode::EXTRACT_SUBREG => {
            let (mut source, index) = part(1)?;
            source.sub = index;
            smallvec![(source, None)]
        }
        Opcode::SUBREG_TO_REG => smallvec![part(2)?],
        Opcode::INSERT_SUBREG => smallvec![(register(1)?, None), part(2)?],
        Opcode::REG_SEQUENCE => (1..operands.len()).step_by(2).map(part).collect::<Option<_>>()?,
        _ => return None,
    };
    Some((register(0)?, parts))
}

/// Whether any of these is a physical register that can change.
fn varies(function: &Function, def: &RegOperand, parts: &[Part]) -> bool {
    let mut all = parts.iter().map(|(source, _)| source).chain([def]);
    all.any(|operand| operand.reg.phys().is_some_and(|reg| !function.machine().is_constant(reg)))
}

/// What a copy puts in `count` cells. Between registers of different shapes, the first cell stands
/// for all. Both functions have such a copy, so they agree.
pub(super) fn adapt<T: Copy>(source: &[T], count: usize) -> SmallVec<[T; 8]> {
    match source {
        [first, ..] if source.len() != count => SmallVec::from_elem(*first, count),
        _ => SmallVec::from_slice(source),
    }
}
