//! Vectors of odd shapes, and those that registers hold.

use super::values::Domain::*;
use super::values::Lane::{self, *};
use super::values::Ty;
use super::{Generator, Vectors};

#[rustfmt::skip]
const ODD: [(u32, Lane); 12] = [
    (3, Int(7)), (2, Float(32)), (5, Int(1)), (2, Int(65)), (3, Float(16)), (6, Int(32)),
    (1, Int(64)), (3, Float(64)), (7, Int(8)), (3, Int(24)), (16, Int(1)), (1, Float(128)),
];
const PACKED: [(u32, Lane); 6] =
    [(16, Int(8)), (8, Int(16)), (4, Int(32)), (2, Int(64)), (4, Float(32)), (2, Float(64))];
const SHORT: [(u32, Lane); 6] =
    [(2, Int(8)), (4, Int(8)), (8, Int(8)), (4, Int(16)), (2, Int(32)), (2, Float(32))];

impl Generator {
    /// Only six shapes, from a random one on, get the operations that go lane by lane.
    pub(super) fn vectors(&mut self, which: Vectors) {
        let shapes: &[_] = match which {
            Vectors::None => return,
            Vectors::Odd => &ODD,
            Vectors::Packed => &PACKED,
            Vectors::Short => &SHORT,
        };
        let first = self.random.below(shapes.len());
        for at in 0..shapes.len() {
            let (lanes, lane) = shapes[(first + at) % shapes.len()];
            let ty = Ty { lane, lanes: Some(lanes) };
            let integers = [1, 8, 16, 32, 64].map(|bits| ty.of(Int(bits)));
            let floats = [32, 64].map(|bits| ty.of(Float(bits)));
            match lane {
                _ if at >= 6 => {}
                Int(_) => self.integer_operations(ty, &integers),
                Float(_) => self.float_operations(ty, &floats, &integers[3..]),
            }
            self.across_lanes(ty, lanes);
            self.accesses(ty);
            if ty.fits_register() {
                self.in_registers(ty, lanes);
                self.regular_shuffles(ty, lanes);
                self.conversions(ty, lanes);
            }
        }
    }

    /// The forms that vectors in registers have instructions of their own for.
    fn in_registers(&mut self, ty: Ty, lanes: u32) {
        let (lane, is_float) = (ty.lane, matches!(ty.lane, Float(_)));
        let with_constants: &[_] = match is_float {
            true => &[("fadd", "0.0"), ("fmul", "1.5")],
            false => &[
                ("or", "0"),
                ("xor", "-1"),
                ("shl", "3"),
                ("lshr", "3"),
                ("ashr", "7"),
                ("sdiv", "2"),
                ("sdiv", "64"),
            ],
        };
        for (name, number) in with_constants {
            self.uniform(&format!("%r = {name} $T $a, splat ({lane} {number})"), 1, ty);
        }
        self.with_splats(ty, lanes);
        let compare = if is_float { "fcmp olt" } else { "icmp ult" };
        self.uniform(&format!("%m = {compare} $T $a, $b; %r = select $B %m, $T $c, $T $a"), 3, ty);
        let (mask, mut at) = (Ty { lane: Int(32), lanes: Some(lanes) }, lanes);
        let backwards = mask.literal(|| {
            at -= 1;
            at.to_string()
        });
        let subtract = if is_float { "fsub" } else { "sub" };
        let shuffled = format!("%s = shufflevector $T $a, $T poison, {mask} {backwards}");
        self.uniform(&format!("{shuffled}; %r = {subtract} $T %s, $b"), 2, ty);
        for offset in [0, 3, 16] {
            let body = format!(
                "%m = alloca [32 x i8]; %q = getelementptr i8, ptr %m, i64 {offset}; \
                 store $T $a, ptr %q, align 1; %r = load $T, ptr %q, align 1"
            );
            self.uniform(&body, 1, ty);
        }
        // A loop that goes round twice, with a vector and a mask that it carries.
        let body = format!(
            "br label %before; before: br label %again; \
             again: %x = phi $T [$a, %before], [%r, %again]; \
             %m = phi $B [zeroinitializer, %before], [%n, %again]; \
             %first = phi i1 [true, %before], [false, %again]; \
             %n = {compare} $T %x, $b; %r = select $B %m, $T $c, $T %x; \
             br i1 %first, label %again, label %after; after: %unused = add i8 0, 0"
        );
        self.uniform(&body, 3, ty);
    }

    /// Operations with `%s`, which has one number in all its lanes.
    fn with_splats(&mut self, ty: Ty, lanes: u32) {
        let lane = ty.lane;
        let (first, steps): (_, &[_]) = match lane {
            Float(_) => (
                format!("freeze {lane} %b.0"),
                &[
                    "%r = fmul $T %s, $a",
                    "%r = fmul $T $a, %s",
                    "%r = call $T @llvm.fma($T %s, $T $a, $T $c)",
                    "%r = call $T @llvm.fma($T $a, $T %s, $T $c)",
                    "%n = fneg $T $a; %r = call $T @llvm.fma($T %n, $T $b, $T $c)",
                ],
            ),
            Int(bits) => (
                format!("and {lane} %b.0, {}", bits - 1),
                &["%r = shl $T $a, %s", "%r = lshr $T $a, %s", "%r = ashr $T $a, %s"],
            ),
        };
        let splat = format!(
            "%one = {first}; %v = insertelement $T poison, {lane} %one, i32 0; \
             %s = shufflevector $T %v, $T poison, <{lanes} x i32> zeroinitializer"
        );
        for step in steps {
            self.function(&format!("{splat}; {step}"), &[(ty, Any); 3], ty, 0);
        }
        if let Int(_) = lane {
            for name in ["fshl", "fshr"] {
                let body = format!("%r = call $T @llvm.{name}($T $a, $T $b, $T splat ({lane} 3))");
                self.function(&body, &[(ty, Any); 2], ty, 0);
            }
            self.function("%r = call $T @llvm.usub.sat($T $a, $T $b)", &[(ty, Any); 2], ty, 0);
        }
        // A last lane that is loaded, after others that are not.
        let body = format!(
            "%one = freeze {lane} %b.0; %v = insertelement $T $a, {lane} %one, i32 0; \
             %x = load {lane}, ptr %c.0.p; %s = insertelement $T %v, {lane} %x, i32 {}; \
             %m = alloca $T; store $T %s, ptr %m; %r = load $T, ptr %m",
            lanes - 1
        );
        self.function(&body, &[(ty, Any); 3], ty, 0);
    }

    fn regular_shuffles(&mut self, ty: Ty, lanes: u32) {
        let orders: [&dyn Fn(u32) -> u32; 12] = [
            &|at| at / 2 + at % 2 * lanes,
            &|at| (lanes + at) / 2 + at % 2 * lanes,
            &|at| 2 * at,
            &|at| 2 * at + 1,
            &|at| at ^ 1,
            &|_| 1,
            &|at| at + at % 2 * lanes,
            &|at| at + 1,
            &|at| at + 2,
            &|at| at + lanes / 2,
            &|at| if at == 1 { lanes } else { 0 },
            &|at| lanes - 1 - at % lanes,
        ];
        for (order, count) in
            orders.into_iter().flat_map(|it| [(it, lanes), (it, lanes.div_ceil(4) * 2)])
        {
            let (mask, mut places) = (Ty { lane: Int(32), lanes: Some(count) }, 0..);
            let picks = mask.literal(|| (order(places.next().unwrap()) % (2 * lanes)).to_string());
            let body = format!(
                "%m = alloca $T; store $T $b, ptr %m; %w = load $T, ptr %m; \
                 %s = shufflevector $T $a, $T %w, {mask} {picks}; store $R %s, ptr %m; %r = load $R, ptr %m"
            );
            self.function(&body, &[(ty, Any); 2], mask.of(ty.lane), 0);
        }
        // Lanes that are loaded one by one, and lanes that are computed.
        for source in ["load {lane}, ptr %b.0.p", "freeze {lane} %b.0"] {
            let first = source.replace("{lane}", &ty.lane.to_string());
            let body = format!(
                "%x = {first}; %s = insertelement $T $a, {} %x, i32 0; \
                 %m = alloca $T; store $T %s, ptr %m; %r = load $T, ptr %m",
                ty.lane
            );
            self.function(&body, &[(ty, Any); 2], ty, 0);
        }
    }

    /// Changes of the width of lanes and of masks, from memory to memory.
    fn conversions(&mut self, ty: Ty, lanes: u32) {
        let compare = if matches!(ty.lane, Float(_)) { "fcmp olt" } else { "icmp slt" };
        for to in [Int(8), Int(16), Int(32), Int(64), Float(32), Float(64)].map(|it| ty.of(it)) {
            let is_wider = to.lane.bits() > ty.lane.bits();
            let [there, back]: [&[_]; 2] = match (ty.lane, to.lane) {
                _ if to == ty => continue,
                (Int(_), Int(_)) if is_wider => [&["zext", "sext"], &["trunc"]],
                (Int(_), Int(_)) => [&["trunc"], &["zext", "sext"]],
                (Float(_), Float(_)) if is_wider => [&["fpext"], &["fptrunc"]],
                (Float(_), Float(_)) => [&["fptrunc"], &["fpext"]],
                (Int(..32), Float(_)) => [&["sitofp"], &["fptosi"]],
                (Int(32), Float(64)) if lanes == 2 => [&["uitofp"], &["fptoui"]],
                (Int(32), Float(64)) => [&["sitofp"], &["fptosi"]],
                _ => continue,
            };
            let through =
                format!("%m = alloca {to}; store {to} %x, ptr %m; %y = load {to}, ptr %m");
            for (there, back) in there.iter().flat_map(|it| back.iter().map(move |back| (it, back)))
            {
                let body =
                    format!("%x = {there} $T $a to {to}; {through}; %r = {back} {to} %y to $T");
                self.function(&body, &[(ty, Any)], ty, 0);
            }
            if matches!((ty.lane, to.lane), (Int(from), Int(to)) if to == 2 * from) {
                self.widening(ty, to);
            }
            let body = format!(
                "%test = {compare} $T $a, $b; %r = select $B %test, $R $c, $R zeroinitializer"
            );
            self.function(&body, &[(ty, Any), (ty, Any), (to, Any)], to, 0);
        }
    }

    /// Arithmetic on lanes that have just doubled their width.
    fn widening(&mut self, ty: Ty, to: Ty) {
        let by_constant = format!("mul $R %x, splat ({} 101)", to.lane);
        for kind in ["zext", "sext"] {
            for step in ["mul $R %x, %y", "add $R $c, %x", &by_constant] {
                let body = format!(
                    "%m = alloca $T; store $T $b, ptr %m; %w = load $T, ptr %m; \
                     %x = {kind} $T $a to $R; %y = {kind} $T %w to $R; %r = {step}"
                );
                self.function(&body, &[(ty, Any), (ty, Any), (to, Any)], to, 0);
            }
        }
    }

    fn across_lanes(&mut self, ty: Ty, lanes: u32) {
        let (lane, any) = (ty.lane, (ty, Any));
        let (scalar, index) = (lane.scalar(), format!("%at = urem i64 %c.at, {lanes}"));
        self.case(&format!("{index}; %r = extractelement $T $a, i64 %at"), &[any], scalar);
        let inserted = format!("{index}; %r = insertelement $T $a, {lane} $b, i64 %at");
        self.case(&inserted, &[any, (scalar, Any)], ty);
        // A splat, lanes of the first, lanes of both, and another number of those.
        let other = 1 + self.random.below(6) as u32;
        for (count, among) in [(lanes, 1), (lanes, lanes), (lanes, 2 * lanes), (other, 2 * lanes)] {
            let mask = Ty { lane: Int(32), lanes: Some(count) };
            let picks = mask.literal(|| self.random.below(among as usize).to_string());
            let shuffled = format!("%r = shufflevector $T $a, $T $b, {mask} {picks}");
            self.case(&shuffled, &[any, any], mask.of(lane));
        }

        let whole = Int(lanes * lane.bits()).scalar();
        self.case("%r = bitcast $T $a to $R", &[(ty, Ordinary)], whole);
        self.case("%r = bitcast $T $a to $R", &[(whole, Any)], ty);
        if let bits @ (32 | 64) = lanes * lane.bits() {
            self.case("%r = bitcast $T $a to $R", &[(Float(bits).scalar(), Ordinary)], ty);
        }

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

impl Ty {
    pub(super) fn fits_register(self) -> bool {
        self.lanes.is_some_and(|lanes| [PACKED, SHORT].as_flattened().contains(&(lanes, self.lane)))
    }
}
