use super::Payload;
use crate::{Link, Ptr, load, swap};
use yardstick::Bench;
use yardstick::spec::{BATCH, Request, Rng, fold, mix};

managed! {
    struct Entry {
        key: u64,
        payload: Link<Payload>,
        newer: Link<Entry>,
        older: Link<Entry>,
        chain: Link<Entry>,
    }
}

managed! {
    struct Cache {
        buckets: Vec<Link<Entry>>,
        // Closes the recency ring: its `older` is the newest entry, its `newer` the oldest.
        sentinel: Ptr<Entry>,
    }
}

impl Entry {
    fn new(key: u64, payload: Option<Ptr<Payload>>) -> Ptr<Self> {
        Ptr::new(Self {
            key,
            payload: Link::new(payload),
            newer: Link::new(None),
            older: Link::new(None),
            chain: Link::new(None),
        })
    }

    fn unlink(&self) {
        let newer = swap(&self.newer, None).unwrap();
        let older = swap(&self.older, None).unwrap();
        swap(&older.newer, Some(newer.clone()));
        swap(&newer.older, Some(older));
    }
}

impl Cache {
    fn new(size: u64) -> Ptr<Self> {
        let sentinel = Entry::new(0, None);
        swap(&sentinel.newer, Some(sentinel.clone()));
        swap(&sentinel.older, Some(sentinel.clone()));
        let buckets = (0..size.next_power_of_two()).map(|_| Link::new(None));
        Ptr::new(Self { buckets: buckets.collect(), sentinel })
    }

    fn bucket(&self, key: u64) -> &Link<Entry> {
        &self.buckets[mix(key) as usize & (self.buckets.len() - 1)]
    }

    fn find(&self, key: u64) -> Option<Ptr<Entry>> {
        let mut entry = load(self.bucket(key))?;
        while entry.key != key {
            entry = load(&entry.chain)?;
        }
        Some(entry)
    }

    fn push_newest(&self, entry: Ptr<Entry>) {
        let older = swap(&self.sentinel.older, Some(entry.clone())).unwrap();
        swap(&entry.newer, swap(&older.newer, Some(entry.clone())));
        swap(&entry.older, Some(older));
    }

    fn insert(&self, key: u64, seed: u64) {
        let entry = Entry::new(key, Some(Payload::new(seed)));
        swap(&entry.chain, swap(self.bucket(key), Some(entry.clone())));
        self.push_newest(entry);
    }

    fn evict(&self) -> u64 {
        let oldest = load(&self.sentinel.newer).unwrap();
        oldest.unlink();
        let rest = swap(&oldest.chain, None);
        let bucket = self.bucket(oldest.key);
        let mut before = load(bucket).unwrap();
        if before.key == oldest.key {
            swap(bucket, rest);
            return oldest.key;
        }
        while let Some(next) = load(&before.chain).filter(|next| next.key != oldest.key) {
            before = next;
        }
        swap(&before.chain, rest);
        oldest.key
    }

    fn serve(&self, request: Request) -> u64 {
        let Some(entry) = self.find(request.key) else {
            self.insert(request.key, request.seed);
            return self.evict();
        };
        let result = if request.is_put {
            swap(&entry.payload, Some(Payload::new(request.seed)));
            0
        } else {
            load(&entry.payload).unwrap().digest()
        };
        entry.unlink();
        self.push_newest(entry);
        result
    }
}

pub fn run(mut bench: Bench) -> ! {
    let size = bench.size;
    let cache = Cache::new(size);
    for key in 0..size {
        cache.insert(key, key);
    }
    let mut rng = Rng(1);
    let mut sum = 0;
    bench.time_batches(|| {
        for _ in 0..BATCH {
            sum = fold(sum, cache.serve(Request::draw(&mut rng, size)));
        }
    });
    bench.finish(sum)
}
