//! Memory that is writable first and executable then, and never both.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use std::{io, ptr, slice};

/// So many pages are mapped and filled at once, which costs far less than a fault for each.
const BATCH: usize = 32;

/// Zeroed, writable pages that no module has yet.
static SPARE: Mutex<Range<usize>> = Mutex::new(0..0);

/// Pages that are being filled.
pub(super) struct Pages(Mapping);

/// Pages that are unmapped with this.
pub(super) struct Mapping(Range<usize>);

pub(super) fn size() -> usize {
    // SAFETY: this only reads a constant of the process.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Pages {
    /// Zeros. Both numbers are multiples of the page size.
    pub(super) fn new(bytes: u64, alignment: u64) -> io::Result<Pages> {
        let number = |wide| usize::try_from(wide).map_err(|_| io::ErrorKind::OutOfMemory);
        let (bytes, alignment, page) = (number(bytes)?, number(alignment)?, size());
        if alignment > page || bytes > BATCH / 4 * page {
            let all = map(bytes + alignment - page, 0)?;
            let start = all.start.next_multiple_of(alignment);
            drop([Mapping(all.start..start), Mapping(start + bytes..all.end)]);
            return Ok(Pages(Mapping(start..start + bytes)));
        }
        let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
        if spare.len() < bytes {
            let new = map(BATCH * page, libc::MAP_POPULATE)?;
            drop(Mapping(std::mem::replace(&mut *spare, new)));
        }
        spare.start += bytes;
        Ok(Pages(Mapping(spare.start - bytes..spare.start)))
    }

    pub(super) fn address(&self) -> u64 {
        self.0.address()
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        let Range { start, end } = self.0.0;
        // SAFETY: the pages are mapped, writable and zeroed, and only this value knows of them.
        unsafe { slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), end - start) }
    }

    /// Leaves the bytes before `code_end` executable, and only those from `data_start` writable.
    pub(super) fn seal(self, code_end: u64, data_start: u64) -> io::Result<Mapping> {
        let [start, code_end, data_start] =
            [0, code_end, data_start].map(|it| self.0.0.start + it as usize);
        assert!(code_end <= data_start && data_start <= self.0.0.end);
        let parts = [
            (start..code_end, libc::PROT_READ | libc::PROT_EXEC),
            (code_end..data_start, libc::PROT_READ),
        ];
        for (part, access) in parts.into_iter().filter(|it| !it.0.is_empty()) {
            // The kernel reads a `long`. glibc's `mprotect` takes an `int`, and passes on whatever
            // the optimiser has left in the high half of its register.
            let access = libc::c_long::from(access);
            // SAFETY: the pages are ours, and no reference into them is left.
            if unsafe { libc::syscall(libc::SYS_mprotect, part.start, part.len(), access) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        // SAFETY: the range is mapped and readable.
        unsafe { __clear_cache(pointer(start), pointer(code_end)) };
        Ok(self.0)
    }
}

impl Mapping {
    pub(super) fn address(&self) -> u64 {
        self.0.start as u64
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            // SAFETY: the pages are ours alone. Who calls code in them has promised to keep this.
            unsafe { libc::munmap(pointer(self.0.start), self.0.len()) };
        }
    }
}

fn map(bytes: usize, flags: libc::c_int) -> io::Result<Range<usize>> {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags);
    // SAFETY: a new mapping at a place of the system's choice touches nothing that exists.
    match unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.expose_provenance()..start.addr() + bytes),
    }
}

fn pointer(address: usize) -> *mut libc::c_void {
    ptr::with_exposed_provenance_mut(address)
}

unsafe extern "C" {
    /// Has the processor see new instructions, where it does not by itself.
    fn __clear_cache(start: *mut libc::c_void, end: *mut libc::c_void);
}
