//! Snapshots whose names stay.

use dagmir::pipeline::Pass;
use dagmir::prelude::*;
use dagmir::x86_64::*;
use dagmir::{Snapshot, Stable, aarch64, riscv64};
use fastrand::Rng;

use crate::command::run;

/// A recursive selector, which names nothing. It adds one more instruction at the value of a number.
struct Selector {
    rng: Rng,
    values: u32,
    insertion: Option<(u32, Rng)>,
}

impl Selector {
    fn expression(&mut self, f: &Body, depth: u32) -> Value {
        let [p, a, b] = f.arguments();
        let value = match self.rng.u8(if depth == 0 { 0..3 } else { 2..12 }) {
            0 => [a, b][self.rng.usize(..2)],
            1 => f.op(MOV64ri, I64, self.rng.i64(0..1000)),
            2 => f.op(MOV64rm, I64, at(p, 8 * self.rng.i32(0..50))),
            3 => f.call("g", &[self.expression(f, depth - 1)]),
            _ => {
                let inputs = (self.expression(f, depth - 1), self.expression(f, depth - 1));
                f.op([ADD64rr, SUB64rr, IMUL64rr][self.rng.usize(..3)], I64, inputs)
            }
        };
        self.values += 1;
        match self
            .insertion
            .as_mut()
            .filter(|it| it.0 == self.values)
            .map(|it| (it.1.u8(..5), it.1.i32(1..60)))
        {
            None => value,
            Some((0, _)) => f.op(NEG64r, I64, value),
            Some((1, number)) => f.op(ADD64ri32, I64, (value, number)),
            Some((choice, _)) => {
                f.op([ADD64rr, SUB64rr, IMUL64rr][usize::from(choice - 2)], I64, (value, p))
            }
        }
    }

    fn module(&mut self) -> Module {
        let mut module = Module::new(target());
        module.declare("g", Signature::new([Long], Long)).unwrap();
        let body = |f: &Body| {
            let p = f.argument_list()[0];
            while self.values < 50 {
                let value = self.expression(f, 4);
                f.node(MOV64mr, (at(p, 8 * self.rng.i32(0..50)), value)).add();
                if self.rng.bool() {
                    f.switch_to(f.block());
                }
            }
            f.ret(None);
        };
        module.define("f", Signature::new([Pointer, Long, Long], None), body).unwrap();
        module
    }
}

/// How many lines of `new` are not in `old`, but for one new line and the lines that read it.
fn other_changes(old: &str, new: &str) -> usize {
    let fresh = Vec::from_iter(new.lines().filter(|line| !old.lines().any(|it| it == *line)));
    let first = fresh.first().and_then(|line| line.trim().split_once(':')).map_or("", |it| it.0);
    fresh.iter().filter(|line| !line.split([' ', ',', ':']).any(|word| word == first)).count()
}

#[test]
fn a_new_instruction_changes_its_own_line_and_those_of_its_users() {
    let (mut stable, mut numbered): (Vec<usize>, Vec<usize>) = (0..101)
        .map(|seed| {
            let insertion = (Rng::with_seed(seed).u32(1..=50), Rng::with_seed(!seed));
            let [old, new] = [None, Some(insertion)].map(|insertion| {
                Selector { rng: Rng::with_seed(seed), values: 0, insertion }.module()
            });
            let [before, after] = [&old, &new].map(|module| module.stable().snapshot().unwrap());
            assert!(before.lines().count() > 30, "{before}");
            let defs = Vec::from_iter(
                after.lines().filter_map(|it| it.trim().strip_prefix('%')?.split(':').next()),
            );
            assert_eq!(
                defs.len(),
                std::collections::HashSet::<_>::from_iter(&defs).len(),
                "{after}"
            );
            (
                other_changes(&before, &after),
                other_changes(&old.snapshot().unwrap(), &new.snapshot().unwrap()),
            )
        })
        .unzip();
    stable.sort_unstable();
    numbered.sort_unstable();
    println!("stable: {stable:?}\nnumbered: {numbered:?}");
    assert!(stable[60] == 0 && numbered[50] > 10);
}

#[test]
fn every_stage_of_a_module_is_shown() {
    let module = crate::portable::program().for_target(target()).unwrap();
    assert_mir_snapshot!("built", module.stable().as_built());
    for pass in [Pass::Lower, Pass::Select, Pass::Emit, Pass::Regalloc, Pass::Encode] {
        assert_mir_snapshot!(pass.name(), module.stable().after(pass));
    }
}

fn doubling(mut module: Module) -> Module {
    let body = |f: &Body| f.ret(f.shl(f.argument_list()[0], 1));
    module.define("double", Signature::values([I64], [I64]), body).unwrap();
    module
}

#[test]
fn a_module_for_a_target_remembers_how_it_was_built() {
    let [own, portable] = [Module::new(target()), Module::portable()]
        .map(|it| doubling(it).stable().as_built().snapshot().unwrap());
    assert!(own == portable && own.contains("G_SHL"), "{own}{portable}");
}

#[test]
fn one_call_shows_several_targets() {
    let targets = [target(), aarch64::target(), riscv64::target()];
    assert_mir_snapshot!(doubling(Module::portable()).stable().on(targets).after(Pass::Encode));
}

#[test]
fn each_file_of_a_folder_has_its_snapshot() {
    assert_file_snapshots!("inputs", |file| file.on([aarch64::target()]));
}

#[test]
fn the_command_writes_the_same() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/generic.dag");
    let file = || Stable::file(path);
    let cases = [
        (&[][..], file()),
        (&["--as-built"], file().as_built()),
        (&["--stop-after", "encode"], file().after(Pass::Encode)),
    ];
    for (options, stable) in cases {
        let arguments = [&["emit", path, "--snapshot"], options].concat();
        assert_eq!(run(&arguments, ""), (Some(0), stable.snapshot().unwrap()));
    }
}

#[test]
fn what_cannot_be_shown_is_explained() {
    let (portable, own) = (doubling(Module::portable()), doubling(Module::new(target())));
    let emitted = own.emit();
    let cases = [
        portable.stable(),
        own.stable().on([aarch64::target()]),
        own.functions()[0].stable().as_built(),
        emitted.stable().after(Pass::Select),
        Stable::file("absent.dag"),
    ];
    insta::assert_snapshot!(cases.map(|it| format!("{}\n", it.snapshot().unwrap_err())).concat());
}

/// A loop that counts a stack slot down, and says so to a debugger if it has a source file.
fn counting(source: Option<&str>) -> Module {
    let mut module = Module::new(target());
    source.into_iter().for_each(|path| module.set_source_file(path));
    let body = |f: &Body| {
        let ([n], slot, [again, done]) =
            (f.arguments(), f.stack_slot(8, 8), [f.block(), f.block()]);
        f.at(1, 1);
        f.variable_in("count", Long, slot);
        f.store(n, slot);
        f.switch_to(again);
        let next = f.sub(f.load(I64, slot), 1);
        f.variable("next", Long, next);
        f.store(next, slot);
        f.branch(f.icmp(IntPredicate::Sgt, next, 0), again, done);
        f.switch_to(done);
        f.ret(None);
    };
    module.define("count", Signature::values([I64], []), body).unwrap();
    module
}

#[test]
fn debug_information_changes_no_stage() {
    let modules = [counting(None), counting(Some("count.toy"))];
    assert!(modules[1].snapshot().unwrap().contains("DBG_VALUE"));
    for &pass in Pass::ALL {
        let [plain, described] =
            modules.each_ref().map(|it| it.stable().after(pass).snapshot().unwrap());
        assert_eq!(plain, described, "{pass:?}");
    }
}

#[test]
fn padding_is_no_part_of_an_instruction() {
    assert_mir_snapshot!(counting(None).stable().after(Pass::Encode));
}

#[test]
fn a_function_keeps_the_rules_that_it_was_defined_with() {
    let mut module = doubling(Module::new(target()));
    let before = module.stable().after(Pass::Select).snapshot().unwrap();
    let rules = "dagmir-rules 1\ntarget x86_64\nG_SHL:i64(x, _) => NEG64r(x)\n";
    module.set_rules(&target().compile_rules("odd.rules", rules, &[]).unwrap());
    let body = |f: &Body| f.ret(f.shl(f.argument_list()[0], 1));
    module.define("negate", Signature::values([I64], [I64]), body).unwrap();
    let after = module.stable().after(Pass::Select).snapshot().unwrap();
    assert!(after.strip_prefix(&before).is_some_and(|rest| rest.contains("NEG64r")), "{after}");
}

#[test]
fn failed_definitions_do_not_use_up_the_nodes_that_are_kept() {
    let mut module = Module::new(target());
    let unselectable = |f: &Body| {
        let sum = (0..1000).fold(f.argument_list()[0], |sum, _| f.add(sum, sum));
        f.ret(f.op(Opcode::G_READSTEADYCOUNTER, I64, sum));
    };
    for _ in 0..10 {
        module.define("f", Signature::values([I64], [I64]), unselectable).unwrap_err();
    }
    assert!(doubling(module).stable().as_built().snapshot().unwrap().contains("G_SHL"));
}
