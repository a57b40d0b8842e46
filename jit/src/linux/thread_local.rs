//! Thread-local variables. The dynamic loader knows nothing of ours, so code gets another
//! `__tls_get_addr`, which takes a [`Block`] and an offset.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;
use std::sync::{Arc, OnceLock, Weak};

use dagmir_mc::Binding;
use rustc_hash::FxHashMap;

use super::library::Found;

/// Variables of which each thread has its own. A module that names them keeps this.
pub(super) struct Block {
    own: Weak<Block>,
    source: Source,
}

enum Source {
    /// The addresses of what each thread's copy starts as, and the alignment of that.
    Template(Range<u64>, u64),
    Library(Found),
}

/// One thread's copy of a block.
struct Instance {
    /// While this lasts, no other block gets that one's address.
    block: Weak<Block>,
    start: *mut u8,
    allocation: Option<Layout>,
}

/// One thread's copies, by the addresses of their blocks.
#[derive(Default)]
struct Instances {
    by_block: FxHashMap<usize, Instance>,
    /// How often the thread has called its keys' destructors.
    rounds: u32,
}

thread_local! {
    /// It has no destructor, so it works for as long as the thread runs any code.
    static INSTANCES: Cell<*mut Instances> = const { Cell::new(ptr::null_mut()) };
}

impl Block {
    pub(super) fn copied(template: Range<u64>, alignment: u64) -> Arc<Block> {
        Arc::new_cyclic(|own| Block {
            own: own.clone(),
            source: Source::Template(template, alignment),
        })
    }

    pub(super) fn of_library(variable: Found) -> Arc<Block> {
        Arc::new_cyclic(|own| Block { own: own.clone(), source: Source::Library(variable) })
    }

    pub(super) fn binding(&self, offset: u64) -> Binding {
        Binding::ThreadLocal([ptr::from_ref(self).expose_provenance() as u64, offset])
    }

    /// # Safety
    /// Its module must be loaded.
    #[cold]
    unsafe fn instantiate(&self) -> Instance {
        let (block, at) =
            (self.own.clone(), |address| ptr::with_exposed_provenance_mut(address as usize));
        let (template, alignment) = match &self.source {
            Source::Template(template, alignment) => (template, *alignment as usize),
            Source::Library(variable) => {
                return Instance {
                    block,
                    start: at(variable.address_on_this_thread()),
                    allocation: None,
                };
            }
        };
        let size = (template.end - template.start) as usize;
        let layout = Layout::from_size_align(size.max(1), alignment).expect("it has been mapped");
        // SAFETY: the size is not zero, and the template is readable while its module is loaded.
        unsafe {
            let start = alloc::alloc(layout);
            if start.is_null() {
                alloc::handle_alloc_error(layout);
            }
            start.copy_from_nonoverlapping(at(template.start), size);
            Instance { block, start, allocation: Some(layout) }
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if let Some(layout) = self.allocation {
            // SAFETY: it was allocated so, and its thread has ended or its module is gone.
            unsafe { alloc::dealloc(self.start, layout) };
        }
    }
}

/// The address of our `__tls_get_addr`.
pub(super) fn getter() -> u64 {
    (find as *const ()).expose_provenance() as u64
}

/// # Safety
/// The words must be a [binding](Block::binding) of a module that is loaded.
unsafe extern "C" fn find(&[block, offset]: &[usize; 2]) -> *mut u8 {
    if INSTANCES.get().is_null() {
        INSTANCES.set(Box::into_raw(Box::default()));
        free_at_thread_exit();
    }
    // SAFETY: only this thread has the pointer, and nothing here comes back to it.
    let all = unsafe { &mut (*INSTANCES.get()).by_block };
    if let Some(known) = all.get(&block) {
        return known.start.wrapping_add(offset);
    }
    if all.len() == all.capacity() {
        all.retain(|_, instance| instance.block.strong_count() > 0);
        all.reserve(all.len());
    }
    // SAFETY: the module keeps the block.
    let new = unsafe { (*ptr::with_exposed_provenance::<Block>(block)).instantiate() };
    all.entry(block).or_insert(new).start.wrapping_add(offset)
}

/// The destructors of keys run after those of C++, and not when the process exits, whose handlers
/// may still use the variables.
fn free_at_thread_exit() {
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let create = || {
        let mut key = 0;
        // SAFETY: `key` can be written, and `free` takes what is set below.
        (unsafe { libc::pthread_key_create(&mut key, Some(free)) } == 0).then_some(key)
    };
    if let Some(key) = *KEY.get_or_init(create) {
        // SAFETY: the key has been created.
        unsafe { libc::pthread_setspecific(key, INSTANCES.get().cast()) };
    }
}

/// # Safety
/// `instances` must be this thread's.
unsafe extern "C" fn free(instances: *mut c_void) {
    // SAFETY: they come from a box, which only this thread has.
    let mut instances = unsafe { Box::from_raw(instances.cast::<Instances>()) };
    instances.rounds += 1;
    // Other keys' destructors may use the variables, and POSIX promises four rounds of them.
    if instances.rounds < 3 {
        INSTANCES.set(Box::into_raw(instances));
        free_at_thread_exit();
    } else {
        INSTANCES.set(ptr::null_mut());
    }
}
