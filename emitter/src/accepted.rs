//! What an instruction can encode in an operand's place.

use dagmir_dag as dag;
use dagmir_mir::Operand;
use dagmir_mir::machine::{Machine, Numbers, PhysReg, TargetFlags};

/// What an operand can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Accepted {
    /// Any address, or a number from the first to the second, both included.
    Between(i64, i64),
    /// Any address, or one of these numbers. The commonest should come first.
    OneOf(&'static [i64]),
    /// No number: it is the destination of a branch.
    Block,
    /// One of these numbers, or of these addresses.
    Immediate(Numbers, Addresses),
    /// A register of its slot's class.
    Register(Registers),
}

/// The addresses that can stand for a number. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Addresses {
    /// None at all.
    None,
    /// A symbol, constant or jump table with target flags, which say what part of it is meant.
    Flagged,
    /// Any of those.
    Symbols,
    /// A block too.
    All,
}

/// What else there is to say of a register operand. Start from [`Registers::PLAIN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// Whether it can be `$noreg`.
    pub is_optional: bool,
    /// Whether a stack object can stand for it.
    pub can_be_base: bool,
    /// Members of the class that cannot stand here.
    pub barred: &'static [PhysReg],
    /// A register that can stand here only if the operand so many places on is `$noreg`.
    pub lone: Option<(PhysReg, u8)>,
}

impl Registers {
    /// Any member of the class, and nothing else.
    pub const PLAIN: Registers =
        Registers { is_optional: false, can_be_base: false, barred: &[], lone: None };
}

impl Accepted {
    /// The bounds of its numbers, and whether it takes all between them.
    pub(crate) fn bounds(&self) -> ((i64, i64), bool) {
        match *self {
            Accepted::Between(least, greatest) => ((least, greatest), true),
            Accepted::OneOf(all @ &[first, ..]) => {
                (all.iter().fold((first, first), |(a, b), &it| (a.min(it), b.max(it))), false)
            }
            Accepted::Immediate(numbers, _) => (numbers.bounds(), numbers.is_dense()),
            _ => (Numbers::NONE.bounds(), true),
        }
    }

    /// Whether this number can stand here.
    pub fn takes(&self, number: i64) -> bool {
        match *self {
            Accepted::Between(least, greatest) => (least..=greatest).contains(&number),
            Accepted::OneOf(numbers) => numbers.contains(&number),
            Accepted::Immediate(numbers, _) => numbers.contains(number),
            Accepted::Block | Accepted::Register(_) => false,
        }
    }

    pub(crate) fn addresses(&self) -> Addresses {
        match *self {
            Accepted::Immediate(_, addresses) => addresses,
            Accepted::Register(_) => Addresses::None,
            _ => Addresses::All,
        }
    }

    /// Whether the first of these operands, a leaf, can stand here. Its class is not looked at.
    pub(crate) fn takes_leaf(&self, operands: &[dag::Operand]) -> bool {
        let leaf = &operands[0];
        match (self, leaf.as_reg()) {
            (Accepted::Register(own), Some(reg)) => {
                reg.phys().map_or(own.is_optional || !reg.is_none(), |reg| {
                    let is_alone =
                        |(lone, distance)| reg != lone || is_no_register(operands, distance);
                    !own.barred.contains(&reg) && own.lone.is_none_or(is_alone)
                })
            }
            (Accepted::Register(own), None) => {
                own.can_be_base
                    && matches!(
                        leaf,
                        dag::Operand::Leaf(Operand::Stack(_) | Operand::Pool { .. })
                            | dag::Operand::Constant { .. }
                    )
            }
            // That is up to the slot, which may take a register as well.
            (_, Some(_)) => true,
            _ => match (leaf.as_integer(), needed_for(leaf)) {
                (Some(number), _) => self.takes(number),
                (_, Some(needed)) => needed <= self.addresses(),
                _ => matches!(self, Accepted::Between(..) | Accepted::OneOf(_)),
            },
        }
    }

    /// What an operand should be instead of `found`.
    #[cold]
    pub(crate) fn expected(
        &self,
        found: &dag::Operand,
        position: usize,
        machine: &Machine,
    ) -> String {
        let (numbers, addresses) = match *self {
            Accepted::Block => return "a block".into(),
            Accepted::Register(own) => {
                let Some(reg) = found.as_reg().and_then(|reg| reg.phys()) else {
                    let or = if own.can_be_base {
                        ", a register or a stack object"
                    } else {
                        " or a register"
                    };
                    return format!("a value{or}");
                };
                let name = machine.register_name(reg);
                return match own.lone.filter(|&(lone, _)| lone == reg) {
                    Some((_, distance)) => {
                        let other = position + usize::from(distance);
                        format!(
                            "another register than `${name}`, unless operand {other} is `$noreg`"
                        )
                    }
                    None => format!("another register than `${name}`"),
                };
            }
            Accepted::OneOf(numbers) => return format!("one of {numbers:?}"),
            Accepted::Between(least, greatest) => {
                (Numbers::between(least, greatest), Addresses::All)
            }
            Accepted::Immediate(numbers, addresses) => (numbers, addresses),
        };
        match addresses {
            _ if numbers == Numbers::NONE => "a symbol".into(),
            _ if found.as_integer().is_some() => numbers.to_string(),
            Addresses::None => format!("a number: {numbers}"),
            Addresses::Flagged => format!("a symbol with target flags, or a number: {numbers}"),
            _ => format!("a symbol, or a number: {numbers}"),
        }
    }
}

/// Whether the operand at this distance from the first is `$noreg`.
#[inline(always)]
pub(crate) fn is_no_register(operands: &[dag::Operand], distance: u8) -> bool {
    let operand = operands.get(usize::from(distance));
    matches!(operand, Some(dag::Operand::Leaf(Operand::Reg(it))) if it.reg.is_none())
}

/// The least that an operand must take for this leaf to stand there, if it is an address.
#[inline(always)]
pub(crate) fn needed_for(leaf: &dag::Operand) -> Option<Addresses> {
    use Operand::{Address, Block, JumpTable, Pool};
    match *leaf {
        dag::Operand::Leaf(Block(..)) => Some(Addresses::All),
        dag::Operand::Leaf(Address { flags, .. } | JumpTable(_, flags) | Pool { flags, .. })
        | dag::Operand::Constant { flags, .. } => {
            Some(if flags == TargetFlags(0) { Addresses::Symbols } else { Addresses::Flagged })
        }
        _ => None,
    }
}
