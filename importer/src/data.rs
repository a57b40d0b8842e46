//! Lays a constant out in memory.

use dagmir_core::{Address, Data, Label, Piece, Type};
use dagmir_mir::machine::Opcode;

use crate::constant::{Const, lanes};
use crate::parser::Parser;
use crate::types::{Shape, Ty};

/// Fewer zeros in a row are kept as bytes.
const MANY_ZEROS: u64 = 256;

/// The sum of at most one address, the negative of another, and a number.
#[derive(Default)]
struct Linear {
    plus: Option<Label>,
    minus: Option<Label>,
    offset: i64,
}

/// Data that is written from its start to its end.
struct Image {
    data: Data,
    /// How much has been written. What lies between that and the next piece is zeros.
    length: u64,
}

impl Image {
    /// Fills in zeros up to `offset`.
    fn reach(&mut self, offset: u64) {
        let (data, gap) = (std::mem::take(&mut self.data), offset - self.length);
        self.data = match gap {
            0 => data,
            ..MANY_ZEROS if self.length > 0 => {
                data.bytes(&[0; MANY_ZEROS as usize][..gap as usize])
            }
            _ => data.zeros(gap),
        };
        self.length = offset;
    }

    fn bytes(&mut self, offset: u64, bytes: &[u8]) {
        if bytes.iter().any(|&byte| byte != 0) {
            self.reach(offset);
            self.data = std::mem::take(&mut self.data).bytes(bytes);
            self.length += bytes.len() as u64;
        }
    }

    fn piece(&mut self, offset: u64, piece: Piece) {
        self.reach(offset);
        self.length += piece.size();
        self.data = std::mem::take(&mut self.data).piece(piece);
    }
}

impl Parser<'_, '_> {
    /// The contents of a variable of this size, unless a linker cannot work them out.
    pub(crate) fn data(&self, ty: Ty, constant: &Const, size: u64) -> Option<Data> {
        let mut image = Image { data: Data::new(), length: 0 };
        self.write(ty, constant, 0, &mut image)?;
        image.reach(size);
        Some(image.data)
    }

    /// The place that an alias stands for.
    pub(crate) fn address(&self, constant: &Const) -> Option<Address> {
        let Linear { plus, minus: None, offset } = self.linear(constant)? else { return None };
        Some(Address { label: plus?, offset })
    }

    fn write(&self, ty: Ty, constant: &Const, offset: u64, image: &mut Image) -> Option<()> {
        match (constant, lanes(ty)) {
            (Const::Int(0) | Const::Undefined, _) => {}
            (Const::Bytes(bytes), _) => image.bytes(offset, bytes),
            (Const::Number(number), _) => image.bytes(offset, number.bytes()?),
            (Const::Members(members), None) if let Some(bytes) = self.table(ty, members) => {
                image.bytes(offset, &bytes)
            }
            (Const::Members(members), None) => {
                for (member, index) in members.iter().zip(0..) {
                    let (ty, within) = self.types.member(ty, index)?;
                    self.write(ty, member, offset + within, image)?;
                }
            }
            (Const::Members(members), Some((lane, _))) => {
                let bits = u64::from(lane.value()?.bits()?);
                if bits % 8 != 0 {
                    image.bytes(offset, &packed(members, bits)?);
                    return Some(());
                }
                (members.iter().zip(0..)).try_for_each(|(member, index)| {
                    self.write(lane, member, offset + index * bits / 8, image)
                })?;
            }
            (Const::Operation(Opcode::G_BITCAST, operand), _) => {
                self.write(Ty::Number(operand[0].0), &operand[0].1, offset, image)?
            }
            _ => match (self.linear(constant)?, ty.value()?.bits()?) {
                (Linear { plus: None, minus: None, offset: number }, bits @ (8 | 16 | 32 | 64)) => {
                    image.bytes(offset, &number.to_le_bytes()[..bits as usize / 8]);
                }
                (Linear { plus: None, minus: None, offset: number }, bits) => {
                    image.bytes(offset, &packed(&[Const::Int(number)], bits.into())?)
                }
                (Linear { plus: Some(label), minus: None, offset: addend }, 64) => {
                    image.piece(offset, Piece::Address(Address { label, offset: addend }));
                }
                (
                    Linear { plus: Some(label), minus: Some(from), offset: addend },
                    bits @ (8 | 16 | 32 | 64),
                ) => {
                    image.piece(
                        offset,
                        Piece::Difference {
                            of: Address { label, offset: addend },
                            from,
                            bytes: (bits / 8) as u8,
                        },
                    );
                }
                _ => return None,
            },
        }
        Some(())
    }

    /// The bytes of an array of plain numbers.
    fn table(&self, ty: Ty, members: &[Const]) -> Option<Vec<u8>> {
        let Shape::Array(Ty::Number(element), _) = self.types.get(ty)?.shape else { return None };
        let size = element.scalar_bits().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))? / 8;
        let mut bytes = Vec::with_capacity(members.len() * size as usize);
        for member in members {
            match member {
                Const::Int(number) => bytes.extend(&number.to_le_bytes()[..size as usize]),
                Const::Number(number) => bytes.extend(number.bytes()?),
                _ => return None,
            }
        }
        Some(bytes)
    }

    fn linear(&self, constant: &Const) -> Option<Linear> {
        let only =
            |a: Option<Label>, b: Option<Label>| (a.is_none() || b.is_none()).then(|| a.or(b));
        let (opcode, operands) = match constant {
            Const::Int(offset) => return Some(Linear { offset: *offset, ..Linear::default() }),
            Const::Block(label) => {
                return Some(Linear { plus: Some(Label::clone(label)), ..Linear::default() });
            }
            Const::Global(id, offset) => {
                let plus = Some(Label::Global(self.scope.globals.name(*id).into()));
                return Some(Linear { plus, minus: None, offset: *offset });
            }
            Const::Operation(opcode, operands) => (*opcode, operands),
            _ => return None,
        };
        let (ty, a): (Type, _) = (operands[0].0, self.linear(&operands[0].1)?);
        let b = match (opcode, operands.get(1).map(|it| self.linear(&it.1))) {
            (Opcode::G_TRUNC, _) => return Some(a),
            (Opcode::G_ZEXT, _) if a.plus.is_none() && a.minus.is_none() && ty.bits()? < 64 => {
                return Some(Linear { offset: a.offset & ((1 << ty.bits()?) - 1), ..a });
            }
            (Opcode::G_ADD, Some(b)) => b?,
            (Opcode::G_SUB, Some(b)) => {
                b.map(|b| Linear { plus: b.minus, minus: b.plus, offset: b.offset.wrapping_neg() })?
            }
            _ => return None,
        };
        Some(Linear {
            plus: only(a.plus, b.plus)?,
            minus: only(a.minus, b.minus)?,
            offset: a.offset.wrapping_add(b.offset),
        })
    }
}

/// Integers of this width, one directly after the other.
fn packed(numbers: &[Const], bits: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; (numbers.len() as u64 * bits).div_ceil(8) as usize];
    for (number, start) in numbers.iter().zip((0..).step_by(bits as usize)) {
        for bit in 0..bits {
            let is_set = match number {
                Const::Int(number) => (number >> bit.min(63)) as u8,
                Const::Number(number) => number.bytes()?[bit as usize / 8] >> (bit % 8),
                Const::Undefined => 0,
                _ => return None,
            };
            bytes[((start + bit) / 8) as usize] |= (is_set & 1) << ((start + bit) % 8);
        }
    }
    Some(bytes)
}
