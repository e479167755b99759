//! A graph in the heap with every strength of pointer, changed in step with its plain twin.

use std::collections::HashSet;

use chromagc::{
    Ephemeron, FinalizationQueue, Gc, Heap, Link, PhantomQueue, Root, Scope, Soft, Trace, Weak,
};
use fastrand::Rng;

use super::plain::{Plain, Record, Tie};
use crate::support::{Drops, OnDrop};

const ROOTS: usize = 10;

#[derive(Trace)]
struct Vertex<'gc> {
    number: Gc<'gc, usize>,
    strong: Link<'gc, Self>,
    soft: Link<'gc, Soft<'gc, Self>>,
    weak: Link<'gc, Weak<'gc, Self>>,
    ephemeron: Link<'gc, Ephemeron<'gc, Self, Self>>,
    token: OnDrop,
}

type Pointer<'gc> = Gc<'gc, Vertex<'gc>>;

#[derive(Default)]
pub struct World {
    plain: Plain,
    roots: [Option<(usize, Root<Vertex<'static>>)>; ROOTS],
    finalizers: FinalizationQueue<Vertex<'static>>,
    phantoms: PhantomQueue<usize>,
    drops: Drops,
    /// How often the program has met a cleared pointer, a finalized vertex and a phantom.
    pub met: [usize; 3],
    /// Set for a heap that runs short, since the model does not expect a soft pointer to be cleared.
    pub avoids_soft: bool,
}

impl World {
    fn rooted(&self) -> impl Iterator<Item = usize> + use<> {
        self.roots.each_ref().map(|root| root.as_ref().map(|it| it.0)).into_iter().flatten()
    }

    fn create<'gc>(&mut self, s: Scope<'gc>) -> Pointer<'gc> {
        let number = self.plain.records.len();
        self.plain.records.push(Record::default());
        let vertex = s.alloc(Vertex {
            number: s.alloc(number),
            strong: Link::empty(),
            soft: Link::empty(),
            weak: Link::empty(),
            ephemeron: Link::empty(),
            token: self.drops.token(),
        });
        self.phantoms.register(s, &vertex, number);
        vertex
    }

    /// Checks a vertex against its record. Returns the targets of its strong pointer, its soft
    /// pointer and its ephemeron's value, and then the two keys.
    fn read<'gc>(&mut self, s: Scope<'gc>, vertex: &Vertex<'gc>) -> [Option<Pointer<'gc>>; 5] {
        let number_of = |target: &Option<Pointer<'gc>>| target.as_ref().map(|it| *it.number);
        let (number, plain) = (*vertex.number, &mut self.plain);
        assert!(!plain.records[number].gone, "{number} is back after its phantom");
        let (strong, soft) = (vertex.strong.get(), vertex.soft.get().and_then(|it| it.upgrade(s)));
        assert_eq!([&strong, &soft].map(number_of), plain.records[number].edges);

        let weak = vertex.weak.get().and_then(|it| it.upgrade(s));
        let (key, value) = vertex.ephemeron.get().and_then(|it| it.get(s)).unzip();
        let found = [(number_of(&weak), None), (number_of(&key), number_of(&value))];
        for (index, found) in found.into_iter().enumerate() {
            let Some(mut tie) = plain.records[number].ties[index] else { continue };
            if found.0.is_none() {
                assert!(plain.has_lapsed(tie.key, tie.held_at), "{number} lost a living key");
                tie.cleared = true;
                self.met[0] += 1;
            } else {
                assert_eq!((found, tie.cleared), ((Some(tie.key), tie.value), false));
                tie.held_at = plain.now;
            }
            plain.records[number].ties[index] = Some(tie);
        }
        [strong, soft, value, weak, key]
    }

    /// The end of a short random walk from a root.
    fn pick<'gc>(&mut self, s: Scope<'gc>, rng: &mut Rng) -> Pointer<'gc> {
        let Some((_, root)) = &self.roots[rng.usize(..ROOTS)] else { return self.create(s) };
        (0..rng.u8(..4)).fold(root.get(s), |vertex, _| {
            let targets: Vec<_> = self.read(s, &vertex).into_iter().flatten().collect();
            rng.choice(targets).unwrap_or(vertex)
        })
    }

    fn pop_finalized<'gc>(&mut self, s: Scope<'gc>) -> Option<Pointer<'gc>> {
        let vertex = self.finalizers.pop()?.get(s);
        let (number, plain) = (*vertex.number, &mut self.plain);
        assert!(!plain.records[number].registered_at.is_empty(), "{number} arrived too often");
        let registered_at = plain.records[number].registered_at.remove(0);
        assert!(plain.has_lapsed(number, registered_at), "{number} was finalized alive");
        self.read(s, &vertex);
        self.met[1] += 1;
        Some(vertex)
    }

    fn drain_phantoms(&mut self) {
        let records = &self.plain.records;
        let awaited = (0..records.len()).filter(|&it| !records[it].registered_at.is_empty());
        let reachable = self.plain.reach(self.rooted().chain(awaited));
        while let Some(number) = self.phantoms.pop() {
            assert!(!reachable[number], "the phantom of {number} came early");
            self.plain.records[number].gone = true;
            self.met[2] += 1;
        }
    }

    /// Makes one random change.
    pub fn step(&mut self, s: Scope<'_>, rng: &mut Rng) {
        let (owner, now) = (self.pick(s, rng), self.plain.now);
        let target = match rng.u8(..4) {
            0 => self.create(s),
            1 => self.pop_finalized(s).unwrap_or_else(|| self.pick(s, rng)),
            _ => self.pick(s, rng),
        };
        let value = if rng.bool() { self.create(s) } else { self.pick(s, rng) };
        let (record, key) = (&mut self.plain.records[*owner.number], *target.number);
        let tie = Tie { key, value: None, held_at: now, cleared: false };
        match rng.u8(..14) {
            0 | 1 => {
                owner.strong.set(s, target);
                record.edges[0] = Some(key);
            }
            2 if !self.avoids_soft => {
                owner.soft.set(s, s.alloc(Soft::new(s, &target)));
                record.edges[1] = Some(key);
            }
            3..=5 => {
                owner.weak.set(s, s.alloc(Weak::new(s, &target)));
                record.ties[0] = Some(tie);
            }
            6..=8 => {
                owner.ephemeron.set(s, s.alloc(Ephemeron::new(s, &target, &value)));
                record.ties[1] = Some(Tie { value: Some(*value.number), ..tie });
            }
            9 | 10 => {
                self.finalizers.register(s, &owner);
                record.registered_at.push(now);
            }
            _ => self.roots[rng.usize(..ROOTS)] = Some((key, s.root(&target))),
        }
        self.drain_phantoms();
        self.plain.tick(self.rooted());
    }

    /// Collects until nothing more is finalized. Then exactly what is reachable must be left.
    pub fn settle(&mut self, heap: &Heap) {
        loop {
            heap.collect();
            if heap.scope(|s| std::iter::from_fn(|| self.pop_finalized(s)).count()) == 0 {
                break;
            }
            self.plain.tick(self.rooted());
        }
        heap.scope(|s| {
            let mut stack: Vec<_> = self.roots.iter().flatten().map(|it| it.1.get(s)).collect();
            let mut seen = HashSet::new();
            while let Some(vertex) = stack.pop() {
                if seen.insert(*vertex.number) {
                    stack.extend(self.read(s, &vertex).into_iter().flatten());
                }
            }
        });
        self.drain_phantoms();
        let reachable = self.plain.reach(self.rooted());
        for (number, (record, &reachable)) in self.plain.records.iter().zip(&reachable).enumerate()
        {
            assert_eq!(record.gone, !reachable, "the phantom of {number} is wrong");
            assert!(reachable || record.registered_at.is_empty(), "{number} was not finalized");
        }
        assert_eq!(self.drops.alive(), reachable.iter().filter(|&&it| it).count());
        self.plain.tick(self.rooted());
    }
}
