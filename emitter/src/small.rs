//! Two helpers that every step uses.

/// Empties `table`, and gives it `len` default entries.
pub(crate) fn reset<T: Clone + Default>(table: &mut Vec<T>, len: usize) {
    table.clear();
    table.resize(len, T::default());
}

/// `1 operand`, `2 operands`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
