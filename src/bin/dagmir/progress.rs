//! A line on the terminal for work that takes a while. It goes when its handle is dropped.

use std::fmt::Write;
use std::io::{IsTerminal, stderr};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// Shorter work shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) fn counting(total: usize, things: &'static str) -> ProgressBar {
    line(move |state| format!("{} of {total} {things}", state.pos()))
}

pub(crate) fn waiting(program: &'static str) -> ProgressBar {
    line(move |_| format!("waiting for {program}"))
}

fn line(text: impl Fn(&ProgressState) -> String + Clone + Send + Sync + 'static) -> ProgressBar {
    let style = ProgressStyle::with_template("{line}").ok().filter(|_| stderr().is_terminal());
    let Some(style) = style else { return ProgressBar::hidden() };
    let style = style.with_key("line", move |state: &ProgressState, out: &mut dyn Write| {
        if state.elapsed() > PATIENCE {
            let _ = write!(out, "{}, {} s", text(state), state.elapsed().as_secs());
        }
    });
    let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(PATIENCE / 4);
    bar
}
