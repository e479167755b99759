//! Collecting in place, while scopes overlap so that no flip is to be had.

use std::mem;
use std::sync::Barrier;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use chromagc::{
    Collector, EventKind, FinalizationQueue, Gc, GcLock, Heap, Link, PhantomQueue, Root, Scope,
    Weak,
};

use crate::support::{
    Drops, Events, KIB, List, MIB, OnDrop, builder, churn, collectors, heap, litter, overlapped,
    overlapped_until_short, verified,
};

fn concurrent() -> impl Iterator<Item = Collector> {
    collectors::matching(collectors::relocates_concurrently)
}

#[test]
fn dead_objects_of_both_generations_are_freed_with_no_pause() {
    for collector in concurrent() {
        let ((heap, events), drops) =
            (Events::of(builder(collector, 128 * MIB).verify(true)), Drops::default());
        let (finals, phantoms) = (FinalizationQueue::<u64>::new(), PhantomQueue::new());
        let doomed = || {
            heap.scope(|s| {
                let number = s.alloc(7_u64);
                finals.register(s, &number);
                let token = s.alloc(drops.token());
                phantoms.register(s, &token, ());
                (s.root(&s.alloc(Weak::new(s, &number))), (s.root(&number), s.root(&token)))
            })
        };
        let (list, old) = (List::new(&heap, 10_000), doomed());
        heap.collect();
        overlapped(&heap, || {
            let weaks = [old, doomed()].map(|(weak, _)| weak);
            let pauses = events.of_kind(EventKind::Pause).len();
            heap.collect();
            assert_eq!(events.of_kind(EventKind::Pause).len(), pauses);
            assert_eq!(drops.alive(), 0);
            for weak in weaks {
                heap.scope(|s| {
                    assert!(weak.get(s).upgrade(s).is_none());
                    assert_eq!(*finals.pop().unwrap().get(s), 7);
                });
                assert_eq!(phantoms.pop(), Some(()));
            }
            list.check(&heap);
        });
    }
}

#[test]
fn objects_move_again_once_the_overlap_ends() {
    for collector in concurrent() {
        let heap = verified(collector, 1024 * MIB);
        let mut list = List::new(&heap, 200_000);
        list.thin(&heap, 50);
        let moved = || heap.stats().moved_bytes;
        overlapped(&heap, || {
            heap.collect();
            let before = moved();
            churn(&heap, 64 * MIB);
            heap.collect();
            assert_eq!(moved(), before);
        });
        let before = moved();
        heap.collect();
        assert!(moved() > before);
        list.check(&heap);
    }
}

#[test]
fn gaps_between_survivors_are_used_again() {
    for collector in concurrent() {
        let (heap, mut kept) = (verified(collector, 1024 * MIB), Vec::new());
        overlapped(&heap, || {
            // Every page gets survivors, and 250 MiB pass through them.
            for number in 0..8000_u64 {
                let root = heap.scope(|s| litter(s, 32 * KIB).map(|()| s.root(&s.alloc(number))));
                kept.push(root.unwrap());
                if number % 250 == 0 {
                    heap.collect();
                    assert!(heap.stats().committed_bytes < 100 * MIB, "{:?}", heap.stats());
                }
            }
        });
        heap.scope(|s| assert!(kept.iter().map(|root| *root.get(s)).eq(0..8000)));
    }
}

#[test]
fn old_objects_still_lead_to_young_ones_afterwards() {
    type Holder<'gc> = (Vec<Link<'gc, u64>>, GcLock<'gc, Vec<Gc<'gc, u64>>>);

    for collector in concurrent() {
        let heap = heap(collector);
        let new = |s: Scope<'_>| -> Root<Holder<'static>> {
            s.root(&s.alloc::<Holder>((vec![Link::empty()], GcLock::default())))
        };
        let mut holders: Vec<_> = heap.scope(|s| (0..100).map(|_| new(s)).collect());
        heap.collect();
        overlapped(&heap, || {
            for holder in &holders {
                heap.scope(|s| {
                    holder.get(s).0[0].set(s, s.alloc(1));
                    holder.get(s).1.write(s).push(s.alloc(2));
                });
            }
            // The remembered slots of these lie in memory that their destructors free.
            holders.truncate(50);
            heap.collect();
        });
        heap.collect();
        for holder in &holders {
            heap.scope(|s| {
                let (links, lock) = Gc::as_ref(&holder.get(s));
                assert_eq!((*links[0].get().unwrap(), *lock.read(s)[0]), (1, 2));
            });
        }
    }
}

#[test]
fn a_root_dropped_in_a_full_heap_makes_room() {
    for collector in concurrent() {
        let heap = builder(collector, 16 * MIB).build().unwrap();
        overlapped_until_short(&heap, || {
            let allocate =
                || heap.scope(|s| s.try_alloc([0_u8; 8 * KIB - 8]).map(|it| s.root(&it)));
            let mut kept = Vec::new();
            while let Ok(root) = allocate().or_else(|_| allocate()).or_else(|_| allocate()) {
                kept.push(root);
            }
            assert!(kept.len() * 8 * KIB > 12 * MIB);
            drop(kept);
            allocate().or_else(|_| allocate()).unwrap();
        });
    }
}

#[test]
fn a_fragmented_heap_is_compacted_for_a_large_object() {
    for collector in concurrent() {
        let heap = verified(collector, 64 * MIB);
        let mut list = List::new(&heap, 44 * MIB / List::NODE_BYTES);
        heap.collect();
        list.thin(&heap, 20);
        overlapped_until_short(&heap, || {
            for _ in 0..3 {
                heap.scope(|s| {
                    s.try_alloc_slice((0..5 * MIB).map(|_| 0_u64)).map(|it| drop(s.root(&it)))
                })
                .unwrap();
            }
            heap.scope(|_| ());
            assert!(heap.stats().committed_bytes <= 64 * MIB);
        });
        list.check(&heap);
    }
}

#[test]
fn busy_threads_keep_an_empty_heap_small() {
    for collector in concurrent() {
        let (heap, start) = (builder(collector, 1024 * MIB).build().unwrap(), Barrier::new(100));
        thread::scope(|threads| {
            for _ in 0..100 {
                threads.spawn(|| {
                    start.wait();
                    churn(&heap, 20 * MIB);
                });
            }
        });
        assert!(heap.stats().committed_bytes < 512 * MIB, "{:?}", heap.stats());
    }
}

/// A scope on a thread of its own, whose body waits to be resumed at each call of its second argument.
struct Paused<'a, R> {
    resume: Sender<()>,
    has_paused: Receiver<()>,
    thread: ScopedJoinHandle<'a, R>,
}

impl<'a, R: Send + 'a> Paused<'a, R> {
    fn open(
        threads: &'a thread::Scope<'a, '_>,
        heap: &'a Heap,
        body: impl FnOnce(Scope<'_>, &dyn Fn()) -> R + Send + 'a,
    ) -> Self {
        let ((paused, has_paused), (resume, resumed)) = (channel(), channel());
        let pause = move || _ = paused.send(()).map(|()| resumed.recv());
        let thread = threads.spawn(move || heap.scope(|s| body(s, &pause)));
        has_paused.recv().unwrap();
        Self { resume, has_paused, thread }
    }

    fn run_on(&self) {
        self.resume.send(()).unwrap();
        self.has_paused.recv().unwrap();
    }

    fn end(self) -> R {
        drop(self.resume);
        self.thread.join().unwrap()
    }
}

type Nested<'gc> = GcLock<'gc, GcLock<'gc, Option<Gc<'gc, OnDrop>>>>;

/// One scope puts a new object in a nested lock, and a later one takes it out and holds it while the cycle goes
/// on. The first is open across each of the cycle's graces in turn.
fn hand_over(put: impl for<'gc> Fn(Scope<'gc>, &Nested<'gc>, Gc<'gc, OnDrop>) + Sync) {
    for (collector, graces) in concurrent().flat_map(|it| (0..10).map(move |graces| (it, graces))) {
        let heap = &builder(collector, 64 * MIB).gc_threads(0).build().unwrap();
        let (drops, put) = (&Drops::default(), &put);
        let lock: &Root<Nested<'static>> = &heap.scope(|s| s.root(&s.alloc(Nested::default())));
        let step = || _ = heap.step(Duration::from_secs(1));
        let taken = thread::scope(|threads| {
            let idle = || Paused::open(threads, heap, |_, pause| pause());
            let mut open = idle();
            assert!(!heap.collect_timeout(Duration::ZERO));
            for _ in 0..graces {
                step();
                mem::replace(&mut open, idle()).end();
            }
            let earlier = Paused::open(threads, heap, |s, pause| {
                let new = s.alloc(drops.token());
                pause();
                put(s, &lock.get(s), new);
                pause();
            });
            open.end();
            step();
            let later = Paused::open(threads, heap, |s, pause| {
                drop(lock.get(s).read(s).write(s));
                pause();
                let taken = lock.get(s).read(s).write(s).take().unwrap();
                pause();
                s.root(&taken)
            });
            earlier.run_on();
            later.run_on();
            earlier.end();
            step();
            later.end()
        });
        heap.collect();
        assert_eq!(drops.alive(), 1, "after {graces} graces");
        drop(taken);
    }
}

#[test]
fn what_an_earlier_scope_wrote_to_a_lock_is_kept_for_a_later_one() {
    hand_over(|s, lock, new| *lock.read(s).write(s) = Some(new));
    hand_over(|s, lock, new| *lock.write(s).get_mut() = Some(new));
    hand_over(|s, lock, new| *lock.write(s) = GcLock::new(Some(new)));
}
