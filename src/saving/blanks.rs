//! Values that stand in under a lock until every object exists.

use super::any_gc::{AnyGc, type_id};
use super::traits::{Object, Place, Save};
use crate::inner::{Gc, OutOfMemory, Scope};
use std::any::TypeId;
use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;

#[derive(Debug)]
pub enum NoBlank {
    /// The type has none.
    Missing,
    /// There was no room for its object.
    Full(OutOfMemory),
}

type Variant<'gc, M, T> = fn(&Blanks<'gc, M>) -> Result<T, NoBlank>;

/// The scope, and the one blank object of each type that has needed one.
pub struct Blanks<'gc, M> {
    pub(super) scope: Scope<'gc, M>,
    /// `None` while the object is being made, which ends the search in a recursive type.
    objects: RefCell<HashMap<TypeId, Option<AnyGc<'gc>>>>,
}

impl<'gc, M: 'static> Blanks<'gc, M> {
    pub(super) fn new(scope: Scope<'gc, M>) -> Self {
        Self { scope, objects: RefCell::default() }
    }

    /// The blank that stands in for a `T` in this place, if one does.
    pub(super) fn stand_in<T: Save<'gc, M>>(&self, place: Place) -> Option<Result<T, OutOfMemory>> {
        if place != Place::Locked || !T::__IS_REPLACED || T::is_pointer_free() {
            return None;
        }
        match T::__blank(self) {
            Ok(blank) => Some(Ok(blank)),
            Err(NoBlank::Full(error)) => Some(Err(error)),
            Err(NoBlank::Missing) => None,
        }
    }

    /// The place in which a `T` that lies in `place` is built.
    pub(super) fn settle<T: Save<'gc, M>>(&self, place: Place) -> Place {
        let is_late = T::is_pointer_free() || self.stand_in::<T>(place).is_some();
        if is_late { Place::Late } else { place }
    }

    /// The blank of a part of a value.
    pub fn part<T: Save<'gc, M>>(&self) -> Result<T, NoBlank> {
        T::__blank(self)
    }

    /// The blank of the first variant that has one.
    pub fn first<T>(&self, variants: &[Variant<'gc, M, T>]) -> Result<T, NoBlank> {
        let mut blanks = variants.iter().map(|variant| variant(self));
        blanks.find(|it| !matches!(it, Err(NoBlank::Missing))).unwrap_or(Err(NoBlank::Missing))
    }

    pub(super) fn object<T: Object<'gc, M> + ?Sized>(&self) -> Result<Gc<'gc, T>, NoBlank> {
        self.once(|| T::allocate(T::Owned::__blank(self)?, self.scope).map_err(NoBlank::Full))
    }

    /// The blank object of this type, which `make` gives the first time.
    pub(super) fn once<T: Object<'gc, M> + ?Sized>(
        &self,
        make: impl FnOnce() -> Result<Gc<'gc, T>, NoBlank>,
    ) -> Result<Gc<'gc, T>, NoBlank> {
        let id = type_id::<T>();
        if let Some(known) = self.objects.borrow().get(&id) {
            return known.as_ref().and_then(AnyGc::get).ok_or(NoBlank::Missing);
        }
        self.objects.borrow_mut().insert(id, None);
        let made = make();
        // A failure is not kept: it may be due only to a type further up that is still being made.
        match &made {
            Ok(object) => self.objects.borrow_mut().insert(id, Some(AnyGc::new(object.clone()))),
            Err(_) => self.objects.borrow_mut().remove(&id),
        };
        made
    }
}

/// `DefaultOf::<T>::NEW.blank()` is the default of `T`. If it has none, the call finds [`NoDefault`].
pub struct DefaultOf<T>(PhantomData<T>);

impl<T> DefaultOf<T> {
    pub const NEW: Self = Self(PhantomData);
}

impl<T: Default> DefaultOf<T> {
    pub fn blank(self) -> Result<T, NoBlank> {
        Ok(T::default())
    }
}

pub trait NoDefault<T>: Sized {
    fn blank(self) -> Result<T, NoBlank> {
        Err(NoBlank::Missing)
    }
}

impl<T> NoDefault<T> for DefaultOf<T> {}
