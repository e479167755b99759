//! Finding what keeps an object alive, by a breadth-first search from the roots.

use super::graph::{Edge, Graph, Node, Retention};
use super::names::Label;
use super::retainers::Retainers;
use chromagc_core::internal::ObjectSet;
use chromagc_core::internal::World;
use std::fmt;
use std::sync::Arc;

/// A shortest chain of pointers from a root to an object. It displays one step on a line, and a
/// run of equal steps as one.
///
/// ```
/// use chromagc::{Gc, Heap, Trace};
///
/// #[derive(Trace)]
/// struct Cache<'gc> {
///     pages: Vec<Gc<'gc, str>>,
/// }
///
/// let heap = Heap::new();
/// let (_cache, id) = heap.scope(|s| {
///     let page = s.alloc_str("index");
///     (s.root(&s.alloc(Cache { pages: vec![page.clone()] })), Gc::id(&page))
/// });
/// let path = heap.path_to(id).unwrap();
/// assert!(path.to_string().ends_with("Cache<'_> .pages\n  -> str"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RootPath(Vec<PathStep>);

/// One object on a [`RootPath`].
///
/// ```
/// use chromagc::{Gc, Heap};
///
/// let heap = Heap::new();
/// let root = heap.scope(|s| s.root(&s.alloc(7_u8)));
/// let path = heap.path_to(heap.scope(|s| Gc::id(&root.get(s)))).unwrap();
/// assert_eq!((path.steps()[0].type_name(), path.steps()[0].field()), ("u8", None));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathStep {
    type_name: &'static str,
    field: Arc<str>,
}

impl RootPath {
    /// The rooted object first, and the one that was asked for last.
    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }
}

impl PathStep {
    /// The object's type, as a [`Census`](crate::Census) names it.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// The field that points to the next object, such as `next`, `Cons.1` or `table.entries`.
    ///
    /// Only derived types name their fields, up to four deep. So there is none for an element of a
    /// slice that is an object itself, nor for the last object. The step from the key of an
    /// ephemeron or of a weak map's entry to its value is `(ephemeron value)`.
    pub fn field(&self) -> Option<&str> {
        Some(&*self.field).filter(|field| !field.is_empty())
    }
}

impl fmt::Display for RootPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("root")?;
        for run in self.0.chunk_by(|a, b| a == b) {
            write!(f, "\n  -> {}", run[0].type_name)?;
            if let Some(field) = run[0].field() {
                write!(f, " .{field}")?;
            }
            if run.len() > 1 {
                write!(f, " ({} times)", run.len())?;
            }
        }
        Ok(())
    }
}

/// What a node was found from, if not from a root: a place in the queue, and a field there.
type Origin = Option<(usize, Label)>;

pub(super) fn find(world: &World, id: u64) -> Option<RootPath> {
    // The search can come to a key before it comes to the ephemeron, so those are gathered first.
    let mut ephemerons = Vec::new();
    Graph::unlabeled(world).traverse(|_| (), |key, value| ephemerons.push((key, value)), |_, _| ());
    let (mut graph, retainers) = (Graph::labeled(world), Retainers::new(ephemerons));

    let (mut queued, mut queue) = (ObjectSet::default(), Vec::<(Node, Origin)>::new());
    let mut is_new =
        |edge: Edge| edge.retention == Retention::Always && queued.insert(edge.target.address());
    graph.roots(|edge| queue.extend(is_new(edge).then_some((edge.target, None))));
    let mut place = 0;
    while let Some(&(node, _)) = queue.get(place).filter(|(node, _)| node.id() != Some(id)) {
        retainers.edges(&mut graph, node, |edge| {
            queue.extend(is_new(edge).then_some((edge.target, Some((place, edge.label)))));
        });
        place += 1;
    }
    let (mut steps, mut next) = (Vec::new(), Some((place, Label::default())));
    while let Some((place, label)) = next {
        let &(node, origin) = queue.get(place)?;
        steps.push(PathStep { type_name: node.namer()(), field: graph.labels.text(label).clone() });
        next = origin;
    }
    steps.reverse();
    Some(RootPath(steps))
}
