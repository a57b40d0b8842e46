//! Keeps pipelines between modules. Making one's tables takes longer than compiling a small function.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};

use dagmir_targets::Target;

use super::Pipeline;

/// A module and its compilation have one each, and a thread may work for a few targets.
const MOST_KEPT: usize = 8;
/// The buffers for a larger function are not worth their memory.
const MOST_NODES: usize = 10_000;

thread_local! {
    static SPARE: RefCell<Vec<Box<Pipeline>>> = const { RefCell::new(Vec::new()) };
}

/// A pipeline that behaves as a new one, and that its thread gets back.
pub(crate) struct Lent(Option<Box<Pipeline>>);

impl Lent {
    pub(crate) fn new(target: Target) -> Lent {
        let take = |spare: &RefCell<Vec<Box<Pipeline>>>| {
            let mut spare = spare.borrow_mut();
            let position = spare.iter().rposition(|it| it.target.is(&target))?;
            Some(spare.remove(position))
        };
        let spare = SPARE.try_with(take).ok().flatten();
        Lent(Some(spare.unwrap_or_else(|| Box::new(Pipeline::new(target)))))
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let is_reusable = |it: &Pipeline| !it.has_own_rules && it.most_nodes <= MOST_NODES;
        let Some(mut pipeline) =
            self.0.take().filter(|it| is_reusable(it) && !std::thread::panicking())
        else {
            return;
        };
        pipeline.subtarget = None;
        pipeline.selector.iter_mut().for_each(dagmir_select::Selector::reset);
        // A thread that is ending has no use for it.
        _ = SPARE.try_with(|spare| {
            let mut spare = spare.borrow_mut();
            if spare.len() == MOST_KEPT {
                spare.remove(0);
            }
            spare.push(pipeline);
        });
    }
}

impl Deref for Lent {
    type Target = Pipeline;

    fn deref(&self) -> &Pipeline {
        self.0.as_deref().expect("it is taken only when this is dropped")
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut Pipeline {
        self.0.as_deref_mut().expect("it is taken only when this is dropped")
    }
}
