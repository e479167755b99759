//! `Debug` for a `Gc`, which ends on any graph.

use super::Gc;
use crate::object::Object;
use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;

/// Deeper objects are left out, so that a long list does not overflow the stack.
const MAX_DEPTH: usize = 128;

#[derive(Default)]
struct Printing {
    /// Objects being printed, and those whose printing left something out. Printing the latter
    /// again could take exponential time.
    shown: HashSet<Object>,
    depth: usize,
    omissions: usize,
}

thread_local! {
    static PRINTING: RefCell<Printing> = RefCell::default();
}

/// The printing of one object.
struct Visit {
    object: Object,
    omissions: usize,
}

impl Visit {
    fn begin(object: Object) -> Option<Self> {
        let begin = |printing: &RefCell<Printing>| {
            let printing = &mut *printing.borrow_mut();
            if printing.depth == MAX_DEPTH || !printing.shown.insert(object) {
                printing.omissions += 1;
                return None;
            }
            printing.depth += 1;
            Some(Self { object, omissions: printing.omissions })
        };
        PRINTING.try_with(begin).ok().flatten()
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        PRINTING.with_borrow_mut(|printing| {
            printing.depth -= 1;
            if printing.depth == 0 {
                *printing = Printing::default();
            } else if printing.omissions == self.omissions {
                printing.shown.remove(&self.object);
            }
        });
    }
}

/// Prints the value. An object that closes a cycle, or is more than 128 pointers deep, is `..`.
impl<T: fmt::Debug + ?Sized> fmt::Debug for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Visit::begin(Self::word(self).object()) {
            Some(_visit) => (**self).fmt(f),
            None => f.write_str(".."),
        }
    }
}
