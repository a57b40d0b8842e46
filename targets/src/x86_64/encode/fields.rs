//! Sorts an instruction's operands into the fields of its encoding, and checks that they fit.

use dagmir_mc::{Instruction, Refusal};
use dagmir_mir::Operand;
use dagmir_mir::machine::PhysReg;

use super::ENCODINGS;
use super::form::{ADDRESS_32, Form, MOD_RM, PROMOTED_MAP, Role, Scheme};
use crate::x86_64::*;

/// The number of a register that has none of its bits in a prefix.
const LAST_PLAIN: u8 = 7;
/// In an index field, this number means that there is no index.
pub(super) const NO_INDEX: u8 = 4;

/// Registers are their numbers.
pub(super) struct Fields {
    pub(super) form: Form,
    pub(super) reg: u8,
    /// The register in ModRM's last field or in the opcode, or the base of the address.
    pub(super) rm: u8,
    pub(super) index: u8,
    /// The fifth bit of these lies elsewhere than that of a general register.
    pub(super) rm_is_vector: bool,
    pub(super) index_is_vector: bool,
    pub(super) vvvv: u8,
    pub(super) mask: u8,
    pub(super) rounding: Option<u8>,
    pub(super) segment_prefix: Option<u8>,
    pub(super) address: Option<Address>,
    /// The role and the position of each.
    pub(super) immediates: [Option<(Role, usize)>; 2],
    pub(super) register_byte: Option<u8>,
    /// It names `sil` or the like, which without a REX prefix would be `dh`.
    pub(super) needs_rex: bool,
    pub(super) forbids_rex: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) base: Base,
    pub(super) scale_log2: u8,
    pub(super) has_index: bool,
    /// The position of its operand.
    pub(super) displacement: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Base {
    None,
    Register,
    NextInstruction,
}

impl Fields {
    #[inline(always)]
    pub(super) fn new(form: Form) -> Fields {
        Fields {
            form,
            reg: 0,
            rm: 0,
            index: 0,
            rm_is_vector: false,
            index_is_vector: false,
            vvvv: 0,
            mask: 0,
            rounding: None,
            segment_prefix: None,
            address: None,
            immediates: [None; 2],
            register_byte: None,
            needs_rex: false,
            forbids_rex: false,
        }
    }

    /// Takes the operands of one role from `at` on, and gives the position after them.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        role: Role,
        instr: Instruction<'_>,
        mut at: usize,
    ) -> Result<usize, Refusal> {
        let small = || match instr.immediate(at)? {
            value if role.fits(value) => Ok(value as u8),
            _ => Err(Refusal::Misfit(at)),
        };
        match role {
            Role::Tied => {}
            Role::Reg => self.reg = self.number(instr, at)?.0,
            Role::Rm => (self.rm, self.rm_is_vector) = self.number(instr, at)?,
            Role::Vvvv => self.vvvv = self.number(instr, at)?.0,
            // Mask 0 stands for none.
            Role::Mask if register(instr, at)? == Some(K0) => return Err(Refusal::Misfit(at)),
            Role::Mask => self.mask = self.number(instr, at)?.0,
            Role::InOpcode => {
                self.rm = self.number(instr, at)?.0;
                self.form.opcode |= self.rm & LAST_PLAIN;
            }
            Role::InImmediate => self.register_byte = Some(self.number(instr, at)?.0 << 4),
            Role::Imm4 => self.register_byte = Some(self.register_byte.unwrap_or(0) | small()?),
            Role::Memory => {
                self.fill_address(instr, at)?;
                at += 4;
            }
            Role::Segment => self.fill_segment(instr, at)?,
            Role::Source if register(instr, at)? == Some(RSI) => {}
            Role::Destination if register(instr, at)? == Some(RDI) => {}
            Role::Source | Role::Destination => return Err(Refusal::Misfit(at)),
            Role::Condition => self.form.opcode += small()?,
            Role::Rounding => self.rounding = Some(small()?),
            // These two lie in fields that the prefix inverts.
            Role::DefaultFlags => self.vvvv = small()? ^ 15,
            Role::SourceCondition => {
                self.mask = small()? & 7;
                self.vvvv |= (small()? & 8 ^ 8) << 1;
            }
            _ => self.add_immediate(role, at),
        }
        Ok(at + 1)
    }

    #[inline(always)]
    pub(super) fn add_immediate(&mut self, role: Role, at: usize) {
        match &mut self.immediates {
            [free @ None, _] | [_, free] => *free = Some((role, at)),
        }
    }

    /// Takes a shorter encoding of the same operation, if the immediate allows one.
    #[inline(always)]
    pub(super) fn shorten(&mut self, instr: Instruction<'_>) {
        let (Some((role, at)), 0 | PROMOTED_MAP) = (self.immediates[0], self.form.map) else {
            return;
        };
        let value = instr.immediate(at).ok();
        let is_small = value.is_some_and(|value| i8::try_from(value).is_ok());
        let form = &mut self.form;
        let is_accumulator =
            form.shape.scheme == Scheme::Legacy && form.mod_rm >= 0xc0 && self.rm == 0;
        let (operation, width) = (form.mod_rm & 0x38, form.opcode & 1);
        let (opcode, role, has_mod_rm) = match form.opcode {
            0x68 | 0x69 | 0x81 if is_small => (form.opcode | 2, Some(Role::Signed8), true),
            0xc0 | 0xc1 if value == Some(1) => (0xd0 | width, None, true),
            0x80 | 0x81 if is_accumulator => (operation | 4 | width, Some(role), false),
            0xf6 | 0xf7 if is_accumulator => (0xa8 | width, Some(role), false),
            _ => return,
        };
        (form.opcode, self.immediates[0]) = (opcode, role.map(|role| (role, at)));
        if !has_mod_rm {
            form.shape.flags &= !MOD_RM;
        }
    }

    /// A register's number, and whether it is one of the sixteen that only AVX-512 has.
    #[inline(always)]
    fn number(&mut self, instr: Instruction<'_>, at: usize) -> Result<(u8, bool), Refusal> {
        let own = register(instr, at)?.filter(|&own| own != RIP).ok_or(Refusal::Misfit(at))?;
        let number = ENCODINGS.number(own).ok_or(Refusal::Misfit(at))? as u8;
        self.needs_rex |= matches!(own, SPL | BPL | SIL | DIL);
        self.forbids_rex |= matches!(own, AH | CH | DH | BH);
        if number < 16 {
            return Ok((number, false));
        }
        match (self.form.shape.scheme, is_vector(own)) {
            (Scheme::Evex, is_vector) => Ok((number, is_vector)),
            (Scheme::Legacy, false) if self.form.map <= 1 => Ok((number, false)),
            _ => Err(Refusal::Misfit(at)),
        }
    }

    #[inline(always)]
    fn fill_address(&mut self, instr: Instruction<'_>, at: usize) -> Result<(), Refusal> {
        let (base_register, index) = (register(instr, at)?, register(instr, at + 2)?);
        let base = match base_register {
            None => Base::None,
            Some(RIP | EIP) if index.is_some() => return Err(Refusal::Misfit(at + 2)),
            Some(RIP | EIP) => Base::NextInstruction,
            Some(_) => {
                self.rm = self.number(instr, at)?.0;
                Base::Register
            }
        };
        let is_narrow =
            |own| own == EIP || instr.function.machine().class_contains(class::GR32, own);
        if base_register.or(index).is_some_and(is_narrow) {
            self.form.shape.flags |= ADDRESS_32;
        }
        if let Some(index) = index {
            (self.index, self.index_is_vector) = self.number(instr, at + 2)?;
            let is_other_width = is_narrow(index) != self.form.has(ADDRESS_32);
            if (self.index == NO_INDEX || is_other_width) && !is_vector(index) {
                return Err(Refusal::Misfit(at + 2));
            }
        }
        let scale_log2 = match instr.immediate(at + 1)? {
            scale @ (1 | 2 | 4 | 8) => scale.trailing_zeros() as u8,
            _ => return Err(Refusal::Misfit(at + 1)),
        };
        let has_index = index.is_some();
        self.address = Some(Address { base, scale_log2, has_index, displacement: at + 3 });
        self.fill_segment(instr, at + 4)
    }

    #[inline(always)]
    fn fill_segment(&mut self, instr: Instruction<'_>, at: usize) -> Result<(), Refusal> {
        self.segment_prefix = Some(match register(instr, at)? {
            None => return Ok(()),
            Some(ES) => 0x26,
            Some(CS) => 0x2e,
            Some(SS) => 0x36,
            Some(DS) => 0x3e,
            Some(FS) => 0x64,
            Some(GS) => 0x65,
            Some(_) => return Err(Refusal::Misfit(at)),
        });
        Ok(())
    }
}

/// The register at this position, unless that is `$noreg`.
#[inline(always)]
pub(super) fn register(instr: Instruction<'_>, at: usize) -> Result<Option<PhysReg>, Refusal> {
    match instr.operands.get(at) {
        Some(Operand::Reg(it)) if it.reg.virt().is_none() => Ok(it.reg.phys()),
        _ => Err(Refusal::Misfit(at)),
    }
}

fn is_vector(register: PhysReg) -> bool {
    let classes = [class::VR128X, class::VR256X, class::VR512];
    classes.into_iter().any(|class| machine().class_contains(class, register))
}
