//! Holds the committed descriptions, and all that dagmir derives from them, against live LLVM.

mod common;

use std::fmt::Write;

use common::{assert_is_committed, llvm};
use dagmir_mir::Type;
use dagmir_mir::machine::{Divergence, Machine, PhysReg, RegClass, Subtarget};

fn assert_answers_agree(machine: &'static Machine) {
    let mut ours = Answers { machine, subtarget: Subtarget::new(machine, "", "").unwrap() };
    let (mut checked, mut wrong) = (0, Vec::new());
    let text = llvm(&["answers", machine.name()], "");
    for line in text.lines() {
        let (query, expected) = line.split_once(" =").unwrap();
        let found = ours.answer(&query.split_whitespace().collect::<Vec<_>>());
        checked += 1;
        if found != expected && !is_known_fault(machine, query) {
            let mut pairs = expected.split(' ').zip(found.split(' ')).enumerate();
            let first = pairs.find(|(_, (expected, found))| expected != found);
            wrong
                .push(format!("{query}: (word, (LLVM, ours)) = {first:?} on {:?}", ours.subtarget));
        }
    }
    assert!(checked > machine.opcode_count() + machine.register_count());
    let shown = wrong[..wrong.len().min(30)].join("\n");
    assert!(wrong.is_empty(), "{} of {checked} answers differ:\n{shown}", wrong.len());
}

/// LLVM does not know that this part of a tuple is in `dpairspc`; see docs/llvm-differences.md.
fn is_known_fault(machine: &Machine, query: &str) -> bool {
    let index = machine.sub_reg_index("ssub_6_ssub_7_dsub_5");
    query.starts_with("matching-super")
        && index.is_ok_and(|index| query.ends_with(&format!(" {}", index.index())))
}

struct Answers {
    machine: &'static Machine,
    subtarget: Subtarget,
}

fn words<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().fold(String::new(), |mut text, item| {
        write!(text, " {item}").unwrap();
        text
    })
}

fn id(class: Option<RegClass>) -> i64 {
    class.map_or(-1, |class| class.index() as i64)
}

fn numbers(registers: &[PhysReg]) -> String {
    words(registers.iter().map(|register| register.index()))
}

/// As `Digest` in `export/answers.cpp`.
fn digest(classes: impl Iterator<Item = Option<RegClass>>) -> String {
    let add =
        |state: u32, class| state.wrapping_mul(1_000_003).wrapping_add((id(class) + 1) as u32);
    words([classes.fold(0, add)])
}

impl Answers {
    fn answer(&mut self, query: &[&str]) -> String {
        let machine = self.machine;
        let number = |word: &str| word.parse().unwrap();
        match *query {
            ["subtarget", cpu, ref features @ ..] => {
                self.subtarget = Subtarget::new(machine, cpu, &features.concat()).unwrap();
                String::new()
            }
            ["register", name] => {
                let register = machine.register(name).unwrap();
                words([register.index(), machine.is_constant(register).into()])
            }
            ["opcode", name] => self.about_opcode(name),
            ["minimal", ty, register] => {
                let register = self.machine.register_at(number(register)).unwrap();
                words([id(machine.minimal_class(register, Type::from_name(ty)))])
            }
            ["matching-super", outer, index] => {
                let outer = self.machine.class_at(number(outer)).unwrap();
                let index = self.machine.sub_reg_index_at(number(index)).unwrap();
                let matching = |inner| machine.matching_super_class(outer, inner, index);
                words(machine.classes().map(matching).map(id))
            }
            [what @ ("parts" | "overlapping" | "inner" | "preserving"), register] => {
                self.about_register(what, self.machine.register_at(number(register)).unwrap())
            }
            [what, class] => self.about_class(what, self.machine.class_at(number(class)).unwrap()),
            [what] => self.about_subtarget(what),
            _ => panic!("unknown query {query:?}"),
        }
    }

    fn about_opcode(&self, name: &str) -> String {
        let opcode = self.machine.opcode(name).unwrap();
        let descriptor = self.machine.descriptor(opcode);
        let ties = descriptor.operands().iter().map(|slot| slot.tied_to());
        words([opcode.index(), descriptor.flags().bits() as usize, descriptor.def_count()])
            + &words(ties.map(|def| def.map_or(-1, |def| def as i64)))
            + &numbers(descriptor.implicit_defs())
            + " -1"
            + &numbers(descriptor.implicit_uses())
    }

    fn about_register(&self, what: &str, register: PhysReg) -> String {
        let machine = self.machine;
        let those = |test: fn(&Machine, PhysReg, PhysReg) -> bool| {
            let others = machine.registers().filter(|&other| test(machine, register, other));
            words(others.map(PhysReg::index))
        };
        match what {
            "parts" => words(machine.sub_reg_indices().map(|index| {
                machine.sub_register(register, index).map_or(-1, |part| part.index() as i64)
            })),
            "overlapping" => those(Machine::overlaps),
            "inner" => those(Machine::is_sub_register_eq),
            _ => words((0..machine.reg_mask_count()).map(|mask| {
                u8::from(machine.reg_mask_preserves(machine.reg_mask_at(mask).unwrap(), register))
            })),
        }
    }

    fn about_class(&self, what: &str, class: RegClass) -> String {
        let machine = self.machine;
        let others = machine.classes();
        match what {
            "members" => numbers(machine.class_members(class)),
            "subclasses" => words(others.map(|sub| u8::from(machine.is_subclass_eq(sub, class)))),
            "meets" => words(others.map(|other| id(machine.meet(class, other)))),
            "with-sub" => words(
                machine.sub_reg_indices().map(|index| id(machine.with_sub_register(class, index))),
            ),
            "allocatable" => words([id(machine.allocatable_subclass(class))]),
            _ => panic!("unknown query {what}"),
        }
    }

    fn about_subtarget(&self, what: &str) -> String {
        let Answers { machine, subtarget } = self;
        match what {
            "types" => words(Type::LISTED.iter().filter_map(|&ty| {
                let uniform = subtarget.type_class(ty, Divergence::Uniform)?.index();
                let divergent = id(subtarget.type_class(ty, Divergence::Divergent));
                Some(format!("{ty}:{uniform}:{divergent}:{}", u8::from(subtarget.is_legal(ty))))
            })),
            "rounding" => numbers(subtarget.rounding_registers()),
            "slot-classes" => {
                let slots = machine.opcodes().flat_map(|op| machine.descriptor(op).operands());
                digest(slots.map(|&slot| subtarget.slot_class(slot)).filter(Option::is_some))
            }
            "cross-copies" => digest(machine.classes().map(|of| subtarget.cross_copy_class(of))),
            "features" => {
                let all =
                    (0..machine.feature_count()).filter_map(|index| machine.feature_at(index));
                let on = all.filter(|&feature| subtarget.has(feature));
                let mut names: Vec<_> = on.map(|feature| machine.feature_name(feature)).collect();
                names.sort_unstable();
                words(names)
            }
            _ => panic!("unknown query {what}"),
        }
    }
}

#[test]
fn the_standard_opcodes_are_a_fresh_export() {
    assert_is_committed(&["export", "standard"], "mir/src/machine/description/standard.target");
}

#[test]
fn the_folds_are_a_fresh_export() {
    assert_is_committed(&["folds"], "targets/src/x86_64/folds.in");
}

#[test]
fn the_encodings_are_a_fresh_export() {
    for (table, path) in [
        ("x86_64", "x86_64/machine.encodings"),
        ("aarch64", "aarch64/machine.encodings"),
        ("riscv64", "riscv64/machine.encodings"),
        ("x86_64-forms", "x86_64/encode/forms.txt"),
        ("aarch64-pseudos", "aarch64/encode/pseudos.in"),
        ("riscv64-extensions", "riscv64/encode/extensions.in"),
    ] {
        assert_is_committed(&["encodings", table], &format!("targets/src/{path}"));
    }
}

macro_rules! target_tests {
    ($($name:ident)*) => {$(
        mod $name {
            #[test]
            fn is_a_fresh_export() {
                let path = concat!("targets/src/", stringify!($name), "/machine.target");
                super::assert_is_committed(&["export", stringify!($name)], path);
            }

            #[test]
            fn answers_as_llvm_does() {
                super::assert_answers_agree(dagmir_targets::$name::machine());
            }
        }
    )*};
}

target_tests!(x86_64 aarch64 riscv64 arm amdgcn);
