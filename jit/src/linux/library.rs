//! The symbols of the process and of shared libraries.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

/// What a C or C++ compiler links every program with, or generated code calls. Each is opened only
/// when a symbol has not been found before it.
static RUNTIME: [(&str, OnceLock<Option<Library>>); 4] = [
    ("libm.so.6", OnceLock::new()),
    ("libgcc_s.so.1", OnceLock::new()),
    ("libatomic.so.1", OnceLock::new()),
    ("libstdc++.so.6", OnceLock::new()),
];

/// A handle from `dlopen`. It is never closed, as its addresses may have gone anywhere.
#[derive(Clone, Copy)]
pub(super) struct Library(usize);

/// A symbol that a library has.
pub(super) struct Found {
    library: Library,
    name: CString,
    address: u64,
}

impl Library {
    /// `RTLD_DEFAULT`.
    const PROCESS: Library = Library(0);

    /// # Safety
    /// This runs the library's constructors.
    pub(super) unsafe fn open(name: &OsStr) -> Result<Library, String> {
        let name = CString::new(name.as_bytes()).map_err(|_| "its name has a zero byte")?;
        // SAFETY: the name ends in a zero, and after a failure this thread has a message.
        unsafe {
            match libc::dlopen(name.as_ptr(), libc::RTLD_NOW) {
                handle if handle.is_null() => {
                    Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into())
                }
                handle => Ok(Library(handle.expose_provenance())),
            }
        }
    }

    fn address_of(self, name: &CStr) -> u64 {
        let handle = std::ptr::with_exposed_provenance_mut(self.0);
        // SAFETY: the handle stays valid, and the name ends in a zero.
        unsafe { libc::dlsym(handle, name.as_ptr()) }.expose_provenance() as u64
    }
}

impl Found {
    pub(super) fn address(&self) -> u64 {
        self.address
    }

    /// The address of this thread's own, if it is thread-local.
    pub(super) fn address_on_this_thread(&self) -> u64 {
        self.library.address_of(&self.name)
    }
}

/// A weak reference does not open a library, as it would not make a linker take one.
pub(super) fn find(own: &[Library], name: &str, is_weak: bool) -> Option<Found> {
    let name = CString::new(name).ok()?;
    if let Some(address) = statically_linked(&name) {
        return Some(Found { library: Library::PROCESS, name, address });
    }
    let runtime = RUNTIME.iter().filter_map(|(file, library)| match is_weak {
        true => *library.get()?,
        // SAFETY: these are the system's own, which any program may load.
        false => *library.get_or_init(|| unsafe { Library::open(file.as_ref()) }.ok()),
    });
    let all = own.iter().copied().chain([Library::PROCESS]).chain(runtime);
    let (library, address) = all.map(|it| (it, it.address_of(&name))).find(|it| it.1 != 0)?;
    Some(Found { library, name, address })
}

/// Whether this function keeps another to be called later, and cannot be told that it is gone.
pub(super) fn keeps_callback(name: &str) -> bool {
    matches!(
        name,
        "atexit"
            | "at_quick_exit"
            | "on_exit"
            | "pthread_atfork"
            | "__cxa_thread_atexit"
            | "__cxa_thread_atexit_impl"
    )
}

/// glibc links these into each program, and its shared library does not offer them.
fn statically_linked(name: &CStr) -> Option<u64> {
    unsafe extern "C" {
        fn at_quick_exit(handler: *mut c_void) -> c_int;
    }
    let function = match name.to_bytes() {
        b"atexit" => libc::atexit as *const (),
        b"at_quick_exit" => at_quick_exit as *const (),
        b"pthread_atfork" => libc::pthread_atfork as *const (),
        _ => return None,
    };
    Some(function.expose_provenance() as u64)
}
