//! Latency under a large live set that keeps changing: a cache that evicts its least recently used
//! entry. The size is its number of entries.

use std::iter;

use chromagc::{Gc, Heap, Link, Scope, Trace};

use crate::BATCH;
use crate::arithmetic::{Checksum, Payload, Random, below, mix};
use crate::measure::{Measurement, measure_batches};

const WARM_UP_OPERATIONS: u64 = 1 << 20;
const MIN_OPERATIONS: u64 = 1 << 22;

#[derive(Default, Trace)]
struct Entry<'gc> {
    key: u64,
    payload: Link<'gc, Payload>,
    newer: Link<'gc, Self>,
    older: Link<'gc, Self>,
    /// The next entry of the same bucket.
    chain: Link<'gc, Self>,
}

impl<'gc> Entry<'gc> {
    /// Closes the recency ring over this entry.
    fn leave_ring(&self, s: Scope<'gc>) {
        self.newer.get_ref().expect("a ring has no end").older.set(s, self.older.get());
        self.older.get_ref().expect("a ring has no end").newer.set(s, self.newer.get());
    }
}

#[derive(Trace)]
struct Cache<'gc> {
    /// A power of two of them.
    buckets: Gc<'gc, [Link<'gc, Entry<'gc>>]>,
    /// Stands on the recency ring between the newest entry and the oldest.
    sentinel: Gc<'gc, Entry<'gc>>,
}

impl<'gc> Cache<'gc> {
    fn new(s: Scope<'gc>, capacity: u64) -> Self {
        let sentinel = s.alloc(Entry::default());
        sentinel.newer.set(s, sentinel.clone());
        sentinel.older.set(s, sentinel.clone());
        let buckets = (0..capacity.next_power_of_two() as usize).map(|_| Link::empty());
        Self { buckets: s.alloc_slice(buckets), sentinel }
    }

    fn bucket(&self, key: u64) -> &'gc Link<'gc, Entry<'gc>> {
        let buckets = Gc::as_ref(&self.buckets);
        &buckets[mix(key) as usize & (buckets.len() - 1)]
    }

    /// The link that leads to the entry for `key`, if there is one.
    fn link_to(&self, key: u64) -> Option<&'gc Link<'gc, Entry<'gc>>> {
        iter::successors(Some(self.bucket(key)), |link| Some(&link.get_ref()?.chain))
            .find(|link| link.get_ref().is_some_and(|entry| entry.key == key))
    }

    fn make_newest(&self, s: Scope<'gc>, entry: Gc<'gc, Entry<'gc>>) {
        let runner_up = self.sentinel.older.get().expect("a ring has no end");
        runner_up.newer.set(s, entry.clone());
        entry.older.set(s, runner_up);
        entry.newer.set(s, self.sentinel.clone());
        self.sentinel.older.set(s, entry);
    }

    fn insert(&self, s: Scope<'gc>, key: u64, payload: Payload) {
        let bucket = self.bucket(key);
        let payload = Link::new(s.alloc(payload));
        let entry = s.alloc(Entry { key, payload, chain: bucket.clone(), ..Entry::default() });
        bucket.set(s, entry.clone());
        self.make_newest(s, entry);
    }

    /// Removes the oldest entry, and returns its key.
    fn evict(&self, s: Scope<'gc>) -> u64 {
        let oldest = self.sentinel.newer.get_ref().expect("a ring has no end");
        oldest.leave_ring(s);
        self.link_to(oldest.key).expect("every entry is indexed").set(s, oldest.chain.get());
        oldest.key
    }

    /// Reads or writes `key`, as `random` decides, and returns a number for the checksum.
    fn operate(&self, s: Scope<'gc>, key: u64, random: u64) -> u64 {
        let Some(entry) = self.link_to(key).and_then(Link::get) else {
            self.insert(s, key, Payload::new(random));
            return self.evict(s);
        };
        let outcome = if random >> 63 == 1 {
            entry.payload.set(s, s.alloc(Payload::new(random)));
            0
        } else {
            entry.payload.get_ref().expect("only the sentinel has no payload").digest()
        };
        entry.leave_ring(s);
        self.make_newest(s, entry);
        outcome
    }
}

pub fn run(heap: &Heap, capacity: u64) -> Measurement {
    let root = heap.scope(|s| s.root(&s.alloc(Cache::new(s, capacity))));
    for start in (0..capacity).step_by(BATCH as usize) {
        heap.scope(|s| {
            let cache = root.get(s);
            for key in start..capacity.min(start + BATCH) {
                cache.insert(s, key, Payload::new(key));
            }
        });
    }

    let mut generator = Random(1);
    let mut batch = |checksum: &mut Checksum| {
        heap.scope(|s| {
            let cache = Gc::as_ref(&root.get(s));
            for _ in 0..BATCH {
                let random = generator.draw();
                checksum.fold(cache.operate(s, below(random, 2 * capacity), random));
            }
        });
    };
    let mut checksum = Checksum::default();
    for _ in 0..WARM_UP_OPERATIONS / BATCH {
        batch(&mut checksum);
    }
    measure_batches(heap, checksum, MIN_OPERATIONS.max(capacity * 3 / 2) / BATCH, batch)
}
