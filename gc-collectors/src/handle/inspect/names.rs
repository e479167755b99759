//! The names of types, and of the fields that lead from an object to one of its pointers.

use super::graph::Node;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A value can nest in itself with no bound, so deeper fields go by the name of the one above.
const MAX_DEPTH: usize = 4;

/// The number of a text such as `sessions.user`. The default is that of the empty text.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Label(pub usize);

pub(super) struct Labels {
    /// Each with the number of fields in it.
    texts: Vec<(Arc<str>, usize)>,
    numbers: FxHashMap<(Label, &'static str), Label>,
}

impl Labels {
    pub fn new() -> Self {
        Self { texts: vec![("".into(), 0)], numbers: FxHashMap::default() }
    }

    /// The label of `field` in the value that `outer` names.
    pub fn within(&mut self, outer: Label, field: &'static str) -> Label {
        let depth = self.texts[outer.0].1;
        if depth == MAX_DEPTH {
            return outer;
        }
        *self.numbers.entry((outer, field)).or_insert_with(|| {
            let dot = if depth == 0 { "" } else { "." };
            self.texts.push((format!("{}{dot}{field}", self.texts[outer.0].0).into(), depth + 1));
            Label(self.texts.len() - 1)
        })
    }

    pub fn text(&self, label: Label) -> &Arc<str> {
        &self.texts[label.0].0
    }

    /// Every text, by number.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|(text, _)| &**text)
    }
}

/// Numbers the names of types from 0, as they are met.
#[derive(Default)]
pub(super) struct Types {
    pub names: Vec<&'static str>,
    by_name: FxHashMap<&'static str, usize>,
    by_namer: FxHashMap<usize, usize>,
}

impl Types {
    pub fn number(&mut self, node: Node) -> usize {
        let namer = node.namer();
        *self.by_namer.entry(namer as usize).or_insert_with(|| {
            *self.by_name.entry(namer()).or_insert_with(|| {
                self.names.push(namer());
                self.names.len() - 1
            })
        })
    }
}
