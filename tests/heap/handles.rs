//! Roots as a library's handles: opened with no heap at hand, compared, and weak. And the `Copy` pointer.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Barrier, mpsc};
use std::thread;

use chromagc::{
    Gc, GcLock, GcRef, Heap, Link, Local, OpenError, Root, Shared, Trace, ValueRoot, WeakRoot,
};

use crate::support::{
    Drops, MIB, OnDrop, assert_mentions, builder, churn, collectors, heap, hold_at, panic_message,
    verified,
};

/// Two roots of each of many equal objects, which are not clones.
fn twins<M>(heap: &Heap<M>) -> (Vec<Root<u64>>, Vec<Root<u64>>) {
    heap.scope(|s| {
        let objects = (0..600).map(|_| s.shared().alloc(7_u64));
        objects.map(|object| (s.root(&object), s.root(&object))).unzip()
    })
}

#[track_caller]
fn assert_paired(set: &HashSet<Root<u64>>, first: &[Root<u64>], second: &[Root<u64>]) {
    assert!(first == second && second.iter().take(set.len()).all(|root| set.contains(root)));
    assert_eq!(HashSet::<_>::from_iter(first.iter().chain(second)).len(), first.len());
}

#[test]
fn roots_keep_their_identity_through_moves_and_after_their_heap() {
    for collector in collectors::all() {
        let heap = verified(collector, 64 * MIB);
        let (first, second) = twins(&heap);
        let set = HashSet::from_iter(first[..300].iter().cloned());
        churn(&heap, 8 * MIB);
        heap.collect();
        assert_paired(&set, &first[..400], &second[..400]);
        assert_ne!(first[0], twins(&self::heap(collector)).0[0]);
        drop(heap);
        assert_paired(&set, &first, &second);
    }
}

#[test]
fn roots_keep_their_identity_if_their_heap_goes_in_the_middle_of_a_cycle() {
    for collector in collectors::all() {
        let mappings = [false, collectors::multi_maps(collector)];
        for (point, many) in
            collectors::breakpoints(collector).flat_map(|it| mappings.map(|many| (it, many)))
        {
            let heap =
                builder(collector, 64 * MIB).stress(1 << 30).multi_mapping(many).build().unwrap();
            let (first, second) = twins(&heap);
            let set = HashSet::from_iter(first[..100].iter().cloned());
            let hold = hold_at(&heap, point);
            // One root of each pair is healed, and the other stays stale.
            heap.scope(|s| first.iter().for_each(|root| _ = root.get(s)));
            drop(heap);
            drop(hold);
            assert_paired(&set, &first, &second);
        }
    }
}

#[test]
fn other_threads_compare_and_upgrade_while_a_local_heap_works_and_goes() {
    for collector in collectors::all() {
        let heap = builder(collector, 64 * MIB).stress(3).verify(true).build_local().unwrap();
        let (first, second) = twins(&heap);
        let (weak, start) = (first[0].downgrade(), Barrier::new(2));
        let set = HashSet::from_iter(first[..9].iter().cloned());
        thread::scope(|threads| {
            threads.spawn(|| {
                assert_eq!(first[0].try_with(|_, _| ()), Err(OpenError::OtherThread));
                assert!(Heap::<Local>::of(&first[0]).is_none());
                start.wait();
                for index in (0..first.len()).cycle() {
                    assert_eq!(first[index], second[index]);
                    let Some(root) = weak.upgrade() else { break };
                    assert!(set.contains(&root));
                }
                assert_paired(&set, &first, &second);
            });
            start.wait();
            (0..60).for_each(|_| churn(&heap, MIB / 16));
            drop(heap);
        });
    }
}

#[test]
fn hashing_a_root_runs_no_destructor() {
    #[derive(Trace)]
    struct Leaves(Rc<RefCell<HashSet<Root<u64>>>>, Rc<Cell<usize>>);

    impl Drop for Leaves {
        fn drop(&mut self) {
            self.1.update(|clashes| clashes + usize::from(self.0.try_borrow_mut().is_err()));
        }
    }

    for collector in collectors::freeing() {
        let heap = builder(collector, 64 * MIB).stress(2).build_local().unwrap();
        let (set, clashes) = (Rc::<RefCell<HashSet<_>>>::default(), Rc::<Cell<usize>>::default());
        for root in twins(&heap).0.into_iter().take(50) {
            heap.scope(|s| drop(s.root(&s.alloc(Leaves(set.clone(), clashes.clone())))));
            set.borrow_mut().insert(root);
        }
        assert!(clashes.get() == 0 && Rc::strong_count(&set) < 50);
    }
}

#[test]
fn a_stored_callback_opens_its_root_and_keeps_no_heap_alive() {
    #[derive(Trace)]
    struct Button(#[trace(skip)] Box<dyn Fn() + Send + Sync>, OnDrop);

    for collector in collectors::all() {
        let (heap, drops, (sender, errors)) = (heap(collector), Drops::default(), mpsc::channel());
        let clicks = heap.scope(|s| s.root(&s.alloc((GcLock::new(0), drops.token()))));
        let (counted, last) = (clicks.clone(), clicks.clone());
        let click = Box::new(move || counted.with(|s, clicks| *clicks.0.write(s) += 1));
        let farewell = OnDrop::new(move || sender.send(last.try_with(|_, _| ())).unwrap());
        let button = heap.scope(|s| s.root(&s.alloc(Button(click, farewell))));
        heap.collect();
        button.with(|_, button| button.0());
        thread::scope(|threads| _ = threads.spawn(|| button.with(|_, button| button.0())));
        assert_eq!(clicks.with(|s, clicks| *clicks.0.read(s)), 2);
        drop(heap);
        assert_eq!((drops.alive(), errors.try_recv()), (0, Ok(Err(OpenError::HeapDropped))));
        assert_mentions(panic_message(|| clicks.with(|_, _| ())), &["has been dropped"]);
    }
}

#[test]
fn a_scope_that_a_root_opened_outlasts_the_last_handle() {
    for collector in collectors::all() {
        let (heap, drops) = (heap(collector), Drops::default());
        let root = heap.scope(|s| s.root(&s.alloc(drops.token())));
        root.with(|s, _| {
            drop(heap);
            assert_eq!((*s.alloc(1), drops.alive()), (1, 1));
        });
        assert_eq!(drops.alive(), 0);
    }
}

#[test]
fn a_root_names_its_heap_and_gives_a_handle_of_the_right_kind() {
    for collector in collectors::all() {
        let (shared, local) =
            (heap(collector), builder(collector, 64 * MIB).build_local().unwrap());
        let (of_shared, of_local) = (twins(&shared).0.remove(0), twins(&local).0.remove(0));
        assert_ne!(shared.id(), local.id());
        let ids = shared.scope(|s| [s.heap_id(), s.root_value(1).heap_id()]);
        assert_eq!(
            [ids, [of_shared.heap_id(), of_shared.downgrade().heap_id()]],
            [[shared.id(); 2]; 2]
        );
        assert_eq!(Heap::<Local>::of(&of_local).unwrap().id(), local.id());
        assert!(Heap::<Local>::of(&of_shared).is_none() && Heap::<Shared>::of(&of_local).is_none());
        assert!(Heap::<()>::of(&of_local).is_none() && Heap::<()>::of(&of_shared).is_none());
    }
}

#[test]
fn an_object_with_a_weak_root_of_itself_dies() {
    #[derive(Trace)]
    struct Widget<'gc>(GcLock<'gc, Option<WeakRoot<Widget<'static>>>>, OnDrop);

    for collector in collectors::freeing() {
        let (heap, drops) = (verified(collector, 64 * MIB), Drops::default());
        let make = || heap.scope(|s| s.root(&s.alloc(Widget(GcLock::new(None), drops.token()))));
        let (root, other) = (make(), make().downgrade());
        let (weak, again) = (root.downgrade(), root.downgrade());
        root.with(|s, widget| *widget.0.write(s) = Some(WeakRoot::new(s, &widget)));
        heap.collect();
        assert_eq!(weak.upgrade().as_ref(), Some(&root));
        root.with(|s, widget| assert!(Gc::ptr_eq(&weak.get(s).unwrap(), &widget)));
        drop(root);
        heap.collect();
        assert!(drops.alive() == 0 && weak.upgrade().is_none());
        assert_eq!(HashSet::from([weak, again, other]).len(), 2);
    }
}

#[test]
fn a_weak_root_that_is_upgraded_during_a_cycle_keeps_its_object() {
    for collector in collectors::freeing() {
        for point in collectors::breakpoints(collector) {
            let (heap, drops) = (verified(collector, 64 * MIB), Drops::default());
            let weak = heap.scope(|s| WeakRoot::<OnDrop>::new(s, &s.alloc(drops.token())));
            let hold = hold_at(&heap, point);
            let root = weak.upgrade();
            drop(hold);
            heap.collect();
            assert_eq!(drops.alive(), root.iter().count());
        }
    }
}

#[test]
fn a_value_root_is_cloned_with_what_it_owns() {
    type Value<'gc> = (String, Vec<Gc<'gc, u64>>);

    for collector in collectors::all() {
        let heap = verified(collector, 64 * MIB);
        for count in [0, 1, 5] {
            let first: ValueRoot<Value<'static>> = heap.scope(|s| {
                s.root_value((
                    "name".to_string(),
                    (0..count).map(|it| s.alloc(it)).collect::<Vec<_>>(),
                ))
            });
            heap.collect();
            let second = first.clone();
            drop(first);
            heap.collect();
            heap.scope(|s| {
                let (name, numbers) = second.into_inner(s);
                assert!(name == "name" && numbers.iter().map(|it| **it).eq(0..count));
            });
        }
        let (orphan, id) = (heap.scope(|s| s.root_value(s.alloc(1))), heap.id());
        drop(heap);
        assert_eq!([orphan.clone().clone().heap_id(), orphan.heap_id()], [id; 2]);
    }
}

#[test]
fn a_copy_pointer_outlasts_inner_scopes_and_can_be_stored_again() {
    assert_eq!([size_of::<Option<GcRef<str>>>(), size_of::<GcRef<u8>>()], [8, 8]);
    for collector in collectors::all() {
        let heap = builder(collector, 64 * MIB).stress(1).verify(true).build().unwrap();
        let text = heap.scope(|s| s.root(&s.alloc(s.alloc_str("old"))));
        let links = heap.scope(|s| s.root(&s.alloc([Link::<str>::empty(), Link::empty()])));
        heap.scope(|s| {
            let copies = [Gc::to_ref(&*text.get(s)), GcRef::from(&s.alloc_str("new"))];
            let length: usize = s.inner((), |s, ()| s.alloc_str(&copies[1].repeat(9)).len());
            assert_eq!(format!("{length} {} {:?}", copies[0], copies[1]), "27 old \"new\"");
            assert!(GcRef::ptr_eq(copies[0], copies[0]) && !GcRef::ptr_eq(copies[0], copies[1]));
            links.get(s).iter().zip(copies).for_each(|(link, it)| link.set(s, GcRef::to_gc(it)));
        });
        drop(text);
        heap.collect();
        let read = links.with(|_, links| links.each_ref().map(|it| it.get().unwrap().to_string()));
        assert_eq!(read, ["old", "new"]);
    }
}
