//! The virtual register that each value is copied to, without a search through its uses.

use std::hint::select_unpredictable;

use dagmir_dag as dag;
use dagmir_mir::VReg;

/// None, one, or else [`SEVERAL`].
pub(super) type Destination = Option<VReg>;

/// The order of the value's uses decides. No function has this register, so looking it up fails.
const SEVERAL: VReg = VReg::from_index(i32::MAX as usize);

/// Takes note of a `CopyToReg` with these operands. `destinations` is by value.
#[inline(always)]
pub(super) fn note_copy(operands: &[dag::Operand], destinations: &mut [Destination]) {
    if let [to, dag::Operand::Value(value), ..] = operands
        && let Some(to) = to.as_reg()
    {
        // About half go to physical registers, in no order.
        let known = &mut destinations[value.index()];
        let new =
            select_unpredictable(known.is_none(), VReg::from_index(to.virtual_index()), SEVERAL);
        *known = select_unpredictable(to.virt().is_some(), Some(new), *known);
    }
}
