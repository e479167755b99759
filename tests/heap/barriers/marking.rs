//! Pointers that leave a place which marking has not reached, for one which it never visits.

use chromagc::Collector::{Cms, G1, Shenandoah, Z, ZSingle};
use chromagc::{FinalizationQueue, Interner};

use super::*;

/// It leads to a second object, so setting its mark is not enough.
type Pair<'gc> = Gc<'gc, u64>;

fn pair(s: Scope<'_>) -> Gc<'_, Pair<'_>> {
    s.alloc(s.alloc(7))
}

/// Lets `hide` move the last pointer to an old pair into a new object, just as marking starts.
fn hide_from_marking<P>(
    prepare: impl Fn(Scope<'_>) -> P,
    hide: impl for<'gc> Fn(Scope<'gc>, &mut P) -> Gc<'gc, Pair<'gc>>,
) {
    for heap in heaps(&[Cms, G1, Shenandoah, ZSingle, Z]) {
        let mut place = heap.scope(&prepare);
        heap.collect();
        drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
        let hidden = heap.scope(|s| {
            let hidden = s.alloc(hide(s, &mut place));
            work_up_to_flip(&heap);
            s.root(&hidden)
        });
        finish(&heap);
        heap.scope(|s| assert_eq!(***hidden.get(s), 7));
    }
}

#[test]
fn pointer_from_a_link_that_is_cleared_is_marked() {
    hide_from_marking(
        |s| s.root(&s.alloc(Link::new(pair(s)))),
        |s, link| {
            let pair = link.get(s).get().unwrap();
            link.get(s).set(s, None);
            pair
        },
    );
}

#[test]
fn pointer_from_a_root_that_is_dropped_is_marked() {
    hide_from_marking(|s| Some(s.root(&pair(s))), |s, root| root.take().unwrap().get(s));
}

#[test]
fn pointer_that_is_moved_out_of_a_lock_is_marked() {
    hide_from_marking(
        |s| {
            let lock = s.alloc(GcLock::new(None));
            *lock.write(s) = Some(pair(s));
            s.root(&lock)
        },
        |s, lock| lock.get(s).write(s).take().unwrap(),
    );
}

#[test]
fn pointer_that_a_thread_in_no_scope_loaded_first_is_marked() {
    hide_from_marking(
        |s| s.root(&s.alloc(Link::new(pair(s)))),
        |s, link| {
            let link = Gc::as_ref(&link.get(s));
            let pair = thread::scope(|threads| threads.spawn(|| link.get()).join().unwrap());
            link.set(s, None);
            pair.unwrap()
        },
    );
}

#[test]
fn old_object_that_only_a_young_one_leads_to_is_marked() {
    for heap in heaps(&[Cms, G1, Z]) {
        let old = heap.scope(|s| s.root(&pair(s)));
        heap.collect();
        let young = heap.scope(|s| s.root(&s.alloc(old.get(s))));
        drop(old);
        drop(heap.hold_at(Breakpoint::MarkStarted).unwrap());
        finish(&heap);
        heap.scope(|s| assert_eq!(***young.get(s), 7));
    }
}

#[test]
fn dying_string_may_be_interned_again_just_before_each_flip() {
    for heap in heaps(&[Cms, G1, Shenandoah, ZSingle, Z]) {
        let queue = FinalizationQueue::<u64>::new();
        let (names, dying) = heap.scope(|s| {
            let (names, finalized) = (s.alloc(Interner::new()), s.alloc(0));
            queue.register(s, &finalized);
            let strings = (0..20).map(|number| s.root(&names.intern(s, &number.to_string())));
            (s.root(&names), (s.root(&finalized), strings.collect::<Vec<_>>()))
        });
        heap.collect();
        drop(dying);
        drop(heap.hold_at(Breakpoint::MarkEnded).unwrap());
        let revive = |number: u32| {
            heap.scope(|s| {
                work_up_to_flip(&heap);
                s.root(&names.get(s).intern(s, &number.to_string()))
            })
        };
        let revived: Vec<_> = (0..20).map(revive).collect();
        heap.collect();
        for (number, string) in revived.iter().enumerate() {
            heap.scope(|s| {
                let again = names.get(s).intern(s, &number.to_string());
                assert!(Gc::ptr_eq(&string.get(s), &again));
            });
        }
    }
}
