//! Bump allocation for one thread: its TLABs for new objects, or its PLABs for copies.

use super::space::{Area, Space};
use crate::object::{Address, Layout};
use std::ops::Range;
use std::{iter, mem};

/// Free memory inside one page.
pub(crate) type Buffer = Range<usize>;

/// A bigger object that does not fit is put aside, and the buffer is kept for smaller ones.
pub(crate) const MAX_TINY: usize = 512;

/// Places small objects in one area of one space. It gives out addresses, and writes nothing.
pub(crate) struct Allocator {
    current: Buffer,
    /// For objects that are too big to give up `current` for.
    aside: Buffer,
    /// Buffers to use next, last first.
    spare: Vec<Buffer>,
    area: Area,
}

#[inline(always)]
fn bump(buffer: &mut Buffer, layout: Layout) -> Option<Address> {
    let (object, end) = layout.place(buffer.start);
    (end <= buffer.end).then(|| {
        buffer.start = end;
        object
    })
}

impl Allocator {
    pub(crate) fn new(area: Area) -> Self {
        Self { current: 0..0, aside: 0..0, spare: Vec::new(), area }
    }

    /// Room for a small object, unless the area is full.
    ///
    /// # Safety
    /// This allocator is never used with another space.
    #[inline(always)]
    pub(crate) unsafe fn allocate(&mut self, space: &Space, layout: Layout) -> Option<Address> {
        // SAFETY: the space is the one that the buffers came from.
        bump(&mut self.current, layout).or_else(|| unsafe { self.refill(space, layout) })
    }

    /// # Safety
    /// This allocator is never used with another space.
    #[cold]
    unsafe fn refill(&mut self, space: &Space, layout: Layout) -> Option<Address> {
        let size = layout.padded_size();
        if size > MAX_TINY {
            // SAFETY: the space is the one that the buffers came from.
            return unsafe { self.allocate_aside(space, layout) };
        }
        // SAFETY: the space is the one that the buffers came from.
        self.current = unsafe { self.next_buffer(space, size) }?;
        bump(&mut self.current, layout)
    }

    /// A buffer of at least `min` bytes, for a caller that bumps from a place of its own.
    ///
    /// # Safety
    /// This allocator is never used with another space.
    pub(crate) unsafe fn next_buffer(&mut self, space: &Space, min: usize) -> Option<Buffer> {
        let spare = iter::from_fn(|| self.spare.pop()).find(|buffer| buffer.len() >= min);
        spare.or_else(|| space.take_buffer(self.area, min, Some(&mut self.spare)))
    }

    /// Room that is not among the tiny objects.
    ///
    /// # Safety
    /// This allocator is never used with another space.
    pub(crate) unsafe fn allocate_aside(
        &mut self,
        space: &Space,
        layout: Layout,
    ) -> Option<Address> {
        bump(&mut self.aside, layout).or_else(|| {
            let size = layout.padded_size();
            // SAFETY: the rest of the buffer has not been handed out, and is given up here.
            unsafe { space.give_back(self.area, mem::take(&mut self.aside)) };
            let spare = self.spare.pop_if(|buffer| buffer.len() >= size);
            self.aside = spare.or_else(|| space.take_buffer(self.area, size, None))?;
            bump(&mut self.aside, layout)
        })
    }

    /// Gives up every buffer.
    ///
    /// # Safety
    /// This allocator is never used with another space.
    pub(crate) unsafe fn retire(&mut self, space: &Space) {
        for rest in [&mut self.aside, &mut self.current] {
            // SAFETY: the rest of the buffer has not been handed out, and is given up here.
            unsafe { space.give_back(self.area, mem::take(rest)) };
        }
        self.spare.clear();
    }

    /// Allocates next from `buffer`, which the space has already counted as used.
    ///
    /// # Safety
    /// The buffer lies in one page of this allocator's area, and nothing else uses it.
    pub(crate) unsafe fn adopt(&mut self, buffer: Buffer) {
        self.spare.push(buffer);
    }
}
