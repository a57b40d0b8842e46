//! Seeded random programs, built through the public API and evaluated as they are built.
//!
//! They read flags long after they were set, across calls and other arithmetic, so that the
//! scheduler has to reorder, clone and copy.

use dagmir::prelude::*;
use dagmir::{Target, aarch64 as a64, x86_64 as x86};

/// SplitMix64.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(crate) fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())]
    }
}

/// A value with what it will be at run time.
type Known = (Value, u64);

/// A condition: its codes on x86-64 and on AArch64, and what it means.
type Condition = (i32, i32, fn(u64, u64) -> bool);

const CONDITIONS: [Condition; 4] = [
    (2, 3, |a, b| a < b),
    (5, 1, |a, b| a != b),
    (12, 11, |a, b| (a as i64) < b as i64),
    (13, 10, |a, b| a as i64 >= b as i64),
];

struct Generator<'g, 'm, 'a> {
    f: &'g Body<'m, 'a>,
    is_x86: bool,
    random: &'g mut Random,
    cells: &'g mut [u64; 4],
    values: Vec<Known>,
    /// Flags of this block, with the two numbers that were compared.
    flags: Vec<(Value, u64, u64)>,
}

/// A module whose `main` prints a line for each of `count` functions, and those lines.
pub(crate) fn program(
    target: Target,
    seed: u64,
    count: usize,
    describe: fn(&Body, Value),
) -> (Module, String) {
    let (mut module, mut random) = (Module::new(target), Random(seed));
    let is_x86 = target.machine.name() == "x86_64";
    let (mut cells, mut expected) = ([0; 4], String::new());
    module.set_source_file("random");
    module.define_data("cells", Data::new().zeros(32).mutable()).unwrap();
    module.define_data("format", Data::c_string("%lx\n")).unwrap();
    module.declare("printf", Signature::new([Pointer], Int).variadic()).unwrap();
    let mix = module.define_private("mix", Signature::new([Long, Long], Long), |f| {
        let [a, b] = f.arguments();
        f.ret(f.op(if is_x86 { x86::SUB64rr } else { a64::SUBXrr }, I64, (b, a)));
    });
    mix.unwrap();
    for number in 0..count {
        let built = module.define(&format!("f{number}"), Signature::new([], Long), |f| {
            let (random, cells) = (&mut random, &mut cells);
            let mut generator =
                Generator { f, is_x86, random, cells, values: vec![], flags: vec![] };
            expected += &format!("{:x}\n", generator.function(describe));
        });
        built.unwrap();
    }
    let main = module.define("main", Signature::new([], Int), |f| {
        for number in 0..count {
            f.call("printf", &[f.address("format"), f.call(&format!("f{number}"), &[])]);
        }
        f.ret(f.op(if is_x86 { x86::MOV32ri } else { a64::MOVi32imm }, I32, 0));
    });
    main.unwrap();
    (module, expected)
}

impl Generator<'_, '_, '_> {
    fn function(&mut self, describe: fn(&Body, Value)) -> u64 {
        self.constant();
        for line in 1..2 + self.random.below(60) {
            self.f.at(line as u32, 1);
            match self.random.below(16) {
                0 | 1 => self.constant(),
                2..=4 => self.arithmetic(),
                5 | 6 => self.subtract(),
                7 => self.compare_with_cell(),
                8..=11 => self.select(),
                12 => self.load(),
                13 => self.store(),
                14 => self.call(),
                _ => self.branch(),
            }
            describe(self.f, self.random.pick(&self.values).0);
        }
        let add = self.either(x86::ADD64rr, a64::ADDXrr);
        let kept = self.values.iter().copied().rev().take(12);
        let sum =
            kept.reduce(|a, b| (self.f.op(add, I64, (a.0, b.0)), a.1.wrapping_add(b.1))).unwrap();
        self.f.ret(sum.0);
        sum.1
    }

    fn either<T>(&self, on_x86: T, on_aarch64: T) -> T {
        if self.is_x86 { on_x86 } else { on_aarch64 }
    }

    fn two(&mut self) -> (Known, Known) {
        (self.random.pick(&self.values), self.random.pick(&self.values))
    }

    fn constant(&mut self) {
        let number = self.random.next();
        let value = self.f.op(self.either(x86::MOV64ri, a64::MOVi64imm), I64, number as i64);
        self.values.push((value, number));
    }

    fn arithmetic(&mut self) {
        let (a, b) = self.two();
        let (opcode, result) = match self.random.below(2) {
            0 => (self.either(x86::XOR64rr, a64::EORXrr), a.1 ^ b.1),
            _ => (self.either(x86::ADD64rr, a64::ADDSXrr), a.1.wrapping_add(b.1)),
        };
        self.values.push((self.f.op(opcode, I64, (a.0, b.0)), result));
    }

    fn subtract(&mut self) {
        let (a, b) = self.two();
        let node = self.f.node(self.either(x86::SUB64rr, a64::SUBSXrr), (a.0, b.0));
        let [difference, flags] = node.results([I64, I32]);
        self.values.push((difference, a.1.wrapping_sub(b.1)));
        self.flags.push((flags, a.1, b.1));
    }

    /// It reads memory, so it cannot be cloned.
    fn compare_with_cell(&mut self) {
        if !self.is_x86 {
            return self.subtract();
        }
        let (a, cell) = (self.random.pick(&self.values), self.random.below(4));
        let address = x86::at(self.f.address("cells"), 8 * cell as i32);
        self.flags.push((self.f.op(x86::CMP64rm, I32, (a.0, address)), a.1, self.cells[cell]));
    }

    /// Some flags, the code of a condition on them, and whether it holds.
    fn condition(&mut self) -> (Value, i32, bool) {
        if self.flags.is_empty() {
            self.subtract();
        }
        let (flags, a, b) = self.random.pick(&self.flags);
        let (on_x86, on_aarch64, holds) = self.random.pick(&CONDITIONS);
        (flags, self.either(on_x86, on_aarch64), holds(a, b))
    }

    fn select(&mut self) {
        let ((flags, code, holds), (yes, no)) = (self.condition(), self.two());
        let node = match self.is_x86 {
            true => self.f.node(x86::CMOV64rr, (no.0, yes.0, code)).reads(x86::EFLAGS, flags),
            false => self.f.node(a64::CSELXr, (yes.0, no.0, code)).reads(a64::NZCV, flags),
        };
        self.values.push((node.result(I64), if holds { yes.1 } else { no.1 }));
    }

    fn load(&mut self) {
        let (base, cell) = (self.f.address("cells"), self.random.below(4));
        let value = match self.is_x86 {
            true => self.f.op(x86::MOV64rm, I64, x86::at(base, 8 * cell as i32)),
            false => self.f.op(a64::LDRXui, I64, (base, cell as i32)),
        };
        self.values.push((value, self.cells[cell]));
    }

    fn store(&mut self) {
        let (base, cell) = (self.f.address("cells"), self.random.below(4));
        let (value, number) = self.random.pick(&self.values);
        match self.is_x86 {
            true => self.f.node(x86::MOV64mr, (x86::at(base, 8 * cell as i32), value)).add(),
            false => self.f.node(a64::STRXui, (value, base, cell as i32)).add(),
        };
        self.cells[cell] = number;
    }

    fn call(&mut self) {
        let (a, b) = self.two();
        self.values.push((self.f.call("mix", &[a.0, b.0]), b.1.wrapping_sub(a.1)));
    }

    fn branch(&mut self) {
        let (f, (flags, code, holds), (yes, no)) = (self.f, self.condition(), self.two());
        let (otherwise, join) = (f.block(), f.block());
        let merged = f.phi(join, I64);
        f.feed(merged, yes.0);
        match self.is_x86 {
            true => f.node(x86::JCC_1, (join, code)).reads(x86::EFLAGS, flags).add(),
            false => f.node(a64::Bcc, (code, join)).reads(a64::NZCV, flags).add(),
        };
        f.switch_to(otherwise);
        f.feed(merged, no.0);
        f.switch_to(join);
        self.values.push((merged, if holds { yes.1 } else { no.1 }));
        self.flags.clear();
    }
}
