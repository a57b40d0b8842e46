//! The report as text.

use std::fmt::{self, Display, Formatter};

use crate::{BlockTiming, StageCycles, Timing};

/// A timeline shows no more cycles than this.
const TIMELINE_WIDTH: u64 = 80;

impl Display for Timing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} on {}", self.function, self.cpu)?;
        self.blocks.iter().try_for_each(|block| writeln!(f).and_then(|()| block.fmt(f)))
    }
}

impl Display for BlockTiming {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let BlockTiming { number, total_cycles, iterations, throughput, .. } = self;
        if self.operations.is_empty() {
            return writeln!(f, "bb.{number}: no code");
        }
        let (each, ipc) = (self.cycles_per_iteration(), self.ipc());
        let plural = if *iterations == 1 { "" } else { "s" };
        writeln!(
            f,
            "bb.{number}: {total_cycles} cycles for {iterations} iteration{plural}, \
             {each:.2} each; IPC {ipc:.2}; throughput {throughput:.2}"
        )?;
        if f.alternate() {
            writeln!(f, "  bottleneck: {}", self.bottleneck_text())?;
        }
        self.write_operations(f)?;
        self.write_pressure(f)?;
        let kind = if self.chain.is_loop_carried { "each iteration" } else { "not loop-carried" };
        writeln!(f, "  critical chain (*): {:.2} cycles, {kind}", self.chain.cycles)?;
        for operation in self.unmodelled() {
            writeln!(f, "  no model, guessed (?): {}", operation.text)?;
        }
        self.write_timeline(f)
    }
}

impl BlockTiming {
    fn write_operations(&self, f: &mut Formatter<'_>) -> fmt::Result {
        const WIDEST: usize = 72;
        let mut marks = vec![' '; self.operations.len()];
        self.chain.links.iter().for_each(|link| marks[link.operation] = '*');
        let width = self.operations.iter().map(|it| it.text.len()).max().unwrap_or(0).min(WIDEST);
        writeln!(f, "  uops latency   {:width$}  pipes", "")?;
        for (operation, mark) in self.operations.iter().zip(marks) {
            let guess = if operation.is_modelled { ' ' } else { '?' };
            let pipes = self.busy_pipes(&operation.pressure);
            let (micro_ops, latency, text) =
                (operation.micro_ops, operation.latency, &operation.text);
            let line = format!("  {micro_ops:4} {latency:7}{guess}{mark} {text:width$}  {pipes}");
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }

    fn write_pressure(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let pipes = self.busy_pipes(&self.pressure());
        writeln!(f, "  pressure: {}", if pipes.is_empty() { "none" } else { &pipes })
    }

    fn busy_pipes(&self, pressure: &[f64]) -> String {
        let busy = self.pipes.iter().zip(pressure).filter(|(_, cycles)| **cycles >= 0.005);
        busy.map(|(pipe, cycles)| format!("{pipe} {cycles:.2}")).collect::<Vec<_>>().join(", ")
    }

    fn write_timeline(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Some(last) = self.timeline.iter().map(|it| it.retired).max() else { return Ok(()) };
        let width = TIMELINE_WIDTH.min(last + 1);
        writeln!(f, "  timeline (Dispatched, = waiting, executing, Executed, - done, Retired):")?;
        let rows = self.timeline.iter().zip(self.operations.iter().cycle());
        for (stages, operation) in rows.take_while(|(stages, _)| stages.dispatched < width) {
            let row: String = (0..width).map(|cycle| stages.mark(cycle)).collect();
            let cut = if stages.retired < width { ' ' } else { '>' };
            writeln!(f, "    {row}{cut} {}", operation.text)?;
        }
        Ok(())
    }
}

impl StageCycles {
    /// The letter for a cycle in a timeline, as llvm-mca draws it.
    fn mark(&self, cycle: u64) -> char {
        match cycle {
            _ if cycle < self.dispatched || cycle > self.retired => '.',
            _ if cycle == self.dispatched => 'D',
            _ if cycle < self.issued => '=',
            _ if cycle < self.executed => 'e',
            _ if cycle == self.executed => 'E',
            _ if cycle < self.retired => '-',
            _ => 'R',
        }
    }
}
