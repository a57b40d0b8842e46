//! `REG_SEQUENCE`, whose class narrows until each part can be in its register's.

use dagmir_dag::{self as dag, ErrorKind, Node};
use dagmir_mir::Operand;
use dagmir_mir::machine::Opcode;

use crate::Result;
use crate::emission::Emission;

impl Emission<'_> {
    pub(crate) fn reg_sequence(&mut self, node: &Node, list: &mut Vec<Operand>) -> Result {
        let operands = self.dag.operands(node);
        let Some((class, (pairs, []))) =
            operands.split_first().map(|(class, rest)| (class, rest.as_chunks()))
        else {
            return Err(self.fault(ErrorKind::EvenRegSequence { found: operands.len() }));
        };
        if pairs.is_empty() {
            return Err(self.operand_count("at least 3 operands".into()));
        }
        let (value, stated) = (self.only_result(node)?, self.stated_class(class, 0)?);
        let to = self.fresh(self.allocatable(stated)?);
        list.clear();
        list.push(Operand::def(to));

        let mut class = stated;
        for ([part, index], position) in pairs.iter().zip((1..).step_by(2)) {
            let index = self.index(index, position + 1)?;
            let input = self.register_operand(node, part, position)?;
            list.extend([Operand::Reg(input), Operand::SubRegIndex(index)]);
            // For an undefined part, LLVM asks a second register for its class, and leaves it.
            let asked = match *part {
                dag::Operand::Value(part) => self.home(part)?.reg,
                _ => input.reg,
            };
            let Some(asked) = asked.virt() else { continue };
            let inner = self.class_of(asked)?;
            match self.machine.matching_super_class(class, inner, index) {
                Some(narrower) if narrower != class => {
                    self.out.vregs.set_class(to, narrower);
                    self.explain_narrowing(to, class, |this| {
                        let index = this.machine.sub_reg_index_name(index);
                        format!("its part `{index}` is in `{}`", this.machine.class_name(inner))
                    });
                    class = narrower;
                }
                Some(_) => {}
                None => drop(self.class_with_part(stated, index)?),
            }
        }
        self.append_def(Opcode::REG_SEQUENCE, node.debug_location, list);
        self.settle_first(value, to);
        Ok(())
    }
}
