//! The maps of `slotmap`. A key made by `new_key_type!` can derive `Trace`.

use crate::object::Tracer;
use crate::object::{Rebrand, SizedPointee, Trace};
use slotmap::{DefaultKey, DenseSlotMap, Key, KeyData, SecondaryMap, SlotMap, SparseSecondaryMap};

leaves!(DefaultKey, KeyData);

/// Each map comes with about what it keeps for one value.
macro_rules! slot_maps {
    ($($name:ident: $slot:ty),*) => {$(
        // SAFETY: every value is visited in place, and keys are `'static`. Iterating makes keys,
        // which the unsafe trait `Key` requires to do no more than wrap a `KeyData`.
        unsafe impl<'gc, K: Key + 'static, V: Trace<'gc>> Trace<'gc> for $name<K, V> {
            #[inline]
            fn trace_pointers(&self, tracer: &mut Tracer<'gc>) {
                tracer.owns(self.capacity() * size_of::<$slot>());
                if !V::is_inert() {
                    tracer.visit_contents(self, |map, tracer| {
                        map.values().for_each(|value| tracer.visit(value));
                    });
                }
            }
        }

        // SAFETY: the map's only brands are those of its values.
        unsafe impl<K: Key + 'static, V: SizedPointee> Rebrand for $name<K, V> {
            type At<'gc> = $name<K, V::SizedAt<'gc>>;
        }
    )*};
}

slot_maps! {
    SlotMap: (V, u32),
    DenseSlotMap: (V, K, [u32; 2]),
    SecondaryMap: (V, u32),
    SparseSecondaryMap: (V, [u32; 2])
}
