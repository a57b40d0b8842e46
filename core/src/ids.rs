//! Handles into dense tables.

/// Declares a dense `u32` handle whose `Option` costs nothing extra.
#[macro_export]
macro_rules! dense_id {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(::std::num::NonZeroU32);

        impl $name {
            /// The handle for this position in its table.
            #[inline]
            $visibility const fn from_index(index: usize) -> Self {
                $name(::std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// The position in its table, for dense side tables.
            #[inline]
            $visibility const fn index(self) -> usize {
                (self.0.get() - 1) as usize
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    };
}
