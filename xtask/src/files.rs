//! Where things are in the repository, and text files whose errors name them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub(crate) fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap_or(package)
}

/// Cargo's build folder.
pub(crate) fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub(crate) fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A folder's files with this extension, in order. With none, a check would pass unseen.
pub(crate) fn list(folder: impl AsRef<Path>, extension: &str) -> Result<Vec<PathBuf>> {
    let folder = root().join(folder);
    let mut paths = xshell::Shell::new()?.read_dir(&folder)?;
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    ensure!(!paths.is_empty(), "{} has no .{extension} file", folder.display());
    Ok(paths)
}

pub(crate) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Fails at the first line that differs, and shows it.
pub(crate) fn same_lines(expected: &[impl AsRef<str>], found: &[impl AsRef<str>]) -> Result<()> {
    for at in 0..expected.len().max(found.len()) {
        let expected = expected.get(at).map(AsRef::as_ref);
        let found = found.get(at).map(AsRef::as_ref);
        let [shown_expected, shown_found] = [expected, found].map(|it| it.unwrap_or("the end"));
        ensure!(expected == found, "expected: {shown_expected:.300}\n   found: {shown_found:.300}");
    }
    Ok(())
}

#[test]
fn a_missing_or_changed_line_differs() {
    assert!(same_lines(&["a", "b"], &["a", "b"]).is_ok());
    assert!(same_lines(&["a", "b"], &["a", "c"]).is_err());
    assert!(same_lines(&["a", "b"], &["a"]).is_err());
    assert!(same_lines(&["a"], &["a", ""]).is_err());
}
