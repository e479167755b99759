//! Shapes of program that the API has to allow.

use std::cell::Cell;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::thread;

use chromagc::{Breakpoint, Gc, GcLock, Heap, Link, Pointee, Rebrand, Root, Scope, Trace};

use crate::support::{Drops, MIB, OnDrop, builder, collectors, heap, hold_at, wait_until};

#[derive(Trace)]
enum Term<'gc> {
    Number(u64),
    Product(Gc<'gc, Self>, Gc<'gc, Self>),
}

/// Holds only roots while it recurses, so the heap can be collected at any depth.
fn reduce(heap: &Heap, term: Root<Term<'static>>) -> Root<Term<'static>> {
    let factors = heap.scope(|s| match &*term.get(s) {
        Term::Number(_) => None,
        Term::Product(left, right) => Some([s.root(left), s.root(right)]),
    });
    let Some(factors) = factors else { return term };
    let factors = factors.map(|factor| reduce(heap, factor));
    heap.collect();
    heap.scope(|s| {
        let product = factors.iter().map(|factor| number(&factor.get(s))).product();
        s.root(&s.alloc(Term::Number(product)))
    })
}

fn number(term: &Term<'_>) -> u64 {
    let Term::Number(number) = term else { panic!("the term is not reduced") };
    *number
}

#[test]
fn recursive_interpreter_is_collected_at_any_depth() {
    for collector in collectors::freeing() {
        let heap = heap(collector);
        let factorial = heap.scope(|s| {
            let numbers = (1..=20).map(|number| s.alloc(Term::Number(number)));
            s.root(&numbers.reduce(|left, right| s.alloc(Term::Product(left, right))).unwrap())
        });
        let result = reduce(&heap, factorial);
        assert_eq!(heap.scope(|s| number(&result.get(s))), (1..=20).product::<u64>());
    }
}

#[test]
fn generic_code_makes_roots_from_roots() {
    fn last<T: Pointee + ?Sized>(heap: &Heap, all: &Root<[Gc<'static, T>]>) -> Root<T> {
        heap.scope(|s| Root::new(s, all.get(s).last().unwrap()))
    }

    fn twice<T: Rebrand>(heap: &Heap, one: &Root<T>) -> Root<[T; 2]>
    where
        for<'gc> T::At<'gc>: Clone + Send + Sync,
    {
        heap.scope(|s| Root::new(s, &s.alloc([(); 2].map(|()| T::At::clone(&one.get(s))))))
    }

    for collector in collectors::all() {
        let heap = heap(collector);
        let words = heap.scope(|s| s.root(&s.alloc_slice(["a", "b"].map(|it| s.alloc_str(it)))));
        let word: Root<str> = last(&heap, &words);
        let pair = twice(&heap, &heap.scope(|s| s.root(&s.alloc(word.get(s)))));
        drop((words, word));
        heap.collect();
        heap.scope(|s| assert!(pair.get(s).iter().all(|word| &**word == "b")));
    }
}

#[test]
fn library_code_serves_both_kinds_of_heap() {
    fn nested<'gc>(s: Scope<'gc>) -> Gc<'gc, Gc<'gc, u8>> {
        s.alloc(s.alloc(9))
    }

    fn round_trip<M>(heap: Heap<M>) -> u8 {
        let root = heap.scope(|s| s.root(&nested(s.shared())));
        heap.collect();
        heap.scope(|s| **root.get(s))
    }

    for collector in collectors::all() {
        assert_eq!(round_trip(heap(collector)), 9);
        assert_eq!(round_trip(builder(collector, 32 * MIB).build_local().unwrap()), 9);
    }
}

#[test]
fn local_heap_lends_pointers_and_roots_to_other_threads() {
    for collector in collectors::all() {
        let heap = builder(collector, 32 * MIB).verify(true).build_local().unwrap();
        let root = heap.scope(|s| s.root(&s.alloc((Cell::new(1_u8), Link::new(s.alloc(2_u8))))));
        // The borrowers then have to move the target, if the collector leaves that to loads.
        let hold = hold_at(&heap, Breakpoint::RelocateStarted);
        let (id, target) = heap.scope(|s| {
            let link = &Gc::as_ref(&root.get(s)).1;
            let ask = || Gc::id(&link.get().unwrap());
            let ids = thread::scope(|t| [t.spawn(ask), t.spawn(ask)].map(|it| it.join().unwrap()));
            assert_eq!(ids[0], ids[1]);
            (ids[0], s.root(&link.get().unwrap()))
        });
        drop((hold, root));
        let target = thread::spawn(move || target.clone()).join().unwrap();
        heap.collect();
        heap.scope(|s| assert_eq!((Gc::id(&target.get(s)), *target.get(s)), (id, 2)));
    }
}

#[test]
fn object_that_holds_its_own_root_lives_as_long_as_the_heap() {
    #[derive(Trace)]
    struct Anchor<'gc>(GcLock<'gc, Option<Root<Anchor<'static>>>>, OnDrop);

    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        heap.scope(|s| {
            let anchor = s.alloc(Anchor(GcLock::new(None), drops.token()));
            *anchor.0.write(s) = Some(s.root(&anchor));
        });
        heap.collect();
        assert_eq!(drops.alive(), 1);
        drop(heap);
        wait_until("the heap's objects are dropped", || drops.alive() == 0);
    }
}

#[test]
fn wrapper_of_a_static_type_may_have_a_destructor() {
    #[derive(Trace)]
    struct Host<T: 'static>(#[trace(skip)] Option<T>);

    impl<T> Drop for Host<T> {
        fn drop(&mut self) {
            self.0.take();
        }
    }

    for collector in collectors::freeing() {
        let (heap, drops) = (heap(collector), Drops::default());
        heap.scope(|s| _ = s.alloc(Host(Some(drops.token()))));
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

/// Heaps and roots cross `catch_unwind` with no assertion.
const _: () = {
    const fn unwind_safe<T: UnwindSafe + RefUnwindSafe>() {}
    unwind_safe::<(Heap, Root<Term<'static>>)>();
};
