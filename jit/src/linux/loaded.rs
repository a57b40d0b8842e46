//! A module in memory, from its constructors to its destructors.

use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::{mem, ptr};

use dagmir_core::Signature;
use dagmir_mc::{Binding, Layout, LinkedSymbol};
use rustc_hash::FxHashMap;

use super::Needs;
use super::entry::{Entry, call_outermost};
use super::function::{FnType, Function, suits};
use super::pages::Mapping;
use crate::Error;

/// A module in memory. It is freed with the last of its clones, its [`Function`]s and the modules that
/// use its symbols.
#[derive(Clone)]
#[must_use = "a module is freed when nothing holds it"]
pub struct Loaded(Arc<Resident>);

pub(super) struct Resident {
    exports: FxHashMap<Arc<str>, Export>,
    /// The offsets of these, and of the words that point to these.
    unwind_tables: Option<u64>,
    constructors: Vec<u64>,
    destructors: Vec<u64>,
    construction: Once,
    /// It is set before the constructors run, which may look for the module's own symbols.
    is_usable: AtomicBool,
    pages: Mapping,
    needs: Needs,
}

pub(super) struct Export {
    pub(super) binding: Binding,
    is_global: bool,
    is_code: bool,
    signature: Option<Signature>,
}

impl Loaded {
    pub(super) fn new(resident: Arc<Resident>) -> Loaded {
        if resident.needs.is_permanent {
            mem::forget(resident.clone());
        }
        Loaded(resident)
    }

    /// The function of this name, which has to have the signature that `F` stands for.
    pub fn function<F: FnType>(&self, name: &str) -> Result<Function<F>, Error> {
        let (address, signature) = self.0.code(name)?;
        if let Some(own) = signature.filter(|own| !suits::<F>(own)) {
            return Err(fault(name, format!("is `{own}`, and not `{}`", F::signature())));
        }
        // SAFETY: every `Pointer` is a function pointer, and this is the address of a function.
        let pointer = unsafe { mem::transmute_copy(&address) };
        Ok(Function { pointer, _module: self.clone() })
    }

    /// The address of a variable, or of a function whose type [`Loaded::function`] cannot state.
    pub fn address(&self, name: &str) -> Result<*mut (), Error> {
        match self.0.export(name)?.binding {
            Binding::Address(address) => Ok(pointer(address)),
            Binding::ThreadLocal(_) => Err(fault(name, "has another address on each thread")),
        }
    }

    /// Runs its constructors, once. If it has any, none of its symbols can be had before this. Its
    /// destructors then run when it is freed, or when the process exits.
    ///
    /// # Safety
    /// This runs the module's code.
    pub unsafe fn initialize(&self) {
        static NO_ARGUMENTS: [usize; 1] = [0];
        // SAFETY: the caller vouches for the code, and the list of arguments lasts.
        unsafe { self.0.construct(0, NO_ARGUMENTS.as_ptr().cast_mut().cast()) };
    }

    /// Runs it as a C program with these arguments, of which the first is its name. That ends the
    /// process, so this returns only if there is no `main`.
    ///
    /// # Safety
    /// This runs the module's code.
    pub unsafe fn run_main(&self, arguments: Vec<CString>) -> Error {
        let (main, signature) = match self.0.definition("main").and_then(|it| it.as_code("main")) {
            Ok(found) => found,
            Err(error) => return error,
        };
        let count = arguments.len() as c_int;
        let list =
            Vec::from_iter(arguments.into_iter().map(CString::into_raw).chain([ptr::null_mut()]));
        let list = list.leak().as_mut_ptr();
        // SAFETY: the caller vouches for the code. A `main` may ignore any of its arguments.
        unsafe {
            // Rust's runtime ignores this signal, and a C program expects to die of it.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            *libc::__errno_location() = 0;
            self.0.construct(count, list);
            let main = mem::transmute::<*mut (), Entry>(main);
            let status = call_outermost(count, list, environ, main);
            libc::exit(if signature.is_some_and(|it| it.results().is_empty()) { 0 } else { status })
        }
    }
}

impl std::fmt::Debug for Loaded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Loaded({:#x})", self.0.pages.address())
    }
}

impl Export {
    pub(super) fn new(symbol: &LinkedSymbol<'_>, binding: Binding) -> Export {
        let (is_global, is_code, signature) =
            (symbol.is_global, symbol.is_code, symbol.signature.cloned());
        Export { binding, is_global, is_code, signature }
    }

    fn as_code(&self, name: &str) -> Result<(*mut (), Option<&Signature>), Error> {
        match self.binding {
            Binding::Address(address) if self.is_code && address != 0 => {
                Ok((pointer(address), self.signature.as_ref()))
            }
            _ => Err(fault(name, "is no function")),
        }
    }
}

impl Resident {
    pub(super) fn new(
        pages: Mapping,
        layout: &Layout<'_>,
        exports: FxHashMap<Arc<str>, Export>,
        needs: Needs,
    ) -> Arc<Resident> {
        let (constructors, destructors) = (layout.constructors(), layout.destructors());
        let resident = Resident {
            exports,
            unwind_tables: layout.unwind_tables(),
            is_usable: AtomicBool::new(constructors.is_empty() && destructors.is_empty()),
            constructors,
            destructors,
            construction: Once::new(),
            pages,
            needs,
        };
        if let Some(tables) = resident.unwind_tables {
            // SAFETY: the tables are whole, and stay until they are taken back below.
            unsafe { __register_frame(resident.at(tables)) };
        }
        Arc::new(resident)
    }

    pub(super) fn global_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.exports.iter().filter(|it| it.1.is_global).map(|it| it.0)
    }

    pub(super) fn export(&self, name: &str) -> Result<&Export, Error> {
        match self.is_usable.load(Ordering::Acquire) {
            true => self.definition(name),
            false => Err(fault(
                name,
                "is in a module whose constructors have not run: call `initialize`",
            )),
        }
    }

    fn definition(&self, name: &str) -> Result<&Export, Error> {
        self.exports.get(name).ok_or_else(|| fault(name, "is not defined by this module"))
    }

    fn code(&self, name: &str) -> Result<(*mut (), Option<&Signature>), Error> {
        self.export(name)?.as_code(name)
    }

    /// # Safety
    /// This runs the module's code.
    unsafe fn construct(&self, count: c_int, arguments: *mut *mut c_char) {
        // SAFETY: each word points to a function, which may ignore any of its arguments.
        self.construction.call_once(|| unsafe {
            self.is_usable.store(true, Ordering::Release);
            // The C library runs these in reverse, after those that the constructors give it.
            for &word in &self.destructors {
                __cxa_atexit(
                    self.at::<*mut c_void>(word).read_unaligned(),
                    ptr::null_mut(),
                    self.at(0),
                );
            }
            for &word in &self.constructors {
                self.at::<Entry>(word).read_unaligned()(count, arguments, environ);
            }
        });
    }

    fn at<T>(&self, offset: u64) -> *mut T {
        pointer(self.pages.address() + offset)
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        if self.needs.has_exit_handlers || !self.destructors.is_empty() {
            // SAFETY: this runs only what the module's code has asked for, or `construct`.
            unsafe { __cxa_finalize(self.at(0)) };
        }
        if let Some(tables) = self.unwind_tables {
            // SAFETY: they have been registered, and are still mapped.
            unsafe { __deregister_frame(self.at(tables)) };
        }
        // A long chain of modules that each use the one before must not be freed by recursion.
        let mut unused = mem::take(&mut self.needs.modules);
        while let Some(module) = unused.pop() {
            if let Some(mut module) = Arc::into_inner(module) {
                unused.append(&mut module.needs.modules);
            }
        }
    }
}

fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

fn fault(name: &str, why: impl Into<String>) -> Error {
    Error::Symbol { name: name.into(), why: why.into() }
}

unsafe extern "C" {
    static mut environ: *mut *mut c_char;

    fn __cxa_atexit(handler: *mut c_void, argument: *mut c_void, owner: *mut c_void) -> c_int;
    fn __cxa_finalize(owner: *mut c_void);
    fn __register_frame(tables: *mut c_void);
    fn __deregister_frame(tables: *mut c_void);
}
