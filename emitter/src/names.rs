//! Passes the names of nodes on to their registers.

use dagmir_mir::{LabelKind, Symbol};
use rustc_hash::FxHashMap;

use crate::emission::Emission;

impl Emission<'_> {
    /// A name that is taken, by an earlier node or result, gets `_1`, `_2` and so on.
    pub(crate) fn name_registers(&mut self) {
        let dag = self.dag;
        if !dag.has_named_nodes() {
            return;
        }
        let named =
            self.out.vregs.iter().filter_map(|reg| match self.out.vregs.label(reg).kind() {
                LabelKind::Name(name) => Some((name, 0)),
                LabelKind::Number(_) => None,
            });
        let mut last_suffix: FxHashMap<Symbol, usize> = named.collect();
        for id in dag.dags().flat_map(|one| one.nodes()) {
            for value in dag[id].results() {
                let Some(stem) = dag.value_name(value) else { continue };
                let Some(reg) = self.buffers.homes[value.index()].reg.virt() else { continue };
                if matches!(self.out.vregs.label(reg).kind(), LabelKind::Name(_)) {
                    continue;
                }
                let mut name = stem;
                while last_suffix.contains_key(&name) {
                    let suffix = last_suffix.entry(stem).or_default();
                    *suffix += 1;
                    name = self.out.intern(&format!("{}_{suffix}", &dag.shell()[stem]));
                }
                last_suffix.insert(name, 0);
                self.out.vregs.set_name(reg, name);
            }
        }
    }
}
