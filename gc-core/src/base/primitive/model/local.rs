//! Thread-locals of loom's threads, with std's methods for cells.

use loom::thread::{AccessError, LocalKey};
use std::cell::Cell;

pub(crate) struct Local<T: 'static>(pub(crate) &'static LocalKey<T>);

impl<T> Local<T> {
    pub(crate) fn try_with<R>(&self, use_it: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        self.0.try_with(use_it)
    }
}

/// std's cells outlast the destructors of other locals. These read as new by then.
impl<T: Copy> Local<Cell<T>> {
    pub(crate) fn get(&self) -> T {
        self.try_with(Cell::get).unwrap_or_else(|_| (self.0.init)().get())
    }

    pub(crate) fn set(&self, value: T) {
        _ = self.try_with(|cell| cell.set(value));
    }

    pub(crate) fn replace(&self, value: T) -> T {
        self.0.with(|cell| cell.replace(value))
    }
}

macro_rules! model_local {
    ($($(#[$doc:meta])* $vis:vis static $name:ident: $type:ty = $first:expr;)*) => {$(
        $(#[$doc])*
        $vis static $name: $crate::base::primitive::model::Local<$type> = {
            loom::thread_local!(static KEY: $type = $first);
            $crate::base::primitive::model::Local(&KEY)
        };
    )*};
}

pub(crate) use model_local;
