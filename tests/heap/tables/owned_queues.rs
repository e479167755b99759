//! Finalization queues that are stored in the heap whose objects they watch.

use std::iter;
use std::sync::mpsc;
use std::time::Duration;

use chromagc::{FinalizationQueue, Gc, GcLock, GcVec, Heap, Link, Root, Scope, Trace, Weak};

use super::quiet_heap;
use crate::support::{Drops, OnDrop, collectors, hold_at};

type Queue = FinalizationQueue<Child<'static>>;

#[derive(Trace)]
struct Realm<'gc> {
    queue: Queue,
    locked: GcLock<'gc, Vec<Queue>>,
    listed: GcVec<'gc, Queue>,
    token: OnDrop,
}

#[derive(Trace)]
struct Child<'gc> {
    realm: Link<'gc, Realm<'gc>>,
    name: Gc<'gc, str>,
    token: OnDrop,
}

fn realm<'gc>(s: Scope<'gc>, drops: &Drops) -> Gc<'gc, Realm<'gc>> {
    let (locked, listed) = (GcLock::default(), GcVec::new());
    s.alloc(Realm { queue: Queue::new(), locked, listed, token: drops.token() })
}

fn child<'gc>(s: Scope<'gc>, drops: &Drops, realm: &Gc<'gc, Realm<'gc>>) -> Gc<'gc, Child<'gc>> {
    let (name, token) = (s.alloc_str("child"), drops.token());
    let child = s.alloc(Child { realm: Link::empty(), name, token });
    child.realm.set(s, realm.clone());
    child
}

/// A realm with a child that points back at it in each of its three queues.
fn family<'gc>(s: Scope<'gc>, drops: &Drops) -> Gc<'gc, Realm<'gc>> {
    let realm = realm(s, drops);
    let [locked, listed] = [Queue::new(), Queue::new()];
    for queue in [&realm.queue, &locked, &listed] {
        queue.register(s, &child(s, drops, &realm));
    }
    realm.locked.write(s).push(locked);
    realm.listed.push(s, listed);
    realm
}

/// Drains a queue, and counts the children, which must be intact.
fn drain(s: Scope<'_>, queue: &Queue) -> usize {
    iter::from_fn(|| queue.pop()).inspect(|it| assert_eq!(&*it.get(s).name, "child")).count()
}

fn drain_family<'gc>(s: Scope<'gc>, realm: &Realm<'gc>) -> [usize; 3] {
    let listed = realm.listed.update(s, 0, |queue| drain(s, queue)).unwrap();
    [drain(s, &realm.queue), drain(s, &realm.locked.read(s)[0]), listed]
}

/// A family whose children have arrived.
fn undrained(heap: &Heap, drops: &Drops) -> Root<Realm<'static>> {
    let realm = heap.scope(|s| s.root(&family(s, drops)));
    heap.collect();
    realm
}

#[test]
fn owner_dies_with_the_registered_children_that_point_back_at_it() {
    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        heap.scope(|s| {
            let realm = realm(s, &drops);
            realm.queue.register(s, &child(s, &drops, &realm));
        });
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn owner_dies_even_if_no_collection_ever_saw_its_queues_alive() {
    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        heap.scope(|s| _ = family(s, &drops));
        heap.collect();
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn owner_dies_with_undrained_children_wherever_it_keeps_its_queues() {
    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        let [kept, lost] = [(); 2].map(|()| undrained(&heap, &drops));
        heap.collect();
        assert_eq!(drops.alive(), 8);
        drop(lost);
        heap.collect();
        assert_eq!(drops.alive(), 4);
        assert_eq!(heap.scope(|s| drain_family(s, &kept.get(s))), [1; 3]);
    }
}

#[test]
fn owners_of_each_others_children_die_while_another_queue_gets_deliveries() {
    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        let busy = FinalizationQueue::<u8>::new();
        for _ in 0..3 {
            heap.scope(|s| {
                let (first, second) = (realm(s, &drops), realm(s, &drops));
                first.queue.register(s, &child(s, &drops, &second));
                second.queue.register(s, &child(s, &drops, &first));
                busy.register(s, &s.alloc(7_u8));
            });
            heap.collect();
            assert_eq!((drops.alive(), iter::from_fn(|| busy.pop()).count()), (0, 1));
        }
    }
}

#[test]
fn queue_that_is_moved_out_of_its_owner_keeps_and_gets_its_objects() {
    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        let realm = undrained(&heap, &drops);
        let queue = heap.scope(|s| {
            let queue = realm.get(s).locked.write(s).pop().unwrap();
            queue.register(s, &child(s, &drops, &realm.get(s)));
            queue
        });
        drop(realm);
        heap.collect();
        assert_eq!((drops.alive(), heap.scope(|s| drain(s, &queue))), (5, 2));
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn finalized_object_revives_a_chain_of_owners_with_their_queues() {
    const LEN: usize = 50;
    for collector in collectors::freeing() {
        let (heap, drops, outer) = (quiet_heap(collector), Drops::default(), Queue::new());
        heap.scope(|s| {
            let realms: Vec<_> = (0..LEN).map(|_| realm(s, &drops)).collect();
            let queues = iter::once(&outer).chain(realms.iter().map(|it| &it.queue));
            queues.zip(&realms).for_each(|(queue, it)| queue.register(s, &child(s, &drops, it)));
        });
        // The first revives them for a finalizer, and the second for what waits in `outer`.
        heap.collect();
        heap.collect();
        assert_eq!(drops.alive(), 2 * LEN);
        heap.scope(|s| {
            let next = |it: &Root<Child<'static>>| it.get(s).realm.get().unwrap().queue.pop();
            assert_eq!(iter::successors(outer.pop(), next).count(), LEN);
        });
        heap.collect();
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn what_waits_in_the_queue_of_a_live_owner_keeps_weak_pointers_set() {
    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        let (owner, other, weak) = heap.scope(|s| {
            let (owner, other) = (realm(s, &drops), realm(s, &drops));
            owner.queue.register(s, &child(s, &drops, &other));
            (s.root(&owner), s.root(&other), s.root(&s.alloc(Weak::new(s, &other))))
        });
        heap.collect();
        drop(other);
        heap.collect();
        assert!(heap.scope(|s| weak.get(s).upgrade(s).is_some()));
        drop(owner);
        heap.collect();
        assert!(heap.scope(|s| weak.get(s).upgrade(s).is_none()));
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn owner_that_is_reached_weakly_in_mid_cycle_has_all_of_its_objects() {
    for collector in collectors::freeing() {
        for breakpoint in collectors::breakpoints(collector) {
            let (heap, drops) = (quiet_heap(collector), Drops::default());
            let realm = undrained(&heap, &drops);
            let weak = heap.scope(|s| s.root(&s.alloc(Weak::new(s, &realm.get(s)))));
            heap.collect();
            drop(realm);
            let hold = hold_at(&heap, breakpoint);
            let popped = heap.scope(|s| Some(weak.get(s).upgrade(s)?.queue.pop().unwrap()));
            drop(hold);
            while heap.step(Duration::MAX) {}
            heap.collect();
            if let Some(child) = popped {
                let rest = heap.scope(|s| drain_family(s, &child.get(s).realm.get().unwrap()));
                assert_eq!(rest, [0, 1, 1]);
            }
            heap.collect();
            assert_eq!(drops.alive(), 0);
        }
    }
}

#[test]
fn destructor_of_the_owner_pops_only_objects_that_have_survived() {
    #[derive(Trace)]
    struct Smuggler(Option<Queue>, #[trace(skip)] mpsc::Sender<Queue>);

    impl Drop for Smuggler {
        fn drop(&mut self) {
            _ = self.1.send(self.0.take().unwrap());
        }
    }

    for collector in collectors::freeing() {
        let (heap, drops) = (quiet_heap(collector), Drops::default());
        let (sender, smuggled) = mpsc::channel();
        let (owner, late, kept) = heap.scope(|s| {
            let (owner, realm) = (s.alloc(Smuggler(Some(Queue::new()), sender)), realm(s, &drops));
            let children = [(); 3].map(|()| child(s, &drops, &realm));
            children.iter().for_each(|it| owner.0.as_ref().unwrap().register(s, it));
            (s.root(&owner), s.root(&children[1]), s.root(&children[2]))
        });
        heap.collect();
        drop((owner, late));
        heap.collect();
        let queue = smuggled.try_recv().unwrap();
        assert_eq!((drops.alive(), heap.scope(|s| drain(s, &queue))), (2, 0));
        drop(kept);
        heap.collect();
        assert_eq!(heap.scope(|s| drain(s, &queue)), 1);
    }
}

#[test]
fn queue_that_dies_in_one_heap_leaves_the_objects_of_another_alone() {
    for collector in collectors::freeing() {
        let (home, other, drops) = (quiet_heap(collector), quiet_heap(collector), Drops::default());
        let owner = undrained(&home, &drops);
        home.scope(|at_home| {
            let queue = &owner.get(at_home).queue;
            other.scope(|s| queue.register(s, &child(s, &drops, &realm(s, &drops))));
        });
        for heap in [&other, &home, &other] {
            heap.collect();
            assert_eq!(drops.alive(), 6);
        }
        drop(owner);
        home.collect();
        assert_eq!(drops.alive(), 2);
        other.collect();
        assert_eq!(drops.alive(), 0);
    }
}
