//! Markdown tables, printed row by row as the figures come in.

/// The first column names the rows, and the others hold numbers.
pub(super) fn header(first: &str, others: &[&str]) {
    row(first, others);
    println!("|---|{}", "--:|".repeat(others.len()));
}

pub(super) fn row(name: &str, cells: &[impl AsRef<str>]) {
    let cells: String = cells.iter().map(|cell| format!(" {} |", cell.as_ref())).collect();
    println!("| {name} |{cells}");
}

pub(super) fn milliseconds(seconds: f64) -> String {
    format!("{:.1}", seconds * 1e3)
}

pub(super) fn ratio(ratio: f64, decimals: usize) -> String {
    format!("**{ratio:.decimals$}**")
}

/// A time, and the factor by which it grew.
pub(super) fn growth(seconds: f64, factor: f64) -> String {
    format!("{seconds:.2} ×{factor:.0}")
}

/// The name of a shape's row, which is its help.
pub(super) fn title(shape: &impl clap::ValueEnum) -> String {
    shape.to_possible_value().and_then(|it| Some(it.get_help()?.to_string())).unwrap_or_default()
}
