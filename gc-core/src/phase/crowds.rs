//! The readers that a lock's word has no room to count, as in a deep recursion that reads it at each level.
//!
//! All of them share one read in the word. An address alone cannot say which lock an entry is of, since a
//! lock whose guards were forgotten may be moved or replaced. So the word has a flag for the shared read,
//! and an entry is trusted only beside that flag.

use super::lock_state::LockState;
use crate::base::Mutex;
use std::collections::BTreeMap;

/// The size of each crowd of one heap, by its lock's address.
#[derive(Default)]
pub(crate) struct Crowds(Mutex<BTreeMap<usize, usize>>);

impl Crowds {
    /// Exchanges the caller's read for a place in the crowd.
    ///
    /// # Safety
    /// The lock is of this heap, and its word counts a read by the caller.
    #[cold]
    pub(crate) unsafe fn join(&self, lock: &LockState) {
        let crowds = &mut *self.0.lock();
        // SAFETY: the word counts the caller's read.
        if unsafe { lock.claim_crowd() } {
            crowds.insert(lock.address(), 1);
        } else {
            // With no entry, the flag is from guards that were forgotten elsewhere. They stay in the crowd.
            *crowds.entry(lock.address()).or_insert(1) += 1;
            // SAFETY: the flag says that the word counts a shared read, which lasts until the entry is 0.
            unsafe { lock.end_read() };
        }
    }

    /// # Safety
    /// The caller joined this lock's crowd in this scope, and is done with the contents.
    #[cold]
    pub(crate) unsafe fn leave(&self, lock: &LockState) {
        let crowds = &mut *self.0.lock();
        match crowds.remove(&lock.address()) {
            Some(size @ 2..) => _ = crowds.insert(lock.address(), size - 1),
            // SAFETY: the caller was the last of the crowd.
            _ => unsafe { lock.end_crowd() },
        }
    }

    /// Drops the entries of forgotten guards.
    ///
    /// # Safety
    /// An epoch is beginning, so no guard is in use and every flag has lapsed.
    pub(crate) unsafe fn clear(&self) {
        self.0.lock().clear();
    }
}
