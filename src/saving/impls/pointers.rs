//! Pointers that cannot change, and what they can point to.

use super::prelude::*;
use crate::collections::ById;
use crate::inner::{Admits, Gc, OutOfMemory, Scope};
use crate::saving::layout::Reference;
use crate::saving::traits::Object;

save! {
    impl[T: Object<'gc, M> + ?Sized] Gc<'gc, T> where [],
    draft['gc, T: ?Sized] Reference,
    is_replaced true,
    write |object, writer, place, out| writer.reference(object, place).serialize(out),
    scan |reference, reader, place| reader.reference::<T>(*reference, place),
    blank |blanks| blanks.object(),
    build |reference, builder, _| Ok((builder.object(reference)?, Patch::NONE)),
}

save! {
    impl[T: Object<'gc, M> + ?Sized] ById<'gc, T> where [],
    draft['gc, T: ?Sized] Reference,
    is_replaced true,
    write |key, writer, place, out| writer.reference(&key.0, place).serialize(out),
    scan |reference, reader, place| reader.reference::<T>(*reference, place),
    blank |blanks| blanks.object().map(ById),
    build |reference, builder, _| Ok((ById(builder.object(reference)?), Patch::NONE)),
}

impl<'gc, M: Admits<T> + 'static, T: Save<'gc, M>> Object<'gc, M> for T {
    type Owned = T;

    fn write_object<Q: SerializeSeq, S: Serializer>(
        &self,
        writer: &Writer<'gc, M, Q>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        writer.part(self, Place::Fixed).serialize(out)
    }

    fn allocate(value: T, scope: Scope<'gc, M>) -> Result<Gc<'gc, T>, OutOfMemory> {
        scope.try_alloc(value)
    }

    fn build_object(draft: T::Draft, builder: &Builder<'gc, M>) -> Built<'gc, M, T> {
        builder.part(draft, Place::Fixed)
    }
}

impl<'gc, M: Admits<T> + 'static, T: Save<'gc, M>> Object<'gc, M> for [T] {
    type Owned = Vec<T>;

    fn write_object<Q: SerializeSeq, S: Serializer>(
        &self,
        writer: &Writer<'gc, M, Q>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        writer.elements(self, Place::Fixed, out)
    }

    fn allocate(elements: Vec<T>, scope: Scope<'gc, M>) -> Result<Gc<'gc, [T]>, OutOfMemory> {
        scope.try_alloc_slice(elements)
    }

    fn build_object(
        drafts: Vec<T::Draft>,
        builder: &Builder<'gc, M>,
    ) -> Built<'gc, M, Vec<T>, [T]> {
        builder.elements(drafts, Place::Fixed)
    }
}

impl<'gc, M: 'static> Object<'gc, M> for str {
    type Owned = String;

    fn write_object<Q: SerializeSeq, S: Serializer>(
        &self,
        _: &Writer<'gc, M, Q>,
        out: S,
    ) -> Result<S::Ok, S::Error> {
        out.serialize_str(self)
    }

    fn allocate(text: String, scope: Scope<'gc, M>) -> Result<Gc<'gc, str>, OutOfMemory> {
        scope.try_alloc_str(&text)
    }

    fn build_object(text: String, _: &Builder<'gc, M>) -> Built<'gc, M, String, str> {
        Ok((text, Patch::NONE))
    }
}
