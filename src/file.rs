//! Writes a file whole, or not at all.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Error;

pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    replace_file(path, |file| file.write_all(bytes))
        .map_err(|cause| Error::Write { path: path.into(), cause })
}

/// Replaces a file with what `write` gives, unless that fails. A device or a pipe is written to.
pub fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    let is_stream = old.as_ref().is_some_and(|old| !old.is_file()) || names_descriptor(path);
    if is_stream || old.is_none() && path.is_symlink() {
        return write(&mut OpenOptions::new().append(true).create(true).open(path)?);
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

/// Whether a path leads, by any links, to a file that is open already, as `/dev/stdout` does.
fn names_descriptor(path: &Path) -> bool {
    const MOST_LINKS: usize = 40;
    let folder = |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
    let follow = |link: &PathBuf| Some(folder(link)?.join(link.read_link().ok()?));
    let steps = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    let mut folders = steps.filter_map(|step| folder(&step));
    folders.any(|folder| folder.starts_with("/proc") || folder == Path::new("/dev/fd"))
}
