//! The conditions of `G_ICMP` and `G_FCMP`.

use std::fmt;

macro_rules! predicates {
    ($(#[$doc:meta])* $name:ident $mark:literal { $($variant:ident $word:literal $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $(#[doc = $meaning] $variant,)*
        }

        impl $name {
            /// All of them, in the order of their numbers.
            pub const ALL: &[$name] = &[$($name::$variant),*];
            pub(crate) const WORDS: &[&str] = &[$($word),*];

            /// The number of the one that MIR writes like this.
            pub(crate) fn number_of(text: &str) -> Option<i64> {
                match text.strip_prefix(concat!($mark, "("))?.strip_suffix(')')?.trim() {
                    $($word => Some($name::$variant as i64),)*
                    _ => None,
                }
            }
        }

        /// As MIR writes it.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", $mark, $name::WORDS[*self as usize])
            }
        }
    };
}

predicates! {
    /// What a `G_ICMP` asks.
    IntPredicate "intpred" {
        Eq "eq" "Equal.",
        Ne "ne" "Not equal.",
        Ugt "ugt" "Greater, as unsigned.",
        Uge "uge" "Greater or equal, as unsigned.",
        Ult "ult" "Less, as unsigned.",
        Ule "ule" "Less or equal, as unsigned.",
        Sgt "sgt" "Greater, as signed.",
        Sge "sge" "Greater or equal, as signed.",
        Slt "slt" "Less, as signed.",
        Sle "sle" "Less or equal, as signed.",
    }
}

predicates! {
    /// What a `G_FCMP` asks. Two numbers are *unordered* if either is a NaN.
    FloatPredicate "floatpred" {
        False "false" "Never.",
        Oeq "oeq" "Equal.",
        Ogt "ogt" "Greater.",
        Oge "oge" "Greater or equal.",
        Olt "olt" "Less.",
        Ole "ole" "Less or equal.",
        One "one" "Less or greater.",
        Ord "ord" "Not unordered.",
        Uno "uno" "Unordered.",
        Ueq "ueq" "Unordered or equal.",
        Ugt "ugt" "Unordered or greater.",
        Uge "uge" "Not less.",
        Ult "ult" "Unordered or less.",
        Ule "ule" "Not greater.",
        Une "une" "Not equal.",
        True "true" "Always.",
    }
}
