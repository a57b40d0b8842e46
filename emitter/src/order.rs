//! Checks that a schedule has every node, and each in its place.

use dagmir_dag::{Dag, Error, ErrorKind, Marks, Node, NodeId, Step};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    /// Checks all that comes before a node but its values, which are checked as they are read.
    #[inline(never)]
    pub(crate) fn check_order(&mut self, dag: &Dag) -> Result {
        let ranks = &mut self.buffers.ranks;
        ranks.resize(ranks.len().max(self.dag.node_count()), 0);
        ranks[dag.node_indices()].fill(0);
        let (mut previous, mut count) = (None, 0);
        for step in self.dag.schedule(dag) {
            let (Step::Node(id) | Step::Clone(id)) = step else {
                previous = None;
                continue;
            };
            let (node, is_clone) = (&self.dag[id], matches!(step, Step::Clone(_)));
            let has_come = ranks[id.index()] != 0;
            if !has_come {
                count += 1;
                ranks[id.index()] = count;
            }
            // One branch for all, as none of the parts can be predicted.
            let is_in_place = (has_come == is_clone)
                & !node.marks.contains(Marks::DEAD)
                & (node.glue.is_none() | (node.glue == previous))
                & (ranks[node.chain.unwrap_or(id).index()] != 0);
            if !is_in_place {
                self.node = id;
                return Err(self.out_of_place(node, has_come, is_clone, previous));
            }
            previous = Some(id);
        }
        let is_missing =
            |&id: &NodeId| ranks[id.index()] == 0 && !self.dag[id].marks.contains(Marks::DEAD);
        if count as usize != dag.nodes().len()
            && let Some(missing) = dag.nodes().find(is_missing)
        {
            self.node = missing;
            return Err(self.fault(ErrorKind::NeverScheduled));
        }
        Ok(())
    }

    #[cold]
    fn out_of_place(
        &self,
        node: &Node,
        has_come: bool,
        is_clone: bool,
        previous: Option<NodeId>,
    ) -> Error {
        let bad_step = |why: &str| self.fault(ErrorKind::BadStep(why.into()));
        match node.glue {
            _ if node.marks.contains(Marks::DEAD) => bad_step("this node is `dead`, yet scheduled"),
            _ if is_clone && !has_come => bad_step("this node is cloned before it is emitted"),
            _ if has_come && !is_clone => self.fault(ErrorKind::ScheduledTwice),
            Some(glue) if previous != node.glue => self.fault_with(glue, ErrorKind::BrokenGlue),
            _ => self.fault_with(node.chain.unwrap_or(self.node), ErrorKind::UseBeforeProducer),
        }
    }

    /// Checks that `earlier` comes before the node that is being emitted.
    #[inline]
    pub(crate) fn check_emitted(&self, earlier: NodeId) -> Result {
        let rank = |id: NodeId| self.buffers.ranks[id.index()];
        let has_come = match self.is_as_written {
            true => earlier < self.node,
            false => rank(earlier).wrapping_sub(1) < rank(self.node),
        };
        if has_come {
            return Ok(());
        }
        Err(self.fault_with(earlier, ErrorKind::UseBeforeProducer))
    }
}
