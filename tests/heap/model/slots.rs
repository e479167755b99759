//! Every kind of slot, behind one interface.

use std::collections::HashMap;
use std::mem;

use chromagc::{Gc, GcLock, GcMap, GcVec, Link, Scope, Trace};
use fastrand::Rng;

use super::graph::Vertex;

/// The edges of each vertex.
pub const DEGREE: usize = 3;

/// Enough links that a slice gets pages of its own.
const LARGE_SLICE: usize = 40_000;

pub type Edge<'gc> = Link<'gc, Vertex<'gc>>;
type Target<'gc> = Option<Gc<'gc, Vertex<'gc>>>;

/// A vertex has slots of just one kind, so that the barrier of one kind cannot cover for another's.
#[derive(Trace)]
pub enum Slots<'gc> {
    Fields([Target<'gc>; DEGREE]),
    Links([Edge<'gc>; DEGREE]),
    LinksInVec(Vec<Edge<'gc>>),
    LinksInBox(Box<[Edge<'gc>; DEGREE]>),
    /// Each store makes a small object with no destructor, which points at the target.
    Indirect([Link<'gc, Gc<'gc, Vertex<'gc>>>; DEGREE]),
    /// The edges are spread from the first element to the last.
    Slice(Gc<'gc, [Edge<'gc>]>),
    LockedPointers(GcLock<'gc, [Target<'gc>; DEGREE]>),
    LockedLinks(GcLock<'gc, Vec<Edge<'gc>>>),
    LockedMap(GcLock<'gc, HashMap<usize, Edge<'gc>>>),
    LockedEnums(Gc<'gc, GcLock<'gc, [Variant<'gc>; DEGREE]>>),
    BoxedLock(Box<GcLock<'gc, [Edge<'gc>; DEGREE]>>),
    NestedLocks(GcLock<'gc, Vec<GcLock<'gc, Edge<'gc>>>>),
    /// The edges come before some filling, so that a store can add pieces and take them away.
    Vector(GcVec<'gc, Target<'gc>>),
    Map(GcMap<'gc, usize, Target<'gc>>),
}

/// One word that is a slot at some times and an integer at others.
#[derive(Trace)]
pub enum Variant<'gc> {
    Link(Edge<'gc>),
    Pointer(Gc<'gc, Vertex<'gc>>),
    /// No edge: bits that look like a pointer, which the collector must leave as they are.
    Integer(u64),
}

const INTEGER: u64 = 0xdead_beef_0000;

impl<'gc> Variant<'gc> {
    fn new(edge: Edge<'gc>, rng: &mut Rng) -> Self {
        if rng.bool() {
            return Self::Link(edge);
        }
        edge.get().map_or(Self::Integer(INTEGER), Self::Pointer)
    }

    fn target(&self) -> Target<'gc> {
        match self {
            Self::Link(edge) => edge.get(),
            Self::Pointer(target) => Some(target.clone()),
            Self::Integer(bits) => {
                assert_eq!(*bits, INTEGER, "an integer was taken for a slot");
                None
            }
        }
    }
}

impl<'gc> Slots<'gc> {
    pub fn new(s: Scope<'gc>, edges: [Edge<'gc>; DEGREE], rng: &mut Rng) -> Self {
        match rng.u8(..14) {
            0 => Self::Fields(edges.map(|edge| edge.get())),
            1 => Self::Links(edges),
            2 => Self::LinksInVec(edges.into()),
            3 => Self::LinksInBox(Box::new(edges)),
            4 => Self::Indirect(edges.map(|edge| Link::new(edge.get().map(|it| s.alloc(it))))),
            5 => {
                let len = if rng.u8(..32) == 0 { LARGE_SLICE } else { rng.usize(DEGREE..200) };
                let mut elements = vec![Link::empty(); len];
                for (index, edge) in edges.into_iter().enumerate() {
                    elements[spread(index, len)] = edge;
                }
                Self::Slice(s.alloc_slice(elements))
            }
            6 => Self::LockedPointers(GcLock::new(edges.map(|edge| edge.get()))),
            7 => Self::LockedLinks(GcLock::new(edges.into())),
            8 => Self::LockedMap(GcLock::new(edges.into_iter().enumerate().collect())),
            9 => Self::LockedEnums(s.alloc(GcLock::new(edges.map(|it| Variant::new(it, rng))))),
            10 => Self::BoxedLock(Box::new(GcLock::new(edges))),
            11 => Self::NestedLocks(GcLock::new(edges.map(GcLock::new).into())),
            12 => {
                let vector = GcVec::new();
                edges.iter().for_each(|edge| vector.push(s, edge.get()));
                Self::Vector(vector)
            }
            _ => {
                let map = GcMap::new();
                edges
                    .iter()
                    .enumerate()
                    .for_each(|(index, edge)| _ = map.insert(s, index, edge.get()));
                Self::Map(map)
            }
        }
    }

    /// Whether an inner scope can store here and still free its garbage.
    pub fn are_listable(&self) -> bool {
        matches!(
            self,
            Self::LockedPointers(_) | Self::LockedMap(_) | Self::Vector(_) | Self::Map(_)
        )
    }

    pub fn get(&self, s: Scope<'gc>, index: usize) -> Target<'gc> {
        match self {
            Self::Fields(targets) => targets[index].clone(),
            Self::Links(edges) => edges[index].get(),
            Self::LinksInVec(edges) => edges[index].get(),
            Self::LinksInBox(edges) => edges[index].get(),
            Self::Indirect(links) => links[index].get_ref().cloned(),
            Self::Slice(edges) => edges[spread(index, edges.len())].get(),
            Self::LockedPointers(lock) => lock.read(s)[index].clone(),
            Self::LockedLinks(lock) => lock.read(s)[index].get(),
            Self::LockedMap(lock) => lock.read(s).get(&index).and_then(Link::get),
            Self::LockedEnums(lock) => lock.read(s)[index].target(),
            Self::BoxedLock(lock) => lock.read(s)[index].get(),
            Self::NestedLocks(lock) => lock.read(s)[index].read(s).get(),
            Self::Vector(vector) => vector.get(s, index).flatten(),
            Self::Map(map) => map.get(s, &index).flatten(),
        }
    }

    /// Exchanges an edge for `new`, unless the slots are immutable. Through a write guard, both
    /// edges are moved as plain bytes, with no barrier of their own.
    pub fn swap(
        &self,
        s: Scope<'gc>,
        index: usize,
        new: Edge<'gc>,
        rng: &mut Rng,
    ) -> Option<Edge<'gc>> {
        let store = |slot: &Edge<'gc>, new: Edge<'gc>| {
            let old = slot.clone();
            slot.set(s, new.get());
            old
        };
        Some(match self {
            Self::Fields(_) => return None,
            Self::Links(edges) => store(&edges[index], new),
            Self::LinksInVec(edges) => store(&edges[index], new),
            Self::LinksInBox(edges) => store(&edges[index], new),
            Self::Indirect(links) => {
                let old = self.get(s, index);
                links[index].set(s, new.get().map(|target| s.alloc(target)));
                Link::new(old)
            }
            Self::Slice(edges) => store(&edges[spread(index, edges.len())], new),
            Self::LockedPointers(lock) => {
                Link::new(mem::replace(&mut lock.write(s)[index], new.get()))
            }
            Self::LockedLinks(lock) if rng.bool() => store(&lock.read(s)[index], new),
            Self::LockedLinks(lock) => {
                // The other edges go to a new buffer, and the old buffer is freed.
                let mut edges = lock.write(s);
                let mut moved: Vec<_> = edges.drain(..).collect();
                let old = mem::replace(&mut moved[index], new);
                *edges = moved;
                old
            }
            Self::LockedMap(lock) => lock.write(s).insert(index, new).unwrap(),
            Self::LockedEnums(lock) => {
                if let Variant::Link(slot) = &lock.read(s)[index]
                    && rng.bool()
                {
                    return Some(store(slot, new));
                }
                match mem::replace(&mut lock.write(s)[index], Variant::new(new, rng)) {
                    Variant::Link(old) => old,
                    other => Link::new(other.target()),
                }
            }
            Self::BoxedLock(lock) if rng.bool() => store(&lock.read(s)[index], new),
            Self::BoxedLock(lock) => mem::replace(&mut lock.write(s)[index], new),
            Self::NestedLocks(lock) => match rng.u8(..4) {
                0 => store(&lock.read(s)[index].read(s), new),
                1 => mem::replace(&mut *lock.read(s)[index].write(s), new),
                2 => mem::replace(lock.write(s)[index].get_mut(), new),
                _ => mem::replace(&mut lock.write(s)[index], GcLock::new(new)).into_inner(),
            },
            Self::Vector(vector) => {
                let old = vector.set(s, index, new.get());
                let edges: Vec<_> = vector.iter(s).take(DEGREE).collect();
                if rng.bool() {
                    vector.clear(s);
                    edges.into_iter().for_each(|edge| vector.push(s, edge));
                }
                (0..rng.u8(..20)).for_each(|_| vector.push(s, None));
                Link::new(old)
            }
            Self::Map(map) => {
                let old = map.remove(s, &index).flatten();
                (0..rng.u8(..8)).for_each(|_| _ = map.insert(s, rng.usize(DEGREE..100), None));
                map.insert(s, index, new.get());
                Link::new(old)
            }
        })
    }
}

fn spread(index: usize, len: usize) -> usize {
    index * (len - 1) / (DEGREE - 1)
}
