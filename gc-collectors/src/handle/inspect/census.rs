//! Counting the reachable objects by type.

use super::graph::{Graph, Size};
use super::names::Types;
use std::cmp::Reverse;
use std::fmt;

/// The objects that the program could reach at one moment, by type. It displays as a table.
///
/// ```
/// let heap = chromagc::Heap::new();
/// let _roots = heap.scope(|s| [1_u64, 2].map(|number| s.root(&s.alloc(number))));
/// let census = heap.census();
/// assert_eq!(census.get("u64").unwrap().objects, 2);
/// println!("{census}");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Census(Vec<TypeCount>);

/// The reachable objects of one type, in a [`Census`].
///
/// ```
/// let heap = chromagc::Heap::new();
/// let _root = heap.scope(|s| s.root(&s.alloc(vec![0_u8; 1000])));
/// let largest = heap.census().types()[0];
/// assert_eq!((largest.objects, largest.owned_bytes), (1, 1000));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeCount {
    /// The [`type_name`](std::any::type_name) of what was allocated, even behind a trait object.
    pub name: &'static str,
    /// How many there are.
    pub objects: usize,
    /// Their size in the heap, with their headers.
    pub bytes: usize,
    /// What they own outside the heap.
    pub owned_bytes: usize,
}

impl Census {
    /// Each type that has objects, from the most bytes to the fewest, owned ones included.
    pub fn types(&self) -> &[TypeCount] {
        &self.0
    }

    /// The type with this [`name`](TypeCount::name), if it has objects.
    pub fn get(&self, name: &str) -> Option<TypeCount> {
        self.0.iter().find(|count| count.name == name).copied()
    }
}

impl fmt::Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>12} {:>14} {:>14}  type", "objects", "bytes", "owned bytes")?;
        self.0.iter().try_for_each(|TypeCount { name, objects, bytes, owned_bytes }| {
            write!(f, "\n{objects:>12} {bytes:>14} {owned_bytes:>14}  {name}")
        })
    }
}

pub(super) fn take(mut graph: Graph) -> Census {
    let (mut types, mut counts) = (Types::default(), Vec::new());
    let count = |node, size: Size| {
        let number = types.number(node);
        if number == counts.len() {
            counts.push(TypeCount {
                name: types.names[number],
                objects: 0,
                bytes: 0,
                owned_bytes: 0,
            });
        }
        let count = &mut counts[number];
        count.objects += 1;
        count.bytes += size.own;
        count.owned_bytes = count.owned_bytes.saturating_add(size.owned);
    };
    graph.traverse(|_| (), |_, _| (), count);
    counts
        .sort_by_key(|count| (Reverse(count.bytes.saturating_add(count.owned_bytes)), count.name));
    Census(counts)
}
