//! Checks a routine once, so that running it can take its shape for granted.
//!
//! Jumps only go forward and helpers only call earlier ones, so every run ends. Each operation is
//! reached in one way, so one pass knows what has been recorded there, and how high the stack is.

use dagmir_mir::machine::{Opcode, OpcodeFlags};

use super::code::Corruption;
use super::op::{Argument, FRAME, Jump, NativeId, Op, Place, Record};
use super::{DEEPEST_CALLS, Header, REJECT, Routine, Scope, Signature, Step};
use crate::Native;
use crate::native::Body;

/// What is known on the way to an operation.
#[derive(Clone, Copy)]
struct State {
    /// By record, how many operands it is sure to have, if it has been recorded.
    operands: [Option<u8>; FRAME],
    scope: Scope,
    fail: u32,
    /// The height of the stack, once a rule has been accepted.
    height: Option<usize>,
    has_built: bool,
}

struct Validator<'a> {
    header: &'a Header,
    earlier: &'a [Routine],
    signature: &'a Signature,
    is_main: bool,
    /// For the operations ahead that something leads to, with the nearest last.
    pending: Vec<(u32, State)>,
    depth: usize,
}

/// Says where each step goes on. A fault comes with the position of its operation.
pub(super) fn routine(
    header: &Header,
    earlier: &[Routine],
    signature: Signature,
    is_main: bool,
    mut steps: Vec<Step>,
) -> Result<Routine, (usize, Corruption)> {
    let mut first = State {
        operands: [None; FRAME],
        scope: Scope { end: steps.len() as u32, progress: 0 },
        fail: REJECT,
        height: None,
        has_built: false,
    };
    if usize::from(signature.parameters) > if is_main { 0 } else { FRAME } {
        return Err((0, "this routine takes too many arguments"));
    }
    first.operands[Record::ROOT.index()] = is_main.then_some(0);
    first.operands[Record::LOCALS.index()] = Some(signature.parameters);
    let (pending, mut scopes) = (vec![(0, first)], Vec::with_capacity(steps.len()));
    let mut validator =
        Validator { header, earlier, signature: &signature, is_main, pending, depth: 0 };
    for (position, step) in steps.iter_mut().enumerate() {
        let reached = validator.pending.pop().filter(|it| it.0 == position as u32);
        let (at, state) = reached.ok_or((position, "nothing leads here"))?;
        validator.line(at, step, state).map_err(|why| (position, why))?;
        (step.next, step.fail) = (at + 1, state.fail);
        scopes.push(state.scope);
    }
    for position in (0..steps.len()).rev() {
        let step = &steps[position];
        let (next, fail) = (past_tries(&steps, step.next), past_tries(&steps, step.fail));
        let wanted = match (&step.op, steps.get(next as usize)) {
            (
                Op::Record { node, .. },
                Some(then @ Step { op: Op::Opcode { node: of, opcode }, .. }),
            ) if node == of && then.fail == fail => Some((*opcode, then.next)),
            _ => None,
        };
        let step = &mut steps[position];
        (step.next, step.fail, step.wanted) = (next, fail, wanted);
        (step.if_true, step.if_false) = if step.is_negated { (fail, next) } else { (next, fail) };
    }
    let (start, depth) = (past_tries(&steps, 0), validator.depth);
    Ok(Routine { signature, steps, scopes, start, depth })
}

/// The first step from `position` on that does something. Later steps must lead past tries already.
#[inline]
pub(super) fn past_tries(steps: &[Step], position: u32) -> u32 {
    match steps.get(position as usize) {
        Some(Step { op: Op::Try { .. }, next, .. }) => *next,
        _ => position,
    }
}

fn require(holds: bool, otherwise: Corruption) -> Result<(), Corruption> {
    holds.then_some(()).ok_or(otherwise)
}

impl State {
    fn recorded(&self, node: Record) -> Result<u8, Corruption> {
        self.operands[node.index()].ok_or("this instruction has not been recorded")
    }

    fn has(&self, at: Place) -> Result<(), Corruption> {
        require(at.operand < self.recorded(at.node)?, "this operand is not known to exist")
    }

    fn add_locals(&mut self, first: u8, count: usize) -> Result<(), Corruption> {
        let end = usize::from(first) + count;
        require(first == self.recorded(Record::LOCALS)? && end <= FRAME, "locals go in order")?;
        self.operands[Record::LOCALS.index()] = Some(end as u8);
        Ok(())
    }
}

impl Validator<'_> {
    fn line(&mut self, position: u32, line: &Step, mut state: State) -> Result<(), Corruption> {
        require(!line.is_negated || line.op.can_be_negated(), "this cannot be negated")?;
        require(line.op.is_action() == state.height.is_some(), "checks come before actions")?;
        let next = position + 1;
        match line.op {
            Op::Try { resume: Jump(resume) } => {
                require((next..state.scope.end).contains(&resume), "tries must nest")?;
                self.pending.push((resume, state));
                (state.fail, state.scope.end) = (resume, resume);
            }
            Op::SwitchOpcode { node, ref cases } => {
                state.recorded(node)?;
                let known = |&(opcode, jump)| (self.knowing(state, node, opcode), jump);
                return self.cases(next, cases.iter().map(known).collect());
            }
            Op::SwitchType { at, ref cases } => {
                state.has(at)?;
                return self.cases(next, cases.iter().map(|&(_, jump)| (state, jump)).collect());
            }
            Op::Accept { rule } => {
                require(rule < self.header.rule_count, "a rule's number is out of range")?;
                state.height = Some(0);
            }
            Op::Erase {} | Op::Return {} => {
                require(self.is_main == (line.op == Op::Erase {}), "this ends another routine")?;
                let results = if self.is_main { 0 } else { self.signature.results.into() };
                require(state.height == Some(results), "the wrong number of results is left")?;
                return require(next == state.scope.end, "nothing leads to what follows this");
            }
            _ if line.op.is_action() => {
                let (pops, pushes) = self.action(&line.op, &mut state)?;
                let left = state.height.and_then(|height| height.checked_sub(pops));
                state.height = Some(left.ok_or("this takes more than the stack holds")? + pushes);
            }
            _ => {
                self.check(&line.op, &mut state)?;
                state.scope.progress += 1;
            }
        }
        require(next < state.scope.end, "this way has no end")?;
        self.pending.push((next, state));
        Ok(())
    }

    fn knowing(&self, mut state: State, node: Record, opcode: Opcode) -> State {
        let descriptor = self.header.machine.descriptor(opcode);
        let is_fixed = !descriptor.flags().contains(OpcodeFlags::VARIADIC);
        let count = if is_fixed { descriptor.operands().len().min(FRAME) } else { 0 };
        state.operands[node.index()] = Some(count as u8);
        state
    }

    fn cases(&mut self, next: u32, cases: Vec<(State, Jump)>) -> Result<(), Corruption> {
        let first = cases.first().map(|case| case.1);
        require(first == Some(Jump(next)), "a switch's first case follows it")?;
        for (position, &(mut state, Jump(start))) in cases.iter().enumerate().rev() {
            let end = cases.get(position + 1).map_or(state.scope.end, |case| case.1.0);
            require(start < end && end <= state.scope.end, "a switch's cases go in order")?;
            state.scope = Scope { end, progress: state.scope.progress + 1 };
            self.pending.push((start, state));
        }
        Ok(())
    }

    fn native(&self, id: NativeId) -> Result<Native, Corruption> {
        self.header.natives.get(id.0 as usize).copied().ok_or("a function is out of range")
    }

    fn call(
        &self,
        id: NativeId,
        arguments: &[Argument],
        state: &State,
    ) -> Result<Native, Corruption> {
        let native = self.native(id)?;
        let is_whole = arguments.len() == native.parameters.len() && arguments.len() <= FRAME;
        require(is_whole, "this function takes another number of arguments")?;
        for argument in arguments {
            if let Argument::At(at) = *argument {
                state.has(at)?;
            }
        }
        Ok(native)
    }

    fn check(&self, op: &Op, state: &mut State) -> Result<(), Corruption> {
        match *op {
            Op::Record { node, from } => {
                state.has(from)?;
                require(state.recorded(node).is_err(), "this has been recorded already")?;
                state.operands[node.index()] = Some(1);
            }
            Op::Opcode { node, opcode } => {
                state.recorded(node)?;
                *state = self.knowing(*state, node, opcode);
            }
            Op::Operands { node, all, .. } => {
                state.recorded(node)?;
                state.operands[node.index()] = Some(all);
            }
            Op::Bind { first, native, ref arguments } => {
                state.add_locals(first, self.call(native, arguments, state)?.results.len())?;
            }
            Op::Test { native, ref arguments } => {
                let body = self.call(native, arguments, state)?.body;
                require(matches!(body, Body::Predicate(_)), "this function is no predicate")?;
            }
            Op::Bank { at, bank } => {
                state.has(at)?;
                require(usize::from(bank) < self.header.banks.len(), "a bank is out of range")?;
            }
            Op::Type { at, .. }
            | Op::Class { at, .. }
            | Op::Int { at, .. }
            | Op::Among { at, .. }
            | Op::Text { at, .. }
            | Op::OneUse { at } => state.has(at)?,
            Op::Same { at, other } | Op::CanReplace { at, with: other } => {
                state.has(at).and(state.has(other))?
            }
            Op::MemoryBits { node, .. }
            | Op::Aligned { node, .. }
            | Op::Ordering { node, .. }
            | Op::AddressSpace { node, .. }
            | Op::SafeToFold { node } => _ = state.recorded(node)?,
            _ => {}
        }
        Ok(())
    }

    /// How many operands it pops, and pushes.
    fn action(&mut self, op: &Op, state: &mut State) -> Result<(usize, usize), Corruption> {
        let (machine, has_built) = (self.header.machine, state.has_built);
        let amends = |pushes| require(has_built, "nothing has been built").map(|()| (0, pushes));
        Ok(match *op {
            Op::Fold { node } => state.recorded(node).map(|_| (0, 0))?,
            Op::Copy { from } | Op::CopyOrZero { from, .. } => state.has(from).map(|()| (0, 1))?,
            Op::Render { native } => {
                let native = self.native(native)?;
                require(matches!(native.body, Body::Renderer(_)), "this function is no renderer")?;
                (native.parameters.len(), 1)
            }
            Op::Call { helper } => {
                let callee =
                    self.earlier.get(helper as usize).ok_or("helpers call earlier ones")?;
                self.depth = self.depth.max(callee.depth + 1);
                require(self.depth <= DEEPEST_CALLS, "helpers call each other too deeply")?;
                (callee.signature.parameters.into(), callee.signature.results.into())
            }
            Op::Store { first, count } => {
                state.add_locals(first, count.into()).map(|()| (count.into(), 0))?
            }
            Op::PassIn { .. } | Op::Relocate { .. } => (1, 1),
            Op::Require { depth, .. } => (usize::from(depth) + 1, usize::from(depth) + 1),
            Op::Build { opcode, count, keep } => {
                let descriptor = machine.descriptor(opcode);
                let is_generic = descriptor.flags().contains(OpcodeFlags::GENERIC);
                require(!is_generic, "a generic instruction cannot be built")?;
                require(descriptor.operands().len() <= count.into(), "operands are missing")?;
                require(!keep || descriptor.def_count() > 0, "there is no def to keep")?;
                state.has_built = true;
                (count.into(), keep.into())
            }
            Op::Mutate { opcode } => {
                let descriptor = machine.descriptor(opcode);
                let fits = self.is_main
                    && !descriptor.flags().contains(OpcodeFlags::GENERIC)
                    && descriptor.operands().len() == state.recorded(Record::ROOT)?.into();
                require(fits, "the root cannot become this opcode")?;
                state.has_built = true;
                (0, 0)
            }
            Op::TakeFrom { .. } => amends(1)?,
            Op::FixedLoad { region } if usize::from(region) >= dagmir_mir::Region::WORDS.len() => {
                return Err("a region is out of range");
            }
            Op::AddFlags { .. } | Op::MergeMemory {} | Op::FixedLoad { .. } => amends(0)?,
            Op::Replace { result } => {
                require(self.is_main, "a helper has no root")?;
                state.has(Record::ROOT.operand(result.into())).map(|()| (1, 0))?
            }
            _ => (0, 1),
        })
    }
}
