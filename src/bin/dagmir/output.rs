//! Where a command's result goes.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::{Failure, Result};

#[derive(Default, clap::Args)]
pub(crate) struct Output {
    /// Write to this file, which changes only if all goes well [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// Writes a report for each function: apart from each other, or as JSON's `{"functions": [...]}`.
    pub(crate) fn write_list(&self, reports: Vec<String>, is_json: bool) -> Result {
        let [open, between, close] =
            if is_json { ["{\"functions\":[\n", ",\n", "\n]}\n"] } else { ["", "\n", ""] };
        let separated = reports.iter().flat_map(|report| [between, report]).skip(1);
        self.write([open].into_iter().chain(separated).chain([close]))
    }

    /// Refuses to replace a file that the command reads.
    pub(crate) fn spare(&self, input: &Path) -> Result {
        // Opening a pipe would wait for its other end.
        let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok())?;
        let input = if input == Path::new("-") { Handle::stdin().ok() } else { open(input) };
        match self.path().filter(|output| input.is_some() && open(output) == input) {
            Some(both) => {
                Err(Failure::usage(format_args!("{} is both input and output", both.display())))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn write(&self, pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result {
        let write = |to: &mut dyn Write| {
            let mut to = BufWriter::with_capacity(1 << 16, to);
            pieces.into_iter().try_for_each(|piece| to.write_all(piece.as_ref()))?;
            to.flush()
        };
        let (name, written) = match self.path() {
            Some(path) => (path, dagmir::replace_file(path, write)),
            None => (Path::new("standard output"), write(&mut io::stdout().lock())),
        };
        written.or_else(|error| match error.kind() {
            // The reader has seen enough.
            ErrorKind::BrokenPipe => Ok(()),
            _ => Err(Failure::new(format_args!("cannot write {}: {error}", name.display()))),
        })
    }
}
