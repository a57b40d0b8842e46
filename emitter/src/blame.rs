//! Traces a fault in the finished function back to the DAG.

use dagmir_dag::{self as dag, Error, ErrorKind, Site};
use dagmir_mir::{self as mir, BlockId, InstrId, Operand};

use crate::Explanations;

/// Shows the node or the `PHI` at fault, and the instruction that it became.
#[cold]
pub(crate) fn node(
    function: &dag::Function,
    emitted: &mir::Function,
    explanations: Option<&Explanations>,
    place: (Option<BlockId>, Option<InstrId>),
    kind: ErrorKind,
) -> Error {
    let (Some(block), Some(instr)) = place else {
        return Error::in_function(emitted, place.0, kind);
    };
    let defines = |phi: &&dag::Phi| {
        emitted[instr].is_phi()
            && emitted.operands(instr).first() == Some(&Operand::def(phi.result))
    };
    let error = match (
        explanations.and_then(|it| it.origin(instr)),
        function.frame().phis.iter().rfind(defines),
    ) {
        (Some(node), _) => Error::at_nodes(function, block, [node], kind),
        (_, Some(phi)) => return Error::at_phi(function, phi, kind),
        _ => Error::in_function(emitted, Some(block), kind),
    };
    let text = format!("as MIR: {}", emitted.instr_text(instr));
    error.showing(Site { text, line: None, caller: None })
}
