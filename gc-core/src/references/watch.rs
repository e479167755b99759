//! Objects whose death the program wants to hear of.
//!
//! Telling it runs none of its code, so the collector does that itself.

use crate::pointers::RawRoot;
use crate::slot::OpenSlot;
use crate::sync::Mutex;
use std::collections::VecDeque;
use std::mem;
use std::sync::Weak;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Watches in one list, which is a unit of the collector's work.
const LIST: usize = 256;

/// What the collector has delivered to a queue, and the program has not taken.
pub(super) type Inbox<T> = Mutex<VecDeque<T>>;

/// Delivers its number when it is dropped, be that by a collection or with the heap.
pub(super) struct Phantom(pub(super) Weak<Inbox<usize>>, pub(super) usize);

impl Drop for Phantom {
    fn drop(&mut self) {
        if let Some(inbox) = self.0.upgrade() {
            inbox.lock().push_back(self.1);
        }
    }
}

pub(super) enum Notice {
    Final(Weak<Inbox<RawRoot>>),
    Phantom(Phantom),
}

/// When a watch ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// When the program cannot reach the object. The object is given back.
    Final,
    /// When no finalizer can reach it either. The object is gone.
    Phantom,
}

/// A weak root, and whom to tell when its object has died.
pub struct Watch {
    root: RawRoot,
    notice: Notice,
}

impl Watch {
    pub fn slot(&self) -> OpenSlot<'_> {
        self.root.slot()
    }

    /// Whether its queue still exists.
    pub fn is_wanted(&self) -> bool {
        match &self.notice {
            Notice::Final(inbox) => inbox.strong_count() > 0,
            Notice::Phantom(Phantom(inbox, _)) => inbox.strong_count() > 0,
        }
    }

    /// Tells the program. The object of a final watch must have been marked, with all it leads to.
    pub fn deliver(mut self) {
        if let Notice::Final(inbox) = self.notice
            && let Some(inbox) = inbox.upgrade()
        {
            self.root.set_weak(false);
            inbox.lock().push_back(self.root);
        }
    }
}

#[derive(Default)]
pub struct Watches {
    lists: [Mutex<Vec<Vec<Watch>>>; 2],
    /// The final watches that had begun when marking ended.
    sealed: Mutex<Vec<Vec<Watch>>>,
    /// The heap has had a watch or a reference.
    needed: AtomicBool,
}

impl Watches {
    /// Whether a collection has anything but strong pointers to think of.
    pub fn are_needed(&self) -> bool {
        self.needed.load(Relaxed)
    }

    pub(super) fn note_use(&self) {
        if !self.are_needed() {
            self.needed.store(true, Relaxed);
        }
    }

    /// The caller's scope has just made `root`, so a running marking keeps its object anyway.
    pub(super) fn start(&self, mut root: RawRoot, notice: Notice) {
        self.note_use();
        root.set_weak(true);
        let strength = match notice {
            Notice::Final(_) => Strength::Final,
            Notice::Phantom(_) => Strength::Phantom,
        };
        self.extend(strength, [Watch { root, notice }]);
    }

    pub fn extend(&self, strength: Strength, watches: impl IntoIterator<Item = Watch>) {
        let mut lists = self.lists[strength as usize].lock();
        for watch in watches {
            match lists.last_mut().filter(|list| list.len() < LIST) {
                Some(list) => list.push(watch),
                None => lists.push(vec![watch]),
            }
        }
    }

    /// At the end of marking: sets the final watches aside. Returns whether there are any.
    pub fn seal(&self) -> bool {
        let mut sealed = self.sealed.lock();
        *sealed = mem::take(&mut self.lists[Strength::Final as usize].lock());
        !sealed.is_empty()
    }

    /// The watches that the marking decides on.
    pub fn take(&self, strength: Strength) -> Vec<Vec<Watch>> {
        let lists = match strength {
            Strength::Final => &self.sealed,
            Strength::Phantom => &self.lists[strength as usize],
        };
        mem::take(&mut lists.lock())
    }

    /// For a heap that has closed: delivers every phantom, and finalizes nothing.
    pub(crate) fn end_all(&self) {
        self.lists.iter().chain([&self.sealed]).for_each(|lists| lists.lock().clear());
    }
}
