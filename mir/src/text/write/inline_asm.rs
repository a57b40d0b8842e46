//! The comments that explain the numbers in inline assembly.

use super::Writer;
use crate::function::{AsmGroup, AsmRole};

/// Each option with its bit, in the order of printing.
const OPTIONS: [(i64, &str); 6] = [
    (1, "sideeffect"),
    (8, "mayload"),
    (16, "maystore"),
    (32, "isconvergent"),
    (2, "alignstack"),
    (64, "unwind"),
];
const INTEL_DIALECT: i64 = 4;

/// The memory constraints, from number 1.
const MEMORY_CONSTRAINTS: [&str; 28] = [
    "es", "i", "k", "m", "o", "v", "A", "Q", "R", "S", "T", "Um", "Un", "Uq", "Us", "Ut", "Uv",
    "Uy", "X", "Z", "ZB", "ZC", "Zy", "p", "ZQ", "ZR", "ZS", "ZT",
];

impl Writer<'_> {
    pub(super) fn explain_asm_options(&mut self, options: i64) {
        let words = OPTIONS.into_iter().filter(|(bit, _)| options & bit != 0).map(|(_, word)| word);
        let dialect = if options & INTEL_DIALECT == 0 { "attdialect" } else { "inteldialect" };
        self.open_comment().words(words).text(dialect).close_comment();
    }

    pub(super) fn explain_asm_group(&mut self, group: AsmGroup) {
        let Some(role) = group.role() else { return };
        self.open_comment().text(match role {
            AsmRole::Use => "reguse",
            AsmRole::Def => "regdef",
            AsmRole::EarlyDef => "regdef-ec",
            AsmRole::Clobber => "clobber",
            AsmRole::Immediate => "imm",
            AsmRole::Memory | AsmRole::Function => "mem",
        });
        let machine = self.machine;
        let detail = match role {
            AsmRole::Immediate | AsmRole::Function => None,
            AsmRole::Memory => {
                MEMORY_CONSTRAINTS.get((group.constraint() as usize).wrapping_sub(1)).copied()
            }
            _ => {
                let class = group.class_number().and_then(|number| machine.class_at(number));
                class.map(|class| machine.class_name(class))
            }
        };
        if let Some(tied) = group.tied_group() {
            self.text(" tiedto:$").number(tied);
        } else if let Some(detail) = detail {
            self.text(":").text(detail);
        }
        self.text(if group.is_foldable() { " foldable" } else { "" }).close_comment();
    }

    fn open_comment(&mut self) -> &mut Self {
        self.text(if self.is_canonical { "" } else { " /* " })
    }

    fn close_comment(&mut self) -> &mut Self {
        self.text(if self.is_canonical { "" } else { " */" })
    }
}
