//! Calling the program back, in destructors and listeners, and which waits are safe from there.
//!
//! A callback may use any heap. It must not wait for the callbacks of its own heap, since it is one
//! of them. It does wait for those of another heap, unless they are already waiting for it.

use super::sync::Mutex;
use super::thread_set::{Membership, ThreadSet};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    /// The heaps whose callbacks this thread is in.
    static CALLED_BY: ThreadSet = const { ThreadSet::new() };
}

/// The waits-for graph of the process: a callback of the first heap waits for those of the second.
static WAITS: Mutex<Vec<(u64, u64)>> = Mutex::new(Vec::new());

/// Whether this thread is in a callback of `heap`.
pub(crate) fn is_inside(heap: u64) -> bool {
    CALLED_BY.with(|heaps| heaps.contains(heap))
}

/// Runs callbacks of `heap`.
pub(crate) fn run<R>(heap: u64, callbacks: impl FnOnce() -> R) -> R {
    let _inside = Membership::begin(&CALLED_BY, heap);
    callbacks()
}

/// Runs user code whose panic, which the hook has reported, must not stop the rest.
pub(crate) fn contain(user_code: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(user_code)) {
        // Dropping a payload can panic too.
        mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

/// Leave to wait for the callbacks of one heap. It holds this thread's edges in [`WAITS`].
pub(crate) struct Wait(Vec<(u64, u64)>);

impl Wait {
    /// Returns `None` if the wait would be a deadlock.
    pub(crate) fn begin(heap: u64) -> Option<Self> {
        let own = CALLED_BY.with(ThreadSet::to_vec);
        if own.is_empty() {
            return Some(Self(Vec::new()));
        }
        let mut waits = WAITS.lock();
        // No edge that closes a cycle is ever added, so this search ends.
        let mut awaited = vec![heap];
        while let Some(next) = awaited.pop() {
            if own.contains(&next) {
                return None;
            }
            awaited.extend(waits.iter().filter(|(from, _)| *from == next).map(|&(_, to)| to));
        }
        let edges: Vec<_> = own.into_iter().map(|from| (from, heap)).collect();
        waits.extend(&edges);
        Some(Self(edges))
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        for edge in &self.0 {
            let mut waits = WAITS.lock();
            let index = waits.iter().position(|other| other == edge).expect("`begin` added it");
            waits.swap_remove(index);
        }
    }
}
