//! `Debug` for a `Gc`, which takes linear time on any graph.
//!
//! Each object is printed where it is first met. Later pointers to it print `..`, unless its text is
//! so short that repeating it costs each pointer no more than a constant.

use super::Gc;
use crate::object::Address;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::RefCell;
use std::fmt::{self, Write};
use std::mem::ManuallyDrop;

/// Deeper objects are left out, so that a long list does not overflow the stack.
const MAX_DEPTH: usize = 128;
/// An object is repeated if the bytes of its text and the objects in it come to no more than this.
const MAX_REPEATED: usize = 256;

/// What to do at the next pointer to an object that has been met.
#[derive(Clone, Copy)]
enum Again {
    /// It is being printed, is long, or has left something out itself.
    Omit,
    /// It was printed whole. A formatter does not tell how long that was, so a trial must.
    Measure,
    Repeat,
}

/// The state of a thread's outermost call.
struct Printing {
    met: FxHashMap<Address, Again>,
    depth: usize,
    visits: usize,
    omissions: usize,
}

thread_local! {
    /// It has no destructor, so it still works in those of other thread-locals. The outermost
    /// visit frees what it holds.
    static PRINTING: ManuallyDrop<RefCell<Printing>> = const {
        let printing = Printing { met: FxHashMap::with_hasher(FxBuildHasher), depth: 0, visits: 0, omissions: 0 };
        ManuallyDrop::new(RefCell::new(printing))
    };
}

fn with_printing<R>(use_it: impl FnOnce(&mut Printing) -> R) -> R {
    PRINTING.with(|printing| use_it(&mut printing.borrow_mut()))
}

/// The printing of one object.
struct Visit {
    object: Address,
    /// What is to be done with the object afterwards, if nothing in it is left out.
    outcome: Again,
    /// The thread's counts at the start.
    visits: usize,
    omissions: usize,
}

impl Visit {
    /// Returns `None` if the object is to be left out.
    fn begin(object: Address, value: &dyn fmt::Debug) -> Option<Self> {
        let again = || with_printing(|printing| printing.met.get(&object).copied());
        let has_room = with_printing(|printing| printing.depth < MAX_DEPTH);
        if has_room && matches!(again(), Some(Again::Measure)) {
            Self::enter(object, Again::Omit).measure(value);
        }
        match again() {
            None if has_room => Some(Self::enter(object, Again::Measure)),
            Some(Again::Repeat) if has_room => Some(Self::enter(object, Again::Repeat)),
            _ => {
                with_printing(|printing| printing.omissions += 1);
                None
            }
        }
    }

    fn enter(object: Address, outcome: Again) -> Self {
        with_printing(|printing| {
            printing.met.insert(object, Again::Omit);
            printing.depth += 1;
            printing.visits += 1;
            Self { object, outcome, visits: printing.visits, omissions: printing.omissions }
        })
    }

    /// Prints the value to nowhere, to see whether it is short. This happens once for an object.
    fn measure(mut self, value: &dyn fmt::Debug) {
        let mut length = Length(0);
        let printed = write!(length, "{value:?}").is_ok();
        let visits = with_printing(|printing| printing.visits - self.visits);
        if printed && length.0 + visits <= MAX_REPEATED {
            self.outcome = Again::Repeat;
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        with_printing(|printing| {
            printing.depth -= 1;
            if printing.depth == 0 {
                printing.met = FxHashMap::with_hasher(FxBuildHasher);
                (printing.visits, printing.omissions) = (0, 0);
            } else if printing.omissions == self.omissions {
                printing.met.insert(self.object, self.outcome);
            }
        });
    }
}

/// Counts the bytes that are written to it.
struct Length(usize);

impl Write for Length {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}

/// Prints the value. An object is `..` if it closes a cycle, is more than 128 pointers deep, or has
/// been printed already and is longer than a few lines.
impl<T: fmt::Debug + ?Sized> fmt::Debug for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Self::__print_as(self, &&**self, f)
    }
}

impl<T: ?Sized> Gc<'_, T> {
    /// Prints `value` in place of the object, or `..` where the object would be left out.
    #[doc(hidden)]
    pub fn __print_as(
        this: &Self,
        value: &dyn fmt::Debug,
        f: &mut fmt::Formatter<'_>,
    ) -> fmt::Result {
        match Visit::begin(Self::word(this).object().address(), value) {
            Some(_visit) => value.fmt(f),
            None => f.write_str(".."),
        }
    }
}
