//! Bump allocation for one thread.

use super::space::{Area, Space};
use crate::object::{Layout, Object};
use std::mem;
use std::ops::Range;

/// Free memory inside one page.
pub type Buffer = Range<usize>;

/// A bigger object that does not fit is put aside, and the buffer is kept for smaller ones.
const MAX_TINY: usize = 512;

/// Places small objects in one area.
pub struct Allocator {
    pub(crate) current: Buffer,
    /// For objects that are too big to give up `current` for.
    aside: Buffer,
    /// Buffers to use next, last first.
    pub(crate) spare: Vec<Buffer>,
    area: Area,
}

#[inline(always)]
fn bump(buffer: &mut Buffer, layout: Layout) -> Option<Object> {
    let (object, end) = layout.place(buffer.start);
    (end <= buffer.end).then(|| {
        buffer.start = end;
        object
    })
}

impl Allocator {
    pub fn new(area: Area) -> Self {
        Self { current: 0..0, aside: 0..0, spare: Vec::new(), area }
    }

    /// Room for a small object, unless the area is full.
    #[inline(always)]
    pub fn allocate(&mut self, space: &Space, layout: Layout) -> Option<Object> {
        bump(&mut self.current, layout).or_else(|| self.refill(space, layout))
    }

    #[cold]
    fn refill(&mut self, space: &Space, layout: Layout) -> Option<Object> {
        let size = layout.padded_size();
        if size > MAX_TINY {
            return bump(&mut self.aside, layout).or_else(|| {
                space.give_back(self.area, mem::take(&mut self.aside));
                let spare = self.spare.pop_if(|buffer| buffer.len() >= size);
                self.aside = spare.or_else(|| space.take_buffer(self.area, size, None))?;
                bump(&mut self.aside, layout)
            });
        }
        loop {
            self.current = match self.spare.pop() {
                Some(buffer) => buffer,
                None => space.take_buffer(self.area, size, Some(&mut self.spare))?,
            };
            if let Some(object) = bump(&mut self.current, layout) {
                return Some(object);
            }
        }
    }

    /// Gives up every buffer.
    pub fn retire(&mut self, space: &Space) {
        space.give_back(self.area, mem::take(&mut self.aside));
        space.give_back(self.area, mem::take(&mut self.current));
        self.spare.clear();
    }

    /// Allocates next from `buffer`, which the space has already counted as used.
    pub fn adopt(&mut self, buffer: Buffer) {
        self.spare.push(buffer);
    }
}
