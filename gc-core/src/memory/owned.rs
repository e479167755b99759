//! The bytes that objects own outside the heap.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A count that is an estimate, so it stops at zero.
#[derive(Default)]
pub struct Tally(AtomicUsize);

impl Tally {
    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub fn add(&self, bytes: usize) {
        self.adjust(bytes.cast_signed());
    }

    pub fn subtract(&self, bytes: usize) {
        self.adjust(-bytes.cast_signed());
    }

    pub fn adjust(&self, bytes: isize) {
        if bytes != 0 {
            self.0.update(Relaxed, Relaxed, |count| count.saturating_add_signed(bytes));
        }
    }
}

/// A collection condemns a generation's count, and adds back what it measures in survivors.
#[derive(Default)]
pub struct Owned {
    pub young: Tally,
    pub old: Tally,
    /// Under collection, or waiting for destructors.
    pub condemned: Tally,
}

impl Owned {
    pub fn total(&self) -> usize {
        self.young.get() + self.old.get() + self.condemned.get()
    }

    /// Moves all of `generation` to `condemned`, and returns how much that was.
    pub fn condemn(&self, generation: &Tally) -> usize {
        let bytes = generation.0.swap(0, Relaxed);
        self.condemned.add(bytes);
        bytes
    }
}
