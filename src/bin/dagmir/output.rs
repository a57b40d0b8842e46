//! Where a command's result goes.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::{Failure, Result};

#[derive(clap::Args)]
pub(crate) struct Output {
    /// Write to this file, which changes only if all goes well [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    pub(crate) fn path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| *path != Path::new("-"))
    }

    pub(crate) fn write(&self, pieces: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result {
        let write = |to: &mut dyn Write| {
            let mut to = BufWriter::with_capacity(1 << 16, to);
            pieces.into_iter().try_for_each(|piece| to.write_all(piece.as_ref()))?;
            to.flush()
        };
        let (name, written) = match self.path() {
            Some(path) => (path, replace(path, write)),
            None => (Path::new("standard output"), write(&mut io::stdout().lock())),
        };
        written.or_else(|error| match error.kind() {
            // The reader has seen enough.
            ErrorKind::BrokenPipe => Ok(()),
            _ => Err(Failure::new(format_args!("cannot write {}: {error}", name.display()))),
        })
    }
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return write(&mut File::create(path)?);
    }
    // A link stays a link.
    let path = if old.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
    let create = |path: &Path| OpenOptions::new().write(true).create_new(true).open(path);
    let mut new = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    write(new.as_file_mut())?;
    new.persist(path).map(drop).map_err(|failure| failure.error)
}
