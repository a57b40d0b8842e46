use clap::CommandFactory;
use clap_complete::Shell;

use crate::output::Output;
use crate::{Arguments, Result};

/// Print a script that completes dagmir's arguments in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(dagmir completions bash)")]
pub(crate) struct Completions {
    /// The shell
    shell: Shell,
    #[command(flatten)]
    output: Output,
}

impl Completions {
    pub(super) fn run(self) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Arguments::command(), "dagmir", &mut script);
        self.output.write([script])
    }
}
