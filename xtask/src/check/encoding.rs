//! Holds dagmir's machine code against llc's, from the same final MIR.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use crate::arch::Arch;
use crate::corpus::{self, Module};
use crate::disassembly::{Function, Instruction, disassemble};
use crate::job::Job;
use crate::process::Run;

/// Encodes llc's final MIR, and compares each instruction and its unwind rules with llc's object
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Modules of the corpus [default: all that dagmir can encode]
    modules: Vec<Module>,
}

pub(super) fn run(job: &Job, args: &Args) -> Result<()> {
    let mut modules = args.modules.clone();
    if modules.is_empty() {
        modules = Module::product(&corpus::PORTABLE, &Arch::HOSTS);
        // These need exception tables, and RISC-V's vector pseudo instructions.
        modules.retain(|it| it.program != "unwind-g" && it.to_string() != "vectors.riscv64");
    }
    for module in &modules {
        let count = compare(job, module).with_context(|| format!("in {module}"))?;
        println!("{module}: {count} instructions are equal");
    }
    Ok(())
}

fn compare(job: &Job, module: &Module) -> Result<usize> {
    let own_flags = match module.arch {
        Arch::Aarch64 => "-aarch64-enable-compress-jump-tables=0",
        Arch::Riscv64 => "-mattr=-relax",
        _ => "",
    };
    let bitcode = module.bitcode()?;
    for output in ["-stop-after=unpack-mi-bundles -o final.mir", "-filetype=obj -o theirs.o"] {
        job.llc(module.arch, &format!("{own_flags} {output}")).arg(&bitcode).finish()?;
    }
    // llc prints the empty name of a label in some unwind rules, and no reader takes that.
    job.sh.write_file("final.mir", job.read("final.mir")?.replace("<mcsymbol >", ""))?;
    let compile = job.dagmir("compile --encode-only final.mir -o ours.o");
    compile.args(module.arch.dagmir_flags()).finish()?;

    let (theirs, mut ours) = (disassemble(job, "theirs.o")?, disassemble(job, "ours.o")?);
    let mut count = 0;
    for (name, theirs) in &theirs {
        let ours = ours.remove(name).with_context(|| format!("dagmir has no {name}"))?;
        count += compare_functions(&ours, theirs).with_context(|| format!("in {name}"))?;
    }
    ensure!(ours.is_empty(), "llc has no {:?}", ours.keys());
    ensure!(count > 0, "there is no code");
    Ok(count)
}

fn compare_functions(ours: &Function, theirs: &Function) -> Result<usize> {
    let (ours, theirs) = (Code::new(ours), Code::new(theirs));
    for (number, (own, other)) in ours.kept.iter().zip(&theirs.kept).enumerate() {
        let previous = number.checked_sub(1).map(|number| theirs.kept[number]);
        let is_linked = |code: &Code<'_>| {
            code.kept[number].relocation.is_some()
                || previous.is_some_and(|it| it.text.starts_with("auipc"))
        };
        let are_equal = if is_linked(&ours) || is_linked(&theirs) {
            // llc fills in what lies in the same section, and may name a place by another symbol.
            let relocations = own.relocation.as_ref().zip(other.relocation.as_ref());
            own.outline() == other.outline() && relocations.is_none_or(|(a, b)| a.agrees_with(b))
        } else if let (Some(a), Some(b)) = (ours.destination(own), theirs.destination(other)) {
            a == b && own.bytes.len() == other.bytes.len() && own.outline() == other.outline()
        } else if previous.is_some_and(|it| theirs.table_loads.contains(&it.address)) {
            own.text.starts_with("add")
        } else {
            own.bytes == other.bytes
        };
        if !are_equal || other.unwinding.is_some() && own.unwinding != other.unwinding {
            bail!("dagmir has\n  {own}\nwhere llc has\n  {other}");
        }
    }
    ensure!(ours.kept.len() == theirs.kept.len(), "one has more instructions");
    Ok(ours.kept.len())
}

/// A function without what may differ: padding, and the `adr` from which LLVM's AArch64 jump tables
/// count. Ours count from the table.
struct Code<'f> {
    kept: Vec<&'f Instruction>,
    /// For each address, the number of instructions that are kept before it.
    numbers: BTreeMap<u64, usize>,
    table_loads: Vec<u64>,
}

impl<'f> Code<'f> {
    fn new(function: &'f Function) -> Self {
        let mut code = Code { kept: Vec::new(), numbers: BTreeMap::new(), table_loads: Vec::new() };
        for (position, instr) in function.iter().enumerate() {
            code.numbers.insert(instr.address, code.kept.len());
            let load = function.get(position + 1).filter(|next| next.text.starts_with("ldrsw"));
            match load {
                Some(load) if instr.text.starts_with("adr ") => code.table_loads.push(load.address),
                _ if instr.is_padding() => {}
                _ => code.kept.push(instr),
            }
        }
        code
    }

    fn destination(&self, instr: &Instruction) -> Option<usize> {
        let next = self.numbers.range(instr.destination?..).next();
        Some(next.map_or(self.kept.len(), |(_, &number)| number))
    }
}
