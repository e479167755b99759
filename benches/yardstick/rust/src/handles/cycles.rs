use crate::{COLLECTS_CYCLES, Link, Ptr, load, swap};
use yardstick::Bench;
use yardstick::spec::{CYCLES_KEEP_EVERY, CYCLES_STEPS, Rng, Shape, fold};

managed! {
    struct Node {
        value: u64,
        next: Link<Node>,
        chord: Link<Node>,
    }
}

fn build(shape: Shape) -> Ptr<Node> {
    let node = |i, next, chord| {
        Ptr::new(Node { value: shape.value(i), next: Link::new(next), chord: Link::new(chord) })
    };
    let first = node(0, None, None);
    let mut last = first.clone();
    for i in 1..shape.nodes() {
        last = node(i, Some(last), shape.has_chords().then(|| first.clone()));
    }
    swap(&first.next, Some(last));
    first
}

fn score(first: &Node) -> u64 {
    let mut sum = first.value;
    let mut node = load(&first.next).unwrap();
    while node.value != first.value {
        sum += node.value + load(&node.chord).map_or(0, |target| target.value);
        node = load(&node.next).unwrap();
    }
    sum
}

fn discard(first: Ptr<Node>) {
    if !COLLECTS_CYCLES {
        // Every cycle runs through this one edge.
        swap(&first.next, None);
    }
}

pub fn run(bench: Bench) -> ! {
    let mut window: Vec<Option<Ptr<Node>>> = vec![None; bench.size as usize];
    let mut rng = Rng(1);
    let mut sum = 0;
    for step in 0..CYCLES_STEPS {
        let graph = build(Shape(rng.draw()));
        sum = fold(sum, score(&graph));
        if step % CYCLES_KEEP_EVERY != 0 {
            discard(graph);
            continue;
        }
        let slot = step / CYCLES_KEEP_EVERY % bench.size;
        if let Some(old) = window[slot as usize].replace(graph) {
            sum = fold(sum, score(&old));
            discard(old);
        }
    }
    bench.finish(sum)
}
