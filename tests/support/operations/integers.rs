//! Operations on integers, and on vectors of them.

use std::collections::BTreeSet;

use super::Generator;
use super::values::Domain::*;
use super::values::{Lane, Ty};

pub(super) const PREDICATES: [&str; 10] =
    ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

impl Generator {
    /// `others` are the types that it is converted to.
    pub(super) fn integer_operations(&mut self, ty: Ty, others: &[Ty]) {
        let (bits, flag, any) = (ty.lane.bits(), ty.of(Lane::Int(1)), (ty, Any));
        for name in ["add", "sub", "mul", "and", "or", "xor"] {
            self.uniform(&format!("%r = {name} $T $a, $b"), 2, ty);
        }
        for name in ["shl", "lshr", "ashr"] {
            self.case(&format!("%r = {name} $T $a, $b"), &[any, (ty, BelowWidth)], ty);
        }
        self.divisions(ty);
        for name in ["min", "max", "add.sat", "sub.sat"] {
            for sign in ["s", "u"] {
                self.uniform(&format!("%r = call $T @llvm.{sign}{name}($T $a, $T $b)"), 2, ty);
            }
        }
        for sign in ["s", "u"] {
            let saturated = format!("%r = call $T @llvm.{sign}shl.sat($T $a, $T $b)");
            self.case(&saturated, &[any, (ty, BelowWidth)], ty);
            let ordered = format!("%r = call $R @llvm.{sign}cmp($T $a, $T $b)");
            let result = ty.of(Lane::Int(self.random.pick(&[2, 8, 32, 64])));
            self.case(&ordered, &[any, any], result);
            for name in ["add", "sub", "mul"] {
                let both = format!(
                    "%both = call {{$T, $B}} @llvm.{sign}{name}.with.overflow($T $a, $T $b); \
                     %x = extractvalue {{$T, $B}} %both, 0; %over = extractvalue {{$T, $B}} %both, 1; \
                     %not = xor $T %x, {}; %r = select $B %over, $T %not, $T %x",
                    ty.literal(|| "-1".into())
                );
                self.uniform(&both, 2, ty);
            }
        }
        for predicate in PREDICATES {
            self.case(&format!("%r = icmp {predicate} $T $a, $b"), &[any, any], flag);
        }
        self.choices(ty);
        self.bit_operations(ty);
        for &to in others.iter().filter(|&&to| to != ty) {
            let names = if to.lane.bits() < bits { &["trunc"][..] } else { &["sext", "zext"] };
            for name in names {
                self.case(&format!("%r = {name} $T $a to $R"), &[any], to);
            }
        }
        if ty.lanes.is_none() {
            self.uniform("%p = inttoptr $T $a to ptr; %r = ptrtoint ptr %p to $T", 1, ty);
            self.switch(ty);
        }
    }

    fn switch(&mut self, ty: Ty) {
        let values = self.table(ty.lane, Any).iter().step_by(2);
        let (mut cases, mut blocks) = (String::new(), String::new());
        for (at, case) in
            BTreeSet::from_iter(values.map(|&it| ty.lane.literal(it))).iter().enumerate()
        {
            cases += &format!("$T {case}, label %to{at} ");
            blocks += &format!("to{at}:; store i8 {at}, ptr %p; br label %end; ");
        }
        let body = format!(
            "%p = alloca i8; store i8 99, ptr %p; switch $T $a, label %end [{cases}]; \
             {blocks}end:; %r = load i8, ptr %p"
        );
        self.case(&body, &[(ty, Any)], Lane::Int(8).scalar());
    }

    fn divisions(&mut self, ty: Ty) {
        let bits = ty.lane.bits();
        let signed = [("sdiv", NotZeroNorMinusOne), ("srem", NotZeroNorMinusOne)];
        let signed = signed.into_iter().filter(|_| bits > 2);
        for (name, domain) in signed.chain([("udiv", NotZero), ("urem", NotZero)]) {
            let (body, operands) = (format!("%r = {name} $T $a, $b"), [(ty, Any), (ty, domain)]);
            self.function(&body, &operands, ty, 0);
            // Each constant has a reciprocal of its own. `llc` cannot divide by some very wide ones.
            let count = match bits {
                ..=64 if ty.lanes.is_none() => 4,
                ..=128 => 1,
                _ => continue,
            };
            (0..count).for_each(|_| self.function(&body, &operands, ty, 0b10));
            if let Some(sign) = name.strip_suffix("div") {
                let exact = format!(
                    "%rest = {sign}rem $T $a, $b; %x = sub $T $a, %rest; %r = {name} exact $T %x, $b"
                );
                self.function(&exact, &operands, ty, 0b10);
            }
        }
    }

    fn bit_operations(&mut self, ty: Ty) {
        let swap = ty.lane.bits().is_multiple_of(16).then_some("bswap");
        for name in ["ctpop", "bitreverse"].into_iter().chain(swap) {
            self.uniform(&format!("%r = call $T @llvm.{name}($T $a)"), 1, ty);
        }
        for name in ["abs", "ctlz", "cttz"] {
            self.uniform(&format!("%r = call $T @llvm.{name}($T $a, i1 false)"), 1, ty);
        }
        for name in ["ctlz", "cttz"] {
            self.case(&format!("%r = call $T @llvm.{name}($T $a, i1 true)"), &[(ty, NotZero)], ty);
        }
        for name in ["fshl", "fshr"] {
            let rotation = format!("%r = call $T @llvm.{name}($T $a, $T $a, $T $b)");
            self.uniform(&rotation, 2, ty);
            self.function(&rotation, &[(ty, Any); 2], ty, 0b10);
            self.uniform(&format!("%r = call $T @llvm.{name}($T $a, $T $c, $T $b)"), 3, ty);
        }
    }

    /// The ways to pass on a value of any type.
    pub(super) fn choices(&mut self, ty: Ty) {
        let operands = |condition| [(ty, Any), (ty, Any), (condition, Any)];
        self.case("%r = select $B $c, $T $a, $T $b", &operands(ty.of(Lane::Int(1))), ty);
        let joined = "br i1 $c, label %one, label %other; one:; br label %end; other:; \
                      br label %end; end:; %x = phi $T [$a, %one], [$b, %other]; %r = freeze $T %x";
        self.case(joined, &operands(Lane::Int(1).scalar()), ty);
    }
}
