//! Nonsense, by file and by API, gets an error or MIR and never a panic.
//!
//! `DAGMIR_ROUNDS` sets how much of it there is.

use dagmir::dag::{Builder, DagFile, Function, Input, NodeRef, Order};
use dagmir::mir::machine::{PhysReg, RegClass, SubRegIndex, Subtarget, TargetFlags};
use dagmir::mir::{self, Label, Metadata};
use dagmir::prelude::*;
use dagmir::{Target, view};

use crate::random::Random;

fn rounds() -> u64 {
    std::env::var("DAGMIR_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap())
}

/// Takes a function through every stage that accepts it. Says whether it was emitted.
fn exercise(mut function: Function, random: &mut Random) -> bool {
    let target = Target::of(function.machine());
    let _ = (function.to_string(), view::dot(&function));
    let mut scheduler = dagmir::dag::Scheduler::new(random.pick(&[Order::Source, Order::Pressure]));
    let scheduled = match random.below(3) {
        0 => scheduler.reschedule(&mut function),
        _ => scheduler.schedule(&mut function),
    };
    let emitted = scheduled.and_then(|()| target.emitter().explain(&function));
    let Ok((mir, explanations)) = emitted.map_err(|error| error.to_string()) else { return false };
    let _ = (
        mir.to_string(),
        mir.canonical_text(),
        mir::verify(&mir).map_err(|faults| faults.to_string()),
    );
    view::Section::emitted(&function, &mir, &explanations);
    true
}

/// Each function of the emitter's tests, with the header of its file.
fn samples() -> Vec<(String, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emit")).unwrap();
    let mut texts: Vec<String> =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    texts.sort();
    let functions = |text: &String| {
        let mut pieces = text.split("\nfunction");
        let header = pieces.next().unwrap().to_owned();
        pieces.map(|rest| (header.clone(), format!("\nfunction{rest}"))).collect::<Vec<_>>()
    };
    texts.iter().flat_map(functions).collect()
}

#[test]
fn mutated_files() {
    const NUMBERS: [&str; 7] =
        ["0", "1", "-1", "65536", "4294967295", "9223372036854775807", "2147483657"];
    let (samples, mut emitted) = (samples(), 0);
    for seed in 0..rounds() {
        let random = &mut Random(seed);
        let (header, function) = &samples[random.below(samples.len())];
        let separator = random.pick(&[' ', ' ', ',', '\n']);
        let mut pieces: Vec<String> = function.split(separator).map(String::from).collect();
        for _ in 0..=random.below(2) {
            let (at, other) = (random.below(pieces.len()), random.below(pieces.len()));
            let stranger: Vec<&str> =
                samples[random.below(samples.len())].1.split(separator).collect();
            match random.below(6) {
                0 => pieces.swap(at, other),
                1 => pieces[at].clear(),
                2 => pieces.insert(at, pieces[other].clone()),
                3 => pieces.insert(at, random.pick(&stranger).into()),
                4 => pieces[at] = pieces[at].replacen(char::is_numeric, random.pick(&NUMBERS), 1),
                _ => pieces[at] = random.pick(&stranger).into(),
            }
        }
        let source = format!("{header}{}", pieces.join(&separator.to_string()));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let file = DagFile::split(&source, |name| Ok(Target::named(name)?.machine)).ok()?;
            Some(
                file.functions()
                    .flatten()
                    .filter(|function| exercise(function.clone(), random))
                    .count(),
            )
        }));
        emitted += outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}")).unwrap_or(0);
    }
    assert!(emitted as u64 > rounds() / 20, "only {emitted} got as far as MIR");
}

/// Makes calls that have the right types and little else.
fn babble(f: &Builder, random: &mut Random) {
    let machine = f.subtarget().machine();
    let (mut values, mut blocks) = (Vec::new(), vec![f.current_block()]);
    let mut nodes: Vec<NodeRef> = Vec::new();
    for _ in 0..random.below(8) {
        let ty = random.pick(&[I32, I32, I64, I64, F64, I8, Type::Untyped, Type::V4I32]);
        let reg = PhysReg::from_index(1 + random.below(machine.register_count()));
        let block = random.pick(&blocks);
        let undefined = f.op(Opcode::IMPLICIT_DEF, ty, ());
        let value = if values.is_empty() { undefined } else { random.pick(&values) };
        let limit = random.pick(&[machine.opcode_count(), machine.opcode_count(), 60]);
        let opcode = Opcode::from_index(random.below(limit));
        let descriptor = machine.descriptor(opcode);
        let slots = &descriptor.operands()[descriptor.def_count()..];
        let mut operands: Vec<Input> = Vec::new();
        for position in 0..slots.len() + random.below(8).saturating_sub(5) {
            let class = slots.get(position).and_then(|&slot| f.subtarget().slot_class(slot));
            let own_type = class.and_then(|class| machine.class_types(class).next());
            operands.push(match (random.below(30), own_type) {
                (0, _) => reg.into(),
                (1, _) => block.into(),
                (2, _) => RegClass::from_index(random.below(machine.class_count() + 1)).into(),
                (3, _) => {
                    SubRegIndex::from_index(1 + random.below(machine.sub_reg_index_count())).into()
                }
                (4, _) => f.global("g").plus(i32::MAX).flags(TargetFlags(random.next() as u16)),
                (5, _) => f.constant(1.0, 1 << random.below(34)),
                (6..10, _) => value.into(),
                (_, Some(ty)) => f.op(Opcode::IMPLICIT_DEF, ty, ()).into(),
                (_, None) => (random.next() as i64 >> random.below(64)).into(),
            });
        }
        let node = f.node(opcode, operands);
        match random.below(16) {
            0 => blocks.push(f.block()),
            1 => f.switch_to(block),
            2 => values.push(f.phi(block, ty)),
            3 => f.feed(value, undefined),
            4 => values.push(f.name("x", f.live_in(reg, ty))),
            5 => _ = f.jump_table("block-address", &blocks),
            6 if !nodes.is_empty() => values.push(f.read_after(random.pick(&nodes), reg, ty)),
            7 if !nodes.is_empty() => nodes.push(node.glued_to(random.pick(&nodes)).add()),
            8 => nodes.push(node.reads(reg, value).add()),
            9 => {
                f.set_debug_location(Some(Metadata(Label::number(1))));
                f.debug_value(Metadata(Label::number(0)), value);
            }
            10 => values.extend(node.divergent().results([ty, I32])),
            _ if descriptor.def_count() == 0 => nodes.push(node.add()),
            _ => values.push(node.result(ty)),
        }
    }
    f.node(Opcode::FAKE_USE, values).add();
    f.unreachable();
}

#[test]
fn arbitrary_calls_to_the_builder() {
    let machines = ["x86_64", "aarch64", "riscv64", "arm", "amdgcn"]
        .map(|name| Target::named(name).unwrap().machine);
    let subtargets = machines.map(|machine| Subtarget::new(machine, "", "").unwrap());
    let survives = |&seed: &u64| {
        let outcome = std::panic::catch_unwind(|| {
            let random = &mut Random(seed);
            let built = Function::build("f", &subtargets[seed as usize % 5], |f| babble(f, random));
            built
                .map_err(|error| error.to_string())
                .is_ok_and(|function| exercise(function, random))
        });
        outcome.unwrap_or_else(|_| panic!("seed {seed}"))
    };
    let emitted = (0..rounds()).filter(survives).count();
    assert!(emitted as u64 > rounds() / 20, "only {emitted} got as far as MIR");
}
