//! The bits by which a word tells which heap it belongs to.

use crate::base::Mutex;
use crate::object::Colors;

/// Four of the eight code bits, held by one heap whose words can go stale.
///
/// A pointer can be lent to a thread whose barrier mask belongs to another heap. No code is part
/// of another, so that thread finds every such word bad, and asks the word's own heap.
#[derive(Debug)]
pub(crate) struct HeapCode(u8);

/// Codes that only a heap which has had to collect may take, so that idle ones cannot use up all.
const KEPT_FOR_BUSY_HEAPS: usize = 35;

static TAKEN: Mutex<[bool; 256]> = Mutex::new([false; 256]);

impl HeapCode {
    pub(crate) fn take(busy: bool) -> Option<Self> {
        let mut taken = TAKEN.lock();
        let mut free = (0..=u8::MAX).filter(|&c| c.count_ones() == 4 && !taken[usize::from(c)]);
        let code = free.nth(if busy { 0 } else { KEPT_FOR_BUSY_HEAPS })?;
        taken[usize::from(code)] = true;
        Some(Self(code))
    }

    pub(crate) fn colors(&self) -> Colors {
        Colors::code(self.0)
    }
}

impl Drop for HeapCode {
    fn drop(&mut self) {
        TAKEN.lock()[usize::from(self.0)] = false;
    }
}
