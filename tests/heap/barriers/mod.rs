//! Small programs, each of which loses an object if one barrier or handshake is left out.
//!
//! These heaps verify themselves and have no threads, so the collector works only when told to.

mod locks;
mod marking;
mod moving;
mod regions;
mod remembered;
mod rewind;

use std::thread;
use std::time::Duration;

use chromagc::{Breakpoint, Collector, Gc, GcLock, Heap, HeapBuilder, Link, Root, Scope};

use crate::support::{KIB, MIB, address, builder, collectors};

fn quiet(collector: Collector) -> HeapBuilder {
    builder(collector, 64 * MIB).gc_threads(0).verify(true)
}

fn heaps(wanted: &[Collector]) -> impl Iterator<Item = Heap> {
    collectors::matching(|it| wanted.contains(&it)).map(|it| quiet(it).build().unwrap())
}

fn generational_heaps() -> impl Iterator<Item = Heap> {
    let generational = collectors::matching(|it| it.constraints().is_generational());
    generational.map(|it| quiet(it).build().unwrap())
}

fn finish(heap: &Heap) {
    while heap.step(Duration::MAX) {}
}

/// Two, since the young colors alternate.
fn young_cycles(heap: &Heap) {
    for _ in 0..2 {
        drop(heap.hold_at(Breakpoint::YoungStarted));
        finish(heap);
    }
}

/// From inside a scope: has the collector do all that it can before its next flip.
fn work_up_to_flip(heap: &Heap) -> bool {
    thread::scope(|threads| threads.spawn(|| heap.step(Duration::MAX)).join().unwrap())
}

/// Both kinds of mutable slot.
type Holder<'gc> = (Link<'gc, usize>, GcLock<'gc, Option<Gc<'gc, usize>>>);

fn fill<'gc>(s: Scope<'gc>, holder: &Holder<'gc>, [linked, locked]: [Gc<'gc, usize>; 2]) {
    holder.0.set(s, linked);
    *holder.1.write(s) = Some(locked);
}

fn contents<'gc>(s: Scope<'gc>, holder: &Holder<'gc>) -> [usize; 2] {
    [*holder.0.get().unwrap(), **holder.1.read(s).as_ref().unwrap()]
}
