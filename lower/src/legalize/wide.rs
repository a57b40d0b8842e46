//! Integers of several words.

use dagmir_core::IntPredicate::{self, *};
use dagmir_core::Type;
use dagmir_mir::machine::Opcode as G;

use super::number::{Num, Nums, Operation, width};

/// An extension or a truncation to or from several words.
pub(super) fn resize<'l>(opcode: G, to: Type, x: Num<'l>) -> Num<'l> {
    let mut words = if x.width() > 64 {
        x.parts()
    } else {
        [x.resize(opcode, Type::I64)].into_iter().collect()
    };
    if width(to) <= 64 {
        return words[0].anyext(to);
    }
    let top = words[words.len() - 1];
    words.resize(
        width(to) as usize / 64,
        if opcode == G::G_SEXT { top.sign() } else { top.like(0) },
    );
    x.emit.join(to, &words)
}

/// The operation word by word, unless a formula has to do it. Its operands have one type.
pub(super) fn split<'l>(operation: Operation, operands: &[Num<'l>]) -> Option<Num<'l>> {
    let (a, b, opcode) = (*operands.first()?, *operands.last()?, operation.opcode());
    let (left, right) = (a.parts(), b.parts());
    let pairs = left.iter().copied().zip(right.iter().copied());
    Some(match opcode {
        _ if let Operation::Icmp(predicate) = operation => compare(predicate, &left, &right)?,
        G::G_AND | G::G_OR | G::G_XOR => a.with_parts(pairs.map(|(x, y)| x.binary(opcode, y))),
        G::G_ADD | G::G_SUB => a.with_parts(carried(opcode, pairs)),
        G::G_MUL => a.with_parts(multiply(&left, &right)),
        G::G_SHL | G::G_LSHR | G::G_ASHR => a.with_parts(shift(opcode, left, right[0])),
        G::G_UDIV | G::G_UREM | G::G_SDIV | G::G_SREM => divide(opcode, a, b),
        G::G_BSWAP | G::G_BITREVERSE => {
            a.with_parts(left.iter().rev().map(|word| word.unary(opcode)))
        }
        G::G_CTPOP => {
            left.iter().map(|word| word.unary(opcode)).reduce(|sum, count| sum + count)?.zext(a.ty)
        }
        G::G_CTLZ => count_zeros(opcode, left.iter().copied())?.zext(a.ty),
        G::G_CTTZ => count_zeros(opcode, left.iter().rev().copied())?.zext(a.ty),
        _ => return None,
    })
}

fn compare<'l>(predicate: IntPredicate, left: &[Num<'l>], right: &[Num<'l>]) -> Option<Num<'l>> {
    let pairs = left.iter().copied().zip(right.iter().copied());
    let below_the_top = match predicate {
        Eq | Ne => {
            return Some(
                pairs.map(|(x, y)| x ^ y).reduce(|any, next| any | next)?.is(predicate, 0),
            );
        }
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        unsigned => unsigned,
    };
    pairs.enumerate().fold(None, |lower, (position, (x, y))| {
        let holds = x.is(if position + 1 == left.len() { predicate } else { below_the_top }, y);
        Some(lower.map_or(holds, |lower| x.is(Eq, y).select(lower, holds)))
    })
}

/// A sum or a difference.
fn carried<'l>(opcode: G, pairs: impl Iterator<Item = (Num<'l>, Num<'l>)>) -> Nums<'l> {
    let step = |x: Num<'l>, y: Num<'l>| {
        let result = x.binary(opcode, y);
        let carry = match opcode {
            _ if y.known() == Some(0) => y,
            G::G_ADD if x.known() == Some(0) => x,
            G::G_ADD => result.is(Ult, x).zext(Type::I64),
            _ => x.is(Ult, y).zext(Type::I64),
        };
        (result, carry)
    };
    let mut carry = None;
    let word = |(x, y): (Num<'l>, Num<'l>)| {
        let (partial, first) = step(x, y);
        let (word, second) = step(partial, carry.unwrap_or(x.like(0)));
        carry = Some(first | second);
        word
    };
    pairs.map(word).collect()
}

fn multiply<'l>(left: &[Num<'l>], right: &[Num<'l>]) -> Nums<'l> {
    let mut product: Nums<'l> = left.iter().map(|word| word.like(0)).collect();
    for (position, &factor) in right.iter().enumerate() {
        for (opcode, start) in [(G::G_MUL, position), (G::G_UMULH, position + 1)] {
            let row = left.iter().map(|word| word.binary(opcode, factor));
            let sum = carried(G::G_ADD, product[start..].iter().copied().zip(row));
            product[start..].copy_from_slice(&sum);
        }
    }
    product
}

/// Moves whole words by each bit of the count above 63, and then bits between neighbours.
fn shift<'l>(opcode: G, mut words: Nums<'l>, count: Num<'l>) -> Nums<'l> {
    let (is_left, top) = (opcode == G::G_SHL, words[words.len() - 1]);
    let fill = if opcode == G::G_ASHR { top.sign() } else { top.like(0) };
    // From here on, bits move towards the first word.
    if is_left {
        words.reverse();
    }
    for distance in (0..).map(|power| 1usize << power).take_while({
        let length = words.len();
        move |&it| it < length
    }) {
        let moves = (count & (64 * distance as i128)).is(Ne, 0);
        for position in 0..words.len() {
            words[position] = moves
                .select(words.get(position + distance).copied().unwrap_or(fill), words[position]);
        }
    }
    let within = count & 63;
    for position in 0..words.len() {
        let (word, funnel) = (words[position], |opcode, high: Num<'l>, low| {
            high.emit.apply(Operation::Plain(opcode), high.ty, &[high, low, within])
        });
        words[position] = match words.get(position + 1) {
            Some(&next) if is_left => funnel(G::G_FSHL, word, next),
            Some(&next) => funnel(G::G_FSHR, next, word),
            None => word.binary(opcode, within),
        };
    }
    if is_left {
        words.reverse();
    }
    words
}

/// The words come from the end at which counting stops.
fn count_zeros<'l>(opcode: G, words: impl Iterator<Item = Num<'l>>) -> Option<Num<'l>> {
    words.fold(None, |further, word| {
        let own = word.unary(opcode);
        Some(further.map_or(own, |further: Num<'l>| word.is(Eq, 0).select(further + 64, own)))
    })
}

fn divide<'l>(opcode: G, a: Num<'l>, b: Num<'l>) -> Num<'l> {
    let negated_if = |x: Num<'l>, sign: Num<'l>| (x ^ sign) - sign;
    match (opcode, a.width()) {
        (G::G_UDIV, 128) => a.call("__udivti3", a.ty, &[b]),
        (G::G_UREM, 128) => a.call("__umodti3", a.ty, &[b]),
        (G::G_SDIV, 128) => a.call("__divti3", a.ty, &[b]),
        (G::G_SREM, 128) => a.call("__modti3", a.ty, &[b]),
        (G::G_SDIV, _) => {
            negated_if(a.unary(G::G_ABS).binary(G::G_UDIV, b.unary(G::G_ABS)), (a ^ b).sign())
        }
        (G::G_SREM, _) => {
            negated_if(a.unary(G::G_ABS).binary(G::G_UREM, b.unary(G::G_ABS)), a.sign())
        }
        // Long division. The dividend leaves at the top as the quotient comes in at the bottom.
        (_, bits) => a.emit.repeat(&[a, a.like(0), a.constant(Type::I32, bits.into())], &|state| {
            let (quotient, left) = (state[0], state[2] - 1);
            let rest = (state[1] << 1) | (quotient >> i128::from(bits - 1));
            let fits = rest.is(Uge, b) | state[1].is(Slt, 0);
            let next = [(quotient << 1) | fits.zext(a.ty), fits.select(rest - b, rest), left];
            (next.into_iter().collect(), left.is(Ne, 0))
        })[usize::from(opcode == G::G_UREM)],
    }
}
