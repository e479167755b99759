//! Collections that are started by the use of something other than memory.

use std::sync::Arc;
use std::thread;

use super::quiet_heap;
use crate::support::{MIB, builder, collectors, cycles, heap};

#[test]
#[cfg(target_os = "linux")]
fn files_in_dead_cycles_never_use_up_the_descriptors() {
    use chromagc::{Charge, Link, Trace};
    use rustix::process::{Resource, Rlimit, setrlimit};
    use std::fs::File;

    #[derive(Trace)]
    struct Open<'gc>(File, Charge, Link<'gc, Self>);

    crate::process::isolated(collectors::freeing(), |collector| {
        setrlimit(Resource::Nofile, Rlimit { current: Some(1024), maximum: Some(1024) }).unwrap();
        let (heap, path) = (heap(collector), std::env::current_exe().unwrap());
        let descriptors = heap.resource(200);
        for number in 0..5000 {
            let file = File::open(&path).unwrap_or_else(|error| panic!("file {number}: {error}"));
            heap.scope(|s| {
                let open = s.alloc(Open(file, descriptors.charge(1), Link::empty()));
                open.2.set(s, open.clone());
            });
        }
    });
}

#[test]
fn use_stays_bounded_when_threads_share_a_resource() {
    for collector in collectors::freeing() {
        let (heap, in_use) = (heap(collector), Arc::new(()));
        let resource = heap.resource(50);
        let work = || {
            for _ in 0..1000 {
                heap.scope(|s| _ = s.alloc((in_use.clone(), resource.charge(1))));
                assert!(Arc::strong_count(&in_use) < 1000);
            }
        };
        thread::scope(|threads| _ = [(); 3].map(|()| threads.spawn(work)));
    }
}

#[test]
fn charges_that_are_given_back_start_no_collection() {
    for collector in collectors::freeing() {
        let heap = quiet_heap(collector);
        let resource = heap.resource(10);
        (0..1000).for_each(|_| heap.scope(|_| drop(resource.charge(9))));
        assert_eq!(cycles(&heap), 0);
    }
}

#[test]
fn live_charges_cost_one_collection_for_each_allowance() {
    for collector in collectors::freeing() {
        let heap = quiet_heap(collector);
        heap.collect();
        let (resource, each) = (heap.resource(100), heap.stats().collections);
        let _live: Vec<_> = (0..550).map(|_| heap.scope(|_| resource.charge(1))).collect();
        assert_eq!(heap.stats().collections - each, 5 * each);
    }
}

#[test]
fn resource_takes_any_amount_and_outlives_its_heap() {
    for collector in collectors::all() {
        let (heap, owner) = (builder(collector, 16 * MIB).build_local().unwrap(), Arc::new(()));
        let resources = [0, 1, usize::MAX].map(|allowance| heap.resource(allowance));
        let charge_all =
            || resources.each_ref().map(|it| [1, usize::MAX, 0].map(|units| it.charge(units)));
        heap.scope(|s| _ = s.alloc((charge_all(), owner.clone())));
        heap.scope(|_| ());
        assert_eq!(Arc::strong_count(&owner), if collectors::frees(collector) { 1 } else { 2 });
        drop(heap);
        drop(charge_all());
    }
}
