//! The end of marking, against threads that hide a pointer from it or ask for a dead object.

use chromagc::Collector::{Z, ZSingle};
use chromagc::{Gc, Link, Root, Weak};

use super::*;

type Chain = Root<Link<'static, Gc<'static, u64>>>;

/// A link, the object that it leads to, and one behind that, when marking has just begun.
fn marking_chain(heap: &Heap) -> Chain {
    let link = heap.scope(|s| s.root(&s.alloc(Link::new(s.alloc(s.alloc(7_u64))))));
    heap.collect();
    run_to(heap, Breakpoint::MarkStarted);
    link
}

fn hide_from_marker(collector: Collector) {
    let heap = heap(collector);
    let (link, other) = (marking_chain(&heap), heap.clone());
    let hide = || {
        heap.scope(|s| {
            // Marking does not look into an object that is newer than itself.
            let hidden = s.root(&s.alloc(link.get(s).get().unwrap()));
            link.get(s).set(s, None);
            hidden
        })
    };
    let (_, hidden) = race(move || other.step(Duration::MAX), hide);
    finish(&heap);
    heap.scope(|s| assert_eq!(***hidden.get(s), 7));
}

#[test]
fn snapshot_marking_does_not_end_before_it_has_traced_what_a_store_logged() {
    check(1, || hide_from_marker(Z));
}

#[test]
fn marking_on_load_does_not_end_before_it_has_traced_what_a_load_logged() {
    check(1, || hide_from_marker(ZSingle));
}

#[test]
fn weak_pointer_to_an_unmarked_object_gives_nothing_while_it_is_cleared() {
    check(3, || {
        let heap = heap(ZSingle);
        let weak = heap.scope(|s| s.root(&s.alloc(Weak::new(s, &s.alloc(7_u64)))));
        run_to(&heap, Breakpoint::MarkEnded);
        heap.scope(|s| assert!(beside_collector(s, &heap, || weak.get(s).upgrade(s)).is_none()));
    });
}
