//! Inner scopes, and outermost ones that take their memory back.

mod freeing;
mod keeping;
mod outermost;
mod references;
mod threads;

use std::ops::ControlFlow::{Break, Continue};

use chromagc::{Gc, GcLock, GcMap, GcVec, Heap, Link, Rebrand, Scope, Trace};

use crate::support::{Drops, KIB, MIB, builder, collectors, verified};

type Cell<'gc> = GcLock<'gc, Option<Gc<'gc, u64>>>;

#[derive(Trace)]
struct Node<'gc> {
    number: u64,
    next: Link<'gc, Self>,
}

fn node(s: Scope<'_>, number: u64) -> Gc<'_, Node<'_>> {
    s.alloc(Node { number, next: Link::empty() })
}

/// Heaps that collect at the end of each inner scope and each turn, and poison what that frees.
fn stressed() -> impl Iterator<Item = Heap> {
    collectors::all().map(|it| builder(it, 64 * MIB).verify(true).stress(1 << 30).build().unwrap())
}

/// Heaps in which a loop of [`TURNS`] fails unless its garbage is freed.
fn small() -> impl Iterator<Item = Heap> {
    collectors::all().map(|collector| verified(collector, 8 * MIB))
}

const TURNS: u64 = 20_000;

/// Makes a kilobyte of garbage, in a cycle.
fn garbage(s: Scope<'_>) {
    let ring = node(s, 0);
    ring.next.set(s, ring.clone());
    s.alloc([0_u8; 488]);
    s.alloc([0_u8; 488]);
}

/// A number behind garbage, which moves if it survives and is overwritten if it does not.
fn fresh(s: Scope<'_>, number: u64) -> Gc<'_, u64> {
    garbage(s);
    s.alloc(number)
}

/// Calls `turn` with each number below [`TURNS`], in a loop that makes garbage.
fn each_turn<'gc, S: Trace<'gc> + Rebrand>(
    s: Scope<'gc>,
    state: S,
    mut turn: impl for<'i> FnMut(Scope<'i>, &S::At<'i>, u64),
) {
    let mut numbers = 0..TURNS;
    s.repeat::<S, ()>(state, |s, state| {
        let Some(number) = numbers.next() else { return Break(()) };
        garbage(s);
        turn(s, &state, number);
        Continue(state)
    });
}

/// Runs `test` with a pointer that is private to the scope, and with one that is rooted.
fn with_private_and_shared<T: Rebrand>(
    heap: &Heap,
    make: impl for<'gc> Fn(Scope<'gc>) -> Gc<'gc, T::At<'gc>>,
    test: impl for<'gc> Fn(Scope<'gc>, Gc<'gc, T::At<'gc>>),
) {
    heap.scope(|s| test(s, make(s)));
    heap.collect();
    let root = heap.scope(|s| chromagc::Root::<T>::new(s, &make(s)));
    heap.scope(|s| test(s, root.get(s)));
}
