//! Objects whose death the program wants to hear of.

use crate::pointers::RawRoot;
use crate::sync::Mutex;
use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// When a watch ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// When the program cannot reach the object. The object is given back.
    Final,
    /// When no finalizer can reach it either. The object is gone.
    Phantom,
}

pub struct Watch {
    /// A weak root.
    pub root: RawRoot,
    /// Runs once, as a destructor does. It gets a strong root if the watch is final.
    pub notice: Box<dyn FnOnce(Option<RawRoot>) + Send>,
}

#[derive(Default)]
pub struct Watches {
    lists: [Mutex<Vec<Vec<Watch>>>; 2],
    /// The heap has had a watch or a reference.
    needed: AtomicBool,
}

/// Watches in one list, which is a unit of the collector's work.
const LIST: usize = 256;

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

    /// The caller is in a scope, a shift or a flip, so the root's word is valid in this phase.
    pub fn add(&self, strength: Strength, mut watch: Watch) {
        self.note_use();
        watch.root.set_weak(true);
        let mut lists = self.lists[strength as usize].lock();
        match lists.last_mut().filter(|list| list.len() < LIST) {
            Some(list) => list.push(watch),
            None => lists.push(vec![watch]),
        }
    }

    pub fn take(&self, strength: Strength) -> Vec<Vec<Watch>> {
        mem::take(&mut self.lists[strength as usize].lock())
    }

    pub(crate) fn take_all(&self) -> impl Sized + use<> {
        [Strength::Final, Strength::Phantom].map(|strength| self.take(strength))
    }
}
