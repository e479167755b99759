//! The colored word that every managed pointer is.

use super::address::{Address, HEADER};
use super::color::{ADDRESS_SHIFT, Colors, SlotState};
use super::present::Object;
use std::marker::PhantomData;

/// A colored pointer as a slot holds it. It may be null, and its address may be stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Word(pub(crate) u64);

impl Word {
    pub const NULL: Self = Self(0);

    #[inline(always)]
    pub(crate) fn new(address: Address, colors: Colors) -> Self {
        Self(((address.get() + HEADER) as u64) << ADDRESS_SHIFT | colors.0)
    }

    /// The word of the same color for an object `bytes` further on.
    #[inline(always)]
    pub(crate) fn plus(self, bytes: usize) -> Self {
        Self(self.0 + ((bytes as u64) << ADDRESS_SHIFT))
    }

    /// The word of the same color and state for another place.
    #[inline(always)]
    pub fn moved_to(self, address: Address) -> Self {
        Self::new(address, Colors(self.0 % (1 << ADDRESS_SHIFT)))
    }

    /// Where the target was when the word got its color.
    #[inline(always)]
    pub fn address(self) -> Address {
        Address::new(Address::from_bits(self.0 >> ADDRESS_SHIFT).get().wrapping_sub(HEADER))
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 >> ADDRESS_SHIFT == 0
    }

    #[inline(always)]
    pub fn has(self, colors: Colors) -> bool {
        self.0 & colors.0 != 0
    }

    #[inline(always)]
    pub fn is_young(self) -> bool {
        self.has(Colors::ANY_YOUNG)
    }

    /// Whether it has a target, and that is old.
    #[inline(always)]
    pub fn is_old(self) -> bool {
        !self.is_null() && !self.is_young()
    }

    /// Whether it names one generation and one time, as every word but null must.
    pub fn has_one_color(self) -> bool {
        (self.0 & (Colors::ANY_YOUNG | Colors::ANY_OLD).0).is_power_of_two()
    }

    #[inline(always)]
    pub fn with(self, colors: Colors) -> Self {
        Self(self.0 | colors.0)
    }

    #[inline(always)]
    pub(crate) fn without(self, colors: Colors) -> Self {
        Self(self.0 & !colors.0)
    }

    #[inline(always)]
    pub fn state(self) -> SlotState {
        SlotState(self.0 & SlotState::MASK)
    }

    #[inline(always)]
    pub fn with_state(self, state: SlotState) -> Self {
        Self(self.0 & !SlotState::MASK | state.0)
    }

    /// [`with_state`](Self::with_state), one instruction shorter, for a word that has no state.
    #[inline(always)]
    pub(crate) fn adding_state(self, state: SlotState) -> Self {
        Self(self.0 | state.0)
    }

    /// # Safety
    /// The word has a good color and no slot state, and its target is present for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn assume_good<'a>(self) -> GoodWord<'a> {
        GoodWord(self, PhantomData)
    }
}

/// A word that needs no healing during `'a`. It is never null.
#[derive(Clone, Copy, Debug)]
pub struct GoodWord<'a>(Word, PhantomData<Object<'a>>);

impl<'a> GoodWord<'a> {
    #[inline(always)]
    pub fn word(self) -> Word {
        self.0
    }

    #[inline(always)]
    pub fn object(self) -> Object<'a> {
        // SAFETY: whoever made this with `assume_good` vouched for the target during `'a`.
        unsafe { Object::at(self.0.address()) }
    }
}
