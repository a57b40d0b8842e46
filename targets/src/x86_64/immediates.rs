//! Names for the numbers that x86-64's instructions take.

/// The conditions of `JCC_1`, `SETCCr` and `CMOV32rr`, named as in assembly.
pub mod cond {
    crate::numbered! {
        O "Overflow", NO "No overflow", B "Unsigned less", AE "Unsigned greater or equal",
        E "Equal, or zero", NE "Unequal", BE "Unsigned less or equal", A "Unsigned greater",
        S "Negative", NS "Not negative", P "Parity, or unordered", NP "No parity",
        L "Signed less", GE "Signed greater or equal", LE "Signed less or equal", G "Signed greater"
    }
}
