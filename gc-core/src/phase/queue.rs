//! Tracing work, and the queues that pass it between threads.

use crate::base::Mutex;
use crate::base::primitive::AtomicBool;
use crate::object::{Part, WorkItem};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// A thread hands its batch on when it has this many entries.
pub(crate) const FULL: usize = 512;

/// Slots, objects and parts that are to be visited.
#[derive(Default)]
pub struct Batch {
    pub items: Vec<WorkItem>,
    pub parts: Vec<Part>,
}

impl Batch {
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len() + self.parts.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Batches that any thread may take.
#[derive(Default)]
pub struct Queue {
    batches: Mutex<Vec<Batch>>,
    /// Empty buffers. Without them the program's threads would keep growing and shrinking the
    /// process's own heap, and take page faults for it.
    spare: Mutex<Vec<Vec<WorkItem>>>,
    /// Written under the lock. A hint to others, and exact once the writers have stopped.
    filled: AtomicBool,
}

/// A heap can be dropped in the middle of a cycle.
impl Drop for Queue {
    fn drop(&mut self) {
        self.batches.lock().drain(..).flat_map(|batch| batch.parts).for_each(Part::discard);
    }
}

impl Queue {
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.filled.load(Relaxed)
    }

    pub fn push(&self, batch: Batch) {
        if !batch.is_empty() {
            let mut batches = self.batches.lock();
            batches.push(batch);
            self.filled.store(true, Relaxed);
        }
    }

    /// Moves the entries of `batch` here, and leaves it its buffers.
    pub fn drain_from(&self, batch: &mut Batch) {
        if batch.is_empty() {
            return;
        }
        let mut batches = self.batches.lock();
        match batches.last_mut().filter(|last| last.len() + batch.len() <= FULL) {
            Some(last) => {
                last.items.extend_from_slice(&batch.items);
                last.parts.extend_from_slice(&batch.parts);
            }
            None => {
                let mut items = self.spare.lock().pop().unwrap_or_else(|| Vec::with_capacity(FULL));
                items.extend_from_slice(&batch.items);
                batches.push(Batch { items, parts: batch.parts.clone() });
            }
        }
        self.filled.store(true, Relaxed);
        batch.items.clear();
        batch.parts.clear();
    }

    /// Takes back the buffer of a batch that has been dealt with.
    pub fn recycle(&self, mut items: Vec<WorkItem>) {
        if items.capacity() == FULL {
            items.clear();
            self.spare.lock().push(items);
        }
    }

    pub(crate) fn trim(&self) {
        mem::take(&mut *self.spare.lock());
    }

    pub fn pop(&self) -> Option<Batch> {
        if self.is_empty() {
            return None;
        }
        let mut batches = self.batches.lock();
        let batch = batches.pop();
        self.filled.store(!batches.is_empty(), Relaxed);
        batch
    }

    /// Empties the queue into a new one, in constant time.
    pub fn take(&self) -> Self {
        let mut batches = self.batches.lock();
        let filled = AtomicBool::new(self.filled.swap(false, Relaxed));
        Self { batches: Mutex::new(mem::take(&mut batches)), spare: Mutex::default(), filled }
    }

    pub fn for_each(&self, visit: impl FnMut(&Batch)) {
        self.batches.lock().iter().for_each(visit);
    }
}
