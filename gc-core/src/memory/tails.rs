//! Giving back the unused ends of pages.
//!
//! An object of 129 KiB leaves half of its page empty, and three of 65 KiB a quarter. When the heap is
//! short of room, a page that is kept *sheds* such a tail: the system gets it back, and it counts no
//! longer. So the limit can be filled with objects of any size.

use super::page::Page;
use crate::base::os;
use crate::object::{Address, Object};
use std::ops::Range;

/// A shorter tail is not worth a system call.
const LEAST: usize = 12 << 10;

impl Page {
    /// Where its last marked object ends.
    ///
    /// # Safety
    /// Its marked objects are present.
    pub(super) unsafe fn end_of_marked(&self) -> usize {
        // With no mark to go by, nothing is known to be unused.
        self.marks().last().map_or(self.span().end, |offset| {
            let last = Address::new(self.start() + offset);
            // SAFETY: the object is marked.
            last.get() + unsafe { Object::at(self.in_fixed_view(last)) }.layout().after()
        })
    }

    /// What it could shed, beyond what it has, if its contents end at `end`.
    pub(super) fn tail_after(&self, end: usize) -> Option<Range<usize>> {
        let tail = end.next_multiple_of(os::page_size())..self.start() + self.size();
        (tail.len() >= LEAST).then_some(tail)
    }
}
