//! The standard traits that a pointer passes on to its value, as `Rc` does.

use super::{Gc, GcRef};
use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

macro_rules! pass_on {
    ($pointer:ident) => {
        impl<T: ?Sized> AsRef<T> for $pointer<'_, T> {
            #[inline]
            fn as_ref(&self) -> &T {
                self
            }
        }

        impl<T: ?Sized> Borrow<T> for $pointer<'_, T> {
            #[inline]
            fn borrow(&self) -> &T {
                self
            }
        }

        impl<T: PartialEq + ?Sized> PartialEq for $pointer<'_, T> {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                **self == **other
            }
        }

        impl<T: Eq + ?Sized> Eq for $pointer<'_, T> {}

        impl<T: PartialOrd + ?Sized> PartialOrd for $pointer<'_, T> {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                (**self).partial_cmp(other)
            }
        }

        impl<T: Ord + ?Sized> Ord for $pointer<'_, T> {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                (**self).cmp(other)
            }
        }

        impl<T: Hash + ?Sized> Hash for $pointer<'_, T> {
            #[inline]
            fn hash<H: Hasher>(&self, state: &mut H) {
                (**self).hash(state);
            }
        }

        impl<T: fmt::Display + ?Sized> fmt::Display for $pointer<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}

pass_on!(Gc);
pass_on!(GcRef);

/// The address that the value has during this scope.
impl<T: ?Sized> fmt::Pointer for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&Self::word(self).object().address().value(), f)
    }
}

impl<T: std::error::Error + ?Sized> std::error::Error for Gc<'_, T> {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        (**self).source()
    }
}
