//! What a type does in each step of saving and loading.

use super::blanks::{Blanks, NoBlank};
use super::builder::{Builder, Built};
use super::error::GraphError;
use super::reader::{Reader, Source};
use super::writer::Writer;
use crate::inner::{Gc, OutOfMemory, Pointee, Rebrand, Scope, Shared, Trace};
use serde::de::DeserializeOwned;
use serde::ser::{SerializeSeq, Serializer};

/// A value that [`save`](crate::save) can write and [`load`](crate::load) can read, in a heap of kind `M`.
///
/// Derive it: its methods are not public. It is implemented for numbers, text, the common containers of
/// `std`, and this crate's pointers, cells and collections.
///
/// ```
/// use chromagc::{Heap, Save, Scope};
///
/// fn deep_copy<'gc, T: Save<'gc>>(s: Scope<'gc>, value: &T) -> T {
///     chromagc::load(s, serde_json::to_value(chromagc::save(s, value)).unwrap()).unwrap()
/// }
///
/// Heap::new().scope(|s| assert_eq!(*deep_copy(s, &s.alloc(7_u8)), 7));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved or loaded in a heap of kind `{M}`",
    note = "put `#[derive(Save)]` on your own types, and `#[serde(skip)]` on a field that is not to be saved",
    note = "a type that is not `Send + Sync`, or leads to one, needs `#[save(local)]` and a local heap"
)]
pub trait Save<'gc, M: 'static = Shared>: Drafted + Trace<'gc> + Rebrand + Sized {
    /// Whether, under a lock, a blank stands in for the whole value. Otherwise each part answers for itself.
    #[doc(hidden)]
    const __IS_REPLACED: bool = false;

    /// Serializes what `Draft` deserializes.
    #[doc(hidden)]
    fn __write<Q: SerializeSeq, S: Serializer>(
        &self,
        writer: &Writer<'gc, M, Q>,
        place: Place,
        out: S,
    ) -> Result<S::Ok, S::Error>;

    /// Shows `reader` each reference, in the place that `__write` and `__build` give it.
    #[doc(hidden)]
    fn __scan<A: Source>(
        draft: &Self::Draft,
        reader: &mut Reader<'gc, M, A>,
        place: Place,
    ) -> Result<(), GraphError>;

    /// Any value that needs no object of the graph.
    #[doc(hidden)]
    fn __blank(blanks: &Blanks<'gc, M>) -> Result<Self, NoBlank>;

    /// The value, and what it still lacks. That is nothing in a place that [is whole](Place::is_whole).
    #[doc(hidden)]
    fn __build(draft: Self::Draft, builder: &Builder<'gc, M>, place: Place) -> Built<'gc, M, Self>;
}

/// The part of [`Save`] that is the same in both kinds of heap.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be saved or loaded",
    note = "put `#[derive(Save)]` on your own types, and `#[serde(skip)]` on a field that is not to be saved"
)]
pub trait Drafted {
    /// The value with references in place of its pointers.
    type Draft: DeserializeOwned;
}

/// [`Save`] for what a pointer may point to, unsized types included.
#[diagnostic::on_unimplemented(
    message = "a pointer to `{Self}` cannot be saved or loaded in a heap of kind `{M}`",
    note = "put `#[derive(Save)]` on your own types, and `#[serde(skip)]` on a field that is not to be saved"
)]
pub trait Object<'gc, M: 'static>: Trace<'gc> + Pointee {
    /// The sized type that is stored alike.
    type Owned: Save<'gc, M>;

    fn write_object<Q: SerializeSeq, S: Serializer>(
        &self,
        writer: &Writer<'gc, M, Q>,
        out: S,
    ) -> Result<S::Ok, S::Error>;

    fn allocate(value: Self::Owned, scope: Scope<'gc, M>) -> Result<Gc<'gc, Self>, OutOfMemory>;

    fn build_object(
        draft: <Self::Owned as Drafted>::Draft,
        builder: &Builder<'gc, M>,
    ) -> Built<'gc, M, Self::Owned, Self>;
}

/// Where a value lies, which decides when its pointers are needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// In an object, and in no cell. It cannot change, so the targets of its `Gc`s are built first.
    Fixed,
    /// Under a lock. A blank can stand in for it. If there is none, its targets are built first.
    Locked,
    /// In a key that is `Fixed`. It must not change, so even the targets of its cells are built first.
    Key,
    /// In what is built when every object exists.
    Late,
}

impl Place {
    /// Whether cells are filled at once.
    pub(super) fn is_whole(self) -> bool {
        matches!(self, Self::Key | Self::Late)
    }

    /// The place of the contents of a cell that can be empty.
    pub(super) fn in_cell(self) -> Self {
        if self.is_whole() { self } else { Self::Late }
    }

    pub(super) fn in_lock(self) -> Self {
        if self.is_whole() { self } else { Self::Locked }
    }

    pub(super) fn in_key(self) -> Self {
        if self.is_whole() { self } else { Self::Key }
    }
}
