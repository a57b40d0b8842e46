//! Operations on floats, and on vectors of them.

use super::Generator;
use super::values::Domain::*;
use super::values::{Lane, Ty};

const PREDICATES: &str = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
const EXACT: &str = "fabs sqrt floor ceil trunc round roundeven rint nearbyint canonicalize";
const APPROXIMATE: &str = "exp exp2 exp10 log log2 log10 sin cos tan asin acos atan sinh cosh tanh";

impl Generator {
    /// It is converted to `floats`, and to and from `integers`.
    pub(super) fn float_operations(&mut self, ty: Ty, floats: &[Ty], integers: &[Ty]) {
        let (flag, any) = (ty.of(Lane::Int(1)), (ty, Any));
        for name in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            self.uniform(&format!("%r = {name} $T $a, $b"), 2, ty);
        }
        self.uniform("%r = fneg $T $a", 1, ty);
        for name in EXACT.split(' ') {
            self.uniform(&format!("%r = call $T @llvm.{name}($T $a)"), 1, ty);
        }
        for name in ["copysign", "minimum", "maximum", "minimumnum", "maximumnum"] {
            // `llc` cannot compile these two, and only scalars have stand-ins.
            if name.ends_with("imum") && ty.lanes.is_some() && ty.lane.bits() == 128 {
                continue;
            }
            self.uniform(&format!("%r = call $T @llvm.{name}($T $a, $T $b)"), 2, ty);
        }
        for name in ["minnum", "maxnum"] {
            // Of two zeros, it may give either.
            let body = format!(
                "%x = call $T @llvm.{name}($T $a, $T $b); %r = fadd $T %x, zeroinitializer"
            );
            self.uniform(&body, 2, ty);
        }
        self.uniform("%r = call $T @llvm.fma($T $a, $T $b, $T $c)", 3, ty);
        // The product is exact, so fusing changes nothing.
        let small = ty.of(Lane::Int(5));
        let body = "%x = sitofp $T $a to $R; %y = sitofp $T $b to $R; \
                    %r = call $R @llvm.fmuladd($R %x, $R %y, $R $c)";
        self.case(body, &[(small, Any), (small, Any), any], ty);
        for predicate in PREDICATES.split(' ') {
            self.case(&format!("%r = fcmp {predicate} $T $a, $b"), &[any, any], flag);
        }
        let mixed = [(); 3].map(|()| self.random.below(1024));
        // `llc` does not take the usual NaN for a quiet one in a vector of `fp128`.
        let has_reference = ty.lanes.is_none() || ty.lane.bits() < 128;
        for classes in (0..10).map(|bit| 1 << bit).chain(mixed).filter(|_| has_reference) {
            let body = format!("%r = call $B @llvm.is.fpclass($T $a, i32 {classes})");
            self.function(&body, &[(ty, WithSignalling)], flag, 0);
        }
        self.choices(ty);
        if ty.lanes.is_none() && matches!(ty.lane.bits(), 32 | 64) {
            self.float_idioms(ty);
        }
        for &to in floats.iter().filter(|&&to| to != ty) {
            let name = if to.lane.bits() < ty.lane.bits() { "fptrunc" } else { "fpext" };
            self.case(&format!("%r = {name} $T $a to $R"), &[any], to);
        }
        for &integer in integers {
            self.integer_conversions(ty, integer);
        }
        self.library_functions(ty);
    }

    fn integer_conversions(&mut self, ty: Ty, integer: Ty) {
        let bits = integer.lane.bits() as i32;
        for (sign, least, limit) in [("s", bits - 1, bits - 1), ("u", 0, bits)] {
            // Of wider ones, `llc` gets overflow wrong, and the sign of an unsigned `fp128`.
            if bits <= 128 || matches!((ty.lane.bits(), sign), (64, _) | (128, "s")) {
                self.case(&format!("%r = {sign}itofp $T $a to $R"), &[(integer, Any)], ty);
            }
            // `llc` has no wider ones.
            if bits <= 128 {
                self.case(
                    &format!("%r = call $R @llvm.fpto{sign}i.sat($T $a)"),
                    &[(ty, Any)],
                    integer,
                );
            }
            self.within(&format!("fpto{sign}i $T $a to $R"), ty, [least, limit], integer);
        }
    }

    /// A conversion that is defined between a negative and a positive power of two.
    fn within(&mut self, conversion: &str, ty: Ty, [least, limit]: [i32; 2], result: Ty) {
        let power =
            |is_negative, of| ty.literal(|| ty.lane.literal(ty.lane.float(is_negative, of, 0)));
        let body = format!(
            "%x = {conversion}; %above = fcmp ogt $T $a, {}; %below = fcmp olt $T $a, {}; \
             %fits = and $B %above, %below; %r = select $B %fits, $R %x, $R zeroinitializer",
            power(true, least),
            power(false, limit),
        );
        self.case(&body, &[(ty, Any)], result);
    }

    fn library_functions(&mut self, ty: Ty) {
        let (int, long) = (ty.of(Lane::Int(32)), ty.of(Lane::Int(64)));
        let exponent = (int, BelowWidth);
        self.case(
            &format!("%r = call $T @llvm.ldexp($T $a, {int} $b)"),
            &[(ty, Any), exponent],
            ty,
        );
        let fields = [("frexp", int, 0), ("frexp", int, 1), ("modf", ty, 0), ("modf", ty, 1)];
        // `llc` cannot compile these.
        let is_lacking = |name| match (ty.lanes, ty.lane.bits()) {
            (Some(_), 16) => name == "modf",
            shape => shape == (Some(2), 64) && name == "frexp",
        };
        for (name, second, field) in fields.into_iter().filter(|it| !is_lacking(it.0)) {
            let body = format!(
                "%x = call {{$T, {second}}} @llvm.{name}($T $a); \
                 %r = extractvalue {{$T, {second}}} %x, {field}"
            );
            self.case(&body, &[(ty, Ordinary)], [ty, second][field]);
        }
        if ty.lanes.is_some() || ty.lane.bits() == 16 {
            return;
        }
        for name in ["lround", "llround", "lrint", "llrint"] {
            self.within(&format!("call $R @llvm.{name}($T $a)"), ty, [62, 62], long);
        }
        // The libraries of two targets may differ in the last digit.
        let mut roughly = |call: &str, operands: &[_]| {
            let body = format!("%x = {call}; %r = fptrunc $T %x to half");
            self.function(&body, operands, Lane::Float(16).scalar(), 0);
        };
        for name in APPROXIMATE.split(' ') {
            roughly(&format!("call $T @llvm.{name}($T $a)"), &[(ty, Any)]);
        }
        for name in ["pow", "atan2"] {
            roughly(&format!("call $T @llvm.{name}($T $a, $T $b)"), &[(ty, Any); 2]);
        }
        roughly("call $T @llvm.powi($T $a, i32 $b)", &[(ty, Any), exponent]);
        let both = "call {$T, $T} @llvm.sincos($T $a); %sin = extractvalue {$T, $T} %x, 0; \
                    %cos = extractvalue {$T, $T} %x, 1; %y = fdiv $T %sin, %cos";
        let body = format!("%x = {both}; %r = fptrunc $T %y to half");
        self.function(&body, &[(ty, Any)], Lane::Float(16).scalar(), 0);
    }
}
