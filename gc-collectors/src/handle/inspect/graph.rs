//! The objects that the program can reach, and the pointers between them.

use super::names::{Label, Labels};
use chromagc_core::internal::*;
use rustc_hash::FxHashMap;
use std::marker::PhantomData;
use std::mem;

/// An object that is present for as long as the flip lasts, by its canonical address. Only this
/// module makes one. It is not `Send`, so it cannot be the result of the flip.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Node(Address, PhantomData<*const ()>);

impl Node {
    fn new(address: Address) -> Self {
        Self(address, PhantomData)
    }

    pub fn address(self) -> Address {
        self.0
    }

    fn object(&self) -> Object<'_> {
        // SAFETY: `Graph::locate` found the object in the flip that this node is used in.
        unsafe { Object::at(self.0) }
    }

    /// Several of these functions may give one name.
    pub fn namer(self) -> fn() -> &'static str {
        self.object().namer()
    }

    pub fn id(self) -> Option<u64> {
        self.object().known_id()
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
    set: ObjectSet,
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

    pub fn set(&self) -> &ObjectSet {
        &self.set
    }

    /// By address.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.set.iter().map(Node::new)
    }
}

pub(super) struct Graph<'w> {
    access: Access<'w>,
    listing: Listing,
    /// The parts of the current object that are yet to be listed.
    parts: Vec<(Part, Label)>,
    /// The fields that the current slot is in.
    open: Vec<Label>,
    pub labels: Labels,
}

impl<'w> Graph<'w> {
    pub fn labeled(world: &'w World) -> Self {
        Self { listing: Listing::exact(true), ..Self::unlabeled(world) }
    }

    /// Faster, but it knows no field names.
    pub fn unlabeled(world: &'w World) -> Self {
        let (listing, labels) = (Listing::exact(false), Labels::new());
        Self { access: world.access(), listing, parts: Vec::new(), open: Vec::new(), labels }
    }

    /// Where the target of a slot is now.
    ///
    /// # Safety
    /// The slot is a root, or is in a reachable object, of this heap.
    unsafe fn locate(&self, slot: OpenSlot) -> Option<Node> {
        let word = Some(slot.load()).filter(|word| !word.is_null())?;
        // SAFETY: the graph borrows a flip's world, and the word is reachable.
        unsafe {
            let place = present_place(word, self.access.phase());
            Some(Node::new(Page::at(place).canonical(place)))
        }
    }

    /// An edge for each root. Other threads may drop roots between two calls.
    pub fn roots(&self, mut visit: impl FnMut(Edge)) {
        for block in
            (0..self.access.roots.block_count()).map(|number| self.access.roots.block(number))
        {
            // SAFETY: the slot is a root of this heap.
            let locate = |(slot, _)| unsafe { self.locate(slot) };
            let strong = block.slots().filter(|&(_, weak)| !weak);
            for target in strong.filter_map(locate) {
                visit(Edge { target, label: Label::default(), retention: Retention::Always });
            }
        }
    }

    /// Visits each pointer of a node that has been [`Found`].
    pub fn edges(&mut self, node: Node, mut visit: impl FnMut(Edge)) -> Size {
        let own = node.object().list(&mut self.listing);
        self.take_listed(Label::default(), &mut visit);
        while let Some((part, label)) = self.parts.pop() {
            if part.kind == PartKind::Reference {
                // SAFETY: the reference is reachable, and nothing moves in this flip.
                unsafe { self.visit_reference(Reference::of(part), &mut visit) };
            } else {
                // SAFETY: nothing moves in this flip. No scope is open, so a lock that is held has no guard left.
                unsafe { part.list(&mut self.listing) };
                self.take_listed(label, &mut visit);
            }
        }
        Size { own, owned: mem::take(&mut self.listing.owned) }
    }

    /// Empties the listing, all of which is in the field that `outer` names.
    fn take_listed(&mut self, outer: Label, visit: &mut impl FnMut(Edge)) {
        let (mut slots, mut parts) = (0, 0);
        self.listing.fields.push((None, self.listing.items.len(), self.listing.parts.len()));
        for &(field, slots_end, parts_end) in &self.listing.fields {
            let label = self.open.last().copied().unwrap_or(outer);
            for item in &self.listing.items[slots..slots_end] {
                // SAFETY: the slot is in a reachable object, and nothing moves or is lent as `&mut`
                // in this flip.
                if let Some(target) = unsafe { self.locate(item.as_slot().open()) } {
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
        self.listing.items.clear();
        self.listing.parts.clear();
    }

    /// # Safety
    /// The reference is a reachable object of this heap.
    unsafe fn visit_reference(&mut self, reference: &Reference, visit: &mut impl FnMut(Edge)) {
        let phase = self.access.phase();
        // SAFETY: the slot is in a reachable object, and its key is not buried before it is cleared.
        let Some(key) = (unsafe { self.locate(reference.key()) }) else { return };
        if phase.progress().is_weak_blocked()
            && phase.subject().follows(reference.key().load())
            && phase.subject().is_doomed(key.object())
        {
            return;
        }
        let (name, retention) = if reference.grip() == Grip::Soft {
            ("(soft)", Retention::Always)
        } else {
            ("(weak)", Retention::Never)
        };
        visit(Edge { target: key, label: self.labels.within(Label::default(), name), retention });
        // SAFETY: the slot is in a reachable object, and its key lives.
        if let Some(target) = unsafe { self.locate(reference.value()) } {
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
        let (mut found, mut pending) = (Found::default(), ObjectStack::default());
        self.roots(|edge| {
            root(edge.target);
            found.follow(edge, |node| pending.push(node.0));
        });
        while let Some(node) = pending.pop().map(Node::new) {
            let size = self.edges(node, |edge| {
                if let Retention::While(key) = edge.retention {
                    ephemeron(key, edge.target);
                }
                found.follow(edge, |node| pending.push(node.0));
            });
            visit(node, size);
        }
        found
    }
}
