//! The iterator over a vector.

use super::GcVec;
use crate::inner::{Scope, Trace};

/// The indices `front..back` that the vector has at each moment.
#[derive(Clone)]
pub(super) struct Iter<'a, 'gc, T> {
    vec: &'a GcVec<'gc, T>,
    scope: Scope<'gc>,
    front: usize,
    /// It is `usize::MAX` until the first step from the back.
    back: usize,
}

impl<'a, 'gc, T: Trace<'gc>> Iter<'a, 'gc, T> {
    pub(super) fn new(vec: &'a GcVec<'gc, T>, scope: Scope<'gc>) -> Self {
        Self { vec, scope, front: 0, back: usize::MAX }
    }

    #[inline]
    fn end(&self) -> usize {
        self.back.min(self.vec.len()).max(self.front)
    }
}

impl<'gc, T: Trace<'gc> + Clone> Iterator for Iter<'_, 'gc, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        if self.front >= self.back {
            return None;
        }
        let element = self.vec.get(self.scope, self.front);
        self.front += usize::from(element.is_some());
        element
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.end() - self.front;
        (len, Some(len))
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.front += skipped.min(self.len());
        self.next()
    }
}

impl<'gc, T: Trace<'gc> + Clone> DoubleEndedIterator for Iter<'_, 'gc, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        // It tries again if another thread has just removed the last element.
        loop {
            self.back = self.end();
            if self.back == self.front {
                return None;
            }
            self.back -= 1;
            let element = self.vec.get(self.scope, self.back);
            if element.is_some() {
                return element;
            }
        }
    }

    #[inline]
    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        self.back = self.end().saturating_sub(skipped);
        self.next_back()
    }
}

impl<'gc, T: Trace<'gc> + Clone> ExactSizeIterator for Iter<'_, 'gc, T> {}
