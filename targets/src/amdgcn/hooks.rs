//! AMDGPU's part in emission.
//!
//! A vector instruction reads scalar registers and literals over one narrow bus. Selection does not
//! count them, so those that do not fit are moved to vector registers here.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use dagmir_dag::ErrorKind;
use dagmir_emitter::{Emitted, Hooks};
use dagmir_mir::Operand::{Imm, SubRegIndex};
use dagmir_mir::machine::{Descriptor, Opcode, RegClass};
use dagmir_mir::{BlockId, Function, Instr, InstrId, Operand, Position, Reg, RegFlags, RegOperand};

use super::inline::is_inline;
use super::*;

pub(super) struct Emission;

impl Hooks for Emission {
    fn adjust(&self, Emitted { function, instr, .. }: Emitted<'_>) -> Result<(), ErrorKind> {
        let descriptor = function.descriptor(instr);
        let mut site = Site { function, instr, descriptor };
        match site.sources() {
            [None, ..] => site.align_image_address(),
            sources => site.legalise(sources)?,
        }
        Ok(())
    }

    fn move_source(&self, function: &Function, instr: InstrId) -> Option<RegOperand> {
        let source = function.operands(instr).get(1).and_then(Operand::as_reg);
        source.copied().filter(|_| function[instr].opcode == WWM_COPY)
    }

    fn append_no_op(&self, function: &mut Function, block: BlockId) -> Option<InstrId> {
        Some(function.append(block, Instr::new(S_NOP), &[Imm(0)]))
    }
}

/// The positions of `src0`, `src1` and `src2`.
type Sources = [Option<usize>; 3];

/// The bits of a source's modifiers that choose the halves of a packed value.
const HALF_SELECTORS: i64 = 0b1100;

/// The instruction that is being adjusted.
struct Site<'a> {
    function: &'a mut Function,
    instr: InstrId,
    descriptor: Descriptor<'static>,
}

#[allow(non_upper_case_globals)]
impl Site<'_> {
    /// Going by the operands' names for every instruction is slow.
    fn sources(&self) -> Sources {
        /// By opcode, a byte for each source that is one more than its position, and then a 1.
        static KNOWN: [AtomicU32; 1 << 16] = [const { AtomicU32::new(0) }; 1 << 16];
        let known = &KNOWN[self.function[self.instr].opcode.index()];
        if known.load(Relaxed) == 0 {
            let [a, b, c] = self.find_sources().map(|at| at.map_or(0, |at| at as u8 + 1));
            known.store(u32::from_le_bytes([a, b, c, 1]), Relaxed);
        }
        let [a, b, c, _] = known.load(Relaxed).to_le_bytes();
        [a, b, c].map(|byte| usize::from(byte).checked_sub(1))
    }

    fn find_sources(&self) -> Sources {
        let mut sources = [None; 3];
        for position in self.descriptor.def_count()..self.descriptor.operands().len() {
            if self.descriptor.operands()[position].has_class()
                && let Some(&[b's', b'r', b'c', digit @ b'0'..=b'2']) =
                    self.descriptor.operand_name(position).map(str::as_bytes)
            {
                sources[usize::from(digit - b'0')] = Some(position);
            }
        }
        sources
    }

    fn legalise(&mut self, sources: Sources) -> Result<(), ErrorKind> {
        let opcode = self.function[self.instr].opcode;
        if let V_PERMLANE16_B32_e64
        | V_PERMLANEX16_B32_e64
        | V_PERMLANE_BCAST_B32_e64
        | V_PERMLANE_UP_B32_e64
        | V_PERMLANE_DOWN_B32_e64
        | V_PERMLANE_XOR_B32_e64
        | V_PERMLANE_IDX_GEN_B32_e64 = opcode
        {
            sources.into_iter().skip(1).flatten().for_each(|selector| self.make_scalar(selector));
        }
        self.share_bus(sources)?;
        match (opcode, sources) {
            // The accumulator is also the result.
            (V_FMAC_F32_e64 | V_FMAC_F16_e64, [.., Some(sum)]) if self.is_on_bus(sum) => {
                self.make_vector(sum)?;
            }
            // A scalar register supplies only its low half to these.
            (V_PK_ADD_F32 | V_PK_MUL_F32 | V_PK_FMA_F32 | V_PK_MOV_B32, _)
                if self.function.subtarget().has(feature::GFX12_INSTS) =>
            {
                for source in sources.into_iter().flatten() {
                    let modifiers = self.operand(source - 1).as_imm().unwrap_or(0);
                    if self.scalar(source).is_some() && modifiers & HALF_SELECTORS != 0 {
                        self.make_vector(source)?;
                    }
                }
            }
            (_, [.., Some(_)]) => self.share_bus_between_scales()?,
            _ => {}
        }
        Ok(())
    }

    /// Gives out the places on the bus from left to right, after one to the register that has the
    /// best claim.
    fn share_bus(&mut self, sources: Sources) -> Result<(), ErrorKind> {
        let (function, operands) = (&*self.function, self.function.operands(self.instr));
        let (mut scalars, mut literals) = ([None; 3], [false; 3]);
        for (at, source) in sources.into_iter().enumerate() {
            match source.map(|source| (source, &operands[source])) {
                Some((_, Operand::Reg(read))) => scalars[at] = scalar(function, read.reg),
                Some((source, _)) => literals[at] = self.is_literal(source),
                None => {}
            }
        }
        if scalars == [None; 3] && literals == [false; 3] {
            return Ok(());
        }
        let subtarget = function.subtarget();
        let is_wide_shift = matches!(
            self.function[self.instr].opcode,
            V_LSHLREV_B64_e64 | V_LSHRREV_B64_e64 | V_ASHRREV_I64_e64
        );
        let mut places = if subtarget.has(feature::GFX10_INSTS) && !is_wide_shift { 2 } else { 1 };
        let mut may_take_literal = subtarget.has(feature::VOP3_LITERAL);
        let mut seated = [self.best_claim(sources, scalars), None];
        places -= i32::from(seated[0].is_some());

        for at in 0..sources.len() {
            let (Some(source), scalar) = (sources[at], scalars[at]) else { break };
            let has_place = match scalar {
                Some(_) if seated.contains(&scalar) => continue,
                Some(_) if places > 0 => {
                    seated = [scalar, seated[0]];
                    true
                }
                Some(_) => false,
                None if literals[at] => std::mem::take(&mut may_take_literal) && places > 0,
                None => continue,
            };
            // As in LLVM, a literal uses up a place even when it is moved.
            places -= 1;
            if !has_place {
                self.make_vector(source)?;
            }
        }
        Ok(())
    }

    /// A scalar register that the instruction cannot do without, or else one that it reads twice.
    fn best_claim(&self, sources: Sources, scalars: [Option<Reg>; 3]) -> Option<Reg> {
        let rest = &self.function.operands(self.instr)[self.descriptor.operands().len()..];
        let implicit = rest.iter().filter_map(Operand::as_reg).find(|read| {
            !read.is_def() && matches!(read.reg.phys(), Some(VCC | VCC_LO | VCC_HI | M0 | FLAT_SCR))
        });
        let required = || {
            let wants_scalar = |&source: &usize| {
                self.slot_class(source).is_some_and(|of| self.is_scalar_class(of))
            };
            let mut scalar_slots = sources.into_iter().flatten().filter(wants_scalar);
            scalar_slots.find_map(|source| self.operand(source).as_reg().map(|read| read.reg))
        };
        let [a, b, c] = scalars;
        let repeated = a.filter(|_| a == b || a == c).or(b.filter(|_| b == c));
        implicit.map(|read| read.reg).or_else(required).or(repeated)
    }

    /// The scales of a matrix product are loaded by an instruction of their own.
    fn share_bus_between_scales(&mut self) -> Result<(), ErrorKind> {
        if self.function.subtarget().has(feature::GFX950_INSTS)
            && let Some(first) = self.descriptor.operand_named("scale_src0")
            && self.descriptor.has_tag("mai")
            && self.is_on_bus(first)
            && self.is_on_bus(first + 1)
        {
            self.make_vector(first + 1)?;
        }
        Ok(())
    }

    /// Where registers go in aligned pairs, an address of one word must be the low half of one.
    fn align_image_address(&mut self) {
        if !self.function.subtarget().has(feature::VGPR_ALIGN2) {
            return;
        }
        let machine = self.function.machine();
        let Some(position) = self.descriptor.operand_named("vaddr") else { return };
        let is_word = self.slot_class(position).is_some_and(|of| machine.class_bits(of) <= 32);
        let Some(&address) = self.operand(position).as_reg().filter(|_| is_word) else { return };

        let high = self.define_before(Opcode::IMPLICIT_DEF, class::VGPR_32, &[]);
        let parts = [
            Operand::read(address.reg),
            SubRegIndex(sub_reg::SUB0),
            Operand::read(high),
            SubRegIndex(sub_reg::SUB1),
        ];
        let pair = self.define_before(Opcode::REG_SEQUENCE, class::VREG_64_ALIGN2, &parts);
        let mut low = RegOperand::new(pair, address.flags);
        low.sub = Some(sub_reg::SUB0);
        let mut operands = self.function.operands(self.instr).to_vec();
        operands[position] = Operand::Reg(low);
        operands.push(Operand::reg(pair, RegFlags::IMPLICIT));
        self.function.set_operands(self.instr, &operands);
    }

    /// Takes a vector register's value from its first lane.
    fn make_scalar(&mut self, position: usize) {
        let operand = self.operand(position);
        if operand.as_reg().is_some() && self.scalar(position).is_none() {
            let reg = self.define_before(V_READFIRSTLANE_B32, class::SREG_32_XM0, &[operand]);
            self.replace(position, reg);
        }
    }

    fn make_vector(&mut self, position: usize) -> Result<(), ErrorKind> {
        let (machine, operand) = (self.function.machine(), self.operand(position));
        let is_aligned = self.function.subtarget().has(feature::VGPR_ALIGN2);
        let slot_class = self.slot_class(position);
        let (vector, mover) = match slot_class.map(|of| machine.class_bits(of)) {
            Some(16) => (class::VGPR_16, V_MOV_B16_t16_e64),
            Some(32) => (class::VGPR_32, V_MOV_B32_e32),
            Some(64) if is_aligned => (class::VREG_64_ALIGN2, V_MOV_B64_PSEUDO),
            Some(64) => (class::VREG_64, V_MOV_B64_PSEUDO),
            _ => {
                return Err(ErrorKind::Invalid(
                    "a source this wide is a vector register or an inline constant".into(),
                ));
            }
        };
        let Some(class) = slot_class.and_then(|of| machine.meet(of, vector)) else {
            let name = self.descriptor.operand_name(position).unwrap_or("a source");
            return Err(ErrorKind::Invalid(format!(
                "`{name}` has no place on the scalar bus, and cannot be a vector register"
            )));
        };
        let reg = match (operand, mover) {
            (Operand::Reg(read), _) => {
                let source = Operand::reg(read.reg, read.flags);
                self.define_before(Opcode::COPY, class, &[source])
            }
            (_, V_MOV_B16_t16_e64) => self.define_before(mover, class, &[Imm(0), operand, Imm(0)]),
            _ => self.define_before(mover, class, &[operand]),
        };
        self.replace(position, reg);
        Ok(())
    }

    /// Inserts an instruction that defines a new register.
    fn define_before(&mut self, opcode: Opcode, class: RegClass, uses: &[Operand]) -> Reg {
        let reg = self.function.vregs.create(class);
        let implicit = self.function.machine().descriptor(opcode).implicit_uses();
        let mut operands = Vec::with_capacity(1 + uses.len() + implicit.len());
        operands.push(Operand::def(reg));
        operands.extend(uses);
        operands.extend(implicit.iter().map(|&reg| Operand::reg(reg, RegFlags::IMPLICIT)));
        let instr = Instr::at(opcode, self.function[self.instr].debug_location);
        self.function.insert(Position::Before(self.instr), instr, &operands);
        reg.into()
    }

    fn replace(&mut self, position: usize, reg: Reg) {
        let mut read = RegOperand::new(reg, RegFlags::empty());
        read.set_tied_def(self.descriptor.operands()[position].tied_to());
        self.function.operands_mut(self.instr)[position] = Operand::Reg(read);
    }

    fn operand(&self, position: usize) -> Operand {
        self.function.operands(self.instr)[position]
    }

    #[inline]
    fn slot_class(&self, position: usize) -> Option<RegClass> {
        self.function.subtarget().slot_class(self.descriptor.operands()[position])
    }

    fn is_scalar_class(&self, class: RegClass) -> bool {
        !self.function.machine().is_divergent_class(class)
    }

    /// The operand's register, if it is a scalar one.
    fn scalar(&self, position: usize) -> Option<Reg> {
        scalar(self.function, self.operand(position).as_reg()?.reg)
    }

    fn is_literal(&self, position: usize) -> bool {
        match self.operand(position) {
            Operand::Reg(_) => false,
            Imm(value) => {
                !is_inline(self.function.subtarget(), self.descriptor.operand_tag(position), value)
            }
            _ => true,
        }
    }

    fn is_on_bus(&self, position: usize) -> bool {
        self.scalar(position).is_some() || self.is_literal(position)
    }
}

/// `reg`, if it is a scalar register.
#[inline(always)]
fn scalar(function: &Function, reg: Reg) -> Option<Reg> {
    let class = match reg.virt() {
        Some(reg) => function.vregs.class(reg),
        None => function.machine().minimal_class(reg.phys()?, None),
    };
    (!function.machine().is_divergent_class(class?)).then_some(reg)
}
