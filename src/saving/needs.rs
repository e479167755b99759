//! The order in which objects can be built.

use super::error::GraphError;
use super::layout::{Reference, entry_of, index_of};
use super::traits::Place;

/// For each object, those that must exist before it.
#[derive(Default)]
pub(super) struct Needs {
    /// Where each object's part of `needed` starts.
    starts: Vec<usize>,
    needed: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Visit {
    Unseen,
    Open,
    Done,
}

impl Needs {
    pub(super) fn begin_object(&mut self) {
        self.starts.push(self.needed.len());
    }

    /// Notes a reference in the object that was begun last.
    pub(super) fn note(&mut self, target: Reference, place: Place) {
        if place != Place::Late {
            self.needed.push(index_of(target.0));
        }
    }

    fn of(&self, object: usize) -> &[usize] {
        let end = self.starts.get(object + 1).copied().unwrap_or(self.needed.len());
        &self.needed[self.starts[object]..end]
    }

    /// Every object, after those that it needs. All of those must have been begun.
    pub(super) fn order(&self) -> Result<Vec<usize>, GraphError> {
        let mut visits = vec![Visit::Unseen; self.starts.len()];
        let (mut order, mut path) = (Vec::with_capacity(visits.len()), Vec::new());
        for first in 0..visits.len() {
            let mut next = Some(first);
            loop {
                match next.map(|object| (object, visits[object])) {
                    Some((object, Visit::Unseen)) => {
                        visits[object] = Visit::Open;
                        path.push((object, self.of(object).iter()));
                    }
                    Some((object, Visit::Open)) => {
                        return Err(GraphError::Cycle { entry: entry_of(object) });
                    }
                    Some((_, Visit::Done)) | None => {}
                }
                let Some((object, needed)) = path.last_mut() else { break };
                next = needed.next().copied();
                if next.is_none() {
                    visits[*object] = Visit::Done;
                    order.push(*object);
                    path.pop();
                }
            }
        }
        Ok(order)
    }
}
