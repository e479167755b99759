//! One bit for each place in a page where a header can be.

use super::page::PAGE;
use crate::object::{HEADER, Object, prefetch};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::{iter, ptr};

pub(crate) const WORDS: usize = PAGE / HEADER / 64;

/// All zero is its empty state, so it can live in fresh mapped memory.
#[repr(transparent)]
pub struct Bitmap([AtomicU64; WORDS]);

/// The word of a bitmap that holds the bit for `address`, and the bit's number in it.
#[inline(always)]
pub(crate) fn position(address: usize) -> (usize, u32) {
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
    fn locate(&self, object: Object) -> (&AtomicU64, u64) {
        let (word, bit) = position(object.address());
        (&self.0[word], 1 << bit)
    }

    /// Sequentially consistent, like `set`: an ephemeron's key and its marker must see each other.
    #[inline(always)]
    pub fn get(&self, object: Object) -> bool {
        let (word, bit) = self.locate(object);
        word.load(SeqCst) & bit != 0
    }

    /// Returns whether this call set the bit. `alone` promises that no other thread writes bits.
    #[inline(always)]
    pub fn set(&self, object: Object, alone: bool) -> bool {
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

    #[inline]
    pub fn clear(&self, object: Object) {
        let (word, bit) = self.locate(object);
        word.fetch_and(!bit, Relaxed);
    }

    /// Takes the page fault of an empty bitmap now. If a read came first, the system would map its
    /// shared page of zeros, and interrupt every other core to replace that at the first write.
    pub(super) fn touch(&self) {
        self.0[0].store(0, Relaxed);
    }

    /// Writes only where bits are set, so that untouched memory stays untouched.
    pub fn clear_all(&self) {
        self.0
            .iter()
            .filter(|word| word.load(Relaxed) != 0)
            .for_each(|word| word.store(0, Relaxed));
    }

    #[inline]
    pub(crate) fn words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().map(|word| word.load(Relaxed))
    }

    #[inline(always)]
    pub fn prefetch(&self, object: Object) {
        prefetch(ptr::from_ref(self.locate(object).0).addr());
    }
}
