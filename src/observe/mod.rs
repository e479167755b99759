//! Where a heap's events go.

use crate::{ConfigError, Event, Heap, HeapBuilder};
use chromagc_core::internal::Sink;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

#[derive(Clone)]
struct Listener(Arc<dyn Fn(&Event) + Send + Sync>);

impl UnwindSafe for Listener {}
impl RefUnwindSafe for Listener {}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Listener")
    }
}

impl Sink for Listener {
    fn record(&mut self, event: &Event) {
        self.0(event);
    }
}

/// The builder's options for observing a heap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Observers {
    listeners: Vec<Listener>,
}

impl Observers {
    /// Has them observe a heap that has not been used yet.
    pub(crate) fn attach<M>(&self, heap: Heap<M>) -> Result<Heap<M>, ConfigError> {
        let sinks = self.listeners.iter().map(|listener| Box::new(listener.clone()) as _);
        heap.handle.core().events.listen(sinks.collect());
        Ok(heap)
    }
}

impl HeapBuilder {
    /// Adds a function that is called with each [`Event`], in order and soon after it has ended.
    /// [`Heap::collect`] and dropping the heap wait until it has had them all.
    ///
    /// It never runs in a pause or on a collector's thread. A heap that runs destructors on a
    /// thread of its own has another for listeners. Any other heap calls them on the program's
    /// threads between scopes, so there they must not take a lock that is held around a scope.
    ///
    /// A listener may use the heap, but one that owns a [`Heap`] keeps it from being dropped. A
    /// panic ends only that call. If listeners fall far behind, events are
    /// [lost](crate::Stats::lost_events).
    pub fn listener(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.1.listeners.push(Listener(Arc::new(listener)));
        self
    }
}
