//! The values that change through `&self`, and so can close a cycle.

use super::prelude::*;
use crate::collections::{GcMap, GcOnce, GcVec};
use crate::inner::{Admits, GcLock, Link, Rebrand, Trace};
use crate::saving::layout::Reference;
use crate::saving::patch::Target;
use crate::saving::traits::Object;
use std::hash::{BuildHasher, Hash};

/// Builds a cell that starts empty. `fill` runs at once if the place is whole, and otherwise as a patch.
fn fill<'gc, M: 'static, C: 'gc>(
    cell: C,
    stays_empty: bool,
    builder: &Builder<'gc, M>,
    place: Place,
    fill: impl FnOnce(&C, &Builder<'gc, M>, Place) -> Result<(), GraphError> + 'gc,
) -> Built<'gc, M, C> {
    if place.is_whole() {
        fill(&cell, builder, place)?;
        return Ok((cell, Patch::NONE));
    }
    Ok((cell, Patch::unless(stays_empty, |cell, builder| fill(cell.get(), builder, Place::Late))))
}

save! {
    impl[T: Object<'gc, M> + ?Sized] Link<'gc, T> where [],
    draft['gc, T: ?Sized] Option<Reference>,
    write |link, writer, place, out| {
        link.get().map(|target| writer.reference(&target, place.in_cell())).serialize(out)
    },
    scan |target, reader, place| target.map_or(Ok(()), |it| reader.reference::<T>(it, place.in_cell())),
    blank |_| Ok(Self::empty()),
    build |target, builder, place| {
        fill(Self::empty(), target.is_none(), builder, place, move |link, builder, _| {
            link.set(builder.scope(), target.map(|it| builder.object(it)).transpose()?);
            Ok(())
        })
    },
}

save! {
    impl[T: Save<'gc, M>] GcLock<'gc, T> where [],
    draft['gc, T: Drafted] T::Draft,
    write |lock, writer, place, out| writer.part(&*lock.read(writer.scope()), place.in_lock()).serialize(out),
    scan |draft, reader, place| reader.part::<T>(draft, place.in_lock()),
    blank |blanks| T::__blank(blanks).map(Self::new),
    build |draft, builder, place| {
        let (value, patch) = builder.part::<T>(draft, place.in_lock())?;
        let patch = Patch::<M, Self>::unless(patch.is_none(), |lock, builder| {
            patch.apply(Target::Locked(&mut lock.get().write(builder.scope())), builder)
        });
        Ok((Self::new(value), patch))
    },
}

// The value has an entry of its own, so a lazy list needs no recursion.
save! {
    impl[T: Object<'gc, M>] GcOnce<'gc, T> where [Self: Trace<'gc> + Rebrand],
    draft['gc, T] Option<Reference>,
    write |cell, writer, place, out| {
        cell.value.get().map(|value| writer.reference(&value, place.in_cell())).serialize(out)
    },
    scan |value, reader, place| value.map_or(Ok(()), |it| reader.reference::<T>(it, place.in_cell())),
    blank |_| Ok(Self::new()),
    build |value, builder, place| {
        fill(Self::new(), value.is_none(), builder, place, move |cell, builder, _| {
            cell.value.set(builder.scope(), value.map(|it| builder.object(it)).transpose()?);
            Ok(())
        })
    },
}

save! {
    impl[T: Save<'gc, M> + Clone] GcVec<'gc, T> where [M: Admits<T>],
    draft['gc, T: Drafted] Vec<T::Draft>,
    write |vector, writer, place, out| {
        // The copy keeps its length, whatever other threads do.
        let elements: Vec<T> = vector.iter(writer.scope()).collect();
        writer.elements(&elements, place.in_cell(), out)
    },
    scan |drafts, reader, place| reader.elements::<T>(drafts, place.in_cell()),
    blank |_| Ok(Self::new()),
    build |drafts, builder, place| {
        fill(Self::new(), drafts.is_empty(), builder, place, |vector, builder, place| {
            for draft in drafts {
                vector.try_push(builder.scope(), builder.whole(draft, place)?)?;
            }
            Ok(())
        })
    },
}

save! {
    impl[K: Save<'gc, M> + Clone + Hash + Eq, V: Save<'gc, M> + Clone, H: BuildHasher + Default]
        GcMap<'gc, K, V, H> where [M: Admits<(K, V)>, Self: Trace<'gc> + Rebrand, H: 'static],
    draft['gc, K: Drafted, V: Drafted, H: 'static] Vec<(K::Draft, V::Draft)>,
    write |map, writer, place, out| {
        // The copy keeps its length, whatever other threads do.
        let entries: Vec<(K, V)> = map.iter(writer.scope()).collect();
        writer.entries(entries.iter().map(|(key, value)| (key, value)), place.in_cell(), out)
    },
    scan |drafts, reader, place| reader.entries::<K, V>(drafts, place.in_cell()),
    blank |_| Ok(Self::default()),
    build |drafts, builder, place| {
        fill(Self::default(), drafts.is_empty(), builder, place, |map, builder, place| {
            for (key, value) in drafts {
                let (key, value) = (builder.whole(key, place)?, builder.whole(value, place)?);
                builder.check_key(map.try_insert(builder.scope(), key, value)?.is_none())?;
            }
            Ok(())
        })
    },
}
