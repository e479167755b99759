//! Weak and soft pointers, ephemerons, notices of death, pins and scarce resources.

mod finalizers;
mod model;
mod phantoms;
mod pins;
mod races;
mod resources;
mod tables;
mod weak;

use chromagc::{Collector, Gc, Heap, Link, Root, Scope, Trace};

use crate::support::{Drops, MIB, OnDrop, builder};

/// An object with a child, so that it shows if either is freed.
#[derive(Trace)]
struct Parcel<'gc> {
    label: Gc<'gc, String>,
    next: Link<'gc, Self>,
    token: OnDrop,
}

type RootedParcel = Root<Parcel<'static>>;

impl<'gc> Parcel<'gc> {
    fn new<M>(s: Scope<'gc, M>, drops: &Drops, number: usize) -> Gc<'gc, Self> {
        let (s, next, token) = (s.shared(), Link::empty(), drops.token());
        s.alloc(Self { label: s.alloc(number.to_string()), next, token })
    }

    fn rooted<M>(heap: &Heap<M>, drops: &Drops, number: usize) -> RootedParcel {
        heap.scope(|s| s.root(&Parcel::new(s, drops, number)))
    }

    fn number(&self) -> usize {
        self.label.parse().expect("the parcel is intact")
    }
}

/// A heap whose cycles start only when the test allocates or asks.
fn quiet_heap(collector: Collector) -> Heap {
    builder(collector, 128 * MIB).verify(true).gc_threads(0).build().unwrap()
}
