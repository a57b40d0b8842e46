//! A text file in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;

use crate::{Failure, Result};

/// The readers' 32-bit handles would overflow on more.
const LARGEST: u64 = (1 << 31) - 1;

pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Source {
    /// Reads a file, or standard input for `-`.
    pub(crate) fn read(path: &Path) -> Result<Source> {
        let (name, text) = match path.to_str() {
            Some("-") => ("<stdin>".into(), read_all(io::stdin())),
            _ => (path.display().to_string(), read_file(path)),
        };
        let text =
            text.map_err(|error| Failure::new(format_args!("cannot read {name}: {error}")))?;
        if text.lines().next().is_some_and(|first| first.trim_end().contains('\r')) {
            let why = "its lines end in a bare carriage return: save it with LF or CRLF";
            return Err(Failure::new(format_args!("cannot read {name}: {why}")));
        }
        Ok(Source { name, text })
    }

    /// The bytes of a line, counted from 1, without the spaces around it.
    pub(crate) fn line(&self, number: usize) -> Range<usize> {
        let mut lines = self.text.split_inclusive('\n');
        let start: usize = lines.by_ref().take(number.saturating_sub(1)).map(str::len).sum();
        let line = lines.next().unwrap_or_default().trim_end();
        start + line.len() - line.trim_start().len()..start + line.len()
    }

    /// The whole lines that hold all of `spans`, and the number of the first.
    pub(crate) fn lines_around(
        &self,
        spans: impl Iterator<Item = Range<usize>>,
    ) -> (Range<usize>, usize) {
        let all = spans.reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
        let (all, bytes) = (all.unwrap_or_default(), self.text.as_bytes());
        let (before, after) = (&bytes[..all.start], &bytes[all.end..]);
        let start = before.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let end = all.end + after.iter().position(|&byte| byte == b'\n').unwrap_or(after.len());
        (start..end, 1 + before.iter().filter(|&&byte| byte == b'\n').count())
    }
}

fn too_large() -> io::Error {
    io::Error::other("an input must be smaller than 2 GiB")
}

fn read_all(from: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    from.take(LARGEST + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST { Err(too_large()) } else { text_of(bytes) }
}

fn text_of(bytes: Vec<u8>) -> io::Result<String> {
    if bytes.starts_with(b"BC\xc0\xde") {
        return Err(io::Error::other("it is LLVM bitcode: make text of it with `llvm-dis`"));
    }
    String::from_utf8(bytes).map_err(|error| io::Error::other(error.utf8_error()))
}

/// The threads share a large file, as reading it is a quarter of what they cannot otherwise share.
fn read_file(path: &Path) -> io::Result<String> {
    const PIECE: usize = 1 << 20;
    let file = File::open(path)?;
    let size = match file.metadata()?.len() {
        size if size > LARGEST => return Err(too_large()),
        size if size < PIECE as u64 => return read_all(file),
        size => size as usize,
    };
    let mut bytes = bytemuck::try_zeroed_vec(size).map_err(|()| io::ErrorKind::OutOfMemory)?;
    bytes.par_chunks_mut(PIECE).enumerate().try_for_each(|(number, piece)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((number * PIECE) as u64))?;
        file.read_exact(piece)
    })?;
    text_of(bytes)
}
