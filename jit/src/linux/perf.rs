//! Tells `perf` the names of functions.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use dagmir_mc::LinkedSymbol;

pub(super) struct PerfMap(File);

impl PerfMap {
    pub(super) fn open() -> io::Result<PerfMap> {
        // Anyone can write to this folder, and could leave a link there.
        let mut options = File::options();
        options.create(true).append(true).custom_flags(libc::O_NOFOLLOW);
        options.open(format!("/tmp/perf-{}.map", std::process::id())).map(PerfMap)
    }

    pub(super) fn add<'i>(
        &mut self,
        base: u64,
        symbols: impl Iterator<Item = LinkedSymbol<'i>>,
    ) -> io::Result<()> {
        let line = |it: LinkedSymbol<'_>| {
            Some(format!("{:x} {:x} {}\n", base + it.offset?, it.size, it.name.escape_debug()))
        };
        // One write keeps the lines of several threads apart.
        self.0.write_all(
            String::from_iter(symbols.filter(|it| it.is_code).filter_map(line)).as_bytes(),
        )
    }
}
