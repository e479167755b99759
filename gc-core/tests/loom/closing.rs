//! The end of a marking that has closed, against threads that revive a weak key.

use chromagc::Collector::{Z, ZSingle};
use chromagc::{GcLock, Weak};

use super::*;

#[derive(Clone, Copy)]
enum Marking {
    Snapshot,
    OnLoad,
    InPlace,
}

use Marking::*;

impl Marking {
    const ALL: [Self; 3] = [Snapshot, OnLoad, InPlace];

    fn heap(self) -> Heap {
        heap(if matches!(self, OnLoad) { ZSingle } else { Z })
    }

    /// Makes the key old, drops its root, and marks until no work is left.
    fn trace(self, heap: &Heap, key: impl Sized) {
        // Loom learns of the key's slots here too.
        if matches!(self, OnLoad) {
            heap.collect()
        } else {
            young_cycle(heap)
        }
        drop(key);
        match self {
            InPlace => refusing_offers(|| run_to(heap, Breakpoint::MarkEnding)),
            Snapshot | OnLoad => run_to(heap, Breakpoint::MarkEnding),
        }
    }

    /// The same, and goes on until this thread's next scope no longer keeps the marking from ending.
    fn close(self, heap: &Heap, key: impl Sized) {
        self.trace(heap, key);
        run_into_grace(heap);
        if matches!(self, OnLoad) {
            run_into_grace(heap);
        }
    }
}

#[test]
fn weak_load_either_keeps_its_key_or_never_gives_it() {
    for marking in Marking::ALL {
        check(3, move || {
            let heap = marking.heap();
            let (weak, key) = heap.scope(|s| {
                let key = s.alloc(s.alloc(7_u64));
                (s.root(&s.alloc(Weak::new(s, &key))), s.root(&key))
            });
            marking.close(&heap, key);
            let revived = heap.scope(|s| {
                let weak = weak.get(s);
                let revived = beside_collector(s, &heap, || weak.upgrade(s));
                assert_eq!(weak.upgrade(s).is_some(), revived.is_some());
                revived.map(|key| s.root(&key))
            });
            finish(&heap);
            heap.scope(|s| {
                let expected = revived.as_ref().map(|_| 7);
                assert_eq!(revived.as_ref().map(|key| **key.get(s)), expected);
                assert_eq!(weak.get(s).upgrade(s).map(|key| **key), expected);
            });
        });
    }
}

#[test]
fn pointer_that_a_store_takes_from_a_revived_key_is_marked() {
    for marking in Marking::ALL {
        check(2, move || {
            let heap = marking.heap();
            let (weak, key) = heap.scope(|s| {
                let key = s.alloc(Link::new(s.alloc(7_u64)));
                (s.root(&s.alloc(Weak::new(s, &key))), s.root(&key))
            });
            marking.close(&heap, key);
            let taken = heap.scope(|s| {
                let key = weak.get(s).upgrade(s).unwrap();
                let taken = key.get().unwrap();
                beside_collector(s, &heap, || key.set(s, None));
                s.root(&taken)
            });
            finish(&heap);
            heap.scope(|s| assert_eq!(*taken.get(s), 7));
        });
    }
}

#[test]
fn pointer_that_a_writer_takes_from_a_revived_key_is_marked() {
    for marking in Marking::ALL {
        check(2, move || {
            let heap = marking.heap();
            let (weak, key) = heap.scope(|s| {
                let key = s.alloc(GcLock::new(Some(s.alloc(7_u64))));
                (s.root(&s.alloc(Weak::new(s, &key))), s.root(&key))
            });
            marking.close(&heap, key);
            let taken = heap.scope(|s| {
                let key = weak.get(s).upgrade(s).unwrap();
                s.root(&beside_collector(s, &heap, || key.write(s).take().unwrap()))
            });
            finish(&heap);
            heap.scope(|s| assert_eq!(*taken.get(s), 7));
        });
    }
}

/// A load reads a bad word. Before it has logged that, the other thread replaces it and runs the collector.
fn load_beside_store(stores_before_closing: bool) {
    let heap = OnLoad.heap();
    let (weak, key) = heap.scope(|s| {
        let key = s.alloc(Link::new(s.alloc(7_u64)));
        (s.root(&s.alloc(Weak::new(s, &key))), s.root(&key))
    });
    if stores_before_closing {
        OnLoad.trace(&heap, key)
    } else {
        OnLoad.close(&heap, key)
    }
    let (other, same) = (heap.clone(), weak.clone());
    let ((), loaded) = in_turns(
        move |turns| {
            turns.take(1);
            other.scope(|s| {
                turns.take(3);
                let key = same.get(s).upgrade(s).unwrap();
                turns.take(4);
                key.set(s, None);
            });
            other.step(Duration::MAX);
        },
        |turns| {
            turns.take(2);
            if stores_before_closing {
                heap.step(Duration::MAX);
            }
            heap.scope(|s| {
                let key = weak.get(s).upgrade(s).unwrap();
                turns.take(4);
                let loaded = key.get();
                turns.take(5);
                loaded.map(|number| s.root(&number))
            })
        },
    );
    finish(&heap);
    heap.scope(|s| assert!(loaded.is_none_or(|number| *number.get(s) == 7)));
}

#[test]
fn marking_on_load_outlasts_a_load_whose_word_an_earlier_scope_replaces() {
    check(3, || load_beside_store(true));
}

#[test]
fn store_logs_for_a_load_once_marking_on_load_has_closed() {
    check(3, || load_beside_store(false));
}
