//! Keeping a heap's events.

use std::sync::{Arc, Mutex};

use chromagc::{Event, EventKind, Heap, HeapBuilder};

/// The events that a heap has delivered. `collect` and dropping the heap deliver all so far.
#[derive(Clone, Default)]
pub struct Events(Arc<Mutex<Vec<Event>>>);

impl Events {
    pub fn of(builder: HeapBuilder) -> (Heap, Self) {
        let events = Self::default();
        let list = events.0.clone();
        let listener = move |event: &Event| list.lock().unwrap().push(event.clone());
        (builder.listener(listener).build().unwrap(), events)
    }

    pub fn all(&self) -> Vec<Event> {
        self.0.lock().unwrap().clone()
    }

    pub fn of_kind(&self, kind: EventKind) -> Vec<Event> {
        self.0.lock().unwrap().iter().filter(|event| event.kind == kind).cloned().collect()
    }
}
