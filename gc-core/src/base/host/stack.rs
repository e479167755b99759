//! Telling this thread's stack from other memory.

use std::cell::OnceCell;
use std::ops::Range;

thread_local! {
    static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() };
}

/// Whether `address` is in a caller's frame of the stack that the system gave this thread. It is false
/// under a coroutine, and wherever the system does not tell.
#[inline(never)]
pub(crate) fn is_on_stack(address: usize) -> bool {
    let local = 0_u8;
    let here = (&raw const local).addr();
    BOUNDS.with(|bounds| {
        let bounds = bounds.get_or_init(ask_system);
        bounds.contains(&here) && (here..bounds.end).contains(&address)
    })
}

#[cfg(target_os = "linux")]
fn ask_system() -> Range<usize> {
    // SAFETY: the attributes are read and destroyed only if the first call has filled them in.
    unsafe {
        let (mut attributes, mut start, mut len) = (std::mem::zeroed(), std::ptr::null_mut(), 0);
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut start, &mut len);
            libc::pthread_attr_destroy(&mut attributes);
        }
        start.addr()..start.addr() + len
    }
}

#[cfg(target_os = "macos")]
fn ask_system() -> Range<usize> {
    // SAFETY: both calls only read the description of this thread, which is alive.
    unsafe {
        let end = libc::pthread_get_stackaddr_np(libc::pthread_self()).addr();
        end - libc::pthread_get_stacksize_np(libc::pthread_self())..end
    }
}

#[cfg(windows)]
fn ask_system() -> Range<usize> {
    let (mut start, mut end) = (0, 0);
    // SAFETY: the call writes the two locals.
    unsafe {
        windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits(&mut start, &mut end)
    };
    start..end
}

/// The stack is a part of the memory, which the linker lays out.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
fn ask_system() -> Range<usize> {
    // SAFETY: the linker defines both symbols, and only their addresses are used.
    unsafe extern "C" {
        static __stack_low: u8;
        static __stack_high: u8;
    }
    (&raw const __stack_low).addr()..(&raw const __stack_high).addr()
}

#[cfg(not(any(
    target_os = "linux",
    target_os = "macos",
    windows,
    all(target_family = "wasm", target_os = "unknown")
)))]
fn ask_system() -> Range<usize> {
    0..0
}
