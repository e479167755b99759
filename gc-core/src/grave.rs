//! Dead values, moved out of their pages to wait for their destructors.

use crate::callback::contain;
use crate::memory::Page;
use crate::object::{HEADER, Object};
use crate::type_info::DropFn;
use bumpalo::Bump;
use std::alloc::Layout;
use std::collections::VecDeque;

/// Values in one grave. A thread takes a grave at a time.
const CAPACITY: usize = 256;

struct Corpse {
    drop: DropFn,
    value: *mut u8,
    metadata: usize,
}

/// Work to be done on the program's behalf, outside the collector.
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
    pub(crate) fn drop_next(&mut self) -> bool {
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
            page.burials().clear(object);
            // SAFETY: the caller's promise. The bit was set, so this is the first burial.
            unsafe { self.bury(object) };
        }
    }

    /// # Safety
    /// The object is dead or evacuated, and this is the only call for it.
    unsafe fn bury(&mut self, object: Object) {
        // SAFETY: its page has not been reused.
        let header = unsafe { object.header() };
        if header.forwarded().is_some() {
            return;
        }
        // SAFETY: the object is still present, and dead.
        let (info, layout) = unsafe { (header.info(), object.layout()) };
        // SAFETY: as above.
        unsafe { header.free_identity() };
        let Some(drop) = info.drop else { return };
        let grave = match self.0.last_mut().filter(|grave| grave.corpses.len() < CAPACITY) {
            Some(grave) => grave,
            None => self.0.push_mut(Grave::default()),
        };
        let size = layout.after - HEADER;
        let room = Layout::from_size_align(size, layout.align).expect("the object was allocated");
        let value = grave.storage.alloc_layout(room).as_ptr();
        // SAFETY: the room is new and as big as the value, which is never used in its page again.
        let metadata = unsafe {
            value.copy_from_nonoverlapping(object.value(), size);
            object.metadata(info)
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
