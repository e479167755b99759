//! Random programs under a counting global allocator: all that a heap holds is counted, the count stays under
//! the limit, and allocation fails only when live data fills it.

use chromagc::{
    Collector, FinalizationQueue, Gc, GcLock, GcMap, GcVec, Heap, OutOfMemory, Root, Scope, Trace,
    Weak,
};
use fastrand::Rng;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use std::alloc::System;
use std::collections::{BTreeMap, HashMap};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const MIB: usize = 1 << 20;
const LIMIT: usize = 24 * MIB;
/// What no account has: the collector's work lists, the descriptions of pages, and the error of estimates.
const UNCOUNTED: usize = 2 * MIB;
/// The most that one step allocates, apart from a rare surprise.
const STEP: usize = 3 * MIB;

#[derive(Trace)]
enum Value<'gc> {
    Slice(Gc<'gc, [u8]>),
    Nested(Vec<Option<Box<str>>>),
    Vector(GcVec<'gc, String>),
    Map(GcMap<'gc, usize, Vec<u8>>),
    Table(GcLock<'gc, HashMap<usize, String>>),
    Tree(GcLock<'gc, BTreeMap<usize, GcLock<'gc, Vec<u8>>>>),
    /// Small objects with ids, and weak pointers to them.
    Objects(GcVec<'gc, (Gc<'gc, usize>, Weak<'gc, usize>)>),
}

/// Sizes of every magnitude, that add up to at most a third of a [`STEP`].
fn sizes(random: &mut Rng) -> impl ExactSizeIterator<Item = usize> + use<> {
    let size = 1 + random.usize(..1 << random.clone().u32(4..=20));
    std::iter::repeat_n(size, random.usize(1..=(MIB / size).clamp(1, 2000)))
}

fn make<'gc>(s: Scope<'gc>, random: &mut Rng) -> Result<Gc<'gc, Value<'gc>>, OutOfMemory> {
    let value = match random.u8(..7) {
        0 => Value::Slice(s.try_alloc_slice((0..sizes(random).sum()).map(|_: usize| 0))?),
        1 => Value::Nested(sizes(random).map(|size| Some("x".repeat(size).into())).collect()),
        2 => Value::Vector(GcVec::new()),
        3 => Value::Map(GcMap::new()),
        4 => Value::Table(GcLock::default()),
        5 => Value::Tree(GcLock::default()),
        _ => Value::Objects(GcVec::new()),
    };
    s.try_alloc(value)
}

fn write<'gc>(s: Scope<'gc>, value: &Value<'gc>, random: &mut Rng) -> Result<(), OutOfMemory> {
    let shrinks = random.u8(..8) == 0;
    // A write under a lock cannot fail, so a program that must not pass the limit asks first.
    let ask = || s.try_alloc(Vec::<u8>::with_capacity(MIB)).map(drop);
    let mut entries = sizes(random).map(|size| (random.usize(..5000), size));
    match value {
        Value::Slice(_) | Value::Nested(_) => {}
        Value::Vector(vector) if shrinks => vector.clear(s),
        Value::Vector(vector) => {
            entries.try_for_each(|(_, size)| vector.try_push(s, String::with_capacity(size)))?
        }
        Value::Map(map) if shrinks => entries.for_each(|(key, _)| drop(map.remove(s, &key))),
        Value::Map(map) => entries.try_for_each(|(key, size)| {
            map.try_insert(s, key, Vec::with_capacity(size)).map(drop)
        })?,
        Value::Table(table) if shrinks => *table.write(s) = HashMap::new(),
        Value::Table(table) => {
            ask()?;
            table.write(s).extend(entries.map(|(key, size)| (key, String::with_capacity(size))));
        }
        Value::Tree(tree) => {
            ask()?;
            for (key, size) in entries {
                tree.write(s).entry(key).or_default();
                *tree.read(s)[&key].write(s) = Vec::with_capacity(if shrinks { 0 } else { size });
            }
        }
        Value::Objects(objects) => entries.try_for_each(|(key, _)| {
            let object = s.try_alloc(key)?;
            Gc::id(&object);
            objects.try_push(s, (object.clone(), Weak::try_new(s, &object)?))
        })?,
    }
    Ok(())
}

fn run(collector: Collector, seed: u64) {
    let region = Region::new(ALLOCATOR);
    let held = || region.change().bytes_allocated.saturating_sub(region.change().bytes_deallocated);
    let heap = Heap::builder().collector(collector).max_heap(LIMIT).build().unwrap();
    let (mut random, finalized) =
        (Rng::with_seed(seed), FinalizationQueue::<Value<'static>>::new());
    let (mut values, mut failures) = (Vec::<Root<Value<'static>>>::new(), 0);
    for step in 0..600 {
        let case = format!("{collector}, seed {seed}, step {step}");
        let surprise = if random.u8(..16) == 0 { random.usize(..LIMIT / 2) } else { 0 };
        let result = heap.scope(|s| {
            let taken = heap.stats().committed_bytes + held();
            assert!(
                taken <= LIMIT + LIMIT / 4,
                "{case}: {taken} bytes are taken, and {:?}",
                heap.stats()
            );
            s.try_alloc(Vec::<u8>::with_capacity(surprise))?;
            if values.is_empty() || random.u8(..4) == 0 {
                let value = make(s, &mut random)?;
                if random.u8(..8) == 0 {
                    finalized.register(s, &value);
                }
                values.push(s.root(&value));
            }
            write(s, &values[random.usize(..values.len())].get(s), &mut random)
        });
        while finalized.pop().is_some() {}
        if result.is_err() || step % 100 == 99 {
            heap.collect();
            let stats = heap.stats();
            let outside = stats.owned_bytes + stats.table_bytes;
            assert!(
                held() <= outside + UNCOUNTED,
                "{case}: {} bytes are held, and {stats:?}",
                held()
            );
            if let Err(error) = result {
                assert!(
                    stats.used_bytes + outside + STEP + surprise > LIMIT / 5 * 4,
                    "{case}: {error}, with {stats:?}"
                );
                failures += 1;
                values.retain(|_| random.bool());
            }
        } else if random.u8(..10) == 0 {
            values.swap_remove(random.usize(..values.len()));
        }
    }
    assert!(failures > 0, "{collector}, seed {seed}: the heap never filled");
}

/// The allocator counts for the whole process, so the programs take turns in one test.
#[test]
fn random_programs_stay_under_the_limit_and_fail_only_when_it_is_full() {
    let seeds =
        std::env::var("TEST_SEEDS").map_or(3, |count| count.parse().expect("a number of seeds"));
    for &collector in Collector::ALL.iter().filter(|it| it.constraints().frees) {
        (0..seeds).for_each(|seed| run(collector, seed));
    }
}
