//! Which object is to blame for keeping which alive.
//!
//! An ephemeron points to its value, but the key decides how long the value lives. So paths and
//! snapshots show that pointer as leading from the key, as V8's snapshots do.

use super::graph::{Edge, Graph, Node, Retention, Size};
use super::names::Label;

/// The key and the value of each reachable ephemeron, by key.
pub(super) struct Retainers(Vec<(Node, Node)>);

impl Retainers {
    pub fn new(mut ephemerons: Vec<(Node, Node)>) -> Self {
        // An interned string is its own value, which explains nothing.
        ephemerons.retain(|(key, value)| key != value);
        ephemerons.sort_unstable();
        Self(ephemerons)
    }

    /// [`Graph::edges`], without the values of the node's ephemerons, and with those of the
    /// ephemerons whose key it is.
    pub fn edges(&self, graph: &mut Graph, node: Node, mut visit: impl FnMut(Edge)) -> Size {
        let size = graph.edges(node, |edge| {
            if !matches!(edge.retention, Retention::While(_)) {
                visit(edge);
            }
        });
        let from_key = &self.0[self.0.partition_point(|&(key, _)| key < node)..];
        for &(_, target) in from_key.iter().take_while(|&&(key, _)| key == node) {
            let label = graph.labels.within(Label::default(), "(ephemeron value)");
            visit(Edge { target, label, retention: Retention::Always });
        }
        size
    }
}
