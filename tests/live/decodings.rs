//! Every number that a field takes comes back from LLVM's decoder. So one that would not is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use dagmir::Target;
use dagmir::mc::encodings::Contents;
use dagmir::mc::{Encodings, Word};
use dagmir::mir::Operand;
use dagmir::mir::machine::{Opcode, PhysReg, Subtarget};

/// Opcodes that only RV32 has, and so no object. The decoder refuses some numbers of these.
const UNDECODED: [&str; 6] =
    ["FCVT_D_H_IN32X", "FCVT_H_D_IN32X", "QC_C_BEXTI", "QC_C_BSETI", "QC_C_EXTU", "QC_E_B"];

struct Sample {
    opcode: Opcode,
    numbers: Vec<i64>,
    word: Word,
}

/// Each number of an opcode in turn, around its bounds and the powers of two.
fn samples(encodings: &'static Encodings, subtarget: &Subtarget, opcode: Opcode) -> Vec<Sample> {
    let machine = subtarget.machine();
    let slots = machine.descriptor(opcode).operands();
    let (mut seed, mut fields) = (Vec::new(), Vec::new());
    for (at, &slot) in slots.iter().enumerate() {
        seed.push(match (encodings.contents(opcode, at), slot.tied_to()) {
            (Some(Contents::Immediate(numbers)), _) => {
                let (least, greatest) = numbers.bounds();
                fields.push((at, least, greatest));
                Operand::Imm((least..=greatest).rfind(|&it| numbers.contains(it)).unwrap())
            }
            (_, Some(def)) => seed[def],
            _ => {
                let members = machine.class_members(subtarget.slot_class(slot).unwrap());
                let is_held = |&&reg: &&PhysReg| match encodings.contents(opcode, at) {
                    Some(Contents::Register(held)) => {
                        encodings.number(reg).is_some_and(|it| held.contains(it.into()))
                    }
                    _ => true,
                };
                let held: Vec<_> = members.iter().filter(is_held).collect();
                Operand::read(*held[(at + 1) % held.len()])
            }
        });
    }
    let mut all = vec![seed.clone()];
    for (at, least, greatest) in fields {
        let centres = (0..33).flat_map(|bit| [1 << bit, -1 << bit]).chain([least, greatest]);
        for number in centres.flat_map(|it: i64| it - 1..=it + 1).collect::<BTreeSet<_>>() {
            all.push([&seed[..at], &[Operand::Imm(number)], &seed[at + 1..]].concat());
        }
    }
    let sample = |operands: Vec<Operand>| {
        let numbers = operands.iter().filter_map(Operand::as_imm).collect();
        Some(Sample { opcode, numbers, word: encodings.encode(opcode, &operands).ok()? })
    };
    all.into_iter().filter_map(sample).collect()
}

/// The opcode's name and the numbers of each, unless it is no instruction.
fn decode(samples: &[Sample], flags: &[String]) -> Vec<Option<(String, Vec<i64>)>> {
    let line = |Sample { word, .. }: &Sample| {
        let bytes = word.bits.to_le_bytes().map(|byte| format!("{byte:#x}"));
        format!("[{}]\n", bytes[..word.size.into()].join(" "))
    };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in"), samples.iter().map(line).collect::<String>()).unwrap();
    let mut command = Command::new("llvm-mc-22");
    command.args(["--disassemble", "--show-inst", "in"]).args(flags).current_dir(folder.path());
    let output = command.output().unwrap();
    let [text, messages] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    let refusals = messages.lines().filter(|line| line.contains("invalid instruction encoding"));
    let refused: BTreeSet<usize> =
        refusals.map(|it| it.split(':').nth(1).unwrap().parse().unwrap()).collect();
    let mut decoded = text.split("<MCInst #").skip(1).map(|text| {
        let name = text.split([' ', '\n', '>']).nth(1).unwrap().to_owned();
        let numbers =
            text.split("Imm:").skip(1).map(|it| it.split('>').next().unwrap().parse().unwrap());
        (name, numbers.collect())
    });
    (1..=samples.len())
        .map(|line| (!refused.contains(&line)).then(|| decoded.next().unwrap()))
        .collect()
}

/// The number of opcodes that were tried. `flags` says what decodes an opcode.
fn check(target: Target, flags: impl Fn(&Subtarget, Opcode) -> Vec<String>) -> usize {
    let (machine, encodings) = (target.machine, target.encoder.unwrap().encodings());
    let subtarget = Subtarget::new(machine, "", "").unwrap();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for opcode in machine.opcodes().filter(|&it| encodings.fixed_bits(it).is_some()) {
        groups
            .entry(flags(&subtarget, opcode))
            .or_default()
            .extend(samples(encodings, &subtarget, opcode));
    }
    let (mut tried, mut faults) = (BTreeSet::new(), BTreeMap::new());
    for (flags, samples) in groups {
        for (sample, decoded) in samples.iter().zip(decode(&samples, &flags)) {
            let name = machine.opcode_name(sample.opcode);
            tried.insert(name);
            // Some words have an opcode of their own, as hints do.
            if decoded
                .as_ref()
                .is_none_or(|(other, numbers)| other == name && *numbers != sample.numbers)
            {
                faults.insert(name, format!("{name} {:?}: {decoded:?}\n", sample.numbers));
            }
        }
    }
    faults.retain(|name, _| !UNDECODED.iter().any(|start| name.starts_with(start)));
    assert!(faults.is_empty(), "{}", faults.into_values().collect::<String>());
    tried.len()
}

#[test]
fn aarch64() {
    let flags = ["-triple=aarch64", "-mattr=+all"].map(String::from);
    assert_eq!(check(dagmir::aarch64::target(), |_, _| flags.to_vec()), 7_489);
}

/// Extensions reuse each other's encodings, so each opcode gets just the features that it needs.
#[test]
fn riscv64() {
    let flags = |subtarget: &Subtarget, opcode| {
        let bits = if subtarget.is_in_mode(opcode) { 64 } else { 32 };
        let changes = subtarget.changes_for(opcode).into_iter().next().unwrap_or_default();
        vec![format!("-triple=riscv{bits}"), format!("-mattr={changes}")]
    };
    assert_eq!(check(dagmir::riscv64::target(), flags), 2_819);
}
