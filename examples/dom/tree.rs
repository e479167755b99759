//! The document as it lies in the heap. Only this file and `handles.rs` see a `'gc`.

use crate::handles::Element;
use chromagc::{Gc, GcLock, GcMap, GcOnce, GcRef, GcVec, Link, Save, Scope, Static, Trace, Weak};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, iter};
use uuid::Uuid;

#[derive(Trace, Save)]
pub struct Tree<'gc> {
    pub top: Gc<'gc, Node<'gc>>,
    pub by_id: GcLock<'gc, FxHashMap<Static<Uuid>, Weak<'gc, Node<'gc>>>>,
    #[serde(skip)]
    pub selection: GcVec<'gc, Weak<'gc, Node<'gc>>>,
}

#[derive(Trace, Save)]
pub struct Node<'gc> {
    pub tag: Gc<'gc, str>,
    pub id: GcOnce<'gc, Static<Uuid>>,
    pub attributes: GcMap<'gc, String, String, FxBuildHasher>,
    pub content: GcLock<'gc, Content>,
    pub parent: Link<'gc, Self>,
    pub children: GcVec<'gc, Gc<'gc, Self>>,
    #[serde(skip)]
    pub listeners: GcVec<'gc, Listener>,
    #[serde(skip)]
    counted: Counted,
}

#[derive(Default, Trace, Save, serde::Serialize, serde::Deserialize)]
pub struct Content {
    pub text: String,
    pub is_hidden: bool,
}

#[derive(Clone, Trace)]
pub struct Listener {
    pub event: &'static str,
    pub call: Arc<dyn Fn(&Element) + Send + Sync>,
}

impl<'gc> Node<'gc> {
    pub fn new(s: Scope<'gc>, tag: &str) -> Gc<'gc, Self> {
        s.alloc(Self {
            tag: s.alloc_str(tag),
            id: GcOnce::default(),
            attributes: GcMap::default(),
            content: GcLock::default(),
            parent: Link::empty(),
            children: GcVec::new(),
            listeners: GcVec::new(),
            counted: Counted::default(),
        })
    }

    /// The node, its parent, and so on up.
    pub fn lineage(node: GcRef<'gc, Self>) -> impl Iterator<Item = GcRef<'gc, Self>> {
        iter::successors(Some(node), |node| node.parent.get().as_ref().map(Gc::to_ref))
    }

    /// Takes the node out of its parent, and gives it this one.
    pub fn reparent(s: Scope<'gc>, node: GcRef<'gc, Self>, parent: Option<Gc<'gc, Self>>) {
        if let Some(old) = node.parent.swap(s, parent) {
            old.children.retain(s, |child| !GcRef::ptr_eq(Gc::to_ref(child), node));
        }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(&self.tag).field(&self.attributes).field(&self.children).finish()
    }
}

static LIVE_NODES: AtomicUsize = AtomicUsize::new(0);

/// How many nodes, of all documents, have not been dropped.
pub fn live_nodes() -> usize {
    LIVE_NODES.load(Relaxed)
}

#[derive(Trace)]
struct Counted(());

impl Default for Counted {
    fn default() -> Self {
        LIVE_NODES.fetch_add(1, Relaxed);
        Self(())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        LIVE_NODES.fetch_sub(1, Relaxed);
    }
}
