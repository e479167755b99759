//! Measuring what is alive from inside a scope, where nothing can be collected.
//!
//! A thread whose allocation would pass the limit walks the graph as the program itself could, through
//! the load barrier and under locks, with marks of its own. The result is an estimate, since other
//! threads go on changing the graph. No object's life depends on it.

use super::thread::ThreadBarriers;
use super::walk::{Site, Walker};
use crate::memory::{ObjectSet, ObjectStack, Page};
use crate::object::{Object, OpenSlot};

impl ThreadBarriers {
    /// The bytes of the objects that strong pointers lead to from the roots, and of what they own.
    pub(crate) fn survey(&self) -> usize {
        let (access, mut walker) = (self.access(), Walker::default());
        let (mut found, mut pending, mut bytes) = (ObjectSet::default(), ObjectStack::default(), 0);
        let mut follow = |slot: OpenSlot, pending: &mut ObjectStack| {
            let word = slot.load();
            if !word.is_null() {
                // SAFETY: the word has just been read from a root or a reachable object of this heap.
                // The program never gets the result, so marking need not hear of it.
                let address =
                    self.with_workspace(|work| unsafe { work.heal(word) }.word().address());
                if found.insert(address) {
                    pending.push(address);
                }
            }
        };
        access.roots.for_each_block(|block| {
            block
                .slots()
                .filter(|&(_, weak)| !weak)
                .for_each(|(slot, _)| follow(slot, &mut pending));
        });
        while let Some(address) = pending.pop() {
            // SAFETY: the address is from a good word, whose object is present until the scope ends.
            let object = unsafe { Object::at(address) };
            debug_assert!(access.holds(Page::of(object)));
            let visit = |slot: OpenSlot, site| {
                if !matches!(site, Site::Reference) {
                    follow(slot, &mut pending);
                }
            };
            // SAFETY: the object is of this heap.
            bytes = usize::saturating_add(bytes, unsafe { walker.walk(object, access, visit) });
        }
        bytes
    }
}
