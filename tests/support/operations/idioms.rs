//! Combinations of operations that a target does in fewer instructions than one by one.

use super::Generator;
use super::values::Domain::*;
use super::values::{Lane, Ty};

/// Makes `%r` tell which way the branch on `%test` goes.
const BRANCH: &str = "br i1 %test, label %yes, label %join; yes: store i8 1, ptr %out; \
    br label %join; join: %r = phi i1 [true, %yes], [false, %0]";

impl Generator {
    pub(super) fn idioms(&mut self, ty: Ty) {
        let bits = ty.lane.bits();
        if matches!(bits, 8 | 16 | 32 | 64) {
            self.tests(ty, bits);
            self.shifted_operands(ty, bits);
            self.extensions(ty, bits);
            self.word_indices(ty, bits);
            self.carried_values(ty, bits);
            self.folds(ty, bits);
        }
        if bits == 64 {
            self.loops();
        }
    }

    pub(super) fn idiom(&mut self, body: &str, ty: Ty, result: Ty) {
        self.function(body, &[(ty, Any); 3], result, 0);
    }

    /// A condition `%test`, as a value and in a branch.
    pub(super) fn condition(&mut self, body: &str, ty: Ty) {
        let flag = Lane::Int(1).scalar();
        self.idiom(&format!("{body}; %r = freeze i1 %test"), ty, flag);
        self.idiom(&format!("{body}; {BRANCH}"), ty, flag);
    }

    fn tests(&mut self, ty: Ty, bits: u32) {
        let top = (-1i64 << (bits - 1)).to_string();
        for predicate in ["eq", "ne"] {
            for mask in ["4", &top, "12", "-3", "90", "$b"] {
                self.condition(
                    &format!("%x = and $T $a, {mask}; %test = icmp {predicate} $T %x, 0"),
                    ty,
                );
            }
        }
        for test in ["eq $T $a, 0", "ne $T $a, 0", "slt $T $a, 0", "sgt $T $a, -1", "ult $T $a, -2"]
        {
            self.condition(&format!("%test = icmp {test}"), ty);
        }
        for predicate in super::integers::PREDICATES {
            self.condition(&format!("%test = icmp {predicate} $T $a, $b"), ty);
            let first = self.random.pick(&super::integers::PREDICATES);
            for (last, join) in [
                ("$c", "and i1 %x, %y"),
                ("$c", "select i1 %x, i1 true, i1 %y"),
                ("1", "select i1 %x, i1 %y, i1 false"),
                ("2", "or i1 %x, %y"),
            ] {
                let both =
                    format!("%x = icmp {first} $T $a, $b; %y = icmp {predicate} $T $b, {last}");
                self.idiom(&format!("{both}; %test = {join}; {BRANCH}"), ty, Lane::Int(1).scalar());
            }
        }
    }

    fn shifted_operands(&mut self, ty: Ty, bits: u32) {
        for name in ["add", "sub", "and", "or", "xor"] {
            for shift in ["shl", "lshr", "ashr", "mul"] {
                let count = if shift == "mul" { 8 } else { self.random.below(bits as usize) };
                for operands in ["$a, %x", "%x, $a"] {
                    self.idiom(
                        &format!("%x = {shift} $T $b, {count}; %r = {name} $T {operands}"),
                        ty,
                        ty,
                    );
                }
            }
        }
        self.idiom("%x = mul $T $b, $c; %r = add $T %x, $a", ty, ty);
        self.idiom("%r = mul $T $a, 16", ty, ty);
        for shift in ["shl", "lshr", "ashr"] {
            self.idiom(&format!("%n = and $T $b, {}; %r = {shift} $T $a, %n", bits - 1), ty, ty);
        }
        for (count, mask) in [(1, 1), (3, 31), (bits - 2, 127), (2, 126), (4, -1)] {
            self.idiom(&format!("%x = lshr $T $a, {count}; %r = and $T %x, {mask}"), ty, ty);
        }
    }

    /// Each source leaves the high bits in another state, and is read twice so that it is not folded.
    fn extensions(&mut self, ty: Ty, bits: u32) {
        let wide = Lane::Int(64).scalar();
        let sources = [
            "freeze $T $a",
            "load $T, ptr %a.0.p",
            "add $T $a, $b",
            "add $T $a, 1",
            "sub $T $a, $b",
            "mul $T $a, $b",
            "and $T $a, $b",
            "and $T $a, 63",
            "and $T $a, -2",
            "or $T $a, 64",
            "xor $T $a, -1",
            "lshr $T $a, 1",
            "ashr $T $a, 3",
            "shl $T $a, 2",
            "select i1 %odd, $T $a, $T 100",
            "select i1 %odd, $T -1, $T 0",
        ];
        for (source, kind) in sources.into_iter().flat_map(|it| [(it, "zext"), (it, "sext")]) {
            if bits < 64 {
                let rest = self.random.pick(&[
                    "%r = freeze i64 %y",
                    "%r = shl i64 %y, 3",
                    "%z = shl i64 %y, 4; %r = add i64 %b.at, %z",
                    "%z = shl i64 %y, 5; %r = sub i64 %b.at, %z",
                    "%r = sub i64 %b.at, %y",
                    "%r = add i64 %y, %b.at",
                    "%p = getelementptr i32, ptr null, i64 %y; %r = ptrtoint ptr %p to i64",
                ]);
                let start = format!("%odd = trunc i64 %c.at to i1; %x = {source}");
                let body =
                    format!("{start}; store $T %x, ptr %out; %y = {kind} $T %x to i64; {rest}");
                self.idiom(&body, ty, wide);
            }
        }
    }

    /// Accesses with an index of 32 bits, below and above their base.
    fn word_indices(&mut self, ty: Ty, bits: u32) {
        let float = (bits >= 32).then_some(Lane::Float(bits));
        let vector = (bits == 64).then_some("<2 x i64>");
        let accessed =
            [Some(ty.to_string()), float.map(|it| it.to_string()), vector.map(Into::into)];
        for name in accessed.into_iter().flatten() {
            for (kind, offset, unit) in
                [("sext", -1, &*name), ("zext", 0, &name), ("sext", -1, "i8")]
            {
                let place = format!(
                    "%w = trunc i64 %c.at to i32; %bit = and i32 %w, 1; %i = add i32 %bit, {offset}; \
                     %index = {kind} i32 %i to i64; %base = getelementptr i8, ptr %out, i64 144; \
                     %far = freeze ptr %base; %p = getelementptr {unit}, ptr %far, i64 %index"
                );
                let copy = format!(
                    "%v = load {name}, ptr %a.0.p; store {name} %v, ptr %p, align 1; \
                     %u = load volatile {name}, ptr %p, align 1; store {name} %u, ptr %out"
                );
                for wide in [32, 64].into_iter().filter(|&wide| wide > bits) {
                    let read = "%x = load $T, ptr %p, align 1; %r = sext $T %x to $R";
                    self.idiom(&format!("{place}; {copy}; {read}"), ty, Lane::Int(wide).scalar());
                }
                self.idiom(&format!("{place}; {copy}; %r = load $T, ptr %p, align 1"), ty, ty);
            }
        }
    }

    /// Loops whose `PHI`s are extended on every edge, or on all but one, and that have invariants.
    fn carried_values(&mut self, ty: Ty, bits: u32) {
        let steps = [
            "xor $T %x, %read",
            "and $T %x, $b",
            "add $T %x, 77",
            "xor $T %x, $b",
            "mul $T $b, 99",
        ];
        for (start, step) in
            ["5", "-5", "$a"].into_iter().flat_map(|it| steps.map(|step| (it, step)))
        {
            let wide = match bits {
                64 => "freeze i64 %x".into(),
                _ => format!("{} $T %x to i64", self.random.pick(&["zext", "sext"])),
            };
            let body = format!(
                "br label %loop; loop: %n = phi i64 [0, %0], [%m, %loop]; \
                 %x = phi $T [{start}, %0], [%next, %loop]; %sum = phi i64 [0, %0], [%r, %loop]; \
                 %read = load volatile $T, ptr %c.0.p; \
                 %next = {step}; %y = {wide}; %scaled = mul i64 %sum, 81985529216486895; \
                 %r = add i64 %scaled, %y; %m = add i64 %n, 1; %more = icmp ult i64 %n, 3; \
                 br i1 %more, label %loop, label %end; end: store i8 0, ptr %out"
            );
            self.idiom(&body, ty, Lane::Int(64).scalar());
        }
    }
}
