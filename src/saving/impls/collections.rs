//! The collections of `std`. Under a lock each starts empty.

use super::prelude::*;
use crate::inner::{Rebrand, Trace};
use crate::saving::patch::Target;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::hash::{BuildHasher, Hash};

/// The two functions give the elements of a sequence that has just been made from a `Vec`.
macro_rules! sequence {
    ($ty:ty, $slice:expr, $slice_mut:expr) => {
        save! {
            impl[T: Save<'gc, M>] $ty where [],
            draft[T: Drafted] Vec<T::Draft>,
            is_replaced true,
            write |elements, writer, place, out| writer.elements(elements.iter(), place, out),
            scan |drafts, reader, place| reader.elements::<T>(drafts, place),
            blank |_| Ok(Self::default()),
            build |drafts, builder, place| {
                let (elements, patch) = builder.elements::<T>(drafts, place)?;
                Ok((Self::from(elements), patch.within::<Self>($slice, $slice_mut)))
            },
        }
    };
}

sequence!(Vec<T>, |it| Some(it), |it| Some(it));
sequence!(Box<[T]>, |it| Some(it), |it| Some(it));
sequence!(VecDeque<T>, |it| Some(it.as_slices().0), |it| Some(it.make_contiguous()));

macro_rules! keyed {
    ($set:ident, $map:ident, [$($key:tt)*] $(, $hasher:ident)?) => {
        save! {
            impl[K: Save<'gc, M> + $($key)* $(, $hasher: BuildHasher + Default)?] $set<K $(, $hasher)?>
                where [Self: Trace<'gc> + Rebrand],
            draft[K: Drafted $(, $hasher)?] Vec<K::Draft>,
            is_replaced true,
            write |set, writer, place, out| writer.elements(set, place.in_key(), out),
            scan |drafts, reader, place| drafts.iter().try_for_each(|key| reader.key::<K>(key, place)),
            blank |_| Ok(Self::default()),
            build |drafts, builder, place| {
                let mut set = Self::default();
                for key in drafts {
                    builder.check_key(set.insert(builder.whole(key, place.in_key())?))?;
                }
                Ok((set, Patch::NONE))
            },
        }

        save! {
            impl[K: Save<'gc, M> + Clone + $($key)*, V: Save<'gc, M> $(, $hasher: BuildHasher + Default)?]
                $map<K, V $(, $hasher)?> where [Self: Trace<'gc> + Rebrand],
            draft[K: Drafted, V: Drafted $(, $hasher)?] Vec<(K::Draft, V::Draft)>,
            is_replaced true,
            write |map, writer, place, out| writer.entries(map, place, out),
            scan |drafts, reader, place| reader.entries::<K, V>(drafts, place),
            blank |_| Ok(Self::default()),
            build |drafts, builder, place| {
                let (mut map, mut patches) = (Self::default(), Vec::new());
                for (key, value) in drafts {
                    let key: K = builder.whole(key, place.in_key())?;
                    let (value, patch) = builder.part::<V>(value, place)?;
                    if !patch.is_none() {
                        patches.push((key.clone(), patch));
                    }
                    builder.check_key(map.insert(key, value).is_none())?;
                }
                let patch = Patch::<M, Self>::unless(patches.is_empty(), |map, builder| {
                    let map = map.get();
                    patches.into_iter().try_for_each(|(key, patch)| {
                        let value = map.get(&key).ok_or(GraphError::Key { entry: builder.entry })?;
                        patch.apply(Target::Fixed(value), builder)
                    })
                });
                Ok((map, patch))
            },
        }
    };
}

keyed!(HashSet, HashMap, [Hash + Eq], H);
keyed!(BTreeSet, BTreeMap, [Ord]);
