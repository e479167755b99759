//! Turns drafts into objects.

use super::any_gc::AnyGc;
use super::blanks::Blanks;
use super::error::GraphError;
use super::layout::{ROOT, Reference, entry_of, index_of};
use super::patch::{Patch, Target};
use super::traits::{Drafted, Object, Place, Save};
use crate::inner::{Gc, Scope};
use std::iter;

/// A value, and what it still lacks once it has become a `U`.
pub type Built<'gc, M, T, U = T> = Result<(T, Patch<'gc, M, U>), GraphError>;

/// A new object, and its patch, which knows its own target.
type Allocated<'gc, M> = Result<(AnyGc<'gc>, Patch<'gc, M, ()>), GraphError>;
type Allocate<'gc, M> = dyn FnOnce(&Builder<'gc, M>) -> Allocated<'gc, M> + 'gc;

/// The draft of an object of any type.
pub(super) struct Plan<'gc, M> {
    allocate: Option<Box<Allocate<'gc, M>>>,
    /// Whether it has a key with a pointer, whose `Hash` or `Ord` may read the cells of other objects.
    has_keys: bool,
}

impl<'gc, M: 'static> Plan<'gc, M> {
    pub(super) fn new<T: Object<'gc, M> + ?Sized>(
        draft: <T::Owned as Drafted>::Draft,
        has_keys: bool,
    ) -> Self {
        let allocate = move |builder: &Builder<'gc, M>| {
            let (value, patch) = T::build_object(draft, builder)?;
            let object = T::allocate(value, builder.scope())?;
            let target = Target::Fixed(Gc::as_ref(&object));
            let patch = Patch::unless(patch.is_none(), |_, builder| patch.apply(target, builder));
            Ok((AnyGc::new(object), patch))
        };
        Self { allocate: Some(Box::new(allocate)), has_keys }
    }
}

pub struct Builder<'gc, M> {
    blanks: Blanks<'gc, M>,
    objects: Vec<Option<AnyGc<'gc>>>,
    /// The entry that is being built or patched.
    pub(super) entry: u64,
}

impl<'gc, M: 'static> Builder<'gc, M> {
    /// Builds the objects in `order`, then patches them, and then builds the value that was saved.
    pub(super) fn run<T: Save<'gc, M>>(
        blanks: Blanks<'gc, M>,
        mut plans: Vec<Plan<'gc, M>>,
        order: Vec<usize>,
        root: T::Draft,
    ) -> Result<T, GraphError> {
        let objects = iter::repeat_with(|| None).take(plans.len()).collect();
        let (mut builder, mut patches) = (Self { blanks, objects, entry: ROOT }, Vec::new());
        for index in order {
            builder.entry = entry_of(index);
            let allocate = plans[index].allocate.take().expect("the order has each object once");
            let (object, patch) = allocate(&builder)?;
            builder.objects[index] = Some(object);
            if !patch.is_none() {
                patches.push((index, patch));
            }
        }
        patches.sort_by_key(|&(index, _)| plans[index].has_keys);
        for (index, patch) in patches {
            builder.entry = entry_of(index);
            patch.apply(Target::Fixed(&()), &builder)?;
        }
        builder.entry = ROOT;
        builder.whole(root, Place::Late)
    }

    pub(super) fn scope(&self) -> Scope<'gc, M> {
        self.blanks.scope
    }

    pub(super) fn object<T: Object<'gc, M> + ?Sized>(
        &self,
        reference: Reference,
    ) -> Result<Gc<'gc, T>, GraphError> {
        // The reader has checked the number and the type, so it can only be too early.
        let object = self.objects[index_of(reference.0)].as_ref();
        object.and_then(AnyGc::get).ok_or(GraphError::Cycle { entry: self.entry })
    }

    /// Builds a part of a value, or gives a blank for it.
    pub fn part<T: Save<'gc, M>>(&self, draft: T::Draft, place: Place) -> Built<'gc, M, T> {
        let Some(blank) = self.blanks.stand_in::<T>(place) else {
            return T::__build(draft, self, if T::is_pointer_free() { Place::Late } else { place });
        };
        let patch = Patch::new(|target, builder| {
            let Target::Locked(blank) = target else { unreachable!("blanks lie under locks") };
            let mut value = builder.whole::<T>(draft, Place::Late)?;
            // A write under a lock cannot fail.
            builder.scope().__check_room(&mut value)?;
            *blank = value;
            Ok(())
        });
        Ok((blank?, patch))
    }

    /// [`part`](Self::part) for a place that needs no patch.
    pub(super) fn whole<T: Save<'gc, M>>(
        &self,
        draft: T::Draft,
        place: Place,
    ) -> Result<T, GraphError> {
        debug_assert!(place.is_whole());
        Ok(T::__build(draft, self, place)?.0)
    }

    pub(super) fn elements<T: Save<'gc, M>>(
        &self,
        drafts: Vec<T::Draft>,
        place: Place,
    ) -> Built<'gc, M, Vec<T>, [T]> {
        let (mut elements, mut patches) = (self.reserve(drafts.len())?, Vec::new());
        for (index, draft) in drafts.into_iter().enumerate() {
            let (element, patch) = self.part::<T>(draft, place)?;
            elements.push(element);
            if !patch.is_none() {
                patches.push((index, patch));
            }
        }
        let patch = Patch::<M, [T]>::unless(patches.is_empty(), |mut all, builder| {
            patches.into_iter().try_for_each(|(index, patch)| match &mut all {
                Target::Fixed(all) => patch.apply(Target::Fixed(&all[index]), builder),
                Target::Locked(all) => patch.apply(Target::Locked(&mut all[index]), builder),
            })
        });
        Ok((elements, patch))
    }

    /// An empty vector with room for `len` elements. An element can be far larger than its draft, so one that could
    /// not fit in the heap is refused before its memory is touched.
    fn reserve<T: Save<'gc, M>>(&self, len: usize) -> Result<Vec<T>, GraphError> {
        let mut elements = Vec::new();
        elements.try_reserve_exact(len).map_err(|error| GraphError::format(self.entry, error))?;
        self.scope().__check_room(&mut elements)?;
        Ok(elements)
    }

    /// Fails unless a key that has just been inserted was new.
    pub(super) fn check_key(&self, was_new: bool) -> Result<(), GraphError> {
        was_new.then_some(()).ok_or(GraphError::Key { entry: self.entry })
    }
}
