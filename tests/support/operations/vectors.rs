//! Vectors of odd shapes.

use super::Generator;
use super::values::Domain::*;
use super::values::Lane::{self, *};
use super::values::Ty;

#[rustfmt::skip]
const SHAPES: [(u32, Lane); 12] = [
    (3, Int(7)), (2, Float(32)), (5, Int(1)), (2, Int(65)), (3, Float(16)), (4, Int(32)),
    (1, Int(64)), (3, Float(64)), (7, Int(8)), (3, Int(24)), (16, Int(1)), (1, Float(128)),
];

impl Generator {
    /// Only the first `count` shapes, from a random one on, get the operations that go lane by lane.
    pub(super) fn vectors(&mut self, count: usize) {
        let first = self.random.below(SHAPES.len());
        for at in (0..SHAPES.len()).filter(|_| count > 0) {
            let (lanes, lane) = SHAPES[(first + at) % SHAPES.len()];
            let ty = Ty { lane, lanes: Some(lanes) };
            let integers = [Int(1), Int(33)].map(|lane| ty.of(lane));
            match lane {
                _ if at >= count => {}
                Int(_) => self.integer_operations(ty, &integers),
                Float(_) => self.float_operations(ty, &[ty.of(Float(32))], &integers[1..]),
            }
            self.across_lanes(ty, lanes);
            self.accesses(ty);
        }
    }

    fn across_lanes(&mut self, ty: Ty, lanes: u32) {
        let (lane, any) = (ty.lane, (ty, Any));
        let (scalar, index) = (lane.scalar(), format!("%at = urem i64 %c.at, {lanes}"));
        self.case(&format!("{index}; %r = extractelement $T $a, i64 %at"), &[any], scalar);
        let inserted = format!("{index}; %r = insertelement $T $a, {lane} $b, i64 %at");
        self.case(&inserted, &[any, (scalar, Any)], ty);
        let mask = Ty { lane: Int(32), lanes: Some(1 + self.random.below(6) as u32) };
        let picks = mask.literal(|| self.random.below(2 * lanes as usize).to_string());
        let shuffled = format!("%r = shufflevector $T $a, $T $b, {mask} {picks}");
        self.case(&shuffled, &[any, any], mask.of(lane));

        let whole = Int(lanes * lane.bits()).scalar();
        self.case("%r = bitcast $T $a to $R", &[(ty, Ordinary)], whole);
        self.case("%r = bitcast $T $a to $R", &[(whole, Any)], ty);

        let reductions = match lane {
            Int(_) => "add mul and or xor smin smax umin umax",
            Float(_) => "fadd fmul fmin fmax fminimum fmaximum",
        };
        for name in reductions.split(' ') {
            let start = if matches!(name, "fadd" | "fmul") { "$R $b, " } else { "" };
            let body = format!("%r = call $R @llvm.vector.reduce.{name}({start}$T $a)");
            self.case(&body, &[(ty, Ordinary), (scalar, Ordinary)], scalar);
        }
    }
}
