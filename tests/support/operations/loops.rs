//! Counted loops over arrays, in each shape that strength reduction tells apart.

use super::Generator;
use super::values::Lane;

/// The start, the step and the test of a counter `%i`, whose next value is `%next`. `%n` is 1 to 4.
const COUNTERS: [(&str, i64, &str); 12] = [
    ("0", 1, "ne i64 %next, %n"),
    ("0", 1, "ne i64 %i, %n"),
    ("0", 2, "ne i64 %next, %twice"),
    ("1", 1, "ne i64 %next, 5"),
    ("%n", -1, "ne i64 %next, 0"),
    ("%n", -1, "sgt i64 %i, 1"),
    ("0", 2, "slt i64 %i, 3"),
    ("0", 1, "slt i64 %i, %low"),
    ("0", 1, "ult i64 %next, %n"),
    ("%n", 1, "ne i64 %other, %twice"),
    ("0", 1, "ne i64 %next, %far"),
    ("0", 1, "eq i64 %next, %far"),
];

/// Each makes `%p` an address in `%table`.
const ADDRESSES: [&str; 11] = [
    "%p = getelementptr i32, ptr %table, i64 %i",
    "%p = getelementptr i64, ptr %table, i64 %next",
    "%p = getelementptr [24 x i8], ptr @i64.Any, i64 %i, i64 4",
    "%p = getelementptr [24 x i8], ptr %row, i64 %next",
    "%x = shl i64 %i, 1; %y = or disjoint i64 %x, 1; %p = getelementptr i32, ptr %row, i64 %y",
    "%x = xor i64 %i, -1; %y = add i64 %x, 20; %p = getelementptr i16, ptr %row, i64 %y",
    "%x = sub i64 %j, %i; %y = add i64 %x, 40; %p = getelementptr i64, ptr %table, i64 %y",
    "%p = getelementptr i8, ptr %walker, i64 8",
    "%x = mul i64 %i, %n; %p = getelementptr i32, ptr %row, i64 %x",
    "%x = mul i64 %twice, %next; %y = add i64 %x, 3; %p = getelementptr i16, ptr %table, i64 %y",
    "%x = add i64 %j, %n; %y = mul i64 %x, %low; %p = getelementptr i8, ptr %row, i64 %y",
];

impl Generator {
    /// Loops of one block, whose accesses can step their own pointers.
    fn copying_loops(&mut self) {
        for name in ["i8", "i16", "i32", "i64", "float", "double", "<2 x i64>", "i128", "<4 x i64>"]
        {
            for (start, step, end) in [(0, 1, 2), (1, -1, -1)] {
                let body = format!(
                    "%m = alloca [64 x i8]; store i256 0, ptr %m; %to = freeze ptr %m; \
                     %row = getelementptr i64, ptr @i64.Any, i64 %b.at; br label %loop; \
                     loop: %i = phi i64 [{start}, %0], [%next, %loop]; \
                     %p = getelementptr {name}, ptr %row, i64 %i; %x = load {name}, ptr %p, align 1; \
                     %q = getelementptr {name}, ptr %to, i64 %i; store {name} %x, ptr %q, align 1; \
                     %next = add i64 %i, {step}; %again = icmp ne i64 %next, {end}; \
                     br i1 %again, label %loop, label %end; end: %r = load i256, ptr %m, align 1"
                );
                self.idiom(&body, Lane::Int(64).scalar(), Lane::Int(256).scalar());
            }
        }
    }

    /// Loops that are left with a counter's last value, which a `PHI` or another loop then reads.
    fn searching_loops(&mut self) {
        let ty = Lane::Int(64).scalar();
        for (start, step) in [(0, 1), (9, -1), (1, 2)] {
            let body = format!(
                "%odd = trunc i64 %c.at to i1; br label %loop; \
                 loop: %i = phi i64 [{start}, %0], [%next, %loop]; %next = add i64 %i, {step}; \
                 %p = getelementptr i64, ptr @i64.Any, i64 %i; %x = load i64, ptr %p; \
                 %again = icmp ne i64 %i, 7; br i1 %again, label %loop, label %left; \
                 left: %y = mul i64 %i, %x; br i1 %odd, label %more, label %end; \
                 more: %j = phi i64 [%i, %left], [%other, %more]; %other = add i64 %j, 1; \
                 %q = getelementptr i64, ptr %p, i64 %j; %z = load i64, ptr %q; \
                 %on = icmp ult i64 %other, 10; br i1 %on, label %more, label %end; \
                 end: %last = phi i64 [%i, %left], [%z, %more]; %r = add i64 %last, %y"
            );
            self.idiom(&body, ty, ty);
        }
    }

    pub(super) fn loops(&mut self) {
        let ty = Lane::Int(64).scalar();
        self.copying_loops();
        self.searching_loops();
        for ((start, step, test), first) in
            COUNTERS.into_iter().flat_map(|it| ADDRESSES.map(|address| (it, address)))
        {
            let second = ["%x", "%y", "%p"]
                .iter()
                .fold(self.random.pick(&ADDRESSES).to_owned(), |text, name| {
                    text.replace(name, &format!("{name}2"))
                });
            let addend = self.random.pick(&["1", "1", "%next", "%i"]);
            let result = self.random.pick(&["%new", "%new", "%new", "%next", "%i"]);
            // Multiplied by 8, the bound `%far` would look near. The loop leaves long before it.
            let stays = if test.contains("%far") { "ult i64 %j, 9" } else { "ne i64 %a.at, 3" };
            let exit = match test == "ne i64 %next, %far" || self.random.below(3) == 0 {
                true => format!("%stays = icmp {stays}; br i1 %stays, label %latch, label %end"),
                false => "br label %latch".into(),
            };
            let body = format!(
                "%low = and i64 %a.at, 3; %n = add i64 %low, 1; %twice = shl i64 %n, 1; \
                 %far = add i64 %n, 2305843009213693952; %table = freeze ptr @i64.Any; \
                 %row = getelementptr i64, ptr %table, i64 %b.at; br label %loop; \
                 loop: %i = phi i64 [{start}, %0], [%next, %latch]; %j = phi i64 [0, %0], [%other, %latch]; \
                 %walker = phi ptr [%row, %0], [%further, %latch]; %sum = phi i64 [$a, %0], [%total, %latch]; \
                 %next = add i64 %i, {step}; %other = add i64 %j, 2; %factor = xor i64 {addend}, 31; \
                 %further = getelementptr i8, ptr %walker, i64 12; {first}; \
                 %read = load i32, ptr %p, align 1; %wide = zext i32 %read to i64; \
                 %scaled = mul i64 %sum, %factor; %new = add i64 %scaled, %wide; \
                 store i64 %new, ptr getelementptr (i8, ptr @scratch, i64 8); {exit}; \
                 latch: {second}; %more = load i64, ptr %p2, align 1; %total = xor i64 %new, %more; \
                 %again = icmp {test}; br i1 %again, label %loop, label %end; \
                 end: %last = load i64, ptr getelementptr (i8, ptr @scratch, i64 8); \
                 %r = add i64 %last, {result}"
            );
            self.idiom(&body, ty, ty);
        }
    }
}
