//! Checks a function's schedules, and chooses the way that each node takes.
//!
//! Emission then knows at once where to go for a node, and a processor that has guessed wrong loses
//! less time. The main loop here has no branch that depends on a sound function's nodes.

use std::hint::select_unpredictable;
use std::ops::Range;

use dagmir_dag::{self as dag, Dag, Error, ErrorKind, Item, Marks, Node, NodeId, Op, Step};

use crate::Result;
use crate::emission::reset;
use crate::recipe::{Recipes, Route};
use crate::schedule::has_attachments;

#[derive(Default)]
pub(crate) struct Survey {
    /// For each entry of the function's order. What lies beyond those is stale.
    routes: Vec<Route>,
    /// Where the DAGs start that need care throughout, rising.
    careful: Vec<usize>,
    /// By node, its first place among the steps, from 1. Zero if it has none. A DAG that is in
    /// order needs none, and its entries may be stale or missing.
    pub(crate) ranks: Vec<u32>,
}

impl Survey {
    /// Also has `recipes` learn every opcode that the function has.
    pub(crate) fn take(&mut self, function: &dag::Function, recipes: &mut Recipes) -> Result {
        self.routes.resize(self.routes.len().max(function.node_count()), Route::WITH_ATTACHMENTS);
        self.careful.clear();
        let mut is_in_order = true;
        for item in function.items() {
            match *item {
                Item::Dag(ref dag) => is_in_order &= dag.is_in_order(),
                Item::Literal(_, instr) => recipes.learn(Op::Instr(function.shell()[instr].opcode)),
                Item::Split { .. } => {}
            }
        }
        if is_in_order && self.follow::<true>(function, 0..function.node_count(), recipes) {
            return Ok(());
        }
        reset(&mut self.ranks, function.node_count());
        for dag in function.dags() {
            let is_usual = match dag.is_in_order() {
                true => self.follow::<true>(function, dag.node_indices(), recipes),
                false => {
                    dag.has_usual_schedule()
                        && self.follow::<false>(function, dag.node_indices(), recipes)
                }
            };
            if !is_usual {
                self.follow_closely(function, dag, recipes)?;
                self.careful.push(dag.node_indices().start);
            }
        }
        self.careful.sort_unstable();
        Ok(())
    }

    /// One for each step, unless the DAG needs care throughout.
    #[inline(always)]
    pub(crate) fn routes(&self, dag: &Dag) -> Option<&[Route]> {
        let is_careful = self.careful.binary_search(&dag.node_indices().start).is_ok();
        (!is_careful).then(|| &self.routes[dag.node_indices()])
    }

    /// Says whether a stretch of the function's order has each node once, and in its place.
    fn follow<const IN_ORDER: bool>(
        &mut self,
        function: &dag::Function,
        mut places: Range<usize>,
        recipes: &mut Recipes,
    ) -> bool {
        loop {
            let Some(stop) = self.follow_known::<IN_ORDER>(function, places.clone(), recipes)
            else {
                return false;
            };
            if stop == places.end {
                return true;
            }
            let op = function[function.order()[stop]].op;
            recipes.learn(op);
            if recipes.routes()(op).is_none() {
                return false;
            }
            places.start = stop;
        }
    }

    /// Goes on until a node has no route, and says where, unless one is out of place.
    #[inline(never)]
    fn follow_known<const IN_ORDER: bool>(
        &mut self,
        function: &dag::Function,
        places: Range<usize>,
        recipes: &Recipes,
    ) -> Option<usize> {
        let (nodes, order, route_of) = (function.nodes(), function.order(), recipes.routes());
        let (ranks, routes) = (&mut *self.ranks, &mut self.routes[places.clone()]);
        let number = |id: Option<NodeId>| id.map_or(0, |id| id.index() as u32 + 1);
        let (mut previous, mut stop) =
            (number(order[..places.start].last().copied()), places.start);
        // These are gathered, as a test of each node could not be predicted.
        let (mut marks, mut stray_glue) = (Marks::empty(), 0);
        let stretch = order[places.clone()].iter().zip(&nodes[places]);
        for ((&id, next), chosen) in stretch.zip(routes) {
            let node = if IN_ORDER { next } else { &nodes[id.index()] };
            let Some(route) = route_of(node.op) else { break };
            *chosen = select_unpredictable(has_attachments(node), Route::WITH_ATTACHMENTS, route);
            marks |= node.marks;
            stray_glue |= number(node.glue).min(number(node.glue) ^ previous);
            stop += 1;
            previous = if IN_ORDER { stop as u32 } else { number(Some(id)) };
            if !IN_ORDER
                && (std::mem::replace(&mut ranks[id.index()], stop as u32) != 0
                    || ranks[node.chain.unwrap_or(id).index()] == 0)
            {
                return None;
            }
        }
        (stray_glue == 0 && !marks.contains(Marks::DEAD)).then_some(stop)
    }

    /// For a schedule that has a fault, other steps than nodes, or dead nodes beside it.
    #[cold]
    fn follow_closely(
        &mut self,
        function: &dag::Function,
        dag: &Dag,
        recipes: &mut Recipes,
    ) -> Result {
        let fault = |id, other, kind| {
            Error::at_nodes(function, dag.block, [id].into_iter().chain(other), kind)
        };
        self.ranks[dag.node_indices()].fill(0);
        let mut previous = None;
        for (step, rank) in function.schedule(dag).zip(1..) {
            let (Step::Node(id) | Step::Clone(id)) = step else {
                previous = None;
                continue;
            };
            let is_clone = step == Step::Clone(id);
            match self.flaw(id, &function[id], is_clone, previous.replace(id)) {
                Some((kind, other)) => return Err(fault(id, other, kind)),
                None if is_clone => {}
                None => self.ranks[id.index()] = rank,
            }
        }
        for id in dag.nodes() {
            if self.ranks[id.index()] == 0 && !function[id].marks.contains(Marks::DEAD) {
                return Err(fault(id, None, ErrorKind::NeverScheduled));
            }
            // A dead node is still asked what it wants of its operands.
            recipes.learn(function[id].op);
        }
        Ok(())
    }

    /// What is wrong with a node's place, and the other node that is involved. Its values are
    /// checked as they are read.
    fn flaw(
        &self,
        id: NodeId,
        node: &Node,
        is_clone: bool,
        previous: Option<NodeId>,
    ) -> Option<(ErrorKind, Option<NodeId>)> {
        let has_come = |id: NodeId| self.ranks[id.index()] != 0;
        let bad_step = |why: &str| Some((ErrorKind::BadStep(why.into()), None));
        match (is_clone, has_come(id)) {
            _ if node.marks.contains(Marks::DEAD) => bad_step("this node is `dead`, yet scheduled"),
            (true, false) => bad_step("this node is cloned before it is emitted"),
            (false, true) => Some((ErrorKind::ScheduledTwice, None)),
            _ if node.glue.is_some() && node.glue != previous => {
                Some((ErrorKind::BrokenGlue, node.glue))
            }
            _ => node
                .chain
                .filter(|&chain| !has_come(chain))
                .map(|_| (ErrorKind::UseBeforeProducer, node.chain)),
        }
    }
}
