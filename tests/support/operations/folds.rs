//! Operations that a target does straight from memory, or together with their neighbours.

use super::Generator;
use super::values::Domain::*;
use super::values::{Lane, Ty};

/// Makes `%p` a place whose final contents count, with `$c` in it.
const PLACE: &str = "%p = getelementptr i8, ptr %out, i64 144; store $T $c, ptr %p";
/// Makes `%u` and `%v` operands that are not loads.
const COMPUTED: &str = "%u = freeze $T $a; %v = freeze $T $b";

impl Generator {
    pub(super) fn folds(&mut self, ty: Ty, bits: u32) {
        let start = format!("{COMPUTED}; {PLACE}; %x = load $T, ptr %p");
        for name in ["add", "sub", "and", "or", "xor", "mul"] {
            for operands in ["%x, %u", "%u, %x", "%x, -77"] {
                let update = format!("%y = {name} $T {operands}; store $T %y, ptr %p");
                self.idiom(&format!("{start}; {update}; %r = load $T, ptr %p"), ty, ty);
                self.idiom(&format!("{start}; %r = {name} $T {operands}"), ty, ty);
                // The load has to stay before this store.
                let between = format!("{start}; store $T %v, ptr %p; {update}");
                self.idiom(&format!("{between}; %r = load $T, ptr %p"), ty, ty);
            }
        }
        for test in
            ["slt $T %x, %u", "ult $T %u, %x", "sgt $T %x, -3", "ule $T %u, %v", "sle $T %u, 9"]
        {
            self.condition(&format!("{start}; %test = icmp {test}"), ty);
            self.condition(&format!("{start}; %test = icmp {test}; store $T %v, ptr %p"), ty);
            self.idiom(&format!("{start}; %test = icmp {test}; %y = add $T %u, %v; %r = select i1 %test, $T %y, $T %v"), ty, ty);
        }
        for (shift, operands) in [
            ("lshr $T %u", "%y, 1"),
            ("shl $T 1", "%y, %u"),
            ("shl $T 1", "%u, %y"),
            ("shl $T 1", "%x, 66"),
            ("shl $T 1", "%u, 66"),
        ] {
            for (predicate, mask) in [("eq", bits - 1), ("ne", bits - 1), ("eq", 5)] {
                let bit =
                    format!("%n = and $T %v, {mask}; %y = {shift}, %n; %z = and $T {operands}");
                self.condition(&format!("{start}; {bit}; %test = icmp {predicate} $T %z, 0"), ty);
            }
        }
        let masks = [255i64, 65535, 4294967295].into_iter().filter(|mask| mask.ilog2() + 1 < bits);
        let steps =
            ["mul $T %u, 3", "mul $T %u, 9", "mul $T %u, 7", "shl $T %u, 1"].map(String::from);
        for step in masks.map(|mask| format!("and $T %u, {mask}")).chain(steps) {
            self.idiom(&format!("{COMPUTED}; %r = {step}"), ty, ty);
        }
        self.idiom(&format!("%x = shl $T $a, {0}; %r = ashr $T %x, {0}", bits / 2), ty, ty);
        for operands in ["%x, %v", "%v, %x"] {
            self.idiom(&format!("{COMPUTED}; %x = shl $T %u, 2; %r = add $T {operands}"), ty, ty);
            let rotated = "%x = call $T @llvm.fshl($T %u, $T %u, $T 7)";
            self.idiom(&format!("{COMPUTED}; {rotated}; %r = xor $T {operands}"), ty, ty);
        }
        self.choices_of_one_test(ty);
        self.combinations(ty, bits);
        self.neighbours(ty, bits);
        let indexed = "%n = and i64 %c.at, 7; %q = getelementptr i8, ptr %out, i64 144; \
                       %p = getelementptr i8, ptr %q, i64 %n; store $T $a, ptr %p, align 1; %r = freeze $T $b";
        self.idiom(indexed, ty, ty);
        for wide in [32, 64].into_iter().filter(|&wide| wide > bits) {
            let body =
                "store $T $a, ptr @scratch; %x = load $T, ptr @scratch; %r = sext $T %x to $R";
            self.idiom(body, ty, Lane::Int(wide).scalar());
        }
    }

    /// Two or three operations that some target does in one, or whose work it shares.
    fn combinations(&mut self, ty: Ty, bits: u32) {
        let start = format!("{COMPUTED}; %test = icmp ult $T %u, %v");
        for rest in [
            "%x = zext i1 %test to $T; %r = add $T $c, %x",
            "%x = add $T $c, 1; %r = select i1 %test, $T %x, $T %u",
            "%x = add $T $c, 1; %r = select i1 %test, $T %u, $T %x",
            "%x = xor $T %v, -1; %r = or $T %u, %x",
            "%x = xor $T %v, -1; %r = and $T %x, %u",
            "%x = add $T %u, %v; %y = freeze $T %x; %r = xor $T %y, %u",
            "%x = mul $T %u, %v; %y = freeze $T %x; %r = xor $T %y, %u",
            "%x = lshr $T %u, 1; %y = or $T %x, 1; %q = sdiv $T %v, %y; %m = srem $T %v, %y; %r = xor $T %q, %m",
            "%y = or $T %u, 1; %m = urem $T %v, %y; %n = add $T %m, 1; %q = udiv $T %v, %y; %r = xor $T %q, %n",
            "%y = or $T %u, 1; %z = or $T $c, 1; %m = urem $T %v, %y; %q = udiv $T %v, %z; %r = xor $T %q, %m",
        ] {
            self.idiom(&format!("{start}; {rest}"), ty, ty);
        }
        self.condition(&format!("{COMPUTED}; %test = trunc $T %u to i1"), ty);
        self.condition(&format!("{PLACE}; %x = load $T, ptr %p; %test = trunc $T %x to i1"), ty);
        // Reciprocals that are close, that are not, and that are once the twos are taken out.
        for (name, divisor) in ["udiv", "sdiv"]
            .into_iter()
            .flat_map(|name| [3, 7, 10, 14, 100, -6, 1_000_000_000].map(|it| (name, it)))
            .filter(|it| it.1 < 128 || bits >= 32)
        {
            self.idiom(&format!("%r = {name} $T $a, {divisor}"), ty, ty);
        }
        if bits == 32 {
            self.wide_products(ty);
        }
    }

    fn wide_products(&mut self, ty: Ty) {
        let wide = Lane::Int(64).scalar();
        for (kind, rest) in ["sext", "zext"].into_iter().flat_map(|kind| {
            let address =
                "%p = getelementptr [40 x i8], ptr null, i64 %x; %r = ptrtoint ptr %p to i64";
            ["%r = mul i64 %x, %y", "%r = mul i64 %x, -77", "%r = mul i64 %x, 4294967291", address]
                .map(|rest| (kind, rest))
        }) {
            let both = format!("%x = {kind} $T %u to i64; %y = {kind} $T %v to i64");
            self.idiom(&format!("{COMPUTED}; {both}; {rest}"), ty, wide);
        }
        let half = "%h = lshr i64 %a.at, 1; %t = trunc i64 %h to $T; %s = lshr $T $b, 2; %n = add $T %s, %t";
        self.idiom(&format!("{half}; %x = zext nneg $T %n to i64; %r = shl i64 %x, 3"), ty, wide);
    }

    /// Selects that share their flags, and constants that belong to edges.
    fn choices_of_one_test(&mut self, ty: Ty) {
        for test in ["slt $T %u, %v", "ugt $T %u, 5", "eq $T %u, 0", "eq $T %u, 7", "slt $T %u, 1"]
        {
            let start = format!("{COMPUTED}; %test = icmp {test}; %n = sub $T 0, $c");
            for (first, second) in [("%n, $T %v", "%u, $T $c"), ("%v, $T %n", "%x, $T %u")] {
                let both = format!(
                    "%x = select i1 %test, $T {first}; %y = select i1 %test, $T {second}; \
                     %z = mul $T %x, 11; %r = xor $T %z, %y"
                );
                self.idiom(&format!("{start}; {both}"), ty, ty);
            }
            self.condition(&start, ty);
        }
        let switch = "%n = and $T $a, 7; switch $T %n, label %end [$T 0, label %one $T 1, label %two \
            $T 2, label %end $T 3, label %three $T 4, label %two $T 6, label %four]; \
            one: br label %two; two: %x = phi $T [3, %0], [3, %0], [$b, %one]; br label %three; \
            three: %y = phi $T [-4, %0], [%x, %two]; br label %end; four: br label %end; \
            end: %r = phi $T [9, %0], [9, %0], [%y, %three], [1, %four]";
        self.idiom(switch, ty, ty);
        let computed = "%near = icmp ult $T $a, $b; br i1 %near, label %one, label %go; \
            go: %odd = trunc i64 %c.at to i1; \
            %to = select i1 %odd, ptr blockaddress($F, %one), ptr blockaddress($F, %end); \
            indirectbr ptr %to, [label %one, label %end]; \
            one: %x = phi $T [$c, %0], [5, %go]; br label %end; end: %r = phi $T [7, %go], [%x, %one]";
        self.idiom(computed, ty, ty);
        for (name, result) in [("sdiv", "2"), ("srem", "2"), ("sdiv", "-2")] {
            self.idiom(&format!("%r = {name} $T $a, {result}"), ty, ty);
        }
        self.idiom("%x = mul i64 %a.at, %b.at; %p = getelementptr i8, ptr null, i64 %x; %r = ptrtoint ptr %p to $T", ty, ty);
        if ty.lane.bits() == 8 {
            self.idiom("%x = and $T $a, -79; %r = zext $T %x to $R", ty, Lane::Int(32).scalar());
        }
    }

    /// Accesses to adjacent words, with something between them that may or may not be passed.
    fn neighbours(&mut self, ty: Ty, bits: u32) {
        let start = format!(
            "{COMPUTED}; %far = getelementptr i8, ptr %out, i64 144; %p = freeze ptr %far; \
             %q = getelementptr i8, ptr %p, i64 {}; %same = freeze ptr %q; %first = freeze ptr %p",
            bits / 8
        );
        let end = "%y = load $T, ptr %q; %z = mul $T %w, 3; %r = add $T %z, %y";
        for middle in [
            "store $T %u, ptr %p; %t = add $T %u, %v; store $T %t, ptr %q; %x = load $T, ptr %p; %w = xor $T %x, 5",
            "store $T %u, ptr %p; %w = load $T, ptr %first; store $T %v, ptr %q",
            "store $T %u, ptr %q; store $T $c, ptr %same; store $T %v, ptr %p; %w = load $T, ptr %p",
            "store $T %u, ptr %p; %w = load $T, ptr %p; store $T %v, ptr %same",
        ] {
            self.idiom(&format!("{start}; {middle}; {end}"), ty, ty);
        }
    }

    /// Accesses to a variable, at an address that is a multiple of their size and at one that is not.
    pub(super) fn global_accesses(&mut self, ty: Ty) {
        for offset in [16, 3] {
            let place = format!("ptr getelementptr (i8, ptr @scratch, i64 {offset}), align 1");
            self.function(
                &format!("store $T $a, {place}; %r = load $T, {place}"),
                &[(ty, Any)],
                ty,
                0,
            );
        }
    }

    pub(super) fn float_idioms(&mut self, ty: Ty) {
        for test in ["olt", "ogt", "oeq", "ule"] {
            for (compared, chosen) in [("%u, %v", "%u"), ("%v, %u", "%u"), ("%u, %v", "$c")] {
                let body = format!(
                    "{COMPUTED}; %test = fcmp {test} $T {compared}; %r = select i1 %test, $T {chosen}, $T %v"
                );
                self.idiom(&body, ty, ty);
            }
            let both = format!("%x = fcmp {test} $T $a, $b; %y = fcmp {test} $T $b, $c");
            self.condition(
                &format!(
                    "{both}; %z = or i1 %x, %y; %w = trunc i64 %c.at to i1; %test = or i1 %w, %z"
                ),
                ty,
            );
        }
        for operands in ["%n, %v", "%v, %n", "$c, %v", "%u, %v"] {
            for name in ["fadd", "fmul"] {
                self.idiom(
                    &format!("{COMPUTED}; %n = fneg $T %u; %r = {name} $T {operands}"),
                    ty,
                    ty,
                );
            }
        }
        for operands in ["%n, $T $b, $T $c", "$b, $T %n, $T $c", "$b, $T $c, $T %n"] {
            self.idiom(&format!("%n = fneg $T $a; %r = call $T @llvm.fma($T {operands})"), ty, ty);
        }
        // The product is exact, so fusing changes nothing.
        for operands in
            ["%n, $T %y, $T $c", "%y, $T %n, $T $c", "%x, $T %y, $T %m", "%x, $T %y, $T %p"]
        {
            let start = "%x = uitofp nneg i64 %a.at to $T; %y = sitofp i64 %b.at to $T; %n = fneg $T %x; %m = fneg $T $c; %p = fmul $T $b, %m";
            self.idiom(&format!("{start}; %r = call $T @llvm.fmuladd($T {operands})"), ty, ty);
        }
        let start = format!("{COMPUTED}; {PLACE}; %x = load $T, ptr %p");
        for test in ["ogt $T %u, %x", "ule $T %u, %x", "olt $T %x, %u", "uge $T %x, %u"] {
            self.condition(&format!("{start}; %test = fcmp {test}"), ty);
        }
        for test in ["une", "uge", "ugt", "ule", "ult", "ueq", "uno", "ord"] {
            self.condition(&format!("{COMPUTED}; %test = fcmp {test} $T %u, 0.0"), ty);
            self.condition(&format!("{COMPUTED}; %test = fcmp {test} $T %u, %v"), ty);
        }
        for (bits, test) in [(32, "ole"), (64, "ole"), (32, "one")] {
            let count = format!(
                "%test = fcmp {test} $T $a, $b; %x = zext i1 %test to $R; \
                 %n = load $R, ptr %c.0.p; %r = add $R %n, %x"
            );
            self.idiom(&count, ty, Lane::Int(bits).scalar());
        }
        let twice = "%test = fcmp ogt $T %u, %v; %x = select i1 %test, i64 %a.at, i64 %b.at; \
                     %r = select i1 %test, i64 %c.at, i64 %x";
        self.idiom(&format!("{COMPUTED}; {twice}"), ty, Lane::Int(64).scalar());
        self.idiom(&format!("{PLACE}; store $T 0.0, ptr %p; %r = load $T, ptr %p"), ty, ty);
        self.idiom("%r = fadd $T $a, 0x3FB99999A0000000", ty, ty);
        if ty.lane.bits() == 64 {
            self.idiom("%r = fmul $T $a, 0.1", ty, ty);
        }
    }
}
