//! `cells`, `documents` and `tables`, for the reference-counted baselines.
//!
//! Each supplies `Ptr<T>` at its crate root, and `Lock<T>` with `read` and `write`.

use crate::{Lock, Ptr, read, write};
use std::collections::HashMap;
use yardstick::Bench;
use yardstick::spec::{self, Rng, below, fold};

struct Cell {
    value: u64,
    edges: Vec<Ptr<Lock<Cell>>>,
}

pub fn cells(mut bench: Bench) -> ! {
    let (size, mut rng, mut sum) = (bench.size, Rng(1), 0);
    let nodes: Vec<_> =
        (0..size).map(|value| Ptr::new(Lock::new(Cell { value, edges: Vec::new() }))).collect();
    for node in &nodes {
        write(node).edges = (0..spec::CELLS_DEGREE)
            .map(|_| nodes[below(rng.draw(), size) as usize].clone())
            .collect();
    }
    bench.start();
    for _ in 0..spec::CELLS_WALKS {
        let mut here = nodes[below(rng.draw(), size) as usize].clone();
        for step in 0..spec::CELLS_STEPS {
            let next = {
                let node = read(&here);
                sum = fold(sum, node.value);
                node.edges[below(rng.draw(), spec::CELLS_DEGREE) as usize].clone()
            };
            if step % 4 == 0 {
                write(&here).value += 1;
            }
            here = next;
        }
        write(&here).edges.swap(0, 1);
    }
    bench.finish(sum)
}

struct Document {
    text: String,
    children: Vec<Ptr<Document>>,
}

fn build(depth: u64, rng: &mut Rng) -> Ptr<Document> {
    let text = spec::text(rng);
    Ptr::new(Document {
        text,
        children: spec::children(depth).map(|_| build(depth - 1, rng)).collect(),
    })
}

fn length(node: &Document) -> u64 {
    node.text.len() as u64 + node.children.iter().map(|child| length(child)).sum::<u64>()
}

pub fn documents(mut bench: Bench) -> ! {
    let (size, mut rng, mut sum) = (bench.size, Rng(1), 0);
    let shelf: Vec<_> =
        (0..size).map(|_| Lock::new(build(spec::DOCUMENTS_DEPTH, &mut rng))).collect();
    bench.start();
    for _ in 0..spec::DOCUMENTS_REPLACEMENTS {
        let slot = &shelf[below(rng.draw(), size) as usize];
        sum = fold(sum, length(&read(slot)));
        *write(slot) = build(spec::DOCUMENTS_DEPTH, &mut rng);
    }
    bench.finish(sum)
}

pub fn tables(bench: Bench) -> ! {
    let (mut rng, mut sum) = (Rng(1), 0);
    for _ in 0..spec::tables_rounds(bench.size) {
        // Or the optimizer would see that they never leave this loop, as a program's do.
        let (keys, values) = std::hint::black_box((
            Ptr::new(Lock::new(Vec::new())),
            Ptr::new(Lock::new(HashMap::new())),
        ));
        for value in 0..bench.size {
            let key = rng.draw();
            write(&keys).push(key);
            write(&values).insert(key, value);
        }
        for &key in read(&keys).iter() {
            sum = fold(sum, key ^ read(&values)[&key]);
        }
    }
    bench.finish(sum)
}
