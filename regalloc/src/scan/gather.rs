//! Turns instructions into steps, and looks through the copies that SSA form makes needless.

use dagmir_mir::machine::{Opcode, OpcodeFlags, PhysReg, RegMaskId, SubRegIndex};
use dagmir_mir::{Function, Instr, InstrFlags, InstrId, Operand, RegFlags, RegOperand, VReg};

use super::code::*;
use super::pregs::{Extent, KindId, NO_PREG, PReg, PRegSet, RegFile, bit, first};
use crate::lower::{WIDEST_LOOKED_THROUGH, accepts, resumptions, sub_reg_index};
use crate::registers::Registers;

/// Moves on an edge are ordered in quadratic time.
const MOST_PHIS: usize = 256;
const UNKNOWN: ValueId = ValueId::MAX;

/// A physical register that a step names.
#[derive(Clone, Copy)]
struct Mention {
    step: usize,
    preg: PReg,
    lanes: u16,
    is_def: bool,
}

#[derive(Default)]
pub(super) struct Buffers {
    /// By virtual register.
    values: Vec<ValueId>,
    mentions: Vec<Mention>,
    masks: Vec<RegMaskId>,
    /// By block, its edge to the one whose PHIs are being read.
    edges: Vec<Option<(Rank, u32)>>,
}

struct Gatherer<'a> {
    function: &'a Function,
    registers: &'a Registers<'a>,
    file: &'a mut RegFile,
    code: &'a mut Code,
    own: &'a mut Buffers,
    time: Time,
    frequency: f32,
    call_writes: PRegSet,
    adjusts_stack: bool,
}

/// Returns whether the function has a call frame. Gives up if it has what the scan does not know.
pub(super) fn gather(
    function: &mut Function,
    registers: &Registers<'_>,
    file: &mut RegFile,
    code: &mut Code,
    own: &mut Buffers,
) -> Option<bool> {
    own.values.clear();
    own.values.resize(function.vregs.len(), UNKNOWN);
    own.masks.clear();
    let mut zeros = Vec::new();
    let mut gatherer = Gatherer {
        function,
        registers,
        file,
        code,
        own,
        time: 0,
        frequency: 0.0,
        call_writes: 0,
        adjusts_stack: false,
    };
    (0..gatherer.code.blocks.len()).try_for_each(|rank| gatherer.block(rank, &mut zeros))?;
    gatherer.phi_inputs()?;
    let Gatherer { call_writes, adjusts_stack, .. } = gatherer;
    if !own.masks.is_empty() {
        file.expect_calls(registers.machine, &own.masks, call_writes);
    }
    for (id, position, zero) in zeros {
        function.operands_mut(id)[position] = Operand::read(zero);
    }
    Some(adjusts_stack)
}

/// The operands that can read a register such as `$xzr` in place of its copy.
type Zeros = Vec<(InstrId, usize, PhysReg)>;

impl Gatherer<'_> {
    fn block(&mut self, rank: usize, zeros: &mut Zeros) -> Option<()> {
        let (function, Block { id, frequency, is_pad, edges, .. }) =
            (self.function, self.code.blocks[rank]);
        let (start, first_step, first_phi) =
            (self.time, self.code.steps.len(), self.code.phis.len());
        (self.frequency, self.time) = (frequency, start + 1);
        self.own.mentions.clear();
        let (mut has_ended, mut terminator, mut last_call) = (false, None, None);
        let opens_frame = self.registers.machine.call_frame_opcodes().map(|(open, _)| open);
        for (id, instr) in function.walk(id) {
            self.adjusts_stack |= Some(instr.opcode) == opens_frame;
            let (flags, step) =
                (self.registers.machine.descriptor(instr.opcode).flags(), self.code.steps.len());
            if instr.flags.contains(InstrFlags::BUNDLED) {
                return None;
            } else if instr.is_debug() {
                self.debug(id, instr)?;
                continue;
            }
            match instr.opcode.is_standard() {
                true => self.standard(id, instr, zeros)?,
                false => self.step(id, instr, Form::Plain, zeros)?,
            }
            let made = self.code.steps.get(step);
            if made.is_some_and(|step| step.form == Form::Call) {
                if flags.contains(OpcodeFlags::TERMINATOR) && resumptions(function, id).count() > 0
                {
                    return None;
                }
                last_call = Some(step as u32);
            }
            if flags.contains(OpcodeFlags::TERMINATOR) || has_ended {
                // Nothing can be inserted after a terminator.
                if let Some(made) = made {
                    let defines = self.code.ops[made.ops.range()].iter().any(Op::is_def);
                    terminator = Some((!has_ended && !defines).then_some(step as u32)?);
                }
                has_ended = true;
            }
        }
        let (mut fixed, mut is_fed) = (self.follow_physical(first_step), false);
        let mut listed = 0;
        for live_in in &function[id].live_ins {
            match self.file.extent(live_in.reg) {
                Extent::Outside => {}
                Extent::Stacked => return None,
                _ => is_fed = true,
            }
            listed |= self.file.set_of(&[live_in.reg]);
        }
        if fixed & !listed != 0 {
            return None;
        }
        // The unwinder writes a landing pad's live-ins, even if nothing reads them.
        fixed |= if is_pad { listed } else { 0 };
        is_fed |= fixed != 0;
        if is_fed && rank > 0 && !is_pad || self.code.phis.len() - first_phi > MOST_PHIS {
            return None;
        }
        let unwinds = self.code.edges[edges.range()].iter().any(|it| self.code.block(it.to).is_pad);
        let block = &mut self.code.blocks[rank];
        block.invoke = if unwinds { Some(last_call?) } else { None };
        (block.start, block.end, block.terminator, block.fixed) =
            (start, self.time, terminator, fixed);
        block.steps = Slice::new(first_step, self.code.steps.len());
        block.phis = Slice::new(first_phi, self.code.phis.len());
        Some(())
    }

    /// Finds where physical registers and calls are in the way. Returns what is live into the block.
    fn follow_physical(&mut self, first_step: usize) -> PRegSet {
        let (mut mentions, mut live) = (&self.own.mentions[..], 0);
        let steps = &mut self.code.steps[first_step..];
        if mentions.is_empty() && self.own.masks.is_empty() {
            return 0;
        }
        let (mut read, mut next_call) = ([0u16; 64], NEVER);
        for (place, step) in steps.iter_mut().enumerate().rev() {
            if step.form == Form::Call {
                next_call = step.time;
            }
            (step.fixed, step.next_call) = (live, next_call);
            let count =
                mentions.iter().rev().take_while(|it| it.step == first_step + place).count();
            let own;
            (mentions, own) = mentions.split_at(mentions.len() - count);
            for def in own.iter().filter(|it| it.is_def) {
                let lanes = &mut read[usize::from(def.preg & NO_PREG)];
                *lanes &= !def.lanes;
                live &= if *lanes == 0 { !bit(def.preg) } else { !0 };
            }
            for used in own.iter().filter(|it| !it.is_def) {
                read[usize::from(used.preg & NO_PREG)] |= used.lanes;
                live |= bit(used.preg);
            }
        }
        live
    }

    #[inline(always)]
    fn kind(&mut self, reg: VReg) -> Option<KindId> {
        self.file.kind_of(self.registers, self.function.vregs.class(reg)?)
    }

    #[inline(always)]
    fn define(&mut self, reg: VReg, kind: KindId, id: InstrId, origin: Origin) -> Option<ValueId> {
        let (value, own) = (self.code.values.len() as ValueId, &self.file[kind]);
        self.code.values.push(Value {
            kind: own.carrier,
            def_kind: kind,
            bank: own.bank,
            born: self.time,
            frequency: self.frequency,
            ..Value::new(Some(id), origin)
        });
        self.name(reg, value).map(|()| value)
    }

    #[inline(always)]
    fn name(&mut self, reg: VReg, value: ValueId) -> Option<()> {
        (std::mem::replace(&mut self.own.values[reg.index()], value) == UNKNOWN).then_some(())
    }

    /// Nothing if the def has not been met, which it has in SSA form.
    #[inline(always)]
    fn value_of(&self, operand: &RegOperand) -> Option<ValueId> {
        let value = self.own.values[operand.reg.virt()?.index()];
        let value = if operand.flags.contains(RegFlags::UNDEF) { UNDEFINED } else { value };
        (value != UNKNOWN).then_some(value)
    }

    /// An instruction that all targets have.
    fn standard(&mut self, id: InstrId, instr: &Instr, zeros: &mut Zeros) -> Option<()> {
        let (function, operands) = (self.function, self.function.operands_of(instr));
        let def = operands.first().and_then(Operand::as_reg).filter(|def| def.sub.is_none());
        let def = def.filter(|def| def.is_def()).and_then(|def| def.reg.virt());
        let form = match (instr.opcode, def, operands) {
            (Opcode::PHI, Some(def), _) => {
                let kind = self.kind(def)?;
                let value = self.define(def, kind, id, Origin::Phi)?;
                self.code.phis.push(Phi {
                    value,
                    distance: NEVER,
                    preg: NO_PREG,
                    rival: NO_PREG,
                    lead: 0.0,
                });
                self.code.needless.push(id);
                return Some(());
            }
            (Opcode::IMPLICIT_DEF, Some(def), [_]) => return self.replace(id, def, UNDEFINED),
            (Opcode::COPY, Some(def), [_, Operand::Reg(source)]) => match self.view(source, def) {
                Some(value) => return self.replace(id, def, value),
                None => Form::CopyFrom(self.preg_of(source)),
            },
            (Opcode::COPY, None, [Operand::Reg(def), ..]) if def.reg.is_none() => return None,
            (Opcode::COPY, None, [Operand::Reg(def), Operand::Reg(source)])
                if self.preg_of(def) != NO_PREG && source.reg.virt().is_some() =>
            {
                Form::CopyTo(self.preg_of(def))
            }
            (Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG, Some(def), [_, base, part, index]) => {
                let (part, index) = (part.as_reg()?, sub_reg_index(function, index)?);
                let base = match base.as_reg() {
                    Some(base) => Some(self.value_of(base)?),
                    None => None,
                };
                if base.is_none_or(|base| base == UNDEFINED)
                    && let Some(value) = self.widened(part, index, def, base.is_none())
                {
                    return self.replace(id, def, value);
                }
                Form::Insert(index)
            }
            (Opcode::PHI | Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG, ..)
            | (Opcode::COPY_TO_REGCLASS | Opcode::EXTRACT_SUBREG | Opcode::REG_SEQUENCE, ..) => {
                return None;
            }
            _ => Form::Plain,
        };
        self.step(id, instr, form, zeros)
    }

    #[inline(always)]
    fn preg_of(&self, operand: &RegOperand) -> PReg {
        operand.reg.phys().map_or(NO_PREG, |reg| self.file.preg_of(reg))
    }

    fn replace(&mut self, id: InstrId, def: VReg, value: ValueId) -> Option<()> {
        self.code.needless.push(id);
        self.name(def, value)
    }

    /// The value of `source`, if `copy` can simply be another name for it.
    fn view(&mut self, source: &RegOperand, copy: VReg) -> Option<ValueId> {
        let value = self.value_of(source)?;
        if value == UNDEFINED {
            return Some(value);
        }
        let (whole, part) = (self.kind(source.reg.virt()?)?, self.kind(copy)?);
        let is_small = source.sub.is_none() || 8 * self.file[whole].size <= WIDEST_LOOKED_THROUGH;
        (is_small && self.starts_with(whole, source.sub, part)).then_some(value)
    }

    /// The same for a register whose low part it is. If the rest matters, it moves with the value.
    fn widened(
        &mut self,
        part: &RegOperand,
        index: SubRegIndex,
        whole: VReg,
        rest_matters: bool,
    ) -> Option<ValueId> {
        let value = self.value_of(part).filter(|_| part.sub.is_none())?;
        if value == UNDEFINED {
            return Some(value);
        }
        let (whole, part) = (self.kind(whole)?, self.kind(part.reg.virt()?)?);
        let (is_low, own) = (self.starts_with(whole, Some(index), part), &mut self.code[value]);
        if is_low && rest_matters && self.file[own.kind].size < self.file[whole].size {
            (own.origin != Origin::Phi).then(|| own.kind = self.file[whole].carrier)?;
        }
        is_low.then_some(value)
    }

    /// Whether the two have the same registers, and `part` is the low part `index` of `whole` in those.
    #[inline]
    fn starts_with(&self, whole: KindId, index: Option<SubRegIndex>, part: KindId) -> bool {
        let (machine, file) = (self.registers.machine, &*self.file);
        let (whole, part) = (&file[file[whole].carrier], &file[file[part].carrier]);
        let preg = first(whole.pregs);
        whole.pregs == part.pregs
            && match index {
                None => whole.register(preg) == part.register(preg),
                Some(index) => {
                    machine.sub_reg_offset(index) == Some(0)
                        && machine.sub_register(whole.register(preg), index)
                            == Some(part.register(preg))
                }
            }
    }

    #[inline(always)]
    fn step(
        &mut self,
        id: InstrId,
        instr: &Instr,
        mut form: Form,
        zeros: &mut Zeros,
    ) -> Option<()> {
        let operands = self.function.operands_of(instr);
        let (start, mentions, mut writes) = (self.code.ops.len(), self.own.mentions.len(), 0);
        for (position, operand) in operands.iter().enumerate() {
            let operand = match *operand {
                Operand::Reg(ref operand) => operand,
                Operand::RegMask(mask) => {
                    if !self.own.masks.contains(&mask) {
                        self.own.masks.push(mask);
                    }
                    form = Form::Call;
                    continue;
                }
                Operand::CustomRegMask(_) => return None,
                _ => continue,
            };
            let is_base = position == 1 && matches!(form, Form::Insert(_));
            let tie = operand.tied_def().or(is_base.then_some(0));
            let Some(reg) = operand.reg.virt() else {
                if tie.is_some_and(|def| {
                    operands[def].as_reg().is_none_or(|it| it.reg != operand.reg)
                }) {
                    return None;
                }
                if let Some(reg) = operand.reg.phys() {
                    writes |= self.mention(reg, operand.flags)?;
                }
                continue;
            };
            let mut op = Op::new(Role::Read, u16::try_from(position).ok()?, self.kind(reg)?);
            if operand.is_def() {
                let is_early = operand.flags.contains(RegFlags::EARLY_CLOBBER);
                op.role = if is_early { Role::EarlyDef } else { Role::Def };
                op.value = self.define(reg, op.kind, id, Origin::Computed)?;
                operand.sub.is_none().then(|| self.code.ops.push(op))?;
                continue;
            }
            op.value = self.value_of(operand)?;
            let is_cheap = self.code[op.value].origin == Origin::CheapConstant;
            if let Some(def) = tie.filter(|_| operand.sub.is_none()) {
                self.tie(&mut op, &self.code.ops[start..], def)?;
                op.is_remat = is_cheap;
                form = if form == Form::Plain { Form::TwoAddress } else { form };
            } else if tie.is_some() {
                return None;
            } else if let Form::CopyTo(preg) = form {
                let carrier = self.file[op.kind].carrier;
                op.kind = if operand.sub.is_none() { carrier } else { op.kind };
                op.is_remat = is_cheap && self.file[op.kind].has(preg);
            } else if is_cheap && let Some(zero) = self.zero(id, position, operand, op.value) {
                zeros.push((id, position, zero));
                continue;
            }
            op.role = if op.value == UNDEFINED { Role::Undefined } else { op.role };
            self.code[op.value].avoid |= !self.file[op.kind].pregs;
            self.code.ops.push(op);
        }
        let (ops, is_alone) = (&self.code.ops[start..], self.own.mentions.len() == mentions);
        match ops {
            _ if form == Form::Call => self.call_writes |= writes,
            [] if is_alone => return Some(()),
            [def] if is_alone && def.role == Role::Def && def.position == 0 => {
                form = self.note_constant(id, *def).unwrap_or(form);
            }
            _ => {}
        }
        let (ops, time) = (Slice::new(start, self.code.ops.len()), self.time);
        self.code.steps.push(Step {
            instr: id,
            ops,
            form,
            time,
            next_call: NEVER,
            writes,
            fixed: 0,
        });
        self.time += if form == Form::Call { CALL_TIME } else { 1 };
        Some(())
    }

    #[inline]
    fn tie(&self, op: &mut Op, earlier: &[Op], position: usize) -> Option<()> {
        let def = earlier.iter().position(|def| usize::from(def.position) == position)?;
        let (own, theirs) = (&self.file[op.kind], &self.file[earlier[def].kind]);
        let (carrier, preg) = (&self.file[own.carrier], first(theirs.pregs));
        let fits =
            theirs.pregs & !carrier.pregs == 0 && carrier.register(preg) == theirs.register(preg);
        (op.role, op.kind) = (Role::Tied, own.carrier);
        op.tie = u8::try_from(def).ok().filter(|&def| fits && def != UNTIED)?;
        Some(())
    }

    /// Returns the register that it writes.
    #[inline(always)]
    fn mention(&mut self, reg: PhysReg, flags: RegFlags) -> Option<PRegSet> {
        match self.file.extent(reg) {
            Extent::Outside => Some(0),
            Extent::Stacked if flags.contains(RegFlags::DEF | RegFlags::DEAD) => Some(0),
            Extent::Within(..) if flags.contains(RegFlags::UNDEF | RegFlags::KILL) => None,
            Extent::Within(preg, lanes) if !flags.contains(RegFlags::EARLY_CLOBBER) => {
                let (step, is_def) = (self.code.steps.len(), flags.contains(RegFlags::DEF));
                if is_def || !flags.contains(RegFlags::UNDEF) {
                    self.own.mentions.push(Mention { step, preg, lanes, is_def });
                }
                Some(if is_def { bit(preg) } else { 0 })
            }
            _ => None,
        }
    }

    /// The constant register that `value` copies, if the operand can be that itself.
    fn zero(
        &self,
        id: InstrId,
        at: usize,
        operand: &RegOperand,
        value: ValueId,
    ) -> Option<PhysReg> {
        let def = self.code[value].def.filter(|&def| self.function[def].opcode == Opcode::COPY)?;
        let zero = self.function.operands(def)[1].as_reg()?.reg.phys()?;
        (operand.sub.is_none() && accepts(self.function, id, at, zero)).then_some(zero)
    }

    fn note_constant(&mut self, id: InstrId, def: Op) -> Option<Form> {
        let own = &self.file[def.kind];
        if own.pregs != self.file[own.carrier].pregs {
            return None;
        }
        self.registers.hooks.rematerialize(self.function, id)?;
        let is_cheap = self.function.descriptor(id).flags().contains(OpcodeFlags::CHEAP_AS_MOVE);
        self.code[def.value].origin =
            if is_cheap { Origin::CheapConstant } else { Origin::Constant };
        Some(Form::Constant)
    }

    /// It takes no time and keeps nothing alive, and so changes no choice.
    fn debug(&mut self, id: InstrId, instr: &Instr) -> Option<()> {
        let start = self.code.ops.len();
        for (operand, position) in self.function.operands_of(instr).iter().zip(0..) {
            let Some((operand, reg)) = operand.as_reg().and_then(|it| Some((it, it.reg.virt()?)))
            else {
                continue;
            };
            let value = self.value_of(operand).unwrap_or(UNDEFINED);
            let kind = if value == UNDEFINED { 0 } else { self.kind(reg)? };
            self.code.ops.push(Op { value, ..Op::new(Role::Debug, position, kind) });
        }
        if self.code.ops.len() > start {
            let (ops, form, time) =
                (Slice::new(start, self.code.ops.len()), Form::Debug, self.time);
            self.code.steps.push(Step {
                instr: id,
                ops,
                form,
                time,
                next_call: NEVER,
                writes: 0,
                fixed: 0,
            });
        }
        Some(())
    }

    /// Only now are the values known that come round loops.
    fn phi_inputs(&mut self) -> Option<()> {
        if self.code.phis.is_empty() {
            return Some(());
        }
        self.own.edges.clear();
        self.own.edges.resize(self.function.block_count(), None);
        for rank in 0..self.code.blocks.len() as Rank {
            let Block { phis, incoming, .. } = *self.code.block(rank);
            if phis.range().is_empty() {
                continue;
            }
            let Code { blocks, edges, inputs, incoming: all, .. } = &mut *self.code;
            for &edge in &all[incoming.range()] {
                let edge = &mut edges[edge as usize];
                edge.inputs = inputs.len() as u32;
                inputs.resize(inputs.len() + phis.range().len(), UNDEFINED);
                self.own.edges[blocks[edge.from as usize].id.index()] = Some((rank, edge.inputs));
            }
            for (place, phi) in phis.range().enumerate() {
                let Value { def, kind, .. } = self.code[self.code.phis[phi].value];
                for pair in self.function.operands(def?)[1..].chunks_exact(2) {
                    let edge = self.own.edges[pair[1].as_block()?.index()];
                    let Some((_, inputs)) = edge.filter(|edge| edge.0 == rank) else { continue };
                    let input = pair[0].as_reg()?;
                    let value = self.value_of(input)?;
                    if value != UNDEFINED {
                        let whole = self.kind(input.reg.virt()?)?;
                        let is_same = whole == kind && input.sub.is_none();
                        (is_same || self.starts_with(whole, input.sub, kind)).then_some(())?;
                    }
                    self.code.inputs[inputs as usize + place] = value;
                }
            }
        }
        Some(())
    }
}
