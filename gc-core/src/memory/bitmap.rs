//! One bit for each place in a page where a header can be.

use super::page::PAGE;
use crate::base::prefetch;
use crate::object::{Address, HEADER};
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::{iter, ptr};

pub(super) const WORDS: usize = PAGE / HEADER / 64;
/// The bytes that one word stands for.
pub(super) const SPAN: usize = 64 * HEADER;

/// All zero is its empty state, so it can live in fresh mapped memory.
#[repr(transparent)]
pub struct Bitmap([AtomicU64; WORDS]);

/// The word of a bitmap that holds the bit for `address`, and the bit's number in it.
#[inline(always)]
pub(super) fn position(address: usize) -> (usize, u32) {
    let bit = address % PAGE / HEADER;
    (bit / 64, (bit % 64) as u32)
}

/// The offsets in a page that the set bits of `words` stand for, in rising order.
#[inline]
pub(crate) fn offsets(words: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    words.enumerate().flat_map(|(index, mut word)| {
        iter::from_fn(move || {
            let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
            word &= word - 1;
            Some((index * 64 + bit) * HEADER)
        })
    })
}

impl Bitmap {
    #[inline(always)]
    fn locate(&self, object: Address) -> (&AtomicU64, u64) {
        let (word, bit) = position(object.get());
        (&self.0[word], 1 << bit)
    }

    /// Sequentially consistent, like `set`: an ephemeron's key and its marker must see each other.
    #[inline(always)]
    pub fn get(&self, object: Address) -> bool {
        let (word, bit) = self.locate(object);
        word.load(SeqCst) & bit != 0
    }

    /// Returns whether this call set the bit.
    ///
    /// # Safety
    /// An object of the bitmap's page lies at the address, and whoever sets a mark sees to it that
    /// the object is traced. If `alone`, no other thread writes bits.
    #[inline(always)]
    pub unsafe fn set(&self, object: Address, alone: bool) -> bool {
        let (word, bit) = self.locate(object);
        let before = word.load(Relaxed);
        if before & bit != 0 {
            return false;
        }
        if alone {
            word.store(before | bit, Relaxed);
            return true;
        }
        word.fetch_or(bit, SeqCst) & bit == 0
    }

    /// Sets the bit of every place in `range`, which is not empty and lies in the bitmap's page.
    ///
    /// # Safety
    /// The bits are cleared before anything takes them for the places of objects.
    pub(super) unsafe fn fill(&self, range: &Range<usize>) {
        let ((first, from), (last, to)) = (position(range.start), position(range.end - HEADER));
        for index in first..=last {
            let low = if index == first { u64::MAX << from } else { u64::MAX };
            let high = if index == last { u64::MAX >> (63 - to) } else { u64::MAX };
            self.0[index].fetch_or(low & high, Relaxed);
        }
    }

    /// # Safety
    /// What the bit says has ceased to be true of the object.
    #[inline]
    pub(super) unsafe fn clear(&self, object: Address) {
        let (word, bit) = self.locate(object);
        word.fetch_and(!bit, Relaxed);
    }

    /// Clears the bits that `others` lacks.
    ///
    /// # Safety
    /// What those bits say has ceased to be true.
    pub(super) unsafe fn retain(&self, others: &Self) {
        for (word, kept) in self.0.iter().zip(others.words()) {
            if word.load(Relaxed) & !kept != 0 {
                word.fetch_and(kept, Relaxed);
            }
        }
    }

    /// Whether the bits for two places are in one word of one bitmap.
    #[inline]
    pub(crate) fn share_word(one: Address, other: Address) -> bool {
        one.get() / SPAN == other.get() / SPAN
    }

    /// Sets the bits of `places`, which share a word with that of `near`. Returns those that were not set.
    ///
    /// # Safety
    /// As for [`set`](Self::set), of each.
    #[inline]
    pub(crate) unsafe fn set_all(
        &self,
        near: Address,
        places: impl Iterator<Item = Address>,
    ) -> impl Iterator<Item = Address> + 'static {
        let bits = places.fold(0, |bits, place| bits | 1 << position(place.get()).1);
        // SAFETY: the bits are those of the places.
        let (new, start) = (bits & !unsafe { self.set_word(near, bits) }, near.get() / SPAN * SPAN);
        offsets(iter::once(new)).map(move |offset| Address::new(start + offset))
    }

    /// Sets `bits` in the word that has the bit for `place`, and returns what that was.
    ///
    /// # Safety
    /// What they say is true of objects of the bitmap's page.
    #[inline]
    pub(super) unsafe fn set_word(&self, place: Address, bits: u64) -> u64 {
        self.locate(place).0.fetch_or(bits, SeqCst)
    }

    /// Takes the page fault of an empty bitmap now. If a read came first, the system would map its
    /// shared page of zeros, and interrupt every other core to replace that at the first write.
    pub(super) fn touch(&self) {
        self.0[0].fetch_or(std::hint::black_box(0), Relaxed);
    }

    /// Writes only where bits are set, so that untouched memory stays untouched.
    ///
    /// # Safety
    /// The caller's collection has taken the page, and nothing goes by these bits any more.
    pub unsafe fn clear_all(&self) {
        // A weak load that finds a mark gone must see that the marking is over.
        fence(Release);
        self.0
            .iter()
            .filter(|word| word.load(Relaxed) != 0)
            .for_each(|word| word.store(0, Relaxed));
    }

    /// The offset in the page that the highest set bit stands for.
    pub(super) fn last(&self) -> Option<usize> {
        let mut words = self.0.iter().map(|word| word.load(Relaxed)).enumerate().rev();
        words.find_map(|(index, word)| Some((index * 64 + word.checked_ilog2()? as usize) * HEADER))
    }

    /// The places in `range` whose bits are set. It is not empty, and is cut off at the end of its first page.
    pub(super) fn set_in(&self, range: Range<usize>) -> impl Iterator<Item = Address> {
        let page = range.start / PAGE * PAGE;
        let [first, last] =
            [range.start, range.end.min(page + PAGE) - HEADER].map(|it| position(it).0);
        let start = page + first * 64 * HEADER;
        offsets(self.0[first..=last].iter().map(|word| word.load(Relaxed)))
            .map(move |offset| Address::new(start + offset))
            .filter(move |place| range.contains(&place.get()))
    }

    #[inline]
    pub(super) fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|word| word.load(Relaxed))
    }

    #[inline(always)]
    pub fn prefetch(&self, object: Address) {
        prefetch(ptr::from_ref(self.locate(object).0).addr());
    }
}
