//! How fields lie in a table's bytes. Numbers are LEB128, and jumps take four bytes.

use dagmir_mir::machine::{Feature, Machine, Opcode, PhysReg, RegClass, SubRegIndex, TargetFlags};
use dagmir_mir::{InstrFlags, Reg, Type};

use super::Header;
use super::op::{Argument, Jump, NativeId, Place, Record};
use crate::kind::TypeSet;

pub(super) type Corruption = &'static str;

pub(super) struct Reader<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) offset: usize,
    pub(super) machine: &'static Machine,
}

pub(super) trait Field: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(from: &mut Reader<'_>) -> Result<Self, Corruption>;
    fn show(&self, header: &Header) -> String;
}

impl Field for u8 {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn read(from: &mut Reader<'_>) -> Result<u8, Corruption> {
        let byte = *from.bytes.get(from.offset).ok_or("the table ends too early")?;
        from.offset += 1;
        Ok(byte)
    }

    fn show(&self, _: &Header) -> String {
        self.to_string()
    }
}

impl Field for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn read(from: &mut Reader<'_>) -> Result<u64, Corruption> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = u8::read(from)?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("a number is too long")
    }

    fn show(&self, _: &Header) -> String {
        self.to_string()
    }
}

/// Fields that are stored as one number.
macro_rules! numbers {
    ($($ty:ty, $what:literal: |$own:ident| $number:expr, |$n:ident, $m:pat_param| $read:expr, |$h:pat_param| $show:expr;)*) => {$(
        impl Field for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                let $own = *self;
                ($number as u64).write(out);
            }

            fn read(from: &mut Reader<'_>) -> Result<Self, Corruption> {
                let ($n, $m) = (u64::read(from)?, from.machine);
                $read.ok_or(concat!($what, " is out of range"))
            }

            fn show(&self, $h: &Header) -> String {
                let $own = *self;
                $show.to_string()
            }
        }
    )*};
}

fn id<T>(number: u64, machine: &Machine, at: fn(&Machine, usize) -> Option<T>) -> Option<T> {
    at(machine, number.try_into().ok()?)
}

numbers! {
    u32, "a number": |own| own, |n, _| u32::try_from(n).ok(), |_| own;
    bool, "a truth value": |own| own, |n, _| (n < 2).then_some(n == 1), |_| own;
    i64, "a number": |own| (own << 1 ^ own >> 63),
        |n, _| Some((n >> 1) as i64 ^ -((n & 1) as i64)), |_| own;
    Record, "an instruction's number": |own| own.0,
        |n, _| (n < Record::LOCALS.0.into()).then_some(Record(n as u8)), |_| format!("i{}", own.0);
    NativeId, "a function": |own| own.0,
        |n, _| u32::try_from(n).ok().map(NativeId), |h| h.natives[own.0 as usize].name;
    Type, "a type": |own| own.index(),
        |n, m| id(n, m, |_, index| Type::LISTED.get(index).copied()), |_| own;
    Opcode, "an opcode": |own| own.index(),
        |n, m| id(n, m, Machine::opcode_at), |h| h.machine.opcode_name(own);
    Feature, "a feature": |own| own.index(),
        |n, m| id(n, m, Machine::feature_at), |h| h.machine.feature_name(own);
    RegClass, "a class": |own| own.index(),
        |n, m| id(n, m, Machine::class_at), |h| h.machine.class_name(own);
    SubRegIndex, "a sub-register index": |own| own.index(),
        |n, m| id(n, m, Machine::sub_reg_index_at),
        |h| h.machine.sub_reg_index_name(own);
    PhysReg, "a register": |own| own.index(),
        |n, m| id(n, m, Machine::register_at), |h| format!("${}", h.machine.register_name(own));
    Reg, "a register": |own| own.phys().map_or(0, PhysReg::index),
        |n, m| (n == 0).then_some(Reg::NONE).or(id(n, m, Machine::register_at).map(Reg::from)),
        |h| own.phys().map_or("$noreg".into(), |reg| reg.show(h));
    TargetFlags, "a target flag": |own| own.0,
        |n, m| u16::try_from(n).ok().map(TargetFlags).filter(|&all| m.target_flags_are_known(all)),
        |h| h.machine.target_flag_names(own).collect::<Vec<_>>().join("|");
    InstrFlags, "a flag": |own| own.bits(),
        |n, _| u32::try_from(n).ok().and_then(InstrFlags::from_bits),
        |_| own.words().collect::<Vec<_>>().join("|");
}

impl Field for Place {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.node.0 << 4 | self.operand);
    }

    fn read(from: &mut Reader<'_>) -> Result<Place, Corruption> {
        u8::read(from).map(|byte| Place { node: Record(byte >> 4), operand: byte & 15 })
    }

    fn show(&self, _: &Header) -> String {
        match self.node {
            Record::LOCALS => format!("local{}", self.operand),
            Record(node) => format!("i{node}.{}", self.operand),
        }
    }
}

impl Field for Jump {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.0.to_le_bytes());
    }

    fn read(from: &mut Reader<'_>) -> Result<Jump, Corruption> {
        let bytes = [u8::read(from)?, u8::read(from)?, u8::read(from)?, u8::read(from)?];
        Ok(Jump(u32::from_le_bytes(bytes)))
    }

    fn show(&self, _: &Header) -> String {
        format!("-> {}", self.0)
    }
}

impl Field for Argument {
    fn write(&self, out: &mut Vec<u8>) {
        match *self {
            Argument::At(place) => (false, place).write(out),
            Argument::Int(value) => (true, value).write(out),
        }
    }

    fn read(from: &mut Reader<'_>) -> Result<Argument, Corruption> {
        match bool::read(from)? {
            false => Place::read(from).map(Argument::At),
            true => i64::read(from).map(Argument::Int),
        }
    }

    fn show(&self, header: &Header) -> String {
        match self {
            Argument::At(place) => place.show(header),
            Argument::Int(value) => value.to_string(),
        }
    }
}

impl<A: Field, B: Field> Field for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Corruption> {
        Ok((A::read(from)?, B::read(from)?))
    }

    fn show(&self, header: &Header) -> String {
        format!("{} {}", self.0.show(header), self.1.show(header))
    }
}

impl<T: Field> Field for Box<[T]> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u64).write(out);
        self.iter().for_each(|element| element.write(out));
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Corruption> {
        (0..u64::read(from)?).map(|_| T::read(from)).collect()
    }

    fn show(&self, header: &Header) -> String {
        let elements: Vec<String> = self.iter().map(|element| element.show(header)).collect();
        format!("({})", elements.join(", "))
    }
}

impl Field for Box<str> {
    fn write(&self, out: &mut Vec<u8>) {
        Box::<[u8]>::from(self.as_bytes()).write(out);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Corruption> {
        let bytes = Box::<[u8]>::read(from)?;
        str::from_utf8(&bytes).map(Box::from).map_err(|_| "a name is not UTF-8")
    }

    fn show(&self, _: &Header) -> String {
        format!("{self:?}")
    }
}

impl Field for TypeSet {
    fn write(&self, out: &mut Vec<u8>) {
        self.iter().collect::<Box<[Type]>>().write(out);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Corruption> {
        Ok(Box::<[Type]>::read(from)?.into_iter().collect())
    }

    fn show(&self, _: &Header) -> String {
        self.to_string()
    }
}

impl Field for Box<TypeSet> {
    fn write(&self, out: &mut Vec<u8>) {
        TypeSet::write(self, out);
    }

    fn read(from: &mut Reader<'_>) -> Result<Self, Corruption> {
        TypeSet::read(from).map(Box::new)
    }

    fn show(&self, _: &Header) -> String {
        self.to_string()
    }
}
