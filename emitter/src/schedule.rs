//! Follows one DAG's schedule. LLVM does that in `ScheduleDAGSDNodes::EmitSchedule`.

use dagmir_dag::{Dag, Error, ErrorKind, Step};

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    #[inline(never)]
    pub(crate) fn emit_schedule(&mut self, dag: &Dag) -> Result {
        self.start_dag(dag, false)?;
        for step in self.dag.schedule(dag) {
            let (Step::Node(id) | Step::Clone(id)) = step else {
                self.other_step(step)?;
                continue;
            };
            let (node, before) = (&self.dag[id], self.mark());
            self.node = id;
            self.emit_node(node)?;
            if dag.has_debug_info() {
                self.place_after_node(dag, node, before);
            }
        }
        if dag.has_debug_info() {
            self.place_remaining(dag);
        }
        Ok(())
    }

    /// With `is_as_written`, it is for the caller to check the order.
    #[inline(always)]
    pub(crate) fn start_dag(&mut self, dag: &Dag, is_as_written: bool) -> Result {
        self.buffers.physical.start_dag();
        self.buffers.glued_reads.start_dag();
        self.is_as_written = is_as_written;
        if !is_as_written {
            self.check_order(dag)?;
        }
        if dag.has_debug_info() {
            self.start_debug_info(dag);
        }
        Ok(())
    }

    #[cold]
    fn other_step(&mut self, step: Step) -> Result {
        let done = match step {
            Step::Save { copy, reg, class } => self.save(copy, reg, class),
            Step::Restore { copy, reg } => self.restore(copy, reg),
            _ => {
                let known = self.out.vregs.len();
                let no_op = self.hooks.append_no_op(&mut self.out, self.block);
                self.forget_defs(known);
                no_op.map(drop).ok_or_else(|| ErrorKind::BadStep("this target has no no-op".into()))
            }
        };
        done.map_err(|kind| Error::at_nodes(self.dag, self.block, [], kind))
    }
}
