//! The bits that a managed pointer carries beside its address.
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
//! | code | the heap | Tells the words of heaps apart, for a thread that has been lent one. |
//!
//! It has 64 bits on every target. A word names its target's generation, so a young cycle leaves pointers to old objects good.
//! A null word has no bits but W and N. W, Y1 and Y0 lead the low byte, so that one comparison finds
//! a young target in a watched slot.

use std::ops::BitOr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(super) const ADDRESS_SHIFT: u32 = 16;
const CODE_SHIFT: u32 = 8;

/// A set of the bits that describe a word's target and its heap: one color, or a mask of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Colors(pub(super) u64);

impl Colors {
    pub const NONE: Self = Self(0);
    pub(crate) const MARKED0: Self = Self(1 << 0);
    pub(crate) const MARKED1: Self = Self(1 << 1);
    pub(crate) const REMAPPED: Self = Self(1 << 2);
    pub(crate) const FINALIZABLE: Self = Self(1 << 3);
    pub(crate) const YOUNG0: Self = Self(1 << 5);
    pub(crate) const YOUNG1: Self = Self(1 << 6);

    pub(crate) const ANY_YOUNG: Self = Self(Self::YOUNG0.0 | Self::YOUNG1.0);
    pub(crate) const ANY_OLD: Self = Self(Self::MARKED0.0 | Self::MARKED1.0 | Self::REMAPPED.0);
    pub(crate) const ANY_CODE: Self = Self::code(u8::MAX);

    pub(crate) const fn code(code: u8) -> Self {
        Self((code as u64) << CODE_SHIFT)
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Colors {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Colors that can be emptied beside the program. Graces order that with all that depends on it.
#[derive(Default)]
pub(crate) struct SharedColors(AtomicU64);

impl SharedColors {
    #[inline(always)]
    pub(crate) fn get(&self) -> Colors {
        Colors(self.0.load(Relaxed))
    }

    pub(crate) fn set(&self, colors: Colors) {
        self.0.store(colors.0, Relaxed);
    }
}

/// The bits that belong to a mutable slot, and stay when its word is replaced. A `Gc` has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotState(pub(super) u64);

impl SlotState {
    /// The slot is in a young object or outside the heap, or is in the remembered set already.
    pub const UNWATCHED: Self = Self(0);
    /// The next store of a young pointer must add the slot to the remembered set.
    pub const WATCHED: Self = Self(1 << 7);
    /// It must add the outermost lock around the slot instead.
    pub const WATCHED_UNDER_LOCK: Self = Self(Self::WATCHED.0 | 1 << 4);

    pub(super) const MASK: u64 = Self::WATCHED_UNDER_LOCK.0;
    /// The lowest low byte of a word that has a young target and is in a watched slot.
    pub(crate) const WATCHED_AND_YOUNG: u8 = (Self::WATCHED.0 | Colors::YOUNG0.0) as u8;
}
