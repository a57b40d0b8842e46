//! A QEMU plugin that counts the instructions which a program of one thread executes, and prints
//! that as the last line of standard error. It needs no other crate, so `rustc` alone builds it.

use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};

type Plugin = u64;
type Block = *mut c_void;

/// The one kind of inline operation.
const ADD: c_int = 0;

static COUNT: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    safe fn qemu_plugin_register_vcpu_tb_trans_cb(plugin: Plugin, on: extern "C" fn(Plugin, Block));
    safe fn qemu_plugin_register_atexit_cb(
        plugin: Plugin,
        on: extern "C" fn(Plugin, usize),
        data: usize,
    );
    fn qemu_plugin_tb_n_insns(block: Block) -> usize;
    fn qemu_plugin_register_vcpu_tb_exec_inline(block: Block, op: c_int, to: *mut u64, number: u64);
}

/// The interface of QEMU 6 to 8.
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
pub static qemu_plugin_version: c_int = 1;

/// QEMU calls this first.
#[unsafe(no_mangle)]
pub extern "C" fn qemu_plugin_install(
    plugin: Plugin,
    _machine: *const c_void,
    _count: c_int,
    _arguments: *const *const c_char,
) -> c_int {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
    qemu_plugin_register_atexit_cb(plugin, exited, 0);
    0
}

extern "C" fn translated(_: Plugin, block: Block) {
    // SAFETY: QEMU keeps the block during this call, and the counter lives for ever.
    unsafe {
        let length = qemu_plugin_tb_n_insns(block) as u64;
        qemu_plugin_register_vcpu_tb_exec_inline(block, ADD, COUNT.as_ptr(), length);
    }
}

extern "C" fn exited(_: Plugin, _: usize) {
    eprintln!("\n{}", COUNT.load(Ordering::Relaxed));
}
