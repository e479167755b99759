//! What a value lacks until every object exists.

use super::builder::Builder;
use super::error::GraphError;

/// The value that a patch completes. Only under a lock can it be replaced.
pub(super) enum Target<'a, T: ?Sized> {
    Fixed(&'a T),
    Locked(&'a mut T),
}

impl<'a, T: ?Sized> Target<'a, T> {
    pub(super) fn get(self) -> &'a T {
        match self {
            Self::Fixed(value) => value,
            Self::Locked(value) => value,
        }
    }
}

type Work<'gc, M, T> = dyn FnOnce(Target<'_, T>, &Builder<'gc, M>) -> Result<(), GraphError> + 'gc;

/// Fills the cells of a `T`, and replaces its blanks.
pub struct Patch<'gc, M, T: ?Sized>(Option<Box<Work<'gc, M, T>>>);

impl<'gc, M: 'static, T: ?Sized + 'gc> Patch<'gc, M, T> {
    pub const NONE: Self = Self(None);

    pub(super) fn new(
        work: impl FnOnce(Target<'_, T>, &Builder<'gc, M>) -> Result<(), GraphError> + 'gc,
    ) -> Self {
        Self(Some(Box::new(work)))
    }

    /// [`new`](Self::new), if there is anything to do.
    pub(super) fn unless(
        is_done: bool,
        work: impl FnOnce(Target<'_, T>, &Builder<'gc, M>) -> Result<(), GraphError> + 'gc,
    ) -> Self {
        if is_done { Self::NONE } else { Self::new(work) }
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_none()
    }

    pub(super) fn apply(
        self,
        target: Target<'_, T>,
        builder: &Builder<'gc, M>,
    ) -> Result<(), GraphError> {
        self.0.map_or(Ok(()), |work| work(target, builder))
    }

    /// The same patch, for a value of which the `T` is the part that both functions give.
    pub fn within<U: ?Sized + 'gc>(
        self,
        part: fn(&U) -> Option<&T>,
        part_mut: fn(&mut U) -> Option<&mut T>,
    ) -> Patch<'gc, M, U> {
        Patch::unless(self.is_none(), move |whole, builder| {
            let target = match whole {
                Target::Fixed(whole) => part(whole).map(Target::Fixed),
                Target::Locked(whole) => part_mut(whole).map(Target::Locked),
            };
            target.map_or(Ok(()), |target| self.apply(target, builder))
        })
    }

    /// Both patches, in this order.
    pub fn and(self, other: Self) -> Self {
        match (self.is_none(), other.is_none()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(move |target, builder| match target {
                Target::Fixed(value) => {
                    self.apply(Target::Fixed(value), builder)?;
                    other.apply(Target::Fixed(value), builder)
                }
                Target::Locked(value) => {
                    self.apply(Target::Locked(value), builder)?;
                    other.apply(Target::Locked(value), builder)
                }
            }),
        }
    }
}
