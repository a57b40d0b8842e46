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
            /// Their words in IR, MIR and rules, in the same order.
            pub const WORDS: &[&str] = &[$($word),*];

            /// The one with this word.
            #[inline]
            pub fn from_word(word: &str) -> Option<$name> {
                match word {
                    $($word => Some($name::$variant),)*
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
