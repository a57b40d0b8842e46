//! A stream of bits, lowest first, that values of any types go into and come out of.
//!
//! Casts, loads, stores and the passing of arguments all cut values into other pieces this way.

use std::collections::VecDeque;

use dagmir_core::Type;

use super::emit::representation;
use super::number::{Emit, Num, Nums, integer, width};
use crate::driver::Lowering;

pub(crate) struct Bits<'l> {
    emit: &'l dyn Emit,
    /// Values that registers hold, each with how many of its low bits count.
    chunks: VecDeque<(Num<'l>, u32)>,
    /// How many bits of the first have been taken.
    taken: u32,
}

impl<'l> Bits<'l> {
    pub(crate) fn new(lowering: &'l Lowering<'_, '_>) -> Bits<'l> {
        Bits { emit: lowering, chunks: VecDeque::new(), taken: 0 }
    }

    pub(crate) fn of(x: Num<'l>) -> Bits<'l> {
        let mut bits = Bits { emit: x.emit, chunks: VecDeque::new(), taken: 0 };
        bits.push(x);
        bits
    }

    pub(crate) fn push(&mut self, x: Num<'l>) {
        self.push_low(x, x.ty.bits().unwrap_or(0));
    }

    fn push_low(&mut self, x: Num<'l>, mut count: u32) {
        if self.emit.is_held(x.ty) {
            return self.chunks.push_back((x, count));
        }
        for part in x.parts() {
            let own = count.min(part.ty.bits().unwrap_or(0));
            self.push_low(part, own);
            count -= own;
        }
    }

    /// The next value. Past the end, there are zeros.
    pub(crate) fn take(&mut self, ty: Type) -> Num<'l> {
        self.take_low(ty, ty.bits().unwrap_or(0))
    }

    /// A value whose bits above `count` mean nothing.
    fn take_low(&mut self, ty: Type, mut count: u32) -> Num<'l> {
        if let Some((whole, _)) =
            self.chunks.pop_front_if(|chunk| (chunk.0.ty, chunk.1, 0) == (ty, count, self.taken))
        {
            return whole;
        }
        if self.emit.is_held(ty) {
            return self.gather(integer(width(ty)), count).bitcast(ty);
        }
        let (_, part, parts) = representation(ty);
        let next = |_| {
            let own = count.min(part.bits().unwrap_or(0));
            count -= own;
            self.take_low(part, own)
        };
        let parts: Nums<'l> = (0..parts).map(next).collect();
        self.emit.join(ty, &parts)
    }

    fn gather(&mut self, ty: Type, count: u32) -> Num<'l> {
        let (mut word, mut filled) = (None, 0);
        while let Some(&(chunk, length)) = self.chunks.front().filter(|_| filled < count) {
            let share = (length - self.taken).min(count - filled);
            let piece = chunk.to_bits() >> i128::from(self.taken);
            let piece = match filled + share < count {
                true if length < chunk.width() => (piece & piece.ones(share)).zext(ty),
                true => piece.zext(ty),
                false => piece.anyext(ty),
            } << i128::from(filled);
            word = Some(word.map_or(piece, |word: Num<'l>| word | piece));
            (filled, self.taken) = (filled + share, self.taken + share);
            if self.taken == length {
                (_, self.taken) = (self.chunks.pop_front(), 0);
            }
        }
        word.unwrap_or_else(|| self.emit.constant(ty, 0))
    }
}
