//! Encodes an instruction by its form. The commonest shapes each have a copy of the code, from which
//! the compiler drops all that they cannot need.

use dagmir_mc::{Buffer, Instruction, Refusal};

use super::fields::Fields;
use super::form::{Form, MAP_3DNOW, Role, Scheme};

#[inline(always)]
pub(super) fn encode(
    form: &Form,
    instr: &Instruction<'_>,
    out: &mut Buffer,
) -> Result<(), Refusal> {
    let (leading, immediate) = match form.shape.roles {
        &[ref leading @ .., last] if last >= Role::Imm8 => (leading, Some(last)),
        all => (all, None),
    };
    macro_rules! legacy {
        ($([$($role:ident),*])*) => {
            match (form.shape.scheme, leading) {
                $((Scheme::Legacy, [$(Role::$role),*]) => {
                    #[inline(never)]
                    fn own(form: &Form, immediate: Option<Role>, instr: &Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
                        let (mut fields, at) = (Fields::new(*form), 0);
                        fields.form.shape.scheme = Scheme::Legacy;
                        $(let at = fields.fill(Role::$role, *instr, at)?;)*
                        if let Some(role) = immediate {
                            fields.add_immediate(role, at);
                        }
                        write(fields, *instr, out)
                    }
                    own(form, immediate, instr, out)
                })*
                _ => encode_any(form, instr, out),
            }
        };
    }
    legacy!([] [InOpcode] [Rm] [Memory] [Reg, Rm] [Rm, Reg] [Tied, Rm] [Reg, Memory] [Memory, Reg] [Tied, Rm, Reg] [Tied, Reg, Rm] [Tied, Reg, Memory])
}

#[inline(never)]
fn encode_any(form: &Form, instr: &Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
    let (mut fields, mut at) = (Fields::new(*form), 0);
    for &role in form.shape.roles {
        at = fields.fill(role, *instr, at)?;
    }
    write(fields, *instr, out)
}

#[inline(always)]
fn write(mut fields: Fields, instr: Instruction<'_>, out: &mut Buffer) -> Result<(), Refusal> {
    fields.shorten(instr);
    let start = out.bytes.len();
    fields.write_prefixes(&mut out.bytes)?;
    if fields.form.map != MAP_3DNOW {
        out.bytes.push(fields.form.opcode);
    }
    fields.write_operands(instr, out)?;
    match out.bytes.len() - start {
        ..=15 => Ok(()),
        _ => Err(Refusal::Invalid("would be longer than the 15 bytes that a processor reads")),
    }
}
