//! What the collector has delivered to a queue, and the program has not taken.

use super::charge::{Charge, malloc_size};
use crate::base::Mutex;
use crate::memory::{Ledger, Table};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// A buffer with room for no more than this is not worth shrinking.
const SMALL: usize = 64;

pub(crate) struct Inbox<T> {
    pub(super) contents: Mutex<Contents<T>>,
    /// The queue has been traced, so some object may own it.
    pub(super) stored: AtomicBool,
}

pub(super) struct Contents<T> {
    pub(super) arrived: VecDeque<T>,
    /// What the queue itself holds for its registrations.
    token_bytes: usize,
    /// A queue may serve several heaps. All of it counts in the one that registered with it last.
    charge: Option<Charge>,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        let contents = Contents { arrived: VecDeque::new(), token_bytes: 0, charge: None };
        Self { contents: Mutex::new(contents), stored: AtomicBool::new(false) }
    }
}

impl<T> Contents<T> {
    /// Gives back a buffer that is mostly empty, and counts what is left.
    pub(super) fn tidy(&mut self) {
        let (len, capacity) = (self.arrived.len(), self.arrived.capacity());
        if capacity > SMALL && len < capacity / 4 {
            self.arrived.shrink_to(2 * len);
        }
        let own = malloc_size(size_of::<(usize, usize, Inbox<T>)>());
        let buffer = malloc_size(self.arrived.capacity() * size_of::<T>());
        if let Some(charge) = &mut self.charge {
            charge.set(own + buffer + self.token_bytes);
        }
    }
}

impl<T> Inbox<T> {
    /// Has the queue count in this ledger. Returns whether it did not until now.
    pub(super) fn charge_to(&self, ledger: &Arc<Ledger>) -> bool {
        let contents = &mut *self.contents.lock();
        let is_new = contents.charge.as_ref().is_none_or(|it| !Arc::ptr_eq(it.ledger(), ledger));
        if is_new {
            contents.charge = Some(Charge::new(ledger, Table::References, 0));
            contents.tidy();
        }
        is_new
    }

    pub(crate) fn set_token_bytes(&self, bytes: usize) {
        let contents = &mut *self.contents.lock();
        contents.token_bytes = bytes;
        contents.tidy();
    }

    pub(crate) fn len(&self) -> usize {
        self.contents.lock().arrived.len()
    }

    pub(super) fn push(&self, arrival: T) {
        let contents = &mut *self.contents.lock();
        contents.arrived.push_back(arrival);
        contents.tidy();
    }

    /// Takes the oldest arrival. `prepare` has it before the collector can look at the inbox again.
    pub(super) fn pop_with(&self, prepare: impl FnOnce(&mut T)) -> Option<T> {
        let contents = &mut *self.contents.lock();
        let mut arrival = contents.arrived.pop_front()?;
        prepare(&mut arrival);
        contents.tidy();
        Some(arrival)
    }
}

impl Inbox<usize> {
    /// Takes the number of the oldest phantom.
    pub(crate) fn pop(&self) -> Option<usize> {
        self.pop_with(|_| {})
    }
}
