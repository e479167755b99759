//! Loom's atomics, with two gaps closed that would raise false alarms.
//!
//! Loom takes `SeqCst` accesses for `AcqRel` ones, so such a write is followed by a fence. It does
//! not order a store after a compare-and-swap that the storing thread has not seen, so a store is a
//! swap.

use loom::sync::atomic::{self, Ordering};
use std::ops::Deref;
use std::sync::OnceLock;

pub use atomic::{AtomicPtr, fence};

fn fenced<T>(result: T, order: Ordering) -> T {
    if order == Ordering::SeqCst {
        fence(order);
    }
    result
}

macro_rules! writes {
    ($value:ty: store) => {
        pub fn store(&self, value: $value, order: Ordering) {
            fenced((**self).swap(value, order), order);
        }
    };
    ($value:ty: $method:ident) => {
        pub fn $method(&self, value: $value, order: Ordering) -> $value {
            fenced((**self).$method(value, order), order)
        }
    };
}

macro_rules! eager {
    ($name:ident, $value:ty: $($method:ident),*) => {
        /// One word, as a header must be. Loom reports an access that its making does not precede.
        #[derive(Default)]
        pub struct $name(atomic::$name);

        impl $name {
            pub fn new(value: $value) -> Self {
                Self(atomic::$name::new(value))
            }

            $(writes!($value: $method);)*
        }

        impl From<$value> for $name {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        impl Deref for $name {
            type Target = atomic::$name;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}

eager!(AtomicBool, bool: store, swap);
eager!(AtomicU8, u8: store, fetch_and, fetch_or);
eager!(AtomicUsize, usize: store);

/// Links and locks are made by `const fn`s, so loom learns of this one at its first use.
#[derive(Default)]
pub struct AtomicU64 {
    first: u64,
    model: OnceLock<atomic::AtomicU64>,
}

impl AtomicU64 {
    pub const fn new(first: u64) -> Self {
        Self { first, model: OnceLock::new() }
    }

    pub fn into_inner(self) -> u64 {
        self.model.into_inner().map_or(self.first, atomic::AtomicU64::into_inner)
    }

    writes!(u64: store);
}

impl From<u64> for AtomicU64 {
    fn from(first: u64) -> Self {
        Self::new(first)
    }
}

impl Deref for AtomicU64 {
    type Target = atomic::AtomicU64;

    fn deref(&self) -> &Self::Target {
        self.model.get_or_init(|| atomic::AtomicU64::new(self.first))
    }
}

// As std's is, which `Gc` and `Link` inherit.
impl std::panic::RefUnwindSafe for AtomicU64 {}
