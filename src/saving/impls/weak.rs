//! Weak and soft pointers. They cannot change, so their targets are built first, as a `Gc`'s is.

use super::prelude::*;
use crate::inner::{Admits, Soft, Weak};
use crate::saving::layout::Reference;
use crate::saving::traits::Object;

macro_rules! weak {
    ($($name:ident),*) => {$(
        save! {
            impl[T: Object<'gc, M> + ?Sized] $name<'gc, T> where [M: Admits<Self>],
            draft['gc, T: ?Sized] Option<Reference>,
            is_replaced true,
            write |weak, writer, place, out| {
                weak.upgrade(writer.scope()).map(|target| writer.reference(&target, place)).serialize(out)
            },
            scan |target, reader, place| target.map_or(Ok(()), |it| reader.reference::<T>(it, place)),
            blank |blanks| {
                // The pointer is an object itself, so all blanks share one.
                let cleared = || blanks.scope.try_alloc(Self::__try_cleared(blanks.scope)?);
                blanks.once(|| cleared().map_err(NoBlank::Full)).map(|cleared| Self::clone(&cleared))
            },
            build |target, builder, _| {
                let weak = match target {
                    Some(target) => Self::try_new(builder.scope(), &builder.object(target)?),
                    None => Self::__try_cleared(builder.scope()),
                };
                Ok((weak?, Patch::NONE))
            },
        }
    )*};
}

weak!(Weak, Soft);
