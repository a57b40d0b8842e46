//! Runs a table on a subject.

mod act;
mod check;
mod explain;
mod plan;
mod routine;

use dagmir_mir::machine::Machine;
use dagmir_mir::text::spell;
use dagmir_mir::{Function, Run};

use crate::subject::{Original, Subject};
use crate::table::Table;
use crate::table::op::FRAME;
use crate::{Error, Item, Rules};
use explain::Event;
pub(crate) use plan::{Output, Plan};
use routine::Frames;

/// All that lives on between functions.
pub(crate) struct Buffers {
    pub(crate) subject: Subject,
    pub(crate) plan: Plan,
    /// By rule, whether it has been accepted.
    pub(crate) used: Vec<bool>,
    pub(crate) trace: Option<String>,
    /// Each node with each rule that it has been given, if anyone asks.
    pub(crate) accepted: Option<Vec<(u32, u32)>>,
    stack: Vec<Item>,
    /// Those of a condition.
    arguments: [Item; FRAME],
}

impl Buffers {
    pub(crate) fn new(rule_count: usize) -> Buffers {
        Buffers {
            subject: Subject::default(),
            plan: Plan::default(),
            used: vec![false; rule_count],
            trace: None,
            accepted: None,
            stack: Vec::new(),
            arguments: [Item::Int(0); FRAME],
        }
    }
}

/// Why a node was not selected.
enum Stop {
    /// Nothing in the routine that was entered last matches.
    NoRule,
    /// The rule that was accepted last cannot be carried out.
    Fault(&'static str),
    /// A condition of this rule, and perhaps of later ones, computes what has no value.
    Undefined(u32, &'static str),
}

struct Executor<'a> {
    rules: &'a Rules,
    table: &'a Table,
    machine: &'static Machine,
    shell: &'a Function,
    original: &'a dyn Original,
    own: &'a mut Buffers,
    root: u32,
    /// Where the root's outputs, folds and temporaries start.
    first_output: usize,
    first_fold: usize,
    first_temporary: usize,
    /// What has happened, if anyone is watching.
    events: Vec<Event>,
    is_watched: bool,
    /// Whether the events include the rules that fail, which takes far longer.
    notes_misses: bool,
}

/// Plans the selection of the subject in `own`.
///
/// Going backwards, it selects each node that has an effect or whose result a selected node reads.
/// What has been folded into all its users is thus never looked at.
pub(crate) fn run(rules: &Rules, original: &dyn Original, own: &mut Buffers) -> Result<(), Error> {
    own.plan.reset(&own.subject);
    let (table, shell) = (rules.table(), original.shell());
    if let Some(trace) = &mut own.trace {
        *trace += &format!("function @{}\n", spell(shell.name()));
    }
    let mut executor = Executor {
        rules,
        table,
        machine: table.machine(),
        shell,
        original,
        is_watched: own.trace.is_some() || own.accepted.is_some(),
        notes_misses: own.trace.is_some(),
        own,
        root: 0,
        first_output: 0,
        first_fold: 0,
        first_temporary: 0,
        events: Vec::new(),
    };
    executor.visit_all(&mut routine::frames(table.main()))?;
    own.plan.flatten_aliases();
    Ok(())
}

impl<'a> Executor<'a> {
    #[inline(never)]
    fn visit_all(&mut self, frames: &mut Frames<'a>) -> Result<(), Error> {
        while let Some(index) = self.own.plan.liveness.next_live() {
            let Buffers { subject, plan, .. } = &mut *self.own;
            let node = &subject.nodes[index as usize];
            if !node.is_generic {
                let values = subject.items[node.items.range()].iter().filter_map(|it| it.value());
                values.for_each(|value| plan.liveness.need(subject.values[value.index()].node));
                continue;
            }
            let outcome = match self.is_watched {
                true => self.watched(frames, index),
                false => self.select::<false>(frames, index),
            };
            if outcome.is_err() {
                return Err(self.explain(frames, index));
            }
            let plan = &mut self.own.plan;
            let outputs = Run::new(self.first_output..plan.outputs.len());
            plan.runs[index as usize] = (outputs, Run::new(self.first_fold..plan.folds.len()));
        }
        Ok(())
    }
}
