//! Runs a command under limits, and keeps what it printed and what it cost.

use std::io::Read;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use wait4::Wait4;
use xshell::Cmd;

/// LLVM can take forever over some inputs.
const SECONDS: u32 = 900;

/// A finished process. Times are in seconds.
pub(crate) struct Outcome {
    command: String,
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) cpu: f64,
    pub(crate) wall: f64,
    pub(crate) megabytes: f64,
}

impl Outcome {
    pub(crate) fn passed(&self) -> bool {
        self.status.success()
    }

    /// Makes an error of a failure.
    pub(crate) fn require(self) -> Result<Self> {
        let Self { command, status, stdout, stderr, .. } = &self;
        let late = if status.code() == Some(124) { ", out of time" } else { "" };
        ensure!(self.passed(), "`{command}` failed ({status}{late})\n{stdout:.4000}{stderr:.4000}");
        Ok(self)
    }
}

/// Ways to run a command. It reads no input.
pub(crate) trait Run: Sized {
    /// Leaves it to the caller to judge a failure. A program that cannot be started is an error
    /// all the same, so that a missing tool never makes a case exempt.
    fn attempt_within(self, seconds: u32) -> Result<Outcome>;

    /// Throws the output away, so that reading it is no part of the time. The command must pass.
    fn measure(self) -> Result<Outcome>;

    /// Adds a limit in `prlimit`'s spelling, such as `--cpu=1`.
    fn limit(self, limit: &str) -> Command;

    fn attempt(self) -> Result<Outcome> {
        self.attempt_within(SECONDS)
    }

    /// What the command prints. It must pass.
    fn text(self) -> Result<String> {
        Ok(self.attempt()?.require()?.stdout)
    }

    /// The command must pass.
    fn finish(self) -> Result<()> {
        self.text().map(drop)
    }
}

impl Run for Command {
    fn attempt_within(self, seconds: u32) -> Result<Outcome> {
        execute(&self, seconds, Stdio::piped())
    }

    fn measure(self) -> Result<Outcome> {
        execute(&self, SECONDS, Stdio::null())?.require()
    }

    fn limit(self, limit: &str) -> Command {
        wrap("prlimit", limit, &self)
    }
}

impl Run for Cmd<'_> {
    fn attempt_within(self, seconds: u32) -> Result<Outcome> {
        Command::from(self).attempt_within(seconds)
    }

    fn measure(self) -> Result<Outcome> {
        Command::from(self).measure()
    }

    fn limit(self, limit: &str) -> Command {
        Command::from(self).limit(limit)
    }
}

fn wrap(program: &str, argument: &str, inner: &Command) -> Command {
    let mut outer = Command::new(program);
    outer.arg(argument).arg(inner.get_program()).args(inner.get_args());
    outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    if let Some(folder) = inner.get_current_dir() {
        outer.current_dir(folder);
    }
    outer
}

fn execute(command: &Command, seconds: u32, stdout: Stdio) -> Result<Outcome> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let start = Instant::now();
    let mut child = wrap("timeout", &seconds.to_string(), command)
        // llc ends with a stack trace when it refuses a function, and naming its frames takes seconds.
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start `timeout {seconds} {shown}`"))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (stdout, stderr) = std::thread::scope(|scope| {
        let stdout = scope.spawn(|| drain(stdout));
        let stderr = drain(stderr);
        (stdout.join().unwrap_or_else(|_| Err(anyhow!("the output is lost"))), stderr)
    });
    let end = child.wait4()?;
    let outcome = Outcome {
        wall: start.elapsed().as_secs_f64(),
        cpu: (end.rusage.utime + end.rusage.stime).as_secs_f64(),
        megabytes: end.rusage.maxrss as f64 / f64::from(1 << 20),
        command: shown,
        status: end.status,
        stdout: stdout?,
        stderr: stderr?,
    };
    let is_missing = matches!(end.status.code(), Some(126 | 127));
    ensure!(
        !is_missing,
        "cannot run `{}`: see scripts/setup.sh\n{}",
        outcome.command,
        outcome.stderr
    );
    Ok(outcome)
}

fn drain(pipe: Option<impl Read>) -> Result<String> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[test]
fn a_missing_program_is_an_error_and_not_a_failure() {
    assert!(Command::new("false").attempt().is_ok_and(|outcome| !outcome.passed()));
    assert!(Command::new("/nonexistent").attempt().is_err());
    assert!(Command::new("/nonexistent").limit("--cpu=1").attempt().is_err());
}
