//! All that comes after the opcode byte: ModRM, SIB, the displacement and immediates.

use dagmir_mc::RelocationKind::{Direct, Symbolic};
use dagmir_mc::abi::*;
use dagmir_mc::{Buffer, Instruction, Refusal, RelocationKind, address_flags};
use dagmir_mir::Operand;
use dagmir_mir::machine::TargetFlags;

use super::fields::{Address, Base, Fields, NO_INDEX};
use super::form::{MAP_3DNOW, MOD_RM, REX2, Role, SIB, Scheme, WIDE};
use crate::x86_64::flag;

/// In ModRM's last field, this means that a SIB byte follows.
const SIB_FOLLOWS: u8 = 4;
/// As a base with no displacement, this means that there is no base but 32 bits of displacement.
const NO_BASE: u8 = 5;

const PLAIN: TargetFlags = TargetFlags(0);
const PLT: TargetFlags = flag::X86_PLT.value();
const GOT: TargetFlags = flag::X86_GOTPCREL.value();
const FIXED_GOT: TargetFlags = flag::X86_GOTPCREL_NORELAX.value();
const THREAD_GOT: TargetFlags = flag::X86_GOTTPOFF.value();
const IN_THREAD: TargetFlags = flag::X86_TPOFF.value();
const IN_MODULE: TargetFlags = flag::X86_DTPOFF.value();

impl Role {
    fn size(self) -> usize {
        match self {
            Role::Imm16 | Role::Rel16 => 2,
            Role::Imm32 | Role::Signed32 | Role::Rel32 => 4,
            Role::Imm64 => 8,
            _ => 1,
        }
    }

    /// The least and the greatest number that an operand in this role can be.
    #[inline]
    pub(super) fn range(self) -> Option<(i64, i64)> {
        Some(match self {
            Role::Rounding => (0, 3),
            Role::Imm4 | Role::Condition | Role::DefaultFlags | Role::SourceCondition => (0, 15),
            Role::Signed8 => (i8::MIN.into(), i8::MAX.into()),
            Role::Imm8 => (i8::MIN.into(), u8::MAX.into()),
            Role::Imm16 => (i16::MIN.into(), u16::MAX.into()),
            Role::Signed32 => (i32::MIN.into(), i32::MAX.into()),
            Role::Imm32 => (i32::MIN.into(), u32::MAX.into()),
            Role::Imm64 => (i64::MIN, i64::MAX),
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn fits(self, value: i64) -> bool {
        self.range().is_some_and(|(least, greatest)| (least..=greatest).contains(&value))
    }
}

impl Fields {
    #[inline(always)]
    pub(super) fn write_operands(
        &self,
        instr: Instruction<'_>,
        out: &mut Buffer,
    ) -> Result<(), Refusal> {
        let mod_rm = self.form.mod_rm | (self.reg & 7) << 3;
        match self.address {
            Some(address) => self.write_address(mod_rm, address, instr, out)?,
            None if self.form.has(MOD_RM) => out.bytes.push(mod_rm | self.rm & 7),
            None => {}
        }
        let mut write =
            |own: Option<_>| own.map_or(Ok(()), |(role, at)| write_value(role, instr, at, out));
        write(self.immediates[0])?;
        write(self.immediates[1])?;
        if let Some(byte) = self.last_byte() {
            out.bytes.push(byte);
        }
        Ok(())
    }

    #[inline(always)]
    fn last_byte(&self) -> Option<u8> {
        if self.form.map == MAP_3DNOW { Some(self.form.opcode) } else { self.register_byte }
    }

    #[inline(always)]
    fn write_address(
        &self,
        mod_rm: u8,
        address: Address,
        instr: Instruction<'_>,
        out: &mut Buffer,
    ) -> Result<(), Refusal> {
        let Address { base, scale_log2, has_index, displacement: at } = address;
        let displacement = instr.operand(at)?;
        if base == Base::NextInstruction {
            out.bytes.push(mod_rm | NO_BASE);
            let Some(flags) = address_flags(&displacement) else {
                return write_value(Role::Signed32, instr, at, out);
            };
            let size = |at: usize| self.immediates[at].map_or(0, |(role, _)| role.size());
            let to_end = 4 + size(0) + size(1) + usize::from(self.last_byte().is_some());
            let kind = self.relative(flags, displacement).ok_or(Refusal::NoRelocation(at))?;
            out.relocate(kind, instr, at, -(to_end as i64))?;
            out.bytes.extend([0; 4]);
            return Ok(());
        }

        let rm = if base == Base::None { NO_BASE } else { self.rm & 7 };
        let unit_log2 = self.form.shape.displacement_unit.trailing_zeros();
        let whole = displacement.as_imm().filter(|bytes| bytes.trailing_zeros() >= unit_log2);
        let short = whole.and_then(|bytes| i8::try_from(bytes >> unit_log2).ok());
        let mode = match short {
            _ if base == Base::None => 0,
            Some(0) if rm != NO_BASE => 0,
            Some(_) => 0x40,
            None => 0x80,
        };
        if has_index || base == Base::None || rm == SIB_FOLLOWS || self.form.has(SIB) {
            let index = if has_index { self.index & 7 } else { NO_INDEX };
            out.bytes.extend([mode | mod_rm | SIB_FOLLOWS, scale_log2 << 6 | index << 3 | rm]);
        } else {
            out.bytes.push(mode | mod_rm | rm);
        }
        match short {
            Some(short) if mode == 0x40 => out.bytes.push(short.cast_unsigned()),
            Some(_) if base != Base::None => {}
            _ => write_value(Role::Signed32, instr, at, out)?,
        }
        Ok(())
    }

    /// The relocation for a displacement from the next instruction.
    #[inline(always)]
    fn relative(&self, flags: TargetFlags, operand: Operand) -> Option<RelocationKind> {
        let form = &self.form;
        // With these, the linker may rewrite the instruction.
        let is_rewritable = form.shape.scheme == Scheme::Legacy
            && (form.map, self.reg >> 4) == (0, 0)
            && !form.has(REX2)
            && matches!(operand, Operand::Address { offset: 0, .. });
        let is_load = form.opcode == 0x8b && form.has(WIDE);
        let is_call_or_jump = form.opcode == 0xff && matches!(form.mod_rm, 0x10 | 0x20);
        Some(match flags {
            PLAIN => Direct(R_X86_64_PC32),
            PLT => Direct(R_X86_64_PLT32),
            GOT if is_rewritable && is_load => Symbolic(R_X86_64_REX_GOTPCRELX),
            GOT if is_rewritable && is_call_or_jump && !form.has(WIDE) => {
                Symbolic(R_X86_64_GOTPCRELX)
            }
            GOT | FIXED_GOT => Symbolic(R_X86_64_GOTPCREL),
            THREAD_GOT if is_rewritable => Symbolic(R_X86_64_GOTTPOFF),
            _ => return None,
        })
    }
}

/// An immediate, or a displacement that is not from the next instruction.
#[inline]
fn write_value(
    role: Role,
    instr: Instruction<'_>,
    at: usize,
    out: &mut Buffer,
) -> Result<(), Refusal> {
    let (operand, size) = (instr.operand(at)?, role.size());
    let bits = match (operand, address_flags(&operand)) {
        (Operand::Imm(value), _) if role.fits(value) => value.cast_unsigned(),
        (_, Some(flags)) => {
            let is_callee = matches!(operand, Operand::Address { offset: 0, .. });
            let kind = match (role, flags) {
                (Role::Rel32, PLAIN | PLT) if is_callee => Direct(R_X86_64_PLT32),
                (Role::Rel32, PLAIN) => Direct(R_X86_64_PC32),
                (Role::Imm32, PLAIN) => Direct(R_X86_64_32),
                (Role::Signed32, PLAIN) => Direct(R_X86_64_32S),
                (Role::Imm64, PLAIN) => Direct(R_X86_64_64),
                (Role::Imm32 | Role::Signed32, IN_THREAD) => Symbolic(R_X86_64_TPOFF32),
                (Role::Imm32 | Role::Signed32, IN_MODULE) => Symbolic(R_X86_64_DTPOFF32),
                (Role::Imm64, IN_THREAD) => Symbolic(R_X86_64_TPOFF64),
                (Role::Imm64, IN_MODULE) => Symbolic(R_X86_64_DTPOFF64),
                _ => return Err(Refusal::NoRelocation(at)),
            };
            out.relocate(kind, instr, at, if role == Role::Rel32 { -4 } else { 0 })?;
            0
        }
        _ => return Err(Refusal::Misfit(at)),
    };
    dagmir_mc::Word { bits, size: size as u8 }.append_to(&mut out.bytes);
    Ok(())
}
