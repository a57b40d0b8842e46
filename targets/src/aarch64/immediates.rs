//! The numbers that AArch64's instructions take, many of which are encoded.

/// The conditions of `Bcc` and `CSELXr`, named as in assembly.
pub mod cond {
    crate::numbered! {
        EQ "Equal", NE "Unequal", HS "Unsigned greater or equal", LO "Unsigned less",
        MI "Negative", PL "Not negative", VS "Overflow, or unordered", VC "No overflow",
        HI "Unsigned greater", LS "Unsigned less or equal", GE "Signed greater or equal",
        LT "Signed less", GT "Signed greater", LE "Signed less or equal"
    }
}
