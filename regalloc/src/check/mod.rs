//! Proves that an allocated function computes what the original did.
//!
//! This shares nothing with the allocator but the shape of the graph, and the target's word on
//! which instructions are constants. Both functions are laid side by side as one [history]. The
//! original's copies and PHIs only give new *names* to values; the allocated function's copies,
//! stores and reloads move values between *places*. Each other instruction is in both, and gives
//! its results a name and a place at once. It must find every input under the original's name.
//!
//! A *claim* says that, whenever control is at some time, a place holds what a name stands for. The
//! lattice is that of the sets of claims, ordered by inclusion. The set starts with the claims of
//! the inputs, and only grows: [each claim adds](proof) those that it rests on, by going back to
//! the last event that touched its place or its name, and along every edge where there is none. A
//! claim needs nothing more if one instruction wrote both, or if the name is undefined. It fails
//! if the name was defined without the place.
//!
//! There are finitely many claims, so the set closes. If none has failed, all hold, by induction on
//! the length of a run: each follows from claims about earlier moments of it. If one fails, the way
//! to it is a path on which an input is wrong.
//!
//! Two things lie outside the graph, and have rules of their own: the [second return](returns) of
//! `setjmp`, and the [stack](stacked) that a later pass makes of some registers.

mod history;
mod inputs;
mod names;
mod proof;
mod record;
mod returns;
mod stacked;

use dagmir_mir::{Cfg, Function, InstrId, verify};

use crate::allocator::prepared;
use crate::{Error, ErrorKind, Hooks, Violation};
use names::Names;
use proof::Prover;

/// Checks `allocated` against the `original`, in SSA form, that an allocator made it from. Their
/// instructions are matched by handle, so both must come from one [`Allocator::allocate`].
///
/// [`Allocator::allocate`]: crate::Allocator::allocate
pub fn check(original: &Function, allocated: &Function, hooks: &dyn Hooks) -> Result<(), Error> {
    for function in [original, allocated] {
        verify(function).map_err(|faults| Error::new(function, None, faults.into()))?;
    }
    let original = &*prepared(original, hooks)?;
    let (cfg, names) = (Cfg::new(allocated), Names::new(original, allocated, hooks));
    let mut checker = Checker { original, allocated, hooks, cfg: &cfg, names };
    let history = checker.record()?;
    let mut prover = Prover::new(original, allocated, &cfg, &history);
    for &(id, time) in &history.instrs {
        checker.find_inputs(id, time, &mut prover)?;
    }
    checker.follow_stack()
}

struct Checker<'a> {
    original: &'a Function,
    allocated: &'a Function,
    hooks: &'a dyn Hooks,
    /// That of the allocated function.
    cfg: &'a Cfg,
    names: Names,
}

impl Checker<'_> {
    fn wrong(&self, id: impl Into<Option<InstrId>>, violation: Violation) -> Error {
        Error::new(self.allocated, id.into(), ErrorKind::Wrong(violation))
    }
}
