//! Seeded random functions of generic nodes, evaluated as they are built.

mod floats;
mod integers;
mod memory;

use dagmir::Target;
use dagmir::prelude::*;

use crate::random::Random;

const NUMBERS: [Type; 4] = [I8, I16, I32, I64];
const TYPES: [Type; 9] = [I1, I8, I16, I32, I32, I64, I64, F32, F64];
pub(crate) const RESULTS: usize = 3;

/// A value with the bits that it will have. Those of a NaN are unknown.
#[derive(Clone, Copy)]
struct Known {
    value: Value,
    ty: Type,
    bits: u64,
}

struct Generator<'g, 'm, 'a> {
    f: &'g Body<'m, 'a>,
    target: &'static str,
    random: Random,
    earlier: Vec<Known>,
    depth: u32,
    stack: dagmir::dag::Slot,
}

/// A function named `case<seed>`, which stores these results through its argument.
#[allow(dead_code, reason = "only the tests that run it read this")]
pub(crate) struct Case {
    pub(crate) seed: u64,
    pub(crate) results: [u64; RESULTS],
}

fn width(ty: Type) -> u32 {
    ty.bits().unwrap()
}

fn wrap(bits: u64, ty: Type) -> u64 {
    bits & u64::MAX >> (64 - width(ty))
}

impl Known {
    fn signed(self) -> i64 {
        (self.bits << (64 - width(self.ty))) as i64 >> (64 - width(self.ty))
    }
}

fn empty_module(target: Target) -> Module {
    let features = if target.machine.name() == "riscv64" { "+zbb" } else { "" };
    let mut module = Module::for_processor(target, "", features).unwrap();
    module.define_data("near", Data::new().zeros(memory::SIZE).mutable()).unwrap();
    module.define_data("far", Data::new().zeros(memory::SIZE).mutable().exported()).unwrap();
    module
}

fn define(module: &mut Module, target: Target, seed: u64) -> Case {
    let mut results = [0; RESULTS];
    let defined = module.define(&format!("case{seed}"), Signature::new([Pointer], None), |f| {
        let ([out], stack) = (f.arguments(), f.stack_slot(memory::SIZE, 16));
        let (target, random) = (target.machine.name(), Random(seed));
        let mut generator = Generator { f, target, random, earlier: Vec::new(), depth: 0, stack };
        for (result, offset) in results.iter_mut().zip((0..).step_by(8)) {
            let ty = generator.random.pick(&TYPES);
            let known = generator.operation(ty);
            let known = generator.observed(known);
            let place = f.op(Opcode::G_PTR_ADD, I64, (out, f.op(Opcode::G_CONSTANT, I64, offset)));
            f.node(Opcode::G_STORE, (known.value, place)).add();
            *result = known.bits;
        }
        f.ret(None);
    });
    defined.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    Case { seed, results }
}

/// The first `count` cases from `first` on, and of the next `searched` those that use a new rule.
pub(crate) fn program(
    target: Target,
    first: u64,
    count: u64,
    searched: u64,
) -> (Module, Vec<Case>) {
    let mut module = empty_module(target);
    let mut cases: Vec<Case> =
        (first..first + count).map(|seed| define(&mut module, target, seed)).collect();
    let mut unused: Vec<_> = module.selector().unwrap().unused_rules().cloned().collect();
    for seed in first + count..first + count + searched {
        let mut trial = empty_module(target);
        define(&mut trial, target, seed);
        // Both lists are in the order of the rules.
        let mut spared = trial.selector().unwrap().unused_rules();
        if !unused.iter().all(|rule| spared.any(|other| other.line == rule.line && other == rule)) {
            cases.push(define(&mut module, target, seed));
            unused = module.selector().unwrap().unused_rules().cloned().collect();
        }
    }
    (module, cases)
}

/// The cases that the tests of both the rules' use and their results take.
pub(crate) fn standard_program(target: Target) -> (Module, Vec<Case>) {
    program(target, 0, 200, 12000)
}

impl Generator<'_, '_, '_> {
    fn chance(&mut self, one_in: usize) -> bool {
        self.random.below(one_in) == 0
    }

    fn node(&self, opcode: Opcode, ty: Type, operands: &[Known], bits: u64) -> Known {
        let operands: Vec<Value> = operands.iter().map(|known| known.value).collect();
        Known { value: self.f.op(opcode, ty, operands), ty, bits: wrap(bits, ty) }
    }

    fn opcode(&self, name: &str) -> Opcode {
        self.f.subtarget().machine().opcode(name).unwrap()
    }

    fn constant(&self, ty: Type, bits: u64) -> Known {
        let value = match ty {
            F32 => self.f.fconstant(f32::from_bits(bits as u32)),
            F64 => self.f.fconstant(f64::from_bits(bits)),
            _ => self.f.op(Opcode::G_CONSTANT, ty, wrap(bits, ty) as i64),
        };
        Known { value, ty, bits: wrap(bits, ty) }
    }

    /// A value that no rule sees through, with rubbish in the rest of its register.
    fn opaque(&mut self, ty: Type, bits: u64) -> Known {
        if matches!(ty, I64 | F32 | F64) {
            return self.node(Opcode::G_FREEZE, ty, &[self.constant(ty, bits)], bits);
        }
        let rubbish = self.random.next() << width(ty);
        let whole = self.opaque(I64, rubbish | wrap(bits, ty));
        self.node(Opcode::G_TRUNC, ty, &[whole], bits)
    }

    fn constant_or_opaque(&mut self, ty: Type, bits: u64) -> Known {
        if self.chance(2) { self.constant(ty, bits) } else { self.opaque(ty, bits) }
    }

    fn edge_value(&mut self, ty: Type) -> u64 {
        if matches!(ty, F32 | F64) { self.edge_float(ty) } else { self.edge_integer() }
    }

    fn operand(&mut self, ty: Type) -> Known {
        let bits = self.edge_value(ty);
        // Whatever an undefined value is, it is that each time.
        if ty == I1 && self.chance(16) {
            let unknown = self.node(Opcode::G_IMPLICIT_DEF, ty, &[], 0);
            let frozen = self.node(Opcode::G_FREEZE, ty, &[unknown], 0);
            return self.node(Opcode::G_XOR, ty, &[frozen, frozen], 0);
        }
        let shared = self.earlier.iter().rfind(|known| known.ty == ty).copied();
        match self.random.below(if self.depth < 2 { 12 } else { 7 }) {
            0..3 => self.constant(ty, bits),
            6 if let Some(shared) = shared => shared,
            3..7 => self.opaque(ty, bits),
            7 | 8 if ty != I1 => self.deeper(|this| this.load(ty)),
            9 if NUMBERS.contains(&ty) => self.deeper(|this| this.idiom(ty)),
            _ => self.deeper(|this| this.operation(ty)),
        }
    }

    fn deeper(&mut self, make: impl FnOnce(&mut Self) -> Known) -> Known {
        self.depth += 1;
        let known = make(self);
        self.depth -= 1;
        self.earlier.push(known);
        known
    }

    fn operation(&mut self, ty: Type) -> Known {
        match (self.random.below(12), ty) {
            (0, _) => self.choice(ty),
            (1 | 2, _) if ty != I1 => self.load(ty),
            (_, F32 | F64) => self.float_operation(ty),
            _ => self.integer_operation(ty),
        }
    }

    /// A select, or else a branch and a PHI.
    fn choice(&mut self, ty: Type) -> Known {
        let (f, a, b) = (self.f, self.operand(ty), self.operand(ty));
        let condition = if self.chance(4) { self.operand(I1) } else { self.comparison() };
        let bits = if condition.bits == 1 { a.bits } else { b.bits };
        if self.chance(2) {
            return self.node(Opcode::G_SELECT, ty, &[condition, a, b], bits);
        }
        let (then, after) = (f.block(), f.block());
        let value = f.phi(after, ty);
        f.feed(value, b.value);
        f.branch(condition.value, then, after);
        f.switch_to(then);
        f.feed(value, a.value);
        f.switch_to(after);
        Known { value, ty, bits }
    }

    fn comparison(&mut self) -> Known {
        if self.chance(3) { self.float_comparison() } else { self.integer_comparison() }
    }

    /// An `i64` that shows all that is known of a value.
    fn observed(&mut self, known: Known) -> Known {
        let known = match known.ty {
            F32 | F64 if known.real().is_nan() => Known {
                value: self.f.fcmp(FloatPredicate::Uno, known.value, known.value),
                ty: I1,
                bits: 1,
            },
            F32 => self.node(Opcode::G_BITCAST, I32, &[known], known.bits),
            F64 => self.node(Opcode::G_BITCAST, I64, &[known], known.bits),
            _ => known,
        };
        if known.ty == I64 { known } else { self.node(Opcode::G_ZEXT, I64, &[known], known.bits) }
    }
}
