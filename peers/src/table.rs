//! A table of times, in which a peer and dagmir take turns.

use std::time::Duration;

use anyhow::Result;

const ROUNDS: usize = 31;

/// Prints the medians of the peer's seconds, of dagmir's, and of their ratio.
pub fn row(title: &str, round: impl Fn() -> Result<[f64; 2]>) -> Result<()> {
    let rounds = (0..ROUNDS).map(|_| round()).collect::<Result<Vec<_>>>()?;
    let median = |figure: fn(&[f64; 2]) -> f64| {
        let mut all = Vec::from_iter(rounds.iter().map(figure));
        all.sort_by(f64::total_cmp);
        all[ROUNDS / 2]
    };
    let [theirs, ours] = [median(|it| it[0]), median(|it| it[1])].map(Duration::from_secs_f64);
    println!("| {title} | {theirs:.1?} | {ours:.1?} | {:.2}x |", median(|it| it[0] / it[1]));
    Ok(())
}
