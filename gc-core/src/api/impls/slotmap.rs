//! The maps of `slotmap`. A key made by `new_key_type!` can derive `Trace`.

use super::table_bytes;
use crate::object::Tracer;
use crate::object::{Rebrand, SizedPointee, Trace};
use slotmap::{DefaultKey, DenseSlotMap, Key, KeyData, SecondaryMap, SlotMap, SparseSecondaryMap};
use std::num::NonZero;

leaves!(DefaultKey, KeyData);

/// The size of a `SlotMap`'s slot: a value or the number of the next free slot, and a version.
const fn slot_bytes<V>() -> usize {
    let (value, word) = (size_of::<V>(), size_of::<u32>());
    ((if value > word { value } else { word }) + word).next_multiple_of(align_of::<(V, u32)>())
}

/// Each map comes with the sizes of its allocations. A vector of slots has one more than the
/// capacity, which is a sentinel.
macro_rules! slot_maps {
    ($($name:ident: |$capacity:ident| [$($bytes:expr),+]),*) => {$(
        // SAFETY: every value is visited in place, and keys are `'static`. Iterating makes keys,
        // which the unsafe trait `Key` requires to do no more than wrap a `KeyData`.
        unsafe impl<'gc, K: Key + 'static, V: Trace<'gc>> Trace<'gc> for $name<K, V> {
            #[inline]
            fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
                let $capacity = self.capacity();
                $(tracer.owns($bytes);)+
                tracer.visit_many::<Self, V>(self, $capacity, |map, tracer| {
                    tracer.visit_items(map.values(), |value, tracer| tracer.visit(value));
                });
            }
        }

        // SAFETY: the map's only brands are those of its values.
        unsafe impl<K: Key + 'static, V: SizedPointee> Rebrand for $name<K, V> {
            type At<'gc> = $name<K, V::SizedAt<'gc>>;
        }
    )*};
}

slot_maps! {
    SlotMap: |capacity| [(capacity + 1) * slot_bytes::<V>()],
    DenseSlotMap: |capacity| [
        capacity * size_of::<K>(),
        capacity * size_of::<V>(),
        (capacity + 1) * slot_bytes::<u32>()
    ],
    SecondaryMap: |capacity| [(capacity + 1) * size_of::<Option<(V, NonZero<u32>)>>()],
    SparseSecondaryMap: |capacity| [table_bytes::<(u32, (u32, V))>(capacity)]
}
