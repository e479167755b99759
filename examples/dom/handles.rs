//! The library's public API, which has no lifetimes.

use crate::tree::{Listener, Node, Tree};
use chromagc::{Gc, GcReadGuard, GcRef, GraphError, Heap, Root, Scope, Static, Weak, WeakRoot};
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;
use std::{error, fmt};
use uuid::Uuid;

/// Each document has a heap of its own, which lives until the last `Document` or `Element` of it goes.
#[derive(Clone)]
pub struct Document {
    heap: Heap,
    tree: Root<Tree<'static>>,
}

/// Elements are equal if they are the same node.
#[derive(Clone)]
pub struct Element {
    _heap: Heap,
    node: Root<Node<'static>>,
}

/// What a listener captures. An `Element` there would keep the document alive from inside.
#[derive(Clone)]
pub struct WeakElement(WeakRoot<Node<'static>>);

#[derive(Debug, PartialEq)]
pub enum DomError {
    OtherDocument,
    OwnAncestor,
    HasId,
}

impl Document {
    pub fn new() -> Self {
        let heap = Heap::new();
        let tree = heap.scope(|s| {
            let (by_id, selection) = Default::default();
            s.root(&s.alloc(Tree { top: Node::new(s, "html"), by_id, selection }))
        });
        Self { heap, tree }
    }

    /// Listeners and the selection are not saved.
    pub fn to_json(&self) -> serde_json::Result<String> {
        self.tree.with(|s, tree| serde_json::to_string(&chromagc::save(s, &tree)))
    }

    pub fn from_json(json: &str) -> Result<Self, GraphError> {
        let heap = Heap::new();
        let tree = heap.scope(|s| {
            let tree: Gc<Tree> = chromagc::load(s, &mut serde_json::Deserializer::from_str(json))?;
            Ok::<_, GraphError>(s.root(&tree))
        })?;
        Ok(Self { heap, tree })
    }

    pub fn top(&self) -> Element {
        self.tree.with(|s, tree| Element::new(s, &tree.top))
    }

    pub fn create(&self, tag: &str) -> Element {
        self.heap.scope(|s| Element::new(s, &Node::new(s, tag)))
    }

    /// An element gets one id, for good.
    pub fn identify(&self, element: &Element, id: Uuid) -> Result<(), DomError> {
        self.tree.with(|s, tree| {
            let node = element.open(s)?;
            node.id.set(s, Static(id)).map_err(|_| DomError::HasId)?;
            tree.by_id.write(s).insert(Static(id), Weak::new(s, &node));
            Ok(())
        })
    }

    pub fn find(&self, id: Uuid) -> Option<Element> {
        self.tree.with(|s, tree| Some(Element::new(s, &tree.by_id.read(s).get(&id)?.upgrade(s)?)))
    }

    /// Adds an element to the selection or takes it out, and returns whether it is selected now.
    pub fn toggle(&self, element: &Element) -> Result<bool, DomError> {
        self.tree.with(|s, tree| {
            let node = Weak::new(s, &element.open(s)?);
            let place = tree.selection.iter(s).position(|other| Weak::ptr_eq(&other, &node));
            match place {
                Some(place) => drop(tree.selection.remove(s, place)),
                None => tree.selection.push(s, node),
            }
            Ok(place.is_none())
        })
    }

    pub fn collect(&self) {
        self.heap.collect();
    }
}

impl Element {
    fn new<'gc>(s: Scope<'gc>, node: &Gc<'gc, Node<'gc>>) -> Self {
        Self::of(s.root(node)).expect("a heap lives while it has a scope")
    }

    fn of(node: Root<Node<'static>>) -> Option<Self> {
        Some(Self { _heap: Heap::of(&node)?, node })
    }

    fn open<'gc>(&self, s: Scope<'gc>) -> Result<Gc<'gc, Node<'gc>>, DomError> {
        let is_own = self.node.heap_id() == s.heap_id();
        is_own.then(|| self.node.get(s)).ok_or(DomError::OtherDocument)
    }

    pub fn downgrade(&self) -> WeakElement {
        WeakElement(self.node.downgrade())
    }

    pub fn parent(&self) -> Option<Self> {
        self.node.with(|s, node| Some(Self::new(s, &node.parent.get()?)))
    }

    /// Moves `child` here, to `index` or else to the end.
    pub fn insert(&self, index: usize, child: &Self) -> Result<(), DomError> {
        self.node.with(|s, node| {
            let child = Gc::to_ref(&child.open(s)?);
            if Node::lineage(Gc::to_ref(&node)).any(|above| GcRef::ptr_eq(above, child)) {
                return Err(DomError::OwnAncestor);
            }
            Node::reparent(s, child, Some(node.clone()));
            node.children.insert(s, index.min(node.children.len()), GcRef::to_gc(child));
            Ok(())
        })
    }

    pub fn append(&self, child: &Self) -> Result<(), DomError> {
        self.insert(usize::MAX, child)
    }

    pub fn remove(&self) {
        self.node.with(|s, node| Node::reparent(s, Gc::to_ref(&node), None));
    }

    pub fn sort_children_by_text(&self) {
        self.node.with(|s, node| {
            node.children.sort_by(s, |a, b| text_of(s, a).cmp(&text_of(s, b)));
        });
    }

    pub fn text(&self) -> String {
        self.node.with(|s, node| text_of(s, &node).to_string())
    }

    pub fn set_text(&self, text: &str) {
        self.node.with(|s, node| node.content.write(s).text = text.into());
    }

    pub fn set_attribute(&self, name: &str, value: &str) {
        self.node.with(|s, node| node.attributes.insert(s, name.into(), value.into()));
    }

    pub fn children(&self) -> Vec<Self> {
        self.node.with(|s, node| node.children.iter(s).map(|child| Self::new(s, &child)).collect())
    }

    pub fn listen(&self, event: &'static str, call: impl Fn(&Self) + Send + Sync + 'static) {
        self.node.with(|s, node| node.listeners.push(s, Listener { event, call: Arc::new(call) }));
    }

    /// Calls the listeners of this element and then those above it. They run in no scope, so they may take long.
    pub fn dispatch(&self, event: &str) {
        let listeners: Vec<Listener> = self.node.with(|s, node| {
            let of_each = |node| GcRef::<Node>::as_ref(node).listeners.iter(s);
            Node::lineage(Gc::to_ref(&node)).flat_map(of_each).collect()
        });
        listeners.iter().filter(|it| it.event == event).for_each(|it| (it.call)(self));
    }
}

fn text_of<'gc>(s: Scope<'gc>, node: &Node<'gc>) -> impl Deref<Target = str> {
    GcReadGuard::map(node.content.read(s), |content| content.text.as_str())
}

impl WeakElement {
    pub fn upgrade(&self) -> Option<Element> {
        Element::of(self.0.upgrade()?)
    }
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        self.node == other.node
    }
}

impl Eq for Element {}

impl Hash for Element {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.node.hash(state);
    }
}

impl fmt::Debug for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.node.with(|_, node| node.fmt(f))
    }
}

impl fmt::Display for DomError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherDocument => "the element belongs to another document",
            Self::OwnAncestor => "an element cannot go inside itself",
            Self::HasId => "the element has an id already",
        })
    }
}

impl error::Error for DomError {}
