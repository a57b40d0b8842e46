use dagmir::mir::text::Writer;
use dagmir::mir::{self, Function, RegSet};
use serde_json::{Value, json};

use crate::input::Input;
use crate::output::Output;
use crate::program::Program;
use crate::{Clock, Result};

/// List the physical registers that each instruction reads, writes and clobbers
#[derive(clap::Args)]
#[command(after_help = "Example:\n  dagmir effects examples/sum.dag --sets written,used")]
pub(crate) struct Effects {
    /// The sets to list
    #[arg(long, value_delimiter = ',', default_value = "clobbered,written,touched,used,sources")]
    sets: Vec<Set>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Set {
    /// All that may hold another value afterwards
    Clobbered,
    /// All that is overwritten whole
    Written,
    /// All that overlaps an operand, or is clobbered
    Touched,
    /// The inputs, with their sub-registers
    Used,
    /// Those, and what a callee or a caller may read
    Sources,
}

impl Set {
    /// Leaves the registers in `set`, and returns the set's name.
    fn fill(self, effects: &mir::Effects, set: &mut RegSet) -> &'static str {
        let (name, add): (_, fn(&_, &mut _)) = match self {
            Set::Clobbered => ("clobbered", mir::Effects::add_clobbered),
            Set::Written => ("written", mir::Effects::add_written),
            Set::Touched => ("touched", mir::Effects::add_touched),
            Set::Used => ("used", mir::Effects::add_used),
            Set::Sources => ("sources", mir::Effects::add_sources),
        };
        set.clear();
        add(effects, set);
        name
    }
}

impl Effects {
    pub(super) fn run(self, clock: &Clock) -> Result {
        let source = self.input.read(&self.output, clock)?;
        let program = Program::open(&source, &self.input.reading, clock)?;
        let report = if self.json { Effects::json } else { Effects::text };
        let reports =
            program.map_mir(|function| Ok(clock.time("effects", || report(&self, &function))))?;
        self.output.write_list(reports, self.json)
    }

    fn text(&self, function: &Function) -> String {
        let mut set = RegSet::new(function.machine());
        let mut text = String::new();
        let mut writer = Writer::new(&mut text, function);
        writer.text(function.name()).text(":\n");
        for &block in function.layout() {
            writer.text("  bb.").number(function[block].number).text(":\n");
            for id in function.instrs(block).filter(|&id| !function[id].is_debug()) {
                writer.text("    ").instr(id).text("\n");
                for which in &self.sets {
                    let name = which.fill(&function.effects(id), &mut set);
                    if !set.is_empty() {
                        writer.display(format_args!("      {name:9} {set}\n"));
                    }
                }
            }
        }
        text
    }

    fn json(&self, function: &Function) -> String {
        let machine = function.machine();
        let mut set = RegSet::new(machine);
        let mut instructions = Vec::new();
        for &block in function.layout() {
            for id in function.instrs(block).filter(|&id| !function[id].is_debug()) {
                let mut entry =
                    json!({"block": function[block].number, "text": function.instr_text(id)});
                for which in &self.sets {
                    let name = which.fill(&function.effects(id), &mut set);
                    entry[name] = set.iter().map(|it| machine.register_name(it)).collect();
                }
                instructions.push(entry.to_string());
            }
        }
        // A call's sets are long, and as values they would take many times the memory.
        let (name, instructions) = (Value::from(function.name()), instructions.join(","));
        format!(r#"{{"name":{name},"instructions":[{instructions}]}}"#)
    }
}
