//! The random program that each thread runs.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Mutex;

use chromagc::{Gc, Heap, Scope};
use fastrand::Rng;

use super::graph::{Anchor, Graph, Loose, Vertex};
use super::slots::DEGREE;
use crate::support::{KIB, litter};

const ANCHORS: usize = 24;
/// The most operations in the inner scopes of one outermost scope.
const INNER_OPERATIONS: usize = 40;

/// The pointers that one scope's code has.
type Held<'gc> = Vec<Gc<'gc, Vertex<'gc>>>;

/// What is left of a program in inner scopes. A calm one does nothing that raises floors.
struct Nesting {
    operations: usize,
    is_calm: bool,
}

pub struct Mutator<'a> {
    graph: &'a Graph,
    /// The roots through which threads find each other's vertices.
    exchange: &'a Mutex<Vec<Anchor>>,
    pub anchors: Vec<Anchor>,
    pub rng: Rng,
}

impl<'a> Mutator<'a> {
    pub fn new<M>(
        heap: &Heap<M>,
        graph: &'a Graph,
        exchange: &'a Mutex<Vec<Anchor>>,
        mut rng: Rng,
    ) -> Self {
        let anchors: Vec<_> = heap.scope(|s| {
            let s = s.shared();
            let anchor = |_| Anchor::new(s, &graph.add(s, Default::default(), &mut rng));
            (0..ANCHORS).map(anchor).collect()
        });
        exchange.lock().unwrap().extend_from_slice(&anchors[..4]);
        Self { graph, exchange, anchors, rng }
    }

    pub fn run<M>(&mut self, heap: &Heap<M>, scopes: usize) {
        for _ in 0..scopes {
            heap.scope(|s| {
                for _ in 0..self.rng.usize(1..16) {
                    self.step(s.shared());
                }
                if self.rng.u8(..8) == 0 {
                    heap.scope(|nested| self.step(nested.shared()));
                }
                if self.rng.u8(..4) == 0 {
                    let mut nesting =
                        Nesting { operations: INNER_OPERATIONS, is_calm: self.rng.bool() };
                    let mut held = vec![self.pick(s.shared())];
                    while nesting.operations > 0 {
                        self.work(s.shared(), &mut held, &mut nesting);
                    }
                }
            });
            self.trade_roots();
        }
    }

    /// Clones one root and drops another, outside any scope.
    fn trade_roots(&mut self) {
        let mut exchange = self.exchange.lock().unwrap();
        let (ours, theirs) = (self.rng.usize(..ANCHORS), self.rng.usize(..exchange.len()));
        match self.rng.u8(..8) {
            0 => exchange[theirs] = self.anchors[ours].clone(),
            1 => self.anchors[ours] = exchange[theirs].clone(),
            _ => {}
        }
    }

    fn step(&mut self, s: Scope<'_>) {
        let graph = self.graph;
        let vertex = self.pick(s);
        match self.rng.u8(..16) {
            // Insert a vertex into an edge.
            0..5 => {
                let displaced = graph.swap(s, &vertex, Loose::default(), &mut self.rng);
                let mut edges = [displaced, Loose::to(self.pick(s)), Loose::default()];
                self.rng.shuffle(&mut edges);
                let new = graph.add(s, edges, &mut self.rng);
                graph.swap(s, &vertex, Loose::to(new), &mut self.rng);
            }
            // Move an edge, perhaps from a vertex that the marker has yet to reach.
            5..8 => {
                let taken = graph.swap(s, &vertex, Loose::default(), &mut self.rng);
                let displaced = graph.swap(s, &self.pick(s), taken, &mut self.rng);
                graph.swap(s, &vertex, displaced, &mut self.rng);
            }
            8 => _ = graph.swap(s, &vertex, Loose::to(self.pick(s)), &mut self.rng),
            9 => _ = graph.swap(s, &vertex, Loose::default(), &mut self.rng),
            // Leave the only path to a part of the graph in a new root.
            10 => {
                let taken = graph.swap(s, &vertex, Loose::default(), &mut self.rng);
                let replaced = self.rng.usize(..ANCHORS);
                let edges = [taken, Loose::to(self.anchors[replaced].get(s)), Loose::default()];
                self.anchors[replaced] = Anchor::new(s, &graph.add(s, edges, &mut self.rng));
            }
            11 => litter(s, self.rng.usize(..128 * KIB)).unwrap(),
            _ => _ = graph.check(s, &vertex),
        }
    }

    /// A few operations on the vertices that this scope holds, some of which open inner scopes.
    fn work<'gc>(&mut self, s: Scope<'gc>, held: &mut Held<'gc>, nesting: &mut Nesting) {
        let graph = self.graph;
        for _ in 0..self.rng.u8(1..6) {
            let Some(left) = nesting.operations.checked_sub(1) else { break };
            nesting.operations = left;
            let [vertex, other] = [(); 2].map(|()| self.rng.choice(&*held).unwrap().clone());
            match self.rng.u8(..if nesting.is_calm { 13 } else { 16 }) {
                0..4 => held.push(graph.add(
                    s,
                    [Loose::to(other), Loose::default(), Loose::default()],
                    &mut self.rng,
                )),
                4..8 if nesting.is_calm && !vertex.slots.are_listable() => {}
                4..7 => {
                    _ = graph.swap(
                        s,
                        &vertex,
                        Loose::to(held[held.len() - 1].clone()),
                        &mut self.rng,
                    )
                }
                7 => _ = graph.swap(s, &vertex, Loose::default(), &mut self.rng),
                8 => held.extend(graph.follow(s, &vertex, self.rng.usize(..DEGREE))),
                9 => held.insert(0, self.pick(s)),
                10..12 => {
                    let some: Held = s.inner(vec![vertex, other], |inner, mut own| {
                        self.work(inner, &mut own, nesting);
                        if !nesting.is_calm && self.rng.u8(..4) == 0 {
                            self.work(s, held, nesting);
                            self.work(inner, &mut own, nesting);
                        }
                        self.rng.choose_multiple(own, 2)
                    });
                    held.extend(some);
                }
                12 => held.extend(s.repeat::<Held, Held>(vec![vertex, other], |s, mut own| {
                    self.work(s, &mut own, nesting);
                    let some = self.rng.choose_multiple(own, 3);
                    if self.rng.u8(..4) == 0 { Break(some) } else { Continue(some) }
                })),
                13 => self.anchors[self.rng.usize(..ANCHORS)] = Anchor::new(s, &vertex),
                14 => Gc::with_scope(&vertex, |s, vertex| self.work(s, &mut vec![vertex], nesting)),
                _ => self.step(s),
            }
        }
        held.iter().for_each(|vertex| _ = graph.check(s, vertex));
    }

    /// The end of a random walk from one of this thread's roots.
    fn pick<'gc>(&mut self, s: Scope<'gc>) -> Gc<'gc, Vertex<'gc>> {
        let start = self.anchors[self.rng.usize(..ANCHORS)].get(s);
        (0..self.rng.u8(..12)).fold(start, |vertex, _| {
            self.graph.follow(s, &vertex, self.rng.usize(..DEGREE)).unwrap_or(vertex)
        })
    }
}
