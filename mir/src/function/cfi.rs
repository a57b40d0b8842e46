//! Call frame information, which tells an unwinder where the caller's frame and registers are.

use crate::machine::PhysReg;

/// The operand of a `CFI_INSTRUCTION`. It holds from the next instruction on.
///
/// The canonical frame address, or CFA, is the stack pointer as it was before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cfi {
    /// The CFA is this register plus this many bytes.
    DefCfa(PhysReg, i32),
    /// The CFA is counted from this register.
    DefCfaRegister(PhysReg),
    /// The CFA is this many bytes above its register.
    DefCfaOffset(i32),
    /// The CFA is this many bytes further above its register.
    AdjustCfaOffset(i32),
    /// The caller's value of this register lies this many bytes from the CFA.
    Offset(PhysReg, i32),
    /// This register is as it was on entry.
    Restore(PhysReg),
    /// This register has the caller's value.
    SameValue(PhysReg),
    /// Puts all rules on a stack.
    RememberState,
    /// Takes all rules from that stack.
    RestoreState,
}

impl Cfi {
    /// Its word in MIR, and its arguments.
    pub(crate) fn parts(self) -> (&'static str, Option<PhysReg>, Option<i32>) {
        match self {
            Cfi::DefCfa(reg, offset) => ("def_cfa", Some(reg), Some(offset)),
            Cfi::DefCfaRegister(reg) => ("def_cfa_register", Some(reg), None),
            Cfi::DefCfaOffset(offset) => ("def_cfa_offset", None, Some(offset)),
            Cfi::AdjustCfaOffset(offset) => ("adjust_cfa_offset", None, Some(offset)),
            Cfi::Offset(reg, offset) => ("offset", Some(reg), Some(offset)),
            Cfi::Restore(reg) => ("restore", Some(reg), None),
            Cfi::SameValue(reg) => ("same_value", Some(reg), None),
            Cfi::RememberState => ("remember_state", None, None),
            Cfi::RestoreState => ("restore_state", None, None),
        }
    }

    /// The reverse of [`Cfi::parts`].
    pub(crate) fn from_parts(word: &str, reg: Option<PhysReg>, offset: Option<i32>) -> Option<Cfi> {
        let alike: &[Cfi] = match (reg, offset) {
            (Some(reg), Some(offset)) => &[Cfi::DefCfa(reg, offset), Cfi::Offset(reg, offset)],
            (Some(reg), None) => {
                &[Cfi::DefCfaRegister(reg), Cfi::Restore(reg), Cfi::SameValue(reg)]
            }
            (None, Some(offset)) => &[Cfi::DefCfaOffset(offset), Cfi::AdjustCfaOffset(offset)],
            (None, None) => &[Cfi::RememberState, Cfi::RestoreState],
        };
        alike.iter().copied().find(|cfi| cfi.parts().0 == word)
    }
}
