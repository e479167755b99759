//! `cells`, `documents` and `tables` on gc-arena.

use crate::{PACING, Table};
use gc_arena::lock::RefLock;
use gc_arena::{Arena, Collect, Gc, Mutation, Rootable};
use std::collections::HashMap;
use yardstick::Bench;
use yardstick::spec::{self, BATCH, Rng, below, fold};

#[derive(Collect)]
#[collect(no_drop)]
struct Cell<'gc> {
    value: u64,
    edges: Vec<Gc<'gc, RefLock<Cell<'gc>>>>,
}

pub fn cells(mut bench: Bench) -> ! {
    let (size, mut rng, mut sum) = (bench.size, Rng(1), 0);
    let mut arena = Arena::<Rootable![Vec<Gc<'_, RefLock<Cell<'_>>>>]>::new(|mc| {
        let nodes: Vec<_> = (0..size)
            .map(|value| Gc::new(mc, RefLock::new(Cell { value, edges: Vec::new() })))
            .collect();
        for node in &nodes {
            node.borrow_mut(mc).edges =
                (0..spec::CELLS_DEGREE).map(|_| nodes[below(rng.draw(), size) as usize]).collect();
        }
        nodes
    });
    arena.metrics().set_pacing(PACING);
    bench.start();
    for _ in 0..spec::CELLS_WALKS {
        arena.mutate(|mc, nodes| {
            let mut here = nodes[below(rng.draw(), size) as usize];
            for step in 0..spec::CELLS_STEPS {
                let next = {
                    let node = here.borrow();
                    sum = fold(sum, node.value);
                    node.edges[below(rng.draw(), spec::CELLS_DEGREE) as usize]
                };
                if step % 4 == 0 {
                    here.borrow_mut(mc).value += 1;
                }
                here = next;
            }
            here.borrow_mut(mc).edges.swap(0, 1);
        });
        arena.collect_debt();
    }
    bench.finish(sum)
}

#[derive(Collect)]
#[collect(no_drop)]
struct Document<'gc> {
    text: String,
    children: Vec<Gc<'gc, Document<'gc>>>,
}

fn build<'gc>(mc: &Mutation<'gc>, depth: u64, rng: &mut Rng) -> Gc<'gc, Document<'gc>> {
    let text = spec::text(rng);
    Gc::new(
        mc,
        Document {
            text,
            children: spec::children(depth).map(|_| build(mc, depth - 1, rng)).collect(),
        },
    )
}

fn length(node: &Document) -> u64 {
    node.text.len() as u64 + node.children.iter().map(|child| length(child)).sum::<u64>()
}

pub fn documents(mut bench: Bench) -> ! {
    let (size, mut rng, mut sum) = (bench.size, Rng(1), 0);
    let mut arena = Arena::<Rootable![Table<'_, Document<'_>>]>::new(|mc| {
        let shelf = Table::new(mc, size);
        for slot in 0..size as usize {
            shelf.swap(mc, slot, Some(build(mc, spec::DOCUMENTS_DEPTH, &mut rng)));
        }
        shelf
    });
    arena.metrics().set_pacing(PACING);
    bench.start();
    for _ in 0..spec::DOCUMENTS_REPLACEMENTS {
        arena.mutate(|mc, shelf| {
            let slot = below(rng.draw(), size) as usize;
            sum = fold(sum, length(&shelf.get(slot).unwrap()));
            shelf.swap(mc, slot, Some(build(mc, spec::DOCUMENTS_DEPTH, &mut rng)));
        });
        arena.collect_debt();
    }
    bench.finish(sum)
}

pub fn tables(bench: Bench) -> ! {
    let (mut rng, mut sum) = (Rng(1), 0);
    let mut arena = Arena::<Rootable![()]>::new(|_| ());
    arena.metrics().set_pacing(PACING);
    for _ in 0..spec::tables_rounds(bench.size) / BATCH {
        arena.mutate(|mc, ()| {
            for _ in 0..BATCH {
                let (keys, values) = (
                    Gc::new(mc, RefLock::new(Vec::new())),
                    Gc::new(mc, RefLock::new(HashMap::new())),
                );
                for value in 0..bench.size {
                    let key = rng.draw();
                    keys.borrow_mut(mc).push(key);
                    values.borrow_mut(mc).insert(key, value);
                }
                for &key in keys.borrow().iter() {
                    sum = fold(sum, key ^ values.borrow()[&key]);
                }
            }
        });
        arena.collect_debt();
    }
    bench.finish(sum)
}
