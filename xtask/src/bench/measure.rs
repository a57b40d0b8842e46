//! Rounds of measurements, their statistics, and the times that programs report of themselves.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::Value;

use crate::files::root;

/// Figures of the same kind, one for each round. There is at least one.
pub(super) struct Series(Vec<f64>);

/// Repeats a round, and gives a series for each of its figures. The programs of a round take turns,
/// so a machine whose speed drifts slows them alike.
pub(super) fn rounds<const N: usize>(
    count: NonZeroUsize,
    mut round: impl FnMut() -> Result<[f64; N]>,
) -> Result<[Series; N]> {
    let rounds = (0..count.get()).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|at| Series(rounds.iter().map(|round| round[at]).collect())))
}

/// The least of several runs.
pub(super) fn best(count: NonZeroUsize, mut run: impl FnMut() -> Result<f64>) -> Result<f64> {
    let [series] = rounds(count, || Ok([run()?]))?;
    Ok(series.best())
}

impl Series {
    pub(super) fn best(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub(super) fn median(&self) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }

    /// The median of each round's own ratio.
    pub(super) fn median_ratio(&self, divisor: &Self) -> f64 {
        Self(self.0.iter().zip(&divisor.0).map(|(a, b)| a / b).collect()).median()
    }
}

/// The line of JSON that `dagmir --time-passes` and `dagmir-llvm clock` print.
pub(super) struct Passes(Value);

impl Passes {
    pub(super) fn parse(report: &str) -> Result<Self> {
        let line = report.lines().last().unwrap_or_default();
        serde_json::from_str(line).map(Self).with_context(|| format!("no times in `{report}`"))
    }

    pub(super) fn seconds(&self, pass: &str) -> Result<f64> {
        let time = self.0.get(format!("{pass}_ns")).and_then(Value::as_f64);
        Ok(time.with_context(|| format!("no time for {pass} in {}", self.0))? / 1e9)
    }
}

/// The seconds of user and system time that `llc -time-passes` reports for these passes.
pub(super) fn llc_seconds(report: &str, passes: &[&str]) -> Result<f64> {
    // They are the last column but one. Those before it are left out when they are all zero.
    let columns = Regex::new(r"([\d.]+) \([^)]*\) +[\d.]+ \([^)]*\) +([A-Za-z].*)")?;
    let (mut seconds, mut rows) = (0.0, 0);
    for row in columns.captures_iter(report) {
        if passes.iter().any(|pass| row[2].contains(pass)) {
            seconds += row[1].parse::<f64>()?;
            rows += 1;
        }
    }
    ensure!(rows > 0, "llc reports no time for {}", passes.join(", "));
    Ok(seconds)
}

/// The script on which interpreters are timed.
pub(super) fn lua_workload() -> PathBuf {
    root().join("xtask/workload.lua")
}

#[test]
fn ratios_are_paired_before_the_median_is_taken() {
    let (theirs, ours) = (Series(vec![10.0, 20.0, 90.0]), Series(vec![1.0, 10.0, 9.0]));
    assert_eq!((theirs.median(), ours.median(), theirs.median_ratio(&ours)), (20.0, 9.0, 10.0));
    assert_eq!(Series(vec![4.0, 1.0]).median(), 2.5);
}

#[test]
fn llc_s_time_is_user_and_system() {
    let report = "  0.1 ( 1.0%)  0.2 ( 2.0%)  0.5 ( 3.0%)  0.7 ( 4.0%)  Register Coalescer\n";
    assert_eq!(llc_seconds(report, &["Coalescer"]).unwrap(), 0.5);
    assert!(llc_seconds(report, &["Greedy"]).is_err());
}
