//! Finds what a module needs, and links it.

mod entry;
mod function;
mod library;
mod loaded;
mod pages;
mod perf;
mod thread_local;

use std::ffi::OsStr;
use std::sync::{Arc, Weak};

use dagmir_mc::{Binding, Code, Elf, Layout, LinkedSymbol};
use rustc_hash::FxHashMap;

pub use function::{FnType, Function, Scalar};
pub use loaded::Loaded;

use crate::Error;
use library::Library;
use loaded::{Export, Resident};
use pages::Pages;
use perf::PerfMap;
use thread_local::Block;

/// The symbols that modules are linked with. A name means the first of:
///
/// 1. what has been [defined](Jit::define);
/// 2. what the newest of its modules that is still loaded exports;
/// 3. what the [libraries](Jit::open_library) have;
/// 4. what the process has, or the C and C++ runtime libraries.
///
/// A module's own definitions come before all of those, unless they are weak and 1 or 2 has the name.
#[derive(Default)]
pub struct Jit {
    defined: FxHashMap<Box<str>, u64>,
    /// From the oldest to the newest.
    exporters: FxHashMap<Arc<str>, Vec<Weak<Resident>>>,
    /// How many more exports may be added before those of freed modules are dropped.
    until_sweep: usize,
    libraries: Vec<Library>,
    perf_map: Option<PerfMap>,
}

/// What a module that is being linked has to keep.
#[derive(Default)]
struct Needs {
    modules: Vec<Arc<Resident>>,
    blocks: Vec<Arc<Block>>,
    /// Whether it may hand the C library functions that are called when it is gone.
    is_permanent: bool,
    has_exit_handlers: bool,
    error: Option<Error>,
}

impl Jit {
    /// One that knows only the process's own symbols.
    pub fn new() -> Jit {
        Jit::default()
    }

    /// Has this name stand for a function or a variable of yours, in the modules that are loaded from
    /// here on.
    pub fn define(&mut self, name: &str, address: *const ()) -> &mut Jit {
        self.defined.insert(name.into(), address.expose_provenance() as u64);
        self
    }

    /// Lets modules use a shared library, which is found as by `dlopen` and stays open for good.
    ///
    /// # Safety
    /// This runs the library's constructors.
    pub unsafe fn open_library(&mut self, name: impl AsRef<OsStr>) -> Result<&mut Jit, Error> {
        // SAFETY: the caller vouches for the constructors.
        self.libraries.push(unsafe { Library::open(name.as_ref()) }.map_err(Error::Library)?);
        Ok(self)
    }

    /// Lists the functions that are loaded from here on in `/tmp/perf-PID.map`, where `perf` finds
    /// their names.
    pub fn write_perf_map(&mut self) -> Result<&mut Jit, Error> {
        self.perf_map = Some(PerfMap::open().map_err(Error::PerfMap)?);
        Ok(self)
    }

    /// Puts into memory what `elf` would write for these functions. If that fails, nothing has changed.
    pub fn load<'m>(&mut self, elf: &Elf<'m>, functions: &'m [Code]) -> Result<Loaded, Error> {
        let mut machines = functions.iter().map(|code| code.subtarget.machine().name());
        if let Some(other) = machines.find(|&name| name != std::env::consts::ARCH) {
            return Err(Error::ForeignTarget(other.into()));
        }
        let image = elf.image(functions)?;
        let layout = Layout::new(&image, pages::size() as u64)?;
        let mut pages = Pages::new(layout.size, layout.alignment).map_err(Error::Memory)?;
        let (base, mut needs) = (pages.address(), Needs::default());
        let template = &layout.thread_template;
        let own_block = (!template.is_empty() || layout.symbols().any(|it| it.is_thread_local))
            .then(|| {
                Block::copied(base + template.start..base + template.end, layout.thread_alignment)
            });
        let own = |symbol: &LinkedSymbol<'_>| match (symbol.offset?, &own_block) {
            (offset, Some(block)) if symbol.is_thread_local => {
                Some(block.binding(offset - template.start))
            }
            (offset, _) => Some(Binding::Address(base.wrapping_add(offset))),
        };
        let mut exports = FxHashMap::default();
        layout.write(pages.bytes(), base, |symbol| {
            let Some(own) = own(symbol) else { return self.import(symbol, base, &mut needs) };
            let earlier =
                symbol.is_weak.then(|| self.find_given(symbol.name, &mut needs)).flatten();
            exports.insert(Arc::from(symbol.name), Export::new(symbol, earlier.unwrap_or(own)));
            earlier.or(Some(own))
        })?;
        needs.error.take().map_or(Ok(()), Err)?;
        needs.blocks.extend(own_block);
        let pages = pages.seal(layout.code_end, layout.data_start).map_err(Error::Memory)?;
        if let Some(map) = &mut self.perf_map {
            map.add(base, layout.symbols()).map_err(Error::PerfMap)?;
        }
        let resident = Resident::new(pages, &layout, exports, needs);
        self.publish(&resident);
        Ok(Loaded::new(resident))
    }

    fn import(&self, symbol: &LinkedSymbol<'_>, base: u64, needs: &mut Needs) -> Option<Binding> {
        let name = symbol.name;
        needs.is_permanent |= library::keeps_callback(name);
        match name {
            "__dso_handle" => {
                needs.has_exit_handlers = true;
                return Some(Binding::Address(base));
            }
            "__tls_get_addr" => return Some(Binding::Address(thread_local::getter())),
            _ => {}
        }
        self.find_given(name, needs).or_else(|| {
            let found = library::find(&self.libraries, name, symbol.is_weak)?;
            if !symbol.is_thread_local {
                return Some(Binding::Address(found.address()));
            }
            needs.blocks.push(Block::of_library(found));
            needs.blocks.last().map(|block| block.binding(0))
        })
    }

    /// What the user has defined or loaded under this name.
    fn find_given(&self, name: &str, needs: &mut Needs) -> Option<Binding> {
        if let Some(&address) = self.defined.get(name) {
            return Some(Binding::Address(address));
        }
        let module = self.exporters.get(name)?.iter().rev().find_map(Weak::upgrade)?;
        let found = module.export(name).map_err(|error| needs.error = Some(error));
        let binding = found.map_or(Binding::Address(0), |export| export.binding);
        if !needs.modules.last().is_some_and(|last| Arc::ptr_eq(last, &module)) {
            needs.modules.push(module);
        }
        Some(binding)
    }

    fn publish(&mut self, module: &Arc<Resident>) {
        for name in module.global_names() {
            let all = self.exporters.entry(name.clone()).or_default();
            while all.pop_if(|newest| newest.strong_count() == 0).is_some() {}
            all.push(Arc::downgrade(module));
            self.until_sweep = self.until_sweep.saturating_sub(1);
        }
        if self.until_sweep == 0 {
            self.exporters.retain(|_, all| {
                all.retain(|module| module.strong_count() > 0);
                !all.is_empty()
            });
            self.until_sweep = self.exporters.values().map(Vec::len).sum::<usize>() + 64;
        }
    }
}

impl std::fmt::Debug for Jit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Jit").field("defined", &self.defined.len()).finish_non_exhaustive()
    }
}
