//! A pipeline that issues in program order. An operation that must wait holds up all after it.

use super::pipes::Pipes;
use super::{Cycle, Deadlock, Outcome, Renamer, Seq, StageCycles, value_arrival};
use crate::OperationFlags as Flags;
use crate::program::{Program, Step};

struct Pipeline<'p> {
    program: &'p Program<'p>,
    now: Cycle,
    /// The micro-ops that may still issue in this cycle.
    slots: u32,
    /// Whether a micro-op has begun in this cycle.
    has_begun: bool,
    /// Results are written in program order, so none may come before this.
    last_write: Cycle,
    /// When the latest load barrier and store barrier end.
    barriers: [Cycle; 2],
    /// A ring, with the issue cycle and latency of the latest operations.
    history: Vec<(Cycle, u32)>,
    renamer: Renamer<'p>,
    pipes: Pipes,
}

pub(super) fn simulate(
    program: &Program,
    total: Seq,
    mut timeline: Vec<StageCycles>,
) -> Result<Outcome, Deadlock> {
    // A value that is read was written in this iteration or the last, but for chains of PHIs.
    let ring = (program.steps.len() * 2 + 256).next_power_of_two();
    let mut pipeline = Pipeline {
        program,
        now: 0,
        slots: program.model.issue_width,
        has_begun: false,
        last_write: 0,
        barriers: [0; 2],
        history: vec![(0, 0); ring],
        renamer: Renamer::new(program),
        pipes: Pipes::new(program),
    };
    let mut end = 0;
    for (seq, (position, step)) in (0..total).zip(program.steps.iter().enumerate().cycle()) {
        pipeline.wait(seq, step).ok_or(Deadlock(position))?;
        let issued = pipeline.now;
        pipeline.issue(seq, step, position);
        let executed = pipeline.now.max(issued + Cycle::from(step.latency));
        end = end.max(executed);
        if let Some(stages) = timeline.get_mut(seq as usize) {
            *stages = StageCycles { dispatched: issued, issued, executed, retired: executed };
        }
    }
    Ok(Outcome { total_cycles: end + 1, pressure: pipeline.pipes.pressure, timeline })
}

impl Pipeline<'_> {
    #[inline]
    fn skip_to(&mut self, cycle: Cycle) {
        (self.now, self.slots, self.has_begun) = (cycle, self.program.model.issue_width, false);
        self.pipes.advance_to(cycle);
    }

    /// Moves on to the cycle in which the step can issue, if there is one.
    #[inline]
    fn wait(&mut self, seq: Seq, step: &Step) -> Option<()> {
        // An operation that no cycle is wide enough for starts with whatever is left.
        let fits = step.micro_ops <= self.slots || step.micro_ops > self.program.model.issue_width;
        if !fits || self.has_begun && step.flags.contains(Flags::BEGIN_GROUP) {
            self.skip_to(self.now + 1);
        }
        let mut earliest = self.earliest_in_order(step);
        loop {
            earliest = earliest.max(self.inputs_arrival(seq, step));
            if earliest <= self.now {
                if self.pipes.can_issue(step.usage) {
                    return Some(());
                }
                earliest = Some(self.pipes.next_release()).filter(|&cycle| cycle != Cycle::MAX)?;
            }
            self.skip_to(earliest);
        }
    }

    /// The first cycle that keeps the order of writes and respects the barriers.
    #[inline]
    fn earliest_in_order(&self, step: &Step) -> Cycle {
        let mut earliest = 0;
        if !step.flags.contains(Flags::OUT_OF_ORDER) {
            let writes = self.program.writes[step.writes.range()].iter();
            let quickest = writes.fold(step.latency, |least, write| least.min(write.latency));
            earliest = self.last_write.saturating_sub(quickest.into());
        }
        if step.flags.intersects(Flags::LOAD | Flags::STORE) {
            earliest = earliest.max(self.barriers[usize::from(step.flags.contains(Flags::STORE))]);
        }
        earliest
    }

    /// Without renaming, even an operation that ignores its inputs waits for them.
    #[inline]
    fn inputs_arrival(&self, seq: Seq, step: &Step) -> Cycle {
        let mask = self.history.len() - 1;
        let mut latest = 0;
        self.renamer.read(step, true, |input| {
            let (issued, latency) = self.history[input.on as usize & mask];
            let end = issued + Cycle::from(latency);
            let arrival = match input.advance {
                _ if (seq - input.on) as usize > mask => 0,
                advance if end <= self.now => end + advance.min(0).unsigned_abs(),
                advance => value_arrival(self.now, issued, [input.write.latency, latency], advance),
            };
            latest = latest.max(arrival);
        });
        latest
    }

    /// Leaves `now` at the cycle of the step's last micro-op.
    #[inline]
    fn issue(&mut self, seq: Seq, step: &Step, position: usize) {
        let (now, width) = (self.now, self.program.model.issue_width);
        let end = now + Cycle::from(step.latency);
        let mask = self.history.len() - 1;
        self.history[seq as usize & mask] = (now, step.latency);
        self.renamer.write(seq, step, |_| {});
        self.renamer.forward_after(position);
        self.pipes.issue(step.usage, position, now);
        for (barrier, flag) in
            self.barriers.iter_mut().zip([Flags::LOAD_BARRIER, Flags::STORE_BARRIER])
        {
            if step.flags.contains(flag) {
                *barrier = end;
            }
        }

        let carried = step.micro_ops.saturating_sub(self.slots);
        if !step.flags.contains(Flags::OUT_OF_ORDER) && (step.latency > 0 || carried > 0) {
            self.last_write = end;
        }
        if carried == 0 {
            self.slots -= step.micro_ops;
            self.has_begun |= step.micro_ops > 0;
        } else {
            let cycles = carried.div_ceil(width);
            self.skip_to(now + Cycle::from(cycles));
            self.slots = cycles * width - carried;
        }
        if step.flags.contains(Flags::END_GROUP) {
            self.slots = 0;
        }
    }
}
