//! Holds register effects against BOLT, and timing models and descriptors against llvm-mca.
//!
//! Both see every opcode, with seeded operands. `DAGMIR_MIR=FOLDER` adds every distinct instruction
//! of the MIR files in that folder, such as the one that `cargo xtask check timing --work` fills.

mod common;

use std::collections::HashSet;
use std::fmt::Write;

use common::{assert_is_committed, llvm};
use dagmir_mir::machine::{Machine, Opcode, OpcodeFlags, SlotKind, Subtarget};
use dagmir_mir::{Effects, Function, Instr, MirFile, Operand, Reg, RegFlags, RegSet, Role};
use dagmir_targets::Target;
use dagmir_timing::{Argument, Form, Model, OperationFlags};

/// Makes up instructions. Registers repeat and immediates are small, as conditions look for that.
struct Sampler {
    subtarget: Subtarget,
    state: u64,
}

impl Sampler {
    fn new(machine: &'static Machine, cpu: &str) -> Sampler {
        Sampler { subtarget: Subtarget::new(machine, cpu, "").unwrap(), state: 1 }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as usize % bound
    }

    /// None for an opcode with a def that has no class.
    fn form(&mut self, opcode: Opcode) -> Option<Form> {
        let machine = self.subtarget.machine();
        let descriptor = machine.descriptor(opcode);
        let mut arguments: Vec<Argument> = Vec::new();
        for (position, &slot) in descriptor.operands().iter().enumerate() {
            let class = self.subtarget.slot_class(slot);
            let members = class.map_or(&[][..], |class| machine.class_members(class));
            let is_member =
                |it: &&Argument| members.iter().any(|&m| **it == Argument::Reg(m.into()));
            let earlier = arguments.iter().rfind(is_member).copied();
            let argument = match (slot.tied_to(), earlier) {
                (Some(def), _) => arguments[def],
                _ if members.is_empty() && position < descriptor.def_count() => return None,
                _ if members.is_empty() => {
                    Argument::Imm([0, 0, 1, 2, 14, 31, self.below(200) as i64][self.below(7)])
                }
                _ if slot.kind() == SlotKind::Any && slot.is_predicate() && self.below(2) == 0 => {
                    Argument::Reg(Reg::NONE)
                }
                (_, Some(earlier)) if self.below(2) == 0 => earlier,
                _ => Argument::Reg(members[self.below(members.len())].into()),
            };
            arguments.push(argument);
        }
        Some(Form::new(opcode, arguments))
    }

    fn forms(&mut self, each: usize, keep: impl Fn(Opcode) -> bool) -> Vec<Form> {
        let opcodes =
            self.subtarget.machine().opcodes().filter(|&it| !it.is_standard() && keep(it));
        opcodes
            .flat_map(|it| std::iter::repeat_n(it, each))
            .filter_map(|it| self.form(it))
            .collect()
    }
}

/// Asks LLVM about each form, and fails if `difference` returns our answer for any of them.
fn compare(
    machine: &Machine,
    command: &[&str],
    forms: &[Form],
    mut difference: impl FnMut(&Form, &str) -> Option<String>,
) {
    let mut input = String::new();
    for form in forms {
        write!(input, "{}", form.opcode.index()).unwrap();
        for argument in form.arguments() {
            match argument {
                Argument::Reg(reg) => write!(input, " r{}", reg.phys().map_or(0, |it| it.index())),
                Argument::Imm(value) => write!(input, " {value}"),
                Argument::Other => write!(input, " 1000003"),
            }
            .unwrap();
        }
        input.push('\n');
    }
    let answers = llvm(command, &input);
    assert_eq!(answers.lines().count(), forms.len());
    let describe = |((form, line), theirs): ((&Form, &str), &str)| {
        let (name, ours) = (machine.opcode_name(form.opcode), difference(form, theirs)?);
        Some(format!("{name} ({line})\n  LLVM {theirs:.300}\n  ours {ours:.300}"))
    };
    let pairs = forms.iter().zip(input.lines()).zip(answers.lines());
    let wrong: Vec<String> = pairs.filter_map(describe).collect();
    println!("{command:?}: {} of {} agree", forms.len() - wrong.len(), forms.len());
    let shown: Vec<_> = wrong.iter().step_by(wrong.len() / 8 + 1).cloned().collect();
    assert!(wrong.is_empty() && forms.len() > 1000, "{}", shown.join("\n"));
}

fn assert_effects_are_bolts(machine: &'static Machine) {
    let mut sampler = Sampler::new(machine, "");
    let is_fixed = |opcode| !machine.descriptor(opcode).flags().contains(OpcodeFlags::VARIADIC);
    let forms = sampler.forms(1, is_fixed);
    let mut function = Function::new("f", &sampler.subtarget);
    let mut set = RegSet::new(machine);
    compare(machine, &["effects", machine.name()], &forms, |form, theirs| {
        let descriptor = machine.descriptor(form.opcode);
        let operand = |(position, argument): (usize, &Argument)| match *argument {
            Argument::Reg(reg) if descriptor.role(position) == Some(Role::Def) => Operand::def(reg),
            Argument::Reg(reg) => Operand::reg(reg, RegFlags::empty()),
            _ => Operand::Imm(0),
        };
        let operands: Vec<Operand> = form.arguments().iter().enumerate().map(operand).collect();
        let id = function.create(Instr::new(form.opcode), &operands);
        let effects = function.effects(id);
        let theirs: Vec<&str> = theirs.split(';').collect();
        (0..7).find_map(|query| {
            let numbers = |query: usize| theirs[query].split_whitespace().map(str::parse::<usize>);
            // BOLT leaves out what a call or return itself reads; see docs/llvm-differences.md.
            let also = if query == SOURCES { USED } else { query };
            let expected: Result<Vec<_>, _> = numbers(query).chain(numbers(also)).collect();
            let mut expected = expected.ok()?;
            expected.sort_unstable();
            expected.dedup();
            ask(machine, &effects, query, &mut set);
            let is_equal = set.iter().map(|register| register.index()).eq(expected);
            (!is_equal).then(|| format!("query {query}: {set}"))
        })
    });
}

const USED: usize = 3;
const SOURCES: usize = 4;

fn ask(machine: &Machine, effects: &Effects, query: usize, set: &mut RegSet) {
    set.clear();
    match query {
        0 => effects.add_clobbered(set),
        1 => effects.add_written(set),
        2 => effects.add_touched(set),
        USED => effects.add_used(set),
        SOURCES => effects.add_sources(set),
        5 => set.extend(machine.registers().filter(|&register| effects.has_def_of(register))),
        _ => set.extend(machine.registers().filter(|&register| effects.has_use_of(register))),
    }
}

/// As `analyses/describe.cpp` prints it.
fn spell(model: &Model, form: &Form) -> String {
    let operation = model.describe(form, 100);
    // LLVM refuses a cost that has pipes but no micro-ops, where dagmir goes on with it.
    let is_refused = operation.micro_ops == 0 && !operation.resources().is_empty();
    if is_refused || operation.flags.contains(OperationFlags::UNMODELLED) {
        return "none".into();
    }
    let name = |reg: Reg| model.machine().register_name(reg.phys().unwrap());
    let mark = |is_set: bool, text| if is_set { text } else { "" };
    let mut text = format!("micro-ops:{} latency:{}", operation.micro_ops, operation.latency);
    for used in operation.resources() {
        let reserved = mark(used.is_reserved, ":reserved");
        text += &format!(" use:{}:{}{reserved}", model.resource_name(used), used.cycles);
    }
    for write in operation.writes() {
        text += &format!(" write:{}:{}/{}", name(write.reg), write.latency, write.id);
        text += mark(write.clears_super_registers, ":clears");
        text += mark(operation.flags.contains(OperationFlags::ZERO_IDIOM), ":zero");
    }
    for read in operation.reads() {
        text += &format!(" read:{}:{}", name(read.reg), read.index);
        text += mark(read.is_independent, ":independent");
        text.extend(read.advances.iter().map(|it| format!(":{}/{}", it.cycles, it.write)));
    }
    let shown = operation.flags - OperationFlags::ZERO_IDIOM - OperationFlags::CALL;
    shown.iter_names().fold(text, |text, (flag, _)| text + " " + flag)
}

fn forms_in_files(model: &Model) -> HashSet<Form> {
    let mut forms = HashSet::new();
    let folder = std::env::var_os("DAGMIR_MIR").map(|it| std::fs::read_dir(it).unwrap());
    let paths = folder.into_iter().flatten().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "mir")) {
        let text = std::fs::read_to_string(path).unwrap();
        let file = MirFile::split(&text).unwrap();
        if Target::named(file.triple().unwrap()).unwrap().machine.name() == model.machine().name() {
            for function in (0..file.len()).map(|at| file.function(at, model.machine()).unwrap()) {
                forms.extend(function.all_instrs().flat_map(|id| model.forms(&function, id)));
            }
        }
    }
    forms.retain(|form| !form.opcode.is_standard());
    println!("{}: {} distinct forms in files", model.cpu(), forms.len());
    forms
}

fn assert_descriptors_are_mcas(target: Target, cpu: &str) {
    let (machine, model) = (target.machine, target.timing_model(cpu).unwrap());
    let mut forms = Sampler::new(machine, cpu).forms(3, |_| true);
    forms.extend(forms_in_files(&model));
    compare(machine, &["describe", machine.name(), cpu], &forms, |form, theirs| {
        Some(spell(&model, form)).filter(|ours| ours != theirs)
    });
}

macro_rules! tests {
    ($($name:ident $($bolt:ident)?,)*) => {$(
        mod $name {
            use dagmir_targets::$name::{machine, target};

            #[test]
            fn models_are_fresh_exports() {
                for (cpu, _) in target().timing {
                    let path = format!("targets/src/{}/timing/{cpu}.timing", machine().name());
                    super::assert_is_committed(&["model", machine().name(), cpu], &path);
                }
            }

            #[test]
            fn descriptors_are_those_of_llvm_mca() {
                assert!(!target().timing.is_empty());
                for (cpu, _) in target().timing {
                    super::assert_descriptors_are_mcas(target(), cpu);
                }
            }

            $(
                #[test]
                fn $bolt() {
                    super::assert_effects_are_bolts(machine());
                }
            )?
        }
    )*};
}

tests! {
    x86_64 effects_are_those_of_bolt,
    aarch64 effects_are_those_of_bolt,
    riscv64 effects_are_those_of_bolt,
    arm,
}
