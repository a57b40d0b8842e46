//! A node of any opcode, well formed or slightly wrong, gets an error or MIR that verifies.
//!
//! Mutation seldom leaves the opcodes of its samples, so these nodes are made from descriptors.

use std::collections::BTreeMap;

use dagmir::Target;
use dagmir::mir::machine::{Machine, Opcode, RegClass, Slot, SlotKind, Subtarget};

use crate::mutations::rounds;
use crate::random::Random;
use crate::stages;

const SUBTARGETS: [(&str, &str, &str); 11] = [
    ("x86_64", "skylake-avx512", ""),
    ("aarch64", "generic", "+sve,+sme"),
    ("riscv64", "generic-rv64", "+d,+v,+zfh"),
    ("arm", "generic", "+armv7-a"),
    ("arm", "generic", "+armv7-m,+thumb-mode"),
    ("arm", "generic", "+armv6-m,+thumb-mode"),
    ("amdgcn", "gfx900", ""),
    ("amdgcn", "gfx90a", ""),
    ("amdgcn", "gfx950", ""),
    ("amdgcn", "gfx1030", ""),
    ("amdgcn", "gfx1250", ""),
];

struct Sketch<'a> {
    subtarget: &'a Subtarget,
    random: Random,
    /// One choice in so many goes wrong.
    rarity: usize,
    /// The nodes that make the operands.
    inputs: Vec<String>,
}

impl Sketch<'_> {
    fn machine(&self) -> &'static Machine {
        self.subtarget.machine()
    }

    fn is_odd(&mut self) -> bool {
        self.random.below(self.rarity) == 0
    }

    fn any_class(&mut self) -> RegClass {
        let machine = self.machine();
        machine.classes().nth(self.random.below(machine.class_count())).unwrap()
    }

    fn class(&mut self, slot: Slot) -> RegClass {
        let own = self.subtarget.slot_class(slot).filter(|_| self.random.below(40) > 0);
        own.unwrap_or_else(|| self.any_class())
    }

    fn type_of(&self, class: RegClass) -> String {
        let mut types = self.machine().class_types(class);
        types.next().map_or("i32".into(), |ty| ty.to_string())
    }

    fn value(&mut self, class: RegClass) -> String {
        let machine = self.machine();
        let fits =
            |&part: &RegClass| machine.is_allocatable(part) && machine.is_subclass_eq(part, class);
        let parts: Vec<RegClass> = machine.classes().filter(fits).collect();
        if parts.is_empty() {
            return self.physical(class);
        }
        let (number, ty) = (self.inputs.len(), self.type_of(class));
        let part = machine.class_name(self.random.pick(&parts));
        self.inputs.push(format!(
            "u{number}: {ty} = IMPLICIT_DEF\nv{number}: {ty} = COPY_TO_REGCLASS u{number}, {part}\n"
        ));
        format!("v{number}")
    }

    fn physical(&mut self, class: RegClass) -> String {
        match self.machine().class_members(class) {
            [] => "$noreg".into(),
            members => format!("${}", self.machine().register_name(self.random.pick(members))),
        }
    }

    fn operand(&mut self, slot: Slot) -> String {
        let class = self.class(slot);
        if self.is_odd() {
            return match self.random.below(4) {
                0 => self.physical(class),
                1 => self.value(class),
                _ => self.random.pick(&["$noreg", "1000", "%stack.0", "&f", "%bb.1", "v0"]).into(),
            };
        }
        match slot.kind() {
            _ if slot.is_optional_def() || slot.is_predicate() && slot.has_class() => {
                "$noreg".into()
            }
            _ if slot.has_class() => self.value(class),
            SlotKind::Register => "$noreg".into(),
            _ => self.random.pick(&["0", "0", "1", "7"]).into(),
        }
    }

    fn function(mut self, opcode: Opcode) -> String {
        let machine = self.machine();
        let descriptor = machine.descriptor(opcode);
        let (defs, uses) = descriptor.operands().split_at(descriptor.def_count());
        let (stand_ins, defs): (Vec<Slot>, Vec<Slot>) =
            defs.iter().partition(|slot| slot.is_optional_def());
        let mut classes: Vec<RegClass> = defs.iter().map(|&slot| self.class(slot)).collect();
        let mut operands: Vec<String> =
            stand_ins.iter().chain(uses).map(|&slot| self.operand(slot)).collect();
        for &reg in
            &descriptor.implicit_defs()[..self.random.below(descriptor.implicit_defs().len() + 1)]
        {
            classes.extend(machine.minimal_class(reg, None));
        }
        if self.is_odd() {
            classes.push(self.any_class());
        }
        if self.is_odd() {
            let class = self.any_class();
            operands.push(self.physical(class));
        }
        if self.is_odd() {
            operands.push(self.operand(Slot::default()));
        }

        let types: String = classes.iter().map(|&class| self.type_of(class) + ", ").collect();
        let (name, operands) = (machine.opcode_name(opcode), operands.join(", "));
        let divergence = self.random.pick(&["", "{divergent}"]);
        let mut body = self.inputs.concat();
        body += &format!("it: {types}ch, glue = {name} {operands} {divergence}\n");
        for (at, &class) in classes.iter().enumerate() {
            if self.random.below(3) == 0 {
                body += &format!("c{at}: ch = CopyToReg {}, it:{at}\n", self.physical(class));
            }
        }
        if self.is_odd() && !descriptor.implicit_defs().is_empty() {
            let reg = machine.register_name(self.random.pick(descriptor.implicit_defs()));
            body += &format!("glued: i32 = CopyFromReg ${reg}, it:{}\n", classes.len() + 1);
        }
        format!(
            "function @f {{\nstack %stack.0 {{size 4, alignment 4}}\n\
             bb.0:\nsuccessors: %bb.1\n{body}bb.1:\n}}"
        )
    }
}

#[test]
fn nodes_of_every_opcode() {
    for (at, (name, cpu, features)) in SUBTARGETS.into_iter().enumerate() {
        let machine = Target::named(name).unwrap().machine;
        let subtarget = Subtarget::new(machine, cpu, features).unwrap();
        let all: Vec<Opcode> = machine.opcodes().collect();
        // Going by kind gives the one opcode of a rare kind its turn.
        let mut kinds = BTreeMap::<_, Vec<Opcode>>::new();
        for &opcode in &all {
            let descriptor = machine.descriptor(opcode);
            let kind = (descriptor.flags().bits(), descriptor.def_count());
            kinds.entry(kind).or_default().push(opcode);
        }
        let kinds: Vec<&[Opcode]> = kinds.values().map(Vec::as_slice).collect();
        let (count, mut emitted) = (rounds() / 5, 0);
        for seed in 0..count {
            let mut random = Random(seed ^ (at as u64) << 32);
            let among = if seed % 2 == 0 { random.pick(&kinds) } else { &all };
            let (opcode, rarity) = (random.pick(among), random.pick(&[4, 12, 40]));
            let function =
                Sketch { subtarget: &subtarget, random, rarity, inputs: vec![] }.function(opcode);
            let source =
                format!("dagmir 1\ntarget {name} cpu {cpu:?} features {features:?}\n{function}");
            let outcome = std::panic::catch_unwind(|| stages::dag_file(&source));
            emitted += outcome.unwrap_or_else(|_| panic!("seed {seed}:\n{source}"));
        }
        assert!(emitted as u64 > count / 5, "only {emitted} got as far as MIR on {name}");
    }
}
