//! A heap in a process that the system limits. Each test runs alone in a child process.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, panic, thread};

use chromagc::{Collector, Heap, OutOfMemory};
use procfs::process::{MMPermissions, MemoryMap, Process, VmFlags};
use rustix::process::{Resource, Rlimit, Uid, geteuid, getrlimit, setrlimit};

use crate::process::{assert_collects_with_no_thread, assert_peak_below, isolated, status};
use crate::support::{
    Drops, KIB, List, MIB, assert_mentions, builder, churn, collectors, cycles, verified,
};

/// Linux's default `vm.max_map_count`.
const MAX_MAP_COUNT: usize = 65_530;

/// Lowers a soft limit until it is dropped.
struct Limit(Resource, Rlimit);

impl Limit {
    fn new(resource: Resource, value: usize) -> Self {
        let before = getrlimit(resource);
        setrlimit(resource, Rlimit { current: Some(value as u64), ..before }).unwrap();
        Self(resource, before)
    }

    /// `ulimit -v`, at `bytes` more than is mapped now.
    fn on_mappings(bytes: usize) -> Self {
        Self::new(Resource::As, status().vmsize.unwrap() as usize * KIB + bytes)
    }

    fn on_threads() -> Self {
        if geteuid().is_root() {
            // The limit does not bind root, so this thread becomes `nobody`.
            rustix::thread::set_thread_uid(Uid::from_raw(65_534)).unwrap();
        }
        let limit = Self::new(Resource::Nproc, 0);
        assert!(thread::Builder::new().spawn(|| ()).is_err(), "a thread still starts");
        limit
    }
}

impl Drop for Limit {
    fn drop(&mut self) {
        setrlimit(self.0, self.1).unwrap();
    }
}

fn maps() -> Vec<MemoryMap> {
    Process::myself().unwrap().smaps().unwrap().0
}

fn try_bytes(heap: &Heap, len: usize) -> Result<(), OutOfMemory> {
    heap.scope(|s| s.try_alloc_slice((0..len).map(|_| 0_u8)).map(drop))
}

/// Checks that a heap's default limit is a quarter of `allowed`, give or take a sixteenth of that.
pub fn assert_default_limit_follows(allowed: usize) {
    let heap = Heap::new();
    let owning = |bytes| heap.scope(|s| s.try_alloc(Vec::<u8>::with_capacity(bytes)).map(drop));
    assert_mentions(owning(allowed / 64 * 17).unwrap_err(), &["bigger than the heap"]);
    owning(allowed / 64 * 15).unwrap();
}

#[test]
fn default_limit_is_a_quarter_of_ulimit() {
    isolated(collectors::only(Collector::Z), |_| {
        for (resource, bytes) in [(Resource::As, 1024 * MIB), (Resource::Data, 512 * MIB)] {
            let _limit = Limit::new(resource, bytes);
            assert_default_limit_follows(bytes);
        }
    });
}

/// As the heap fills, promotion and evacuation find no page either.
#[test]
fn refused_mapping_is_an_error_that_loses_nothing() {
    isolated(collectors::freeing(), |collector| {
        let heap = builder(collector, 1024 * MIB).build().unwrap();
        let mut list = List::new(&heap, 1000);
        // Threads take their stacks before the limit is measured.
        heap.collect();
        let limit = Limit::on_mappings(64 * MIB);
        let error = list.grow_to(&heap, usize::MAX).unwrap_err();
        assert_mentions(error, &["the system refused"]);
        assert!(list.bytes() > 4 * MIB, "only {} bytes fit", list.bytes());
        heap.collect();
        list.thin(&heap, 4);
        heap.collect();
        list.check(&heap);
        list.grow_to(&heap, list.bytes() / List::NODE_BYTES * 2).unwrap();

        drop(limit);
        try_bytes(&heap, 64 * MIB).unwrap();
        list.check(&heap);
    });
}

#[test]
fn heap_that_gets_no_first_mapping_works_once_it_does() {
    isolated(collectors::all(), |collector| {
        let heap = verified(collector, 16 * MIB);
        let limit = Limit::on_mappings(4 * MIB);
        assert_mentions(try_bytes(&heap, 8).unwrap_err(), &["the system refused"]);
        drop(limit);
        List::new(&heap, 1000).check(&heap);
    });
}

#[test]
fn multi_mapping_survives_a_refused_file() {
    isolated(collectors::only(Collector::ZSingle), |collector| {
        for resource in [Resource::Nofile, Resource::Fsize] {
            let heap = builder(collector, 16 * MIB).multi_mapping(true).build().unwrap();
            let limit = Limit::new(resource, 0);
            let result = try_bytes(&heap, 8);
            drop(limit);
            assert_mentions(result.unwrap_err(), &["the system refused"]);
            List::new(&heap, 1000).check(&heap);
        }
    });
}

#[test]
fn forked_child_does_not_share_a_multi_mapped_heap() {
    isolated(collectors::only(Collector::ZSingle), |collector| {
        let heap = builder(collector, 16 * MIB).multi_mapping(true).build().unwrap();
        try_bytes(&heap, 8).unwrap();
        let views = maps().into_iter().filter(|map| map.perms.contains(MMPermissions::SHARED));
        let left_out = views.map(|map| map.extension.vm_flags.contains(VmFlags::DC));
        assert_eq!(left_out.collect::<Vec<_>>(), [true; 3]);
    });
}

#[test]
fn refused_threads_leave_the_work_to_the_program() {
    isolated(collectors::freeing(), |collector| {
        let _limit = Limit::on_threads();
        let events = Arc::new(AtomicUsize::new(0));
        let count = events.clone();
        let listener = move |_: &_| _ = count.fetch_add(1, Relaxed);
        assert_collects_with_no_thread(builder(collector, 32 * MIB).listener(listener));
        assert!(events.load(Relaxed) > 0, "no event was delivered");
    });
}

#[test]
fn threads_start_once_they_are_allowed_again() {
    isolated(collectors::only(Collector::Z), |collector| {
        let (heap, drops, limit) =
            (verified(collector, 32 * MIB), Drops::default(), Limit::on_threads());
        let (list, before) = (List::new(&heap, 100_000), status().threads);
        let work = || {
            heap.scope(|s| _ = s.alloc(drops.token()));
            churn(&heap, 32 * MIB);
            heap.collect();
            list.check(&heap);
            assert_eq!(drops.alive(), 0);
        };
        work();
        drop(limit);
        work();
        assert!(status().threads > before, "the heap did not try again");
    });
}

/// Takes room for an object of 16 MiB, and touches none of it. Returns an error if there is none.
fn take_untouched(heap: &Heap) -> Result<(), OutOfMemory> {
    // The room for a slice is taken before its elements are.
    let untouched = (0..16 * MIB).map(|_| -> u8 { panic::resume_unwind(Box::new(())) });
    // The root keeps the scope from taking that room back.
    let allocate =
        || heap.scope(|s| (s.root(&s.alloc(0)), s.try_alloc_slice(untouched).map(drop)).1);
    panic::catch_unwind(allocate).unwrap_or(Ok(()))
}

#[test]
#[cfg(target_pointer_width = "32")]
fn heaps_that_fill_the_address_space_leave_some_to_the_allocator() {
    isolated(collectors::only(Collector::Epsilon), |collector| {
        let heaps = [(); 8].map(|()| builder(collector, 1024 * MIB).build().unwrap());
        heaps.iter().for_each(|heap| List::new(heap, 1).check(heap));
        let fill = |heap| std::iter::repeat_with(|| take_untouched(heap)).find_map(Result::err);
        let errors: Vec<_> = heaps.iter().filter_map(fill).collect();
        assert_mentions(&errors[7], &["the system refused"]);
        Vec::<u8>::new().try_reserve(20 * MIB).unwrap();
    });
}

#[test]
#[cfg(target_pointer_width = "64")]
fn large_heap_takes_few_mappings() {
    isolated(collectors::only(Collector::Epsilon), |collector| {
        let (heap, before) = (builder(collector, 16 << 40).build().unwrap(), maps().len());
        (0..1024).for_each(|_| take_untouched(&heap).unwrap());
        assert!(heap.stats().committed_bytes >= 16 << 30, "{:?}", heap.stats());
        let added = maps().len() - before;
        assert!(added < 256, "16 GiB took {added} mappings");
    });
}

#[test]
fn small_heap_gets_no_huge_page() {
    isolated(collectors::only(Collector::Z), |collector| {
        let heap = verified(collector, 16 * MIB);
        let address = heap.scope(|s| crate::support::address(&*s.alloc(1_u8))) as u64;
        let map = maps().into_iter().find(|map| (map.address.0..map.address.1).contains(&address));
        let has_huge_pages = fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap();
        assert_eq!(map.unwrap().extension.vm_flags.contains(VmFlags::NH), has_huge_pages);
    });
}

#[test]
fn ten_thousand_heaps_live_at_once() {
    isolated(collectors::matching(|it| matches!(it, Collector::Serial | Collector::Z)), |it| {
        let drops = Drops::default();
        let start = |index: usize| {
            let heap = builder(it, 64 * MIB).build().unwrap();
            let list = List::new(&heap, 10);
            heap.scope(|s| _ = s.alloc(drops.token()));
            if index.is_multiple_of(10) {
                heap.collect();
                assert!(cycles(&heap) > 0);
            }
            (heap, list)
        };
        let heaps: Vec<_> = (0..10_000).map(start).collect();
        let mappings = Process::myself().unwrap().maps().unwrap().len();
        println!("{mappings} mappings, {} threads, {:?} KiB", status().threads, status().vmhwm);
        assert!(mappings < MAX_MAP_COUNT / 4, "{mappings} mappings");
        assert_peak_below(10_000 * 128 * KIB);
        heaps.iter().for_each(|(heap, list)| list.check(heap));
        assert_eq!(drops.alive(), 9000);
        drop(heaps);
        assert_eq!(drops.alive(), 0);
    });
}

#[test]
fn functions_that_the_program_defers_with_crossbeam_never_run_in_the_collector() {
    static RUNS: AtomicUsize = AtomicUsize::new(0);
    isolated(collectors::moving(), |collector| {
        let guard = crossbeam_epoch::pin();
        guard.defer(|| RUNS.fetch_add(1, Relaxed));
        guard.flush();
        drop(guard);
        let heap = verified(collector, 32 * MIB);
        let mut list = List::new(&heap, 100_000);
        for _ in 0..4 {
            list.thin(&heap, 2);
            heap.collect();
        }
        list.check(&heap);
        assert_eq!(RUNS.load(Relaxed), 0);
    });
}
