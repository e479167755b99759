//! One entry of a mark stack, a remembered set or any other list of tracing work.

use super::address::Address;
use super::slot::{MUTABLE, Slot};

/// What a [`WorkItem`] asks for.
#[derive(Clone, Copy)]
pub enum Visit {
    Slot(Slot),
    /// A slot in an object that stays young, which therefore needs no remembering.
    YoungSlot(Slot),
    /// All the slots of an object.
    Object(Address),
    /// The same, where the thread that queued the object has set its mark already.
    MarkedObject(Address),
}

/// A [`Visit`] in one word: an aligned address, with the variant in its spare bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkItem(usize);

const VARIANT: usize = 6;
const SLOT: usize = 0;
const OBJECT: usize = 2;
const YOUNG_SLOT: usize = 4;
const MARKED_OBJECT: usize = 6;

impl WorkItem {
    #[inline(always)]
    pub fn slot(slot: Slot) -> Self {
        Self(slot.0 | SLOT)
    }

    #[inline(always)]
    pub fn object(object: Address) -> Self {
        Self(object.get() | OBJECT)
    }

    pub(crate) fn marked_object(object: Address) -> Self {
        Self(object.get() | MARKED_OBJECT)
    }

    /// Makes a [`Visit::Slot`] a [`Visit::YoungSlot`].
    #[inline(always)]
    pub fn in_young_object(self) -> Self {
        debug_assert_eq!(self.0 & VARIANT, SLOT);
        Self(self.0 | YOUNG_SLOT)
    }

    #[inline(always)]
    pub fn visit(self) -> Visit {
        let object = Address::new(self.address());
        // Two tests of one bit each, since a jump table would cost the tracing loops more.
        match (self.0 & OBJECT != 0, self.0 & YOUNG_SLOT != 0) {
            (false, false) => Visit::Slot(self.as_slot()),
            (false, true) => Visit::YoungSlot(self.as_slot()),
            (true, false) => Visit::Object(object),
            (true, true) => Visit::MarkedObject(object),
        }
    }

    /// The slot, where the item is known to be one: tracing a value lists nothing else.
    #[inline(always)]
    pub fn as_slot(self) -> Slot {
        debug_assert_eq!(self.0 & OBJECT, 0);
        Slot(self.0 & !VARIANT)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 & !(VARIANT | MUTABLE)
    }

    /// The same item, after the object that it is in has moved.
    pub fn moved_to(self, address: usize) -> Self {
        Self(address | self.0 & (VARIANT | MUTABLE))
    }
}
