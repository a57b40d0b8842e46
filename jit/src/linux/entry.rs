//! Calls `main` as if nothing lay above it on the stack.
//!
//! The call is made from code that has no unwind table, where an unwinder stops. `pthread_exit` then
//! ends only its thread, and C++ reports an exception that nothing catches. In a frame of Rust's,
//! either would abort the process.

use std::ffi::{c_char, c_int};

/// What glibc gives to `main`, and to constructors.
pub(super) type Entry =
    unsafe extern "C-unwind" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

/// # Safety
/// This runs `main`, and the callers' frames may be left without being dropped.
#[cfg_attr(
    any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"),
    unsafe(naked)
)]
pub(super) unsafe extern "C" fn call_outermost(
    count: c_int,
    arguments: *mut *mut c_char,
    environment: *mut *mut c_char,
    main: Entry,
) -> c_int {
    cfg_select! {
        target_arch = "x86_64" => { std::arch::naked_asm!("push rax; call rcx; pop rcx; ret") }
        target_arch = "aarch64" => {
            std::arch::naked_asm!("str x30, [sp, -16]!; blr x3; ldr x30, [sp], 16; ret")
        }
        target_arch = "riscv64" => {
            std::arch::naked_asm!(
                "addi sp, sp, -16; sd ra, 0(sp); jalr a3; ld ra, 0(sp); addi sp, sp, 16; ret"
            )
        }
        // SAFETY: the caller vouches for the code.
        _ => { unsafe { main(count, arguments, environment) } }
    }
}
