//! The memory of one thread's private objects, in the order of their allocation.

use super::allocator::Buffer;
use crate::object::HEADER;
use std::collections::BTreeMap;

/// Up to this many stretches are searched one by one.
const FEW: usize = 4;

/// A piece of a trail. It lies in one page, unless it is a large object.
#[derive(Clone, Debug)]
pub(crate) struct Stretch {
    pub(crate) range: Buffer,
    /// The position of its first byte. All of a large object has this one.
    pub(crate) position: usize,
    pub(crate) is_large: bool,
}

impl Stretch {
    /// The position of what follows it.
    pub(crate) fn end(&self) -> usize {
        self.position + if self.is_large { HEADER } else { self.range.len() }
    }

    #[inline]
    fn position_of(&self, address: usize) -> Option<usize> {
        let offset = address.wrapping_sub(self.range.start);
        (offset < self.range.len()).then(|| self.position + if self.is_large { 0 } else { offset })
    }
}

/// The stretches that come before the thread's current buffer. A *position* counts bytes along them.
#[derive(Default)]
pub(crate) struct Trail {
    stretches: Vec<Stretch>,
    /// The numbers of the first so many stretches, by their addresses. It grows only when it is searched.
    index: BTreeMap<usize, usize>,
    /// The number of the stretch that the last search found.
    last_found: usize,
}

impl Trail {
    #[inline]
    pub(crate) fn stretches(&self) -> &[Stretch] {
        &self.stretches
    }

    /// Appends a range at `position`, unless it is empty. Returns the position of what follows.
    #[inline]
    pub(crate) fn push(&mut self, range: Buffer, position: usize, is_large: bool) -> usize {
        if range.is_empty() {
            return position;
        }
        let stretch = Stretch { range, position, is_large };
        let end = stretch.end();
        self.stretches.push(stretch);
        end
    }

    #[inline]
    pub(crate) fn position_of(&mut self, address: usize) -> Option<usize> {
        let likely = self.stretches.get(self.last_found).or(self.stretches.first())?;
        likely.position_of(address).or_else(|| self.search(address))
    }

    fn search(&mut self, address: usize) -> Option<usize> {
        let number = if self.stretches.len() <= FEW {
            self.stretches.iter().position(|stretch| stretch.range.contains(&address))?
        } else {
            for (number, stretch) in self.stretches.iter().enumerate().skip(self.index.len()) {
                self.index.insert(stretch.range.start, number);
            }
            *self.index.range(..=address).next_back()?.1
        };
        self.stretches[number].position_of(address).inspect(|_| self.last_found = number)
    }

    /// Removes the stretches that end after `position`.
    #[inline]
    pub(crate) fn cut(&mut self, position: usize) -> impl Iterator<Item = Stretch> {
        let kept = self.stretches.partition_point(|stretch| stretch.end() <= position);
        for stretch in &self.stretches[kept.min(self.index.len())..self.index.len()] {
            self.index.remove(&stretch.range.start);
        }
        self.stretches.drain(kept..)
    }

    pub(crate) fn clear(&mut self) {
        self.stretches.clear();
        self.index.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_follow_allocation_and_not_addresses() {
        let mut trail = Trail::default();
        let end = (0..10).rev().fold(0, |at, n| trail.push(n * 1000..n * 1000 + 80, at, n == 5));
        assert_eq!(end, 9 * 80 + HEADER);
        let found = [9008, 8000, 5064, 4008, 4080, 20_000].map(|it| trail.position_of(it));
        assert_eq!(found, [Some(8), Some(80), Some(320), Some(336), None, None]);
        assert_eq!(trail.cut(500).count(), 3);
        trail.push(50_000..50_080, 488, false);
        let found = [2000, 3000, 50_008].map(|it| trail.position_of(it));
        assert_eq!(found, [None, Some(408), Some(496)]);
    }
}
