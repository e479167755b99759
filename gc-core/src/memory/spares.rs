//! Memory that a thread has taken back from its own dead objects, and allocates from again.

use super::allocator::Buffer;
use super::page::PAGE;
use std::collections::{BTreeMap, BTreeSet};

/// Buffers, each in one page. Neighbors merge, so that objects of any size can follow each other.
#[derive(Default)]
pub(crate) struct Spares {
    /// The end of each, by its start.
    ends: BTreeMap<usize, usize>,
    /// The length and the start of each.
    by_len: BTreeSet<(usize, usize)>,
    bytes: usize,
}

impl Spares {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn insert(&mut self, mut buffer: Buffer) {
        if buffer.is_empty() {
            return;
        }
        let is_inside_page = |boundary: usize| !boundary.is_multiple_of(PAGE);
        if let Some((&start, &end)) = self.ends.range(..buffer.start).next_back()
            && end == buffer.start
            && is_inside_page(end)
        {
            buffer.start = self.remove(start..end).start;
        }
        if let Some(&end) = self.ends.get(&buffer.end).filter(|_| is_inside_page(buffer.end)) {
            buffer.end = self.remove(buffer.end..end).end;
        }
        self.bytes += buffer.len();
        self.ends.insert(buffer.start, buffer.end);
        self.by_len.insert((buffer.len(), buffer.start));
    }

    /// The longest buffer, if that has `min` bytes.
    #[inline]
    pub(crate) fn take(&mut self, min: usize) -> Option<Buffer> {
        let &(len, start) = self.by_len.last().filter(|&&(len, _)| len >= min)?;
        Some(self.remove(start..start + len))
    }

    fn remove(&mut self, buffer: Buffer) -> Buffer {
        self.bytes -= buffer.len();
        self.ends.remove(&buffer.start);
        self.by_len.remove(&(buffer.len(), buffer.start));
        buffer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbors_merge_within_a_page() {
        let mut spares = Spares::default();
        [PAGE..PAGE + 64, PAGE + 128..2 * PAGE, 8..PAGE, PAGE + 64..PAGE + 128]
            .into_iter()
            .for_each(|buffer| spares.insert(buffer));
        assert_eq!(spares.take(PAGE), Some(PAGE..2 * PAGE));
        assert_eq!((spares.take(PAGE), spares.bytes()), (None, PAGE - 8));
        assert_eq!(spares.take(8), Some(8..PAGE));
    }
}
