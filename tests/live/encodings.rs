//! Every opcode that has an encoding, with seeded and boundary operands, against LLVM's encoder.

use dagmir::Target;
use dagmir::emitter::{Accepted, Hooks};
use dagmir::mc::{Assembler, Error, Refusal};
use dagmir::mir::machine::{Opcode, OpcodeFlags, Subtarget};
use dagmir::mir::{Function, Instr, Operand, Properties, Reg, RegFlags};

use crate::output_of;

const SAMPLES_OF_EACH: usize = 2;
const MOST_TRIES: usize = 2000;

struct Sampler {
    subtarget: Subtarget,
    assembler: Assembler,
    checks: &'static dyn Hooks,
    random: fastrand::Rng,
}

impl Sampler {
    fn operand(&mut self, opcode: Opcode, at: usize) -> Operand {
        let (machine, random) = (self.subtarget.machine(), &mut self.random);
        let descriptor = machine.descriptor(opcode);
        let Some(class) = self.subtarget.slot_class(descriptor.operands()[at]) else {
            let bits = random.choice([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 20, 32]).unwrap();
            let value = random.i64(0..=1 << bits) - random.i64(0..=1);
            return Operand::Imm(if random.u8(..4) == 0 { -value } else { value });
        };
        let members = machine.class_members(class);
        let is_optional = matches!(machine.class_name(class), "segment_reg" | "gr64_nosp" | "vmv0");
        let flags = if at < descriptor.def_count() { RegFlags::DEF } else { RegFlags::empty() };
        // The first ones have short forms.
        let count = if random.bool() { members.len() } else { members.len().min(2) };
        match random.choice(&members[..count]) {
            Some(&member) if !is_optional || random.bool() => Operand::reg(member, flags),
            _ => Operand::reg(Reg::NONE, flags),
        }
    }

    /// Operands that the encoder takes, with their bytes. An operand that it refuses is replaced.
    fn sample(&mut self, opcode: Opcode) -> Option<(Vec<Operand>, Vec<u8>)> {
        let descriptor = self.subtarget.machine().descriptor(opcode);
        let slots = descriptor.operands();
        let mut operands: Vec<_> = (0..slots.len()).map(|at| self.operand(opcode, at)).collect();
        let implicit =
            |all: &'static [_], flags| all.iter().map(move |&it| Operand::reg(it, flags));
        operands.extend(implicit(descriptor.implicit_defs(), RegFlags::IMPLICIT_DEF));
        operands.extend(implicit(descriptor.implicit_uses(), RegFlags::IMPLICIT));
        for _ in 0..MOST_TRIES {
            for (at, def) in
                slots.iter().enumerate().filter_map(|(at, it)| Some((at, it.tied_to()?)))
            {
                operands[at] = Operand::read(operands[def].as_reg()?.reg);
            }
            let at = match self.assemble(opcode, &operands) {
                Ok(bytes) => return Some((operands, bytes)),
                Err(Error::Instruction { refusal: Refusal::Misfit(at), .. }) => at,
                Err(Error::Instruction { refusal: Refusal::Invalid(_), .. }) => {
                    self.random.usize(..slots.len())
                }
                Err(_) => return None,
            };
            let at = slots.get(at)?.tied_to().unwrap_or(at);
            operands[at] = self.operand(opcode, at);
        }
        None
    }

    /// The same with every number at its least, and at its greatest. Emission must refuse just
    /// what the encoder does, on both sides of those bounds.
    fn extremes(&mut self, opcode: Opcode, sample: &[Operand]) -> Vec<(Vec<Operand>, Vec<u8>)> {
        let mut both = [sample.to_vec(), sample.to_vec()];
        for at in (0..sample.len()).filter(|&at| sample[at].as_imm().is_some()) {
            let name = self.subtarget.machine().opcode_name(opcode);
            let Some(Accepted::Immediate(numbers, _)) =
                self.checks.accepted(&self.subtarget, opcode, at)
            else {
                panic!("emission does not check operand {at} of {name}");
            };
            let (least, greatest) = numbers.bounds();
            let near = |bound: i64| bound.saturating_sub(1)..=bound.saturating_add(1);
            for number in near(least).chain(near(greatest)) {
                let mut operands = sample.to_vec();
                operands[at] = Operand::Imm(number);
                let is_misfit = matches!(
                    self.assemble(opcode, &operands),
                    Err(Error::Instruction { refusal: Refusal::Misfit(_), .. })
                );
                assert_eq!(numbers.contains(number), !is_misfit, "{number} at {at} of {name}");
            }
            let is_taken = |&number: &i64| numbers.contains(number);
            both[0][at] = Operand::Imm((least..=greatest).find(is_taken).unwrap());
            both[1][at] = Operand::Imm((least..=greatest).rfind(is_taken).unwrap());
        }
        let new = both.into_iter().filter(|operands| operands != sample);
        new.filter_map(|operands| self.assemble(opcode, &operands).ok().map(|it| (operands, it)))
            .collect()
    }

    fn assemble(&mut self, opcode: Opcode, operands: &[Operand]) -> Result<Vec<u8>, Error> {
        let mut function = Function::new("f", &self.subtarget);
        function.properties = Properties::CALLEE_SAVED_CHOSEN;
        let block = function.add_block();
        function.append(block, Instr::new(opcode), operands);
        self.assembler.assemble(&function).map(|code| code.bytes)
    }
}

/// The bytes of each block, as llc encodes a function.
fn encode_by_llc(function: &Function, target: Target) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.mir"), function.to_string()).unwrap();
    let triple = format!("-mtriple={}", target.llvm.unwrap().triple);
    let features = format!("-mattr={}", function.subtarget().features());
    let flags = ["-start-after=unpack-mi-bundles", "-show-mc-encoding", "all.mir", "-o", "-"];
    let text = output_of("llc-22", &[&[&*triple, &features], &flags[..]].concat(), folder.path());
    let block = |text: &str| {
        let lists = text.split("encoding: [").skip(1).filter_map(|it| it.split(']').next());
        let bytes = lists.flat_map(|list| list.split(','));
        bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect()
    };
    text.split("%bb.").skip(1).map(block).collect()
}

/// The number of opcodes that were tried. `may_differ` is asked about an opcode, our bytes and LLVM's.
fn compare(target: Target, features: &str, may_differ: fn(&str, &[u8], &[u8]) -> bool) -> usize {
    let machine = target.machine;
    let subtarget = Subtarget::new(machine, "", features).unwrap();
    let mut all = Function::new("all", &subtarget);
    all.properties = Properties::FAILS_VERIFICATION | Properties::FAILED_ISEL;
    let assembler = Assembler::new(target.encoder.unwrap());
    let mut sampler = Sampler {
        subtarget: subtarget.clone(),
        assembler,
        checks: target.emission,
        random: fastrand::Rng::with_seed(1),
    };
    let (mut samples, mut count) = (Vec::new(), 0);
    // llc wants blocks as the destinations of branches, so those are left to `decodings`.
    let left_out = OpcodeFlags::PSEUDO | OpcodeFlags::BRANCH;
    let is_tried = |&it: &Opcode| {
        !machine.descriptor(it).flags().intersects(left_out) && subtarget.is_in_mode(it)
    };
    for opcode in machine.opcodes().filter(is_tried) {
        let mut own: Vec<_> = (0..SAMPLES_OF_EACH).map_while(|_| sampler.sample(opcode)).collect();
        let Some((first, _)) = own.first() else { continue };
        own.extend(sampler.extremes(opcode, first));
        count += 1;
        for (operands, bytes) in own {
            let block = all.add_block();
            samples.push((all.append(block, Instr::new(opcode), &operands), bytes));
        }
    }
    let theirs = encode_by_llc(&all, target);
    assert_eq!(theirs.len(), samples.len());
    let differences = samples.iter().zip(&theirs).filter(|((id, ours), theirs)| {
        ours != *theirs && !may_differ(machine.opcode_name(all[*id].opcode), ours, theirs)
    });
    let show = |((id, ours), theirs): (&(_, Vec<u8>), _)| {
        format!("{}: {ours:02x?}, not {theirs:02x?}\n", all.instr_text(*id))
    };
    let differences: String = differences.map(show).collect();
    assert!(differences.is_empty(), "{differences}");
    println!("{}: {count} opcodes, {} samples", machine.name(), samples.len());
    count
}

#[test]
fn x86_64() {
    let may_differ = |name: &str, ours: &[u8], theirs: &[u8]| {
        // LLVM swaps operands for a shorter prefix, and has opcodes of their own for two conditions.
        let is_shortened = (ours[0], theirs[0]) == (0xc4, 0xc5)
            || name.starts_with("VPCMP")
                && matches!(ours, [.., 0 | 6])
                && ours.len() > theirs.len();
        let has_small_immediate = name.starts_with("LOCK_") || name.starts_with("IMULZU");
        // Prefixes can have any order, and `ds` does nothing.
        let is_reordered =
            matches!((ours, theirs), ([a, 0x67, x @ ..], [0x67, b, y @ ..]) if (a, x) == (b, y));
        is_shortened
            || has_small_immediate && ours.len() < theirs.len()
            || is_reordered
            || ours.strip_prefix(&[0x3e]) == Some(theirs)
    };
    let count = compare(dagmir::x86_64::target(), "+egpr,+avx512fp16,+avx512vl", may_differ);
    assert!(count > 21_000, "{count}");
}

#[test]
fn aarch64() {
    let count = compare(dagmir::aarch64::target(), "+sve2", |_, _, _| false);
    assert!(count > 7_000, "{count}");
}

#[test]
fn riscv64() {
    for features in ["+m,+d", "+m,+d,+c,+zcb,+zba,+zbb"] {
        let count = compare(dagmir::riscv64::target(), features, |_, _, _| false);
        assert!(count > 1_950, "{count}");
    }
}
