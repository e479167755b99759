//! Two threads rewire a cyclic graph while the collector moves it.
//!
//! ```text
//! cargo run --release --example tour
//! CHROMAGC=collector=serial cargo run --release --example tour
//! ```

#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{iter, ptr, thread};

use chromagc::{Gc, Heap, HeapBuilder, Link, Root, Scope, Trace};

const TOWNS: usize = 50_000;
const THREADS: u64 = 2;
const SCOPES_PER_THREAD: u64 = 50_000;
const TRIPS_PER_SCOPE: u64 = 20;

/// The towns form one ring. Each also has a road to some other town, and the road leads back.
#[derive(Trace)]
struct Town<'gc> {
    number: usize,
    visits: AtomicU64,
    next: Link<'gc, Self>,
    road: Link<'gc, Road<'gc>>,
}

#[derive(Trace)]
struct Road<'gc> {
    from: Gc<'gc, Town<'gc>>,
    to: Gc<'gc, Town<'gc>>,
}

/// A root keeps its object alive between scopes, and may be shared with other threads.
type Map = Root<[Gc<'static, Town<'static>>]>;

fn build_road<'gc>(s: Scope<'gc>, from: &Gc<'gc, Town<'gc>>, to: &Gc<'gc, Town<'gc>>) {
    from.road.set(s, s.alloc(Road { from: from.clone(), to: to.clone() }));
}

fn build_map(heap: &Heap) -> Map {
    heap.scope(|s| {
        let towns = s.alloc_slice((0..TOWNS).map(|number| {
            let visits = AtomicU64::new(0);
            s.alloc(Town { number, visits, next: Link::empty(), road: Link::empty() })
        }));
        for (town, next) in towns.iter().zip(towns.iter().cycle().skip(1)) {
            town.next.set(s, next.clone());
            build_road(s, town, next);
        }
        s.root(&towns)
    })
}

/// Takes random roads, and replaces each one behind it. The collector changes phase only between
/// scopes, so they are kept short.
fn travel(heap: &Heap, map: &Map, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..SCOPES_PER_THREAD {
        heap.scope(|s| {
            let towns = map.get(s);
            for _ in 0..TRIPS_PER_SCOPE {
                let road = towns[rng.usize(..TOWNS)].road.get().expect("every town has a road");
                road.to.visits.fetch_add(1, Relaxed);
                build_road(s, &road.from, &towns[rng.usize(..TOWNS)]);
            }
        });
    }
}

/// Checks the ring and the roads, and returns the total of all visits.
fn check(heap: &Heap, map: &Map) -> u64 {
    heap.scope(|s| {
        let towns = map.get(s);
        let ring = iter::successors(Some(towns[0].clone()), |town| town.next.get());
        for (step, town) in ring.take(TOWNS + 1).enumerate() {
            let road = town.road.get().expect("every town has a road");
            assert_eq!(town.number, step % TOWNS);
            assert!(Gc::ptr_eq(&road.from, &town) && Gc::ptr_eq(&road.to, &towns[road.to.number]));
        }
        towns.iter().map(|town| town.visits.load(Relaxed)).sum()
    })
}

/// The identity and the present address of each town.
fn locate(heap: &Heap, map: &Map) -> Vec<(u64, usize)> {
    heap.scope(|s| map.get(s).iter().map(|it| (Gc::id(it), ptr::from_ref(&**it).addr())).collect())
}

fn tour(heap: &Heap) {
    let map = build_map(heap);
    let before = locate(heap, &map);
    println!("Built a ring of {TOWNS} towns on the {} collector.", heap.collector());

    thread::scope(|threads| {
        for seed in 0..THREADS {
            let map = &map;
            threads.spawn(move || travel(heap, map, seed));
        }
        heap.collect();
    });
    let visits = check(heap, &map);
    assert_eq!(visits, THREADS * SCOPES_PER_THREAD * TRIPS_PER_SCOPE);
    println!("{THREADS} threads replaced {visits} roads. The graph is intact.");

    let after = locate(heap, &map);
    assert!(iter::zip(&before, &after).all(|(old, new)| old.0 == new.0));
    let moved = iter::zip(&before, &after).filter(|(old, new)| old.1 != new.1).count();
    println!("{moved} towns are at a new address, with the same identity.\n");

    drop(map);
    heap.collect();
    let stats = heap.stats();
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    println!("freed          {:.1} MiB", mebibytes(stats.freed_bytes));
    println!("moved          {:.1} MiB", mebibytes(stats.moved_bytes));
    println!("still in use   {} bytes", stats.used_bytes);
    println!("longest flip   {:.1?}", stats.max_flip);
    println!("longest pause  {:.1?}, counting waits for other threads", stats.max_pause);
}

fn main() -> ExitCode {
    match HeapBuilder::from_env().and_then(HeapBuilder::build) {
        Ok(heap) => tour(&heap),
        Err(error) => {
            eprintln!("tour: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
