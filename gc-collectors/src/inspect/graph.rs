//! The objects that the program can reach, and the pointers between them.

use super::names::{Label, Labels};
use super::object_set::ObjectSet;
use crate::toolkit::present_place;
use chromagc_core::internal::*;
use rustc_hash::FxHashMap;
use std::mem;

/// Objects that may wait in the stack of a traversal. More wait in a bitmap.
const MAX_STACK: usize = 1 << 16;

/// An object that is present for as long as the flip lasts. Only this module makes one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Node(Object);

impl Node {
    pub fn object(self) -> Object {
        self.0
    }

    /// Several of these functions may give one name.
    pub fn namer(self) -> fn() -> &'static str {
        // SAFETY: a node is present.
        unsafe { self.0.header().info() }.name
    }

    pub fn id(self) -> Option<u64> {
        // SAFETY: a node is present.
        unsafe { self.0.known_id() }
    }
}

/// When a pointer keeps its target alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retention {
    Always,
    Never,
    /// While an ephemeron's key is alive.
    While(Node),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub target: Node,
    pub label: Label,
    pub retention: Retention,
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub own: usize,
    /// Outside the heap.
    pub owned: usize,
}

/// The nodes that a traversal has found.
#[derive(Default)]
pub(super) struct Found {
    pub set: ObjectSet,
    /// The values of ephemerons, by the key that they wait for.
    waiting: FxHashMap<Node, Vec<Node>>,
}

impl Found {
    /// Calls `new` for each node that is found through this pointer.
    fn follow(&mut self, edge: Edge, mut new: impl FnMut(Node)) {
        match edge.retention {
            Retention::Never => return,
            Retention::While(key) if !self.set.contains(key.0) => {
                return self.waiting.entry(key).or_default().push(edge.target);
            }
            Retention::Always | Retention::While(_) => {}
        }
        let (mut next, mut released) = (Some(edge.target), Vec::new());
        while let Some(node) = next {
            if self.set.insert(node.0) {
                new(node);
                if !self.waiting.is_empty() {
                    released.extend(self.waiting.remove(&node).into_iter().flatten());
                }
            }
            next = released.pop();
        }
    }

    /// By address.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.set.iter().map(Node)
    }
}

pub(super) struct Graph<'w> {
    core: &'w Core,
    listing: Listing,
    /// The parts of the current object that are yet to be listed.
    parts: Vec<(Part, Label)>,
    /// The fields that the current slot is in.
    open: Vec<Label>,
    pub labels: Labels,
}

impl<'w> Graph<'w> {
    pub fn labeled(world: &'w World) -> Self {
        Self { listing: Listing::new(Goal::NamedSlots), ..Self::unlabeled(world) }
    }

    /// Faster, but it knows no field names.
    pub fn unlabeled(world: &'w World) -> Self {
        let (listing, labels) = (Listing::new(Goal::Slots), Labels::new());
        Self { core: world.core, listing, parts: Vec::new(), open: Vec::new(), labels }
    }

    /// Where the target of a root, or of a reachable object's slot, is now.
    fn locate(&self, word: Word) -> Option<Node> {
        // SAFETY: the graph borrows a flip's world, and reads only such words.
        let object =
            (!word.is_null()).then(|| unsafe { present_place(word, self.core.phase()) })?;
        Some(Node(Object::at(Page::of(object).in_view(object.address(), 0))))
    }

    /// An edge for each root. Other threads may drop roots between two calls.
    pub fn roots(&self, mut visit: impl FnMut(Edge)) {
        for block in (0..self.core.roots.block_count()).map(|number| self.core.roots.block(number))
        {
            let strong = block.slots().filter(|&(_, weak)| !weak);
            for target in strong.filter_map(|(slot, _)| self.locate(slot.load())) {
                visit(Edge { target, label: Label::default(), retention: Retention::Always });
            }
        }
    }

    /// Visits each pointer of a node that has been [`Found`].
    pub fn edges(&mut self, node: Node, mut visit: impl FnMut(Edge)) -> Size {
        // SAFETY: a node is present.
        let own = unsafe { node.0.list(&mut self.listing) };
        self.take_listed(Label::default(), &mut visit);
        while let Some((part, label)) = self.parts.pop() {
            if part.kind == PartKind::Reference {
                // SAFETY: nothing moves in this flip.
                self.visit_reference(unsafe { Reference::of(part) }, &mut visit);
            } else {
                // SAFETY: as above. No scope is open, so a lock that is held has no guard left.
                unsafe { part.list(&mut self.listing) };
                self.take_listed(label, &mut visit);
            }
        }
        Size { own, owned: mem::take(&mut self.listing.owned) }
    }

    /// Empties the listing, all of which is in the field that `outer` names.
    fn take_listed(&mut self, outer: Label, visit: &mut impl FnMut(Edge)) {
        let (mut slots, mut parts) = (0, 0);
        self.listing.fields.push((None, self.listing.slots.len(), self.listing.parts.len()));
        for &(field, slots_end, parts_end) in &self.listing.fields {
            let label = self.open.last().copied().unwrap_or(outer);
            for slot in &self.listing.slots[slots..slots_end] {
                // SAFETY: nothing moves or is lent as `&mut` in this flip.
                if let Some(target) = self.locate(unsafe { slot.open() }.load()) {
                    visit(Edge { target, label, retention: Retention::Always });
                }
            }
            self.parts.extend(self.listing.parts[parts..parts_end].iter().map(|&it| (it, label)));
            (slots, parts) = (slots_end, parts_end);
            match field {
                Some(field) => self.open.push(self.labels.within(label, field)),
                None => _ = self.open.pop(),
            }
        }
        self.listing.fields.clear();
        self.listing.slots.clear();
        self.listing.parts.clear();
    }

    fn visit_reference(&mut self, reference: &Reference, visit: &mut impl FnMut(Edge)) {
        let (phase, word) = (self.core.phase(), reference.key().load());
        let Some(key) = self.locate(word) else { return };
        if phase.weak_blocked && !word.has(YOUNG) && phase.is_unmarked(word.object()) {
            return;
        }
        let (name, retention) = if reference.grip == Grip::Soft {
            ("(soft)", Retention::Always)
        } else {
            ("(weak)", Retention::Never)
        };
        visit(Edge { target: key, label: self.labels.within(Label::default(), name), retention });
        if let Some(target) = self.locate(reference.value().load()) {
            visit(Edge { target, label: Label::default(), retention: Retention::While(key) });
        }
    }

    /// Visits each node that is reachable, once. Tells `root` of each root, and `ephemeron` of the
    /// key and the value of each ephemeron in those nodes.
    pub fn traverse(
        &mut self,
        mut root: impl FnMut(Node),
        mut ephemeron: impl FnMut(Node, Node),
        mut visit: impl FnMut(Node, Size),
    ) -> Found {
        let (mut found, mut pending) = (Found::default(), Pending::default());
        self.roots(|edge| {
            root(edge.target);
            found.follow(edge, |node| pending.push(node));
        });
        while let Some(node) = pending.pop() {
            let size = self.edges(node, |edge| {
                if let Retention::While(key) = edge.retention {
                    ephemeron(key, edge.target);
                }
                found.follow(edge, |node| pending.push(node));
            });
            visit(node, size);
        }
        found
    }
}

/// Nodes that are yet to be visited. They take little room whatever the shape of the graph.
#[derive(Default)]
struct Pending {
    stack: Vec<Object>,
    overflow: ObjectSet,
}

impl Pending {
    fn push(&mut self, Node(object): Node) {
        if self.stack.len() < MAX_STACK {
            self.stack.push(object);
        } else {
            self.overflow.insert(object);
        }
    }

    fn pop(&mut self) -> Option<Node> {
        if self.stack.is_empty() {
            self.overflow.move_some(&mut self.stack);
        }
        self.stack.pop().map(Node)
    }
}
