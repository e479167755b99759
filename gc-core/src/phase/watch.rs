//! Objects whose death the program wants to hear of.
//!
//! Telling it runs none of its code, so the collector does that itself.

use super::root_table::RawRoot;
use crate::base::Mutex;
use crate::object::OpenSlot;
use std::collections::VecDeque;
use std::mem;
use std::sync::Weak;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Watches in one list, which is a unit of the collector's work.
const LIST: usize = 256;

/// What the collector has delivered to a queue, and the program has not taken.
pub(crate) type Inbox<T> = Mutex<VecDeque<T>>;

/// Delivers its number when it is dropped, be that by a collection or with the heap.
pub(crate) struct Phantom(pub(crate) Weak<Inbox<usize>>, pub(crate) usize);

impl Drop for Phantom {
    fn drop(&mut self) {
        if let Some(inbox) = self.0.upgrade() {
            inbox.lock().push_back(self.1);
        }
    }
}

pub(crate) enum Notice {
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

    /// Tells the program.
    ///
    /// # Safety
    /// The object of a final watch has been marked, with all that it leads to.
    pub unsafe fn deliver(mut self) {
        if let Notice::Final(inbox) = self.notice
            && let Some(inbox) = inbox.upgrade()
        {
            // SAFETY: a watch's root has no clone, and the object has been kept.
            unsafe { self.root.set_weak(false) };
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

    pub(crate) fn note_use(&self) {
        if !self.are_needed() {
            self.needed.store(true, Relaxed);
        }
    }

    /// # Safety
    /// An open scope of this heap has just made `root`, so it has no clone, and a running marking
    /// keeps its object anyway.
    pub(crate) unsafe fn start(&self, mut root: RawRoot, notice: Notice) {
        self.note_use();
        // SAFETY: the root has no clone, and from here on only the collector reads it.
        unsafe { root.set_weak(true) };
        let strength = match notice {
            Notice::Final(_) => Strength::Final,
            Notice::Phantom(_) => Strength::Phantom,
        };
        // SAFETY: the watch is of this heap, and of this strength.
        unsafe { self.extend(strength, [Watch { root, notice }]) };
    }

    /// # Safety
    /// The watches are of this heap and this strength, and their objects have not been found dead.
    pub unsafe fn extend(&self, strength: Strength, watches: impl IntoIterator<Item = Watch>) {
        let mut lists = self.lists[strength as usize].lock();
        for watch in watches {
            match lists.last_mut().filter(|list| list.len() < LIST) {
                Some(list) => list.push(watch),
                None => lists.push(vec![watch]),
            }
        }
    }

    /// At the end of marking: sets the final watches aside. Returns whether there are any.
    pub(crate) fn seal(&self) -> bool {
        let mut sealed = self.sealed.lock();
        *sealed = mem::take(&mut self.lists[Strength::Final as usize].lock());
        !sealed.is_empty()
    }

    /// The watches that the marking decides on.
    ///
    /// # Safety
    /// Before the marking's dead are buried, the caller delivers, drops or puts back each of them.
    pub unsafe fn take(&self, strength: Strength) -> Vec<Vec<Watch>> {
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
