//! Programs of variables, plain numbers and accesses, which run on each target.

use dagmir::mir::AtomicOrdering::{Acquire, AcquireRelease, Release};
use dagmir::prelude::IntPredicate::{Eq, Ne, Slt};
use dagmir::prelude::*;
use dagmir::{Access, Definition, Error};

use crate::random::Random;
use crate::{execute, link_object, targets};

const VARIABLES: usize = 6;
const STEPS: u64 = 200;

fn check(define: impl Fn(&mut Module), expected: &str) {
    let mut portable = Module::portable();
    portable.declare("printf", Signature::values([I64], [I32]).variadic()).unwrap();
    define(&mut portable);
    for target in targets() {
        let folder = tempfile::tempdir().unwrap();
        portable.for_target(target).unwrap().compile(folder.path().join("module.o")).unwrap();
        link_object(target, "", folder.path());
        assert_eq!(execute(target, folder.path()), expected, "{target:?}");
    }
}

/// A block of a graph with any edges. It adds a variable to a hash if that has been set, and then
/// sets one to the hash, which also chooses the next block.
struct Step {
    reads: Option<usize>,
    writes: Option<usize>,
    next: [usize; 2],
}

fn random_steps(random: &mut Random) -> Vec<Step> {
    let count = 2 + random.below(24);
    let step = |at: usize| {
        let [reads, writes] =
            [1, 3].map(|odds| Some(random.below(odds * VARIABLES)).filter(|&it| it < VARIABLES));
        let next = [(); 2].map(|()| {
            if random.below(4) == 0 {
                random.below(count)
            } else {
                (at + 1 + random.below(3)) % count
            }
        });
        Step { reads, writes, next }
    };
    let mut steps = Vec::from_iter((0..count).map(step));
    // It is an error to read what cannot have been set.
    let mut written = vec![None; count];
    written[0] = Some(0);
    for at in (0..count).cycle().take(2 * count * count) {
        let Some(mask) = written[at] else { continue };
        for to in steps[at].next {
            *written[to].get_or_insert(0) |= mask | steps[at].writes.map_or(0, |it| 1 << it);
        }
    }
    for (step, mask) in steps.iter_mut().zip(written) {
        step.reads = step.reads.filter(|it| mask.unwrap_or(-1) >> it & 1 == 1);
    }
    steps
}

fn evaluate(steps: &[Step]) -> u64 {
    let (mut at, mut hash, mut variables) = (0, 1u64, [0; VARIABLES]);
    for _ in 0..STEPS {
        hash = hash
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .wrapping_add(steps[at].reads.map_or(0, |it| variables[it]));
        steps[at].writes.into_iter().for_each(|it| variables[it] = hash);
        at = steps[at].next[(hash >> 63) as usize];
    }
    hash
}

fn build(f: &Body, steps: &[Step]) {
    let ([hash, left, written], variables) =
        ([I64; 3].map(|ty| f.var(ty)), [I64; VARIABLES].map(|ty| f.var(ty)));
    let (blocks, done) = (Vec::from_iter(steps.iter().map(|_| f.block())), f.block());
    [(hash, 1), (left, STEPS), (written, 0)].into_iter().for_each(|(it, number)| f.set(it, number));
    for (step, &block) in steps.iter().zip(&blocks) {
        f.switch_to(block);
        f.set(hash, f.mul(f.get(hash), 0x9e37_79b9_7f4a_7c15_u64));
        if let Some(it) = step.reads {
            let is_set = f.icmp(Ne, f.and(f.get(written), 1 << it), 0);
            f.set(hash, f.add(f.get(hash), f.select(is_set, f.get(variables[it]), 0)));
        }
        if let Some(it) = step.writes {
            f.set(variables[it], f.get(hash));
            f.set(written, f.or(f.get(written), 1 << it));
        }
        f.set(left, f.sub(f.get(left), 1));
        let way = f.select(f.icmp(Eq, f.get(left), 0), 2, f.lshr(f.get(hash), 63));
        f.switch(way, &[(0, blocks[step.next[0]]), (1, blocks[step.next[1]])], done);
    }
    f.switch_to(done);
    f.ret(f.get(hash));
}

#[test]
fn variables_keep_their_values_along_any_edges() {
    let mut random = Random(7);
    let programs = Vec::from_iter((0..100).map(|_| random_steps(&mut random)));
    let define = |module: &mut Module| {
        let definition =
            |number| Definition::private(format!("f{number}"), Signature::values([], [I64]));
        let body = |number: usize, f: &Body| {
            build(f, &programs[number]);
            Ok::<_, Error>(())
        };
        module.define_all(&Vec::from_iter((0..programs.len()).map(definition)), body).unwrap();
        let main = |f: &Body| {
            let format = f.string("%lu\n");
            (0..programs.len()).for_each(|number| {
                _ = f.call("printf", &[format, f.call(&format!("f{number}"), &[])])
            });
            f.ret(f.number(I32, 0));
        };
        module.define("main", Signature::values([], [I32]), main).unwrap();
    };
    check(define, &String::from_iter(programs.iter().map(|it| format!("{}\n", evaluate(it)))));
}

#[test]
fn numbers_accesses_and_several_results() {
    let main = |f: &Body| {
        let show = |value| _ = f.call("printf", &[f.string("%ld "), f.sext(I64, value)]);
        let slot = f.stack_slot(16, 8);
        f.memset(slot, 0xff, 16);
        f.store(f.number(I32, 0x0102_0304), Access::at((slot, 1)).volatile());
        show(f.load(I16, (slot, 3)));
        f.store(f.number(I64, 40), Access::at((slot, 8)).atomic(Release));
        show(f.atomic_rmw(Opcode::G_ATOMICRMW_ADD, (slot, 8), f.number(I64, 2)));
        let [old, is_swapped] =
            f.compare_exchange(Access::at((slot, 8)).atomic(AcquireRelease), 42, f.number(I64, 7));
        f.trap_if(f.not(is_swapped));
        f.fence(Acquire);
        show(f.sub(old, f.load(I64, Access::at((slot, 8)).atomic(Acquire))));

        let room = f.alloca(old, 64);
        show(f.urem(room, 64));
        f.memcpy(room, f.data(Data::new().bytes([1, 2, 3, 4])), 4);
        f.memmove((room, 1), room, 3);
        show(f.load(I16, Access::at((room, 1)).aligned(1)));

        let wide = f.mul(f.zext(Type::I128, old), u64::MAX);
        show(f.trunc(I64, f.lshr(wide, 64)));
        let lanes = f.add(f.number(Type::V4I32, 3), 4);
        show(f.op(Opcode::G_VECREDUCE_ADD, I32, lanes));
        show(f.fptosi(I32, f.mul(f.number(Type::F16, 1.5), 4)));
        let results = f.call_all("several", &[f.number(I8, 200), f.number(F32, 2.5)]);
        results.into_iter().for_each(show);
        f.ret(f.number(I32, 0));
    };
    let several = |f: &Body| {
        let [byte, real] = f.arguments();
        let doubled = f.fptosi(I64, f.neg(f.add(real, real)));
        f.ret_all(&[f.sdiv(byte, 5), f.icmp(Slt, byte, 0), doubled, f.zext(I32, byte)]);
    };
    let define = |module: &mut Module| {
        module
            .define("several", Signature::values([I8, F32], [I8, I1, I64, I32]), several)
            .unwrap();
        module.define("main", Signature::values([], [I32]), main).unwrap();
    };
    check(define, "258 40 35 0 513 41 28 6 -11 -1 -5 200 ");
}

#[test]
fn a_landing_pad_sees_the_variables_as_they_were_at_the_call() {
    let main = |f: &Body| {
        let (stage, pad) = (f.var(I32), f.block());
        for (number, callee) in [(1, "labs"), (2, "pthread_exit"), (3, "labs")] {
            f.set(stage, number);
            f.invoke(callee, &[f.number(I64, 0)], pad);
        }
        f.trap();
        f.switch_to(pad);
        f.landing_pad(f.external("__gcc_personality_v0"), &[Clause::Cleanup]);
        f.call("printf", &[f.string("stage %d"), f.get(stage)]);
        f.call("exit", &[f.number(I64, 0)]);
        f.unreachable();
    };
    let define = |module: &mut Module| {
        for name in ["labs", "pthread_exit", "exit"] {
            module.declare(name, Signature::values([I64], [])).unwrap();
        }
        module.define("main", Signature::values([], [I32]), main).unwrap();
    };
    check(define, "stage 2");
}
