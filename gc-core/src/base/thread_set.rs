//! A few numbers that one thread keeps while it is inside some calls.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::thread::LocalKey;

/// A multiset for a `thread_local!`. It has no destructor, so it still works while the thread's
/// other locals are dropped. It frees its buffer whenever it empties instead.
pub(crate) struct ThreadSet(RefCell<ManuallyDrop<Vec<u64>>>);

impl ThreadSet {
    pub(crate) const fn new() -> Self {
        Self(RefCell::new(ManuallyDrop::new(Vec::new())))
    }

    pub(crate) fn contains(&self, number: u64) -> bool {
        self.0.borrow().contains(&number)
    }

    pub(crate) fn to_vec(&self) -> Vec<u64> {
        self.0.borrow().to_vec()
    }
}

/// Keeps a number in a [`ThreadSet`] until it is dropped.
pub(crate) struct Membership(&'static LocalKey<ThreadSet>, u64);

impl Membership {
    pub(crate) fn begin(set: &'static LocalKey<ThreadSet>, number: u64) -> Self {
        set.with(|set| set.0.borrow_mut().push(number));
        Self(set, number)
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.0.with(|set| {
            let numbers = &mut **set.0.borrow_mut();
            // It is the last, unless coroutines have interleaved their calls.
            if let Some(index) = numbers.iter().rposition(|&number| number == self.1) {
                numbers.remove(index);
            }
            if numbers.is_empty() {
                mem::take(numbers);
            }
        });
    }
}
