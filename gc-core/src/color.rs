//! The colored word that every managed pointer is.
//!
//! ```text
//!  63                    16 15    8  7  6  5  4  3  2  1  0
//! +------------------------+-------+--+--+--+--+--+--+--+--+
//! | address of the value   | code  |W |Y1|Y0|N |F |R |M1|M0|
//! +------------------------+-------+--+--+--+--+--+--+--+--+
//! ```
//!
//! | Bits | Describe | Meaning |
//! |---|---|---|
//! | Y0, Y1 | the target | It is young. The two alternate with each young cycle. |
//! | M0, M1, R | the target | It is old. Marked0, Marked1 and Remapped say when the address was right. |
//! | F | the target | Finalizable: the word was last traced on behalf of a finalizer. |
//! | W | the slot | Watched: it is in an old object, and is not in the remembered set. |
//! | N | the slot | Nested: it is under a lock, so the lock is remembered in its place. |
//! | code | the heap | See [`HeapCode`]. |
//!
//! A word names its target's generation, so a young cycle leaves pointers to old objects good.
//! A null word has no bits but W and N. W, Y1 and Y0 lead the low byte, so that one comparison finds
//! a young target in a watched slot.

use crate::object::{HEADER, Object};
use crate::sync::Mutex;

pub const MARKED0: u64 = 1 << 0;
pub const MARKED1: u64 = 1 << 1;
pub const REMAPPED: u64 = 1 << 2;
pub const FINALIZABLE: u64 = 1 << 3;
pub const NESTED: u64 = 1 << 4;
pub const YOUNG0: u64 = 1 << 5;
pub const YOUNG1: u64 = 1 << 6;
pub const WATCHED: u64 = 1 << 7;

pub const YOUNG: u64 = YOUNG0 | YOUNG1;
pub const OLD: u64 = MARKED0 | MARKED1 | REMAPPED;
/// The bits that belong to the slot. A `Gc` never has them.
pub const SLOT_STATE: u64 = WATCHED | NESTED;
pub const CODE: u64 = 0xff << CODE_SHIFT;

const CODE_SHIFT: u32 = 8;
const ADDRESS_SHIFT: u32 = 16;
/// How many bits an address in the heap may have.
pub const ADDRESS_BITS: u32 = u64::BITS - ADDRESS_SHIFT;

/// A colored pointer, whose address may be stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub u64);

impl Word {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub fn new(object: Object, color: u64) -> Self {
        Self(((object.address() + HEADER) as u64) << ADDRESS_SHIFT | color)
    }

    /// The word of the same color for an object `bytes` further on.
    #[inline(always)]
    pub(crate) fn plus(self, bytes: usize) -> Self {
        Self(self.0 + ((bytes as u64) << ADDRESS_SHIFT))
    }

    /// Where the target was when the word got its color.
    #[inline(always)]
    pub fn object(self) -> Object {
        Object::at(((self.0 >> ADDRESS_SHIFT) as usize).wrapping_sub(HEADER))
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 >> ADDRESS_SHIFT == 0
    }

    #[inline(always)]
    pub fn has(self, bits: u64) -> bool {
        self.0 & bits != 0
    }

    #[inline(always)]
    pub fn state(self) -> u64 {
        self.0 & SLOT_STATE
    }

    #[inline(always)]
    pub fn with_state(self, state: u64) -> Self {
        Self(self.0 & !SLOT_STATE | state)
    }
}

/// Four of the eight code bits, held by one heap whose words can go stale.
///
/// A pointer can be lent to a thread whose barrier mask belongs to another heap. No code is part
/// of another, so that thread finds every such word bad, and asks the word's own heap.
#[derive(Debug)]
pub struct HeapCode(u8);

/// Codes that only a heap which has had to collect may take, so that idle ones cannot use up all.
const KEPT_FOR_BUSY_HEAPS: usize = 35;

static TAKEN: Mutex<[bool; 256]> = Mutex::new([false; 256]);

impl HeapCode {
    pub fn take(busy: bool) -> Option<Self> {
        let mut taken = TAKEN.lock();
        let mut free = (0..=u8::MAX).filter(|&c| c.count_ones() == 4 && !taken[usize::from(c)]);
        let code = free.nth(if busy { 0 } else { KEPT_FOR_BUSY_HEAPS })?;
        taken[usize::from(code)] = true;
        Some(Self(code))
    }

    pub fn bits(&self) -> u64 {
        u64::from(self.0) << CODE_SHIFT
    }
}

impl Drop for HeapCode {
    fn drop(&mut self) {
        TAKEN.lock()[usize::from(self.0)] = false;
    }
}
