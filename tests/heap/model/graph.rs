//! A managed graph and its plain twin, changed together.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use chromagc::{Gc, Heap, Link, Root, Scope, Trace};
use fastrand::Rng;

use super::slots::{DEGREE, Edge, Slots};
use crate::support::{OnDrop, collectors};

const MAX_VERTICES: usize = 1 << 16;

/// An index into the model.
type Name = usize;

#[derive(Trace)]
pub struct Vertex<'gc> {
    name: Name,
    /// The name in words, so that every vertex leads to an unsized object.
    label: Gc<'gc, str>,
    pub slots: Slots<'gc>,
    on_drop: OnDrop,
}

/// What is known about one vertex.
#[derive(Default)]
struct Record {
    /// Locked while the vertex's slots are changed, or compared with it.
    edges: Mutex<[Option<Name>; DEGREE]>,
    id: OnceLock<u64>,
    drops: AtomicU32,
}

/// An edge that is on its way to a slot, and where it should lead.
#[derive(Default)]
pub struct Loose<'gc>(Edge<'gc>, Option<Name>);

impl<'gc> Loose<'gc> {
    pub fn to(target: Gc<'gc, Vertex<'gc>>) -> Self {
        let name = target.name;
        Self(Link::new(target), Some(name))
    }
}

/// A root, and where it should lead.
#[derive(Clone)]
pub struct Anchor(Root<Vertex<'static>>, Name);

impl Anchor {
    pub fn new<'gc>(s: Scope<'gc>, vertex: &Gc<'gc, Vertex<'gc>>) -> Self {
        Self(s.root(vertex), vertex.name)
    }

    pub fn get<'gc>(&self, s: Scope<'gc>) -> Gc<'gc, Vertex<'gc>> {
        let vertex = self.0.get(s);
        assert_eq!(vertex.name, self.1, "a root leads to the wrong vertex");
        vertex
    }
}

pub struct Graph {
    records: Arc<[Record]>,
    created: AtomicUsize,
}

impl Graph {
    pub fn new() -> Self {
        Self::with_room_for(MAX_VERTICES)
    }

    pub fn with_room_for(vertices: usize) -> Self {
        let records = (0..vertices).map(|_| Record::default()).collect();
        Self { records, created: AtomicUsize::new(0) }
    }

    pub fn add<'gc>(
        &self,
        s: Scope<'gc>,
        edges: [Loose<'gc>; DEGREE],
        rng: &mut Rng,
    ) -> Gc<'gc, Vertex<'gc>> {
        let name = self.created.fetch_add(1, Relaxed);
        *self.records[name].edges.lock().unwrap() = edges.each_ref().map(|edge| edge.1);
        let records = self.records.clone();
        s.alloc(Vertex {
            name,
            label: s.alloc_str(&name.to_string()),
            slots: Slots::new(s, edges.map(|edge| edge.0), rng),
            on_drop: OnDrop::new(move || _ = records[name].drops.fetch_add(1, Relaxed)),
        })
    }

    /// Puts `new` in a random slot, and returns what was there. An immutable vertex loses nothing.
    pub fn swap<'gc>(
        &self,
        s: Scope<'gc>,
        vertex: &Vertex<'gc>,
        new: Loose<'gc>,
        rng: &mut Rng,
    ) -> Loose<'gc> {
        let index = rng.usize(..DEGREE);
        let mut expected = self.records[vertex.name].edges.lock().unwrap();
        match vertex.slots.swap(s, index, new.0, rng) {
            Some(old) => Loose(old, std::mem::replace(&mut expected[index], new.1)),
            None => Loose::default(),
        }
    }

    /// Follows an edge without the model's lock, which would order the threads and hide races.
    pub fn follow<'gc>(
        &self,
        s: Scope<'gc>,
        vertex: &Vertex<'gc>,
        index: usize,
    ) -> Option<Gc<'gc, Vertex<'gc>>> {
        let target = vertex.slots.get(s, index)?;
        assert_eq!(target.label.parse(), Ok(target.name), "a vertex is damaged");
        let drops = self.records[target.name].drops.load(Relaxed);
        assert_eq!(drops, 0, "vertex {} is reachable, but was dropped", target.name);
        Some(target)
    }

    /// Compares a vertex with its record, and returns its neighbors.
    pub fn check<'gc>(
        &self,
        s: Scope<'gc>,
        vertex: &Gc<'gc, Vertex<'gc>>,
    ) -> [Option<Gc<'gc, Vertex<'gc>>>; DEGREE] {
        let (name, id) = (vertex.name, Gc::id(vertex));
        let record = &self.records[name];
        assert_eq!(id, *record.id.get_or_init(|| id), "the id of vertex {name} changed");

        let expected = record.edges.lock().unwrap();
        let targets = std::array::from_fn(|index| self.follow(s, vertex, index));
        let names = targets.each_ref().map(|target| target.as_ref().map(|it| it.name));
        assert_eq!(names, *expected, "the edges of vertex {name} are wrong");
        targets
    }

    /// Checks all that `anchors` reach, and that a collection drops exactly the rest. No other
    /// thread may be using the graph.
    pub fn check_all<M>(&self, heap: &Heap<M>, anchors: &[Anchor]) {
        let reachable = self.check_reachable(heap, anchors);
        heap.collect();
        assert_eq!(self.check_reachable(heap, anchors), reachable);
        if collectors::frees(heap.collector()) {
            for (name, drops) in self.drop_counts().enumerate() {
                assert_eq!(drops, u32::from(!reachable.contains(&name)), "drops of vertex {name}");
            }
        }
    }

    pub fn check_reachable<M>(&self, heap: &Heap<M>, anchors: &[Anchor]) -> HashSet<Name> {
        heap.scope(|s| {
            let s = s.shared();
            let mut names_by_id = HashMap::new();
            let mut pending: Vec<_> = anchors.iter().map(|anchor| anchor.get(s)).collect();
            while let Some(vertex) = pending.pop() {
                match names_by_id.insert(Gc::id(&vertex), vertex.name) {
                    Some(name) => assert_eq!(name, vertex.name, "two vertices share an id"),
                    None => pending.extend(self.check(s, &vertex).into_iter().flatten()),
                }
            }
            names_by_id.into_values().collect()
        })
    }

    /// How often each vertex has been dropped, by name.
    pub fn drop_counts(&self) -> impl Iterator<Item = u32> {
        self.records[..self.created.load(Relaxed)].iter().map(|record| record.drops.load(Relaxed))
    }
}
