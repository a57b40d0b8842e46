//! Tracks which write each register's value comes from.

use dagmir_mir::Run;
use smallvec::SmallVec;

use super::Seq;
use crate::operation::advance_for;
use crate::program::{Local, Program, Step, StepWrite};

/// One execution of a write.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Source {
    /// One more than the execution's number, or zero for a value from before the block.
    after: Seq,
    write: u32,
}

#[derive(Clone, Copy)]
struct Entry {
    source: Source,
    /// The register to look in instead, after an eliminated move. Otherwise, this one.
    alias: Local,
}

/// A write that a step must wait for.
pub(crate) struct Dependence<'p> {
    pub(crate) on: Seq,
    pub(crate) write: &'p StepWrite,
    /// The cycles by which the step may issue before the write's result.
    pub(crate) advance: i64,
    pub(crate) through: Local,
}

pub(crate) struct Renamer<'p> {
    program: &'p Program<'p>,
    entries: Vec<Entry>,
}

impl<'p> Renamer<'p> {
    pub(crate) fn new(program: &'p Program<'p>) -> Renamer<'p> {
        let source = Source { after: 0, write: 0 };
        let entries = (0..program.registers.len() as Local).map(|alias| Entry { source, alias });
        Renamer { program, entries: entries.collect() }
    }

    /// Visits, for each read, every write to the register or to a part of it.
    #[inline(always)]
    pub(crate) fn read(&self, step: &Step, all: bool, mut visit: impl FnMut(Dependence<'p>)) {
        let program = self.program;
        for read in &program.reads[step.reads.range()] {
            if read.is_independent && !all {
                continue;
            }
            let parts = program.parts(self.entries[read.reg as usize].alias);
            let source_of = |&part: &Local| self.entries[part as usize].source;
            let mut previous = Source { after: 0, write: 0 };
            for (position, source) in parts.iter().map(source_of).enumerate() {
                if source == previous || source.after == 0 {
                    continue;
                }
                previous = source;
                if parts[..position].iter().all(|part| source_of(part) != source) {
                    let write = &program.writes[source.write as usize];
                    let advance = advance_for(read.advances, write.id);
                    visit(Dependence { on: source.after - 1, write, advance, through: read.reg });
                }
            }
        }
    }

    /// Records the step's writes, and visits the earlier writes that they are merged with.
    #[inline(always)]
    pub(crate) fn write(&mut self, seq: Seq, step: &Step, mut visit: impl FnMut(Dependence<'p>)) {
        let program = self.program;
        for (number, write) in step.writes.range().zip(&program.writes[step.writes.range()]) {
            let old = self.entries[write.whole as usize].source;
            let earlier = &program.writes[old.write as usize];
            if old.after == seq + 1 {
                // Of one step's writes to a register, the slowest counts.
                if earlier.latency > write.latency {
                    continue;
                }
            } else if write.merges && old.after != 0 {
                // It may overlap with the earlier write, so long as it ends later.
                let advance = write.latency.saturating_sub(1).into();
                visit(Dependence {
                    on: old.after - 1,
                    write: earlier,
                    advance,
                    through: write.whole,
                });
            }
            self.assign(
                program.list(write.holders),
                Source { after: seq + 1, write: number as u32 },
            );
        }
    }

    /// The register file in which a move or swap could be done by renaming alone.
    pub(crate) fn eliminating_file(&self, step: &Step) -> Option<usize> {
        let program = self.program;
        let reads = &program.reads[step.reads.range()];
        let writes = &program.writes[step.writes.range()];
        let file =
            writes.first().filter(|_| reads.len() == writes.len() && writes.len() <= 2)?.file;
        let takes_any = !program.model.register_files[file].zero_moves_only;
        let is_zero = |reg: Local| {
            let source = self.entries[self.entries[reg as usize].alias as usize].source;
            source.after != 0 && program.writes[source.write as usize].is_zero
        };
        let fits = writes.iter().all(|write| write.file == file && write.can_be_eliminated)
            && reads.iter().all(|read| read.file == file && (takes_any || is_zero(read.reg)));
        fits.then_some(file)
    }

    /// Makes each destination of a move or swap another name for its source.
    pub(crate) fn eliminate(&mut self, step: &Step) {
        let program = self.program;
        let writes = program.writes[step.writes.range()].iter().rev();
        for (read, write) in program.reads[step.reads.range()].iter().zip(writes) {
            let alias = self.entries[read.whole as usize].alias;
            for &part in program.parts(write.whole) {
                self.entries[part as usize].alias = alias;
            }
        }
    }

    /// Does the copies and PHIs that follow the step at `position`, up to the next step.
    #[inline(always)]
    pub(crate) fn forward_after(&mut self, position: usize) {
        let program = self.program;
        if !program.forwards.is_empty() {
            self.forward(program.steps[position].forwards);
            if position + 1 == program.steps.len() {
                self.forward(program.leading_forwards);
            }
        }
    }

    fn forward(&mut self, forwards: Run) {
        let program = self.program;
        let mut pending = SmallVec::<[(Local, Source); 8]>::new();
        for forward in &program.forwards[forwards.range()] {
            let inputs = program.list(forward.from).iter();
            let parts = inputs.flat_map(|&reg| program.parts(self.entries[reg as usize].alias));
            let latest = parts.map(|&part| self.entries[part as usize].source).max();
            pending.push((forward.to, latest.unwrap_or(Source { after: 0, write: 0 })));
            if !forward.is_joined {
                pending.drain(..).for_each(|(to, source)| self.assign(program.parts(to), source));
            }
        }
    }

    #[inline(always)]
    fn assign(&mut self, holders: &[Local], source: Source) {
        for &holder in holders {
            self.entries[holder as usize] = Entry { source, alias: holder };
        }
    }
}
