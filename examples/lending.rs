//! Code that has a pointer and no scope: `Display` prints a cyclic value, and rayon's threads walk a graph.
//!
//! ```text
//! cargo run --release --example lending
//! ```

#![forbid(unsafe_code)]

use std::collections::HashSet;
use std::error::Error;
use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use chromagc::{Gc, GcVec, HeapBuilder, Scope, Trace};
use rayon::prelude::*;

#[derive(Trace)]
struct Town<'gc> {
    name: Gc<'gc, str>,
    roads: GcVec<'gc, Gc<'gc, Self>>,
    is_visited: AtomicBool,
}

/// So many towns in a ring, each with a road to the next and one across.
fn ring<'gc>(s: Scope<'gc>, count: usize) -> Gc<'gc, Town<'gc>> {
    let town = |number| {
        let name = s.alloc_str(&format!("T{number}"));
        s.alloc(Town { name, roads: GcVec::new(), is_visited: AtomicBool::new(false) })
    };
    let towns: Vec<_> = (0..count).map(town).collect();
    for (number, town) in towns.iter().enumerate() {
        [number + 1, number * 2]
            .into_iter()
            .for_each(|to| town.roads.push(s, towns[to % count].clone()));
    }
    towns[0].clone()
}

/// Prints each town once, followed by all that it leads to.
struct Map<'gc>(Gc<'gc, Town<'gc>>);

impl fmt::Display for Map<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Gc::with_scope(&self.0, |s, town| print(s, &town, &mut HashSet::new(), f))
    }
}

fn print<'gc>(
    s: Scope<'gc>,
    town: &Gc<'gc, Town<'gc>>,
    printed: &mut HashSet<u64>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    if !printed.insert(Gc::id(town)) {
        return write!(f, " {}", town.name);
    }
    write!(f, " ({}", town.name)?;
    town.roads.iter(s).try_for_each(|next| print(s, &next, printed, f))?;
    write!(f, ")")
}

/// Counts the towns that `start` leads to, breadth first. A scope stays on its thread, and a pointer need not.
fn count<'gc>(s: Scope<'gc>, start: Gc<'gc, Town<'gc>>) -> usize {
    start.is_visited.store(true, Relaxed);
    let (mut frontier, mut total) = (vec![start], 0);
    while !frontier.is_empty() {
        total += frontier.len();
        let expand = |town: &Gc<'gc, Town<'gc>>| {
            // No pointer can leave the thread's own scope, but a root can.
            Gc::with_scope(town, |s, town| {
                let unvisited =
                    town.roads.iter(s).filter(|next| !next.is_visited.swap(true, Relaxed));
                unvisited.map(|next| s.root(&next)).collect::<Vec<_>>()
            })
        };
        let roots: Vec<_> = frontier.par_iter().flat_map_iter(expand).collect();
        frontier = roots.iter().map(|root| root.get(s)).collect();
    }
    total
}

fn main() -> Result<(), Box<dyn Error>> {
    HeapBuilder::from_env()?.build()?.scope(|s| {
        println!("A small map:{}", Map(ring(s, 4)));
        println!("A large one has {} towns.", count(s, ring(s, 100_000)));
    });
    Ok(())
}
