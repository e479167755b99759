//! What the heap counts outside itself, against what the global allocator has handed out.

use chromagc::{Collector, GcMap, Heap, Trace};
use slotmap::{DefaultKey, DenseSlotMap, SecondaryMap, SlotMap, SparseSecondaryMap};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use std::alloc::System;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufReader, BufWriter, Cursor};
use std::process::{ExitStatus, Output};
use std::sync::Arc;
use std::{any, mem};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// What the heap may add to each allocation for the allocator's own use.
const OVERHEAD: usize = 32;

/// A hasher with no seed, so that removals leave the same tombstones in each run.
type Fixed = BuildHasherDefault<DefaultHasher>;

trait Shape<'gc>: Trace<'gc> + Send + Sync {}
impl Shape<'_> for [u64; 100] {}
chromagc::rebrand_dyn!(Shape);

/// The allocator counts for the whole process, so the checks take turns in one test.
#[test]
fn the_heap_agrees_with_the_allocator() {
    let mut audit = Audit::default();
    for len in [1, 3, 12, 89, 896, 5000] {
        sequences(&mut audit, len);
        buffers(&mut audit, len as usize);
        hash_tables(&mut audit, len);
        trees(&mut audit, len);
        slot_maps(&mut audit, len);
    }
    audit.check("a small value", 1.0, || Arc::new(1_u8));
    audit.check("an aligned value", 1.0, || Arc::new(1_u128));
    tables_with_tombstones(&mut audit);
    trait_objects(&mut audit);
    forgotten_iterators(&mut audit);
    assert!(audit.faults.is_empty(), "{}", audit.faults.join("\n"));
}

#[derive(Default)]
struct Audit {
    faults: Vec<String>,
}

/// The bytes and the allocations that have been made in `region` and not freed.
fn held(region: &Region<'_, System>) -> (isize, usize) {
    let change = region.change();
    let bytes = change.bytes_allocated.cast_signed() - change.bytes_deallocated.cast_signed();
    (bytes, change.allocations.saturating_sub(change.deallocations))
}

/// A heap that allocates nothing in the background.
fn quiet_heap(collector: Collector) -> Heap {
    Heap::builder().collector(collector).gc_threads(0).build().unwrap()
}

impl Audit {
    /// The value must count for all that it has allocated, and for no more than `slack` times that.
    fn check<T>(&mut self, what: &str, slack: f64, make: impl Fn() -> T)
    where
        T: for<'gc> Trace<'gc> + chromagc::Rebrand + Send + Sync,
    {
        // The harness allocates on its own thread now and then, which can only add to a reading.
        let reading = || {
            let region = Region::new(ALLOCATOR);
            let _value = make();
            held(&region)
        };
        let (real, allocations) = reading().min(reading());
        let heap = quiet_heap(Collector::Serial);
        let _root = heap.scope(|s| s.root(&s.alloc(make())));
        let what = format!("{}, {what}", any::type_name::<T>());
        self.compare(&what, &heap, real.cast_unsigned(), allocations, slack);
    }

    fn compare(&mut self, what: &str, heap: &Heap, real: usize, allocations: usize, slack: f64) {
        let counted: usize = heap.census().types().iter().map(|it| it.owned_bytes).sum();
        let most = (real + allocations * OVERHEAD) as f64 * slack;
        if counted < real || counted as f64 > most {
            self.faults.push(format!("{what}: {counted} bytes are counted, of {real}"));
        }
    }
}

/// Adds the items one by one, so that the collection grows as it does in a program.
fn grown<C: Default + Extend<T>, T>(items: impl Iterator<Item = T>) -> C {
    let mut collection = C::default();
    items.for_each(|item| collection.extend([item]));
    collection
}

fn pairs(len: u64) -> impl DoubleEndedIterator<Item = (u64, u64)> {
    (0..len).map(|key| (key, key))
}

fn sequences(audit: &mut Audit, len: u64) {
    let what = &format!("{len} elements");
    audit.check(what, 1.0, || grown::<Vec<_>, _>((0..len).map(|it| it.to_string())));
    audit.check(what, 1.0, || grown::<VecDeque<_>, _>(0..len));
    audit.check(what, 1.0, || grown::<BinaryHeap<_>, _>(0..len));
    audit.check(what, 1.0, || (0..len).map(|it| it as u8).collect::<LinkedList<_>>());
    audit.check(what, 1.0, || grown::<smallvec::SmallVec<[u64; 3]>, _>(0..len));
    audit.check(what, 1.0, || grown::<thin_vec::ThinVec<_>, _>(0..len));
    audit.check(what, 1.0, || (0..len).map(|_| ()).collect::<thin_vec::ThinVec<_>>());
    audit.check(what, 1.0, || arrayvec::ArrayVec::from([len.to_string()]));
    audit.check(what, 1.0, || Vec::from_iter(0..len).into_iter());
    audit.check(what, 1.0, || (0..len).map(Box::new).collect::<Box<[_]>>());
    audit.check(what, 1.0, || (0..len).collect::<Arc<[_]>>());
}

fn buffers(audit: &mut Audit, len: usize) {
    let (what, zeros) = (&format!("{len} bytes"), || vec![0_u8; len]);
    audit.check(what, 1.0, || BufReader::with_capacity(len, io::empty()));
    audit.check(what, 1.0, || BufWriter::with_capacity(len, io::sink()));
    audit.check(what, 1.0, || Cursor::new(zeros()));
    audit.check(what, 1.0, || Output {
        status: ExitStatus::default(),
        stdout: zeros(),
        stderr: zeros(),
    });
    audit.check(what, 1.0, || bytes::Bytes::from(zeros()));
    audit.check(what, 1.0, || bytes::BytesMut::with_capacity(len));
}

fn hash_tables(audit: &mut Audit, len: u64) {
    let what = &format!("{len} entries");
    audit.check(what, 1.0, || grown::<HashMap<_, _>, _>(pairs(len)));
    audit.check(what, 1.0, || grown::<HashSet<_>, _>((0..len).map(|it| it as u16)));
    audit.check(what, 1.0, || grown::<hashbrown::HashMap<_, _>, _>(pairs(len)));
    audit.check(what, 1.0, || grown::<hashbrown::HashSet<_>, _>(0..len));
    audit.check(what, 1.0, || grown::<indexmap::IndexMap<_, _>, _>(pairs(len)));
    audit.check(what, 1.0, || (0..len).collect::<indexmap::IndexSet<_>>());
}

/// Each table is filled to the brim, where most removals leave a tombstone.
fn tables_with_tombstones(audit: &mut Audit) {
    const FULL: u64 = 3584;
    audit.check("emptied", 1.0, || {
        let (mut table, hash) = (hashbrown::HashTable::new(), |it: &u64| Fixed::new().hash_one(it));
        (0..FULL).for_each(|value| _ = table.insert_unique(hash(&value), value, hash));
        table.retain(|_| false);
        table
    });
    audit.check("halved", 1.0, || {
        let mut set: hashbrown::HashSet<_, Fixed> = grown(0..FULL);
        set.retain(|key| key % 2 == 0);
        set
    });
    audit.check("halved", 1.0, || {
        let mut map: HashMap<_, _, Fixed> = grown(pairs(FULL));
        map.retain(|key, _| key % 2 == 0);
        map
    });
    audit.check("halved", 1.0, || {
        let mut map: indexmap::IndexMap<_, _, Fixed> = grown(pairs(FULL));
        (0..FULL / 2).for_each(|key| _ = map.swap_remove(&key));
        map
    });
}

fn trees(audit: &mut Audit, len: u64) {
    audit.check(&format!("{len} ascending"), 1.0, || grown::<BTreeMap<_, _>, _>(pairs(len)));
    audit.check(&format!("{len} descending"), 1.0, || grown::<BTreeSet<_>, _>((0..len).rev()));
    audit.check(&format!("{len} at once"), 2.0, || pairs(len).collect::<BTreeMap<_, _>>());
}

fn slot_maps(audit: &mut Audit, len: u64) {
    let what = &format!("{len} values");
    let mut source = SlotMap::new();
    let keys: Vec<DefaultKey> = (0..len).map(|_| source.insert(())).collect();
    let entries = || keys.iter().map(|&key| (key, 0_u64));
    audit.check(what, 1.0, || source.clone());
    audit.check(what, 1.0, || {
        let mut map = SlotMap::new();
        (0..len).for_each(|value| _ = map.insert(value));
        map
    });
    audit.check(what, 1.1, || {
        let mut map = DenseSlotMap::new();
        (0..len).for_each(|value| _ = map.insert(value));
        map
    });
    audit.check(what, 1.0, || grown::<SecondaryMap<_, _>, _>(entries()));
    audit.check(what, 1.0, || grown::<SparseSecondaryMap<_, _>, _>(entries()));
}

fn trait_objects(audit: &mut Audit) {
    let heap = quiet_heap(Collector::Serial);
    let _root = heap.scope(|s| s.root(&s.alloc(Box::new([0_u64; 100]) as Box<dyn Shape<'_>>)));
    audit.compare("a boxed trait object", &heap, size_of::<[u64; 100]>(), 1, 1.0);
}

fn forgotten_iterators(audit: &mut Audit) {
    const ITERATORS: isize = 10_000;
    for &collector in Collector::ALL.iter().filter(|it| it.constraints().frees) {
        let heap = quiet_heap(collector);
        let map = heap.scope(|s| s.root(&s.alloc(GcMap::<u8, u8>::new())));
        heap.scope(|s| {
            let map = map.get(s);
            map.insert(s, 1, 1);
            for _ in 0..ITERATORS {
                let mut entries = map.iter(s);
                entries.next();
                mem::forget(entries);
            }
        });
        heap.collect();
        let region = Region::new(ALLOCATOR);
        heap.scope(|s| map.get(s).remove(s, &1));
        if -held(&region).0 < 48 * ITERATORS {
            audit.faults.push(format!("{collector} keeps the records of forgotten iterators"));
        }
    }
}
