//! The immediate offsets of loads and stores.

#![allow(non_upper_case_globals)]

use std::ops::RangeInclusive;

use dagmir_mir::machine::Opcode;

use super::*;

/// How an instruction holds the offset that follows its base register.
pub(super) struct Offset {
    /// The bytes in each unit.
    pub(super) scale: i64,
    units: RangeInclusive<i64>,
}

impl Offset {
    #[rustfmt::skip]
    pub(super) fn of(opcode: Opcode) -> Option<Offset> {
        let (unsigned, unscaled, paired) = (0..=4095, -256..=255, -64..=63);
        let (scale, units) = match opcode {
            LDRBBui | LDRBui | LDRSBWui | LDRSBXui | STRBBui | STRBui => (1, unsigned),
            LDRHHui | LDRHui | LDRSHWui | LDRSHXui | STRHHui | STRHui => (2, unsigned),
            LDRWui | LDRSui | LDRSWui | STRWui | STRSui => (4, unsigned),
            LDRXui | LDRDui | STRXui | STRDui | PRFMui => (8, unsigned),
            LDRQui | STRQui => (16, unsigned),
            LDURBBi | LDURBi | LDURSBWi | LDURSBXi | LDURHHi | LDURHi | LDURSHWi | LDURSHXi
            | LDURWi | LDURSi | LDURSWi | LDURXi | LDURDi | LDURQi | PRFUMi
            | STURBBi | STURBi | STURHHi | STURHi | STURWi | STURSi | STURXi | STURDi | STURQi
            | LDAPURBi | LDAPURHi | LDAPURi | LDAPURXi
            | STLURBi | STLURHi | STLURWi | STLURXi => (1, unscaled),
            LDPWi | LDPSi | LDPSWi | LDNPWi | LDNPSi | STPWi | STPSi | STNPWi | STNPSi => (4, paired),
            LDPXi | LDPDi | LDNPXi | LDNPDi | STPXi | STPDi | STNPXi | STNPDi => (8, paired),
            LDPQi | LDNPQi | STPQi | STNPQi => (16, paired),
            _ => return None,
        };
        Some(Offset { scale, units })
    }

    /// The immediate for this many bytes, if there is one.
    pub(super) fn encode(&self, bytes: i64) -> Option<i64> {
        Some(bytes / self.scale)
            .filter(|units| bytes % self.scale == 0 && self.units.contains(units))
    }
}

/// The same access with the other kind of offset: scaled and unsigned, or in signed bytes.
#[rustfmt::skip]
pub(super) fn other_form(mut opcode: Opcode) -> Option<Opcode> {
    const FORMS: &[(Opcode, Opcode)] = &[
        (LDRXui, LDURXi), (STRXui, STURXi), (LDRWui, LDURWi), (STRWui, STURWi),
        (LDRHHui, LDURHHi), (STRHHui, STURHHi), (LDRBBui, LDURBBi), (STRBBui, STURBBi),
        (LDRQui, LDURQi), (STRQui, STURQi), (LDRDui, LDURDi), (STRDui, STURDi),
        (LDRSui, LDURSi), (STRSui, STURSi), (LDRHui, LDURHi), (STRHui, STURHi),
        (LDRBui, LDURBi), (STRBui, STURBi), (LDRSWui, LDURSWi), (PRFMui, PRFUMi),
        (LDRSHWui, LDURSHWi), (LDRSHXui, LDURSHXi), (LDRSBWui, LDURSBWi), (LDRSBXui, LDURSBXi),
    ];
    crate::swap_opcode(&mut opcode, FORMS).then_some(opcode)
}
