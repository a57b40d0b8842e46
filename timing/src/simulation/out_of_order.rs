//! A pipeline with a reorder buffer. In each cycle it retires, then issues, then dispatches.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::memory::{Memory, MemoryGroupId};
use super::pipes::Pipes;
use super::rename::Dependence;
use super::waits::{WaitList, Waits};
use super::{Cycle, Deadlock, Outcome, Renamer, Seq, StageCycles, value_arrival};
use crate::OperationFlags as Flags;
use crate::model::{Model, members};
use crate::program::{Program, Step};

const NEVER: Cycle = Cycle::MAX;

/// An operation in flight.
#[derive(Clone, Copy, Default)]
struct InFlight {
    step: u32,
    /// How many of the operations that it waits for have yet to issue.
    unknowns: u32,
    /// How many reads wait for it. Each brings it one place forward in the order of issue.
    users: u32,
    waiters: WaitList,
    group: MemoryGroupId,
    is_eliminated: bool,
    /// When the inputs that are known so far will be there.
    ready: Cycle,
    issued: Cycle,
    executed: Cycle,
}

/// The ready operations that use the same resources, so that one check serves them all.
#[derive(Clone, Default)]
struct Queue {
    ready: Vec<Seq>,
    /// One more than the last cycle in which its resources were found busy.
    blocked_until: Cycle,
}

/// What dispatch takes, and issue or retirement gives back.
struct Room {
    reorder_buffer: u32,
    loads: u32,
    stores: u32,
    /// For each register file, the registers in use and the moves eliminated in this cycle.
    files: Vec<(u32, u32)>,
    /// For each resource, the free places in its buffer.
    buffers: [u32; 64],
    full_buffers: u64,
    /// Resources without a buffer that will be free again, and when.
    reopenings: Vec<(Cycle, usize)>,
}

struct Pipeline<'p> {
    program: &'p Program<'p>,
    model: &'p Model,
    now: Cycle,
    /// A ring, which also remembers some retired operations.
    flights: Vec<InFlight>,
    dispatched: Seq,
    retired: Seq,
    next_step: usize,
    /// The micro-ops of the last operation that are still to be dispatched.
    carried: u32,
    room: Room,
    renamer: Renamer<'p>,
    memory: Memory,
    pipes: Pipes,
    waits: Waits,
    /// Operations whose inputs are on their way, by the time of their arrival.
    pending: BinaryHeap<Reverse<(Cycle, Seq)>>,
    queues: Vec<Queue>,
    /// The queues that are not empty.
    active: Vec<usize>,
    timeline: Vec<StageCycles>,
}

pub(super) fn simulate(
    program: &Program,
    total: Seq,
    timeline: Vec<StageCycles>,
) -> Result<Outcome, Deadlock> {
    let mut pipeline = Pipeline::new(program, total, timeline);
    loop {
        let retired = pipeline.retire();
        if pipeline.retired == total {
            let Pipeline { now, pipes, timeline, .. } = pipeline;
            return Ok(Outcome { total_cycles: now + 1, pressure: pipes.pressure, timeline });
        }
        pipeline.issue_ready();
        let dispatched = pipeline.dispatch(total);
        pipeline.now =
            if retired || dispatched { pipeline.now + 1 } else { pipeline.next_event()? };
    }
}

impl<'p> Pipeline<'p> {
    fn new(program: &'p Program<'p>, total: Seq, timeline: Vec<StageCycles>) -> Pipeline<'p> {
        const REMEMBERED: u32 = 32;
        let model = program.model;
        let ring = (model.reorder_buffer + REMEMBERED).min(total + 1).next_power_of_two() as usize;
        let mut buffers = [0; 64];
        for (places, resource) in buffers.iter_mut().zip(model.resources.values()) {
            *places = resource.buffer.unwrap_or(0).max(1);
        }
        let room = Room {
            reorder_buffer: model.reorder_buffer,
            loads: model.load_queue,
            stores: model.store_queue,
            files: vec![(0, 0); model.register_files.len()],
            buffers,
            full_buffers: 0,
            reopenings: Vec::new(),
        };
        Pipeline {
            program,
            model,
            now: 0,
            flights: vec![InFlight::default(); ring],
            dispatched: 0,
            retired: 0,
            next_step: 0,
            carried: 0,
            room,
            renamer: Renamer::new(program),
            memory: Memory::new(ring),
            pipes: Pipes::new(program),
            waits: Waits::default(),
            pending: BinaryHeap::new(),
            queues: vec![Queue::default(); program.usages.len()],
            active: Vec::new(),
            timeline,
        }
    }

    #[inline(always)]
    fn flight(&mut self, seq: Seq) -> &mut InFlight {
        let mask = self.flights.len() - 1;
        &mut self.flights[seq as usize & mask]
    }

    /// The next cycle in which anything can happen, after one without dispatch or retirement.
    fn next_event(&mut self) -> Result<Cycle, Deadlock> {
        let oldest = *self.flight(self.retired);
        let release = if self.active.is_empty() { NEVER } else { self.pipes.next_release() };
        let arrival = self.pending.peek().map_or(NEVER, |Reverse((cycle, _))| *cycle);
        let reopening = self.room.reopenings.iter().map(|it| it.0).min().unwrap_or(NEVER);
        let is_in_flight = self.retired < self.dispatched;
        let retirement = if is_in_flight { oldest.executed.saturating_add(1) } else { NEVER };
        match release.min(arrival).min(reopening).min(retirement) {
            NEVER => {
                Err(Deadlock(if is_in_flight { oldest.step as usize } else { self.next_step }))
            }
            cycle => Ok(cycle),
        }
    }

    #[inline]
    fn retire(&mut self) -> bool {
        let first = self.retired;
        while self.retired < self.dispatched && self.retired - first < self.model.retire_width {
            let InFlight { step, executed, is_eliminated, .. } = *self.flight(self.retired);
            if executed >= self.now {
                break;
            }
            let step = &self.program.steps[step as usize];
            self.room.reorder_buffer += self.places_of(step);
            if !is_eliminated {
                self.room.loads += u32::from(step.flags.contains(Flags::LOAD));
                self.room.stores += u32::from(step.flags.contains(Flags::STORE));
                for write in &self.program.writes[step.writes.range()] {
                    self.room.files[write.file].0 -= write.taken;
                }
            }
            if let Some(stages) = self.timeline.get_mut(self.retired as usize) {
                stages.retired = self.now;
            }
            self.retired += 1;
        }
        self.retired > first
    }

    #[inline]
    fn issue_ready(&mut self) {
        self.pipes.advance_to(self.now);
        if !self.room.reopenings.is_empty() {
            self.room.reopen(self.now);
        }
        while let Some(&Reverse((cycle, seq))) = self.pending.peek()
            && cycle <= self.now
        {
            self.pending.pop();
            self.enqueue(seq);
        }
        while let Some(seq) = self.select() {
            self.issue(seq);
        }
    }

    #[inline(always)]
    fn enqueue(&mut self, seq: Seq) {
        let step = self.flight(seq).step;
        let kind = self.program.steps[step as usize].kind;
        if self.queues[kind].ready.is_empty() {
            self.active.push(kind);
        }
        self.queues[kind].ready.push(seq);
    }

    /// Takes the most urgent operation whose resources are free.
    #[inline(always)]
    fn select(&mut self) -> Option<Seq> {
        let mask = self.flights.len() - 1;
        let mut best = (i64::MAX, 0, 0);
        for (place, &kind) in self.active.iter().enumerate() {
            let queue = &mut self.queues[kind];
            if queue.blocked_until > self.now {
                continue;
            }
            if !self.pipes.can_issue(self.program.usages[kind]) {
                queue.blocked_until = self.now + 1;
                continue;
            }
            for (position, &seq) in queue.ready.iter().enumerate() {
                let rank = i64::from(seq) - i64::from(self.flights[seq as usize & mask].users);
                let urgency = rank << 32 | i64::from(seq);
                if urgency < best.0 {
                    best = (urgency, place, position);
                }
            }
        }
        let (_, place, position) = Some(best).filter(|best| best.0 != i64::MAX)?;
        let ready = &mut self.queues[self.active[place]].ready;
        let seq = ready.swap_remove(position);
        if ready.is_empty() {
            self.active.swap_remove(place);
        }
        Some(seq)
    }

    #[inline]
    fn issue(&mut self, seq: Seq) {
        let now = self.now;
        let InFlight { step: position, mut waiters, group, .. } = *self.flight(seq);
        let step = &self.program.steps[position as usize];
        let executed = now + Cycle::from(step.latency);
        self.finish(seq, executed);
        self.pipes.issue(step.usage, position as usize, now);
        self.room.leave_buffers(step, self.model, now);

        while let Some((waiter, delay)) = self.waits.pop(&mut waiters) {
            self.wake(waiter, now + Cycle::from(delay));
        }
        if group != 0
            && let Some((mut waiters, end)) = self.memory.issue(group, executed)
        {
            while let Some((waiter, to_end)) = self.waits.pop(&mut waiters) {
                self.wake(waiter, if to_end == 0 { now } else { end });
            }
        }
    }

    #[inline(always)]
    fn finish(&mut self, seq: Seq, executed: Cycle) {
        let issued = self.now;
        let flight = self.flight(seq);
        (flight.issued, flight.executed) = (issued, executed);
        if let Some(stages) = self.timeline.get_mut(seq as usize) {
            (stages.issued, stages.executed) = (issued, executed);
        }
    }

    #[inline(always)]
    fn wake(&mut self, seq: Seq, arrival: Cycle) {
        let flight = self.flight(seq);
        flight.ready = flight.ready.max(arrival);
        flight.unknowns -= 1;
        if flight.unknowns == 0 {
            let ready = flight.ready;
            self.schedule(seq, ready);
        }
    }

    #[inline(always)]
    fn schedule(&mut self, seq: Seq, ready: Cycle) {
        if ready <= self.now { self.enqueue(seq) } else { self.pending.push(Reverse((ready, seq))) }
    }

    /// Whether any micro-op was dispatched.
    #[inline]
    fn dispatch(&mut self, total: Seq) -> bool {
        let width = self.model.issue_width;
        let mut slots = width.saturating_sub(self.carried);
        let mut is_busy = self.carried > 0;
        self.carried -= width - slots;
        self.room.files.iter_mut().for_each(|file| file.1 = 0);
        while slots > 0 && self.dispatched < total {
            let step = &self.program.steps[self.next_step];
            let needed =
                if step.flags.contains(Flags::BEGIN_GROUP) { width } else { step.micro_ops };
            if needed.min(width) > slots || !self.has_room(step) {
                break;
            }
            self.carried = step.micro_ops.saturating_sub(width);
            slots = slots.saturating_sub(step.micro_ops);
            if step.flags.contains(Flags::END_GROUP) {
                slots = 0;
            }
            self.admit(step);
            self.renamer.forward_after(self.next_step);
            self.next_step += 1;
            if self.next_step == self.program.steps.len() {
                self.next_step = 0;
            }
            is_busy = true;
        }
        is_busy
    }

    #[inline(always)]
    fn places_of(&self, step: &Step) -> u32 {
        step.micro_ops.max(1).min(self.model.reorder_buffer)
    }

    #[inline(always)]
    fn has_room(&self, step: &Step) -> bool {
        let room = &self.room;
        let writes = &self.program.writes[step.writes.range()];
        let fits_file = |file: usize| {
            let size = self.model.register_files[file].size;
            let wanted: u32 = writes.iter().filter(|it| it.file == file).map(|it| it.wanted).sum();
            wanted == 0 || room.files[file].0 <= size.saturating_sub(wanted)
        };
        room.reorder_buffer >= self.places_of(step)
            && step.usage.buffers & room.full_buffers == 0
            && (room.loads > 0 || !step.flags.contains(Flags::LOAD))
            && (room.stores > 0 || !step.flags.contains(Flags::STORE))
            && writes.iter().all(|write| write.file == 0 || fits_file(write.file))
    }

    #[inline(always)]
    fn admit(&mut self, step: &Step) {
        let (seq, now) = (self.dispatched, self.now);
        self.dispatched += 1;
        self.room.reorder_buffer -= self.places_of(step);
        if let Some(stages) = self.timeline.get_mut(seq as usize) {
            stages.dispatched = now;
        }
        let position = self.next_step as u32;
        let mut flight = InFlight { step: position, executed: NEVER, ..InFlight::default() };
        if step.flags.contains(Flags::MOVE) && self.eliminate(step) {
            *self.flight(seq) = InFlight { is_eliminated: true, ..flight };
            return self.finish(seq, now);
        }

        self.find_inputs(seq, step, &mut flight);
        self.room.enter(step, self.program);
        if step.flags.intersects(Flags::LOAD | Flags::STORE) {
            let admission = self.memory.admit(seq, step.flags, &mut self.waits);
            flight.group = admission.group;
            flight.unknowns += admission.waits;
            flight.ready = flight.ready.max(admission.not_before);
        }
        *self.flight(seq) = flight;
        if flight.unknowns > 0 {
            return;
        }
        let skips_queue =
            step.latency == 0 && step.usage.uses.is_empty() || step.usage.is_unbuffered;
        if skips_queue && flight.ready <= now && self.pipes.can_issue(step.usage) {
            self.issue(seq);
        } else {
            self.schedule(seq, flight.ready);
        }
    }

    fn eliminate(&mut self, step: &Step) -> bool {
        let Some(file) = self.renamer.eliminating_file(step) else { return false };
        let moves = self.room.files[file].1 + step.writes.len() as u32;
        let is_allowed = moves <= self.model.register_files[file].moves_per_cycle;
        if is_allowed {
            self.room.files[file].1 = moves;
            self.renamer.eliminate(step);
        }
        is_allowed
    }

    #[inline(always)]
    fn find_inputs(&mut self, seq: Seq, step: &Step, flight: &mut InFlight) {
        let Pipeline { flights, waits, renamer, now, retired, .. } = self;
        let mask = flights.len() - 1;
        let mut depend = |Dependence { on, write, advance, .. }| {
            let producer = &mut flights[on as usize & mask];
            if on < *retired {
                if advance < 0 && (seq - on) as usize <= mask {
                    flight.ready = flight.ready.max(producer.executed + advance.unsigned_abs());
                }
            } else if producer.executed == NEVER {
                let delay = (i64::from(write.latency) - advance).max(0);
                waits.push(&mut producer.waiters, seq, delay as u32);
                producer.users += 1;
                flight.unknowns += 1;
            } else {
                let latencies = [write.latency, (producer.executed - producer.issued) as u32];
                let arrival = value_arrival(*now, producer.issued, latencies, advance);
                flight.ready = flight.ready.max(arrival);
            }
        };
        renamer.read(step, false, &mut depend);
        renamer.write(seq, step, &mut depend);
    }
}

impl Room {
    #[inline(always)]
    fn enter(&mut self, step: &Step, program: &Program) {
        self.loads -= u32::from(step.flags.contains(Flags::LOAD));
        self.stores -= u32::from(step.flags.contains(Flags::STORE));
        for write in &program.writes[step.writes.range()] {
            self.files[write.file].0 += write.taken;
        }
        for resource in members(step.usage.buffers) {
            self.buffers[resource] -= 1;
            self.full_buffers |= u64::from(self.buffers[resource] == 0) << resource;
        }
    }

    /// A resource without a buffer stays closed for as long as the operation holds it.
    #[inline(always)]
    fn leave_buffers(&mut self, step: &Step, model: &Model, now: Cycle) {
        for resource in members(step.usage.buffers) {
            if model.resources[resource].buffer == Some(0)
                && let Some(used) = step.usage.uses.iter().find(|it| it.resource == resource)
            {
                self.reopenings.push((now + Cycle::from(used.cycles), resource));
            } else {
                self.free_place(resource);
            }
        }
    }

    fn reopen(&mut self, now: Cycle) {
        while let Some(due) = self.reopenings.iter().position(|&(cycle, _)| cycle <= now) {
            let (_, resource) = self.reopenings.swap_remove(due);
            self.free_place(resource);
        }
    }

    #[inline(always)]
    fn free_place(&mut self, resource: usize) {
        self.buffers[resource] += 1;
        self.full_buffers &= !(1 << resource);
    }
}
