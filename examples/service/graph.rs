//! The shared graph. Each method is one short scope, and takes and returns roots.

use chromagc::{Gc, GcMap, Heap, Link, Root, Trace};

/// How many others a member follows.
pub const FOLLOWS: usize = 4;

#[derive(Trace)]
pub struct Member<'gc> {
    name: Gc<'gc, str>,
    follows: [Link<'gc, Self>; FOLLOWS],
}

/// A member as a task holds it. It is `Send + 'static`, so it may live across an `.await`.
pub type Handle = Root<Member<'static>>;

/// Members who follow each other, each on a numbered seat.
pub struct Graph {
    heap: Heap,
    seats: Root<GcMap<'static, u32, Gc<'static, Member<'static>>>>,
}

impl Graph {
    pub fn new(heap: Heap) -> Self {
        let seats = heap.scope(|s| s.root(&s.alloc(GcMap::<u32, Gc<'_, Member<'_>>>::new())));
        Self { heap, seats }
    }

    /// Seats a new member. The one who leaves is freed once no follower or task holds them.
    pub fn join(&self, seat: u32, name: &str) -> Handle {
        self.heap.scope(|s| {
            let member = s.alloc(Member { name: s.alloc_str(name), follows: Default::default() });
            if let Some(leaver) = self.seats.get(s).insert(s, seat, member.clone()) {
                leaver.follows.iter().for_each(|link| link.set(s, None));
            }
            s.root(&member)
        })
    }

    pub fn find(&self, seat: u32) -> Option<Handle> {
        self.heap.scope(|s| self.seats.get(s).get(s, &seat).map(|member| s.root(&member)))
    }

    pub fn name(&self, member: &Handle) -> String {
        self.heap.scope(|s| member.get(s).name.to_string())
    }

    pub fn follow(&self, member: &Handle, place: usize, other: &Handle) {
        self.heap.scope(|s| member.get(s).follows[place].set(s, other.get(s)));
    }

    pub fn followed(&self, member: &Handle, place: usize) -> Option<Handle> {
        self.heap.scope(|s| member.get(s).follows[place].get().map(|other| s.root(&other)))
    }

    /// Empties every seat, and leaves the cycles among the members to the collector.
    pub fn close(&self) {
        self.heap.scope(|s| self.seats.get(s).clear(s));
    }
}
