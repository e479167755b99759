//! Dead values, moved out of their pages to wait for their destructors.

use super::page::Page;
use crate::base::callback::contain;
use crate::object::{Address, DropFn, HEADER, Object};
use bumpalo::Bump;
use std::alloc;
use std::collections::VecDeque;

/// Values in one grave. A thread takes a grave at a time.
const CAPACITY: usize = 256;

struct Corpse {
    drop: DropFn,
    value: *mut u8,
    metadata: usize,
}

/// Some dead values, whose destructors one thread will run.
#[derive(Default)]
pub(crate) struct Grave {
    storage: Bump,
    corpses: VecDeque<Corpse>,
    /// The bytes that are free once it is empty: its own, and its share of those that were owned.
    pub(crate) bytes: usize,
}

// SAFETY: it owns its values. Those of a shared heap are `Send`, and a local heap's graves are
// emptied only on its thread. Dropping a grave without emptying it drops no value.
unsafe impl Send for Grave {}

impl Grave {
    /// Runs the next destructor. Returns false if none was left.
    ///
    /// # Safety
    /// If the values are of a local heap, this is its thread.
    pub(crate) unsafe fn drop_next(&mut self) -> bool {
        let Some(Corpse { drop, value, metadata }) = self.corpses.pop_front() else { return false };
        // SAFETY: `bury` moved the value into `storage`, and its one corpse has just been taken.
        contain(|| unsafe { drop(value, metadata) });
        true
    }
}

/// The graves that one sweep fills.
#[derive(Default)]
pub struct Graveyard(Vec<Grave>);

impl Graveyard {
    /// Takes the unmarked objects of `page` that need burial, but for those that were evacuated.
    ///
    /// # Safety
    /// Those objects are dead, and no collector thread will look at them again.
    pub unsafe fn bury_unmarked(&mut self, page: &Page) {
        for object in page.unmarked_burials() {
            // SAFETY: the object is dead or evacuated. Its bit was set, so this is its first burial,
            // and clearing the bit makes it the last.
            unsafe {
                page.burials().clear(object);
                self.bury(object);
            }
        }
    }

    /// # Safety
    /// The object is dead or evacuated, and this is the only call for it.
    unsafe fn bury(&mut self, object: Address) {
        // SAFETY: its page has not been reused.
        let header = unsafe { object.header() };
        if header.forwarded().is_some() {
            return;
        }
        // SAFETY: the object is still present, and dead.
        let present = unsafe { Object::at(object) };
        let (info, layout) = (present.info(), present.layout());
        // SAFETY: this is the object's one burial, and its header is not followed again.
        unsafe { super::identities::release(header) };
        let Some(drop) = info.drop else { return };
        let grave = match self.0.last_mut().filter(|grave| grave.corpses.len() < CAPACITY) {
            Some(grave) => grave,
            None => self.0.push_mut(Grave::default()),
        };
        let size = layout.after - HEADER;
        let room =
            alloc::Layout::from_size_align(size, layout.align).expect("the object was allocated");
        let value = grave.storage.alloc_layout(room).as_ptr();
        // SAFETY: the room is new and as big as the value, which is never used in its page again.
        let metadata = unsafe {
            value.copy_from_nonoverlapping(object.value(), size);
            object.read_metadata(info)
        };
        grave.corpses.push_back(Corpse { drop, value, metadata });
        grave.bytes += size + size_of::<Corpse>();
    }

    /// The graves, with `owned` bytes shared out among their values.
    pub(crate) fn close(mut self, owned: usize) -> Vec<Grave> {
        let each = owned / self.0.iter().map(|grave| grave.corpses.len()).sum::<usize>().max(1);
        self.0.iter_mut().for_each(|grave| grave.bytes += each * grave.corpses.len());
        self.0
    }
}
